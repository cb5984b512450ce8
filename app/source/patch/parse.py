"""Finds the file patches in a diff, whatever prose and fences surround them."""

import json
import re
from dataclasses import dataclass, field

from app.errors import BadInput

MAX_DIFF_BYTES = 8 * 2**20
REGENERATE = "Make it again with `git diff` in the app's folder."

_RANGES = re.compile(r"@@+ *-(\d{1,9})(?:,(\d{1,9}))? +\+(\d{1,9})(?:,(\d{1,9}))? *(?:@@+)?(.*)")
_FENCE = re.compile(r"```|~~~")
_ENVELOPE = re.compile(r"\*\*\* (Update|Add|Delete) File: (.+)")
_FIRST_HEADER = re.compile(r"^([ \t>]*)(?:diff --git |--- \S.*\n[ \t>]*\+\+\+ |\*\*\* \w+ File: )", re.MULTILINE)
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_QUOTED = r'"(?:[^"\\]|\\.)*"'
_EPOCH = re.compile(r"\t(1970-01-01|1969-12-31) ")


@dataclass
class Hunk:
    lines: list[tuple[str, str]]
    """Each line's mark (space, `-` or `+`) and text. The text keeps a carriage return that belongs to the file."""
    start: int | None = None
    """How many lines of the old file come before it, if the header says."""
    anchor: str = ""
    old_unterminated: bool = False
    new_unterminated: bool = False

    @property
    def old(self) -> list[str]:
        return [text for mark, text in self.lines if mark != "+"]

    @property
    def new(self) -> list[str]:
        return [text for mark, text in self.lines if mark != "-"]


@dataclass
class FilePatch:
    old: str | None
    """None for a new file."""
    new: str | None
    """None for a deleted file."""
    hunks: list[Hunk] = field(default_factory=list)
    moved: bool = False
    copied: bool = False
    mode: str | None = None
    old_blob: str = ""
    new_blob: str = ""


def parse(diff: str | bytes) -> list[FilePatch]:
    if len(diff) > MAX_DIFF_BYTES:
        raise BadInput(
            cause=f"The diff is over the {MAX_DIFF_BYTES >> 20} MiB limit.",
            next_step="Leave generated files and dependencies out of it.",
        )
    try:
        text = decode_losslessly(diff)[0] if isinstance(diff, bytes) else diff
    except UnicodeError as error:
        raise BadInput(cause="The diff is not text, or was cut short.", next_step=REGENERATE) from error
    if not text.strip("\ufeff \t\r\n"):
        raise BadInput(
            cause="The diff is empty.",
            next_step="If the fix is staged or committed, use `git diff HEAD` or `git diff BASE` to make it.",
        )
    patches = _Reader(_lines(text.removeprefix("\ufeff"))).patches()
    if not patches:
        raise BadInput(cause="The text is not a unified diff: it has no `---` and `+++` lines.", next_step=REGENERATE)
    return patches


def decode_losslessly(data: bytes) -> tuple[str, str]:
    """Text that encodes back to the same bytes, any BOM included, and its codec."""
    codec = json.detect_encoding(data).removesuffix("-sig")
    if codec in ("utf-16", "utf-32"):
        codec += "-le" if data.startswith(b"\xff") else "-be"
    return data.decode(codec, "surrogateescape"), codec


def _lines(text: str) -> list[str]:
    if "\n" not in text:
        text = text.replace("\r", "\n")
    if re.search(r"^\x1b\[[0-9;]*m@@", text, re.MULTILINE):
        text = _COLOUR.sub("", text)
    lines = text.removesuffix("\n").split("\n")
    header = _FIRST_HEADER.search(text)
    if header and lines[text.count("\n", 0, header.start())].endswith("\r"):
        lines = [line.removesuffix("\r") for line in lines]
    if header and (margin := header[1]):
        lines = ["" if line == margin.rstrip() else line.removeprefix(margin) for line in lines]
    return lines


class _Reader:
    def __init__(self, lines: list[str]) -> None:
        self.lines = lines
        self.at = 0
        self.fenced = False

    def line(self, index: int) -> str:
        return self.lines[index] if index < len(self.lines) else ""

    def patches(self) -> list[FilePatch]:
        found: list[FilePatch] = []
        while self.at < len(self.lines):
            line = self.line(self.at)
            if line.startswith("diff --git "):
                found.append(self.git_header())
            elif self.names_files(self.at):
                found.append(FilePatch(*self.file_names()))
            elif envelope := _ENVELOPE.match(line):
                found.append(self.envelope(envelope[1], envelope[2].strip()))
            elif line.startswith("@@"):
                if not found:
                    raise BadInput(cause="The diff has a hunk but does not name its file.", next_step=REGENERATE)
                found[-1].hunks.append(self.hunk())
            else:
                _refuse_unsupported(line)
                self.fenced ^= bool(_FENCE.match(line))
                self.at += 1
        return found

    def names_files(self, index: int) -> bool:
        return self.line(index).startswith("--- ") and self.line(index + 1).startswith("+++ ")

    def ends_hunk(self, index: int) -> bool:
        line = self.line(index)
        return (
            index >= len(self.lines)
            or line.startswith(("@@", "diff -", "Index: ", "*** ", "Only in ", "Binary files ", "```", "~~~"))
            or self.names_files(index)
        )

    def file_names(self) -> tuple[str | None, str | None]:
        old, new = _header_name(self.line(self.at)), _header_name(self.line(self.at + 1))
        self.at += 2
        if old is None and new is None:
            raise BadInput(cause="The diff names /dev/null on both sides.", next_step=REGENERATE)
        if not self.ends_hunk(self.at) and self.line(self.at)[:1] in ("+", "-", " "):
            self.lines.insert(self.at, "@@")
        return _without_sides(old, new)

    def git_header(self) -> FilePatch:
        patch = FilePatch(*_without_sides(*_git_names(self.line(self.at).removeprefix("diff --git "))))
        self.at += 1
        while _read_git_field(self.line(self.at), patch):
            self.at += 1
        if self.names_files(self.at):
            old, new = self.file_names()
            if not (patch.moved or patch.copied):
                patch.old, patch.new = patch.old and old, patch.new and new
        if patch.mode in ("120000", "160000"):
            raise BadInput(
                cause=f"The diff changes {patch.new or patch.old}, which is a link or a submodule.",
                next_step="Leave it out of the diff: only regular files can be patched.",
            )
        return patch

    def envelope(self, action: str, name: str) -> FilePatch:
        """A section of the `*** Begin Patch` format."""
        patch = FilePatch(None if action == "Add" else name, None if action == "Delete" else name)
        self.at += 1
        if self.line(self.at).startswith("*** Move to: "):
            patch.new, patch.moved = self.line(self.at).removeprefix("*** Move to: ").strip(), True
            self.at += 1
        if action != "Delete" and not self.ends_hunk(self.at):
            self.lines.insert(self.at, "@@")
        return patch

    def hunk(self) -> Hunk:
        header = self.line(self.at)
        self.at += 1
        hunk = Hunk([], anchor=header.strip("@. \r"))
        end = None
        if ranges := _RANGES.match(header):
            old_count, new_count = int(ranges[2] or 1), int(ranges[4] or 1)
            hunk.start, hunk.anchor = max(int(ranges[1]) - bool(old_count), 0), ranges[5].strip()
            end = self.counted_end(old_count, new_count)
        if end is None:
            end = self.apparent_end(self.at)
        for line in self.lines[self.at : end]:
            _add_line(hunk, line)
        self.at = end
        return hunk

    def counted_end(self, old: int, new: int) -> int | None:
        """Where the header's counts end the hunk, if they are right."""
        index = self.at
        while old > 0 or new > 0 or self.line(index).startswith("\\"):
            mark = self.line(index).rstrip("\r")[:1] or " "
            if index >= len(self.lines) or mark not in " +-\\":
                return None
            if self.names_files(index) and self.line(index + 2).startswith("@@") and (old, new) != (1, 1):
                return None
            old -= mark in " -"
            new -= mark in " +"
            index += 1
        return index if old == new == 0 and self.apparent_end(index) == index else None

    def apparent_end(self, start: int) -> int:
        """Where the lines stop looking like a hunk. A change is never dropped as if it were prose."""
        end = index = start
        adjoining = True
        while not self.ends_hunk(index):
            line = self.line(index).rstrip("\r")
            if line == "-- " and re.match(r"\d+\.\d+", self.line(index + 1)):
                break  # The signature of `git format-patch`.
            bullet = not self.fenced and index > end and re.match(r"- \S|-{3,}$", line)
            index += 1
            if line.startswith(("+", "-")) and not bullet:
                end, adjoining = index, True
            elif line.startswith((" ", "\\")) and adjoining:
                end = index
            elif line:
                adjoining = False
        return end


def _add_line(hunk: Hunk, line: str) -> None:
    if line.startswith("\\"):
        mark = hunk.lines[-1][0] if hunk.lines else ""
        hunk.old_unterminated |= mark in (" ", "-")
        hunk.new_unterminated |= mark in (" ", "+")
    elif line[:1] in (" ", "+", "-"):
        hunk.lines.append((line[0], line[1:]))
    else:
        hunk.lines.append((" ", line))


def _read_git_field(line: str, patch: FilePatch) -> bool:
    if match := re.match(r"(rename|copy) (from|to) (.+)", line):
        patch.moved, patch.copied = match[1] == "rename", match[1] == "copy"
        setattr(patch, "old" if match[2] == "from" else "new", _unquote(match[3].rstrip()))
    elif match := re.match(r"(new file|deleted file|new|old) mode (\d+)", line):
        patch.mode = match[2]
        if match[1] == "new file":
            patch.old = None
        elif match[1] == "deleted file":
            patch.new = None
    elif match := re.match(r"index (\w+)\.\.+(\w+)(?: (1[26]0000))?", line):
        patch.old_blob, patch.new_blob, patch.mode = match[1], match[2], match[3] or patch.mode
    else:
        return line.startswith(("similarity index", "dissimilarity index", "index "))
    return True


def _refuse_unsupported(line: str) -> None:
    if line.startswith("GIT binary patch") or re.match(r"Binary files .* differ", line):
        raise BadInput(
            cause=f"The diff changes a binary file ({line.strip()[:200]}).",
            next_step="Leave binary files out of the diff; put any that the app needs in its folder.",
        )
    if line.startswith(("diff --cc ", "diff --combined ")):
        raise BadInput(cause="The diff is of an unfinished merge.", next_step="Resolve the merge, then make it again.")


def _git_names(names: str) -> tuple[str, str]:
    names = names.strip()
    if match := re.fullmatch(rf"({_QUOTED}|\S+) ({_QUOTED}|\S+)", names):
        return _unquote(match[1]), _unquote(match[2])
    # Names with spaces are the same on both sides, unless `rename` lines follow and replace them.
    middle = len(names) // 2
    return names[:middle], names[middle + 1 :]


def _header_name(line: str) -> str | None:
    name = re.sub(r" \d{4}-\d\d-\d\d[ T]\d\d:.*", "", line[4:].split("\t")[0]).strip()
    if name in ("/dev/null", "dev/null", "a/dev/null", "b/dev/null", "nul", "NUL") or _EPOCH.search(line):
        return None
    return _unquote(name)


def _unquote(name: str) -> str:
    if re.fullmatch(_QUOTED, name):
        try:
            raw = name[1:-1].encode("utf-8", "surrogateescape").decode("unicode_escape").encode("latin-1")
        except UnicodeError:
            return name[1:-1]
        return raw.decode("utf-8", "surrogateescape")
    return name.replace("\\", "/")


def _without_sides(old: str | None, new: str | None) -> tuple[str | None, str | None]:
    """Drops git's `a/` and `b/`, or the letters that `diff.mnemonicPrefix` puts in their place."""
    for left, right in ("ab", "ba", "iw", "cw", "ci"):
        if (old is None or old.startswith(f"{left}/")) and (new is None or new.startswith(f"{right}/")):
            return old and old[2:], new and new[2:]
    return old, new
