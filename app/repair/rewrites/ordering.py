"""Keeps a late event from overwriting newer state."""

import re

from app.repair.rewrites import envelopes, frameworks, idioms, stripe, times
from app.repair.rewrites.candidate import rewrite
from app.repair.rewrites.patch import Patch, need
from app.repair.rewrites.schema import extended, like
from app.repair.rules.state import EVENT_TIME
from app.repair.syntax import effects
from app.repair.syntax.hooks import Hook, event_in, read
from app.repair.syntax.node import Node, first

_PROGRESS = '["accepted", "queued", "sending", "sent", "undelivered", "failed", "delivered", "read"]'


@rewrite("skip_stale", "ordered_by_arrival")
def order_by_event_time(patch: Patch, now: Node, hook: Hook) -> None:
    """Order events by when they happened."""
    time = envelopes.carry(patch, hook, now.function, "time")
    need(not now.python or now.says(r"time\.time"))
    patch.replace(now, time if hook.provider == "stripe" else f"Date.parse({time})" if now.says(r"Date\.now") else time)


@rewrite("skip_stale", "last_arrival_wins")
def compare_the_stored_time(patch: Patch, write: Node) -> None:
    """Skip an event that is older than the one whose time the record holds."""
    stamps = (each for each in write.function.all("assign") if each.left.kind in ("member", "subscript"))
    stamp = need(
        first(
            each
            for each in stamps
            if each is not write and any(o.says(EVENT_TIME) for o in patch.program.origins(each.right)[:2])
        )
    )
    held = stamp.left.text
    if write.python and stamp.left.kind == "subscript":
        held = f'{stamp.left.receiver.text}.get("{stamp.left.key}")'
    older = f"{held} {'and' if write.python else '&&'} {stamp.right.text} < {stamp.left.text}"
    start = first(
        each for each in stamp.statement.parent.children if each.child(0).left.receiver.text == stamp.left.receiver.text
    )
    patch.before(start, idioms.when(write, older, frameworks.leave(patch, write)))


@rewrite("skip_stale", "last_arrival_wins")
def compare_in_the_upsert(patch: Patch, write: Node) -> None:
    """Leave a row alone when the time that it holds is newer than the event's."""
    if text := effects.sql_of(patch.program, write):
        upsert = r"(?is)into\s+(\w+).*do update.*?\b(\w*(?:_at|_ms|time|version))\s*=\s*excluded\.\2(?!.*\bwhere\b)"
        table, column = need(re.search(upsert, text.value)).groups()
        need(patch.program.flows(write, EVENT_TIME))
        patch.sub(text, *extended(text, f"{like(text.value, 'WHERE')} excluded.{column} >= {table}.{column}"))
        return
    need(write.is_call(r"\.objects\.update_or_create$"))
    fields = patch.program.value(patch.program.option(write, "defaults").right)
    stamp = need(first(each for each in fields.all("pair") if patch.program.flows(each.right, EVENT_TIME)))
    keys = ", ".join(each.text for each in write.args if each.key != "defaults")
    newer = f"{write.receiver.text}.filter({keys}, {stamp.key}__gt={stamp.right.text}).exists()"
    patch.before(write, idioms.when(write, newer, frameworks.leave(patch, write)))


@rewrite("refetch", "last_arrival_wins")
def refetch(patch: Patch, write: Node, hook: Hook) -> None:
    """Act on the subscription as the provider has it now, whichever event prompted the look."""
    need(hook.provider == "stripe" and hook.says("subscription"))
    reads = [each for each in hook.all("member", "subscript") if each.dotted.endswith(".data.object")]
    for source in need([each for each in reads if _in_a_subscription_branch(each)] or reads[:1]):
        current = _retrieval(patch, source)
        if _in_a_subscription_branch(source):
            patch.replace(source, current if source.python or source.parent.kind != "member" else f"({current})")
            continue
        event = event_in(source.function)
        applies = (
            f'{read(need(event), "type")}.{"startswith" if source.python else "startsWith"}("customer.subscription.")'
        )
        if source.python:
            patch.after(
                need(source.up("assign")),
                idioms.when(
                    source,
                    applies,
                    f"{source.up('assign').left.text} = {_retrieval(patch, source, source.up('assign'))}",
                ),
            )
        else:
            identity = f"({source.text} as {{ id: string }}).id" if source.module.typed else f"{source.text}.id"
            current = stripe.ask(patch, source, "subscriptions", identity)
            patch.before(source, idioms.when(source, applies, f"{source.text} = {current};"))


def _in_a_subscription_branch(node: Node) -> bool:
    branches = (each for each in node.ancestors() if each.kind in ("if", "case"))
    return any(
        (each.condition or each.child(0)).says(r"customer\.subscription") and node not in each.field("alternative")
        for each in branches
    )


def _retrieval(patch: Patch, source: Node, assignment: Node | None = None) -> str:
    if not source.python:
        typed = source.module.typed and source.parent.raw == "as_expression"
        return stripe.ask(
            patch, source, "subscriptions", f"({source.parent.text}).id" if typed else f"{source.text}.id"
        )
    identity = (
        read(assignment.left, "id") if assignment else source.text + ('["id"]' if source.kind == "subscript" else ".id")
    )
    as_a_dict = (assignment and assignment.says("to_dict")) or patch.program.flows(source.receiver, r"json|to_dict")
    return stripe.ask(patch, source, "subscriptions", identity) + ".to_dict()" * bool(as_a_dict)


@rewrite("skip_stale", "last_arrival_wins")
def keep_the_time_on_the_record(patch: Patch, write: Node, hook: Hook) -> None:
    """Keep the time of the newest event on the record, and skip older ones."""
    need(write.kind == "assign" and hook.provider != "twilio" and write.left.key)
    need(write.left.kind == "subscript" or not write.python)
    record, time = write.left.receiver.text, envelopes.carry(patch, hook, write.function, "time")
    field = f'{record}["last_event_at"]' if write.python else f"{record}.lastEventAt"
    older = f'{time} < {record}.get("last_event_at", {time})' if write.python else f"{time} < {field}"
    patch.before(
        _start_of_changes(write), idioms.when(write, older, frameworks.leave(patch, write)) + f"\n{field} = {time};"
    )


def _start_of_changes(write: Node) -> Node:
    """Before the branches that tell events apart, if the record is already in hand there."""
    record = write.left.receiver.text
    found = first(
        each for each in reversed(write.function.all("assign")) if each.left.text == record and each.end < write.start
    )
    later = found.onward[1:] if found else write.statement.parent.children
    return first(each for each in later if any(a.left.receiver.text == record for a in each.all("assign"))) or write


@rewrite("skip_stale", "last_arrival_wins")
def only_forwards(patch: Patch, write: Node, hook: Hook) -> None:
    """Let a message's status move forwards only."""
    need(hook.provider == "twilio")
    if text := effects.sql_of(patch.program, write):
        column = need(re.search(r"(?i)set\s+(\w+)", text.value))[1]
        final = "'delivered', 'undelivered', 'failed'".replace("'", r"\\'" if text.text.endswith("'") else "'")
        if text.says("do update") and not text.says(r"\bwhere\b"):
            patch.sub(text, *extended(text, f"WHERE {column} NOT IN ('delivered', 'undelivered', 'failed')"))
        else:
            patch.sub(text, r"(?<=where )", f"{column} NOT IN ({final}) AND ")
        return
    if write.is_call(r"\.objects\.filter\(\)\.update$"):
        column = need(first(write.args)).key
        patch.suffix(write.receiver, f'.exclude({column}__in=["delivered", "undelivered", "failed"])')
        return
    need(write.kind == "assign")
    patch.define(write, idioms.let(write, "STATUS_ORDER", _PROGRESS))
    new, old = write.right.text, write.left.text
    behind = (
        f"{old} in STATUS_ORDER and {new} in STATUS_ORDER[: STATUS_ORDER.index({old})]"
        if write.python
        else f"STATUS_ORDER.indexOf({new}) < STATUS_ORDER.indexOf({old})"
    )
    patch.before(write, idioms.when(write, behind, frameworks.leave(patch, write)))


@rewrite("refetch", "last_arrival_wins")
def refetch_from_paddle(patch: Patch, write: Node, hook: Hook) -> None:
    """Act on the subscription as the provider has it now, whichever event prompted the look."""
    check = need(first(hook.handler.calls(r"\.webhooks\.unmarshal$")))
    event, client = need(check.bound).text, check.receiver.receiver.text
    identity = f"({event}.data as {{ id: string }}).id" if check.module.typed else f"{event}.data.id"
    current = f"Object.assign({event}, {{ data: await {client}.subscriptions.get({identity}) }});"
    patch.before(hook.work, idioms.when(check, f'{event}.eventType.startsWith("subscription.")', current))


@rewrite("skip_stale", "last_arrival_wins")
def keep_event_times(patch: Patch, write: Node, hook: Hook) -> None:
    """Keep the time of each object's newest event in the app's own store, and skip older ones."""
    stores = {
        "django": times.in_django,
        "sqlalchemy|sqlmodel": times.in_sqlalchemy,
        "supabase": times.in_supabase,
        r"\b(io)?redis\b": times.in_redis,
    }
    in_sql = any(effects.sql_of(patch.program, each) for each in hook.writes)
    found = next((store for name, store in stores.items() if patch.program.says(name)), times.in_memory)
    (times.in_sql if in_sql else found)(patch, write, hook)
