"""Tells the files that a server may run from those that only a browser does."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from app.source.edits import is_for_the_server
from app.source.files import SourceFile

SCRIPT_IMPORT = re.compile(r"""(?:from|require\(|import\(?) ?["']([^"'\n]+)["']""")
_SERVES = re.compile(
    r"""^\s*["']use server["']|^export (async function|const) (action|loader|getServerSideProps)\b""", re.M
)
_MOUNTS = re.compile(r"""["']react-dom/client["']""")
_ENDING = re.compile(r"(/index)?(\.[cm]?[jt]sx?)?$")


def server_files(files: Sequence[SourceFile]) -> list[SourceFile]:
    """Without the browser's own, and those that only the browser's import."""
    scripts = [file for file in files if file.language != "python" and not _SERVES.search(file.code)]
    browsers = {file.path for file in scripts if not is_for_the_server(file) or _MOUNTS.search(file.code)}
    by_name: dict[str, list[str]] = defaultdict(list)
    for file in scripts:
        by_name[posixpath.basename(_bare(file.path))].append(file.path)
    importers: dict[str, set[str]] = defaultdict(set)
    for file in (each for each in files if each.language != "python"):
        for path in _imported(file, by_name):
            importers[path].add(file.path)
    while more := {path for path, users in importers.items() if path not in browsers and users <= browsers}:
        browsers |= more
    return [file for file in files if file.path not in browsers]


def _imported(file: SourceFile, by_name: dict[str, list[str]]) -> Iterator[str]:
    """An alias such as `@/lib/stripe` may be any file whose path ends as it does."""
    for name in SCRIPT_IMPORT.findall(file.code):
        is_relative = name.startswith(".")
        wanted = _bare(posixpath.normpath(posixpath.join(posixpath.dirname(file.path), name)) if is_relative else name)
        for path in by_name.get(posixpath.basename(wanted), []):
            is_aliased = not is_relative and "/" in wanted and f"/{_bare(path)}".endswith(wanted[wanted.index("/") :])
            if _bare(path) == wanted or is_aliased:
                yield path


def _bare(path: str) -> str:
    return _ENDING.sub("", path, count=1)
