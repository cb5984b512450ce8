"""Calls that apps often get wrong, and that the providers refuse."""

import time

import pytest
import stripe

from app.providers.stripe.shapes import NEWEST
from tests.providers.harness import SAM, Caller, twin_of

URL = "https://app.example.com/done"
ON = {"enabled": True}
KNOWN = {"customer": "the customer"}


def line(product=None, **more):
    price = {"currency": "usd", "unit_amount": 900, "product_data": {"name": "Pro"} | (product or {})}
    return [{"price_data": price | more, "quantity": 1}]


PAY = {"mode": "payment", "success_url": URL, "line_items": line()}
PLAN = PAY | {"mode": "subscription", "line_items": line(recurring={"interval": "month"})}
SAVE = {"mode": "setup", "success_url": URL, "currency": "usd"}
EMBED = PAY | {"success_url": None, "ui_mode": "embedded_page", "return_url": URL}
INTENT = {"amount": 900, "currency": "usd", "automatic_payment_methods": ON}
SUBSCRIBE = KNOWN | {"items": [{"price": "price_pro"}], "trial_period_days": 7}
CHECKOUT, PORTAL = "checkout/sessions", "billing_portal/sessions"


@pytest.mark.parametrize(
    ("path", "accepted", "mistake", "said"),
    [
        (CHECKOUT, PLAN, {"customer_creation": "if_required"}, "only be used in `payment` mode"),
        (CHECKOUT, PAY | {"customer_creation": "always"}, KNOWN, "customer, customer_creation"),
        (CHECKOUT, PLAN | {"invoice_creation": {"enabled": False}}, {"invoice_creation": ON}, "invoice creation"),
        (CHECKOUT, PAY, {"payment_method_collection": "always"}, "recurring prices"),
        (CHECKOUT, PAY | KNOWN | {"customer_update": {"name": "auto"}}, {"customer": None}, "`customer_update` can"),
        (CHECKOUT, PAY | {"tax_id_collection": ON}, KNOWN, "Tax ID collection"),
        (
            CHECKOUT,
            PAY | KNOWN | {"automatic_tax": ON, "customer_update": {"address": "auto"}},
            {"customer_update": None},
            "valid address",
        ),
        (CHECKOUT, EMBED, {"cancel_url": URL}, "`cancel_url` is not supported"),
        (CHECKOUT, EMBED, {"ui_mode": "embedded"}, "Use `embedded_page`"),
        (CHECKOUT, EMBED, {"redirect_on_completion": "never"}, "`return_url`"),
        (CHECKOUT, SAVE, {"line_items": line()}, "`line_items` in `setup`"),
        (CHECKOUT, SAVE, {"currency": None}, "param: currency"),
        (CHECKOUT, PLAN, {"subscription_data": {"trial_period_days": 0}}, "days is 1"),
        (CHECKOUT, PLAN, {"subscription_data": {"trial_end": int(time.time()) + 86_400}}, "at least 2 days"),
        (CHECKOUT, PLAN, {"subscription_data": {"cancel_at_period_end": True}}, "unknown parameter: subscription_"),
        (CHECKOUT, PAY, {"line_items": line({"image": URL})}, r"unknown parameter: line_items\[0\]"),
        (CHECKOUT, PAY, {"line_items": line({"description": ""})}, "empty string"),
        (CHECKOUT, PAY | {"discounts": [{"coupon": "SPRING"}]}, {"allow_promotion_codes": False}, "only specify one"),
        (CHECKOUT, PAY | {"locale": "nb"}, {"locale": "no"}, "Invalid locale"),
        (PORTAL, KNOWN | {"locale": "en-AU"}, {"locale": "en-US"}, "Invalid locale"),
        (PORTAL, KNOWN, {"flow_data": {"subscription_cancel": {"subscription": "sub_1"}}}, r"flow_data\[type\]"),
        (PORTAL, KNOWN, {"flow_data": {"type": "subscription_update"}}, r"flow_data\[subscription_update\]"),
        ("payment_intents", INTENT, {"confirmation_method": "manual"}, "only specify one"),
        ("payment_intents", INTENT, {"payment_method_types": ["card"]}, "cannot enable"),
        ("customers", {}, {"shipping": {"address": {"line1": "1 Main St"}}}, r"shipping\[name\]"),
        ("invoiceitems", KNOWN | {"amount": 900}, {"quantity": 2}, "amount, quantity"),
        ("subscriptions", SUBSCRIBE, {"days_until_due": 30}, "send_invoice"),
        ("subscriptions", SUBSCRIBE | {"trial_from_plan": True}, {"trial_end": "now"}, "trial_from_plan"),
        (
            "subscriptions/{}",
            {"cancel_at_period_end": True, "cancellation_details": {"comment": "Too dear"}},
            {"cancel_at_period_end": False},
            "set to cancel",
        ),
    ],
)
def test_stripe(serve, path, accepted, mistake, said):
    twin, url = serve("stripe")
    client = stripe.StripeClient(twin.api_key, base_addresses={"api": url}, stripe_version=NEWEST)
    price = client.v1.prices.create(PLAN["line_items"][0]["price_data"])
    client.v1.coupons.create({"id": "SPRING", "percent_off": 10})
    real = {"customer": client.v1.customers.create().id, "items": [{"price": price.id}]}
    path = path.format(client.v1.subscriptions.create(SUBSCRIBE | real).id)

    def post(values):
        client.raw_request("post", f"/v1/{path}", **values | {name: real[name] for name in real if values.get(name)})

    with pytest.raises(stripe.InvalidRequestError, match=said) as refused:
        post(accepted | mistake)
    assert refused.value.http_status == 400
    post(accepted)


@pytest.mark.parametrize(
    ("mistake", "code"),
    [
        ({"subject": "Two\nlines"}, "validation_error"),
        ({"to": ["zoë@example.com"]}, "validation_error"),
        ({"attachments": [{"filename": "receipt.pdf"}]}, "invalid_attachment"),
    ],
)
def test_resend(serve, monkeypatch, mistake, code):
    import resend

    twin, url = serve("resend")
    monkeypatch.setattr(resend, "api_url", url)
    monkeypatch.setattr(resend, "api_key", twin.api_key)
    mail = {"from": "Café <shop@example.com>", "to": [SAM.email], "subject": "Receipt", "text": "Thanks"}
    with pytest.raises(resend.exceptions.ResendError) as refused:
        resend.Emails.send(mail | mistake)

    assert (int(refused.value.code), refused.value.error_type) == (422, code)
    assert resend.Emails.send(mail)["id"]


@pytest.mark.parametrize("name", ["public_metadata", "private_metadata"])
def test_clerk_limits_metadata(serve, name):
    from clerk_backend_api import Clerk, models

    twin, url = serve("clerk")
    users = Clerk(bearer_auth=twin.api_key, server_url=f"{url}/v1").users
    user = users.create(email_address=[SAM.email], **{name: {"a": "x" * 5000}})
    with pytest.raises(models.ClerkErrors) as refused:
        users.update_metadata(user_id=user.id, **{name: {"b": "x" * 5000}})

    assert refused.value.data.errors[0].code == "form_param_exceeds_allowed_size"
    assert getattr(users.get(user_id=user.id), name).keys() == {"a"}


def test_paddle_invoices_in_three_currencies():
    call = Caller(twin_of("paddle", lenient=True))
    invoice = {
        "items": [{"price_id": "pri_seat", "quantity": 1}],
        "collection_mode": "manual",
        "billing_details": {"payment_terms": {"interval": "day", "frequency": 14}},
    }
    refused = call("POST /transactions", invoice | {"currency_code": "CAD"}, expect=400)

    assert refused["error"]["code"] == "transaction_currency_code_not_valid_for_manual"
    call("POST /transactions", invoice | {"currency_code": "USD"})
