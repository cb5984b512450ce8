"""Gives an app a record of the events that it has handled, in the store that it already has."""

from app.analysis.rewrites import idioms, sql
from app.analysis.rewrites.candidate import rewrite
from app.analysis.rewrites.claims import REPEATS, earlier_work, sql_writes
from app.analysis.rewrites.patch import Patch, need
from app.analysis.rewrites.schema import add_to_schema, following
from app.analysis.rules.delivery import repeatable
from app.analysis.syntax import effects
from app.analysis.syntax.hooks import Hook, read
from app.analysis.syntax.node import Node, at, first
from app.text import decode

_TABLE = "CREATE TABLE IF NOT EXISTS processed_events (id TEXT PRIMARY KEY)"


def _key(patch: Patch, hook: Hook, place: Node) -> str:
    """A Checkout Session's id also covers its second event, and the return page."""
    session = idioms.stripe_object(patch, place)
    if session and all(kind.startswith("checkout.session") for kind in hook.events):
        return read(session, "id")
    return idioms.carry(patch, hook, place.function, "id")


def work_from(start: Node) -> list[Node]:
    answer = effects.last_answer(start.function)
    return [each for each in start.onward if each is not answer and each.raw != "break_statement"]


@rewrite("processed_events", "never_recorded")
def record_it(patch: Patch, test: Node, store: Node, key: Node) -> None:
    """Record the event once its work is done, so that the check for a repeat can see it."""
    patch.after(work_from(test)[-1], f"{store.text}.add({key.text});")


@rewrite("processed_events", "forgotten_on_restart")
def remember_in_the_database(patch: Patch, marker: Node, hook: Hook, work: Node) -> None:
    """Record each event in the app's database too, where a restart does not lose it."""
    if effects.sql_of(patch.program, work):
        processed_events_table(patch, work, hook)
    elif patch.program.says("django"):
        processed_events_in_django(patch, work, hook)
    elif patch.program.says("prisma"):
        processed_events_in_prisma(patch, work, hook)
    else:
        (processed_events_in_sqlalchemy if marker.python else processed_events_in_supabase)(patch, work, hook)


@rewrite("processed_events", *REPEATS)
def processed_events_in_prisma(patch: Patch, place: Node, hook: Hook) -> None:
    """Claim each event under a primary key, and give the claim back if its work fails. The migration is included."""
    root = patch.program.source.root
    need((root / "prisma/schema.prisma").is_file())
    schema = decode((root / "prisma/schema.prisma").read_bytes())
    patch.write("prisma/schema.prisma", f"{schema.rstrip()}\n\nmodel ProcessedEvent {{\n  id String @id\n}}\n")
    if earlier := sorted(each.name for each in root.glob("prisma/migrations/[0-9]*")):
        folder = f"prisma/migrations/{following(earlier[-1].partition('_')[0])}_processed_events"
        patch.write(f"{folder}/migration.sql", 'CREATE TABLE "ProcessedEvent" ("id" TEXT NOT NULL PRIMARY KEY);\n')
    write = need(first(each for each in hook.writes if each.is_call(r"^(prisma|db)\.") and each in place.function))
    start = first([*earlier_work(patch, hook, write), write.statement])
    key, table = _key(patch, hook, start), f"await {write.dotted.partition('.')[0]}.processedEvent"
    code = "(err as { code?: string }).code" if write.module.typed else "err.code"
    seen = idioms.when(write, f'{code} === "P2002"', idioms.leave(patch, start)).replace("\n", "\n\t")
    claim = f"{table}.create({{ data: {{ id: {key} }} }});"
    patch.before(start, f"try {{\n\t{claim}\n}} catch (err) {{\n\t{seen}\n\tthrow err;\n}}")
    idioms.on_failure(patch, work_from(start), f"{table}.delete({{ where: {{ id: {key} }} }});")


@rewrite("processed_events", *REPEATS)
def processed_events_table(patch: Patch, place: Node, hook: Hook) -> None:
    """Record each event under a primary key in the app's database, together with its work."""
    write, _ = need(sql_writes(patch, hook, place))[0]
    start = first([*earlier_work(patch, hook, write), write.statement])
    key = _key(patch, hook, start)
    add_to_schema(patch, _TABLE)
    insert = sql.run_like(patch, write, "INSERT INTO processed_events (id) VALUES (?) ON CONFLICT DO NOTHING", key)
    lost = idioms.negation(write, sql.rows_changed(patch, write, "claimed"))
    work, handle = work_from(start), patch.program.value(write.receiver).receiver.text
    if (
        not sql.in_transaction(patch, write)
        and patch.program.says("better-sqlite3")
        and not any(w.all("await", "return") for w in work)
    ):
        head = f"{handle}.transaction(() => {{\n\tconst claimed = {insert};\n\tif ({lost}) return;"
        patch.wrap(work, head, "})();")
        return
    patch.before(start, idioms.let(write, "claimed", insert) + "\n" + idioms.when(write, lost, sql.stop(patch, write)))
    if not sql.in_transaction(patch, write):
        idioms.on_failure(
            patch, work, sql.run_like(patch, write, "DELETE FROM processed_events WHERE id = ?", key) + ";"
        )


@rewrite("processed_events", *REPEATS)
def processed_events_in_supabase(patch: Patch, place: Node, hook: Hook) -> None:
    """Claim each event under a primary key, and give the claim back if its work fails."""
    client = need(
        first(
            each
            for each in hook.calls(r"\.(from|rpc)$")
            if each in place.function and each.receiver.says("supabase|admin|db|client")
        )
    )
    need(not client.python)
    write = first(each for each in hook.writes if each.function is client.function)
    start, table = write.statement, f'await {client.receiver.text}.from("processed_events")'
    key = _key(patch, hook, start)
    add_to_schema(patch, f"{_TABLE};\nALTER TABLE processed_events ENABLE ROW LEVEL SECURITY")
    seen = idioms.when(start, 'claimError?.code === "23505"', idioms.leave(patch, start))
    claim = f"const {{ error: claimError }} = {table}.insert({{ id: {key} }});"
    patch.before(start, f"{claim}\n{seen}\nif (claimError) throw claimError;")
    idioms.on_failure(patch, work_from(start), f'{table}.delete().eq("id", {key});')


def _models(patch: Patch, base: str) -> Node:
    return need(
        at(
            [each for each in patch.program.all("class") if each.field("superclasses").says(base) and each.says("=")],
            -1,
        )
    )


def _import_model(patch: Patch, sibling: Node, user: Node) -> None:
    if sibling.module is not user.module:
        stem = sibling.module.path.removesuffix(".py").rpartition("/")[2]
        patch.suffix(
            need(first(each for each in user.module.root.all("import") if each.says(rf"{stem} import"))).child(-1),
            ", ProcessedEvent",
        )


@rewrite("processed_events", *REPEATS)
def processed_events_in_django(patch: Patch, place: Node, hook: Hook) -> None:
    """Record each event under a primary key, in one transaction with its work. The migration is included."""
    model = _models(patch, r"models\.Model")
    folder = (patch.program.source.root / model.module.path).parent
    last = need(sorted(folder.glob("migrations/[0-9]*.py")))[-1]
    column = "models.CharField(max_length=255, primary_key=True, serialize=False)"
    patch.write(
        last.with_name(f"{int(last.name[:4]) + 1:04}_processedevent.py")
        .relative_to(patch.program.source.root)
        .as_posix(),
        "from django.db import migrations, models\n\n\nclass Migration(migrations.Migration):\n"
        f'    dependencies = [("{folder.name}", "{last.stem}")]\n'
        f"\n    operations = [\n        migrations.CreateModel(\n"
        f'            name="ProcessedEvent",\n            fields=[("id", {column})],\n        ),\n    ]\n',
    )
    patch.after(
        model, "\n\nclass ProcessedEvent(models.Model):\n\tid = models.CharField(max_length=255, primary_key=True)"
    )
    start = first([*earlier_work(patch, hook, place), place.statement])
    _import_model(patch, model, start)
    patch.require(start.module, "django.db", "transaction")
    claim = f"_, is_new = ProcessedEvent.objects.get_or_create(id={_key(patch, hook, start)})"
    patch.wrap(
        work_from(start), f"with transaction.atomic():\n\t{claim}\n\tif not is_new:\n\t\t{idioms.leave(patch, start)}"
    )


@rewrite("processed_events", *REPEATS)
def processed_events_in_sqlalchemy(patch: Patch, place: Node, hook: Hook) -> None:
    """Record each event under a primary key, in the session that commits its work."""
    need(patch.program.says(r"create_all\b"))
    model = _models(patch, r"db\.Model|\bBase\b|table=True")
    mapped = (
        "id: Mapped[str] = mapped_column(primary_key=True)"
        if model.says("Mapped")
        else "id: str = Field(primary_key=True)"
    )
    prefix = "db." * model.says(r"db\.Column")
    column = f"id = {prefix}Column({prefix}String(255), primary_key=True)" if model.says(r"\bColumn\(") else mapped
    patch.after(
        model,
        f"\n\nclass ProcessedEvent{model.field('superclasses').text}:\n"
        f'\t__tablename__ = "processed_events"\n\t{column}',
    )
    use = need(first(place.function.calls(r"(session|\bdb)\.(add|get|commit|query|execute|exec|scalars?)$")))
    start = first([*earlier_work(patch, hook, place), place.statement])
    session, wait = use.receiver.text, "await " * bool(place.function.says(r"await \S+\.commit"))
    _import_model(patch, model, start)
    patch.require(start.module, "sqlalchemy.exc", "IntegrityError")
    claim = f"{session}.add(ProcessedEvent(id={_key(patch, hook, start)}))"
    patch.before(
        start,
        f"{claim}\ntry:\n\t{wait}{session}.flush()\nexcept IntegrityError:\n"
        f"\t{wait}{session}.rollback()\n\t{idioms.leave(patch, start)}",
    )


@rewrite("processed_events", *REPEATS)
def processed_events_in_redis(patch: Patch, place: Node, hook: Hook) -> None:
    """Claim each event with one atomic Redis write, and give the claim back if its work fails."""
    need(patch.program.says(r"\b(io)?redis\b"))
    use = need(first(place.function.calls(r"^(r|redis\w*|client|kv|cache|store)\.\w+$")))
    start = first(each.statement for each in repeatable(hook) if each.function is place.function) or place.statement
    key, client, wait = (
        _key(patch, hook, start),
        use.receiver.text,
        "await " * (use.wrapped.kind == "await" or not use.python),
    )
    if use.python:
        name, claim = f'"processed:" + {key}', "1, nx=True, ex=7 * 24 * 3600"
    else:
        flags = '"EX", 7 * 24 * 3600, "NX"' if patch.program.says("ioredis") else "{ NX: true, EX: 7 * 24 * 3600 }"
        name, claim = f"`processed:${{{key}}}`", f'"1", {flags}'
    lost = idioms.when(use, idioms.negation(use, "claimed"), idioms.leave(patch, start))
    patch.before(start, idioms.let(use, "claimed", f"{wait}{client}.set({name}, {claim})") + f"\n{lost}")
    idioms.on_failure(patch, work_from(start), f"{wait}{client}.{'delete' if use.python else 'del'}({name});")


@rewrite("processed_events", "unguarded_effect")
def processed_events_on_the_record(patch: Patch, write: Node, hook: Hook) -> None:
    """Keep the ids of handled events on the record that they change, so that both are saved together."""
    changed = write.left.receiver if write.kind != "call" else write.receiver.receiver
    need(changed.kind == "name" and patch.program.says(r"writeFile|write_text|json\.dump\("))
    start = first([*earlier_work(patch, hook, write), write.statement])
    key = _key(patch, hook, start)
    if write.python:
        ids = f'{changed.text}.setdefault("processed_events", [])'
        seen, record = f"{key} in {ids}", f'{changed.text}["processed_events"].append({key})'
    else:
        ids = f"{changed.text}.processedEvents"
        seen, record = f"{ids}?.includes({key})", f"{ids} = [...({ids} ?? []), {key}];"
    patch.before(start, idioms.when(write, seen, idioms.leave(patch, start)) + f"\n{record}")


@rewrite("idempotency_key", *REPEATS)
def send_once(patch: Patch, place: Node, hook: Hook) -> None:
    """Give the email the event's id as its idempotency key, so that Resend sends it once."""
    work = repeatable(hook)
    need(work and all(each.says(r"emails\.send") and not each.says("idempotency") for each in work))
    for number, send in enumerate(work):
        key = idioms.carry(patch, hook, send.function, "id") + (f' + "/{number}"' if number else "")
        options = f'{{"idempotency_key": {key}}}' if send.python else f"{{ idempotencyKey: {key} }}"
        patch.add_item(send.field("arguments"), options)


@rewrite("processed_events", *REPEATS)
def processed_events_in_memory(patch: Patch, place: Node, hook: Hook) -> None:
    """Claim each event in memory, where the app keeps the rest of its state, and give the claim back on failure."""
    need(not sql_writes(patch, hook, place) and not patch.program.says(r"sqlalchemy|django|prisma|supabase|redis"))
    start, name = need(hook.work), idioms.spelled(place, "claimed_events")
    key = need(idioms.event_field(hook, hook.handler, "id"))
    patch.define(
        start, f"{name} = set()" if start.python else f"const {name} = new Set{'<string>' * start.module.typed}();"
    )
    seen = f"{key} in {name}" if start.python else f"{name}.has({key})"
    repeat, work = idioms.when(start, seen, idioms.leave(patch, start)), work_from(start)
    if any(effects.reports_failure(each) for statement in work for each in statement.all("return")):
        patch.before(start, repeat)
        patch.after(work[-1], f"{name}.add({key});")
    else:
        patch.before(start, f"{repeat}\n{name}.add({key});")
        idioms.on_failure(patch, work, f"{name}.{'discard' if start.python else 'delete'}({key});")
