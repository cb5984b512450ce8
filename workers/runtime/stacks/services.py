"""Decides whether an app wants Postgres or Redis, and by what names."""

import re
from urllib.parse import unquote

from app.proof.ports import Launch
from workers.runtime.stacks import schema
from workers.runtime.stacks.node_packages import SCRIPTS
from workers.runtime.stacks.plan import BootPlan, Database

POSTGRES_DRIVERS = {"pg", "postgres", "pg-promise", "slonik", "@prisma/adapter-pg", "@vercel/postgres"}
POSTGRES_DRIVERS |= {"psycopg", "psycopg2-binary", "psycopg-binary", "asyncpg", "pg8000"}
SUPABASE_CLIENTS = {"@supabase/supabase-js", "@supabase/ssr", "supabase"}
USES_SUPABASE = re.compile(r"(?i)supabase")
"""An app may take its users from Supabase with no client of Supabase's, and they need their `auth` schema."""
REDIS_DRIVERS = {"redis", "ioredis", "bullmq", "bull", "@redis/client", "django-redis", "rq", "arq", "aioredis"}
REDIS_DRIVERS |= {"@upstash/redis", "@vercel/kv", "upstash-redis"}
SETTINGS = (".env", ".env.example", ".env.sample", ".env.local", ".env.template", ".ini", ".prisma", "config.json")
POSTGRES_URL = re.compile(r"postgres(?:ql)?(?:\+(\w+))?://(?:([\w.%-]+)(?::[^@\s\"']*)?@)?[\w.-]*(?::\d+)?/([\w-]+)")
SQLITE_URL = re.compile(r"sqlite(?:\+\w+)?:///[^\s\"'{}]*|\bfile:\.?/?[\w./-]+\.(?:db|sqlite3?)")


def add(plan: BootPlan, launch: Launch) -> None:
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
        plan.postgres.supabase = supabase or bool(USES_SUPABASE.search(code + examples))
        schema.for_postgres(plan, plan.postgres, source, code)
    else:
        url = next(filter(None, (SQLITE_URL.search(text) for text in (code, examples))), [None])[0]
        usual = "sqlite+aiosqlite:///app.db" if "aiosqlite" in plan.dependencies else "sqlite:///app.db"
        if not defaults_to_sqlite:
            plan.sqlite_url = url or (usual if plan.runtime == "python" else None)
        schema.for_sqlite(plan, source, url)
    if plan.seed and not launch.setup:
        # A seed that fails, or never closes its pool, need not stop the app.
        plan.setup.append(f"timeout 20 {plan.seed} || true")


def _names(code: str, examples: str, plan: BootPlan) -> Database:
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
