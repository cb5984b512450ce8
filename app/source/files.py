"""A tree's own source files, read once."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

from app.source.trees import walk
from app.text import decode

Language = Literal["python", "javascript", "typescript", "tsx"]

MAX_FILE_BYTES = 512 * 1024
MAX_SOURCE_BYTES = 12 * 2**20
MINIFIED_LINE = 2000

LANGUAGES: dict[str, Language] = {
    ".py": "python",
    ".js": "javascript",
    ".mjs": "javascript",
    ".cjs": "javascript",
    ".jsx": "javascript",
    ".ts": "typescript",
    ".mts": "typescript",
    ".cts": "typescript",
    ".tsx": "tsx",
}
_NOT_OWN_CODE = {
    *("venv", "site-packages", "dist", "coverage", "vendor"),
    *("test", "tests", "__tests__", "__mocks__", "e2e", "cypress"),
}
_HIDDEN_BUT_SERVED = (".server", ".well-known")
_TEST_FILE = re.compile(r"^(test_.*|.*_test|conftest)\.py$|\.(test|spec|d)\.[cm]?[jt]sx?$", re.I)
STRING = r""""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'"""
_PYTHON_TOKENS = re.compile(rf'"""[\s\S]*?"""|\'\'\'[\s\S]*?\'\'\'|{STRING}|(#[^\n]*)')
_SCRIPT_TOKENS = re.compile(rf"`(?:[^`\\]|\\.)*`|{STRING}|((?<!\\)//[^\n]*|/\*[\s\S]*?\*/)")
_LITERAL = re.compile(r""""((?:[^"\\\n]|\\.)*)"|'((?:[^'\\\n]|\\.)*)'|`([^`$\n]*)`""")


@dataclass(frozen=True)
class SourceFile:
    path: str
    language: Language
    text: str

    @cached_property
    def code(self) -> str:
        """The text without its comments, on the same lines."""
        tokens = _PYTHON_TOKENS if self.language == "python" else _SCRIPT_TOKENS
        return tokens.sub(lambda found: "\n" * found[1].count("\n") if found[1] else found[0], self.text)


class Source:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.files: list[SourceFile] = []
        self.skipped: dict[str, str] = {}
        """Why each file that looks like source was not read."""
        self.env_files: list[Path] = []
        self._bytes_read = 0
        entries = walk(root, lambda folder: is_own_code(folder.name))
        paths = (Path(entry.path) for entry in entries if entry.is_file(follow_symlinks=False))
        for path in sorted(paths, key=lambda path: (path.parent.parts, path.name)):
            self._read(path)

    def _read(self, path: Path) -> None:
        name, relative = path.name.lower(), path.relative_to(self.root).as_posix()
        language = LANGUAGES.get(path.suffix.lower())
        is_env = language is None and (name.startswith((".env", "env.", ".flaskenv")) or name.endswith(".env"))
        if not (language or is_env) or _TEST_FILE.search(name):
            return
        if (size := path.stat().st_size) > MAX_FILE_BYTES:
            self.skipped[relative] = f"larger than {MAX_FILE_BYTES // 1024} KiB"
            return
        if self._bytes_read + size > MAX_SOURCE_BYTES:
            self.skipped[relative] = f"past the first {MAX_SOURCE_BYTES >> 20} MiB of source"
            return
        self._bytes_read += size
        if language is None:
            self.env_files.append(path)
            return
        text = decode(path.read_bytes())
        if ".min." in name or len(text) / (text.count("\n") + 1) > MINIFIED_LINE:
            self.skipped[relative] = "minified"
        elif "\0" in text:
            self.skipped[relative] = "not text"
        else:
            self.files.append(SourceFile(relative, language, text))

    @cached_property
    def code(self) -> str:
        return "\n".join(file.code for file in self.files)

    @cached_property
    def names(self) -> frozenset[str]:
        return frozenset(re.findall(r"[A-Za-z_$][\w$]*", self.code))

    @cached_property
    def literals(self) -> list[str]:
        return literals(self.code)


def is_own_code(folder: str) -> bool:
    """By its name, a folder of neither tests, nor libraries, nor a build's output."""
    return folder in _HIDDEN_BUT_SERVED or (not folder.startswith(".") and folder.lower() not in _NOT_OWN_CODE)


def is_source(path: str) -> bool:
    return Path(path).suffix.lower() in LANGUAGES


def is_a_test(path: str) -> bool:
    *folders, name = path.lower().split("/")
    return bool(_TEST_FILE.search(name)) or not {"test", "tests", "__tests__", "e2e", "cypress"}.isdisjoint(folders)


def literals(code: str) -> list[str]:
    """The distinct string literals in `code`, in order."""
    return list(dict.fromkeys(a or b or c for a, b, c in _LITERAL.findall(code) if a or b or c))


def words(name: str) -> list[str]:
    """`teamId`, `team_id` and `/team/{id}` are all `["team", "id"]`."""
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name)]


def singular(word: str) -> str:
    if word.endswith("ies"):
        return word[:-3] + "y"
    if word.endswith(("sses", "ches", "shes", "xes")):
        return word[:-2]
    return word[:-1] if word.endswith("s") and not word.endswith(("ss", "us")) and len(word) > 3 else word


def nouns(name: str) -> set[str]:
    return {singular(word) for word in words(name)}
