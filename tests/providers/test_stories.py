"""What histories rely on, for every provider that has the story."""

import json
from dataclasses import replace

import jwt
import pytest

from app import providers
from app.twin.faults import Fault
from app.twin.stories import (
    Activity,
    Identity,
    Listings,
    Messages,
    Order,
    Payments,
    StoryError,
    Subscriptions,
    Teams,
    Webhooks,
)
from app.twin.wire import Request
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


def subscribed(shop, **order):
    purchase = shop.story(Payments).start(Order(SAM, "subscription", **order))
    shop.story(Payments).pay(purchase, SAM)
    return purchase


def test_the_standing_follows_every_step_of_a_subscription(shop):
    payments, subscriptions = shop.story(Payments), shop.story(Subscriptions)
    purchase = payments.start(Order(SAM, "subscription", quantity=2, extra_item=True))
    assert payments.standing(purchase).due == 4700
    steps = [
        (subscriptions.start_with_trial, "open", 0, 0),
        (lambda one: payments.pay(one, SAM, "declined"), "failed", 0, 0),
        (lambda one: payments.pay(one, SAM), "trialing", 0, 0),
        (lambda one: subscriptions.end_trial(one, paid=False), "past_due", 0, 0),
        (subscriptions.recover, "active", 4700, 1),
        (subscriptions.touch, "active", 4700, 1),
        (subscriptions.pause, "paused", 4700, 1),
        (subscriptions.resume, "active", 9400, 2),
        (subscriptions.give_notice, "ending", 9400, 2),
        (subscriptions.withdraw_notice, "active", 9400, 2),
        (subscriptions.renew, "active", 14100, 3),
        (lambda one: payments.refund(one, part=True), "active", 14100, 3),
        (subscriptions.add_item, "active", 14100, 3),
        (subscriptions.add_item, "active", 14100, 3),
        (subscriptions.remove_item, "active", 14100, 3),
        (subscriptions.give_notice, "ending", 14100, 3),
        (subscriptions.renew, "ended", 14100, 3),
    ]
    for step, *expected in steps:
        since = shop.event_count
        step(purchase)
        now = payments.standing(purchase)
        assert [now.status, now.charged, now.payments] == expected
        assert shop.event_count > since or step == subscriptions.start_with_trial
    assert now.quantity == 4 and 0 < now.refunded < 4700
    assert payments.standing(payments.purchase(now.subscription)) == now


def test_the_standing_of_one_payment(shop):
    payments = shop.story(Payments)
    refunded, disputed = (payments.start(Order(SAM, amount=1000)) for _ in range(2))
    for purchase in (refunded, disputed):
        payments.pay(purchase, SAM, bare=True)
    payments.refund(refunded, part=True)
    assert (payments.standing(refunded).status, payments.standing(refunded).refunded) == ("paid", 250)
    payments.refund(refunded)
    payments.dispute(disputed)
    assert [payments.standing(one).status for one in (refunded, disputed)] == ["refunded", "disputed"]


def test_a_dispute_is_won_once_and_the_purchase_is_paid_again(shop):
    payments = shop.story(Payments)
    purchase = payments.start(Order(SAM, amount=1000))
    payments.pay(purchase, SAM)
    with pytest.raises(StoryError):
        payments.win_dispute(purchase)
    payments.dispute(purchase)
    since = shop.event_count
    payments.win_dispute(purchase)

    assert payments.standing(purchase).status == "paid"
    assert {"charge.dispute.closed", "adjustment.updated"} & {event.type for event in shop.events(since)}
    with pytest.raises(StoryError):
        payments.win_dispute(purchase)


def test_a_refund_that_paddle_turns_down_returns_nothing_and_can_be_asked_for_again():
    twin = twin_of("paddle", lenient=True, now=lambda: START)
    payments, purchase = twin.story(Payments), subscribed(twin)
    since = twin.event_count
    payments.reject_refund(purchase)

    told = [event.payload["data"]["status"] for event in twin.events(since) if event.type.startswith("adjustment.")]
    assert told == ["pending_approval", "rejected"] and payments.standing(purchase).refunded == 0
    payments.refund(purchase)
    assert payments.standing(purchase).status == "refunded"


def test_a_replay_is_the_same_event_and_at_paddle_a_new_notification(shop):
    subscribed(shop)
    webhooks, event = shop.story(Webhooks), shop.events()[-1]
    replay = webhooks.replayed(event)

    changed = [name for name, value in event.payload.items() if replay.payload[name] != value]
    assert replay.id == event.id and changed == ["notification_id"] * webhooks.replays_anew


@pytest.mark.parametrize(("without_a_trace", "status"), [(False, 200), (True, 404)])
def test_a_customer_whom_stripe_has_lost_is_deleted_there(without_a_trace, status):
    twin = twin_of("stripe", lenient=True, now=lambda: START)
    payments, purchase = twin.story(Payments), subscribed(twin)
    customer, since = payments.standing(purchase).customer, twin.event_count
    payments.lose_customer(purchase, without_a_trace=without_a_trace)

    asked = Request("GET", f"/v1/customers/{customer}", headers={"authorization": f"Bearer {twin.api_key}"})
    assert twin.handle(asked).status == status
    assert [event.object_id for event in twin.events(since) if event.type == "customer.deleted"] == [customer]


def test_the_standing_shows_what_the_app_did(shop):
    payments, purchase = shop.story(Payments), subscribed(shop)
    subscription = payments.standing(purchase).subscription
    if shop.provider.name == "stripe":
        Caller(shop)(f"DELETE /v1/subscriptions/{subscription}")
    else:
        Caller(shop)(f"POST /subscriptions/{subscription}/cancel", effective_from="immediately")
    assert payments.standing(purchase).status == "ended"


def test_steps_share_a_timestamp_only_where_times_give_no_order(shop):
    webhooks, subscriptions, purchase = shop.story(Webhooks), shop.story(Subscriptions), subscribed(shop)
    since = shop.event_count
    with webhooks.same_second():
        subscriptions.change_quantity(purchase, 2)
        subscriptions.cancel(purchase)
    times = [event.payload.get("created") or event.payload["occurred_at"] for event in shop.events(since)]
    assert len(set(times)) == (len(times) if webhooks.ordered else 1) and len(times) > 1
    later = webhooks.neutral()[0].payload
    assert (later.get("created") or later["occurred_at"]) > times[-1]


def test_no_step_reads_more_rows_as_customers_grow(shop, monkeypatch):
    payments, subscriptions, call = shop.story(Payments), shop.story(Subscriptions), Caller(shop)
    page, rows, costs = shop.store.page, [], []
    monkeypatch.setattr(shop.store, "page", lambda *given, **named: rows.extend(got := page(*given, **named)) or got)
    for number in range(6):
        buyer = replace(SAM, email=f"buyer{number}@example.com")
        rows.clear()
        purchase = payments.start(Order(buyer, "subscription", {"user": f"u{number}"}))
        payments.pay(purchase, buyer)
        for step in (subscriptions.renew, payments.refund, subscriptions.cancel, payments.standing):
            step(purchase)
        if shop.provider.name == "stripe":
            for query in (f"email:'{buyer.email.upper()}'", f"metadata['user']:'u{number}'"):
                assert len(call("GET /v1/customers/search", query=query)["data"]) == 1
        else:
            assert len(call("GET /customers", email=buyer.email)["data"]) == 1
        costs.append(len(rows))
    assert len(set(costs)) == 1


@pytest.mark.parametrize("name", ["clerk", "descope", "supabase"])
def test_users_of_every_shape_get_tokens_that_outlive_a_rotation(name):
    twin = twin_of(name, lenient=True)
    identity = twin.story(Identity)
    twin.configure(jwt_algorithm="ES256")
    people = [replace(SAM, email=f"u{n}@example.com", phone=f"+1415555010{n}") for n in range(len(identity.shapes))]
    users = list(map(identity.sign_up, people, identity.shapes))
    old = identity.token(users[0], at=twin.world.wall())
    identity.rotate_key()
    new = [identity.token(user, at=twin.world.wall()) for user in users]

    path = {"clerk": "", "descope": "/P2", "supabase": "/auth/v1"}[name] + "/.well-known/jwks.json"
    keys = jwt.PyJWKSet.from_json(twin.handle(Request("GET", path)).body)

    def subject(token):
        return jwt.decode(token, keys[jwt.get_unverified_header(token)["kid"]], options={"verify_aud": False})["sub"]

    assert list(map(subject, [old, *new])) == [users[0], *users]
    assert jwt.get_unverified_header(old)["kid"] != jwt.get_unverified_header(new[0])["kid"]
    for forgery in ("alg_none", "wrong_key", "unknown_key", "edited_payload", "algorithm_confusion"):
        with pytest.raises((jwt.InvalidTokenError, KeyError)):
            subject(identity.token(users[0], at=twin.world.wall(), forgery=forgery))


def test_a_clerk_user_may_lack_names_and_lead_with_another_address():
    twin = twin_of("clerk")
    twin.story(Identity).sign_up(replace(SAM, email="a@example.com"), "no_name")
    twin.story(Identity).sign_up(SAM, "several_emails")
    nameless, several = (event.payload["data"] for event in twin.events())
    assert nameless["first_name"] is nameless["last_name"] is None
    primary = several["email_addresses"][1]
    assert (primary["id"], primary["email_address"]) == (several["primary_email_address_id"], SAM.email)


@pytest.mark.parametrize("name", ["stripe", "paddle", "clerk", "github", "descope"])
def test_some_spelling_survives_no_re_serialising(name):
    twin = twin_of(name)
    webhooks = twin.story(Webhooks)
    event = webhooks.neutral()[0]
    spelt = webhooks.spellings(event)

    def survives(one):
        body = delivery(twin, one).body.decode()
        return "".join(body.split()) == "".join(json.dumps(json.loads(body), ensure_ascii=False).split())

    assert survives(event) and not all(map(survives, spelt)) and {one.id for one in spelt} == {event.id}


@pytest.mark.parametrize("name", TOURS)
def test_each_documented_failure_fails_once_and_is_not_the_callers_fault(name):
    twin = twin_of(name, lenient=True)
    operation = next(one for one in providers.load(name).api.operations if one.kind == "write" and not one.keyless)
    request = Caller(twin).request(f"{operation.method} {operation.path}", {})
    for kind in twin.provider.failures:
        twin.disarm()
        twin.arm(Fault(kind))
        response = twin.handle(request)
        assert (response.drop or not response.ok) and twin.ledger()[-1].fault == kind
        assert kind == "lost_response" or not twin.ledger()[-1].malformed
        assert (twin.armed(), twin.spent()) == ([], [Fault(kind)])


def test_a_delayed_checkout_completes_unpaid():
    twin = twin_of("stripe", lenient=True)
    payments = twin.story(Payments)
    purchase = payments.start(Order(SAM))
    payments.pay(purchase, SAM, "delayed", method=1)
    session = twin.events()[-1].payload["data"]["object"]
    assert (session["payment_status"], session["payment_method_types"]) == ("unpaid", ["card", "acss_debit"])
    payments.settle(purchase, paid=True)

    assert "checkout.session.async_payment_succeeded" in types(twin) and payments.purchase(purchase.id).paid


@pytest.mark.parametrize(("lenient", "second"), [(True, 200), (False, 400)])
def test_an_unsaved_card_is_charged_again_only_in_a_proof(lenient, second):
    twin = twin_of("stripe", lenient=lenient)
    payment = {
        "amount": 900,
        "currency": "usd",
        "confirm": True,
        "off_session": True,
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
    assert signature(START, "") != signature(START)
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
        ("clerk", "GET /v1/organizations/org_1/invitations", {"status": "pending"}),
        ("descope", "POST /v2/mgmt/user/search", {"tenantIds": ["acme"]}),
        ("twilio", "GET /2010-04-01/Accounts/AC1/Messages.json", {"To": SAM.phone}),
        ("github", "GET /repos/acme/site/issues", {"labels": "bug", "state": "closed"}),
        ("github", "GET /repos/acme/site/pulls", {}),
        ("agentmail", "GET /v0/inboxes/desk@agentmail.to/messages", {"labels": "unread"}),
        ("surge", "GET /accounts/acct_1/contacts", {}),
    ],
)
@pytest.mark.parametrize("varied", [False, True])
def test_a_filled_list_returns_what_was_added(name, route, filters, varied):
    twin = twin_of(name, lenient=True)
    request = Caller(twin).request(route, filters)
    ids = twin.story(Listings).fill(request, 3, varied=varied)

    body = twin.handle(request).body.decode()
    assert len(set(ids)) == 3 and all(one in body for one in ids) and twin.events() == []


def test_a_varied_list_lies_among_what_its_filters_exclude():
    twin = twin_of("stripe", lenient=True)
    call = Caller(twin)
    ids = twin.story(Listings).fill(call.request("GET /v1/invoices", {"status": "paid"}), 12, varied=True)
    paid, every = (call("GET /v1/invoices", limit=100, **more)["data"] for more in ({"status": "paid"}, {}))
    assert {one["id"] for one in paid} == set(ids)
    assert {one["status"] for one in every} == {"paid", "open", "void", "draft"}
    assert len({one["total"] for one in paid}) == 12 and len({one["currency"] for one in paid}) == 3


def test_stripe_may_leave_a_subscription_unpaid_until_its_invoice_is_paid():
    """Stripe's spec, subscription.status: after the last retry it is `canceled` or `unpaid`, by the settings."""
    twin = twin_of("stripe")
    purchase, subscriptions = subscribed(twin), twin.story(Subscriptions)
    with pytest.raises(StoryError):
        subscriptions.give_up(purchase)
    subscriptions.renew(purchase, paid=False)
    since = twin.event_count
    subscriptions.give_up(purchase)
    subscriptions.recover(purchase)

    updates = [each for each in twin.events(since) if each.type == "customer.subscription.updated"]
    assert [each.payload["data"]["object"]["status"] for each in updates] == ["unpaid", "active"]


@pytest.mark.parametrize(("admin", "role"), [(True, "admin"), (False, "member")])
def test_a_token_names_her_organization_only_while_she_is_in_it(admin, role):
    twin = twin_of("clerk")
    identity, teams = twin.story(Identity), twin.story(Teams)
    user = identity.sign_up(SAM)
    team = teams.found(user, admin=admin)

    def claimed():
        return jwt.decode(identity.token(user, at=twin.world.wall()), options={"verify_signature": False}).get("o")

    assert (claimed()["id"], claimed()["rol"]) == (team, role)
    teams.leave(team, user)
    teams.close(team)
    assert claimed() is None
    assert [each.type for each in twin.events(0)][-2:] == ["organizationMembership.deleted", "organization.deleted"]


def test_an_assumed_price_with_no_quantity_is_metered_only_beside_one_that_has_its_quantity():
    call = Caller(twin_of("stripe", lenient=True))
    order = {"mode": "subscription", "success_url": "https://app.example.com"}

    refused = call("POST /v1/checkout/sessions", **order, line_items=[{"price": "price_alone"}], expect=400)
    assert refused["error"]["code"] == "not_modelled"
    lines = [{"price": "price_plan", "quantity": 1}, {"price": "price_sms"}]
    assert call("POST /v1/checkout/sessions", **order, line_items=lines)["amount_total"] == 2000
    assert call("GET /v1/prices/price_sms")["recurring"]["usage_type"] == "metered"
