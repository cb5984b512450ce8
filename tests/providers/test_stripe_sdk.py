"""Stripe's facts, through its Python SDK."""

import pytest
import stripe

from app.twin.faults import Fault
from app.twin.stories import Order, Payments, Webhooks
from app.twin.timing import DAY
from tests.providers.harness import SAM, delivery, types

PAYMENT = {"amount": 2000, "currency": "usd", "allowed_payment_method_types": ["card"]}


@pytest.fixture
def sandbox(serve):
    return serve("stripe")


@pytest.fixture
def twin(sandbox):
    return sandbox[0]


def client(sandbox, key=None, **options):
    twin, url = sandbox
    return stripe.StripeClient(
        key or twin.api_key, base_addresses={"api": url}, **{"max_network_retries": 0} | options
    ).v1


@pytest.fixture
def v1(sandbox):
    return client(sandbox)


def subscribe(v1, card="pm_card_visa", **more):
    customer = v1.customers.create({"payment_method": card, "invoice_settings": {"default_payment_method": card}})
    price = v1.prices.create(
        {
            "currency": "usd",
            "unit_amount": 3000,
            "recurring": {"interval": "day", "interval_count": 30},
            "product_data": {"name": "Pro"},
        }
    )
    return v1.subscriptions.create({"customer": customer.id, "items": [{"price": price.id}]} | more)


@pytest.mark.parametrize(
    ("payment_method", "code", "decline_code"),
    [
        ("pm_card_chargeDeclined", "card_declined", "generic_decline"),
        ("pm_card_visa_chargeDeclinedInsufficientFunds", "card_declined", "insufficient_funds"),
        ("pm_card_visa_chargeDeclinedLostCard", "card_declined", "lost_card"),
        ("pm_card_chargeDeclinedExpiredCard", "expired_card", "expired_card"),
    ],
)
def test_a_declined_payment_can_be_retried(v1, payment_method, code, decline_code):
    intent = v1.payment_intents.create(PAYMENT)
    with pytest.raises(stripe.CardError) as declined:
        v1.payment_intents.confirm(intent.id, {"payment_method": payment_method})

    error = declined.value.error
    assert (declined.value.http_status, error.code, error.decline_code) == (402, code, decline_code)
    assert error.payment_intent.status == "requires_payment_method"
    assert v1.payment_intents.confirm(intent.id, {"payment_method": "pm_card_visa"}).status == "succeeded"


def test_a_card_that_needs_authentication_waits_on_session_and_fails_off_session(v1):
    payment = PAYMENT | {"payment_method": "pm_card_authenticationRequired", "confirm": True}

    assert v1.payment_intents.create(payment).status == "requires_action"
    with pytest.raises(stripe.CardError, match="requires authentication"):
        v1.payment_intents.create(payment | {"off_session": True})


@pytest.mark.parametrize(
    ("params", "code", "param"),
    [
        ({"currency": "usd"}, "parameter_missing", "amount"),
        (PAYMENT | {"amount": "20.5"}, "parameter_invalid_integer", "amount"),
        (PAYMENT | {"amount": 10}, "amount_too_small", "amount"),
        (PAYMENT | {"customer": "cus_none"}, "resource_missing", "customer"),
        (PAYMENT | {"idempotencyKey": "in the body"}, "parameter_unknown", "idempotencyKey"),
    ],
)
def test_bad_parameters_are_named_and_make_nothing(v1, twin, params, code, param):
    with pytest.raises(stripe.InvalidRequestError) as refused:
        v1.payment_intents.create(params)

    assert (refused.value.code, refused.value.param) == (code, param)
    assert v1.payment_intents.list().data == twin.events() == []


def test_keys_are_checked(sandbox, twin):
    with pytest.raises(stripe.AuthenticationError):
        client(sandbox, "sk_test_wrong").customers.list()
    with pytest.raises(stripe.PermissionError):
        client(sandbox, twin.settings()["publishable_key"]).customers.list()


def test_a_publishable_key_confirms_only_with_the_client_secret(sandbox, twin, v1):
    browser = client(sandbox, twin.settings()["publishable_key"]).payment_intents
    mine, theirs = v1.payment_intents.create(PAYMENT), v1.payment_intents.create(PAYMENT)
    params = {"payment_method": "pm_card_visa", "client_secret": mine.client_secret}

    assert browser.confirm(mine.id, params).status == "succeeded"
    with pytest.raises(stripe.PermissionError):
        browser.confirm(theirs.id, params)


def test_an_idempotency_key_replays_and_refuses_other_parameters(v1):
    first, again = (v1.customers.create({"name": "A"}, {"idempotency_key": "k"}) for _ in range(2))

    assert (again.id, again.last_response.headers["Idempotent-Replayed"]) == (first.id, "true")
    with pytest.raises(stripe.IdempotencyError):
        v1.customers.create({"name": "B"}, {"idempotency_key": "k"})


@pytest.mark.parametrize("kind", ["lost_response", "commit_then_error", "refused", "unavailable"])
def test_the_sdks_own_retry_makes_one_object(sandbox, twin, kind):
    twin.arm(Fault(kind))
    retrying = client(sandbox, max_network_retries=1)

    assert [retrying.customers.create().id] == [one.id for one in retrying.customers.list().data]


def test_a_rate_limit_is_its_own_error(v1, twin):
    twin.arm(Fault("rate_limited"))
    with pytest.raises(stripe.RateLimitError):
        v1.customers.list()


def test_pages_go_both_ways_and_survive_deletion(v1):
    ids = [v1.customers.create().id for _ in range(12)][::-1]

    assert [one.id for one in v1.customers.list({"ending_before": ids[5], "limit": 2}).data] == ids[3:5]
    assert [v1.customers.delete(one.id).id for one in v1.customers.list({"limit": 5}).auto_paging_iter()] == ids
    assert v1.customers.retrieve(ids[0]).deleted


def test_metadata_merges_unsets_and_is_searchable(v1, twin):
    ids = [v1.customers.create({"metadata": {"team": "a'b", "0": "x"}}).id for _ in range(3)]
    updated = v1.customers.update(ids[0], {"metadata": {"team": "", "seat": "é"}})

    assert updated.metadata.to_dict() == {"0": "x", "seat": "é"}
    assert twin.events()[-1].payload["data"]["previous_attributes"] == {"metadata": {"team": "a'b", "seat": None}}
    found = v1.customers.search({"query": r"metadata['team']:'a\'b' AND created>0", "limit": 1})
    assert [one.id for one in found.auto_paging_iter()] == ids[:0:-1]


def test_shapes_follow_the_callers_version(sandbox, v1):
    made = subscribe(v1)
    old = client(sandbox, stripe_version="2022-08-01").subscriptions.retrieve(
        made.id, {"expand": ["latest_invoice.payment_intent"]}
    )
    new = v1.subscriptions.retrieve(made.id, {"expand": ["latest_invoice.payments", "items.data.price.product"]})

    assert old.current_period_end == new["items"].data[0].current_period_end
    assert old.latest_invoice.subscription == new.latest_invoice.parent.subscription_details.subscription == made.id
    assert old.latest_invoice.payment_intent.charges.data[0].paid
    assert new.latest_invoice.payments.data[0].payment.payment_intent == old.latest_invoice.payment_intent.id
    assert new["items"].data[0].price.product.name == "Pro"
    assert "current_period_end" not in new and "subscription" not in new.latest_invoice
    for path in ("latest_invoice.status", "metadata", "current_period_end"):
        with pytest.raises(stripe.InvalidRequestError, match="cannot be expanded"):
            v1.subscriptions.retrieve(made.id, {"expand": [path]})


def test_a_change_in_mid_period_is_prorated_on_the_next_invoice(v1, twin):
    made = subscribe(v1)
    twin.advance(15 * DAY)
    v1.subscriptions.update(made.id, {"items": [{"id": made["items"].data[0].id, "quantity": 3}]})
    preview = v1.invoices.create_preview({"subscription": made.id})
    twin.advance(16 * DAY)

    renewal = v1.invoices.list({"subscription": made.id}).data[0]
    assert [line.amount for line in renewal.lines.data] == [-1500, 4500, 9000]
    assert renewal.amount_paid == preview.total == 12000


def test_a_trial_ends_in_dunning_and_cancellation_in_order(v1, twin):
    made = subscribe(v1, "pm_card_chargeCustomerFail", trial_period_days=7)
    since = twin.event_count
    twin.advance(30 * DAY)

    told = [event for event in twin.events(since) if event.type.startswith(("customer.sub", "invoice.payment"))]
    days = [(event.type.rpartition(".")[2], (event.payload["created"] - made.created) // DAY) for event in told]
    assert days == [
        ("trial_will_end", 4),
        ("updated", 7),
        ("payment_failed", 7),
        ("updated", 7),
        ("payment_failed", 10),
        ("payment_failed", 15),
        ("payment_failed", 22),
        ("deleted", 22),
    ]


def test_cancelling_at_period_end_bills_no_more(v1, twin):
    made = subscribe(v1)
    assert v1.subscriptions.update(made.id, {"cancel_at_period_end": True}).status == "active"
    since = twin.event_count
    twin.advance(90 * DAY)

    assert types(twin, since) == ["customer.subscription.deleted"]


def test_a_first_payment_that_fails_leaves_an_incomplete_subscription_or_none(v1, twin):
    with pytest.raises(stripe.CardError):
        subscribe(v1, "pm_card_chargeCustomerFail", payment_behavior="error_if_incomplete")
    made = subscribe(v1, "pm_card_chargeCustomerFail")
    twin.advance(DAY)

    assert made.status == "incomplete"
    assert [one.status for one in v1.subscriptions.list({"status": "all"}).data] == ["incomplete_expired"]


def test_checkout_metadata_goes_only_where_it_was_put(v1, twin):
    item = {"quantity": 1, "price_data": {"currency": "usd", "unit_amount": 900, "product_data": {"name": "Mug"}}}
    session = v1.checkout.sessions.create(
        {"mode": "payment", "line_items": [item], "success_url": "https://shop.test/{CHECKOUT_SESSION_ID}"}
        | {"metadata": {"on": "session"}, "payment_intent_data": {"metadata": {"on": "intent"}}}
    )
    payments = twin.story(Payments)
    payments.pay(payments.purchase(session.id), SAM)

    assert {event.type: event.payload["data"]["object"]["metadata"]["on"] for event in twin.events()} == {
        "payment_intent.created": "intent",
        "charge.succeeded": "intent",
        "payment_intent.succeeded": "intent",
        "checkout.session.completed": "session",
        "charge.updated": "intent",
    }
    assert payments.return_url(payments.purchase(session.id)) == f"https://shop.test/{session.id}"


def test_the_verifier_takes_ours_and_refuses_a_tampered_one(twin):
    twin.story(Payments).start(Order(SAM))
    sent = delivery(twin, secrets=[twin.story(Webhooks).other_secret(), twin.webhook_secret])
    signature = sent.headers["stripe-signature"]

    assert stripe.Webhook.construct_event(sent.body, signature, twin.webhook_secret).data.object.name == SAM.name
    assert "stripe-webhook-id" not in sent.headers and sent.body.startswith(b'{\n  "id": "evt_')
    with pytest.raises(stripe.SignatureVerificationError):
        stripe.Webhook.construct_event(sent.body.replace(b"Rivera", b"Riviera"), signature, twin.webhook_secret)
