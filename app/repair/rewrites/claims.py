"""Makes an event's work happen once, by a write that only one delivery can win."""

import re

from app.repair.rewrites import envelopes, frameworks, gates, idioms, sql
from app.repair.rewrites.candidate import rewrite
from app.repair.rewrites.patch import Patch, need, spelled
from app.repair.rewrites.schema import columns_of, extended, like
from app.repair.rules.delivery import DONE, markers, repeatable
from app.repair.syntax import effects
from app.repair.syntax.hooks import Hook
from app.repair.syntax.node import Node, at, first

REPEATS = ("unguarded_effect", "check_then_act")
PROVIDER_ID = r"(session|event|intent|payment|invoice|transaction|charge|checkout|delivery|message|svix)_?s?id$|^sid$"
_CONSTANT = r"(?i)\b(\w+)\s*=\s*('[\w ]+'|1\b|true|now\(\)|current_timestamp|datetime\('now'\))"


@rewrite("stable_key", "unstable_event_key")
def stable_key(patch: Patch, key: Node, hook: Hook) -> None:
    """Recognise a repeat by the event's own id, which is the same on every delivery."""
    patch.replace(key, envelopes.carry(patch, hook, key.function, "id"))


@rewrite("stable_key", "short_memory")
def longer_memory(patch: Patch, seconds: Node) -> None:
    """Remember each event for a week, which outlasts the provider's retries."""
    patch.replace(seconds, "7 * 24 * 60 * 60")


@rewrite("unique_constraint", "claim_ignored")
def read_the_claim(patch: Patch, insert: Node) -> None:
    """Stop when the insert finds that its row is already there."""
    _count(patch, insert, effects.sql_of(patch.program, insert), "", "inserted")


def _count(patch: Patch, write: Node, text: Node, clause: str, name: str) -> None:
    returns = sql.counts_itself(patch, write) or text.says("returning")
    if clause := f"{clause} {like(text.value, 'RETURNING 1') * (not returns)}".strip():
        patch.sub(text, *extended(text, clause))
    sql.stop_unless_changed(patch, write, name)


def sql_writes(patch: Patch, hook: Hook, near: Node) -> list[tuple[Node, Node]]:
    """The hook's SQL writes with their strings, those beside `near` first."""
    found = [(write, text) for write in hook.writes if (text := effects.sql_of(patch.program, write))]
    return sorted(found, key=lambda each: each[0] not in near.function)


def earlier_work(patch: Patch, hook: Hook, write: Node) -> list[Node]:
    siblings = [each for each in write.statement.parent.children if each.end <= write.statement.start]
    return [each for each in siblings if patch.program.leads_to(each, repeatable(hook))]


def _claim_with(patch: Patch, hook: Hook, write: Node, text: Node, clause: str, name: str) -> None:
    """Make an existing statement the gate of the work, moving it up if work comes before it."""
    earlier = earlier_work(patch, hook, write)
    if not earlier:
        _count(patch, write, text, clause, name)
        return
    need(text in write and write.discarded and sql.in_transaction(patch, write) and sql.counts_itself(patch, write))
    longer = re.sub(*extended(text, clause), text.text, count=1, flags=re.I | re.S) if clause else text.text
    changed = write.wrapped.text.replace(text.text, longer)
    stop = idioms.when(write, idioms.negation(write, sql.rows_changed(patch, write, name)), sql.stop(patch, write))
    patch.before(earlier[0], idioms.let(write, name, changed.replace(f"\n{write.indent}", "\n")) + f"\n{stop}")
    patch.remove(write)


@rewrite("conditional_update", *REPEATS)
def conditional_update(patch: Patch, place: Node, hook: Hook) -> None:
    """Let the update that marks the order as done succeed once, and do the rest only then."""
    for write, text in sql_writes(patch, hook, place):
        update = re.match(r"(?is)\s*update\b.*?\bset\b(.*)\bwhere\b(.*)", text.value)
        for column, value in re.findall(_CONSTANT, update[1]) if update else []:
            if update and (re.search(f"{DONE}|active", f"{column} {value}") or place.condition.says(rf"\b{column}\b")):
                timed = not re.match(r"(?i)'|1|true", value)
                clause = f"{like(text.value, 'AND')} {column} " + (
                    like(text.value, "IS NULL") if timed else f"<> {value}"
                )
                _claim_with(patch, hook, write, text, clause * (not re.search(rf"\b{column}\b", update[2])), "claimed")
                return


@rewrite("unique_constraint", *REPEATS)
def unique_record(patch: Patch, place: Node, hook: Hook) -> None:
    """Do the work only if the insert of the provider's id, which its table keeps unique, is new."""
    for write, text in sql_writes(patch, hook, place):
        insert = re.search(r"(?i)insert\s+(or\s+\w+\s+)?into\s+(\w+)\s*(?:\(([^)]*)\))?", text.value)
        listed = (insert[3].split(",") if insert[3] else columns_of(patch, insert[2])) if insert else []
        names = [each.strip() for each in listed]
        ids = [
            name for name in names if re.search(PROVIDER_ID, name, re.I) or (name == "id" and write in markers(hook))
        ]
        if insert and ids and not write.up("loop"):
            # A new unique index could not be built over the rows that the fault has already doubled.
            need(re.search(r"(?i)unique|primary key", columns_of(patch, insert[2]).get(ids[0], "")))
            tolerant = insert[1] or text.says("on conflict")
            clause = "" if tolerant else like(text.value, "ON CONFLICT DO NOTHING")
            if any(each is not write for each in repeatable(hook)) and (write.discarded or not tolerant):
                _claim_with(patch, hook, write, text, clause, "inserted")
            elif clause:
                patch.sub(text, *extended(text, clause))
            return


@rewrite("conditional_update", "check_then_act")
def lock_the_row(patch: Patch, test: Node) -> None:
    """Lock the row while it is checked and changed, so that a second copy waits and then sees it done."""
    origins = [each for each in patch.program.origins(test.condition) if each.function is test.function]
    query = first(call for each in origins for call in each.calls(r"\.objects\.(get|filter)$"))
    if query and patch.program.says("postgres|psycopg|mysql"):
        patch.suffix(query.receiver, ".select_for_update()")
        if not query.function.parent.says("atomic"):
            patch.require(query.module, "django.db", "transaction")
            patch.wrap(query.onward, "with transaction.atomic():")
        return
    need(patch.program.says("postgres|psycopg|['\"]pg['\"]"))
    for call in (call for each in origins for call in each.all("call")):
        if (text := effects.sql_of(patch.program, call)) and sql.in_transaction(patch, call):
            patch.sub(text, *extended(text, like(text.value, "FOR UPDATE")))
            return
        if call.python and call.is_call(r"(session|db)\.get$"):
            patch.add_item(call.field("arguments"), "with_for_update=True")
            return


@rewrite("conditional_update", *REPEATS)
def conditional_client_update(patch: Patch, place: Node, hook: Hook) -> None:
    """Let the update that marks the order as done succeed once, and do the rest only then."""
    done = (
        (w, p)
        for w in hook.writes
        if w.is_call(r"\.update$")
        for p in w.all("pair")
        if re.fullmatch(DONE, p.right.value, re.I)
    )
    write, pair = need(next(done, None))
    need(not write.python and not earlier_work(patch, hook, write))
    if write.is_call(r"\.from\(\)\.update$"):
        chain = write.up("await").bare
        if selection := first(chain.calls(r"\.select$")):
            patch.suffix(selection.receiver, f'.neq("{pair.key}", {pair.right.text})')
            return
        need(chain.bound.raw == "object_pattern" or chain.discarded)
        patch.suffix(chain, f'.neq("{pair.key}", {pair.right.text}).select("{pair.key}")')
        if chain.bound:
            patch.add_item(chain.bound, "data: claimed")
        else:
            patch.prefix(chain.statement, "const { data: claimed } = ")
        checked = at(chain.onward, 1)
        patch.after(
            checked if checked.kind == "if" else chain,
            idioms.when(write, "!claimed?.length", frameworks.leave(patch, write)),
        )
    else:
        need(write.discarded and patch.program.option(write, "where"))
        patch.prefix(write.statement, "const claimed = ")
        patch.suffix(write.target, "Many")
        patch.add_item(patch.program.option(write, "where").right, f"{pair.key}: {{ not: {pair.right.text} }}")
        patch.after(write, idioms.when(write, "!claimed.count", frameworks.leave(patch, write)))


@rewrite("status_guard", "unguarded_effect")
def status_guard(patch: Patch, place: Node, hook: Hook) -> None:
    """Do nothing for an order that is already marked as done."""
    marks = [
        each
        for each in hook.writes
        if each.kind == "assign"
        and (
            re.fullmatch(DONE, each.right.value or each.right.key, re.I)
            or (re.fullmatch(rf"(is_?)?({DONE})", each.left.key, re.I) and each.right.says("^true$"))
        )
    ]
    mark = need(first(sorted(marks, key=lambda each: each.function is not place.function)))
    need(not mark.up("loop"))
    done = mark.left.text if mark.right.says("^true$") else idioms.equals(mark, mark.left.text, mark.right.text)
    guard = idioms.when(mark, done, gates.leave(patch, mark))
    patch.before(first([*earlier_work(patch, hook, mark), mark]), guard)


@rewrite("unique_constraint", "unguarded_effect")
def one_entry_for_each(patch: Patch, write: Node, hook: Hook) -> None:
    """Add the entry only if the list has none for the same payment or message."""
    entry = patch.program.value(write.arg(0))
    need(write.is_call(r"\.(push|append|unshift)$") and entry.kind == "object" and not write.up("loop"))
    need(not earlier_work(patch, hook, write))
    pair = first(each for each in entry.children if re.search(PROVIDER_ID, each.key, re.I))
    key = pair.key or spelled(write, "event_id")
    value = (pair.right or pair).text or gates.event_key(patch, hook, write.statement)
    if not pair:
        patch.add_item(entry, f'"{key}": {value}' if write.python else f"{key}: {value}")
    entries = write.receiver.text
    seen = (
        f'any(entry.get("{key}") == {value} for entry in {entries})'
        if write.python
        else f"{entries}.some((entry) => entry.{key} === {value})"
    )
    need(pair or not write.module.typed)
    patch.before(write, idioms.when(write, seen, gates.leave(patch, write)))
