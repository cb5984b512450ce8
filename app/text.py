"""Reads text files as people really save them."""

import codecs
import re

_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def encoding_of(data: bytes) -> str:
    """The codec for `data`: by its BOM, by the NULs of UTF-16, else UTF-8, else Windows-1252."""
    for bom, name in _BOMS:
        if data.startswith(bom):
            return name
    head = data[:200]
    if len(head) >= 4 and head.count(0) > len(head) // 3:
        return "utf-16-le" if head[1::2].count(0) > head[::2].count(0) else "utf-16-be"
    try:
        data.decode()
    except UnicodeDecodeError:
        return "cp1252"
    return "utf-8"


def decode(data: bytes) -> str:
    """Text with no BOM and LF line ends."""
    return data.decode(encoding_of(data), errors="replace").replace("\r\n", "\n").replace("\r", "\n")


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
