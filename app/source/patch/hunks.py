"""Places a patch's hunks in one file, keeping the file's encoding and line ends."""

import hashlib

from app.errors import BadInput
from app.source.patch.parse import FilePatch, Hunk, decode_losslessly
from app.text import decode

_BOM = "\ufeff"


class AlreadyApplied(Exception):
    """The file holds what the hunks would make of it."""


def patched(name: str, data: bytes, patch: FilePatch) -> bytes:
    if patch.old_blob != patch.new_blob and _is_blob(data, patch.new_blob):
        raise AlreadyApplied
    if not patch.hunks:
        return data
    document = _Document(name, data)
    known_unpatched = _is_blob(data, patch.old_blob)
    present = [not known_unpatched and document.holds(hunk) for hunk in patch.hunks]
    if all(present):
        raise AlreadyApplied
    if any(present):
        raise BadInput(
            cause=f"The diff is partly applied: {name} already has hunk {present.index(True) + 1}.",
            next_step="Give the folder as it was before the fix, or make the diff again from the folder as it is.",
        )
    for number, hunk in enumerate(patch.hunks, 1):
        document.apply(number, hunk)
    return document.encode()


def same_text(one: bytes, other: bytes) -> bool:
    first, second = ([_loose(line) for line in decode(data).rstrip().split("\n")] for data in (one, other))
    return first == second


def _is_blob(data: bytes, abbreviation: str) -> bool:
    if len(abbreviation) < 7:
        return False
    return hashlib.sha1(b"blob %d\0" % len(data) + data, usedforsecurity=False).hexdigest().startswith(abbreviation)


def _plain(line: str) -> str:
    """Bytes that are not UTF-8 compare as U+FFFD, as every reader of the file sees them."""
    return line.rstrip("\r").removeprefix(_BOM).encode("utf-8", "surrogateescape").decode("utf-8", "replace")


def _loose(line: str) -> str:
    return _plain(line).rstrip()


class _Document:
    def __init__(self, name: str, data: bytes) -> None:
        self.name = name
        text, self.codec = decode_losslessly(data)
        self.bom = text.startswith(_BOM)
        text = text.removeprefix(_BOM)
        self.terminated = not text or text.endswith("\n")
        self.lines = text.removesuffix("\n").split("\n") if text else []
        self.carriage = "\r" if text.count("\r\n") * 2 > text.count("\n") else ""
        self.keys = {compare: [compare(line) for line in self.lines] for compare in (_plain, _loose)}
        self.shift = 0
        self.cursor = 0

    def encode(self) -> bytes:
        text = "\n".join(self.lines) + ("\n" if self.terminated and self.lines else "")
        return (_BOM * self.bom + text).encode(self.codec, "surrogateescape")

    def places(self, block: list[str], hint: int | None = None) -> list[int]:
        """Where the block stands: exactly if anywhere, else but for trailing spaces."""
        for compare, keys in self.keys.items():
            wanted = [compare(line) for line in block]
            if hint is not None and hint >= 0 and keys[hint : hint + len(wanted)] == wanted:
                return [hint]
            found = [at for at, key in enumerate(keys) if key == wanted[0] and keys[at : at + len(wanted)] == wanted]
            if found:
                return found
        return []

    def holds(self, hunk: Hunk) -> bool:
        old, new = hunk.old, hunk.new
        if not new or [_loose(line) for line in old] == [_loose(line) for line in new]:
            return False
        after = self.places(new)
        if not old:
            return hunk.start in after
        before = self.places(old, hunk.start)
        # Lines added at the edge of a hunk leave its old text in place, inside the new.
        return bool(after) and all(any(at <= place <= at + len(new) - len(old) for at in after) for place in before)

    def locate(self, number: int, hunk: Hunk) -> int:
        stated = None if hunk.start is None else hunk.start + self.shift
        if not hunk.old:
            if not self.lines:
                return 0
            if stated is not None and 0 <= stated <= len(self.lines):
                return stated
            raise self.refusal(number, "has no context lines and no line number in the file")
        places = self.places(hunk.old, stated)
        if not places:
            raise self.refusal(number, self.mismatch(hunk.old))
        places = [at for at in places if at >= self.cursor] or places
        if len(places) > 1 and hunk.anchor:
            anchors = [at for at, key in enumerate(self.keys[_loose]) if key.strip().startswith(hunk.anchor)]
            if len(anchors) == 1:
                places = [at for at in places if at >= anchors[0]][:1] or places
        if len(places) > 1:
            lines = ", ".join(str(at - self.shift + 1) for at in places[:5])
            raise self.refusal(
                number, f"fits in {len(places)} places (lines {lines}) and its header names none of them"
            )
        return places[0]

    def apply(self, number: int, hunk: Hunk) -> None:
        at = self.locate(number, hunk)
        old, new = hunk.old, hunk.new
        end = at + len(old)
        current = self.lines[at:end]
        if not self.lines and new:
            self.bom = self.bom or new[0].startswith(_BOM)
        elif at == 0 and old and new and _BOM in (old[0][:1], new[0][:1]):
            self.bom = new[0].startswith(_BOM)
        replacement = self.replacement(hunk, current, at)
        if end == len(self.lines):
            self.finish(hunk, replacement)
        self.lines[at:end] = replacement
        for compare, keys in self.keys.items():
            keys[at:end] = [compare(line) for line in replacement]
        if hunk.start is not None:
            self.shift = at - hunk.start
        self.shift += len(new) - len(old)
        trailing_context = next((i for i, (mark, _) in enumerate(reversed(hunk.lines)) if mark != " "), 0)
        self.cursor = at + len(new) - trailing_context

    def replacement(self, hunk: Hunk, current: list[str], at: int) -> list[str]:
        # A diff that has the file's own line ends is taken at its word about those of the lines it adds.
        faithful = [line.endswith("\r") for line in hunk.old] == [line.endswith("\r") for line in current]
        if self.carriage and not any(text.endswith("\r") for _, text in hunk.lines):
            faithful = False
        existing = iter(current)
        lines: list[str] = []
        for mark, text in hunk.lines:
            if mark == "+":
                text = text.removeprefix(_BOM) if at == 0 and not lines else text
                lines.append(text if faithful else text.rstrip("\r") + self.carriage)
            elif mark == " ":
                lines.append(next(existing))
            else:
                next(existing)
        return lines

    def finish(self, hunk: Hunk, replacement: list[str]) -> None:
        """Settle the final newline, for a hunk that reaches the end of the file."""
        if hunk.new_unterminated or hunk.old_unterminated:
            self.terminated = not hunk.new_unterminated
        if replacement and not self.terminated:
            replacement[-1] = replacement[-1].removesuffix("\r")

    def mismatch(self, old: list[str]) -> str:
        keys = self.keys[_loose]
        wanted = [_loose(line) for line in old]
        present = set(keys)
        missing = next((line for line in wanted if line not in present), None)
        if missing is None:
            return f"expects lines from {wanted[0].strip()[:100]!r} on in an order that the file doesn't have"
        if missing.strip() in {key.strip() for key in keys}:
            return f"expects the line {missing.strip()[:100]!r} with another indentation than the file has"
        return f"expects the line {missing.strip()[:100]!r}, which the file doesn't have"

    def refusal(self, number: int, problem: str) -> BadInput:
        return BadInput(
            cause=f"The diff does not apply: hunk {number} of {self.name} {problem}.",
            next_step="Make the diff again with `git diff`, against the files in the folder that you gave.",
        )
