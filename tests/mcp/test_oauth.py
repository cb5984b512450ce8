"""The MCP authorization flow."""

from urllib.parse import parse_qsl, urlsplit

import pytest
from anyio import to_thread
from authlib.oauth2.rfc7636 import create_s256_code_challenge
from mcp.client.oauth import BrowserAuth

from app.tools import account
from tests.mcp.clients import python_client
from tests.service.harness import listening, ok
from tests.service.test_browser import chromium, new_page  # noqa: F401

BACK = "https://client.test/back"
VERIFIER = "v" * 50


def test_the_official_client_gets_a_key_that_its_owner_can_revoke(server):
    browser, csrf = server.browser("oauth@example.com")

    def approve(url):
        page = browser.get(url, follow_redirects=True)
        assert "An Editor" in page.text
        browser.get(browser.post(page.url, data={"csrf": csrf, "approve": "true"}).headers["location"])

    async def open_url(url):
        await to_thread.run_sync(approve, url)

    with python_client({"url": f"{server.url}/mcp/v1"}, auth=BrowserAuth("An Editor", open_url=open_url)) as agent:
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
    assert back["state"] == "a&b" and ok(server.client(key).get("/api/account"))["email"] == "consent@example.com"
    assert exchange(back["code"]).json()["error"] == "invalid_grant"
    assert returned(decide(server, query, "false"))["error"] == "access_denied"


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
