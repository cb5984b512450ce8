"""Forms as people use them in Chromium: twice, backwards, too late, and with mistakes."""

import re

import pytest
from playwright.sync_api import expect

from app.tools import account
from app.tools.context import Context
from tests.mcp.support import together
from tests.service.harness import ok, serving
from tests.service.test_browser import chromium, new_page  # noqa: F401

ADA = "ada@example.com"


@pytest.fixture
def page(hosted, new_page):  # noqa: F811
    page = new_page()
    page.goto(account.sign_in_link(hosted.owner(ADA)))
    return page


def press(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name, exact=True).first.click()


def press_twice(page, name):
    """The second click comes after the server has acted on the first, whose answer the browser then never uses."""
    with page.expect_navigation():
        page.get_by_role("button", name=name, exact=True).evaluate(
            """async (button) => {
              const body = new URLSearchParams(new FormData(button.form, button));
              await fetch(button.form.action, { method: "POST", body, redirect: "manual" });
              button.click();
            }"""
        )


def test_a_double_click_a_reload_and_back_make_one_key_and_one_sandbox(hosted, page):
    page.goto(f"{hosted.url}/keys")
    page.get_by_label("Name").fill("👩‍💻 laptop 🫨")
    press_twice(page, "Make a key")
    api = hosted.client(secret := page.text_content("#new-key pre"))
    page.reload()
    expect(page.locator("#new-key")).to_have_count(0)
    page.goto(f"{hosted.url}/sandboxes")
    page.get_by_label("Name").fill("   ")
    press_twice(page, "New sandbox")
    expect(page.get_by_role("heading", level=1)).to_have_text("Stripe")
    page.reload()
    for path in ("/sandboxes", "/keys"):
        page.go_back()
        expect(page).to_have_url(hosted.url + path)

    assert [key["name"] for key in ok(api.get("/api/keys"))] == ["👩‍💻 laptop 🫨"]
    assert len(ok(api.get("/api/sandboxes"))) == 1
    assert not any(secret.encode() in file.read_bytes() for file in hosted.backend.settings.home.glob("*.db*"))


def test_copies_of_a_form_that_arrive_together_are_carried_out_once(settings):
    with serving(settings, hosted=True) as server:
        browser, csrf = server.browser(ADA)
        form = {"csrf": csrf, "once": "1", "spec": "stripe"}
        answers = together(*[lambda: browser.post("/sandboxes", data=form)] * 6)
        assert len({answer.headers["location"] for answer in answers}) == 1
        assert len(ok(server.account(ADA).get("/api/sandboxes"))) == 1


def test_a_waiting_code_outlasts_the_sign_in_and_its_approval_a_reload(hosted, new_page):  # noqa: F811
    for how in ("opened", "pasted"):
        code, page = ok(hosted.client().post("/api/auth/device/code", json={})), new_page()
        page.goto(code["verification_uri_complete"])
        if how == "opened":
            page.goto(account.sign_in_link(hosted.owner(ADA)))
        else:
            for link in ("a used link", account.sign_in_link(hosted.owner(ADA))):
                page.get_by_label("Sign-in link").fill(link)
                press(page, "Sign in")
        expect(page.get_by_text(code["user_code"])).to_be_visible()
        press_twice(page, "Approve")
        assert ok(hosted.client().post("/api/auth/device/token", json=code))["email"] == ADA
        page.reload()
        expect(page.get_by_role("heading", name="Device approved")).to_be_visible()
    page.goto(f"{hosted.url}/device?code=WRNG-CODE")
    expect(page.get_by_role("textbox")).to_have_value("WRNG-CODE")
    assert "`" not in page.inner_text("main") and page.locator("[role=alert] code").count() == 1


def test_a_stale_form_comes_back_fresh_with_its_input(local, new_page, monkeypatch):  # noqa: F811
    page = new_page()
    page.goto(f"{local.url}/sandboxes")
    page.get_by_label("Name").fill("Café")
    page.get_by_label("Provider").select_option("paddle")
    monkeypatch.setattr("app.web.visitors._PROCESS_SECRET", "after a restart")
    press(page, "New sandbox")
    expect(page.get_by_role("alert")).to_contain_text("out of date")
    press(page, "New sandbox")

    assert [(one["name"], one["spec"]) for one in ok(local.client().get("/api/sandboxes"))] == [("Café", "paddle")]


def test_a_mistake_is_shown_beside_its_input_in_plain_words(hosted, page):
    sandbox = ok(hosted.account(ADA).post("/api/sandboxes", json={"spec": "stripe"}))
    for path, label, button, typed, said in (
        ("/keys", "Name", "Make a key", "x" * 81, "1 to 80 characters"),
        ("/sandboxes", "Name", "New sandbox", "x" * 201, "The name is too long."),
        (f"/sandboxes/{sandbox['id']}", "Webhook URL", "Add endpoint", "http://127.0.0.1:9/hook", "non-public"),
        ("/account", "Type delete", "Delete", "yes", "Nothing was deleted"),
    ):
        page.goto(hosted.url + path)
        page.get_by_label(label).fill(typed)
        press(page, button)
        expect(page.get_by_role("alert")).to_contain_text(said)
        expect(page.get_by_role("alert")).to_be_in_viewport()
        expect(page.get_by_label(label)).to_have_value(typed)
        assert not re.search(r"`|[a-z](Error|Exception)|openapi", page.get_by_role("alert").inner_text())
    for path in ("/nowhere", "/runs?before=soon", "/login/link?token=used", "/login/oidc/callback"):
        page.goto(hosted.url + path)
        assert not re.search(r"`|[a-z](Error|Exception)|openapi", page.inner_text("main"))


def test_deleting_asks_first_and_says_what_happened(hosted, page):
    api = hosted.account(ADA)
    run = ok(api.post("/api/mcp/quickrun/stripe/accept_payment", json={}))
    page.goto(run["receipt_url"])
    expect(page.get_by_role("button", name="Yes, delete for good")).to_be_hidden()
    page.get_by_text("Delete…").click()
    assert len(ok(api.get("/api/runs"))) == 1
    press(page, "Yes, delete for good")
    expect(page.get_by_role("status")).to_contain_text("receipt are deleted")
    page.goto(f"{hosted.url}/account")
    page.get_by_label("Type delete").fill("Delete")
    press_twice(page, "Delete")

    expect(page.get_by_role("status")).to_contain_text("Your account is deleted")
    assert api.get("/api/runs").status_code == 401


def test_a_form_sent_after_the_session_ended_leads_back_through_the_sign_in(hosted, page):
    page.goto(f"{hosted.url}/account")
    page.get_by_label("Type delete").fill("delete")
    page.context.clear_cookies()
    press(page, "Delete")
    expect(page.get_by_role("alert")).to_contain_text("nothing was done")
    page.goto(account.sign_in_link(account.act_as(Context(hosted.backend), ADA)))
    expect(page).to_have_url(f"{hosted.url}/account")
