"""Decides which database servers an app wants, and by what names."""

import re
from urllib.parse import unquote

from app.proof.ports import Launch
from workers.runtime.stacks import schema
from workers.runtime.stacks.modules import SCRIPTS
from workers.runtime.stacks.plan import FELL_BACK, NEON_HOST, BootPlan, Database, or_else

POSTGRES_DRIVERS = {"pg", "postgres", "pg-promise", "slonik", "massive", "@prisma/adapter-pg", "db-migrate-pg"}
POSTGRES_DRIVERS |= {"psycopg", "psycopg2-binary", "psycopg-binary", "asyncpg", "pg8000"}
NEON_DRIVERS = {"@neondatabase/serverless", "@vercel/postgres", "@prisma/adapter-neon", "@netlify/neon"}
COLLATIONS = ("utf8mb4_0900_ai_ci", "utf8mb4_unicode_ci")
MARIADB_DRIVERS = {"mysql", "mysql2", "mariadb", "@prisma/adapter-mariadb", "pymysql", "mysqlclient", "aiomysql"}
MARIADB_DRIVERS |= {"asyncmy", "mysql-connector-python"}
MONGODB_DRIVERS = {"mongodb", "mongoose", "pymongo", "motor", "mongoengine", "beanie", "flask-pymongo", "djongo"}
HOSTED_STORES = {"firebase-admin": "Firebase", "convex": "Convex", "@aws-sdk/client-dynamodb": "DynamoDB"}
HOSTED_STORES |= {"node-appwrite": "Appwrite", "@planetscale/database": "PlanetScale", "pocketbase": "PocketBase"}
SUPABASE_CLIENTS = {"@supabase/supabase-js", "@supabase/ssr", "supabase"}
USES_SUPABASE = re.compile(r"(?i)supabase")
"""An app may take its users from Supabase with no client of Supabase's, and they need their `auth` schema."""
REDIS_DRIVERS = {"redis", "ioredis", "bullmq", "bull", "@redis/client", "django-redis", "rq", "arq", "aioredis"}
REDIS_DRIVERS |= {"@upstash/redis", "@vercel/kv", "upstash-redis"}
SETTINGS = (".env", ".env.example", ".env.sample", ".env.local", ".env.template", ".ini", ".prisma", "config.json")
SERVER_URL = r"(?:%s)(?:\+(\w+))?://(?:([\w.%%-]+)(?::[^@\s\"']*)?@)?[\w.-]*(?::\d+)?/([\w-]+)"
SQLITE_URL = re.compile(r"sqlite(?:\+\w+)?:///[^\s\"'{}]*|\bfile:\.?/?[\w./-]+\.(?:db|sqlite3?)")
FROM_THE_MODELS = (
    (re.compile("drizzle-kit migrate"), "drizzle-kit push --force"),
    (re.compile(r"(typeorm.* )migration:run"), r"\1schema:sync"),
    (
        re.compile(r"^(npx )?sequelize(-cli)? db:migrate$"),
        """node -e "require('./models').sequelize.sync({ alter: true }).then(() => process.exit())" """,
    ),
)
ALEMBIC_URL = re.compile(r"(?m)^(sqlalchemy\.url *= *)postgres\S*@(?!localhost|127\.)\S+")
SQLITE_UNLESS_SET = re.compile(r"""DATABASE_URL(["']\s*,|["']\)\s*or|: \w+ =)\s*f?["']sqlite""")


def add(plan: BootPlan, launch: Launch) -> None:
    source, drivers = plan.source.under(plan.directory), plan.dependencies
    parts = [plan.source.under(folder) for folder in plan.folders()]
    code = "\n".join(part.joined(part.code(".py", *SCRIPTS)) for part in parts)
    examples = source.joined(source.code(*SETTINGS))
    plan.redis = "redis" in launch.services or bool(drivers & REDIS_DRIVERS)
    plan.redis |= "celery" in drivers and "redis://" in code + examples
    if "mongodb" in launch.services or drivers & MONGODB_DRIVERS:
        # Many apps add the database's name to the address themselves.
        appended = re.search(r"""(?i)(ur[il]|string)\W{0,3}(\}/|\s\+\s*["'`]/)""", _lines_about("mongo", code))
        replicated = bool(re.search(r"start_?[sS]ession|\.transaction\(|\.watch\(|mongodbAdapter", code))
        plan.mongodb = Database("" if appended else "app", replicated=replicated)
    for name in sorted(drivers & HOSTED_STORES.keys()):
        plan.notes.append(f"The app uses {HOSTED_STORES[name]}, which Twinproof has no server for.")

    defaults_to_sqlite = bool(SQLITE_URL.search(code)) or (
        "backends.sqlite3" in code and not re.search(r"""backends\.(postgres|mysql)|parse\(["']postgres""", code)
    )
    # SQLite is then only for a developer's machine.
    has_another = ("sqlalchemy" in code and SQLITE_UNLESS_SET.search(code)) or "ssl_require=True" in code
    defaults_to_sqlite &= not (drivers & POSTGRES_DRIVERS and has_another)
    # A schema says which one is meant. Drivers can be left over from another.
    stated = re.search(r"""\bdialect["']?\s*:\s*["'](postgres|mysql|mariadb)""", code + examples)
    provider = plan.prisma.provider if plan.prisma else stated[1] if stated and not defaults_to_sqlite else ""
    if not provider and not defaults_to_sqlite:
        provider = "postgres" if drivers & (POSTGRES_DRIVERS | NEON_DRIVERS) else ""
        provider = provider or ("mysql" if drivers & MARIADB_DRIVERS else "")
    supabase = bool(drivers & SUPABASE_CLIENTS)
    if "mariadb" in launch.services or provider in ("mysql", "mariadb"):
        plan.mariadb = _names("mysql|mariadb", code, examples, "app")
        plan.mariadb.scheme = _scheme("mysql", plan, code)
        _without_mysqls_own_collations(plan)
        schema.for_mariadb(plan, plan.mariadb, source)
    if supabase or "postgres" in launch.services or provider.startswith(("postgres", "cockroach")):
        plan.postgres = _names("postgres|postgresql", code, examples, "postgres")
        plan.postgres.scheme = _scheme("postgresql", plan, code)
        plan.postgres.host = NEON_HOST if drivers & NEON_DRIVERS else plan.postgres.host
        plan.postgres.supabase = supabase or bool(USES_SUPABASE.search(code + examples))
        schema.for_postgres(plan, plan.postgres, source, code)
    elif not plan.mariadb:
        url = next(filter(None, (SQLITE_URL.search(text) for text in (code, examples))), [None])[0]
        usual = "sqlite+aiosqlite:///app.db" if "aiosqlite" in drivers else "sqlite:///app.db"
        if plan.runtime != "python":
            plan.sqlite_url = url or ("file:./app.db" if plan.prisma or "@libsql/client" in drivers else None)
        elif not defaults_to_sqlite:
            plan.sqlite_url = url or usual
        schema.for_sqlite(plan, source)
    _point_alembic_at_the_database(plan)
    for number, step in enumerate(() if launch.setup else plan.setup):
        for migrates, from_the_models in FROM_THE_MODELS:
            if migrates.search(step) and FELL_BACK not in step:
                plan.setup[number] = or_else(f"({step})", migrates.sub(from_the_models, step))
    if plan.seed and not launch.setup:
        # A seed that fails, or never closes its pool, need not stop the app.
        plan.setup.append(f"timeout 20 {plan.seed} || true")


def _without_mysqls_own_collations(plan: BootPlan) -> None:
    """MySQL 8 writes its default into every dump, and MariaDB has no such name."""
    texts = {name: plan.source.text(name) for name in plan.source.code(".sql", ".py", ".js", ".ts")}
    changed = {name: text.replace(*COLLATIONS) for name, text in texts.items() if COLLATIONS[0] in text}
    plan.source = plan.source.with_texts(changed)
    plan.notes += ["MariaDB lacks {}, so {} was used.".format(*COLLATIONS)] if changed else []


def _point_alembic_at_the_database(plan: BootPlan) -> None:
    """Its settings often hold the address of the author's own."""
    if database := plan.postgres:
        url = f"{database.scheme}://postgres:postgres@{database.host}:5432/{database.name}"
        texts = {name: plan.source.text(name) for name in plan.source.named("alembic.ini")}
        plan.source = plan.source.with_texts({name: ALEMBIC_URL.sub(rf"\1{url}", text) for name, text in texts.items()})


def _lines_about(word: str, code: str) -> str:
    return "\n".join(line for line in code.splitlines() if word in line.lower())


def _names(schemes: str, code: str, examples: str, usual: str) -> Database:
    urls = re.findall(SERVER_URL % schemes, code) or re.findall(SERVER_URL % schemes, examples)

    def literals(key: str) -> list[str]:
        return re.findall(
            rf"""\b(?:{key})["']?\s*[:=]\s*(?:[^,\n]*(?:\|\||\?\?|\([^,\n]*,)\s*)?["']([\w-]+)["']""", code
        )

    names = [name for _, _, name in urls] + literals("database|dbname") + re.findall(r"dbname=([\w-]+)", code)
    names += re.findall(r"""backends\.(?:postgres|mysql)[^}]*?NAME["']:[^\n]*["']([a-z][\w-]*)["']\)*,""", code)
    roles = [unquote(user) for _, user, _ in urls if user] + literals("user|USER") + re.findall(r"\buser=(\w+) ", code)
    return Database(next(iter(names), usual), tuple(sorted({*roles[:20], "app"} - {"postgres", "public"})))


def _scheme(dialect: str, plan: BootPlan, code: str) -> str:
    """SQLAlchemy takes its driver from the address."""
    if not plan.dependencies & {"sqlalchemy", "flask-sqlalchemy", "sqlmodel"}:
        return dialect
    drivers = {
        ("postgresql", True): ["asyncpg", "psycopg"],
        ("postgresql", False): ["psycopg2-binary", "psycopg", "pg8000"],
        ("mysql", True): ["aiomysql", "asyncmy"],
        ("mysql", False): ["pymysql"],
    }[dialect, "create_async_engine" in code]
    return next((f"{dialect}+{name.removesuffix('-binary')}" for name in drivers if name in plan.dependencies), dialect)
