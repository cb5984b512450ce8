"""Edits that may alter what existing code does, and that nothing else in their diff has to do with."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from itertools import groupby

from app.source.edits import STATUSES, Edits, Lines, is_for_the_server
from app.source.files import STRING

_STRING = re.compile(rf"{STRING}|`[^`]*`")
_SQL = re.compile(r"(?i)\b(select .* from|update .* set|delete from|where)\b")
_TOKEN = re.compile(r"‹[^›]*›|\d[\d_.]*|\w+|[<>=!]=+|&&|\|\||(?<= )[-+*/%<>](?= )|[-+*]=|(?<![\w)\]])!")
_A_SUM_IN_A_TEXT = re.compile(r"\{([^{}]*[\w)] (?:[-+*%]|//?) [\w(][^{}]*)\}")
_TYPES = ("interface_declaration", "type_alias_declaration")
_HEADER = re.compile(r"(export )?(async )?(def|function) ")
_ASIDE = re.compile(r"\s*(import\b|from \S+ import\b|(\w+\.)?(console|log|logger|logging)\.|print\()|.*\brequire\(")
_TYPING = re.compile(
    r" as (?:unknown as )?[\w.]+(?:<[^>]*>)?|(?<=\w): (?:any|unknown|string|number|boolean|str|int|bool)\b"
)
_NO_MATTER = {*map(str, STATUSES), "await", "async", "const", "let", "var", "export", "return"}
_FALLBACK = {"||", "or", "null", "undefined", "None", "‹text›"}


@dataclass(frozen=True)
class Tweak:
    file: str
    old: range
    new: range
    """Its lines on each side. Where it only deletes, `new` is empty and starts at the line before."""
    before: str
    after: str
    is_lone: bool = True
    """It shares no word that comes or goes with another edit."""

    def undone(self, edits: Edits) -> str:
        """The new tree's file without it."""
        old, new = (side[self.file].file.text.split("\n") for side in (edits.removed, edits.added))
        start = self.new.start - bool(self.new)
        return "\n".join([*new[:start], *old[self.old.start - 1 : self.old.stop - 1], *new[start + len(self.new) :]])


def tweaks_of(edits: Edits) -> list[Tweak]:
    """Each is alone in its function or drops a condition, and is not alone in its diff. The lone ones come first."""
    hunks: dict[tuple[str, int, int], list[int]] = defaultdict(list)
    for (file, line), successors in edits.rewritten.items():
        hunks[file, successors.start, successors.stop].append(line)
    found = []
    for (file, start, stop), lines in hunks.items():
        removed, added, new = edits.removed[file], edits.added[file], range(start, stop)
        before, after = _text(removed, lines), _text(added, [line for line in added.changed if line in new])
        tweak = Tweak(file, range(lines[0], lines[-1] + 1), new, before, after)
        is_one = added.file.text and is_for_the_server(added.file) and _alters(tweak, removed, added)
        if is_one and (shared := _shared_words(tweak, edits)) is not None:
            found.append(replace(tweak, is_lone=not shared))
    return sorted([*found, *_insertions(edits)], key=lambda each: not each.is_lone)


def _insertions(edits: Edits) -> Iterator[Tweak]:
    """Lines that are put into a function which was there before."""
    for file, added in edits.added.items():
        replacing = {line for (path, _), successors in edits.rewritten.items() if path == file for line in successors}
        inserted = [line for line in added.changed if line not in replacing] if is_for_the_server(added.file) else []
        for function, run in groupby(inserted, key=lambda line: _old_function(added, line)):
            lines = list(run)
            tweak = Tweak(file, range(1, 1), range(lines[0], lines[-1] + 1), "", _text(added, lines), is_lone=False)
            if function and _tokens(tweak.after) and _shared_words(tweak, edits) is not None:
                yield tweak


def _old_function(added: Lines, line: int) -> range | None:
    function = added.function(line)
    return None if function is None or function.start in added.changed else function


def _text(side: Lines, lines: list[int]) -> str:
    return "\n".join(side.texts[line - 1].strip() for line in lines)


def _tokens(text: str) -> list[str]:
    def opened(found: re.Match[str]) -> str:
        is_code = _SQL.search(found[0]) or re.fullmatch(r"[A-Za-z_]+", found[0][1:-1])
        return found[0][1:-1] if is_code else " ".join(["‹text›", *_A_SUM_IN_A_TEXT.findall(found[0])])

    code = "\n".join(line for line in text.split("\n") if not _ASIDE.match(line))
    tokens = _TOKEN.findall(_TYPING.sub("", _STRING.sub(opened, code)))
    return [token[:2] if token[0] in "=!" else token for token in tokens if token not in _NO_MATTER]


def _alters(tweak: Tweak, removed: Lines, added: Lines) -> bool:
    """More than a type, a renaming, a rewording, another status, or a fallback for a value that is missing."""
    statement = removed.statement(tweak.old.start)
    around = [statement, *statement.ancestors()] if statement else []
    if any(each.kind() in _TYPES for each in around) or (len(tweak.old) == 1 and _HEADER.match(tweak.before)):
        return False

    def is_idle(gone: list[str], come: list[str]) -> bool:
        if len(gone) == len(come) == 1 and come[0].isidentifier():
            name = re.compile(rf"\b{come[0]}\b")
            return not name.search(removed.file.code) and len(name.findall(added.file.code)) > 1
        return not gone and _FALLBACK.issuperset(come)

    old, new = _tokens(tweak.before), _tokens(tweak.after)
    opcodes = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    return bool(old) and not all(kind == "equal" or is_idle(old[a:b], new[c:d]) for kind, a, b, c, d in opcodes)


def _shared_words(tweak: Tweak, edits: Edits) -> set[str] | None:
    """With the rest of the diff. None if there is no rest, or some of it is in the same function."""
    others = []
    for sides, span in ((edits.removed, tweak.old), (edits.added, tweak.new)):
        rest = {file: [n for n in each.changed if file != tweak.file or n not in span] for file, each in sides.items()}
        lines = sides[tweak.file]
        function = lines.function(span.start) if span else None
        if function and any(line in function for line in rest[tweak.file]) and not _drops_a_condition(tweak):
            return None
        others.append(_words("\n".join(_text(sides[file], numbers) for file, numbers in rest.items())))
    own = _words(tweak.before).keys() ^ _words(tweak.after).keys()
    theirs = (others[0] - others[1]) + (others[1] - others[0])
    return own & theirs.keys() if any(others) else None


def _drops_a_condition(tweak: Tweak) -> bool:
    old, new = (Counter(token.lower() for token in _tokens(text)) for text in (tweak.before, tweak.after))
    return bool(new) and new < old and not {"and", "&&"}.isdisjoint(old - new)


def _words(text: str) -> Counter[str]:
    return Counter(re.findall(r"[^\W\d]\w{3,}", text))
