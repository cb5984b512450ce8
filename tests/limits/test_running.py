"""Limits on a running app, met for real in containers."""

from dataclasses import replace
from types import SimpleNamespace

import pytest

from app.progress import Progress
from app.proof.history.courier import troubled
from app.proof.history.play import Done
from app.proof.history.steps import Retry, Trouble
from app.proof.ports import CannotRun, Launch
from app.twin.wire import Request
from tests.limits.table import limit, lower
from tests.workers.support import APPS, answer, booted, needs_servers, post, prepared, write_tree
from workers.jobs.workspace import Workspace
from workers.runtime.install import python
from workers.runtime.limits import MB, Limits
from workers.runtime.runners.base import Mount
from workers.runtime.stacks.plan import PythonPackages

PYTHON = """
    import json, os, socket, sqlite3, time
    from http.server import BaseHTTPRequestHandler, HTTPServer

    kept = None

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            names = {}
            exec(json.loads(self.rfile.read(int(self.headers["content-length"]))), globals(), names)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(names.get("result")).encode())

    HTTPServer(("127.0.0.1", 4567), Handler).serve_forever()
"""
NODE = """
    let kept;
    const closure = (_, at) => () => at;
    require("http").createServer((request, response) => request.on("data", (code) => {
      eval(JSON.parse(code));
      response.end("null");
    })).listen(4567);
"""
HOARD = "globals()['kept'] = "


def with_limits(values):
    return Limits(**{name.rpartition(".")[2]: value for name, value in values.items()})


def gaps(app, code):
    answer(app, "/", code)
    return " ".join(app.snapshot().gaps)


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    return write_tree(tmp_path_factory.mktemp("python"), {"server.py": PYTHON})


@pytest.fixture(scope="module", autouse=True)
def overfull_install(tree, cache, tmp_path_factory):
    """It starts before the other tests, because a container measures its folders only every five seconds."""
    folder = write_tree(tmp_path_factory.mktemp("deps"), {"package": bytes(2 * MB)})
    with prepared(tree, cache) as project:
        phases = replace(project.image.phases, limits=with_limits({"workers.runtime.limits.Limits.install_disk": MB}))
        with phases.container([Mount(folder, "/deps", writable=True)], building=True) as container:
            yield container


@pytest.fixture
def app(tree, cache):
    with booted(tree, cache) as app:
        yield app


def test_a_python_apps_memory(app):
    values = limit("workers/inside/python/twinproof_agent/memory.py:MAX_VALUES")
    levels = limit("workers/inside/python/twinproof_agent/memory.py:MAX_DEPTH") + 2
    assert "nested over 24 deep" in gaps(app, HOARD + "[" * levels + "]" * levels)
    assert gaps(app, HOARD + "[[1]]") == ""
    assert "over 300000 values" in gaps(app, HOARD + f"list(range({values + 1}))")
    size = limit("workers.inside.supervisor.agents.MAX_REPLY")
    assert "memory could not be read" in gaps(app, HOARD + f"['a' * 1024] * {size // 1000}")


def test_a_node_apps_memory(tmp_path, cache):
    values, levels = (
        limit("workers/inside/node/memory.cjs:MAX_VALUES"),
        limit("workers/inside/node/memory.cjs:MAX_DEPTH"),
    )
    closures = limit("workers/inside/node/memory.cjs:MAX_SCOPES")
    with booted(write_tree(tmp_path, {"server.js": NODE}), cache) as app:
        assert "nested too deeply" in gaps(app, "kept = " + "[" * (levels + 2) + "]" * (levels + 2))
        assert gaps(app, "kept = [[1]]") == ""
        assert "over 300000 values" in gaps(app, f"kept = Array({values + 1}).fill(1)")
        assert f"{closures} closures" in gaps(app, f"kept = Array.from({{length: {closures + 1}}}, closure)")


def test_rows_files_and_output(app):
    size = limit("workers.inside.supervisor.files.MAX_PARSED")
    assert gaps(app, f"open('big.txt', 'w').write('a' * {size + 1})") == ""
    assert app.snapshot().files["big.txt"].startswith("sha256:")
    rows = limit("workers.inside.supervisor.sqlite.MAX_ROWS")
    fill = f"CREATE TABLE t AS WITH n(i) AS (VALUES (0) UNION SELECT i + 1 FROM n WHERE i < {rows}) SELECT * FROM n"
    assert f"more than {rows} rows" in gaps(app, f"sqlite3.connect('a.db').executescript({fill!r}).connection.close()")
    files = limit("workers.inside.supervisor.files.MAX_CHANGED")
    assert f"more than {files} files" in gaps(app, f"for n in range({files}): open(str(n), 'w').close()")
    kept = limit("workers.inside.supervisor.processes.KEPT_OUTPUT")
    answer(app, "/", f"print('first', 'a' * {kept}, 'last')")
    assert "last" in app.output() and "first" not in app.output()


def test_connections_at_once(app):
    most = limit("workers.inside.supervisor.network.MAX_STREAMS")
    code = f"""
peers = [socket.create_connection(("mail.example.com", 25)) for _ in range({most + 1})]
result = [peer.recv(3).decode() for peer in peers]"""
    greetings = answer(app, "/", code)
    assert greetings[-1] == "" and greetings.count("220") == most - 1, "the request itself is one"


def test_waits_are_skipped_only_so_far(app):
    budget, start = limit("workers.inside.supervisor.pacing.SKIP_BUDGET"), app.now()
    assert post(app, "/", "while True: time.sleep(100)", timeout=1).status == 0
    assert app.now() - start < budget + 200


@needs_servers
def test_postgres_and_redis(tree, cache, monkeypatch):
    lower(monkeypatch, "workers.runtime.postgres.tables.MAX_ROWS", 2)
    keys = limit("workers.inside.supervisor.redis.MAX_KEYS")
    code = f"""
peer = socket.create_connection(("127.0.0.1", 6379))
peer.sendall(b'EVAL "for i = 0, {keys} do redis.call(\\'SET\\', i, 1) end" 0\\r\\n')
peer.recv(10)"""
    schema = {"migrations/1.sql": "CREATE TABLE t AS SELECT generate_series(1, 3) AS i;", "server.py": PYTHON}
    launch = Launch(services=("postgres", "redis"))
    with booted(write_tree(tree.with_name("stores"), schema), cache, launch=launch) as app:
        found = gaps(app, code)
    assert f"more than {keys} keys" in found and "more than 2 rows" in found


@pytest.mark.parametrize(
    ("name", "value", "launch", "cause"),
    [
        ("workers.runtime.limits.Limits.boot_seconds", 0.2, Launch(start="sleep 600"), "within"),
        ("workers.runtime.limits.Limits.setup_seconds", 0.1, Launch(setup=("sleep 600",)), "did not end within"),
        ("workers.runtime.limits.Limits.build_seconds", 0.1, Launch(build="sleep 600"), "build did not end within"),
        (
            "workers.runtime.limits.Limits.build_memory",
            100 * MB,
            Launch(build="python -c 'import time; held = b\"a\" * 150 * 2**20; time.sleep(600)'"),
            "more than 100 MB of memory",
        ),
    ],
)
def test_a_step_that_would_never_end(tree, cache, name, value, launch, cause):
    with pytest.raises(CannotRun, match=cause), booted(tree, cache, launch=launch, limits=with_limits({name: value})):
        pass


def test_an_installs_time(cache):
    limits = with_limits({"workers.runtime.limits.Limits.install_seconds": 0.001})
    with (
        pytest.raises(CannotRun, match="did not end within"),
        prepared(APPS / "node_lab", cache, tenant="limits", limits=limits),
    ):
        pass


def test_an_installs_size(overfull_install):
    with pytest.raises(CannotRun, match="dependencies take more than 1 MB"):
        overfull_install.run("sleep 600", "/deps", {}, 600)


def test_pins_are_loosened_only_so_often(tmp_path, monkeypatch):
    tries = []

    def unbuildable(folder, packages, *_):
        tries.append(pinned := next(line for line in packages.requirements if "==" in line))
        raise CannotRun(cause="The install failed.", next_step="", output=f"Failed to build `{pinned}`")

    monkeypatch.setattr(python, "_fill", unbuildable)
    with pytest.raises(CannotRun):
        packages = PythonPackages([f"p{number}==1" for number in range(50)])
        python._fill_loosening_pins(tmp_path, packages, "", SimpleNamespace(limits=Limits()))
    assert len(set(tries)) == limit("workers.runtime.install.python.MAX_LOOSENED") + 1


def test_pytorch_is_left_out_of_an_install_that_is_too_large(tmp_path, monkeypatch):
    def fill(folder, packages, *_):
        if not {"torch", "nvidia-cublas"} <= set(packages.left_out):
            raise Limits().passed("install_disk", "", "")

    monkeypatch.setattr(python, "_fill", fill)
    packages = PythonPackages(["easyocr", "nvidia-cublas==13"])
    python._fill_loosening_pins(tmp_path, packages, "", SimpleNamespace(limits=Limits()))
    assert (tmp_path / python.LOOSENED).read_text() == "torch"


def test_an_app_that_keeps_crashing(tree, cache, monkeypatch):
    lower(monkeypatch, "app.proof.tree.MOST_CRASHES", 1)
    with Workspace(cache=cache, progress=Progress(), seed=1) as bench:
        (lab,) = bench.boot([bench.read(bench.copy(tree))])
        for _ in range(2):
            with troubled(lab, Trouble("example.com"), Done(Retry())):
                lab.send(Request("POST", "/", body=b'"os._exit(1)"'))
        with pytest.raises(CannotRun, match="exited"):
            for _ in range(5):
                lab.send(Request("POST", "/", body=b'"os._exit(1)"'))
        assert lab.crashes == 2
