"""How soon the command, the MCP server and the HTTP server answer, each beside what its libraries alone take."""

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from http.client import HTTPConnection
from pathlib import Path

from app.tools.examples import BUG, FOLDER
from benchmarks.figures import Figure, amount, table
from benchmarks.servers import resident_megabytes, scratch_stack
from deploy.local_stack import free_port

COMMAND = str(Path(sys.executable).with_name("twinproof"))
BARE_FASTAPI = (
    "import sys, fastapi, sqlalchemy, uvicorn; app = fastapi.FastAPI(); app.get('/readyz')(lambda: {});"
    "uvicorn.run(app, port=int(sys.argv[1]), ws='none', log_level='error')"
)
LIBRARIES = "import jinja2, pydantic.main, rich.table, sqlalchemy"
HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "benchmark", "version": "1"}}
OPENING = [
    {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": HELLO},
    {"jsonrpc": "2.0", "method": "notifications/initialized"},
    {"jsonrpc": "2.0", "id": 2, "method": "tools/list"},
]
Environment = dict[str, str]


def medians(*measures: Callable[[], tuple[float, ...]], rounds: int = 5) -> list[list[float]]:
    """The measures take turns. The first round fills the caches and is left out."""
    taken = [[measure() for measure in measures] for _ in range(rounds + 1)][1:]
    return [[statistics.median(each) for each in zip(*samples, strict=True)] for samples in zip(*taken, strict=True)]


def to_exit(environment: Environment, *command: str) -> tuple[float]:
    started = time.perf_counter()
    subprocess.run(command, env=environment, check=True, stdout=subprocess.DEVNULL)
    return (time.perf_counter() - started,)


def mcp_session(environment: Environment) -> tuple[float, float]:
    """Seconds until the list of tools, and until the answer to a call that follows at once."""
    call = {"jsonrpc": "2.0", "id": 3, "method": "tools/call", "params": {"name": "list_specs"}}
    started, answered = time.perf_counter(), []
    with subprocess.Popen(
        [COMMAND, "mcp"], env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:
        assert process.stdout
        for message in [*OPENING, call]:
            print(json.dumps(message), file=process.stdin, flush=True)
            if "id" in message:
                assert not json.loads(process.stdout.readline())["result"].get("isError")
                answered.append(time.perf_counter() - started)
        process.communicate()
    return answered[1], answered[2]


def outside_the_proof(environment: Environment) -> tuple[float]:
    """The seconds of `twinproof prove` that its report does not count: imports, the receipt, and exit."""
    command = [COMMAND, "prove", f"--path={FOLDER / 'app'}", f"--diff={FOLDER / 'fix.diff'}", f"--bug={BUG}", "--json"]
    started = time.perf_counter()
    printed = subprocess.run(command, env=environment, check=True, capture_output=True).stdout
    return (time.perf_counter() - started - json.loads(printed)["seconds"],)


def server_start(environment: Environment, *command: str) -> tuple[float, float]:
    """Seconds until /readyz answers 200, and resident megabytes a second later."""
    port, started = free_port(), time.perf_counter()
    with subprocess.Popen([*command, str(port)], env=environment, stdout=subprocess.DEVNULL) as process:
        try:
            while not _ready(port):
                if process.poll() is not None:
                    raise RuntimeError(f"{command} exited")
                time.sleep(0.01)
            seconds = time.perf_counter() - started
            time.sleep(1)
            return seconds, resident_megabytes(process.pid)
        finally:
            process.terminate()


def _ready(port: int) -> bool:
    connection = HTTPConnection("127.0.0.1", port, timeout=30)
    with suppress(OSError):
        connection.request("GET", "/readyz")
        return connection.getresponse().status == 200
    return False


def figures() -> Iterator[Figure]:
    with scratch_stack() as stack:
        env = {name: value for name, value in stack.environment.items() if not name.startswith("FETCHSANDBOX_")}
        env["TWINPROOF_PORT"] = "0"
        (ours,), (floor,) = medians(
            lambda: to_exit(env, COMMAND, "--help"),
            lambda: to_exit(env, sys.executable, "-c", "import click"),
            rounds=15,
        )
        beside = f"Python importing click {amount(floor * 1000, 'ms')}"
        yield Figure(name="`twinproof --help`", value=ours * 1000, unit="ms", at_most=150, beside=beside)

        (listed, called), (floor,) = medians(
            lambda: mcp_session(env), lambda: to_exit(env, sys.executable, "-c", "import mcp"), rounds=3
        )
        beside = f"Python importing the MCP SDK {amount(floor, 's')}"
        yield Figure(name="`twinproof mcp` lists its tools", value=listed, unit="s", beside=beside)
        yield Figure(name="`twinproof mcp` answers a first call", value=called, unit="s", beside=beside)

        (ours,), (floor,) = medians(
            lambda: outside_the_proof(env), lambda: to_exit(env, sys.executable, "-c", LIBRARIES), rounds=3
        )
        beside = f"Python importing pydantic, SQLAlchemy, Jinja and rich {amount(floor, 's')}"
        yield Figure(name="`twinproof prove`, outside the proof", value=ours, unit="s", beside=beside)

        def first_start() -> tuple[float, float]:
            home = stack.folder / f"home-{time.monotonic_ns()}"
            return server_start(env | {"TWINPROOF_HOME": str(home)}, COMMAND, "serve", "--port")

        (seconds, megabytes), floors = medians(
            first_start, lambda: server_start(env, sys.executable, "-c", BARE_FASTAPI), rounds=3
        )
        bare = "empty FastAPI app with SQLAlchemy"
        beside = f"{bare} {amount(floors[0], 's')}"
        yield Figure(name="Server ready, with a new database", value=seconds, unit="s", at_most=2, beside=beside)
        beside = f"{bare} {amount(floors[1], 'MB')}"
        yield Figure(name="Server's memory when idle", value=megabytes, unit="MB", at_most=150, beside=beside)


if __name__ == "__main__":
    print(table(figures()))
