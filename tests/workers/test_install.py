import io
import json
import shutil
import socket
import tarfile
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.progress import Progress
from app.proof.ports import CannotRun
from tests.limits.table import lower
from tests.workers.support import Recorder, prepared, write_tree
from workers.inside.supervisor import frames
from workers.runtime.install import absent
from workers.runtime.project import run_command
from workers.runtime.relay.registry import Registries
from workers.runtime.stacks.plan import NodePackages

TOKEN = "registry-token-1234"


def tarball(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(f"package/{name}")
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return buffer.getvalue()


@pytest.fixture
def registry(tmp_path, monkeypatch):
    """A private npm registry on loopback, with one package that has an install script."""
    manifest = {"name": "greeter", "version": "1.0.0", "scripts": {"postinstall": "echo ran > ran.txt"}}
    package = tarball({"package.json": json.dumps(manifest), "index.js": "module.exports = 'hello'"})
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append((self.path, self.headers["authorization"]))
            version = {**manifest, "dist": {"tarball": f"http://{address}/greeter/-/greeter-1.0.0.tgz"}}
            listing = json.dumps({"name": "greeter", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": version}})
            self.send_response(200 if self.path.startswith("/greeter") and "0.9" not in self.path else 404)
            self.end_headers()
            self.wfile.write(package if self.path.endswith(".tgz") else listing.encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        address = f"127.0.0.1:{server.server_port}"
        (tmp_path / "npmrc").write_text(f"//{address}/:_authToken={TOKEN}\n")
        monkeypatch.setenv("NPM_CONFIG_USERCONFIG", str(tmp_path / "npmrc"))
        monkeypatch.setenv("npm_config_registry", f"http://{address}/")
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield asked
        server.shutdown()


def project(tmp_path, **dependencies):
    return write_tree(tmp_path / "tree", {"package.json": {"dependencies": dependencies}, "a.js": "server.listen(1)"})


def test_an_install_is_made_once_for_each_tenant_and_runs_no_script(registry, tmp_path):
    tree, phases, printed = project(tmp_path, greeter="1"), [], []

    def install(tenant):
        with prepared(
            tree, tmp_path / "cache", tenant=tenant, progress=Progress(lambda *phase: phases.append(phase))
        ) as made:
            return made.image.dependencies.source

    with ThreadPoolExecutor(3) as pool:
        first, second, other = pool.map(install, ["one", "one", "../other"])
    with prepared(tree, tmp_path / "cache", tenant="one") as made:
        command = "node -p 'require(\"greeter\")'; ls node_modules/greeter; env; cat ~/.npmrc; exit 7"
        assert run_command(made, command, Recorder(), printed.append) == 7

    assert first == second != other and len(phases) == 2 and other.is_relative_to(tmp_path / "cache")
    assert "".join(printed).startswith("hello\nindex.js\npackage.json\n") and TOKEN not in "".join(printed)
    assert {credential for _, credential in registry} == {f"Bearer {TOKEN}"}


def test_an_install_that_passes_a_limit_shows_no_credential(registry, tmp_path):
    with prepared(project(tmp_path, greeter="1"), tmp_path / "cache") as made:
        phases = made.image.phases
        with pytest.raises(CannotRun) as failed, phases.downloading([], Registries.of_this_machine()) as container:
            container.failure = phases.limits.passed("install_disk", "", f"GET with {TOKEN}")
            raise container.failure

    assert "GET with" in failed.value.output and TOKEN not in failed.value.output


def test_a_failed_install_shows_why_and_is_not_kept(registry, tmp_path):
    with (
        pytest.raises(CannotRun, match="npm packages failed") as failed,
        prepared(project(tmp_path, greeter="2"), tmp_path / "cache"),
    ):
        pass

    assert "greeter@2" in failed.value.output and failed.value.app_at_fault
    assert [path for path in (tmp_path / "cache").glob("tenants/*/node/*") if path.is_dir()] == []


def test_a_package_that_the_registry_lacks_is_named_and_fails_only_where_it_is_used(registry, tmp_path):
    tree, printed = project(tmp_path, greeter="1", **{"@acme/private": "1"}), []
    script = 'const { track } = require("@acme/private/server"); console.log(require("greeter")); track()'
    with prepared(tree, tmp_path / "cache") as made:
        assert run_command(made, f"node -e '{script}'", Recorder(), printed.append) == 1

    assert "".join(printed).startswith("hello\n") and "@acme/private could not be fetched" in "".join(printed)
    assert any("@acme/private" in each for each in made.stack.passed_over)


def test_a_package_whose_git_repository_is_out_of_reach_fails_only_where_it_is_used(registry, tmp_path):
    tree, printed = project(tmp_path, greeter="1", tracker="git+file:///no/such/repository.git"), []
    script = 'const { track } = require("tracker"); console.log(require("greeter")); track()'
    with prepared(tree, tmp_path / "cache") as made:
        assert run_command(made, f"node -e '{script}'", Recorder(), printed.append) == 1

    assert "".join(printed).startswith("hello\n") and "tracker could not be fetched" in "".join(printed)


def test_a_scoped_package_that_is_absent_is_not_taken_for_its_namesake():
    packages = NodePackages({"": {"dependencies": {"express": "5", "@acme/express": "1"}}})
    output = "npm error 404 Not Found - GET http://127.0.0.1:1/@acme/express/-/express-1.0.0.tgz"
    assert absent.not_found(packages, output) == ["@acme/express"]


def test_a_locked_version_that_the_registry_lacks_gives_way_to_one_that_it_has(registry, tmp_path):
    address = (tmp_path / "npmrc").read_text().partition(":_auth")[0]
    gone = {"version": "0.9.0", "resolved": f"http:{address}greeter/-/greeter-0.9.0.tgz"}
    locked = {"": {"dependencies": {"greeter": "*"}}, "node_modules/greeter": gone}
    tree, printed = project(tmp_path, greeter="*"), []
    write_tree(tree, {"package-lock.json": {"lockfileVersion": 3, "packages": locked}})
    with prepared(tree, tmp_path / "cache") as made:
        run_command(made, "node -p 'require(\"greeter\")'", Recorder(), printed.append)

    assert "".join(printed) == "hello\n" and any("resolved afresh" in note for note in made.stack.notes)


def test_too_many_packages_that_the_registry_lacks_fail_the_install(registry, tmp_path, monkeypatch):
    lower(monkeypatch, "workers.runtime.install.absent.MOST_ABSENT", 1)
    with (
        pytest.raises(CannotRun, match="npm packages failed"),
        prepared(project(tmp_path, a="1", b="1"), tmp_path / "cache"),
    ):
        pass


@pytest.mark.parametrize("hosted", [False, True])
def test_an_install_reaches_no_private_address_but_the_registry(registry, tmp_path, hosted):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        address = f"127.0.0.1:{listener.getsockname()[1]}"
        tree = project(tmp_path, inside=f"http://{address}/inside.tgz")

        with (
            pytest.raises(CannotRun, match=f"{address}, which is not"),
            prepared(tree, tmp_path / "cache", hosted=hosted),
        ):
            pass

        with pytest.raises(BlockingIOError):
            listener.accept()


def test_a_registry_that_is_down_is_not_blamed_on_the_app(tmp_path, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("npm_config_registry", f"http://127.0.0.1:{closed.getsockname()[1]}/")

        with (
            pytest.raises(CannotRun, match="can't be reached") as failed,
            prepared(project(tmp_path, a="1"), tmp_path / "cache"),
        ):
            pass

    assert not failed.value.app_at_fault


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(st.integers(0, frames.NUDGE), st.integers(0, 2**32 - 1), st.binary())), st.integers(1, 20))
def test_frames_survive_any_cutting(sent, size):
    wire, reader = b"".join(frames.frame(*frame) for frame in sent), frames.Reader()

    assert [frame for at in range(0, len(wire), size) for frame in reader.feed(wire[at : at + size])] == sent


@settings(derandomize=True, deadline=None, database=None)
@given(st.binary())
def test_noise_is_refused_as_a_value_error_or_read_as_what_it_encodes(noise):
    try:
        read = frames.Reader().feed(noise)
        frames.unpack(noise)
    except ValueError:
        return
    assert noise.startswith(b"".join(frames.frame(*frame) for frame in read))


def test_a_backport_that_this_python_cannot_build_is_left_out_and_noted(cache, tmp_path):
    tree = write_tree(tmp_path, {"requirements.txt": "backports.zoneinfo==0.2.1", "app.py": "app.run()"})

    with prepared(tree, cache) as made:
        assert made.stack.notes == ("backports-zoneinfo was left out: it is for an older Python, and can't be built.",)


@pytest.mark.parametrize("hosted", [False, True])
def test_an_old_pin_is_built_with_old_tools_or_else_loosened_and_noted(cache, tmp_path, hosted):
    # This release has no wheel for Python 3.10 or later, and fails to build with Cython 3. A host builds nothing.
    tree = write_tree(tmp_path, {"requirements.txt": "PyYAML==5.4.1", "app.py": "app.run()"})
    check = f"python -c 'import yaml; assert (yaml.__version__ != \"5.4.1\") == {hosted}'"

    for _ in ("installed", "cached"):
        with prepared(tree, cache, hosted=hosted, tenant=f"loosening-{hosted}") as made:
            assert made.stack.notes == ("pyyaml can't be built as pinned, so a later version was installed.",) * hosted
            assert run_command(made, check, Recorder()) == 0


@pytest.mark.skipif(not shutil.which("micromamba"), reason="micromamba is not installed")
def test_a_project_gets_a_python_that_this_machine_lacks(cache, tmp_path):
    project = '[project]\nname = "shop"\nrequires-python = ">=3.14"\ndependencies = ["flask"]'
    tree = write_tree(tmp_path, {"pyproject.toml": project, "app.py": "app.run()"})

    with prepared(tree, cache) as made:
        assert made.stack.notes == ()
        assert run_command(made, "python -c 'import annotationlib, flask, sqlite3, ssl'", Recorder()) == 0
