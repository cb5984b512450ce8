"""Prisma without its native engines, which come from a download host and not from the registry."""

import posixpath
import re
import shlex
from collections.abc import Iterable

from app.proof.ports import CannotRun
from workers.runtime.fileset import FileSet
from workers.runtime.runners.base import KIT
from workers.runtime.stacks import commands
from workers.runtime.stacks.plan import BootPlan, Generation, NodePackages, PrismaSchema

ENGINE_FREE = "6.19.3"
"""The last release that takes the schemas and calls of versions 5 and 6."""
SCHEMA_ENGINE = "7.1.1-3.c2990dca591cba766e3b7ef5d9e8a84796e47ab7"
"""The one that this release was built with."""
ADAPTERS = {"postgresql": "pg", "postgres": "pg", "cockroachdb": "pg", "mysql": "mariadb", "sqlite": "libsql"}
DATASOURCE = re.compile(r'(?m)^\s*datasource\s+\w+\s*\{[^}]*?^\s*provider\s*=\s*"(\w+)"')
CLIENT = re.compile(r"(?m)^[ \t]*generator\s+\w+\s*\{[^}]*\}")
MODEL = re.compile(r"(?ms)^[ \t]*model\s+(\w+)\s*\{(.*?)^[ \t]*\}")
FIELD = re.compile(r"(?m)^[ \t]*(\w+)[ \t]+(\w+)(.*)")
CREATED = re.compile(r'(?:CREATE TABLE(?: IF NOT EXISTS)?|RENAME TO) ["`](\w+)["`]')
NEEDED = re.compile(r'(?:ALTER TABLE|REFERENCES) ["`](\w+)["`]')
ENGINE_SETTINGS = re.compile(r"(?m)^[ \t]*(engineType|binaryTargets)\s*=\s*(\[[^\]]*\]|.*)")


def command(schema: PrismaSchema, verb: str) -> str:
    path = schema.parts[0] if len(schema.parts) == 1 else posixpath.dirname(schema.parts[0])
    return f"node {KIT}/node/prisma.cjs {verb} {shlex.quote(f'/app/{path}')}"


def find(tree: FileSet, folders: Iterable[str]) -> PrismaSchema | None:
    """In the first of these folders that has one."""
    files = [name for name in tree.code(".prisma") if "generated/" not in name]
    for folder in folders:
        for name in sorted(files, key=lambda name: not name.endswith("schema.prisma")):
            if name.startswith(f"{folder}/".lstrip("/")) and (found := DATASOURCE.search(tree.text(name))):
                home = f"{posixpath.dirname(name)}/".lstrip("/")
                parts = [part for part in files if part.startswith(home) and not DATASOURCE.search(tree.text(part))]
                above = f"{posixpath.dirname(home[:-1])}/".lstrip("/") if home.endswith("schema/") else home
                migrations = [script for script in tree.named("/migration.sql") if script.startswith(above)]
                # A project that has moved from MySQL may still hold the migrations that it had there.
                if found[1] != "mysql" and "CREATE TABLE `" in tree.joined(migrations):
                    migrations = []
                variables = re.findall(r'(?i)url\s*=\s*env\("(\w+)"', tree.text(name))
                return PrismaSchema(found[1], [name, *parts], sorted(migrations), variables)
    return None


def is_pushed(schema: PrismaSchema, source: FileSet) -> bool:
    """Migration files fall behind in a project that pushes its schema."""
    written = "\n".join([source.text("package.json"), *commands.documented(source)])
    is_told_to = "db push" in written and "migrate deploy" not in written
    return not schema.migrations or bool(schema.lacking) or bool(schema.too_early) or is_told_to


def beyond_its_migrations(schema: PrismaSchema, tree: FileSet) -> tuple[str, ...]:
    made = set(re.findall(r"\w+", tree.joined(schema.migrations)))
    text = re.sub(r"//.*", "", tree.joined(schema.parts))
    models = dict(MODEL.findall(text))
    names = []
    for model, body in models.items() if made else ():
        names.append(next(iter(re.findall(r'@@map\((?:name: *)?"(\w+)"', body)), model))
        for name, kind, rest in FIELD.findall(body):
            names += [] if kind in models else re.findall(r'@map\((?:name: *)?"(\w+)"', rest) or [name]
    return tuple(name for name in dict.fromkeys(names) if name not in made)


def first_too_early(migrations: list[str], tree: FileSet) -> str:
    """The first that can't be applied to an empty database, as one that was written by hand with a wrong date."""
    texts = [re.sub(r"--.*", "", tree.text(name)) for name in migrations]
    first_made: dict[str, int] = {}
    for position, text in enumerate(texts):
        for table in CREATED.findall(text):
            first_made.setdefault(table, position)
    early = (n for n, text in enumerate(texts) if any(first_made.get(table, n) > n for table in NEEDED.findall(text)))
    return next((migrations[position] for position in early), "")


def adapt(plan: BootPlan, packages: NodePackages, schema: PrismaSchema) -> None:
    if schema.provider not in ADAPTERS:
        raise CannotRun(
            cause=f"Prisma reaches {schema.provider} only through a native engine, which is not on the registry.",
            next_step="Prove an app that uses Prisma with Postgres, MySQL or SQLite.",
            app_at_fault=False,
        )
    pinned = packages.wanted.get("@prisma/client") or packages.wanted.get("prisma", "")
    text = plan.source.joined(schema.parts)
    adapter = f"@prisma/adapter-{ADAPTERS[schema.provider]}"
    # From version 7 a schema holds no address.
    if re.search(r"(?m)^\s*url\s*=", text):
        for name in {"prisma", "@prisma/client", adapter, *(n for n in packages.wanted if "@prisma/adapter-" in n)}:
            packages.replace(name, ENGINE_FREE)
        if re.match(r"\D*[34]\.", packages.wanted.get("typescript", "")):
            packages.replace("typescript", "^5")  # An older one can't read that client's types.
        plan.notes.append(f"Prisma ran as {ENGINE_FREE} with a driver adapter; the app asks for {pinned}.")
        plan.source = plan.source.with_texts({name: _engine_free(plan.source.text(name)) for name in schema.parts})
    for name in ("prisma", "@prisma/client", adapter):
        packages.add(name, pinned)
    if is_pushed(schema, plan.source.under(plan.directory)):
        packages.add("@prisma/schema-engine-wasm", SCHEMA_ENGINE)
    if schema.lacking:
        plan.notes.append(f"No migration makes {', '.join(schema.lacking[:5])}, so Prisma's schema was pushed.")
    if schema.too_early:
        plan.notes.append(f"{schema.too_early} needs a table that a later one makes, so Prisma's schema was pushed.")
    tree = plan.source
    read = [name for name in tree.files if name.endswith(("tsconfig.json", "node_modules")) or ".generated/" in name]
    inputs = FileSet({name: tree.files[name] for name in [*schema.parts, *read, *tree.named("package.json")]})
    plan.generations.append(Generation("Generating Prisma's client", command(schema, "generate"), inputs))
    plan.prisma = schema


def _engine_free(text: str) -> str:
    def client(found: re.Match[str]) -> str:
        if not re.search(r'provider\s*=\s*"prisma-client', found[0]):
            return found[0]
        return ENGINE_SETTINGS.sub("", found[0])[:-1] + '\n  engineType = "client"\n}'

    return CLIENT.sub(client, text)
