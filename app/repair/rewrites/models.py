"""Records handled events through an app's ORM or database client."""

from app.repair.rewrites import gates, idioms, sql, tables, transactions
from app.repair.rewrites.candidate import rewrite
from app.repair.rewrites.claims import REPEATS
from app.repair.rewrites.gates import event_key, work_from
from app.repair.rewrites.patch import Patch, need
from app.repair.rewrites.schema import add_to_schema
from app.repair.rewrites.sharing import root_of
from app.repair.syntax.hooks import Hook
from app.repair.syntax.node import Node

TABLE = "CREATE TABLE IF NOT EXISTS processed_events (id TEXT PRIMARY KEY)"
SESSION_USE = r"(session|\bdb|\bs)\.(add|get|commit|query|execute|exec|scalars?|merge)$"


def _in_a_transaction(node: Node) -> bool:
    return any(each.is_call("transaction$") for each in node.ancestors())


def _gate(patch: Patch, hook: Hook, place: Node, uses: list[Node]) -> tuple[Node, Node]:
    """Inside the app's own transaction, if the work starts there."""
    starts = gates.gates(patch, hook, place)
    inside = [use for use in uses if use.function is starts[0].function and _in_a_transaction(use)]
    if inside and patch.program.leads_to(starts[-1], starts[:1]):
        return starts[0], inside[0]
    return sql.usable_gate(patch, hook, place, uses)


def _claim(patch: Patch, hook: Hook, start: Node, client: str, opener: str, claim: str, lost: str, undo: str) -> None:
    """`claim` and `undo` follow the client's name. `opener` is empty where a transaction can't wait."""
    joined, span = _in_a_transaction(start), transactions.enclosable(patch, start, hook.writes)
    wait = "await " * start.function.is_async
    if not joined and span and opener and transactions.use_instead(patch, span, client, "tx"):
        transactions.in_a_callback(patch, hook, span, opener, f"{wait * ('async' in opener)}tx{claim}", lost, "});")
        return
    repeat = idioms.when(start, lost, gates.leave(patch, start))
    patch.before(start, f"const claimed = {wait}{client}{claim};\n{repeat}")
    if not joined:
        gates.give_back(patch, work_from(start), f"{wait}{client}{undo};")


@rewrite("processed_events", *REPEATS)
def processed_events_in_prisma(patch: Patch, place: Node, hook: Hook) -> None:
    """Record each event under a primary key, in one transaction with its work. The migration is included."""
    tables.add_to_prisma(patch)
    start, use = _gate(patch, hook, place, hook.calls(r"^(prisma|db|tx)\.\w+\.\w+$"))
    key, client = event_key(patch, hook, start), root_of(use).text
    claim = f'.$executeRaw`INSERT INTO "ProcessedEvent" (id) VALUES (${{{key}}}) ON CONFLICT DO NOTHING`'
    undo = f".processedEvent.delete({{ where: {{ id: {key} }} }})"
    _claim(patch, hook, start, client, f"await {client}.$transaction(async (tx) => {{", claim, "!claimed", undo)


@rewrite("processed_events", *REPEATS)
def processed_events_in_drizzle(patch: Patch, place: Node, hook: Hook) -> None:
    """Record each event under a primary key, together with its work. The migration is included."""
    need(patch.program.says("drizzle-orm"))
    start, use = _gate(patch, hook, place, hook.calls(r"^\w+(\(\))?\.(insert|update|select)$"))
    tables.add_to_drizzle(patch, start.module, TABLE)
    key, client, at_once = event_key(patch, hook, start), use.receiver.text, patch.program.says("better-sqlite3")
    claim = f".insert(processedEvents).values({{ id: {key} }}).onConflictDoNothing().returning(){'.all()' * at_once}"
    span = transactions.enclosable(patch, start, hook.writes)
    opener = f"await {client}.transaction(async (tx) => {{"
    if at_once:
        opener = "" if any(each.all("await") for each in span) else f"{client}.transaction((tx) => {{"
    if not (_in_a_transaction(start) or (span and opener)):
        patch.require(start.module, "drizzle-orm", "eq")
    undo = f".delete(processedEvents).where(eq(processedEvents.id, {key})){'.run()' * at_once}"
    _claim(patch, hook, start, client, opener, claim, "!claimed.length", undo)


def supabase_uses(hook: Hook) -> list[Node]:
    found = hook.calls(r"\.(from|rpc)$")
    return [each for each in found if each.receiver.says("supabase|admin|db|client|^sb") and not each.python]


@rewrite("processed_events", *REPEATS)
def processed_events_in_supabase(patch: Patch, place: Node, hook: Hook) -> None:
    """Claim each event under a primary key, and give the claim back if its work fails."""
    start, use = sql.usable_gate(patch, hook, place, need(supabase_uses(hook)))
    key, table = event_key(patch, hook, start), f'await {use.receiver.text}.from("processed_events")'
    add_to_schema(patch, f"{TABLE};\nALTER TABLE processed_events ENABLE ROW LEVEL SECURITY")
    seen = idioms.when(start, 'claimError?.code === "23505"', gates.leave(patch, start))
    claim = f"const {{ error: claimError }} = {table}.insert({{ id: {key} }});"
    patch.before(start, f"{claim}\n{seen}\nif (claimError) throw claimError;")
    gates.give_back(patch, work_from(start), f'{table}.delete().eq("id", {key});')


@rewrite("processed_events", *REPEATS)
def processed_events_in_django(patch: Patch, place: Node, hook: Hook) -> None:
    """Record each event under a primary key, in one transaction with its work. The migration is included."""
    start = gates.gates(patch, hook, place)[-1]
    tables.add_to_django(patch, start.module, "ProcessedEvent")
    patch.require(start.module, "django.db", "transaction")
    claim = f"_, is_new = ProcessedEvent.objects.get_or_create(id={event_key(patch, hook, start)})"
    repeat = f"if not is_new:\n\t\t{gates.leave(patch, start)}"
    patch.wrap(work_from(start), f"with transaction.atomic():\n\t{claim}\n\t{repeat}")


@rewrite("processed_events", *REPEATS)
def processed_events_in_sqlalchemy(patch: Patch, place: Node, hook: Hook) -> None:
    """Record each event under a primary key, in the session that commits its work."""
    start, use = sql.usable_gate(patch, hook, place, hook.calls(SESSION_USE))
    tables.add_to_sqlalchemy(patch, start.module, "ProcessedEvent")
    session, wait = use.receiver.text, "await " * hook.says(r"await \S+\.(commit|execute|get)\(")
    patch.require(start.module, "sqlalchemy.exc", "IntegrityError")
    patch.before(
        start,
        f"{session}.add(ProcessedEvent(id={event_key(patch, hook, start)}))\n"
        f"try:\n\t{wait}{session}.flush()\nexcept IntegrityError:\n"
        f"\t{wait}{session}.rollback()\n\t{gates.leave(patch, start)}",
    )
    commits = hook.calls(r"\.commit$")
    if commits and all(each.function is start.function and each.end < start.start for each in commits):
        patch.after(work_from(start)[-1], f"{wait}{session}.commit()")
