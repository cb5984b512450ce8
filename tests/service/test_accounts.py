import json
import re
import time
from dataclasses import replace

import pytest
from sqlalchemy import func, select

from app.runs import records, retention
from app.storage import schema
from app.tools import account
from tests.service.harness import UPLOAD, call, ended, ok, serving

DAY = 86_400


def prove(client, bug="two receipts"):
    return ended(client, ok(client.post("/api/proofs", json=UPLOAD | {"bug": bug}))["job_id"])["run_id"]


def new_sandbox(client):
    return client.post("/api/sandboxes", json={"spec": "stripe"})


def test_a_key_is_shown_once_stored_hashed_and_dies_at_once(hosted):
    ada = hosted.account("ada@example.com")
    key = ok(ada.post("/api/keys", json={"name": "ci"}))
    holder = hosted.client(key["api_key"])
    assert key["api_key"].startswith("fsk_")
    assert ok(holder.get("/api/account"))["email"] == "ada@example.com"
    listed = ada.get("/api/keys")
    assert listed.json()[0]["last_used_at"] and key["api_key"] not in listed.text
    assert not any(key["api_key"].encode() in path.read_bytes() for path in hosted.backend.settings.home.glob("*.db*"))
    ok(ada.delete(f"/api/keys/{key['id']}"))
    assert holder.get("/api/account").status_code == 401


def test_signing_in_claims_a_machines_runs_and_keeps_their_evidence(settings, engine):
    with serving(settings, hosted=True) as server:
        laptop, other = server.client(machine="laptop"), server.client(machine="other")
        kept, archived, sandbox = prove(laptop), prove(other), ok(new_sandbox(laptop))
        abandoned = ok(new_sandbox(other))
        stale = server.client(key="fsk_from_another_server")
        started = stale.post("/api/auth/device/code", json={"client_name": "cursor", "install_id": "laptop"})
        assert started.status_code == 200
        code = started.json()
        poll = {"device_code": code["device_code"]}
        assert laptop.post("/api/auth/device/token", json=poll).json()["detail"] == {"error": "authorization_pending"}
        browser, csrf = server.browser("ada@example.com")
        typed = code["user_code"].lower().replace("-", " ")
        assert browser.post("/device", data={"csrf": csrf, "code": typed, "approve": "true"}).status_code == 303
        granted = ok(laptop.post("/api/auth/device/token", json=poll))
        assert granted["email"] == "ada@example.com"
        assert laptop.post("/api/auth/device/token", json=poll).json()["detail"] == {"error": "expired_token"}

        retention.tidy(server.backend, time.time() + 14 * DAY)
        assert ok(other.get(f"/api/runs/{archived}"))["evidence"]
        retention.tidy(server.backend, time.time() + 16 * DAY)
        ada = server.client(granted["api_key"])
        assert [run["id"] for run in ok(ada.get("/api/runs"))] == [kept]
        assert ok(ada.get(f"/api/runs/{kept}"))["evidence"]["report"]["diff"]
        assert ok(ada.get(f"/api/sandboxes/{sandbox['id']}"))["expires_at"] is None
        assert other.get(f"/api/sandboxes/{abandoned['id']}").status_code == 404
        assert server.backend.blobs.get(records.evidence_key(archived)) is None
        page = server.client().get(f"/runs/{archived}").text
        assert "<h1>Proven</h1>" in page and "was archived" in page


def test_the_nudge_comes_once_a_day_and_never_to_an_account(hosted):
    laptop = hosted.client(machine="laptop")
    assert [bool(ok(new_sandbox(laptop))["notice"]) for _ in range(2)] == [True, False]
    assert ok(new_sandbox(hosted.account("ada@example.com")))["notice"] is None


def test_an_anonymous_sandbox_takes_no_calls_after_a_day(hosted, monkeypatch):
    sandbox = ok(new_sandbox(hosted.client()))
    assert call(sandbox, "GET", "/v1/customers").status_code == 200
    later = time.time() + DAY + 1
    monkeypatch.setattr(time, "time", lambda: later)
    assert call(sandbox, "GET", "/v1/customers").status_code == 404


def test_anonymous_quotas_count_per_machine_and_per_address(settings, monkeypatch):
    monkeypatch.setattr("app.accounts.quotas.today", lambda: 20_000)
    with serving(replace(settings, sandboxes_per_day=20, machines_per_address=2), hosted=True) as server:
        answers = [new_sandbox(server.client(machine=name)) for name in ("a", "a", "b", "c")]
        assert [answer.status_code for answer in answers] == [200, 429, 200, 429]
        assert int(answers[1].headers["retry-after"]) > 0 and "your network" in answers[3].json()["detail"]
        npm_client = server.client(machine="a")
        npm_client.headers["user-agent"] = "fetchsandbox-mcp/0.5.9"
        assert new_sandbox(npm_client).status_code == 401
        assert new_sandbox(server.account("ada@example.com")).status_code == 200


def test_one_tenants_rate_limit_leaves_another_alone(embedded, monkeypatch):
    with serving(replace(embedded, requests_per_minute=3, twin_calls_per_minute=2), hosted=True) as server:
        ada, bob, now = server.account("ada@example.com"), server.account("bob@example.com"), time.time()
        monkeypatch.setattr(time, "time", lambda: now)
        sandbox = ok(new_sandbox(ada))
        assert [ada.get("/api/runs").status_code for _ in range(3)] == [200, 200, 429]
        assert 0 < int(ada.get("/api/runs").headers["retry-after"]) <= 60
        assert [call(sandbox, "GET", "/v1/customers").status_code for _ in range(3)] == [200, 200, 429]
        assert bob.get("/api/runs").status_code == 200


def test_a_link_shows_the_diff_only_once_published_and_nothing_once_unpublished(hosted, engine):
    ada, stranger = hosted.account("ada@example.com"), hosted.client()
    run_id = prove(ada)

    def sees(client):
        pages = [client.get(f"{prefix}/runs/{run_id}") for prefix in ("", "/api")]
        return {(page.status_code, "send_once" in page.text, "listening" in page.text) for page in pages}

    assert (sees(ada), sees(stranger)) == ({(200, True, True)}, {(200, False, False)})
    ok(ada.patch(f"/api/runs/{run_id}", json={"visibility": "published"}))
    assert sees(stranger) == {(200, True, True)}
    ok(ada.patch(f"/api/runs/{run_id}", json={"visibility": "private"}))
    assert (sees(ada), sees(stranger)) == ({(200, True, True)}, {(404, False, False)})
    ok(ada.delete(f"/api/runs/{run_id}"))
    assert sees(ada) == {(404, False, False)}
    assert hosted.backend.blobs.get(records.evidence_key(run_id)) is None


def test_callers_without_a_machine_id_share_an_address_but_no_lists(hosted, engine):
    run_id = prove(hosted.client())
    ok(new_sandbox(hosted.client()))
    neighbour = hosted.client()
    assert [ok(neighbour.get(f"/api/{things}")) for things in ("runs", "jobs", "sandboxes")] == [[], [], []]
    assert neighbour.delete(f"/api/runs/{run_id}").status_code == 404


def test_an_account_can_be_exported_and_then_leaves_nothing_behind(settings, engine):
    with serving(settings, hosted=True) as server:
        ada = server.account("ada@example.com")
        run_id, sandbox = prove(ada), ok(new_sandbox(ada))
        customer = ok(call(sandbox, "POST", "/v1/customers"))
        exported = ada.get("/api/account/export").text
        assert {json.loads(line)["type"] for line in exported.splitlines()} >= {
            "account",
            "key",
            "job",
            "run",
            "sandbox",
        }
        assert "send_once" in exported and customer["id"] in exported
        ok(ada.delete("/api/account"))
        assert (ada.get("/api/account").status_code, call(sandbox, "GET", "/v1/customers").status_code) == (401, 404)
        assert server.backend.blobs.get(records.evidence_key(run_id)) is None
        with server.backend.db.read() as connection:
            left = {
                name
                for name, table in schema.metadata.tables.items()
                if connection.scalar(select(func.count()).select_from(table))
            }
            hashed = str([connection.execute(schema.metadata.tables[name].select()).all() for name in left])
        assert left <= {"usage", "loose_blobs", "tokens"} and not re.search("account_[0-9a-f]|@", hashed)


def test_a_sign_in_link_works_once_and_signing_out_ends_the_session(hosted):
    link, browser = account.sign_in_link(hosted.owner("ada@example.com")), hosted.client()
    assert "HttpOnly" in browser.get(link).headers["set-cookie"]
    assert hosted.client().get(link).status_code == 403
    assert browser.get("/login?next=//elsewhere.test").headers["location"] == "/"
    assert browser.get("/api/keys").status_code == 401
    browser, csrf = hosted.browser("ada@example.com")
    copied = dict(browser.cookies)
    browser.post("/logout", data={"csrf": csrf})
    browser.cookies = copied
    assert browser.get("/keys").status_code == 303


@pytest.mark.parametrize(
    "headers",
    [{"host": "rebound.test"}, {"origin": "https://site.test"}, {"origin": "null"}, {"x-forwarded-for": "203.0.113.9"}],
)
def test_a_local_server_takes_no_orders_from_pages_or_proxies(local, headers):
    assert local.client().post("/api/sandboxes", json={"spec": "stripe"}, headers=headers).status_code == 403
    assert ok(local.client().get("/api/sandboxes")) == []


def test_metrics_are_not_public_on_a_hosted_server(embedded):
    proxied = {"x-forwarded-for": "203.0.113.9"}
    with serving(embedded, hosted=True) as server:
        assert [server.client().get("/metrics", headers=each).status_code for each in ({}, proxied)] == [401, 401]
    with serving(replace(embedded, metrics_token="scraper"), hosted=True) as server:
        assert [server.client(key).get("/metrics").status_code for key in (None, "scraper")] == [401, 200]


def test_a_body_past_the_limit_is_refused_with_or_without_a_length(local):
    assert local.client().post("/api/keys", content=b" " * (2**20 + 1)).status_code == 413
    assert local.client().post("/api/keys", content=iter([b" " * 2**20, b" "])).status_code == 413
