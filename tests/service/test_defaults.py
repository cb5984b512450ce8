"""What a server does when nobody has told it otherwise."""

import dataclasses
import io
import json
import os
import subprocess
import time
import zipfile
from dataclasses import replace

import pytest
import yaml
from sqlalchemy import event, select

from app.accounts import tenants
from app.progress import Progress
from app.runs import jobs, receipts, records
from app.runs.redact import Redactor
from app.settings import Settings
from app.storage import schema
from app.tools import account
from app.tools.context import Context
from app.web import wheel
from deploy.local_stack import CHECKOUT, TWINPROOF
from tests.service.harness import DIFF, UPLOAD, call, ended, listening, ok, serving
from tests.service.reports import report
from tests.service.test_cli import twinproof  # noqa: F401
from workers.queue import caches, isolation
from workers.queue.execution import Execution
from workers.runtime import probe
from workers.runtime.cache import KEPT_SECONDS, Cache
from workers.runtime.runners import cgroups
from workers.runtime.runners.oci import Oci


@pytest.fixture
def machine(monkeypatch):
    """Says what containers have here."""

    def having(**features):
        monkeypatch.setattr(cgroups, "claim", lambda: None)
        monkeypatch.setattr(probe, "describe", lambda: probe.Machine("bubblewrap", **features))
        isolation._lack.cache_clear()

    yield having
    isolation._lack.cache_clear()


def test_a_hosted_server_without_isolation_runs_no_upload_and_says_how_to_get_it(embedded, engine, machine):
    assert Settings().require_isolation
    with serving(embedded, hosted=True, strict=True) as server:
        machine(seccomp=True)
        for path in ("/api/proofs", "/api/mcp/prove_fix"):
            refusal = server.client().post(path, json=UPLOAD)
            assert refusal.status_code == 403 and "no cgroup limits" in refusal.text and "Delegate=yes" in refusal.text
        assert not engine.trees and ok(server.client().post("/api/sandboxes", json={"spec": "stripe"}))
        for features in ({"seccomp": True, "cgroups": True}, {"gvisor": True}):
            machine(**features)
            api = server.account("ada@example.com")
            assert ended(api, ok(api.post("/api/proofs", json=UPLOAD))["job_id"])["status"] == "done"


def test_a_worker_without_isolation_does_not_start_or_take_a_hosted_job(embedded, engine, machine, twinproof):  # noqa: F811
    machine(seccomp=True)
    hosted = {"TWINPROOF_PUBLIC_URL": "https://proof.test", "TWINPROOF_REDIS_URL": "redis://127.0.0.1:1"}
    result = twinproof("worker", env=hosted)
    assert result.exit_code == 2 and "can't isolate" in result.stderr
    with serving(replace(embedded, workers=0), hosted=True, strict=True) as server:
        api = server.account("ada@example.com")
        job_id = ok(api.post("/api/proofs", json=UPLOAD))["job_id"]
        Execution(server.backend, jobs.claim(server.backend)).run()
        assert ended(api, job_id)["error"]["code"] == "not_isolated" and not engine.trees


@pytest.mark.parametrize(
    ("place", "marks", "controllers", "claimed"),
    [
        ("", ["cgroup.type"], "cpu memory pids", True),
        ("", [], "cpu memory pids", False),
        ("system.slice/twinproof.service", ["user.delegate"], "memory pids", True),
        ("system.slice/twinproof.service", ["cgroup.type"], "memory pids", False),
        ("system.slice/twinproof.service", ["user.delegate"], "pids", False),
    ],
)
def test_only_a_cgroup_that_is_ours_is_set_up(tmp_path, monkeypatch, place, marks, controllers, claimed):
    """On folders that stand in for the kernel's."""
    (group := tmp_path / "mount" / place).mkdir(parents=True)
    for name, text in {"cgroup.controllers": controllers, "cgroup.procs": "7\n8\n"}.items():
        (group / name).write_text(text)
    if "cgroup.type" in marks:
        (group / "cgroup.type").write_text("domain")
    (tmp_path / "membership").write_text(f"1:cpu:/\n0::/{place}\n")
    monkeypatch.setattr(os, "listxattr", lambda path: marks)
    monkeypatch.setenv("TWINPROOF_CGROUP", "")
    cgroups.claim(tmp_path / "mount", tmp_path / "membership")

    assert cgroups.configured() == ([group] if claimed else None) and (group / "worker").exists() == claimed
    if claimed:
        assert (group / "worker/cgroup.procs").read_text() == "7\n8\n"
        assert (group / "cgroup.subtree_control").read_text() == "+memory +pids"


@pytest.mark.parametrize(("given", "enforced"), [("67108864 37", True), ("max 37", False), ("", False)])
def test_an_engine_that_ignores_its_limits_does_not_count_as_isolation(tmp_path, given, enforced):
    (engine := tmp_path / "docker").write_text(f"#!/bin/sh\necho {given}\n")
    engine.chmod(0o755)
    assert Oci(str(engine), "image", None).limits_by_cgroup is enforced


def test_the_deployments_start_isolated_and_compose_passes_every_setting_on():
    services = yaml.safe_load((CHECKOUT / "docker-compose.yml").read_text())["services"]
    passed = services["api"]["environment"] | services["worker"]["environment"]
    of_the_image = {"home", "cache", "host", "port"}
    for name in (field.name for field in dataclasses.fields(Settings) if field.name not in of_the_image):
        variable = f"TWINPROOF_{name.upper()}"
        assert passed[variable] is None or passed[variable].startswith(f"${{{variable}")
    assert passed["TWINPROOF_REQUIRE_ISOLATION"] is None
    assert "writable-cgroups=true" in services["worker"]["security_opt"]
    worker, _ = yaml.safe_load_all((CHECKOUT / "deploy/kubernetes/workers.yaml").read_text())
    assert worker["spec"]["template"]["spec"]["runtimeClassName"] == "gvisor"


def test_keys_jobs_and_receipts_are_on_the_disk_before_the_answer(embedded, monkeypatch):
    levels, synced, fsync = {}, set(), os.fsync
    monkeypatch.setattr(os, "fsync", lambda file: (fsync(file), synced.add(os.fstat(file).st_ino)))
    with serving(replace(embedded, workers=0)) as server:

        @event.listens_for(server.backend.db.engine, "before_cursor_execute")
        def note(connection, cursor, statement, *_):
            if statement.startswith("INSERT INTO"):
                levels[statement.split()[2]] = cursor.connection.execute("PRAGMA synchronous").fetchone()[0]

        api = server.account("ada@example.com")
        ok(api.post("/api/proofs", json=UPLOAD))
        ok(api.post("/api/mcp/quickrun/stripe/accept_payment", json={}))
        stored = [embedded.home, embedded.home / "blobs", *(embedded.home / "blobs").rglob("*")]

    full = 2
    assert [levels[table] for table in ("api_keys", "jobs", "runs", "sandboxes")] == [full] * 4
    assert len(stored) == 7 and [path for path in stored if path.stat().st_ino not in synced] == []


def test_a_receipt_states_only_the_faults_that_fired(local):
    api = local.client()
    here = f"/api/sandboxes/{ok(api.post('/api/sandboxes', json={'spec': 'stripe'}))['id']}"

    def run(**options):
        ran = ok(api.post(f"{here}/workflows/accept_payment/run", json=options))
        signed = ok(api.get(f"{ran['receipt_url']}/receipt.json"))["evidence"]["flow"]
        assert (signed["injected"], bool(signed["scenario"])) == (ran["injected"], bool(ran["injected"]))
        assert ("Injected" in api.get(ran["receipt_url"]).text) == bool(ran["injected"])
        return ran

    assert not ok(api.post(f"{here}/scenario", json={"scenario": "timeout"}))["scenario_spent"]
    first, second = run(), run()
    assert (first["passed"], first["injected"]) == (False, ["timeout"])
    assert (second["passed"], second["scenario"]) == (True, None) and "already spent" in second["reason"]
    assert ok(api.get(here))["scenario_spent"] and ok(api.get("/api/sandboxes"))[0]["scenario_spent"]
    assert run(scenario="payment_declined")["injected"] == ["declined"]
    assert "No fault fired" in run(scenario="webhook_duplicates")["reason"]
    with listening(lambda _: (200, {}, b"")) as (url, _):
        ok(api.post(f"{here}/webhooks", json={"url": url}))
        assert run(scenario="webhook_duplicates")["injected"] == ["webhook_repeated"]


@pytest.mark.parametrize(
    ("verdict", "status"),
    [
        *((green, 0) for green in ("proven", "no_regression")),
        *((red, 3) for red in ("not_fixed", "regressed", "unproven", "failed", "proven_declared", "not_reproduced")),
        *((other, 3) for other in ("reported_proven", "of_a_later_release")),
    ],
)
def test_verify_exits_0_only_for_an_authentic_receipt_that_passes(local, twinproof, verdict, status):  # noqa: F811
    run, evidence = records.proof_run("local", report())
    file = receipts.write_file(local.backend, replace(run, verdict=verdict), evidence)
    result = twinproof("verify", file, "--json")

    assert twinproof("verify", file).exit_code == result.exit_code == status
    assert (json.loads(result.stdout)["verified"], json.loads(result.stdout)["passing"]) == (True, status == 0)


@pytest.mark.parametrize(
    ("value", "printed"),
    [
        ("postgres://shop:tiger-lily@db.example/shop", "tiger-lily"),
        ("redis://:t%40ger%2Flily@cache.example", "t@ger/lily"),
        ("amqp://shop:t@ger#lily@queue.example", "t@ger#lily"),
        ("https://0f3a9c27e1b84d55@errors.example/1", "0f3a9c27e1b84d55"),
        ("host=db.example password=tiger-lily dbname=shop", "tiger-lily"),
        ("https://api.example/v1?key=tiger-lily&x=1", "tiger-lily"),
    ],
)
def test_a_secret_inside_a_longer_value_is_masked_when_printed_alone(value, printed):
    assert Redactor([value]).text(f"shop logs in with {printed} now") == "shop logs in with [redacted] now"


def test_a_huge_diff_leaves_a_small_receipt_that_still_shows_the_fix(local):
    lock = "--- a/uv.lock\n+++ b/uv.lock\n@@ -0,0 +1,1000 @@\n" + f"+{'0123456789' * 500}\n" * 1000
    run, evidence = records.proof_run("local", report().model_copy(update={"diff": lock + DIFF}))
    page = receipts.write_file(local.backend, run, evidence).read_text()

    assert len(page) < 100_000 and "send_once()" in page and "uv.lock" in page and "left out" in page
    many = records.proof_run("local", report().model_copy(update={"diff": DIFF * 20_000}))[1]
    assert len(many["report"]["diff"]) < records.MAX_KEPT_DIFF + 100


@pytest.mark.parametrize("depth", [65, 500, 100_000])
def test_deep_json_is_refused_wherever_any_json_is_taken(local, depth):
    api = local.client()
    here = f"/api/sandboxes/{ok(api.post('/api/sandboxes', json={'spec': 'stripe'}))['id']}"
    for path, body in (
        (f"{here}/seed", '{"calls": [{"call": "POST /v1/customers", "body": %s}]}'),
        (f"{here}/seed", '{"calls": [{"call": "GET /v1/customers", "query": %s}]}'),
        (f"{here}/verify-app", '{"start": {"path": "/", "body": %s}}'),
        ("/api/mcp/submit_proof", '{"proofs": [%s]}'),
        ("/api/mcp/route", '{"intent": "x", "context": %s}'),
    ):
        nested = body % ('{"a":' * depth + "1" + "}" * depth)
        answer = api.post(path, content=nested, headers={"content-type": "application/json"})
        assert answer.status_code == 400 and (depth > 500 or "64 levels" in answer.text), path


def test_a_deleted_account_leaves_no_cache_or_counts_and_gets_no_new_quota(settings, tmp_path):
    def cached(cache, tenant_id):
        return Cache(cache, Progress()).of_tenant(tenant_id).entry("python", "key", lambda folder: None)

    with serving(replace(settings, sandboxes_per_day=2), hosted=True) as server:
        backend, new = server.backend, {"spec": "stripe"}
        ada, api = server.owner("ada@example.com").tenant, server.account("ada@example.com")
        other_worker = type(backend)(replace(backend.settings, cache=tmp_path / "other"))
        here, there, bobs, idle = (
            cached(cache, tenant)
            for cache, tenant in [(settings.cache, ada.id), *((tmp_path / "other", t) for t in (ada.id, "bob", "idle"))]
        )
        for path in (idle, idle.parents[1], *idle.parent.iterdir()):
            os.utime(path, (0, time.time() - KEPT_SECONDS - 60))
        account.session_from_identity(backend, "https://id.test", "1", "ada@example.com")
        sandbox = ok(api.post("/api/sandboxes", json=new))
        ok(api.delete("/api/account"))
        caches.tidy(other_worker)
        other_worker.close()

        assert [path.exists() for path in (here, there, bobs, idle)] == [False, False, True, False]
        assert call(sandbox, "GET", "/v1/customers").status_code == 404
        with backend.db.read() as connection:
            assert not [name for name in connection.scalars(select(schema.usage.c.counter)) if ada.id in name]
        again = server.account("ada@example.com")
        assert [again.post("/api/sandboxes", json=new).status_code for _ in range(2)] == [200, 429]
        account.session_from_identity(backend, "https://id.test", "1", None)
        with backend.db.read() as connection:
            unverified = tenants.find(connection, connection.scalar(select(schema.identities.c.tenant_id)))
        assert account.describe(Context(backend, unverified)).today["sandboxes"].used == 1


def test_a_link_names_the_port_of_the_server_that_runs(twinproof):  # noqa: F811
    with subprocess.Popen([*TWINPROOF, "serve", "--port=0"], cwd=CHECKOUT, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().split()[-1]
            assert twinproof("keys", "link").stdout.startswith(f"{url}/login/link?") and ":8787" not in url
        finally:
            server.terminate()


def test_login_outlasts_failed_polls(twinproof, monkeypatch):  # noqa: F811
    code = {"device_code": "d", "user_code": "U", "verification_uri": "/device", "interval": 2, "expires_in": 900}
    answers = [(200, code), (502, None), (500, {}), (400, {"detail": {"error": "authorization_pending"}})]
    answers += [(200, {"api_key": "fsk_1", "email": "ada@example.com"})]

    def answer(request):
        status, body = answers.pop(0)
        return status, {}, b"<h1>Bad gateway</h1>" if body is None else json.dumps(body).encode()

    monkeypatch.setattr("app.cli.commands.login.sleep", lambda seconds: None)
    with listening(answer) as (url, _):
        assert "as ada@example.com" in twinproof("login", "--server", url).stdout
        answers += [(200, code | {"expires_in": 4}), (502, None), (502, None)]
        assert "The code expired" in twinproof("login", "--server", url).stderr


@pytest.mark.parametrize(("log", "inside"), [("[    0.000000] Starting gVisor...", True), ("[ 0.0] Linux", False)])
def test_a_worker_knows_a_gvisor_pod_by_its_kernels_log(tmp_path, monkeypatch, log, inside):
    (tmp_path / "dmesg").write_text(f"#!/bin/sh\necho '{log}'\n")
    (tmp_path / "dmesg").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))

    assert probe._inside_gvisor() == inside


def test_the_served_wheel_holds_the_projects_files():
    folders = ["app", "workers", "specs", "migrations", "examples"]
    tracked = subprocess.run(["git", "ls-files", *folders], cwd=CHECKOUT, capture_output=True, text=True).stdout.split()
    if not tracked:
        pytest.skip("this is not a git checkout")
    served = {name.removeprefix("app/_data/") for name in zipfile.ZipFile(io.BytesIO(wheel.content())).namelist()}

    assert set(tracked) - served == set()


def test_the_actions_cache_is_renewed_by_dependencies_and_not_by_code(tmp_path):
    steps = yaml.safe_load((CHECKOUT / "action.yml").read_text())["runs"]["steps"]
    script = next(step["run"] for step in steps if step.get("id") == "keys")
    env = {"APP_PATH": "shop", "GITHUB_ACTION_PATH": str(CHECKOUT), "GITHUB_OUTPUT": "/dev/stdout"}
    (tmp_path / "shop").mkdir()

    def key_with(name):
        (tmp_path / name).write_text("changed")
        command = ["bash", "-eo", "pipefail", "-c", f"git init -q && git add . && {script}"]
        return subprocess.check_output(command, cwd=tmp_path, env=os.environ | env)

    keys = [key_with(name) for name in ("shop/requirements.txt", "shop/app.py", "pnpm-lock.yaml", "shop/uv.lock")]
    assert keys[0] == keys[1] and len(set(keys)) == 3
