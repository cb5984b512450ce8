"""Adds a bookkeeping table to an ORM's models, with its migration. Each has a text `id` as its primary key."""

import json
import re
from pathlib import Path

from app.repair.rewrites.patch import Patch, need
from app.repair.rewrites.schema import add_to_schema, following, schema_text
from app.repair.rewrites.sharing import define_beside, share
from app.repair.syntax.node import Module, Node, at, first
from app.source.files import words
from app.text import decode


def _last_model(patch: Patch, base: str) -> Node:
    found = [each for each in patch.program.all("class") if each.field("superclasses").says(base) and each.says("=")]
    return need(at([each for each in found if not each.function], -1))


def _write(patch: Patch, file: Path, text: str) -> None:
    patch.write(file.relative_to(patch.program.source.root).as_posix(), text)


def add_to_django(patch: Patch, user: Module, name: str, *texts: str) -> None:
    """`texts` names further text columns."""
    model = _last_model(patch, r"models\.Model")
    folder = (patch.program.source.root / model.module.path).parent
    key = "models.CharField(max_length=255, primary_key=True"
    columns = {"id": f"{key}, serialize=False)"} | dict.fromkeys(texts, "models.TextField()")
    if earlier := sorted(folder.glob("migrations/[0-9]*.py")):
        fields = ", ".join(f'("{column}", {kind})' for column, kind in columns.items())
        _write(
            patch,
            earlier[-1].with_name(f"{int(earlier[-1].name[:4]) + 1:04}_{name.lower()}.py"),
            "from django.db import migrations, models\n\n\nclass Migration(migrations.Migration):\n"
            f'    dependencies = [("{folder.name}", "{earlier[-1].stem}")]\n'
            f"\n    operations = [\n        migrations.CreateModel(\n"
            f'            name="{name}",\n            fields=[{fields}],\n        ),\n    ]\n',
        )
    body = "".join(f"\n\t{column} = {kind}" for column, kind in (columns | {"id": f"{key})"}).items())
    patch.after(model, f"\n\nclass {name}(models.Model):{body}")
    share(patch, name, model.module, user, new=True)


def add_to_sqlalchemy(patch: Patch, user: Module, name: str, *texts: str) -> None:
    model, table = _last_model(patch, r"db\.Model|\bBase\b|table=True"), "_".join(words(name)) + "s"
    prefix, base = "db." * model.says(r"db\.Column"), model.field("superclasses").text
    if model.says(r"\bColumn\("):
        if not prefix:
            patch.require(model.module, "sqlalchemy", "String")
        column = f"{prefix}Column({prefix}String(255)"
        lines = [f"id = {column}, primary_key=True)", *(f"{each} = {column})" for each in texts)]
    elif model.says("Mapped"):
        lines = ["id: Mapped[str] = mapped_column(primary_key=True)", *(f"{each}: Mapped[str]" for each in texts)]
    else:
        lines, base = (
            ["id: str = Field(primary_key=True)", *(f"{each}: str" for each in texts)],
            "(SQLModel, table=True)",
        )
    patch.after(model, f'\n\nclass {name}{base}:\n\t__tablename__ = "{table}"\n\t' + "\n\t".join(lines))
    share(patch, name, model.module, user, new=True)
    revisions = [
        file for file in patch.program.source.files if "down_revision" in file.text and "/versions/" in file.path
    ]
    if revisions:
        _add_revision(patch, {file.path: file.text for file in revisions}, table, texts)
    elif not patch.program.says(r"create_all\b"):
        columns = "".join(f", {each} TEXT" for each in texts)
        add_to_schema(patch, f"CREATE TABLE IF NOT EXISTS {table} (id TEXT PRIMARY KEY{columns})")


def _add_revision(patch: Patch, revisions: dict[str, str], table: str, texts: tuple[str, ...]) -> None:
    def named(variable: str) -> set[str]:
        return set(re.findall(rf"""(?m)^{variable}\b[^=\n]*=\s*["'](\w+)""", "\n".join(revisions.values())))

    heads = named("revision") - named("down_revision")
    need(len(heads) == 1)
    columns = "".join(f', sa.Column("{each}", sa.String(255))' for each in texts)
    patch.write(
        f"{min(revisions).rpartition('/')[0]}/{table}.py",
        f'import sqlalchemy as sa\nfrom alembic import op\n\nrevision = "{table}"\ndown_revision = "{min(heads)}"\n\n\n'
        f'def upgrade():\n    op.create_table("{table}", sa.Column("id", sa.String(255), primary_key=True){columns})\n'
        f'\n\ndef downgrade():\n    op.drop_table("{table}")\n',
    )


def add_to_prisma(patch: Patch) -> None:
    root = patch.program.source.root
    need((root / "prisma/schema.prisma").is_file())
    schema = decode((root / "prisma/schema.prisma").read_bytes())
    patch.write("prisma/schema.prisma", f"{schema.rstrip()}\n\nmodel ProcessedEvent {{\n  id String @id\n}}\n")
    if earlier := sorted(each.name for each in root.glob("prisma/migrations/[0-9]*")):
        folder = f"prisma/migrations/{following(earlier[-1].partition('_')[0])}_processed_events"
        patch.write(f"{folder}/migration.sql", 'CREATE TABLE "ProcessedEvent" ("id" TEXT NOT NULL PRIMARY KEY);\n')


def add_to_drizzle(patch: Patch, user: Module, statement: str) -> None:
    schemas = [module for module in patch.program.everything if re.search(r"drizzle-orm/\w+-core", module.text)]
    table = need(first(call for module in schemas for call in module.root.calls(r"^(pg|sqlite)Table$")))
    patch.require(table.module, f"drizzle-orm/{table.target.text.removesuffix('Table')}-core", "text")
    code = f'const processedEvents = {table.target.text}("processed_events", {{ id: text("id").primaryKey() }});'
    define_beside(patch, table, "processedEvents", code, user)
    journal = next(patch.program.source.root.glob("*/meta/_journal.json"), None)
    if journal and not journal.is_symlink():
        listed = json.loads(decode(journal.read_bytes()))
        last = listed["entries"][-1]
        tag = f"{last['idx'] + 1:04}_processed_events"
        listed["entries"].append(last | {"idx": last["idx"] + 1, "when": last["when"] + 1, "tag": tag})
        _write(patch, journal, json.dumps(listed, indent=2) + "\n")
        _write(patch, journal.parent.with_name(f"{tag}.sql"), f"{statement};\n")
    elif "create table" in schema_text(patch).lower():
        add_to_schema(patch, statement)
