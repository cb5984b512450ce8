"""What a verdict can turn on, each with the source that says so."""

import json

import pytest

from app import providers
from app.twin.faults import Fault
from app.twin.stories import Catalogue, Identity, Messages, Order, Payments, StoryError, Subscriptions
from app.twin.timing import DAY, HOUR, from_iso, iso
from app.twin.wire import Request
from tests.providers.harness import HOOK, SAM, START, Caller, twin_of, types

ACACIA, BASIL, CLOVER = "2025-02-24.acacia", "2025-03-31.basil", "2025-09-30.clover"
PAYMENT = {"amount": 2000, "currency": "usd", "payment_method": "pm_card_visa", "confirm": True}
CARDS_ONLY = {"automatic_payment_methods": {"enabled": True, "allow_redirects": "never"}}


class Shop:
    def __init__(self, version=None, lenient=True):
        self.twin = twin_of("stripe", lenient=lenient, now=lambda: START)
        self.twin.api_version = version or self.twin.api_version
        self.call = Caller(self.twin)
        self.payments, self.subscriptions = self.twin.story(Payments), self.twin.story(Subscriptions)

    def session(self, mode="payment", amount=2000, item=None, **more):
        price = {"currency": "usd", "unit_amount": amount, "product_data": {"name": "Pro"}}
        price |= {"recurring": {"interval": "month"}} if mode == "subscription" else {}
        items = [{"price_data": price, "quantity": 1} | (item or {})]
        made = self.call("POST /v1/checkout/sessions", mode=mode, line_items=items, success_url=HOOK, **more)
        return self.payments.purchase(made["id"])

    def bought(self, *given, **more):
        purchase = self.session(*given, **more)
        self.payments.pay(purchase, SAM)
        return purchase

    def read(self, purchase, *expand):
        return self.call(f"GET /v1/checkout/sessions/{purchase.id}", expand=list(expand))

    def told(self, prefix):
        return [event.payload for event in self.twin.events() if event.type.startswith(prefix)]


@pytest.mark.parametrize(
    ("name", "url", "failure", "retried"),
    [
        # docs.github.com, "Handling failed webhook deliveries": no automatic redelivery.
        ("github", HOOK, {"status": 500}, False),
        ("github", HOOK, {"status": None}, False),
        # twilio.com/docs, "Webhooks: connection overrides": by default one retry, on a failure to connect.
        ("twilio", HOOK, {"status": 500}, False),
        ("twilio", HOOK, {"status": None, "timed_out": True}, False),
        ("twilio", HOOK, {"status": None}, True),
        ("twilio", HOOK + "#rp=5xx,rt", {"status": None, "timed_out": True}, True),
        *(
            (name, HOOK, {"status": 500}, True)
            for name in ("stripe", "paddle", "clerk", "resend", "agentmail", "surge")
        ),
    ],
)
def test_who_sends_a_failed_webhook_again(name, url, failure, retried):
    assert (providers.load(name).retry_gap(url, 1, **failure) is not None) == retried


def test_paddle_counts_only_a_200_within_five_seconds():
    """developer.paddle.com, "Handle webhook delivery"."""
    paddle = providers.load("paddle")
    assert [paddle.acknowledged(status) for status in (200, 202, 204)] == [True, False, False]
    assert paddle.webhook_timeout == 5


@pytest.mark.parametrize(("version", "statuses"), [(ACACIA, ["incomplete", "active"]), (BASIL, ["active"])])
def test_before_basil_a_checkout_subscription_starts_incomplete_within_one_second(version, statuses):
    """Stripe's changelog for basil: Checkout now creates the subscription after the payment."""
    shop = Shop(version)
    shop.bought("subscription")
    told = shop.told("customer.subscription.")
    assert [one["data"]["object"]["status"] for one in told] == statuses and len({one["created"] for one in told}) == 1


def test_a_renewal_is_charged_an_hour_after_its_draft_and_other_customers_keep_their_time():
    """docs.stripe.com/billing/subscriptions/webhooks."""
    shop = Shop()
    shop.subscriptions.renew(shop.bought("subscription"), paid=False)
    drafted, failed = (shop.told(kind)[-1]["created"] for kind in ("invoice.created", "invoice.payment_failed"))
    renewed, overdue = (one["created"] for one in shop.told("customer.subscription.updated"))
    assert failed - drafted == overdue - renewed == HOUR
    shop.bought()
    assert shop.told("checkout.session.completed")[-1]["created"] < START + 60


def test_a_trial_is_paid_and_a_free_order_makes_a_customer():
    """docs.stripe.com/payments/checkout/no-cost-orders, and stripe/stripe-ios#7135 for the free order's status."""
    shop = Shop()
    trial = shop.read(shop.bought("subscription", subscription_data={"trial_period_days": 7}))
    assert (trial["payment_status"], trial["amount_total"]) == ("paid", 0)
    free = shop.session(allow_promotion_codes=True)
    shop.payments.pay(free, SAM, coupon=100)
    session = shop.read(free)
    assert (session["payment_status"], session["payment_intent"]) == ("no_payment_required", None) and session[
        "customer"
    ]
    assert shop.read(shop.bought())["customer"] is None
    with pytest.raises(StoryError):
        shop.payments.pay(shop.session(), SAM, coupon=10)


@pytest.mark.parametrize(("version", "mode", "flag"), [(BASIL, "classic", True), (CLOVER, "flexible", False)])
def test_a_portal_cancellation_in_flexible_mode_sets_only_cancel_at(version, mode, flag):
    """docs.stripe.com/billing/subscriptions/billing-mode/compare."""
    shop = Shop(version)
    shop.subscriptions.give_notice(shop.bought("subscription"))
    ending = shop.told("customer.subscription.updated")[-1]["data"]["object"]
    assert (ending["billing_mode"]["type"], ending["cancel_at_period_end"]) == (mode, flag)
    assert ending["cancel_at"] == ending["items"]["data"][0]["current_period_end"]


@pytest.mark.parametrize(("version", "late"), [("2023-10-16", False), ("2024-04-10", True)])
def test_the_balance_transaction_comes_with_charge_updated(version, late):
    """stripe/stripe-dotnet#2914."""
    shop = Shop(version)
    intent = shop.call("POST /v1/payment_intents", **PAYMENT, **CARDS_ONLY, expand=["latest_charge"])
    booked = [bool(one["data"]["object"]["balance_transaction"]) for one in shop.told("charge.")]
    assert booked == ([False, True] if late else [True])
    assert (intent["latest_charge"]["balance_transaction"] is None) == late
    assert shop.call("GET /v1/charges")["data"][0]["balance_transaction"]


@pytest.mark.parametrize(
    ("version", "more", "status"),
    [
        (BASIL, {}, 400),
        (BASIL, CARDS_ONLY, 200),
        (BASIL, {"return_url": HOOK}, 200),
        (BASIL, {"off_session": True}, 200),
        (BASIL, {"payment_method_types": ["card"]}, 200),
        ("2022-11-15", {}, 200),
    ],
)
def test_confirming_with_redirect_methods_needs_a_return_url(version, more, status):
    """Stripe's changelog for 2023-08-16, and `allow_redirects` in its SDK."""
    shop = Shop(version)
    shop.call("POST /v1/payment_intents", **PAYMENT, **more, expect=status)
    assert shop.twin.ledger()[-1].malformed == (status == 400)


def test_a_session_is_paid_only_by_a_method_that_it_lists():
    shop = Shop()
    with pytest.raises(StoryError):
        shop.payments.pay(shop.session(payment_method_types=["card"]), SAM, "delayed")
    debit = shop.bought(payment_method_types=["us_bank_account"])
    assert shop.told("checkout.session.completed")[0]["data"]["object"]["payment_status"] == "unpaid"
    assert shop.payments.standing(debit).status == "paid"
    shop.call("POST /v1/payment_intents", **PAYMENT, payment_method_types=["sepa_debit"], expect=400)


def test_a_bare_buyer_leaves_null_what_the_page_does_not_ask_for():
    shop = Shop()
    bare, asked = shop.session(), shop.session(shipping_address_collection={"allowed_countries": ["DE"]})
    for purchase in (bare, asked):
        shop.payments.pay(purchase, SAM, bare=True)
    assert [shop.read(bare)["customer_details"][name] for name in ("name", "address", "phone")] == [None] * 3
    assert shop.read(asked, "payment_intent")["payment_intent"]["shipping"]["address"]["country"] == "DE"


def test_a_resumed_subscription_is_active_only_once_its_invoice_is_paid():
    """The description of `resume` in Stripe's SDK."""
    shop = Shop()
    customer, price = shop.call("POST /v1/customers")["id"], shop.twin.story(Catalogue).add_price(recurring=True)
    pausing = {"trial_period_days": 1, "trial_settings": {"end_behavior": {"missing_payment_method": "pause"}}}
    made = shop.call("POST /v1/subscriptions", customer=customer, items=[{"price": price}], **pausing)
    shop.twin.advance(2 * DAY)
    left = shop.call(f"POST /v1/subscriptions/{made['id']}/resume")
    shop.twin.advance(DAY)
    assert left["status"] == "paused" and shop.call(f"GET /v1/invoices/{left['latest_invoice']}")["status"] == "void"
    shop.call(f"POST /v1/subscriptions/{made['id']}/resume")
    assert not shop.told("customer.subscription.resumed")
    shop.payments.pay(shop.payments.purchase(made["id"]), SAM)
    assert shop.told("customer.subscription.resumed")[0]["data"]["object"]["status"] == "active"


def test_a_500_is_replayed_under_its_idempotency_key():
    """docs.stripe.com/api/idempotent_requests."""
    shop = Shop()
    shop.twin.arm(Fault("server_error"))
    for key, status in (("a", 500), ("a", 500), ("b", 200)):
        shop.call("POST /v1/customers", headers={"idempotency-key": key}, expect=status)
    assert [(one.replayed, one.fault) for one in shop.twin.ledger()[1:]] == [(True, "server_error"), (False, None)]


def test_tax_shipping_and_a_coupon_add_up_and_expand():
    shop = Shop(lenient=False)
    vat, levy = (
        shop.call("POST /v1/tax_rates", display_name="VAT", inclusive=inclusive, percentage=percentage)["id"]
        for inclusive, percentage in ((True, 25), (False, 10))
    )
    post = {"display_name": "Post", "fixed_amount": {"amount": 450, "currency": "usd"}}
    purchase = shop.bought(
        amount=10000,
        item={"tax_rates": [vat, levy]},
        discounts=[{"coupon": shop.call("POST /v1/coupons", percent_off=50)["id"]}],
        shipping_options=[{"shipping_rate_data": post}],
        invoice_creation={"enabled": True},
    )
    paths = ("total_details.breakdown", "line_items.data.discounts", "line_items.data.taxes", "invoice")
    session = shop.read(purchase, *paths, "shipping_cost.shipping_rate")
    item, parts = session["line_items"]["data"][0], session["total_details"]["breakdown"]
    assert [tax["amount"] for tax in item["taxes"]] == [tax["amount"] for tax in parts["taxes"]] == [1000, 400]
    assert item["discounts"][0]["amount"] == parts["discounts"][0]["amount"] == 5000
    assert session["amount_total"] == session["invoice"]["total"] == shop.payments.standing(purchase).charged == 5850
    assert session["shipping_cost"]["shipping_rate"]["display_name"] == "Post"


def test_an_expansion_is_the_callers_fault_only_where_stripe_would_say_so():
    """A field that basil removed is passed over: stripe/stripe-node#2369."""
    shop = Shop()
    purchase = shop.bought("subscription")
    assert "payment_intent" not in shop.read(purchase, "invoice.payment_intent.latest_charge")["invoice"]
    for path, malformed in (("amount_total", True), ("something_new", False)):
        shop.call(f"GET /v1/checkout/sessions/{purchase.id}", expand=[path], expect=400)
        assert (shop.twin.ledger()[-1].malformed, shop.twin.ledger()[-1].modelled) == (malformed, malformed)


def test_a_proration_is_of_the_discounted_price():
    """docs.stripe.com/billing/subscriptions/prorations."""
    shop = Shop()
    coupon = shop.call("POST /v1/coupons", percent_off=25, duration="forever")["id"]
    purchase = shop.bought("subscription", discounts=[{"coupon": coupon}])
    shop.twin.advance(15.5 * DAY)
    shop.subscriptions.change_quantity(purchase, 3)
    assert [item["amount"] for item in shop.call("GET /v1/invoiceitems")["data"]] == [2250, -750]


def test_a_schedule_downgrades_at_the_renewal_and_then_lets_go():
    shop = Shop()
    purchase = shop.bought("subscription", amount=5000)
    standing = shop.payments.standing(purchase)
    shop.call(
        "POST /v1/subscription_schedules", from_subscription=standing.subscription, end_behavior="cancel", expect=400
    )
    schedule = shop.call("POST /v1/subscription_schedules", from_subscription=standing.subscription)

    phases = [schedule["current_phase"] | {"items": [{"price": standing.price}]}, {"items": [{"price": "price_small"}]}]
    shop.call(f"POST /v1/subscription_schedules/{schedule['id']}", phases=phases)
    assert shop.payments.standing(purchase) == standing
    for _ in range(2):
        shop.subscriptions.renew(purchase)
    assert (shop.payments.standing(purchase).price, shop.payments.standing(purchase).charged) == ("price_small", 9000)
    assert shop.call(f"GET /v1/subscription_schedules/{schedule['id']}")["status"] == "released"


def test_usage_is_billed_once_in_arrears_and_entitlements_end_with_the_subscription():
    shop = Shop()
    meter = shop.call(
        "POST /v1/billing/meters", display_name="Calls", event_name="calls", default_aggregation={"formula": "sum"}
    )
    every = {"interval": "month", "usage_type": "metered", "meter": meter["id"]}
    price = shop.call("POST /v1/prices", currency="usd", unit_amount=5, recurring=every, product_data={"name": "API"})
    feature = shop.call("POST /v1/entitlements/features", name="API", lookup_key="api")["id"]
    shop.call(f"POST /v1/products/{price['product']}/features", entitlement_feature=feature)
    purchase = shop.payments.purchase(
        shop.call("POST /v1/subscriptions", customer="cus_1", items=[{"price": price["id"]}])["id"]
    )
    used = {"event_name": "calls", "payload": {"stripe_customer_id": "cus_1", "value": 40}}
    for identifier, status in (("a", 200), ("a", 400), ("b", 200)):
        shop.call("POST /v1/billing/meter_events", **used, identifier=identifier, expect=status)
    for step in (shop.subscriptions.renew, shop.subscriptions.renew, shop.subscriptions.cancel):
        step(purchase)
    assert shop.payments.standing(purchase).charged == 400
    held = [one["data"]["object"]["entitlements"]["data"] for one in shop.told("entitlements.")]
    assert [[one["lookup_key"] for one in each] for each in held] == [["api"], []]


def test_a_destination_charge_leaves_the_platform_its_fee_less_stripes():
    """docs.stripe.com/connect/destination-charges."""
    shop = Shop()
    shop.bought(
        amount=10000, payment_intent_data={"application_fee_amount": 1230, "transfer_data": {"destination": "acct_1"}}
    )
    assert shop.call("GET /v1/balance")["available"][0]["amount"] == 1230 - 320
    strict = Shop(lenient=False).call
    seller = strict("POST /v1/accounts", type="express")["id"]
    refused = strict("POST /v1/transfers", amount=100, currency="usd", destination=seller, expect=400)
    assert refused["error"]["code"] == "insufficient_capabilities_for_transfer"


@pytest.mark.parametrize(
    ("body", "stays"),
    [
        (b"card[number]=4242424242424242&card[cvc]=987&card[exp_month]=1", b"************4242"),
        (b"card%5Bnumber%5D=4242+4242+4242+4242&card%5Bcvc%5D=987", b"************4242"),
        (b'{"card": {"number": 4242424242424242, "cvc": "987"}}', b'"************4242"'),
        (b"number=1001&metadata[phone_number]=4915112345678", b"number=1001&metadata[phone_number]=4915112345678"),
    ],
)
def test_the_ledger_keeps_no_card_number_or_code(body, stays):
    twin = twin_of("stripe")
    twin.handle(Request("POST", "/v1/tokens", "", {"authorization": f"Bearer {twin.api_key}"}, body))
    kept = f"{twin.ledger()[0].request.body} {twin.ledger()[0].params}"
    assert stays in twin.ledger()[0].request.body and "987" not in kept and kept.count("4242") <= 2


def paddle_subscription():
    twin = twin_of("paddle", now=lambda: START)
    purchase = twin.story(Payments).start(Order(SAM, "subscription"))
    twin.story(Payments).pay(purchase, SAM)
    return twin, purchase, f"POST /subscriptions/{twin.story(Payments).standing(purchase).subscription}"


@pytest.mark.parametrize(("how", "charged"), [("continue_existing_billing_period", 2000), (None, 4000)])
def test_paddle_resumes_as_on_resume_says_and_announces_the_activation(how, charged):
    """`subscription_on_resume` and `subscription.activated` in Paddle's OpenAPI file."""
    twin, purchase, route = paddle_subscription()
    Caller(twin)(f"{route}/pause", effective_from="immediately")
    since = twin.event_count
    Caller(twin)(f"{route}/resume", effective_from="immediately", on_resume=how)
    assert types(twin, since)[:3] == ["subscription.updated", "subscription.resumed", "subscription.activated"]
    assert twin.story(Payments).standing(purchase).charged == charged


def test_paddle_resume_sets_the_date_of_a_scheduled_pause():
    """The description of the resume operation in Paddle's OpenAPI file."""
    twin, purchase, route = paddle_subscription()
    call, later = Caller(twin), iso(START + 40 * DAY)
    call(f"{route}/pause")
    call(f"{route}/resume", effective_from=later, on_resume="continue_existing_billing_period", expect=400)
    change = call(f"{route}/resume", effective_from=later)["data"]["scheduled_change"]
    assert (change["action"], from_iso(change["resume_at"])) == ("pause", from_iso(later))
    for status in ("paused", "active"):
        twin.advance(35 * DAY)
        assert twin.story(Payments).standing(purchase).status == status


@pytest.mark.parametrize(
    ("kind", "status", "headers"),
    [("rate_limited_quietly", 403, (None, "0")), ("rate_limited", 429, ("1", "4999"))],
)
def test_githubs_two_rate_limits(kind, status, headers):
    """docs.github.com, "Rate limits for the REST API"."""
    twin = twin_of("github")
    twin.arm(Fault(kind))
    response = twin.handle(Caller(twin).request("GET /user", {}))
    assert (response.status, *map(response.headers.get, ("retry-after", "x-ratelimit-remaining"))) == (status, *headers)


def test_resend_heeds_an_idempotency_key_only_when_it_sends():
    """Only those two operations have the header in Resend's OpenAPI file."""
    call = Caller(twin_of("resend"), idempotency_key="k")
    mail = {"from": SAM.email, "to": SAM.email, "subject": "Hi", "text": "Hi"}
    assert call("POST /emails", mail) == call("POST /emails", mail)
    assert call("POST /segments", name="A") != call("POST /segments", name="A")


def test_resend_sends_the_rest_of_a_permissive_batch():
    """`SendResponse` and `BatchValidationError` of Resend's Python SDK."""
    mail = {"from": SAM.email, "to": SAM.email, "subject": "Hi", "text": "Hi"}

    call = Caller(twin_of("resend"), x_batch_validation="permissive")
    answer = call("POST /emails/batch", [mail, mail | {"to": "nobody"}, mail])

    assert len(answer["data"]) == len(call("GET /emails")["data"]) == 2
    assert [error["index"] for error in answer["errors"]] == [1]


def test_a_stripe_subscription_stays_active_while_its_collection_is_paused():
    """`pause_collection` in Stripe's OpenAPI file: the status will be unchanged, and not `paused`."""
    shop = Shop()
    purchase = shop.bought("subscription")

    shop.subscriptions.pause_collection(purchase)
    paused = shop.read(purchase, "subscription")["subscription"]
    shop.subscriptions.resume(purchase)

    assert (paused["status"], paused["pause_collection"]["behavior"]) == ("active", "void")
    assert shop.read(purchase, "subscription")["subscription"]["pause_collection"] is None


@pytest.mark.parametrize("bills_now", [False, True])
def test_a_rise_in_quantity_is_charged_at_once_only_if_that_is_asked_for(bills_now):
    shop = Shop()
    purchase = shop.bought("subscription")

    shop.subscriptions.change_quantity(purchase, 2, bills_now=bills_now)

    assert (shop.payments.standing(purchase).charged > 2000) is bills_now


def test_descope_dates_an_audit_event_by_a_number_and_surge_by_the_second():
    """Descope's audit webhook as its receivers type it; the webhook fixtures of Surge's SDK."""
    descope, surge = twin_of("descope", now=lambda: START), twin_of("surge", now=lambda: START + 0.5)
    descope.story(Identity).sign_up(SAM)
    surge.story(Messages).send(SAM)
    assert json.dumps(descope.events()[0].payload[0]["occurred"]) == str(int(START * 1000))
    assert surge.events()[0].payload["timestamp"] == iso(START, "seconds")
