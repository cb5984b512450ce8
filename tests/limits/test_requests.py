"""Limits on what callers send to a server and its twins. A refusal leaves nothing made."""

import base64
import gzip
import os
import socket
import time
from dataclasses import replace
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
from psycopg.sql import Identifier

from app.accounts.errors import RateLimited
from app.errors import BadInput, NotFound
from app.openapi import compile_spec, requests
from app.providers.supabase import filters
from app.providers.supabase.reading import Reading
from app.settings import Settings
from app.tools import account, receipts
from app.twin.refusals import ApiError, Refusal
from app.twin.twin import Twin
from tests.gate.deployed_shop import Shop
from tests.limits.table import ROOT, limit, lower
from tests.mcp.support import PETS
from tests.service.harness import UPLOAD, call, listening, ok, serving


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    return Settings(home=folder / "home", cache=folder / "cache", workers=0)


@pytest.fixture(scope="module")
def server(settings):
    with serving(settings) as server:
        yield server


@pytest.fixture(scope="module")
def api(server):
    with server.client() as client:
        yield client


@pytest.fixture
def sandbox(api):
    made = ok(api.post("/api/sandboxes", json={"spec": "stripe"}))
    return made | {"path": f"/api/sandboxes/{made['id']}"}


def refused(answer, cause):
    assert answer.status_code in (400, 413, 422, 429) and cause in answer.text, (answer.status_code, answer.text[:500])


@pytest.mark.parametrize(
    ("name", "path"),
    [
        ("app.api.gateway.MAX_BODY_BYTES", "/api/keys"),
        ("app.api.gateway.MAX_UPLOAD_BYTES", "/api/proofs"),
    ],
)
def test_a_body_is_refused_before_it_is_sent(server, name, path):
    address = urlsplit(server.url)
    with socket.create_connection((address.hostname, address.port), timeout=30) as peer:
        peer.sendall(f"POST {path} HTTP/1.1\r\nhost: localhost\r\ncontent-length: {limit(name) + 1}\r\n\r\n".encode())
        assert peer.recv(100).startswith(b"HTTP/1.1 413")


@pytest.mark.parametrize(
    ("name", "body", "cause"),
    [
        ("app.api.twins.MAX_BODY_BYTES", lambda count: "name=" + "a" * count, "8 MB cap"),
        ("app.twin.params.MAX_DEPTH", lambda count: "metadata" + "[a]" * count + "=1", "deeper than 32 levels"),
        ("app.twin.params.MAX_FIELDS", lambda count: "name=a&" * count, "more than 100,000 fields"),
    ],
)
def test_a_twins_body(sandbox, name, body, cause):
    form = {"content-type": "application/x-www-form-urlencoded"}
    refused(call(sandbox, "POST", "/v1/customers", content=body(limit(name) + 1), headers=form), cause)
    assert ok(call(sandbox, "GET", "/v1/customers"))["data"] == []


def test_the_parts_of_a_multipart_body():
    with pytest.raises(Refusal, match="more than 1,000 parts"):
        body = b"--b nonsense" * (limit("app.openapi.requests.MAX_PARTS") + 1) + b"--b--"
        requests._multipart("multipart/form-data; boundary=b", body)


def many(count):
    return [str(number) for number in range(count)]


HOOK = "http://127.0.0.1:9/"
FIELDS = {
    "app.api.routes.jobs.ProofUpload.files": ("/api/proofs", lambda n: UPLOAD | {"files": dict.fromkeys(many(n), "")}),
    "app.api.routes.jobs.ProofUpload.bug": ("/api/proofs", lambda n: UPLOAD | {"bug": "a" * n}),
    "app.tools.jobs.MAX_TIMEOUT_SECONDS": ("/api/proofs", lambda n: UPLOAD | {"timeout_s": n}),
    "app.tools.fields.Name": ("/api/sandboxes", lambda n: {"spec": "stripe", "name": "a" * n}),
    "app.tools.fields.Url": ("{}/webhooks", lambda n: {"url": HOOK.ljust(n, "a")}),
    "app.api.routes.sandboxes.NewEndpoint.events": ("{}/webhooks", lambda n: {"url": HOOK, "events": many(n)}),
    "app.api.routes.sandboxes.seed": ("{}/seed", lambda n: {"calls": [{"call": "POST /v1/customers"}] * n}),
    "app.api.routes.sandboxes.RunOptions.workflow_names": (
        "{}/workflows/run-all",
        lambda n: {"workflow_names": many(n)},
    ),
    "app.tools.stage.AppUnderTest.read_back": ("{}/verify-app", lambda n: {"read_back": ["/"] * n}),
    "app.tools.stage.AppUnderTest.watch": ("{}/verify-app", lambda n: {"watch": many(n)}),
    "app.tools.stage.AppUnderTest.metadata": ("{}/verify-app", lambda n: {"metadata": dict.fromkeys(many(n), "a")}),
    "app.tools.stage.AppUnderTest.settle_seconds": ("{}/verify-app", lambda n: {"settle_seconds": n}),
    "app.tools.agent.running.WhichRuns.limit": ("/api/mcp/tools/list_runs", lambda n: {"limit": n}),
    "app.tools.agent.running.Evidence.proofs": ("/api/mcp/tools/submit_proof", lambda n: {"proofs": [{}] * n}),
}


@pytest.mark.parametrize("name", FIELDS)
def test_a_field_is_refused_with_its_limit(api, sandbox, name):
    path, body = FIELDS[name]
    refused(api.post(path.format(sandbox["path"]), json=body(limit(name) + 1)), f" {limit(name)}")
    assert ok(api.get("/api/jobs")) == ok(api.get(f"{sandbox['path']}/webhooks")) == []
    assert ok(call(sandbox, "GET", "/v1/customers"))["data"] == []


def test_a_list(api):
    most = limit("app.api.callers.Limit")
    ok(api.get("/api/runs", params={"limit": most}))
    refused(api.get("/api/runs", params={"limit": most + 1}), str(most))


def test_a_sandboxs_endpoints_and_snapshots(api, sandbox):
    for number in range(limit("app.twin.outbox.MAX_ENDPOINTS")):
        ok(api.post(f"{sandbox['path']}/webhooks", json={"url": f"{HOOK}{number}"}))
    refused(api.post(f"{sandbox['path']}/webhooks", json={"url": HOOK}), "at most 16 webhook endpoints")
    first = ok(api.get(f"{sandbox['path']}/webhooks"))[0]
    ok(api.delete(f"{sandbox['path']}/webhooks/{first['id']}"))
    ok(api.post(f"{sandbox['path']}/webhooks", json={"url": HOOK}))
    for number in range(limit("app.runs.sandboxes.MAX_SNAPSHOTS")):
        ok(api.put(f"{sandbox['path']}/snapshots/{number}"))
    refused(api.put(f"{sandbox['path']}/snapshots/more"), "at most 10 snapshots")
    ok(api.put(f"{sandbox['path']}/snapshots/0"))


def test_the_clock():
    twin, step = Twin.in_memory(compile_spec(PETS.encode()).provider, seed=1), limit("app.twin.twin.MAX_ADVANCE")
    with pytest.raises(BadInput, match="two years at a time"):
        twin.advance(step + 1)
    moves, rest = divmod(limit("app.twin.twin.MAX_OFFSET"), step)
    for seconds in [step] * moves + [rest]:
        twin.advance(seconds)
    with pytest.raises(BadInput, match="a hundred in all"):
        twin.advance(1)


def test_an_imported_apis_page(api, monkeypatch):
    lower(monkeypatch, "app.openapi.paging.MAX_SIZE", 2)
    library = ok(api.post("/api/sandboxes", json={"content": (ROOT / "tests/openapi/library.yaml").read_text("utf-8")}))
    key = {"x-library-key": library["api_key"]}
    for name in "abc":
        ok(call(library, "POST", "/shelves", json={"name": f"Shelf {name}"}, headers=key))
    assert len(ok(call(library, "GET", "/shelves?limit=3", headers=key))["data"]) == 2


def test_supabase_queries():
    with pytest.raises(ApiError, match="nests too deeply"):
        filters.selection("a(" * (limit("app.providers.supabase.filters.MAX_DEPTH") + 1))
    with pytest.raises(ApiError, match="more than 1664 columns"):
        filters.selection("(," * limit("app.providers.supabase.filters.MAX_SELECTED"))
    most = limit("app.providers.supabase.reading.MAX_ROWS")
    rows, _ = Reading(None, "public").query(Identifier("a"), "a", "a", [], [("limit", str(most + 1))])
    assert f"LIMIT {most} " in rows.as_string()


def test_attachments(api, sandbox, monkeypatch):
    run = ok(api.post(f"{sandbox['path']}/workflows/accept_payment/run"))["flow_run_id"]

    def attach(body):
        return api.post("/api/mcp/tools/submit_proof", json={"flow_run_id": run, "proofs": [{"body": body}]})

    refused(attach("a" * limit("app.tools.agent.running.MAX_REPORTED_BYTES")), "over 200,000 bytes")
    lower(monkeypatch, "app.runs.records.MAX_REPORTED", 1)
    ok(attach("first"))
    refused(attach("second"), "limit of 1 attachments")


def test_a_report_is_not_expanded_past_its_limit(server):
    api = server.account("ada@example.com")
    packed = gzip.compress(b"{" + b" " * limit("app.tools.receipts.MAX_REPORT_BYTES") + b"}", 1)
    refused(
        api.post("/api/runs", json={"kind": "proof", "report_gzip_b64": base64.b64encode(packed).decode()}),
        "at most 16 MB",
    )


def test_a_receipt(tmp_path):
    (file := tmp_path / "receipt.json").touch()
    os.truncate(file, limit("app.tools.receipts.MAX_RECEIPT_BYTES") + 1)
    with pytest.raises(BadInput, match="over the 64 MiB limit"):
        receipts._read(str(file))


def test_verify_app_sends_no_trial_past_its_time(api, sandbox, monkeypatch):
    lower(monkeypatch, "app.tools.stage.MAX_SECONDS", 0)
    shop = Shop(sandbox, ok(api.post("/api/sandboxes", json={"spec": "resend"})))
    shop.challenge = "by calling"
    with listening(shop) as (url, seen):
        found = ok(api.post(f"{sandbox['path']}/verify-app", json={"app_url": url, "webhook_path": "/webhook"}))
    assert found["verdict"] == "unproven" and "limit of 0 s" in str(found)
    assert "/webhook" not in [request.path for request in seen]


def test_keys(server, monkeypatch):
    api = server.account("keeper@example.com")
    longest = limit("app.accounts.keys.create")
    refused(api.post("/api/keys", json={"name": "a" * (longest + 1)}), f"1 to {longest}")
    lower(monkeypatch, "app.accounts.keys.MAX_KEYS", 2)
    ok(api.post("/api/keys", json={"name": "a" * longest}))
    refused(api.post("/api/keys", json={"name": "b"}), "at most 2 keys")


def test_redirect_addresses(api):
    most = limit("app.accounts.oauth.register")
    ok(api.post("/oauth/register", json={"redirect_uris": [HOOK] * most}))
    refused(api.post("/oauth/register", json={"redirect_uris": [HOOK] * (most + 1)}), f"1 to {most}")


QUOTAS = {
    "app.settings.Settings.jobs_per_day": ("/api/proofs", UPLOAD),
    "app.settings.Settings.runs_per_day": ("/api/mcp/quickrun/stripe/accept_payment", {}),
    "app.settings.Settings.specs_per_day": ("/api/specs", {"content": PETS}),
}


@pytest.fixture(scope="module")
def frugal(settings):
    """A hosted server with nothing to give, in a minute that never ends."""
    nothing = {name.rpartition(".")[2]: 0 for name in (*QUOTAS, "app.settings.Settings.machines_in_total")}
    now = SimpleNamespace(time=lambda moment=time.time(): moment, monotonic=time.monotonic)  # noqa: B008
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("app.storage.counters.time", now)
        with serving(replace(settings, home=settings.home / "frugal", **nothing), hosted=True) as server:
            yield server


@pytest.mark.parametrize("name", QUOTAS)
def test_a_daily_quota(frugal, name):
    (path, body), ada = QUOTAS[name], frugal.account("ada@example.com")
    refused(answer := ada.post(path, json=body), "a day is used up")
    assert int(answer.headers["retry-after"]) > 0
    assert ok(ada.get("/api/jobs")) == ok(ada.get("/api/runs")) == []
    assert "Pets" not in ada.get("/api/specs").text


def test_all_anonymous_callers_share_a_quota(frugal):
    refused(frugal.client(machine="a").post("/api/sandboxes", json={"spec": "stripe"}), "on this server are used up")


@pytest.mark.parametrize(
    ("name", "path"),
    [
        ("app.api.routes.oauth.register", "/oauth/register"),
        ("app.tools.account.begin_device_sign_in", "/api/auth/device/code"),
    ],
)
def test_a_rate_of_signing_in(frugal, name, path):
    with frugal.client() as client:
        statuses = [client.post(path, json={}).status_code for _ in range(limit(name) + 1)]
    assert statuses.index(429) == limit(name)


def test_guesses_at_a_device_code(frugal):
    ada = frugal.owner("ada@example.com")
    for expected in [(BadInput, NotFound)] * limit("app.tools.account.pending_device") + [RateLimited]:
        with pytest.raises(expected):
            account.pending_device(ada, "AAAA-AAAA")
