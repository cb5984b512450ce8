"""Gives an app a record of the events that it has handled, in the store that it already has."""

from app.repair.rewrites import envelopes, gates, idioms, sql, transactions
from app.repair.rewrites.candidate import rewrite
from app.repair.rewrites.claims import REPEATS, earlier_work, sql_writes
from app.repair.rewrites.gates import event_key, work_from
from app.repair.rewrites.models import (
    TABLE,
    processed_events_in_django,
    processed_events_in_drizzle,
    processed_events_in_prisma,
    processed_events_in_sqlalchemy,
    processed_events_in_supabase,
)
from app.repair.rewrites.patch import Patch, need, spelled
from app.repair.rewrites.schema import add_to_schema
from app.repair.rules.delivery import repeatable
from app.repair.syntax import effects
from app.repair.syntax.hooks import Hook
from app.repair.syntax.node import Node, first

_CLAIM = "INSERT INTO processed_events (id) VALUES (?) ON CONFLICT DO NOTHING"
_STORES = r"sqlalchemy|sqlmodel|db\.Model|django|prisma|supabase|redis|drizzle"


@rewrite("processed_events", "never_recorded")
def record_it(patch: Patch, test: Node, store: Node, key: Node) -> None:
    """Record the event once its work is done, so that the check for a repeat can see it."""
    patch.after(work_from(test)[-1], f"{store.text}.add({key.text});")


@rewrite("processed_events", "forgotten_on_restart")
def remember_in_the_database(patch: Patch, marker: Node, hook: Hook, work: Node) -> None:
    """Record each event in the app's own store too, where a restart does not lose it."""
    stores = {
        "django": processed_events_in_django,
        "prisma": processed_events_in_prisma,
        "drizzle": processed_events_in_drizzle,
        "sqlalchemy|sqlmodel": processed_events_in_sqlalchemy,
        "supabase": processed_events_in_supabase,
        "redis": processed_events_in_redis,
    }
    found = next((store for name, store in stores.items() if patch.program.says(name)), processed_events_on_the_record)
    (processed_events_table if sql_writes(patch, hook, work) else found)(patch, work, hook)


@rewrite("processed_events", *REPEATS)
def processed_events_table(patch: Patch, place: Node, hook: Hook) -> None:
    """Record each event under a primary key in the app's database, together with its work."""
    calls = [call for call in hook.all("call") if effects.sql_of(patch.program, call)]
    calls = need([*(write for write, _ in sql_writes(patch, hook, place)), *calls])
    starts = gates.gates(patch, hook, place)
    beside = [call for call in calls if call.function is starts[0].function and sql.in_transaction(patch, call)]
    if beside and patch.program.leads_to(starts[-1], [starts[0]]) and sql.in_transaction(patch, starts[0]):
        starts = starts[:1]
    add_to_schema(patch, TABLE)
    for start in reversed(starts):
        if model := sql.usable_at(patch, calls, start):
            _claim(patch, hook, start, model)
            return
    _claim_in_a_connection_of_its_own(patch, hook, starts[-1], calls[0])


def _claim(patch: Patch, hook: Hook, start: Node, model: Node) -> None:
    key = event_key(patch, hook, start)
    claim, work = sql.run_like(patch, model, _CLAIM, key, counted=True), work_from(start)
    joined = sql.in_transaction(patch, start) and sql.in_transaction(patch, model)
    if not joined and transactions.enclose(patch, hook, start, model, claim):
        return
    patch.before(start, sql.claiming(patch, start, model, claim))
    if not joined:
        gates.give_back(patch, work, sql.run_like(patch, model, "DELETE FROM processed_events WHERE id = ?", key) + ";")
    elif (commits := start.function.calls(r"\.commit$")) and commits[-1].end < start.start:
        patch.after(work[-1], commits[-1].wrapped.text)


def _claim_in_a_connection_of_its_own(patch: Patch, hook: Hook, start: Node, model: Node) -> None:
    need(not any(patch.program.leads_to(start, [write]) for write, _ in sql_writes(patch, hook, start)))
    claim = sql.run_like(patch, model, _CLAIM, event_key(patch, hook, start), counted=True)
    head = transactions.reopened(patch, model, start)
    patch.wrap(work_from(start), f"{head}\n\t" + sql.claiming(patch, start, model, claim).replace("\n", "\n\t"))


@rewrite("processed_events", *REPEATS)
def processed_events_in_redis(patch: Patch, place: Node, hook: Hook) -> None:
    """Claim each event with one atomic Redis write, and give the claim back if its work fails."""
    uses = idioms.redis_uses(patch, hook)
    start, use = sql.usable_gate(patch, hook, place, uses)
    key, client = event_key(patch, hook, start), use.receiver.text
    wait = "await " * (not use.python or any(each.wrapped.kind == "await" for each in uses))
    if use.python:
        name, claim = f'"processed:" + {key}', "1, nx=True, ex=7 * 24 * 3600"
    else:
        flags = '"EX", 7 * 24 * 3600, "NX"' if patch.program.says("ioredis") else "{ NX: true, EX: 7 * 24 * 3600 }"
        name, claim = f"`processed:${{{key}}}`", f'"1", {flags}'
    lost = idioms.when(use, idioms.negation(use, "claimed"), gates.leave(patch, start))
    patch.before(start, idioms.let(use, "claimed", f"{wait}{client}.set({name}, {claim})") + f"\n{lost}")
    gates.give_back(patch, work_from(start), f"{wait}{client}.{'delete' if use.python else 'del'}({name});")


@rewrite("processed_events", "unguarded_effect")
def processed_events_on_the_record(patch: Patch, write: Node, hook: Hook) -> None:
    """Keep the ids of handled events on the record that they change, so that both are saved together."""
    changed = write.left.receiver if write.kind != "call" else write.receiver.receiver
    need(changed and patch.program.says(r"writeFile|write_text|json\.dump\(|lowdb"))
    start = first([*earlier_work(patch, hook, write), write.statement])
    key = event_key(patch, hook, start)
    if write.python:
        ids = f'{changed.text}.setdefault("processed_events", [])'
        seen, record = f"{key} in {ids}", f'{changed.text}["processed_events"].append({key})'
    else:
        ids = f"{changed.text}.processedEvents"
        seen, record = f"{ids}?.includes({key})", f"{ids} = [...({ids} ?? []), {key}];"
    patch.before(start, idioms.when(write, seen, gates.leave(patch, start)) + f"\n{record}")


@rewrite("idempotency_key", *REPEATS)
def send_once(patch: Patch, place: Node, hook: Hook) -> None:
    """Give the email the event's id as its idempotency key, so that Resend sends it once."""
    work = repeatable(hook)
    need(work and all(_is_an_email(patch, each) and not each.says("idempotency") for each in work))
    for number, send in enumerate(work):
        key = envelopes.carry(patch, hook, send.function, "id") + (f' + "/{number}"' if number else "")
        if send.is_call(effects.HTTP_CALL):
            idioms.add_header(patch, send, f'"Idempotency-Key": {key}')
        else:
            options = f'{{"idempotency_key": {key}}}' if send.python else f"{{ idempotencyKey: {key} }}"
            patch.add_item(send.field("arguments"), options)


def _is_an_email(patch: Patch, send: Node) -> bool:
    return send.says(r"emails\.send") or (send.is_call(effects.HTTP_CALL) and patch.program.flows(send, r"api\.resend"))


@rewrite("processed_events", *REPEATS)
def processed_events_in_memory(patch: Patch, place: Node, hook: Hook) -> None:
    """Claim each event in memory, where the app keeps the rest of its state, and give the claim back on failure."""
    need(not sql_writes(patch, hook, place) and not patch.program.says(_STORES))
    start, name = gates.gates(patch, hook, place)[-1], spelled(place, "claimed_events")
    if not any(start.function is each.handler for each in patch.app.hooks) and len(patch.app.fulfillers) == 1:
        start = need(hook.work)
    key = event_key(patch, hook, start)
    patch.define(
        start, f"{name} = set()" if start.python else f"const {name} = new Set{'<string>' * start.module.typed}();"
    )
    seen = f"{key} in {name}" if start.python else f"{name}.has({key})"
    patch.before(start, f"{idioms.when(start, seen, gates.leave(patch, start))}\n{name}.add({key});")
    gates.give_back(patch, work_from(start), f"{name}.{'discard' if start.python else 'delete'}({key});")
