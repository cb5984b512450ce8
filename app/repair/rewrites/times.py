"""Keeps the time of each object's newest event in the app's own store, and skips older events."""

from app.repair.rewrites import envelopes, frameworks, idioms, sql, tables, transactions
from app.repair.rewrites.models import SESSION_USE, supabase_uses
from app.repair.rewrites.patch import Patch, need
from app.repair.rewrites.schema import add_to_schema
from app.repair.syntax import effects
from app.repair.syntax.hooks import Hook, event_in, read
from app.repair.syntax.node import Node, first

_UPSERT = (
    "INSERT INTO event_times (id, newest) VALUES (?, ?) ON CONFLICT (id) DO UPDATE "
    "SET newest = excluded.newest WHERE excluded.newest >= event_times.newest"
)


def _start(patch: Patch, hook: Hook, write: Node) -> Node:
    """Before the branches, so that every kind of event about an object is timed."""
    need(hook.provider != "twilio")
    start = hook.dispatch or hook.work
    later = start.onward[1:] if not patch.program.leads_to(start, hook.writes) else []
    return need(first(each for each in later if patch.program.leads_to(each, hook.writes)) or start)


def _subject_and_time(patch: Patch, hook: Hook, start: Node) -> tuple[str, str]:
    if hook.provider == "github":
        kind = "pull_request" if hook.says("pull_request") else "issue"
        payload = first(n.receiver for n in start.function.all("member", "subscript") if n.key in (kind, "action"))
        identity = read(need(payload), kind, "id")
        return f"{'str' if start.python else 'String'}({identity})", read(payload, kind, "updated_at")
    key = "email_id" if hook.provider == "resend" else "id"
    if not event_in(start.function).says("event|evt") and (held := envelopes.stripe_object(patch, start)):
        identity = read(held, key)
    elif start.module.typed:
        identity = f"({envelopes.subject_of(hook, start)} as {{ {key}: string }}).{key}"
    else:
        identity = envelopes.subject_of(hook, start, key)
    return identity, envelopes.carry(patch, hook, start.function, "time")


def _table(hook: Hook) -> str:
    kind = "BIGINT" if hook.provider in ("stripe", "clerk") else "TEXT"
    return f"CREATE TABLE IF NOT EXISTS event_times (id TEXT PRIMARY KEY, newest {kind} NOT NULL)"


def _usable(patch: Patch, hook: Hook, write: Node, uses: list[Node]) -> tuple[Node, Node]:
    """A place, and a call whose handle can be used there. The call is NOTHING if there is none."""
    start = _start(patch, hook, write)
    alone = all(each.function is write.function for each in hook.writes)
    beside = first(each for each in write.statement.parent.children if patch.program.leads_to(each, hook.writes))
    if use := sql.usable_at(patch, need(uses), start):
        return start, use
    branching = any(each not in beside.parent for each in hook.writes)
    return (beside, sql.usable_at(patch, uses, beside)) if alone and not branching else (start, use)


def in_sql(patch: Patch, write: Node, hook: Hook) -> None:
    calls = [each for each in hook.writes if effects.sql_of(patch.program, each)]
    start, model = _usable(patch, hook, write, calls)
    add_to_schema(patch, _table(hook))
    upsert = sql.run_like(patch, model or calls[0], _UPSERT, *_subject_and_time(patch, hook, start), counted=True)
    code = sql.claiming(patch, start, model or calls[0], upsert, "fresh")
    if not model:
        code = f"{transactions.reopened(patch, calls[0], start)}\n\t" + code.replace("\n", "\n\t")
    patch.before(start, code)


def in_django(patch: Patch, write: Node, hook: Hook) -> None:
    start = _start(patch, hook, write)
    tables.add_to_django(patch, start.module, "EventTime", "newest")
    subject, time = _subject_and_time(patch, hook, start)
    stale = idioms.when(
        start, f"EventTime.objects.filter(id={subject}, newest__gt={time}).exists()", frameworks.leave(patch, start)
    )
    patch.before(start, f'{stale}\nEventTime.objects.update_or_create(id={subject}, defaults={{"newest": {time}}})')


def in_sqlalchemy(patch: Patch, write: Node, hook: Hook) -> None:
    uses = hook.calls(SESSION_USE)
    start, use = _usable(patch, hook, write, uses)
    tables.add_to_sqlalchemy(patch, start.module, "EventTime", "newest")
    subject, time = _subject_and_time(patch, hook, start)
    session, wait = (use or uses[0]).receiver.text, "await " * hook.says(r"await \S+\.(commit|execute|get)\(")
    stale = idioms.when(start, f"latest and latest.newest > str({time})", frameworks.leave(patch, start))
    record = f"{wait}{session}.merge(EventTime(id={subject}, newest=str({time})))"
    code = f"latest = {wait}{session}.get(EventTime, {subject})\n{stale}\n{record}"
    if not use:
        code = f"{transactions.reopened(patch, uses[0], start)}\n\t" + f"{code}\n{wait}{session}.commit()".replace(
            "\n", "\n\t"
        )
    patch.before(start, code)


def in_supabase(patch: Patch, write: Node, hook: Hook) -> None:
    start, use = _usable(patch, hook, write, supabase_uses(hook))
    subject, time = _subject_and_time(patch, hook, start)
    add_to_schema(patch, f"{_table(hook)};\nALTER TABLE event_times ENABLE ROW LEVEL SECURITY")
    table = f'await {need(use).receiver.text}.from("event_times")'
    patch.before(
        start,
        f'const {{ data: newer }} = {table}.select("id").eq("id", {subject}).gt("newest", {time}).throwOnError();\n'
        f"{idioms.when(start, 'newer?.length', frameworks.leave(patch, start))}\n"
        f"{table}.upsert({{ id: {subject}, newest: {time} }}).throwOnError();",
    )


def in_redis(patch: Patch, write: Node, hook: Hook) -> None:
    uses = idioms.redis_uses(patch, hook)
    start, use = _usable(patch, hook, write, uses)
    subject, time = _subject_and_time(patch, hook, start)
    client = "await " * any(each.up("await").kind == "await" for each in uses) + need(use).receiver.text
    if start.python:
        name, text = (
            f'"event-time:" + {subject}',
            f"str({time})" + ".encode()" * (not patch.program.says("decode_responses")),
        )
        older = f"{text} < ({client}.get({name}) or {text})"
    else:
        name, text = f"`event-time:${{{subject}}}`", f"String({time})"
        older = f'{text} < (({client}.get({name})) ?? "")'
    patch.before(start, f"{idioms.when(start, older, frameworks.leave(patch, start))}\n{client}.set({name}, {text});")


def in_memory(patch: Patch, write: Node, hook: Hook) -> None:
    start = _start(patch, hook, write)
    subject, time = _subject_and_time(patch, hook, start)
    if start.python:
        patch.define(start, "newest_events = {}")
        older, record = f"{time} < newest_events.get({subject}, {time})", f"newest_events[{subject}] = {time}"
    else:
        patch.define(start, "const newestEvents = new Map();")
        older, record = f"{time} < newestEvents.get({subject})", f"newestEvents.set({subject}, {time});"
    patch.before(start, f"{idioms.when(start, older, frameworks.leave(patch, start))}\n{record}")
