"""The pay pages, in a real browser."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from app.twin.stories import Order, Payments
from tests.providers.harness import SAM, Caller, types

NASTY = "<script>alert(1)</script> & Mug"


@pytest.fixture(scope="module")
def page():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not chromium:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        expect.set_options(timeout=30_000)
        yield browser.new_page()
        browser.close()


def press(page, label):
    page.get_by_role("button", name=label).click()


def caller(twin, url):
    twin.configure(base_url=url)
    return Caller(twin)


def test_a_stripe_checkout_survives_a_decline_and_a_failed_challenge(page, serve):
    twin, url = serve("stripe")
    call = caller(twin, url)
    item = {"quantity": 2, "price_data": {"currency": "eur", "unit_amount": 1250, "product_data": {"name": NASTY}}}
    session = call(
        "POST /v1/checkout/sessions",
        mode="payment",
        line_items=[item],
        success_url=url + "/c/pay/{CHECKOUT_SESSION_ID}?done",
    )
    page.goto(session["url"])
    expect(page.locator("td").first).to_have_text(f"2 × {NASTY}")

    page.get_by_label("Test card number").fill("4242 4242 4242 4241")
    press(page, "Pay €25.00")
    expect(page.get_by_role("alert")).to_have_text("Your card number is incorrect.")
    press(page, "insufficient funds")
    expect(page.get_by_role("alert")).to_have_text("Your card has insufficient funds.")
    expect(page.get_by_label("Test card number")).to_have_value("")
    press(page, "3-D Secure")
    press(page, "Fail authentication")
    expect(page.get_by_role("alert")).to_contain_text("failed authentication")
    assert "checkout.session.completed" not in types(twin)
    press(page, "3-D Secure")
    press(page, "Complete authentication")

    expect(page).to_have_url(f"{url}/c/pay/{session['id']}?done")
    assert call(f"GET /v1/checkout/sessions/{session['id']}")["payment_status"] == "paid"
    page.goto(call("GET /v1/charges")["data"][0]["receipt_url"])
    expect(page.locator("tfoot")).to_have_text("Amount paid€25.00")
    typed = next(entry for entry in twin.ledger() if entry.operation == "pages.checkout.pay")
    assert typed.params["number"] == "************4241" and b"4242" not in typed.request.body


def test_a_link_shows_its_interval_and_trial_and_takes_a_promotion_code(page, serve):
    twin, url = serve("stripe")
    call = caller(twin, url)
    every = {"interval": "month", "interval_count": 3}
    price = call("POST /v1/prices", currency="kwd", unit_amount=12500, recurring=every, product_data={"name": "Pro"})
    coupon = {"type": "coupon", "coupon": call("POST /v1/coupons", percent_off=10)["id"]}
    call("POST /v1/promotion_codes", promotion=coupon, code="TEN")
    terms = {"subscription_data": {"trial_period_days": 14}, "allow_promotion_codes": True}
    link = call("POST /v1/payment_links", line_items=[{"price": price["id"], "quantity": 1}], **terms)

    page.goto(link["url"] + "?client_reference_id=u1")
    expect(page.locator("tr")).to_have_text(
        ["1 × Pro12.500 KWD every 3 months", "Free trial14 days", "Total due today0.000 KWD"]
    )
    page.get_by_label("Promotion code").fill("nine")
    press(page, "Subscribe")
    expect(page.get_by_role("alert")).to_have_text("This promotion code is invalid.")
    page.get_by_label("Promotion code").fill("ten")
    press(page, "Succeeds")
    expect(page.get_by_text("This checkout is complete.")).to_be_visible()
    [session] = call("GET /v1/checkout/sessions", payment_link=link["id"])["data"]
    assert session["client_reference_id"] == "u1" and session["discounts"][0]["coupon"] == coupon["coupon"]


def test_a_seller_is_onboarded_once_by_a_link(page, serve):
    twin, url = serve("stripe")
    call = caller(twin, url)
    seller = call("POST /v1/accounts", type="express")["id"]
    urls = {"refresh_url": f"{url}/b/again", "return_url": f"{url}/express/{seller}"}
    link = call("POST /v1/account_links", account=seller, type="account_onboarding", **urls)["url"]
    page.goto(link)
    press(page, "Submit details")
    expect(page).to_have_url(urls["return_url"])
    assert call(f"GET /v1/accounts/{seller}")["payouts_enabled"] and types(twin) == ["account.updated"]
    page.goto(link)
    expect(page).to_have_url(urls["refresh_url"])


def test_the_billing_portal_changes_a_subscription_and_the_invoice_page_takes_payment(page, serve):
    twin, url = serve("stripe")
    call = caller(twin, url)
    customer = call("POST /v1/customers", email=SAM.email)["id"]
    price = call(
        "POST /v1/prices",
        currency="usd",
        unit_amount=900,
        recurring={"interval": "month"},
        product_data={"name": "Pro"},
    )
    made = call(
        "POST /v1/subscriptions",
        customer=customer,
        items=[{"price": price["id"]}],
        payment_behavior="default_incomplete",
    )
    page.goto(call(f"GET /v1/invoices/{made['latest_invoice']}")["hosted_invoice_url"])
    press(page, "Pay $9.00")
    expect(page.get_by_text("This invoice is paid.")).to_be_visible()
    page.goto(call("POST /v1/billing_portal/sessions", customer=customer, return_url="javascript://%0aalert(1)")["url"])
    page.get_by_label("Quantity").fill("0")
    press(page, "Update quantity")
    expect(page.get_by_role("alert")).to_contain_text("greater than or equal to 1")
    page.get_by_role("link", name="Go back").click()
    page.get_by_label("Quantity").fill("4")
    press(page, "Update quantity")
    expect(page.get_by_text("$36.00")).to_be_visible()
    press(page, "Cancel at period end")

    expect(page.get_by_text("Ends on")).to_be_visible()
    assert page.locator("a").count() == 0
    subscription = call(f"GET /v1/subscriptions/{made['id']}")
    assert (subscription["status"], subscription["quantity"]) == ("active", 4) and subscription["cancel_at"]


def test_a_paddle_checkout_and_portal(page, serve):
    twin, url = serve("paddle")
    call = caller(twin, url)
    twin.story(Payments).start(Order(SAM, "subscription", price="pri_pro"))
    page.goto(call("POST /transactions", items=[{"price_id": "pri_pro", "quantity": 1}])["data"]["checkout"]["url"])
    press(page, "Is declined")
    expect(page.get_by_role("alert")).to_be_visible()
    press(page, "3-D Secure")
    press(page, "Complete authentication")
    expect(page.get_by_role("heading")).to_have_text("Payment complete")
    page.goto(call("GET /subscriptions")["data"][0]["management_urls"]["cancel"])
    press(page, "Cancel at period end")

    expect(page.get_by_text("Will cancel on")).to_be_visible()
    assert call("GET /subscriptions")["data"][0]["scheduled_change"]["action"] == "cancel"
