"""What every runner must hold to. It runs on each one that this machine can start."""

# ruff: noqa: E501  (the sources of small apps are written out here)
import contextlib
import errno
import os
import re
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
import threading
import time
from dataclasses import replace
from pathlib import Path

import pytest
from uv import find_uv_bin

from app.errors import Cancelled
from app.progress import Progress
from app.proof.ports import CannotRun, Launch
from tests.workers.support import APPS, Recorder, answer, booted, post, prepared, processes_naming, write_tree
from workers.runtime import probe
from workers.runtime.limits import MB, Limits
from workers.runtime.runners.oci import within_our_limits

PLAIN = APPS / "plain"
ROOT = Path(__file__).resolve().parents[2]
TIGHT = Limits(memory=200 * MB, tasks=48, disk=16 * MB, output=2 * MB)


def has_engine(name):
    return shutil.which(name) and subprocess.run([name, "info"], capture_output=True).returncode == 0


def import_image(engine, name):
    """A small image from this machine's own files, so that no image registry is needed."""
    python = os.path.realpath("/usr/bin/python3")
    library = Path("/usr/lib") / Path(python).name
    programs = [python, *map(shutil.which, ("sh", "find", "ln", "readlink", "tr", "rm", "true"))]
    linked = subprocess.run(["ldd", *programs, find_uv_bin(), *library.glob("lib-dynload/*.so")], capture_output=True)
    importer = subprocess.Popen([engine, "import", "-", name], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
    with tarfile.open(fileobj=importer.stdin, mode="w|", dereference=True) as archive:
        for path in {*programs, *re.findall(r"(/\S+) \(0x", linked.stdout.decode())}:
            archive.add(path)
        archive.add(library, filter=lambda entry: None if re.search("/(config-|test$)", entry.name) else entry)
        for path, alias in ((python, "usr/bin/python3"), ("/bin/sh", "bin/sh"), (find_uv_bin(), "usr/bin/uv")):
            archive.add(path, alias)
    importer.stdin.close()
    assert importer.wait() == 0


@pytest.fixture(scope="module", params=["bubblewrap", *filter(has_engine, ("podman", "docker"))])
def runner(request):
    """TWINPROOF_TEST_RUNTIME names an OCI runtime for Podman and Docker, such as runc or runsc."""
    name, image = request.param, f"localhost/twinproof-test-{secrets.token_hex(4)}"
    with pytest.MonkeyPatch.context() as patch, contextlib.ExitStack() as cleanup:
        patch.setenv("TWINPROOF_RUNNER", name)
        patch.setenv("WORKER_PASSWORD", "hunter2")
        if name != "bubblewrap":
            import_image(name, image)
            cleanup.callback(subprocess.run, [name, "rmi", "--force", image], capture_output=True)
            runtime = os.environ.get("TWINPROOF_TEST_RUNTIME", "")
            patch.setenv("TWINPROOF_RUNNER_IMAGE", image)
            patch.setenv("TWINPROOF_RUNNER_RUNTIME", runtime)
            flags = ["--rm", "--network", "none", *within_our_limits(), *(["--runtime", runtime] if runtime else [])]
            if (trial := subprocess.run([name, "run", *flags, image, "/usr/bin/true"], capture_output=True)).returncode:
                pytest.skip(f"{name} starts no container here: {trial.stderr.decode()[-200:]}")
        yield name


@pytest.fixture(scope="module")
def plain(runner, cache):
    world = Recorder()
    env = {"GIVEN": "${ORIGIN}/x", "UNFILLED": "", "NO_SUCH_SERVICE": "${POSTGRES_URL}"}
    with booted(PLAIN, cache, world, env=env) as app:
        yield app, world


def test_the_app_runs_on_its_own_port_and_is_observed(plain):
    app, world = plain

    assert answer(app, "/fetch", {"url": "https://api.example.com/a"})["result"]["id"] == "cus_1"
    answer(app, "/note", {"text": "hello"})
    answer(app, "/write", {"path": "made.txt"})

    assert app.origin == "http://localhost:4567" and world.requests[0].host == "api.example.com"
    assert app.settle()
    assert (app.snapshot().memory["server.notes"], app.snapshot().files) == (["hello"], {"made.txt": []})
    assert not (PLAIN / "made.txt").exists()


def test_the_app_has_no_privilege_and_none_of_our_variables(plain):
    facts = answer(plain[0], "/facts")["result"]

    assert (facts["uid"] != 0, facts["caps"], facts["confined"]) == (True, 0, True)
    assert facts["env"]["GIVEN"] == "http://localhost:8000/x"
    assert not {"WORKER_PASSWORD", "UNFILLED", "NO_SUCH_SERVICE"} & facts["env"].keys()
    assert answer(plain[0], "/read", {"path": "/proc/1/environ"})["error"] == "PermissionError"


def test_a_file_outside_the_tree_cannot_be_read(plain):
    with tempfile.NamedTemporaryFile("w") as private:
        os.chmod(private.name, 0o644)
        for path in (private.name, __file__):
            assert answer(plain[0], "/read", {"path": path})["error"] == "FileNotFoundError"


def test_a_link_in_the_tree_leads_nowhere_outside_it(runner, cache, tmp_path):
    (tmp_path / "private").write_text("secret")
    tree = shutil.copytree(PLAIN, tmp_path / "tree")
    (tree / "link").symlink_to(tmp_path / "private")

    with booted(tree, cache) as app:
        assert answer(app, "/read", {"path": "link"})["error"] == "FileNotFoundError"


@pytest.mark.parametrize(
    "path", ["/deps/venv/pyvenv.cfg", "/deps/new", "/twinproof/supervise.py", "/usr/bin/new", "/new"]
)
def test_the_dependency_cache_and_the_system_cannot_be_written(plain, path):
    assert "home" in answer(plain[0], "/read", {"path": "/deps/venv/pyvenv.cfg"})["result"]

    assert answer(plain[0], "/write", {"path": path})["errno"] in (errno.EROFS, errno.EACCES)


def test_a_listener_on_the_host_cannot_be_reached(plain):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)

        assert answer(plain[0], "/connect", {"port": listener.getsockname()[1]})["error"] == "ConnectionRefusedError"
        with pytest.raises(BlockingIOError):
            listener.accept()


@pytest.mark.parametrize(
    ("path", "body", "cause"),
    [
        ("/fork_forever", {}, "more than 48 processes"),
        ("/eat_memory", {}, "more than 200 MB of memory"),
        ("/flood", {}, "printed more than 2 MB"),
        ("/write", {"path": "big", "megabytes": 64}, "more than 16 MB to disk"),
        ("/crash", {}, "exited with status 3"),
    ],
)
def test_an_app_that_passes_a_limit_is_stopped_and_told_why(runner, cache, path, body, cause):
    with booted(PLAIN, cache, limits=TIGHT) as app:
        with pytest.raises(CannotRun, match=cause) as stopped:
            post(app, path, body)
            app.snapshot()

        assert stopped.value.app_at_fault
        assert ("the last words" in stopped.value.output) == (path == "/crash")


def test_memory_that_forked_workers_share_counts_once(runner, cache):
    with booted(PLAIN, cache, limits=TIGHT) as app:
        assert post(app, "/share_memory", {"megabytes": 40, "children": 8}).status == 200
        app.snapshot()
        assert post(app, "/facts").status == 200


def test_a_request_that_hangs_gets_no_answer_and_never_settles(runner, cache):
    with booted(PLAIN, cache, limits=Limits(settle_seconds=1)) as app:
        assert post(app, "/spin", timeout=0.2).status == 0
        assert not app.settle()


def test_the_life_of_a_container_is_limited(runner, cache):
    with prepared(PLAIN, cache):
        pass
    with pytest.raises(CannotRun, match="more than 1 s"), booted(PLAIN, cache, limits=Limits(seconds=1)) as app:
        post(app, "/spin")


@pytest.mark.parametrize(
    ("start", "cause", "output"),
    [
        ("python -c 'raise KeyError(\"STRIPE_KEY\")'", "exited with status 1", "KeyError: 'STRIPE_KEY'"),
        ("echo waiting; python -c 'import signal; signal.pause()'", "did not listen on any port", "waiting"),
    ],
)
def test_a_failed_boot_shows_the_last_output(runner, cache, start, cause, output):
    limits = replace(TIGHT, boot_seconds=1 if "pause" in start else 60)

    with (
        pytest.raises(CannotRun, match=cause) as failed,
        booted(PLAIN, cache, launch=Launch(start=start), limits=limits),
    ):
        pass

    assert output in failed.value.output


def test_cancelling_ends_the_wait_and_every_process(runner, cache):
    marker, progress = secrets.token_hex(8), Progress()
    launch = Launch(start=f"python -c 'import signal; signal.pause()' {marker}")

    def cancel_once_started():
        wait_until(lambda: processes_naming(marker))
        progress.stop.set()

    threading.Thread(target=cancel_once_started).start()
    with pytest.raises(Cancelled), booted(PLAIN, cache, launch=launch, progress=progress):
        pass

    assert wait_until(lambda: not processes_naming(marker))


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return bool(condition())


HOLD_AN_APP = """
import os, pathlib, sys
from app.proof.ports import Launch
from tests.workers.support import APPS, booted
with booted(APPS / "plain", pathlib.Path(sys.argv[1]), launch=Launch(start="python server.py " + os.environ["MARKER"])):
    print("up", flush=True)
    sys.stdin.read()
"""


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_nothing_outlives_the_worker(runner, cache, tmp_path, how):
    marker = secrets.token_hex(8)
    env = {**os.environ, "MARKER": marker, "TMPDIR": str(tmp_path)}
    script = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)" + HOLD_AN_APP
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", script, cache], cwd=ROOT, env=env, **pipes) as worker:
        assert worker.stdout.readline() == b"up\n" and processes_naming(marker)

        worker.send_signal(how)
        worker.wait()

    assert wait_until(lambda: not processes_naming(marker))
    assert list(tmp_path.iterdir()) == []


def test_describe_names_what_holds(runner):
    machine = probe.describe()

    assert machine.runner.startswith(runner) and machine.seccomp and "python3" in machine.programs
    assert machine.cgroups == machine.fit_for_strangers == (runner != "bubblewrap")


AS_A_USER = """
import pathlib, tempfile
from app.proof.ports import CannotRun
from tests.workers.support import APPS, answer, booted, post
from workers.runtime.limits import Limits
with tempfile.TemporaryDirectory() as cache, booted(APPS / "plain", pathlib.Path(cache), limits=Limits(tasks=48)) as app:
    print(answer(app, "/fetch", {"url": "https://api.example.com/"})["result"]["id"], answer(app, "/facts")["result"]["caps"])
    try:
        post(app, "/fork_forever")
    except CannotRun as error:
        print(error.cause)
"""


def test_limits_hold_for_an_ordinary_user_too():
    if os.geteuid():
        pytest.skip("the other tests already run as an ordinary user")
    env = {"PATH": os.defpath, "HOME": "/nonexistent", "PYTHONPATH": f"{ROOT}:{sysconfig.get_path('purelib')}"}
    as_user = {
        "user": 54321,
        "group": 54321,
        "extra_groups": [],
        "env": env,
        "cwd": "/",
        "capture_output": True,
        "text": True,
    }
    usable = "import tests.workers.support, uv; uv.find_uv_bin()"
    if subprocess.run(["/usr/bin/python3", "-B", "-c", usable], **as_user).returncode:
        pytest.skip("no other user can run this checkout")

    ran = subprocess.run(["/usr/bin/python3", "-B", "-c", AS_A_USER], **as_user)

    assert ran.stdout == "cus_1 0\nThe app started more than 48 processes and threads.\n", ran.stderr


def test_without_a_container_nothing_runs(cache, tmp_path, monkeypatch):
    tree = write_tree(tmp_path, {"app.py": f"open({str(tmp_path / 'ran')!r}, 'w')\napp.run()"})
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("TWINPROOF_RUNNER", raising=False)
    monkeypatch.delenv("TWINPROOF_RUNNER_RUNTIME", raising=False)

    with pytest.raises(CannotRun, match="apt install bubblewrap") as refused, booted(tree, cache):
        pass

    assert not refused.value.app_at_fault and not (tmp_path / "ran").exists()
    assert "never run without one" in str(probe.describe())


def test_a_missing_node_is_named_with_how_to_get_it(cache, tmp_path, monkeypatch):
    (tmp_path / "bwrap").symlink_to(shutil.which("bwrap"))
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("TWINPROOF_RUNNER", raising=False)
    monkeypatch.delenv("TWINPROOF_RUNNER_RUNTIME", raising=False)

    with pytest.raises(CannotRun, match=r"Install Node\.js") as refused, prepared(APPS / "node_lab", cache):
        pass

    assert not refused.value.app_at_fault


def test_a_delegated_cgroup_holds_the_container_and_is_removed_with_it(cache, monkeypatch):
    own = re.search(r"(?m)^\d+:pids:/(.*)", Path("/proc/self/cgroup").read_text())
    if not own or not os.access(folder := Path("/sys/fs/cgroup/pids") / own[1], os.W_OK):
        pytest.skip("no cgroup of the pids controller is ours to divide")
    (parent := folder / f"test-{secrets.token_hex(4)}").mkdir()
    monkeypatch.setenv("TWINPROOF_RUNNER", "bubblewrap")
    monkeypatch.delenv("TWINPROOF_RUNNER_RUNTIME", raising=False)
    monkeypatch.setenv("TWINPROOF_CGROUP", str(parent))
    try:
        with booted(PLAIN, cache, limits=TIGHT):
            [group] = parent.glob("twinproof-*")
            assert int((group / "pids.max").read_text()) == TIGHT.tasks + 64
            assert int((group / "pids.current").read_text()) > 2

        assert not group.exists() and not probe.describe().cgroups
    finally:
        parent.rmdir()
