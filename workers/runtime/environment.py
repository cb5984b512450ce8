"""The variables that an app starts with."""

import re
from collections.abc import Mapping

from workers.runtime.install.node import MODULES
from workers.runtime.install.python import VENV
from workers.runtime.runners.base import KIT
from workers.runtime.runners.kit import AUTHORITY
from workers.runtime.stacks.plan import BootPlan

DEFAULT_PORT = 8000
TOKEN = re.compile(r"\$\{(PORT|ORIGIN|POSTGRES_(?:URL|HOST|PORT|USER|PASSWORD|DB)|REDIS_URL)\}")
DENO_BINARIES = ":".join(f"{MODULES}/@deno/linux-{machine}-glibc" for machine in ("x64", "arm64"))


def for_commands(plan: BootPlan, given: Mapping[str, str], base: Mapping[str, str], port: int) -> dict[str, str]:
    """For builds and set-up steps, which run on real time."""
    tokens = _tokens(plan, port)
    env: dict[str, str] = {}
    if plan.postgres:
        env.update(PGHOST="127.0.0.1", PGUSER="postgres", PGDATABASE=plan.postgres.name)
        env.update(dict.fromkeys(("DATABASE_URL", "POSTGRES_URL"), tokens["POSTGRES_URL"]))
    if plan.redis:
        env["REDIS_URL"] = tokens["REDIS_URL"]
    for name, value in given.items():
        # A variable for a service that the app doesn't get stays unset, so that the app's own default applies.
        if value and "\0" not in value and all(token in tokens for token in TOKEN.findall(value)):
            env[name] = TOKEN.sub(lambda found: tokens[found[1]], value)
    if plan.sqlite_url and "DATABASE_URL" in given:
        env.setdefault("DATABASE_URL", plan.sqlite_url)
    env.update({**base, **plan.env, "PORT": str(port)})
    env.pop("NODE_OPTIONS", None)
    if plan.runtime == "python":
        env.update(PATH=f"{VENV}/bin:{base['PATH']}", VIRTUAL_ENV=VENV, PYTHONPATH=":".join(plan.python_path))
        env.update(PYTHONUNBUFFERED="1", PYTHONDONTWRITEBYTECODE="1", PYTHONHASHSEED="0")
    else:
        env["PATH"] = f"{DENO_BINARIES}:{MODULES}/.bin:{base['PATH']}"
        env.update(DENO_CERT=AUTHORITY, DENO_DIR="/run/deno", npm_config_update_notifier="false")
    return env


def for_the_app(plan: BootPlan, env: Mapping[str, str]) -> dict[str, str]:
    """The same with the agent, which brings the virtual clock."""
    if plan.runtime == "python":
        return {**env, "PYTHONPATH": f"{KIT}/python:{env['PYTHONPATH']}"}
    return {**env, "NODE_OPTIONS": f"--require {KIT}/node/agent.cjs"} if plan.runtime == "node" else dict(env)


def _tokens(plan: BootPlan, port: int) -> dict[str, str]:
    tokens = {"PORT": str(port), "ORIGIN": f"http://localhost:{port}"}
    if database := plan.postgres:
        tokens.update(POSTGRES_HOST="127.0.0.1", POSTGRES_PORT="5432", POSTGRES_DB=database.name)
        tokens.update(POSTGRES_USER="postgres", POSTGRES_PASSWORD="postgres")
        tokens["POSTGRES_URL"] = f"{database.scheme}://postgres:postgres@127.0.0.1:5432/{database.name}"
    if plan.redis:
        tokens["REDIS_URL"] = "redis://127.0.0.1:6379/0"
    return tokens
