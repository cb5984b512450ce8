"""The variables that an app starts with."""

import re
from collections.abc import Mapping

from workers.runtime.install.python import VENV
from workers.runtime.runners.base import KIT, MODULES
from workers.runtime.runners.kit import AUTHORITY
from workers.runtime.stacks.plan import BootPlan

DEFAULT_PORT = 8000
TOKEN = re.compile(
    r"\$\{(PORT|ORIGIN|EMPTY|(?:POSTGRES|MARIADB|MONGODB)_(?:URL|HOST|PORT|USER|PASSWORD|DB)|(?:REDIS|SQLITE)_URL)\}"
)
DENO_BINARIES = ":".join(f"{MODULES}/@deno/linux-{machine}-glibc" for machine in ("x64", "arm64"))


def for_commands(plan: BootPlan, given: Mapping[str, str], base: Mapping[str, str], port: int) -> dict[str, str]:
    """For builds and set-up steps, which run on real time."""
    tokens = _tokens(plan, port)
    env = {"CLERK_TELEMETRY_DISABLED": "1", "DO_NOT_TRACK": "1"}
    if plan.postgres:
        env.update(PGHOST="127.0.0.1", PGUSER="postgres", PGDATABASE=plan.postgres.name)
        env.update(dict.fromkeys(("DATABASE_URL", "POSTGRES_URL"), tokens["POSTGRES_URL"]))
    elif plan.mariadb:
        env["DATABASE_URL"] = tokens["MARIADB_URL"]
    if plan.redis:
        env["REDIS_URL"] = tokens["REDIS_URL"]
    for name, value in given.items():
        # A variable for a service that the app doesn't get stays unset, so that the app's own default applies.
        if value and "\0" not in value and all(token in tokens for token in TOKEN.findall(value)):
            env[name] = TOKEN.sub(lambda found: tokens[found[1]], value)
    if plan.sqlite_url and (plan.prisma or (plan.runtime == "python" and "DATABASE_URL" in given)):
        env.setdefault("DATABASE_URL", plan.sqlite_url)
    for name in plan.prisma.variables if plan.prisma else ():
        env.setdefault(name, env.get("DATABASE_URL", ""))
    env.update({**base, **plan.env, "PORT": str(port)})
    env.pop("NODE_OPTIONS", None)
    if plan.runtime == "python":
        env.update(PATH=f"{VENV}/bin:{base['PATH']}", VIRTUAL_ENV=VENV, PYTHONPATH=":".join(plan.python_path))
        env.update(PYTHONUNBUFFERED="1", PYTHONDONTWRITEBYTECODE="1", PYTHONHASHSEED="0")
    else:
        env["PATH"] = f"{DENO_BINARIES}:{plan.workdir}/node_modules/.bin:{MODULES}/.bin:{base['PATH']}"
        env.update(DENO_CERT=AUTHORITY, DENO_DIR="/run/deno", npm_config_update_notifier="false")
    return env


def for_the_app(plan: BootPlan, env: Mapping[str, str]) -> dict[str, str]:
    """The same with the agent, which brings the virtual clock."""
    if plan.runtime == "python":
        return {**env, "PYTHONPATH": f"{KIT}/python:{env['PYTHONPATH']}"}
    # These clients expect the WebSocket that Node.js has from version 22 on.
    flags = " --experimental-websocket" * any(name.startswith(("@supabase/", "@neon")) for name in plan.dependencies)
    flags += " --max-semi-space-size=32"  # Rendering a page makes much short-lived garbage.
    return {**env, "NODE_OPTIONS": f"--require {KIT}/node/agent.cjs{flags}"} if plan.runtime == "node" else dict(env)


def _tokens(plan: BootPlan, port: int) -> dict[str, str]:
    tokens = {"EMPTY": "", "PORT": str(port), "ORIGIN": f"http://localhost:{port}"}
    servers = {"POSTGRES": (plan.postgres, 5432, "postgres"), "MARIADB": (plan.mariadb, 3306, "root")}
    for name, (database, number, user) in servers.items():
        if database:
            parts = {"HOST": database.host, "PORT": str(number), "DB": database.name, "USER": user, "PASSWORD": user}
            parts["URL"] = f"{database.scheme}://{user}:{user}@{database.host}:{number}/{database.name}"
            tokens.update({f"{name}_{part}": value for part, value in parts.items()})
    if plan.mongodb:
        tokens.update(MONGODB_HOST="127.0.0.1", MONGODB_PORT="27017", MONGODB_DB=plan.mongodb.name or "app")
        tokens["MONGODB_URL"] = f"mongodb://127.0.0.1:27017/{plan.mongodb.name}".rstrip("/")
    if plan.sqlite_url:
        tokens["SQLITE_URL"] = plan.sqlite_url
    if plan.redis:
        tokens["REDIS_URL"] = "redis://127.0.0.1:6379/0"
    return tokens
