"""Decides whether an app wants Postgres or Redis, by what names, and which SQL makes its tables."""

import posixpath
import re
from urllib.parse import unquote

from app.proof.ports import Launch
from workers.source import Source
from workers.stacks.node_packages import SCRIPTS
from workers.stacks.plan import Database, Plan

POSTGRES_DRIVERS = {"pg", "postgres", "pg-promise", "slonik", "@prisma/adapter-pg", "@vercel/postgres"}
POSTGRES_DRIVERS |= {"psycopg", "psycopg2-binary", "psycopg-binary", "asyncpg", "pg8000"}
SUPABASE_CLIENTS = {"@supabase/supabase-js", "@supabase/ssr", "supabase"}
SUPABASE_EXTENSIONS = {
    "pg_cron",
    "pg_net",
    "pg_graphql",
    "pgsodium",
    "supabase_vault",
    "pgjwt",
    "vector",
    "http",
    "pgmq",
}
REDIS_DRIVERS = {"redis", "ioredis", "bullmq", "bull", "@redis/client", "django-redis", "rq", "arq", "aioredis"}
SETTINGS = (".env", ".env.example", ".env.sample", ".env.local", ".env.template", ".ini", ".prisma", "config.json")
POSTGRES_URL = re.compile(r"postgres(?:ql)?(?:\+(\w+))?://(?:([\w.%-]+)(?::[^@\s\"']*)?@)?[\w.-]*(?::\d+)?/([\w-]+)")
SQLITE_URL = re.compile(r"sqlite(?:\+\w+)?:///[^\s\"'{}]*|\bfile:\.?/?[\w./-]+\.(?:db|sqlite3?)")
NOT_A_MIGRATION = re.compile(r"(?i)(^|[/._-])(down|rollback|undo|drop|reset|quer(y|ies))([/._-]|$)")


def add(plan: Plan, launch: Launch) -> None:
    source = plan.source.under(plan.directory)
    code = source.joined(source.code(".py", *SCRIPTS))
    examples = source.joined(source.code(*SETTINGS))
    plan.redis = "redis" in launch.services or bool(plan.dependencies & REDIS_DRIVERS)
    plan.redis |= "celery" in plan.dependencies and "redis://" in code + examples

    has_driver = bool(plan.dependencies & POSTGRES_DRIVERS) or bool(re.search(r'provider\s*=\s*"postgres', examples))
    defaults_to_sqlite = bool(SQLITE_URL.search(code)) or (
        "backends.sqlite3" in code and "backends.postgres" not in code
    )
    supabase = bool(plan.dependencies & SUPABASE_CLIENTS)
    if supabase or "postgres" in launch.services or (has_driver and not defaults_to_sqlite):
        plan.postgres = _names(code, examples, plan)
        plan.postgres.supabase = supabase
        _find_scripts(plan, plan.postgres, source, code)
    elif not defaults_to_sqlite:
        example = SQLITE_URL.search(examples)
        python_url = "sqlite+aiosqlite:///app.db" if "aiosqlite" in plan.dependencies else "sqlite:///app.db"
        plan.sqlite_url = example[0] if example else python_url if plan.runtime == "python" else None


def _names(code: str, examples: str, plan: Plan) -> Database:
    urls = POSTGRES_URL.findall(code) or POSTGRES_URL.findall(examples)

    def literals(key: str) -> list[str]:
        return re.findall(
            rf"""\b(?:{key})["']?\s*[:=]\s*(?:[^,\n]*(?:\|\||\?\?|\([^,\n]*,)\s*)?["']([\w-]+)["']""", code
        )

    names = [name for _, _, name in urls] + literals("database|dbname") + re.findall(r"dbname=([\w-]+)", code)
    names += re.findall(r"""backends\.postgres[^}]*?NAME["']:[^\n]*["']([a-z][\w-]*)["']\)*,""", code)
    roles = [unquote(user) for _, user, _ in urls if user] + literals("user|USER") + re.findall(r"\buser=(\w+) ", code)
    database = Database(next(iter(names), "postgres"), tuple(sorted({*roles[:20], "app"} - {"postgres", "public"})))
    if plan.dependencies & {"sqlalchemy", "flask-sqlalchemy", "sqlmodel"}:
        drivers = ["asyncpg", "psycopg"] if "create_async_engine" in code else ["psycopg2-binary", "psycopg", "pg8000"]
        if driver := next((name for name in drivers if name in plan.dependencies), None):
            database.scheme = f"postgresql+{driver.removesuffix('-binary')}"
    return database


def _find_scripts(plan: Plan, database: Database, source: Source, code: str) -> None:
    def in_order(names: list[str]) -> list[str]:
        return sorted(
            names, key=lambda name: [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", name)]
        )

    of_supabase = [name for name in plan.source.named(".sql") if re.search(r"(^|/)supabase/migrations/[^/]+$", name)]
    of_prisma = [plan.in_tree(name) for name in source.named("/migration.sql") if "prisma/" in name]
    database.scripts = in_order(of_supabase) + in_order(of_prisma)
    if of_supabase:
        database.supabase = True
        named = re.findall(r'(?i)create extension (?:if not exists )?"?([\w-]+)', plan.source.joined(of_supabase))
        if stubbed := sorted(set(named) & SUPABASE_EXTENSIONS):
            plan.notes.append(f"These Postgres extensions were stubbed or skipped: {', '.join(stubbed)}.")
        database.loose_scripts = plan.source.named("supabase/seed.sql")
    migrates_itself = re.search(r"drizzle-orm/[\w-]+/migrator|node-pg-migrate|postgrator|\byoyo\b", code)
    if database.scripts or plan.setup or (migrates_itself and "migrator" not in migrates_itself[0]):
        return
    if "drizzle-kit" in plan.dependencies and source.named(
        "drizzle.config.ts", "drizzle.config.js", "drizzle.config.json"
    ):
        has_migrations = source.named("meta/_journal.json")
        plan.setup.append("drizzle-kit migrate" if has_migrations else "drizzle-kit push --force")
        return
    files = [name for name in source.code(".sql") or [] if not NOT_A_MIGRATION.search(name)]
    # Files that the app names, or whose folder it lists, it applies itself, and a second time could fail.
    own = [name for name in files if _is_named(name, code)]
    rest = sorted(
        in_order([name for name in files if name not in own]), key=lambda name: ("seed" in name, "schema" not in name)
    )
    database.loose_scripts = [plan.in_tree(name) for name in rest]
    database.own_scripts = [plan.in_tree(name) for name in in_order(own)]
    if not files and plan.directory:
        database.loose_scripts = in_order(
            [name for name in plan.source.code(".sql") if not NOT_A_MIGRATION.search(name)]
        )


def _is_named(file: str, code: str) -> bool:
    folder, name = posixpath.split(file)
    lists_folder = folder and re.search(r"readdir|listdir|glob\(|iterdir|migrationsFolder", code)
    words = [name, *([posixpath.basename(folder)] if lists_folder else [])]
    return any(re.search(rf"""["'`/]{re.escape(word)}/?["'`]""", code) for word in words)
