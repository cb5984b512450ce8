"""Finds what makes an app's tables, where no set-up step of its own does."""

import posixpath
import re
import shlex
from collections.abc import Iterable

from workers.runtime.fileset import FileSet
from workers.runtime.runners.base import KIT
from workers.runtime.stacks import commands, prisma
from workers.runtime.stacks.plan import BootPlan, Database, NodePackages

SUPABASE_EXTENSIONS = re.compile(r"pg_cron|pg_net|pg_graphql|pgsodium|supabase_vault|pgjwt|vector|http|pgmq")
NOT_A_MIGRATION = re.compile(r"(?i)(^|[/._-])(down|rollback|undo|drop|reset|quer(y|ies))([/._-]|$)")
SYNCHRONIZE = re.compile(r"(\bsynchronize\s*:\s*+)(?!true\b|boolean\b|.*\?\?)")
WANTS_VECTORS = re.compile(r"""EXTENSION IF NOT EXISTS \W?vector|VectorExtension\(|extensions *= *\[[^\]]*vector""")
APPLY_SQLITE = f"$TWINPROOF_PYTHON -I {KIT}/apply_sqlite.py"


def for_postgres(plan: BootPlan, database: Database, source: FileSet, code: str) -> None:
    of_supabase = [name for name in plan.source.named(".sql") if re.search(r"(^|/)supabase/migrations/[^/]+$", name)]
    database.scripts = _in_order(of_supabase) + _of_prisma(plan)
    if not of_supabase:
        own = plan.source.joined(plan.source.code(".py", ".prisma", ".ts", ".js"))
        database.wants_vectors = bool(WANTS_VECTORS.search(own))
    else:
        database.supabase = True
        database.loose_scripts = plan.source.named("supabase/seed.sql")
        named = re.findall(r'(?i)create extension (?:if not exists )?"?([\w-]+)', plan.source.joined(of_supabase))
        if stubbed := sorted(set(filter(SUPABASE_EXTENSIONS.fullmatch, named))):
            plan.notes.append(f"These Postgres extensions were stubbed or skipped: {', '.join(stubbed)}.")
    if database.scripts or plan.setup or re.search(r"node-pg-migrate|postgrator|\byoyo\b", code) or _orm(plan, source):
        database.made_by_the_app = not of_supabase
        return
    database.made_by_the_app = bool(re.search(r"(?i)create table|create_all|synchronize|\.sync\(", code))
    files = _sql_files(source)
    # Files that the app names, or whose folder it lists, it applies itself, and a second time could fail.
    database.own_scripts = [plan.in_tree(name) for name in files if _is_named(name, code)]
    database.loose_scripts = [plan.in_tree(name) for name in files if not _is_named(name, code)]
    if not files:
        database.loose_scripts = _sql_files(plan.source)


def for_mariadb(plan: BootPlan, database: Database, source: FileSet) -> None:
    database.scripts = _of_prisma(plan)
    if not (database.scripts or plan.setup or _orm(plan, source)):
        database.loose_scripts = list(map(plan.in_tree, _sql_files(source)))


def for_sqlite(plan: BootPlan, source: FileSet) -> None:
    path = (plan.sqlite_url or "").removeprefix("file:")
    if plan.prisma and (scripts := _of_prisma(plan)):
        # Without a driver adapter of the app's own, Prisma finds the file from its schema's folder.
        adapted = any(name.startswith("@prisma/adapter-") for name in plan.dependencies)
        folder = plan.workdir if adapted else posixpath.dirname(f"/app/{plan.prisma.parts[0]}")
        plan.setup.insert(
            0, f"{APPLY_SQLITE} {shlex.join([posixpath.join(folder, path), *(f'/app/{s}' for s in scripts)])}"
        )
    if plan.setup or _orm(plan, source):
        return
    written = "\n".join([*commands.documented(source), source.text("package.json")])
    for path, script in dict.fromkeys(re.findall(r"\bsqlite3 ([\w./-]+) *< *([\w./-]+\.sql)", written)):
        if posixpath.normpath(script) in source:
            plan.setup.append(f"{APPLY_SQLITE} {shlex.join([path, script])}")


def _orm(plan: BootPlan, source: FileSet) -> bool:
    """Adds the step by which a library makes the tables, for a project with no script that runs it."""
    has = plan.dependencies.__contains__
    if has("drizzle-orm") and (steps := _drizzle(plan)) is not None:
        plan.setup += steps
    elif has("knex") and (settings := source.code("knexfile.js", "knexfile.cjs", "knexfile.mjs", "knexfile.ts")):
        _add(plan, "tsx", "^4")
        plan.setup.append(
            f"node --import=tsx node_modules/.bin/knex migrate:latest --knexfile {shlex.quote(settings[0])}"
        )
    elif has("sequelize") and any("queryInterface" in source.text(name) for name in source.code(".js", ".cjs")):
        _add(plan, "sequelize-cli", "^6")
        plan.setup.append("sequelize-cli db:migrate")
    elif has("db-migrate") and "database.json" in source:
        plan.setup.append("db-migrate up")
    elif has("typeorm") and (file := _data_source(source)):
        _add(plan, "ts-node", "^10")
        cli = "TS_NODE_TRANSPILE_ONLY=1 typeorm-ts-node-commonjs" if file.endswith(".ts") else "typeorm"
        plan.setup.append(f"{cli} migration:run -d {shlex.quote(file)}")
    else:
        return has("typeorm") and _synchronize(plan, source)
    return True


def _synchronize(plan: BootPlan, source: FileSet) -> bool:
    """With no migrations and no SQL, TypeORM's entities are all that describes the tables."""
    texts = {name: source.text(name) for name in source.code(".ts", ".js")}
    if source.code(".sql") or any("MigrationInterface" in text for text in texts.values()):
        return False
    changed = {
        name: SYNCHRONIZE.sub(r"\1Boolean(1) || ", text) for name, text in texts.items() if SYNCHRONIZE.search(text)
    }
    if changed:
        plan.source = plan.source.with_texts({plan.in_tree(name): text for name, text in changed.items()})
        plan.notes.append("The app has no migrations, so TypeORM was told to synchronize its tables.")
    return bool(changed)


def _add(plan: BootPlan, name: str, version: str) -> None:
    if isinstance(plan.packages, NodePackages):
        plan.packages.add(name, version)


def _data_source(source: FileSet) -> str | None:
    """TypeORM's, where there are migrations and the app neither runs them nor synchronizes."""
    texts = {name: source.text(name) for name in source.code(".ts", ".js")}
    code = "\n".join(texts.values())
    if "MigrationInterface" not in code or re.search(r"(synchronize|migrationsRun)\s*:\s*true|runMigrations\(", code):
        return None
    return next((name for name, text in texts.items() if "new DataSource(" in text), None)


def _drizzle(plan: BootPlan) -> list[str] | None:
    """Its steps, or None if the project has no settings for drizzle-kit."""
    names = [f"drizzle.config.{ending}" for ending in ("ts", "js", "mjs", "json")]
    files = (
        posixpath.join(folder, name) for folder in plan.folders() for name in plan.source.under(folder).code(*names)
    )
    if not (file := next(files, None)):
        return None
    folder, settings = posixpath.dirname(file), plan.source.text(file)
    own = plan.source.under(folder)
    journal = next(iter(own.named("meta/_journal.json")), "")
    move = "" if folder == plan.directory else f"cd {shlex.quote(f'/app/{folder}')} && "
    if "dbCredentials" in settings and not re.search(r"\bdriver\s*:", settings):
        _add(plan, "drizzle-kit", "^0.31")
        if plan.postgres and "postgres" not in plan.dependencies:
            _add(plan, "pg", "^8")
        # Migration files fall behind in a project that pushes its schema.
        written = own.text("package.json")
        pushes = not journal or ("drizzle-kit push" in written and "migrate" not in written)
        return [f"{move}drizzle-kit {'push --force' if pushes else 'migrate'}"]
    # These settings reach no database of ours, or are for a drizzle-kit that had no `migrate`.
    if not journal:
        # It would ask before it writes, and with nobody to answer end as if it had.
        plan.source = plan.source.with_texts({file: re.sub(r"(\bstrict\W*:\s*)true", r"\1false", settings)})
        return [f"{move}drizzle-kit push:{'pg' if plan.postgres else 'mysql' if plan.mariadb else 'sqlite'}"]
    home = journal.removesuffix("meta/_journal.json")
    scripts = _in_order(posixpath.join(folder, name) for name in own.named(".sql") if name.startswith(home))
    if database := plan.postgres or plan.mariadb:
        database.scripts = scripts
        return []
    path = (plan.sqlite_url or "").removeprefix("file:")
    return [f"{APPLY_SQLITE} {shlex.join([path, *(f'/app/{name}' for name in scripts)])}"] if path else []


def _of_prisma(plan: BootPlan) -> list[str]:
    """Its migration files, unless its schema is pushed."""
    if not plan.prisma:
        return []
    if prisma.is_pushed(plan.prisma, plan.source.under(plan.directory)):
        plan.setup.insert(0, prisma.command(plan.prisma, "push"))
        return []
    return _in_order(plan.prisma.migrations)


def _sql_files(source: FileSet) -> list[str]:
    files = _in_order(name for name in source.code(".sql") if not NOT_A_MIGRATION.search(name))
    return sorted(files, key=lambda name: ("seed" in name, "schema" not in name))


def _in_order(names: Iterable[str]) -> list[str]:
    return sorted(names, key=lambda name: re.sub(r"\d+", lambda number: number[0].zfill(20), name))


def _is_named(file: str, code: str) -> bool:
    folder, name = posixpath.split(file)
    lists_folder = folder and re.search(r"readdir|listdir|glob\(|iterdir|migrationsFolder", code)
    words = [name, *([posixpath.basename(folder)] if lists_folder else [])]
    return any(re.search(rf"""["'`/]{re.escape(word)}/?["'`]""", code) for word in words)
