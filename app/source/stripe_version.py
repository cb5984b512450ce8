"""The API version of the Stripe events that an app gets.

That is its webhook endpoint's, which no file states. The likeliest is the one that the app pins, else its SDK's own.
"""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import Version

from app.source.files import Source
from app.text import decode

# An API version, and the first release of stripe-node and of stripe-python that sends it. Node's before 12 and
# Python's before 6 send none, and stand here by the version of their time.
_RELEASES = (
    ("2020-08-27", "0.0", "0.0"),
    ("2022-08-01", "10.0", "4.0"),
    ("2022-11-15", "11.0", "5.0"),
    ("2023-08-16", "13.0", "6.0"),
    ("2023-10-16", "14.0", "7.0"),
    ("2024-04-10", "15.0", "9.0"),
    ("2024-06-20", "16.0", "10.0"),
    ("2024-09-30.acacia", "17.0", "11.0"),
    ("2024-10-28.acacia", "17.3", "11.2"),
    ("2024-11-20.acacia", "17.4", "11.3"),
    ("2024-12-18.acacia", "17.5", "11.4"),
    ("2025-01-27.acacia", "17.6", "11.5"),
    ("2025-02-24.acacia", "17.7", "11.6"),
    ("2025-03-31.basil", "18.0", "12.0"),
    ("2025-04-30.basil", "18.1", "12.1"),
    ("2025-05-28.basil", "18.2", "12.2"),
    ("2025-06-30.basil", "18.3", "12.3"),
    ("2025-07-30.basil", "18.4", "12.4"),
    ("2025-08-27.basil", "18.5", "12.5"),
    ("2025-09-30.clover", "19.0", "13.0"),
    ("2025-10-29.clover", "19.2", "13.1"),
    ("2025-11-17.clover", "20.0", "14.0"),
    ("2025-12-15.clover", "20.1", "14.1"),
    ("2026-01-28.clover", "20.3", "14.3"),
    ("2026-02-25.clover", "20.4", "14.4"),
    ("2026-03-25.dahlia", "21.0", "15.0"),
    ("2026-04-22.dahlia", "22.1", "15.1"),
    ("2026-05-27.dahlia", "22.2", "15.2"),
    ("2026-06-24.dahlia", "22.3", "15.3"),
    ("2026-07-29.dahlia", "22.4", "15.4"),
    ("2026-08-26.dahlia", "22.6", "15.6"),
    ("2026-09-30.endive", "23.0", "16.0"),
    ("2026-10-28.endive", "23.1", "16.1"),
    ("2026-11-18.endive", "23.2", "17.1"),
    ("2026-12-16.endive", "23.4", "17.2"),
)
_NODE, _PYTHON = 1, 2

_PINNED = re.compile(r"""(?i)(?:api_?version|stripe.?version)\b[^\n,;]{0,60}?["'`](20\d\d-\d\d-\d\d(?:\.[a-z]+)?)""")
_IMPORTED = r"(?:npm:|esm\.sh/|skypack\.dev/)stripe@([\^~]?[\d.]+)"
_REQUIRED = r"""(?im)(?:^\s*|["'])stripe(?:\[[\w,]*\])?\s*\(?((?:\s*,?\s*[<>=!~]=?\s*[\d.*]+)+)"""
_LOCKED = r'name = "stripe"\s+version = "([\d.]+)'
# Lock files come first: they say what is installed.
_MANIFESTS = (
    ("package-lock.json", _NODE, r'"(?:node_modules/)?stripe": \{\s*"version": "([\d.]+)'),
    ("pnpm-lock.yaml", _NODE, r"(?m)^  '?/?stripe[@/]([\d.]+)"),
    ("yarn.lock", _NODE, r'(?m)^"?stripe@.*\s+version:? "?([\d.]+)'),
    ("bun.lock", _NODE, r'\["stripe@([\d.]+)'),
    ("package.json", _NODE, r'"stripe"\s*:\s*"([^"]*)'),
    ("deno.json*", _NODE, _IMPORTED),
    ("import_map.json", _NODE, _IMPORTED),
    ("uv.lock", _PYTHON, _LOCKED),
    ("poetry.lock", _PYTHON, _LOCKED),
    ("pdm.lock", _PYTHON, _LOCKED),
    ("Pipfile.lock", _PYTHON, r'"stripe": \{[^}]*"version": "==([\d.]+)'),
    ("requirements*.txt", _PYTHON, _REQUIRED),
    ("requirements/*.txt", _PYTHON, _REQUIRED),
    ("pyproject.toml", _PYTHON, _REQUIRED),
    ("pyproject.toml", _PYTHON, r'(?m)^stripe\s*=[^"\n]*"([^"]*)'),
    ("Pipfile", _PYTHON, r'(?m)^stripe\s*=[^"\n]*"([^"]*)'),
)


def stripe_version(source: Source) -> str | None:
    """None where nothing holds the SDK back from its newest release."""
    files = [file for file in source.files if "stripe" in file.code.lower()]
    for file in files:
        for named in _PINNED.findall(file.code):
            # Other services' versions are dates too.
            if "." in named or named < _RELEASES[0][0] or any(named == release[0] for release in _RELEASES):
                return named
    for file in files:
        if imported := re.search(_IMPORTED, file.code):
            return _sent_by(_NODE, imported[1])
    folders = dict.fromkeys(source.root / folder for file in files for folder in Path(file.path).parents)
    return next(_declared(list(folders)), None)


def _declared(folders: list[Path]) -> Iterator[str | None]:
    for name, sdk, pattern in _MANIFESTS:
        for path in (path for folder in folders for path in sorted(folder.glob(name))):
            if path.is_file() and not path.is_symlink() and (found := re.search(pattern, decode(path.read_bytes()))):
                yield _sent_by(sdk, found[1])


def _sent_by(sdk: int, wanted: str) -> str | None:
    """The API version of the newest release that a version or a range admits."""
    admits, named = _admits(wanted), re.findall(r"\d+(?:\.\d+){0,2}", wanted)
    candidates = [Version(text) for text in (*named, *(release[sdk] for release in _RELEASES))]
    newest = max(filter(admits, candidates), default=None)
    return [release[0] for release in _RELEASES if Version(release[sdk]) <= newest][-1] if newest else None


def _admits(wanted: str) -> Callable[[Version], bool]:
    """npm's and Poetry's ranges, read as Python's."""
    clauses = []
    for sign, number in re.findall(r"([<>=!~^]*)\s*v?(\d+(?:\.\d+){0,2}(?:\.\*)?)", wanted.rpartition("||")[2]):
        parts = number.removesuffix(".*").split(".")
        kept = {"^": 1, "~": 2, "": 3, "=": 3}.get(sign)
        clauses.append(f">={'.'.join(parts)},=={'.'.join(parts[:kept])}.*" if kept else sign + number)
    try:
        return SpecifierSet(",".join(clauses)).contains
    except InvalidSpecifier:
        return lambda _: False
