"""A project's TOML and JSON files. One that can't be read is refused with its name and the cause."""

import json
import re
import tomllib
from dataclasses import dataclass
from typing import Any

import orjson

from app.proof.ports import CannotRun
from app.text import slip
from workers.runtime.fileset import FileSet

MAX_KEY_PARTS = 64
# tomllib takes quadratic time over the parts of one dotted key.
_ENDLESS_KEY = re.compile(rf"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){{{MAX_KEY_PARTS}}}""")


@dataclass(frozen=True)
class Table:
    """A missing value gives an empty one, and a value of another type is refused."""

    values: dict[str, Any]
    file: str
    path: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.values)

    def table(self, *keys: str) -> "Table":
        found = self
        for key in keys:
            found = Table(found._typed(key, dict, "a table"), self.file, (*found.path, key))
        return found

    def tables(self, key: str) -> list["Table"]:
        return [Table({key: item}, self.file, self.path).table(key) for item in self.items(key)]

    def items(self, key: str) -> list[Any]:
        return self._typed(key, list, "a list")

    def text(self, key: str) -> str:
        return self._typed(key, str, "text")

    def texts(self, key: str) -> list[str]:
        if not all(isinstance(item, str) for item in self.items(key)):
            raise self._wrong(key, "a list of texts")
        return self.items(key)

    def _typed(self, key: str, kind: type, wanted: str) -> Any:
        if not isinstance(value := self.values.get(key, kind()), kind):
            raise self._wrong(key, wanted)
        return value

    def _wrong(self, key: str, wanted: str) -> CannotRun:
        cause = f"In {self.file}, `{'.'.join((*self.path, key))[:200]}` is not {wanted}."
        return CannotRun(cause=cause, next_step="Correct it.")


def toml_of(source: FileSet, name: str) -> Table:
    text = source.text(name)
    try:
        if _ENDLESS_KEY.search(text):
            raise ValueError(f"a key has more than {MAX_KEY_PARTS} parts")
        return Table(tomllib.loads(text), name)
    except (ValueError, RecursionError) as error:
        line = re.search(r"\(at line (\d+)", str(error))
        raise _unreadable(name, "TOML", error, slip(text, int(line[1])) if line else "") from error


def json_of(source: FileSet, name: str) -> Any:
    text = source.text(name)
    try:
        value = orjson.loads(text if text.strip() else "{}")
        orjson.dumps(value)  # It refuses what is too deep to be written for the installer.
    except json.JSONDecodeError as error:
        raise _unreadable(name, "JSON", error, slip(text, error.lineno)) from error
    except orjson.JSONEncodeError as error:
        raise _unreadable(name, "JSON", RecursionError(), "") from error
    return value


def _unreadable(name: str, language: str, error: Exception, advice: str) -> CannotRun:
    problem = "it nests too deeply" if isinstance(error, RecursionError) else str(error)[:200]
    return CannotRun(cause=f"{name} is not valid {language}: {problem}.", next_step=advice or "Correct that line.")
