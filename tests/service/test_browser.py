"""The dashboard, receipts and pay pages in Chromium."""

import shutil
from dataclasses import replace

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.service.harness import UPLOAD, call, listening, ok, serving, until
from tests.service.identity_provider import identity_provider
from tests.service.reports import MARKUP

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def chromium():
    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not path:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=["--disable-background-networking"])
        yield browser
        browser.close()


@pytest.fixture
def new_page(chromium):
    """Pages with cookies of their own. A script error, a CSP violation or a dialog fails the test."""
    problems, pages = [], []

    def opened(**options):
        pages.append(page := chromium.new_page(**options))
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: problems.append(error))
        page.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda message: "Content Security" in message.text and problems.append(message.text))
        return page

    yield opened
    for page in pages:
        page.close()
    assert problems == []


def shows_markup_as_text(page):
    return MARKUP in page.text_content("main") and page.locator("main script, main img").count() == 0


def test_from_sign_in_to_a_shared_receipt(embedded, engine, new_page):
    with identity_provider() as (_, settings), serving(replace(embedded, **settings), hosted=True) as server:
        page = new_page()
        page.goto(f"{server.url}/keys")
        page.get_by_role("link", name="Continue with single sign-on").click()
        page.get_by_role("link", name="Allow").click()
        page.get_by_label("Name").fill("laptop")
        page.keyboard.press("Enter")
        api = server.client(page.text_content("#new-key pre"))

        code = ok(server.client().post("/api/auth/device/code", json={"client_name": "<b>editor</b>"}))
        page.goto(code["verification_uri_complete"])
        expect(page.get_by_text("<b>editor</b>")).to_be_visible()
        page.get_by_role("button", name="Approve").click()
        expect(page.get_by_role("heading", name="Device approved")).to_be_visible()
        assert ok(server.client().post("/api/auth/device/token", json=code))["email"] == "ada@example.com"

        engine.go.clear()
        page.goto(f"{server.url}/runs")
        ok(api.post("/api/proofs", json=UPLOAD | {"bug": MARKUP}))
        page.get_by_role("link", name=MARKUP).click()
        expect(page.locator("[aria-current=step]")).to_have_text("Boot")
        assert shows_markup_as_text(page)
        engine.go.set()
        expect(page.get_by_role("heading", name="Proven")).to_be_visible()
        page.get_by_role("button", name="Publish with the diff").click()
        expect(page.get_by_text("sees all of this receipt")).to_be_visible()

        phone = new_page(viewport={"width": 360, "height": 740}, color_scheme="dark")
        phone.goto(page.url)
        expect(phone.get_by_text("emails sent: 2 → 1")).to_be_in_viewport()
        assert shows_markup_as_text(phone) and MARKUP in phone.text_content(".diff")
        assert phone.get_by_role("button").count() == 0
        assert phone.evaluate("document.documentElement.scrollWidth") == 360


def test_a_checkout_is_paid_in_a_browser_and_shows_on_the_sandboxs_page(local, new_page):
    with listening(lambda _: (200, {"content-type": "text/html"}, b"Thank you")) as (app_url, seen):
        page = new_page()
        page.goto(f"{local.url}/sandboxes")
        page.get_by_role("button", name="New sandbox").click()
        page.get_by_label("Webhook URL").fill(f"{app_url}/hook")
        page.get_by_role("button", name="Add endpoint").click()
        expect(page.get_by_role("button", name="Remove")).to_be_visible()
        sandbox = ok(local.client().get(f"/api/sandboxes/{page.url.split('/')[-1].partition('#')[0]}"))
        price = {"[currency]": "usd", "[unit_amount]": 500, "[product_data][name]": MARKUP}
        order = {f"line_items[0][price_data]{name}": value for name, value in price.items()}
        order |= {"line_items[0][quantity]": 1, "mode": "payment", "customer_email": "ada@example.com"}
        session = ok(call(sandbox, "POST", "/v1/checkout/sessions", data=order | {"success_url": f"{app_url}/done"}))

        buyer = new_page()
        buyer.goto(session["url"])
        assert MARKUP in buyer.text_content("body")
        buyer.get_by_role("button", name="Pay").first.click()
        buyer.wait_for_url(f"{app_url}/done")
        until(lambda: any(b"checkout.session.completed" in request.body for request in seen))
        expect(page.locator("#deliveries").get_by_text("checkout.session.completed")).to_be_visible()
        assert page.locator("main script, main img").count() == 0


def test_a_story_is_played_from_the_sandboxs_page(local, new_page):
    page = new_page()
    page.goto(f"{local.url}/sandboxes/{ok(local.client().post('/api/sandboxes', json={'spec': 'stripe'}))['id']}")
    page.get_by_text("Make something happen").click()
    page.get_by_text("payments.start").click()
    order = page.get_by_label("order (optional)")
    order.fill('{"quantity": 0}')
    order.press("Enter")
    expect(page.get_by_text("can't take this order.quantity")).to_be_visible()
    expect(order).to_have_value('{"quantity": 0}')
    order.fill('{"quantity": 2}')
    order.press("Enter")
    expect(page.get_by_text("Played payments.start")).to_contain_text("cs_test_")
    expect(page.locator("#events").get_by_text("customer.created").first).to_be_visible()
