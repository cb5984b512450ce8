"""Reads text files as people really save them."""

import re
from json import detect_encoding


def decode(data: bytes) -> str:
    """Text in any Unicode encoding, with no BOM and LF line ends."""
    return data.decode(detect_encoding(data), "replace").replace("\r\n", "\n").replace("\r", "\n")


_SLIPS = (
    (r"\0", "Part of the file is UTF-16, as PowerShell's `>>` appends it. Save all of it as UTF-8."),
    (r"^\s*(```|~~~)", "Remove the Markdown code fence."),
    (r"^(<{7}|={7}|>{7})( |$)", "Resolve the merge conflict."),
    (r"^\s*(//|/\*)", "Remove the comment: this format has none of that kind."),
    (r"[\xa0\u2007\u202f\u200b\ufeff]", "Retype the line: it holds a no-break or invisible space."),
    (r"[:=]\s*[“”‘’]|^\s*[“”‘’]", "Use straight quotes in place of the curly ones."),
)
_TAB = (r"^ *\t", "Indent with spaces, not tabs.")


def slip(text: str, line: int, *, indented: bool = False) -> str:
    """What to do about a mark that an editor or a paste left at a line, or just above it. Empty if there is none.

    A parser stops at such a mark without naming it. `indented` is for formats that forbid tabs.
    """
    near = text.split("\n", line)[max(0, line - 2) : line]
    slips = (*_SLIPS, _TAB) if indented else _SLIPS
    return next((advice for each in reversed(near) for mark, advice in slips if re.search(mark, each)), "")
