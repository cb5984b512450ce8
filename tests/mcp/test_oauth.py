"""The MCP authorization flow."""

import json
import ssl
import subprocess
import time
from contextlib import contextmanager
from urllib.parse import parse_qsl, urlsplit

import pytest
import time_machine
from anyio import to_thread
from authlib.oauth2.rfc7636 import create_s256_code_challenge
from mcp.client.oauth import BrowserAuth, ServerSettings

from app.runs import retention
from app.settings import Settings
from app.tools import account
from deploy.local_stack import free_port
from tests.limits.table import limit
from tests.mcp.clients import python_client
from tests.service.harness import listening, ok, serving
from tests.service.test_browser import chromium, new_page  # noqa: F401

BACK = "https://client.test/back"
NATIVE = f"http://127.0.0.1:{free_port()}/callback"
VERIFIER = "v" * 50


def official_client(server, email, **options):
    browser, csrf = server.browser(email)

    def approve(url):
        page = browser.get(url, follow_redirects=True)
        assert "An Editor" in page.text
        browser.get(browser.post(page.url, data={"csrf": csrf, "approve": "true"}).headers["location"])

    async def open_url(url):
        await to_thread.run_sync(approve, url)

    return python_client({"url": f"{server.url}/mcp/v1"}, auth=BrowserAuth("An Editor", open_url=open_url, **options))


def test_the_official_client_signs_in_once_and_refreshes_by_itself(server):
    with official_client(server, "oauth@example.com") as agent:
        assert agent("list_specs", filter="stripe")["total"] == 1
        with time_machine.travel(time.time() + limit("app.accounts.grants.ACCESS_SECONDS") + 1):
            assert agent("list_specs", filter="stripe")["total"] == 1
    assert [key.name for key in account.list_keys(server.owner("oauth@example.com"))] == ["An Editor (OAuth)"]


def request_of(server, back=BACK, **metadata):
    client = ok(server.client().post("/oauth/register", json={"redirect_uris": [back], **metadata}))
    query = {"response_type": "code", "client_id": client["client_id"], "redirect_uri": back, "state": "a&b"}
    return client, query | {"code_challenge": create_s256_code_challenge(VERIFIER), "code_challenge_method": "S256"}


def decide(server, query, approve="true"):
    browser, csrf = server.browser("consent@example.com")
    return browser.post("/oauth/authorize", params=query, data={"csrf": csrf, "approve": approve})


def returned(answer):
    return dict(parse_qsl(urlsplit(answer.headers["location"]).query))


def test_a_code_works_once_and_only_with_its_client_verifier_and_redirect(server):
    (client, query), (other, _) = request_of(server), request_of(server)
    mine, theirs = ({name: one[name] for name in ("client_id", "client_secret")} for one in (client, other))

    def exchange(code=None, **changes):
        code = code or returned(decide(server, query))["code"]
        form = {"grant_type": "authorization_code", "code": code, "code_verifier": VERIFIER, "redirect_uri": BACK}
        return server.client().post("/oauth/token", data=form | mine | changes)

    wrong = [{"code_verifier": "w" * 50}, {"code_verifier": ""}, {"redirect_uri": f"{BACK}2"}, {"client_secret": ""}]
    assert all(exchange(**changes).status_code in (400, 401) for changes in [*wrong, {"client_secret": "x"}, theirs])
    back = returned(decide(server, query))
    key = ok(exchange(back["code"]))["access_token"]
    assert (back["state"], back["iss"]) == ("a&b", server.url) and works(server, key)
    assert exchange(back["code"]).json()["error"] == "invalid_grant"
    denied = returned(decide(server, query, "false"))
    assert (denied["error"], denied["iss"]) == ("access_denied", server.url)


def works(server, token):
    asked = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
    answer = server.client(token).post("/mcp/v1", json=asked, headers={"accept": "application/json, text/event-stream"})
    assert answer.status_code == 200 or 'error="invalid_token"' in answer.headers["www-authenticate"]
    return answer.status_code == 200


def granted(server):
    """The first tokens, and a way to refresh them."""
    client, query = request_of(server, token_endpoint_auth_method="none")

    def ask(**form):
        return server.client().post("/oauth/token", data={"client_id": client["client_id"]} | form).json()

    code = returned(decide(server, query))["code"]
    first = ask(grant_type="authorization_code", code=code, code_verifier=VERIFIER, redirect_uri=BACK)
    return first, lambda token, **more: ask(grant_type="refresh_token", refresh_token=token["refresh_token"], **more)


def test_a_token_is_short_lived_and_for_this_resource_alone(server):
    first, refresh = granted(server)
    token = first["access_token"]
    assert works(server, token) and not works(server, first["refresh_token"])
    assert {server.client(token).get(path).status_code for path in ("/api/keys", "/api/account", "/keys")} == {401}
    assert refresh(first, resource="https://elsewhere.test/mcp/v1")["error"] == "invalid_target"
    assert refresh(first, client_id=request_of(server, token_endpoint_auth_method="none")[0]["client_id"])["error"]
    with time_machine.travel(time.time() + first["expires_in"] + 1):
        assert not works(server, token) and works(server, (second := refresh(first))["access_token"])
    with time_machine.travel(later := time.time() + limit("app.accounts.grants.REFRESH_SECONDS") + 7200):
        assert refresh(second)["error"] == "invalid_grant"
    retention.tidy(server.backend, later)
    assert not account.list_keys(server.owner("consent@example.com"))


@pytest.mark.parametrize("ending", ["revoked", "replayed"])
def test_a_grant_ends_when_it_is_revoked_or_a_refresh_token_comes_twice(server, ending):
    first, refresh = granted(server)
    second, owner = refresh(first), server.owner("consent@example.com")
    assert works(server, second["access_token"])
    if ending == "revoked":
        account.revoke_key(owner, account.list_keys(owner)[0].id)
    else:
        assert refresh(first)["error"] == "invalid_grant"

    assert not works(server, second["access_token"]) and refresh(second)["error"] == "invalid_grant"


@contextmanager
def published(tmp_path, monkeypatch, changes):
    """A client's metadata document, over TLS on loopback."""
    key, certificate = tmp_path / "key", tmp_path / "certificate"
    subject = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    curve = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
    subprocess.run(["openssl", "req", "-x509", *curve, *subject, "-keyout", key, "-out", certificate], check=True)
    (tls := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(certificate, key)
    monkeypatch.setattr("app.runs.outbound._tls", lambda: ssl.create_default_context(cafile=certificate))

    def answer(request):
        document = {"client_id": f"{url}/client.json", "client_name": "An Editor", "redirect_uris": [NATIVE, BACK]}
        return 200, {}, json.dumps(document | changes).encode()

    with listening(answer, tls=tls) as (url, seen):
        yield f"{url}/client.json", seen


def test_a_client_may_be_named_by_its_metadata_document(server, tmp_path, monkeypatch):
    changes = {}
    with published(tmp_path, monkeypatch, changes) as (url, seen), serving(Settings(home=tmp_path / "home")) as local:
        query = request_of(server)[1] | {"client_id": url}
        assert "non-public" in decide(server, query).text and not seen
        fixed = {f"{local.url}/mcp/v1": ServerSettings(redirect_uri=NATIVE, allow_fixed_redirect_uri=True)}
        with official_client(local, "oauth@example.com", client_metadata_url=url, server_settings=fixed) as agent:
            assert agent("list_specs", filter="stripe")["total"] == 1 and seen
        assert "code" in returned(decide(local, query))
        for wrong in (
            {"client_id": "https://client.test/client.json"},
            {"redirect_uris": ["https://client.test/other"]},
            {"token_endpoint_auth_method": "client_secret_basic"},
            {"client_name": None},
            {"more": "x" * limit("app.tools.oauth_clients.MAX_DOCUMENT_BYTES")},
        ):
            changes.clear()
            changes.update(wrong)
            assert decide(local, query).status_code == 400, wrong
        assert "https URL" in decide(local, query | {"client_id": url.replace("https", "http")}).text


def test_on_a_local_server_too_consent_needs_a_sign_in(tmp_path):
    with serving(Settings(home=tmp_path)) as local:
        query, browser = request_of(local)[1], local.client()
        csrf = browser.get("/").text.partition('name="csrf" value="')[2].partition('"')[0]
        asked = browser.get("/oauth/authorize", params=query)
        approved = browser.post("/oauth/authorize", params=query, data={"csrf": csrf, "approve": "true"})

    assert csrf and all(answer.headers["location"].startswith("/login?") for answer in (asked, approved))


@pytest.mark.parametrize(
    "change",
    [
        {"redirect_uri": "https://elsewhere.test/"},
        {"client_id": "unknown"},
        {"code_challenge": "", "code_challenge_method": ""},
        {"code_challenge_method": "plain"},
        {"code_challenge_method": ""},
        {"response_type": "token"},
        {"resource": "https://elsewhere.test/mcp/v1"},
    ],
)
def test_a_bad_request_is_shown_and_not_sent_on(server, change):
    answer = decide(server, request_of(server)[1] | change)

    assert answer.status_code == 400 and "location" not in answer.headers


@pytest.mark.parametrize("uri", ["javascript:alert(1)", "http://client.test/", "https://a.test/#x", "https://a@b/", 7])
def test_an_unsafe_redirect_is_not_registered(server, uri):
    answer = server.client().post("/oauth/register", json={"redirect_uris": [uri]})

    assert (answer.status_code, answer.json()["error"]) == (400, "invalid_redirect_uri")


def test_a_browser_follows_the_approval_to_the_client(server, new_page):  # noqa: F811
    with listening(lambda request: (200, {}, b"back")) as (url, seen):
        _, query = request_of(server, url, client_name="<img src=x onerror=alert(1)>")
        page = new_page()
        page.goto(account.sign_in_link(server.owner("browser@example.com")))
        page.goto(str(server.client().build_request("GET", "/oauth/authorize", params=query).url))
        assert "<img src=x" in page.inner_text("main")
        page.get_by_role("button", name="Approve").click()
        page.wait_for_url(f"{url}/**")

    assert "code=" in seen[0].path
