"""Finds what makes an app's tables, where no set-up step of its own does."""

import posixpath
import re
import shlex
from collections.abc import Iterable

from workers.runtime.fileset import FileSet
from workers.runtime.runners.base import KIT
from workers.runtime.stacks import commands
from workers.runtime.stacks.plan import BootPlan, Database

SUPABASE_EXTENSIONS = re.compile(r"pg_cron|pg_net|pg_graphql|pgsodium|supabase_vault|pgjwt|vector|http|pgmq")
NOT_A_MIGRATION = re.compile(r"(?i)(^|[/._-])(down|rollback|undo|drop|reset|quer(y|ies))([/._-]|$)")
APPLY_SQLITE = f"$TWINPROOF_PYTHON -I {KIT}/apply_sqlite.py"


def for_postgres(plan: BootPlan, database: Database, source: FileSet, code: str) -> None:
    of_supabase = [name for name in plan.source.named(".sql") if re.search(r"(^|/)supabase/migrations/[^/]+$", name)]
    database.scripts = _in_order(of_supabase) + list(map(plan.in_tree, _of_prisma(source)))
    if of_supabase:
        database.supabase = True
        database.loose_scripts = plan.source.named("supabase/seed.sql")
        named = re.findall(r'(?i)create extension (?:if not exists )?"?([\w-]+)', plan.source.joined(of_supabase))
        if stubbed := sorted(set(filter(SUPABASE_EXTENSIONS.fullmatch, named))):
            plan.notes.append(f"These Postgres extensions were stubbed or skipped: {', '.join(stubbed)}.")
    if (
        database.scripts
        or plan.setup
        or re.search(r"node-pg-migrate|postgrator|\byoyo\b", code)
        or _drizzle(plan, source)
    ):
        return
    files = _sql_files(source)
    # Files that the app names, or whose folder it lists, it applies itself, and a second time could fail.
    database.own_scripts = [plan.in_tree(name) for name in files if _is_named(name, code)]
    database.loose_scripts = [plan.in_tree(name) for name in files if not _is_named(name, code)]
    if not files:
        database.loose_scripts = _sql_files(plan.source)


def for_sqlite(plan: BootPlan, source: FileSet, url: str | None) -> None:
    if plan.setup or _drizzle(plan, source):
        return
    if url and url.startswith("file:") and (scripts := _of_prisma(source)):
        # Without a driver adapter, Prisma finds the file from its schema's folder.
        adapted = any(name.startswith("@prisma/adapter-") for name in plan.dependencies)
        path = posixpath.join("" if adapted else "prisma", url.removeprefix("file:"))
        plan.setup.append(f"{APPLY_SQLITE} {shlex.join([path, *scripts])}")
    written = "\n".join([*commands.documented(source), source.text("package.json")])
    for path, script in dict.fromkeys(re.findall(r"\bsqlite3 ([\w./-]+) *< *([\w./-]+\.sql)", written)):
        if posixpath.normpath(script) in source:
            plan.setup.append(f"{APPLY_SQLITE} {shlex.join([path, script])}")


def _drizzle(plan: BootPlan, source: FileSet) -> bool:
    if "drizzle-kit" not in plan.dependencies or not source.named(
        *(f"drizzle.config.{e}" for e in ("ts", "js", "json"))
    ):
        return False
    plan.setup.append("drizzle-kit migrate" if source.named("meta/_journal.json") else "drizzle-kit push --force")
    return True


def _of_prisma(source: FileSet) -> list[str]:
    return _in_order(name for name in source.named("/migration.sql") if "prisma/" in name)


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
