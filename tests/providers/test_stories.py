"""What the failure classes rely on, for every provider that has the story."""

import pytest

from app.twin.stories import Activity, Listings, Messages, Order, Payments, StoryError, Subscriptions, Webhooks
from tests.providers.harness import SAM, START, Caller, delivery, twin_of, types
from tests.providers.tours import TOURS


@pytest.fixture(params=["stripe", "paddle"])
def shop(request):
    return twin_of(request.param, lenient=True, now=lambda: START)


@pytest.mark.parametrize("kind", ["checkout", "payment", "subscription"])
def test_only_a_good_card_pays_and_only_once(shop, kind):
    payments = shop.story(Payments)
    purchase = payments.start(Order(SAM, kind, {"user_id": "u1"}))
    for card in ("declined", "needs_action"):
        payments.pay(purchase, SAM, card)
        assert not payments.purchase(purchase.id).paid
    with pytest.raises(StoryError):
        payments.refund(purchase)
    payments.pay(purchase, SAM)

    assert payments.purchase(purchase.id).paid and purchase.recurring == (kind == "subscription")
    assert b'"u1"' in delivery(shop).body and shop.ledger() == []
    with pytest.raises(StoryError):
        payments.pay(purchase, SAM)


def test_each_subscription_step_is_later_than_the_last_and_the_clock_stays(shop):
    payments, subscriptions = shop.story(Payments), shop.story(Subscriptions)
    purchase = payments.start(Order(SAM, "subscription", quantity=5))
    payments.pay(purchase, SAM)
    since = shop.event_count
    for quantity in (8, 3):
        subscriptions.change_quantity(purchase, quantity)
    subscriptions.renew(purchase, paid=False)
    subscriptions.cancel(purchase)

    told = [event.payload for event in shop.events(since) if "subscription." in event.type]
    states = [payload["data"].get("object", payload["data"]) for payload in told]
    times = [payload.get("created") or payload["occurred_at"] for payload in told]
    assert [state.get("quantity") or state["items"][0]["quantity"] for state in states[:2]] == [8, 3]
    assert list(dict.fromkeys(state["status"] for state in states)) == ["active", "past_due", "canceled"]
    assert times[0] < times[1] < times[2] < times[-1] and shop.clock == START
    with pytest.raises(StoryError):
        subscriptions.renew(purchase)


def test_a_delayed_checkout_completes_unpaid():
    twin = twin_of("stripe", lenient=True)
    payments = twin.story(Payments)
    purchase = payments.start(Order(SAM))
    payments.pay(purchase, SAM, "delayed")
    assert twin.events()[-1].payload["data"]["object"]["payment_status"] == "unpaid"
    payments.settle(purchase, paid=True)

    assert types(twin)[-1] == "checkout.session.async_payment_succeeded" and payments.purchase(purchase.id).paid


@pytest.mark.parametrize(("lenient", "second"), [(True, 200), (False, 400)])
def test_an_unsaved_card_is_charged_again_only_in_a_proof(lenient, second):
    twin = twin_of("stripe", lenient=lenient)
    payment = {
        "amount": 900,
        "currency": "usd",
        "confirm": True,
        "payment_method": twin.story(Payments).payment_method(),
    }
    Caller(twin)("POST /v1/payment_intents", payment)
    Caller(twin)("POST /v1/payment_intents", payment, expect=second)


@pytest.mark.parametrize("name", ["resend", "twilio", "agentmail", "surge"])
def test_in_a_proof_a_message_waits_for_its_outcome(name):
    twin = twin_of(name, lenient=True)
    messages = twin.story(Messages)
    message = messages.send(SAM)
    since = twin.event_count
    twin.advance(60)
    assert twin.event_count == since
    messages.report(message, "bounced")

    assert twin.events()[-1].object_id == message
    assert (
        messages.recipient(message)
        == twin.sent()[0]["to"][0]
        == (SAM.phone if messages.channel == "sms" else SAM.email)
    )


def test_an_issue_is_opened_discussed_and_closed():
    twin = twin_of("github", lenient=True)
    activity = twin.story(Activity)
    issue = activity.begin(SAM)
    activity.proceed(issue)
    activity.end(issue)

    assert types(twin) == ["issues.opened", "issue_comment.created", "issues.closed"]
    assert {event.object_id for event in twin.events()} == {issue}


@pytest.mark.parametrize("name", TOURS)
def test_a_signature_depends_on_the_secret_and_on_time_only_if_it_says_so(name):
    twin = twin_of(name)
    webhooks = twin.story(Webhooks)
    event = webhooks.neutral()[0]

    def signature(at, *secrets):
        return webhooks.request(event, "https://a.test/hook", at=at, secrets=secrets).headers[
            webhooks.signature_headers[0]
        ]

    assert signature(START) == signature(START, twin.webhook_secret) != signature(START, webhooks.other_secret())
    assert (signature(START) != signature(START + 1)) == webhooks.signs_time


@pytest.mark.parametrize(
    ("name", "route", "filters"),
    [
        ("stripe", "GET /v1/invoices", {"customer": "cus_1", "status": "open", "created": {"lt": 1700000000}}),
        ("stripe", "GET /v1/subscriptions", {"status": "past_due", "price": "price_pro"}),
        ("stripe", "GET /v1/customers/search", {"query": "metadata['team']:'a'"}),
        ("stripe", "GET /v1/customers/cus_1/payment_methods", {"type": "card"}),
        *(
            ("stripe", f"GET /v1/{path}", {})
            for path in ("charges", "refunds", "disputes", "checkout/sessions", "prices")
        ),
        ("paddle", "GET /transactions", {"customer_id": "ctm_1", "status": "completed"}),
        ("paddle", "GET /subscriptions", {"status": "active"}),
        ("resend", "GET /audiences/readers/contacts", {}),
        ("clerk", "GET /v1/users", {}),
        ("clerk", "GET /v1/organizations/org_1/memberships", {}),
        ("descope", "POST /v2/mgmt/user/search", {"tenantIds": ["acme"]}),
        ("twilio", "GET /2010-04-01/Accounts/AC1/Messages.json", {"To": SAM.phone}),
        ("github", "GET /repos/acme/site/issues", {"labels": "bug", "state": "closed"}),
        ("github", "GET /repos/acme/site/pulls", {}),
        ("agentmail", "GET /v0/inboxes/desk@agentmail.to/messages", {"labels": "unread"}),
        ("surge", "GET /accounts/acct_1/contacts", {}),
    ],
)
def test_a_filled_list_returns_what_was_added(name, route, filters):
    twin = twin_of(name, lenient=True)
    request = Caller(twin).request(route, filters)
    ids = twin.story(Listings).fill(request, 3)

    body = twin.handle(request).body.decode()
    assert len(set(ids)) == 3 and all(one in body for one in ids) and twin.events() == []
