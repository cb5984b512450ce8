"""Today's code opens what each release stored. `scripts/release-fixture` writes the archives beside this file."""

import json
import shutil
import tarfile
from pathlib import Path
from types import SimpleNamespace

import pytest
import time_machine
from click.testing import CliRunner

from app.cli.commands import verify
from app.proof.manifest import read_manifest
from app.runs import retention
from app.settings import Settings
from app.storage import migrate
from app.tools.remote import Remote
from tests.service.harness import ok, serving

ARCHIVES = sorted(Path(__file__).parent.glob("*.tar.xz"))
MOVING = {"clock", "last_used_at"}
"""Fields that reading alone changes."""


@pytest.fixture(scope="module", params=ARCHIVES, ids=lambda archive: archive.name.removesuffix(".tar.xz"))
def release(request, tmp_path_factory):
    """A server on a copy, with the clock set back to the release's day so that nothing has expired."""
    folder = tmp_path_factory.mktemp("release")
    with tarfile.open(request.param) as archive:
        archive.extractall(folder, filter="data")
    said = json.loads((folder / "said.json").read_text())
    with pytest.MonkeyPatch.context() as patch, time_machine.travel(said["at"] + 1):
        patch.setenv("TWINPROOF_HOME", str(folder / "home"))
        with (
            serving(Settings(home=folder / "home", cache=folder / "cache")) as server,
            server.client(said["key"]) as client,
        ):
            yield SimpleNamespace(folder=folder, server=server, client=client, **said)


def kept(today, then):
    """Today's value without the fields and the scenarios that later releases added."""
    if isinstance(today, dict) and isinstance(then, dict):
        if "scenarios" in then:
            known = [scenario["id"] for scenario in then["scenarios"]]
            today = today | {"scenarios": [scenario for scenario in today["scenarios"] if scenario["id"] in known]}
        return {name: then[name] if name in MOVING else kept(today[name], then[name]) for name in then}
    if isinstance(today, list) and isinstance(then, list) and len(today) == len(then):
        return [kept(*pair) for pair in zip(today, then, strict=True)]
    return today


def assert_same(release, path, then, **options):
    answer = release.client.get(path, **options)
    assert answer.is_success, f"{path}: {answer.text}"
    assert kept(json.loads(answer.text.replace(release.server.url, release.url)), then) == then, path


def verified(*arguments):
    result = CliRunner().invoke(verify.command, [*map(str, arguments), "--json"])
    return json.loads(result.stdout)


def test_the_first_release_is_kept():
    assert "0.1.0.tar.xz" in [archive.name for archive in ARCHIVES]


def test_the_api_says_all_that_the_release_said(release):
    assert migrate.is_current(release.server.backend.db)
    assert [job["status"] for job in release.api["/api/jobs"]] == ["done"]
    assert sorted(run["verdict"] for run in release.api["/api/runs"]) == ["passed", "proven"]
    for path, then in release.api.items():
        assert_same(release, path, then)


def test_twins_keep_their_objects_and_go_on(release):
    for path, twin in release.twins.items():
        assert_same(release, path, twin["answer"], headers={"authorization": f"Bearer {twin['key']}"})
    path, twin = next((path, twin) for path, twin in release.twins.items() if path.endswith("/customers"))
    key, before = {"authorization": f"Bearer {twin['key']}"}, [customer["id"] for customer in twin["answer"]["data"]]

    def customers():
        return [customer["id"] for customer in ok(release.client.get(path, headers=key))["data"]]

    replayed = ok(release.client.post(path, data={"name": "Zoë"}, headers=key | {"idempotency-key": "first"}))
    assert replayed["id"] == before[-1]
    new = ok(release.client.post(path, data={"name": "Later"}, headers=key))
    assert customers() == [new["id"], *before]
    ok(release.client.post(f"/api/sandboxes/{path.split('/')[2]}/snapshots/one-customer/restore"))
    assert customers() == before[-1:]


def test_receipts_render_and_verify(release):
    proof = release.proof
    shown = {"proof": "stripe.Webhook.construct_event", "workflow": "/v1/payment_intents"}
    for run in release.api["/api/runs"]:
        assert shown[run["kind"]] in release.client.get(f"/runs/{run['id']}").text
    with release.server.client() as local_user:
        run = ok(local_user.get(f"/api/runs/{proof['run_id']}"))
    assert (run["verdict"], run["evidence"]["report"]["pattern"]) == ("proven", proof["pattern"])
    assert run["evidence"]["report"]["diff"] == (release.folder / "fix.diff").read_text()
    inputs = ["--path", release.folder / "project", "--diff", release.folder / "fix.diff"]
    for receipt in (release.folder / f"home/runs/{proof['run_id']}.html", release.folder / "receipt.json"):
        found = verified(receipt, *inputs)
        assert (found["verified"], found["verdict"], found["matched"]) == (True, "proven", ["receipt", "tree", "diff"])
    forged = Path(shutil.copy(receipt, release.folder / "forged.json"))
    forged.write_bytes(forged.read_bytes().replace(b"Gift cards", b"Gift cars", 1))
    assert verified(forged)["verified"] is False


def test_the_machines_own_proof_search_and_check_open_and_verify(release):
    assert sorted(run["kind"] for run in release.own.values()) == ["check", "find", "proof"]
    with release.server.client() as local_user:
        for run_id, then in release.own.items():
            today = json.loads(local_user.get(f"/api/runs/{run_id}").text.replace(release.server.url, release.url))
            page = local_user.get(f"/runs/{run_id}")
            assert kept(today, then) == then and page.is_success and "signature" in page.text.lower()
            for receipt in (run_id, *release.folder.glob(f"home/runs/{run_id}.html")):
                assert verified(receipt)["verdict"] == then["verdict"]


def test_the_credentials_file_still_signs_in(release):
    stored = Remote(release.url, release.folder / "home").stored
    with release.server.client(stored["api_key"]) as client:
        assert ok(client.get("/api/account"))["email"] == stored["email"] == "zoe@example.com"


def test_the_manifest_means_the_same(release):
    manifest = read_manifest(release.folder / "project")
    assert (manifest.launch.start, manifest.launch.port) == ("flask --app shop run --port $PORT", 5000)
    assert (manifest.variables, manifest.webhooks) == ({"STRIPE_KEY": "${stripe.api_key}"}, {"stripe": "/incoming"})
    (step,), (check,) = manifest.flows[0].steps, manifest.checks
    assert (step.request, step.form) == ("POST /buy", {"design": "birthday", "email": "${email}"})
    assert (manifest.flows[0].read_backs, check.expect[0].status) == (["GET /wallet?email=${email}"], 400)


def test_ten_years_on_only_the_job_is_gone(release):
    retention.tidy(release.server.backend, now=release.at + 3650 * retention.DAY)
    assert ok(release.client.get("/api/jobs")) == []
    for path, then in release.api.items():
        if path.startswith(("/api/runs", "/api/specs", "/api/keys")):
            assert_same(release, path, then)
    assert len(ok(release.client.get("/api/sandboxes"))) == 2
