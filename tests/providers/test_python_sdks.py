"""The other providers, through their Python SDKs and verifiers."""

import base64
import hmac
import json
import time
from types import SimpleNamespace
from typing import get_args
from urllib.parse import parse_qsl

import jwt
import pytest
import svix

from app.twin.faults import Fault
from app.twin.stories import Forgery, Identity, Listings, Messages, Payments
from app.twin.wire import Request
from tests.providers.harness import HOOK, SAM, delivery, twin_of
from tests.providers.tours import take


def tampered(body):
    return body.replace(b"e", b"a", 1)


def test_paddle(serve, monkeypatch):
    from paddle_billing import Client, Environment
    from paddle_billing.Entities.Shared import CurrencyCode, Duration, Interval, Money, TaxCategory
    from paddle_billing.Exceptions.ApiError import ApiError
    from paddle_billing.Notifications import Secret, Verifier
    from paddle_billing.Resources.Customers.Operations import CreateCustomer
    from paddle_billing.Resources.Prices.Operations import CreatePrice
    from paddle_billing.Resources.Products.Operations import CreateProduct
    from paddle_billing.Resources.Subscriptions.Operations import CancelSubscription
    from paddle_billing.Resources.Transactions.Operations import CreateTransaction
    from paddle_billing.Resources.Transactions.Operations.Create import TransactionCreateItem

    twin, url = serve("paddle")
    monkeypatch.setattr(Environment, "base_url", property(lambda _: url))
    paddle = Client(twin.api_key)
    product = paddle.products.create(CreateProduct(name="Pro", tax_category=TaxCategory.Standard))
    price = paddle.prices.create(
        CreatePrice("Seat", product.id, Money("1200", CurrencyCode.USD), billing_cycle=Duration(Interval.Month, 1))
    )
    made = paddle.transactions.create(CreateTransaction(items=[TransactionCreateItem(price_id=price.id, quantity=3)]))
    twin.story(Payments).pay(twin.story(Payments).purchase(made.id), SAM)

    paid = paddle.transactions.get(made.id)
    assert (paid.status.value, paid.details.totals.total) == ("completed", "3600")
    assert (
        paddle.subscriptions.cancel(paid.subscription_id, CancelSubscription()).scheduled_change.action.value
        == "cancel"
    )
    with pytest.raises(ApiError) as refused:
        paddle.customers.create(CreateCustomer(email=SAM.email))
    assert refused.value.error_code == "customer_already_exists"
    twin.story(Listings).fill(Request("GET", "/customers"), 120)
    assert len({customer.id for customer in paddle.customers.list()}) == 121

    def verifies(body):
        return Verifier().verify(
            SimpleNamespace(body=body, headers={"Paddle-Signature": sent.headers["paddle-signature"]}),
            Secret(twin.webhook_secret),
        )

    sent = delivery(twin)
    assert verifies(sent.body) and not verifies(tampered(sent.body))


def test_paddles_sdk_reads_every_event():
    from paddle_billing.Entities.Notifications import NotificationEvent

    events = take("paddle").events()
    read = [NotificationEvent.from_dict(event.payload) for event in events]

    assert [one.data.id for one in read] == [event.object_id for event in events]


def test_resend(serve, monkeypatch):
    import resend

    twin, url = serve("resend")
    monkeypatch.setattr(resend, "api_url", url)
    monkeypatch.setattr(resend, "api_key", twin.api_key)
    mail = {"from": "Shop <shop@example.com>", "to": [SAM.email], "subject": "Kvittering", "html": "<p>Takk</p>"}
    first, again = (resend.Emails.send(mail, {"idempotency_key": "k"}) for _ in range(2))
    twin.advance(2)

    assert first["id"] == again["id"] and resend.Emails.get(first["id"])["last_event"] == "delivered"
    assert [one["html"] for one in twin.sent(SAM.email)] == ["<p>Takk</p>"]
    with pytest.raises(resend.exceptions.MissingRequiredFieldsError):
        resend.Emails.send({"from": "shop@example.com", "subject": "x", "text": "x"})
    twin.arm(Fault("rate_limited"))
    with pytest.raises(resend.exceptions.RateLimitError):
        resend.Emails.send(mail)

    sent = delivery(twin)
    headers = {name: sent.headers[f"svix-{name}"] for name in ("id", "timestamp", "signature")}
    resend.Webhooks.verify({"payload": sent.body.decode(), "headers": headers, "webhook_secret": twin.webhook_secret})
    with pytest.raises(ValueError, match="signature"):
        resend.Webhooks.verify(
            {"payload": tampered(sent.body).decode(), "headers": headers, "webhook_secret": twin.webhook_secret}
        )


@pytest.mark.parametrize("name", ["resend", "clerk", "agentmail"])
def test_svix_takes_ours_and_refuses_a_tampered_one(name):
    twin = twin_of(name)
    twin.story(Identity).sign_up(SAM) if name == "clerk" else twin.story(Messages).send(SAM)
    sent, verifier = delivery(twin), svix.Webhook(twin.webhook_secret)

    verifier.verify(sent.body, sent.headers)
    with pytest.raises(svix.WebhookVerificationError):
        verifier.verify(tampered(sent.body), sent.headers)


def bad_tokens(twin, user_id):
    identity = twin.story(Identity)
    forged = [identity.token(user_id, at=time.time(), forgery=forgery) for forgery in get_args(Forgery)]
    return [*forged, identity.token(user_id, at=time.time() - 3600)]


def test_clerk(serve):
    from clerk_backend_api import Clerk, models
    from clerk_backend_api.security import TokenVerificationError, VerifyTokenOptions, verify_token

    twin, url = serve("clerk")
    clerk = Clerk(bearer_auth=twin.api_key, server_url=f"{url}/v1")
    user = clerk.users.create(email_address=[SAM.email], public_metadata={"plan": "free", "seats": 1})
    organization = clerk.organizations.create(request={"name": "Acme", "created_by": user.id})

    assert clerk.users.update_metadata(user_id=user.id, public_metadata={"plan": None}).public_metadata == {"seats": 1}
    assert [one.id for one in clerk.users.list(request={"email_address": [SAM.email]})] == [user.id]
    assert clerk.organization_memberships.list(organization_id=organization.id).data[0].role == "org:admin"
    with pytest.raises(models.ClerkErrors) as refused:
        clerk.users.create(email_address=[SAM.email.upper()])
    assert refused.value.data.errors[0].code == "form_identifier_exists"

    session = clerk.sessions.create(request={"user_id": user.id})
    token = clerk.sessions.create_token(session_id=session.id, expires_in_seconds=600).jwt
    for options in (
        VerifyTokenOptions(secret_key=twin.api_key, api_url=url),
        VerifyTokenOptions(jwt_key=twin.settings()["jwt_key"]),
    ):
        assert verify_token(token, options)["sub"] == user.id
        for bad in bad_tokens(twin, user.id):
            with pytest.raises(TokenVerificationError):
                verify_token(bad, options)


def test_a_clerk_user_signs_in_with_a_new_address_once_it_is_primary_and_verified(serve):
    from clerk_backend_api import Clerk

    twin, url = serve("clerk")
    clerk, identity = Clerk(bearer_auth=twin.api_key, server_url=f"{url}/v1"), twin.story(Identity)
    user = clerk.users.create(email_address=[SAM.email])
    new = clerk.email_addresses.create(request={"user_id": user.id, "email_address": "new@example.com"})
    assert identity.address_of(user.id) == SAM.email

    clerk.email_addresses.update(email_address_id=new.id, verified=True, primary=True)
    assert clerk.email_addresses.delete(email_address_id=user.primary_email_address_id).deleted
    assert identity.address_of(user.id) == "new@example.com"
    assert clerk.users.create(email_address=[SAM.email]).id != user.id


def test_descope(serve):
    from descope import AuthException, DeliveryMethod, DescopeClient, RateLimitException

    twin, url = serve("descope")
    descope = DescopeClient(twin.settings()["account_id"], management_key=twin.api_key, base_url=url)
    user = descope.mgmt.user.create(SAM.email, email=SAM.email, role_names=["Admin"])["user"]
    descope.otp.sign_in(DeliveryMethod.EMAIL, SAM.email)
    signed_in = descope.otp.verify_code(DeliveryMethod.EMAIL, SAM.email, twin.sent(SAM.email)[0]["text"][-6:])
    refresh = signed_in["refreshSessionToken"]["jwt"]

    assert descope.validate_roles(descope.validate_session(signed_in["sessionToken"]["jwt"]), ["Admin"])
    assert descope.refresh_session(refresh)["sessionToken"]["sub"] == descope.me(refresh)["userId"] == user["userId"]
    assert [one["status"] for one in descope.mgmt.user.search_all()["users"]] == ["enabled"]
    for bad in bad_tokens(twin, user["userId"]):
        with pytest.raises((AuthException, jwt.InvalidTokenError)):
            descope.validate_session(bad)
    descope.logout(refresh)
    with pytest.raises(AuthException):
        descope.refresh_session(refresh)
    twin.arm(Fault("rate_limited"))
    with pytest.raises(RateLimitException):
        descope.mgmt.user.load(SAM.email)

    sent = delivery(twin)
    assert base64.b64decode(sent.headers["x-descope-webhook-s256"]) == hmac.digest(
        twin.webhook_secret.encode(), sent.body, "sha256"
    )
    assert json.loads(sent.body)[0]["action"] == "LoginSucceed"


def test_twilio(serve):
    from twilio.base.exceptions import TwilioRestException
    from twilio.request_validator import RequestValidator
    from twilio.rest import Client

    twin, url = serve("twilio")
    settings = twin.settings()
    twilio = Client(settings["account_id"], twin.api_key)
    twilio.api.base_url = twilio.verify.base_url = url
    made = [
        twilio.messages.create(to=SAM.phone, from_=settings["phone"], body="Hei på deg", status_callback=HOOK)
        for _ in range(5)
    ]
    twin.advance(2)

    assert made[0].status == "queued" and twilio.messages(made[0].sid).fetch().status == "delivered"
    assert [one.sid for one in twilio.messages.list(to=SAM.phone, page_size=2)] == [one.sid for one in made][::-1]
    verify = twilio.verify.v2.services(settings["service_id"])
    verify.verifications.create(to=SAM.phone, channel="sms")
    assert (
        verify.verification_checks.create(to=SAM.phone, code=twin.sent(SAM.phone)[0]["text"][-6:]).status == "approved"
    )
    files = twin.story(Messages).receive_files(SAM, "Look", ["image/png", "video/mp4"])
    received = twilio.messages(twilio.messages.list(from_=SAM.phone)[0].sid)
    assert {one.sid for one in received.media.list()} == set(files)
    assert received.media(files[1]).fetch().content_type == "video/mp4" and received.media(files[1]).delete()
    twin.story(Messages).receive(SAM, " stop ")
    for to, code in ((SAM.phone, 21610), ("12", 21211)):
        with pytest.raises(TwilioRestException) as refused:
            twilio.messages.create(to=to, from_=settings["phone"], body="x")
        assert refused.value.code == code

    validator = RequestValidator(twin.api_key)
    for sent in (twin.outbox.claim()[0].request, delivery(twin)):
        form, signature = (
            dict(parse_qsl(sent.body.decode(), keep_blank_values=True)),
            sent.headers["x-twilio-signature"],
        )
        assert validator.validate(HOOK, form, signature)
        assert not validator.validate(HOOK, form | {"To": "+15005550009"}, signature)


def test_github(serve):
    import github

    twin, url = serve("github")
    hub = github.Github(
        auth=github.Auth.Token(twin.api_key),
        base_url=url,
        retry=None,
        per_page=2,
        seconds_between_requests=0,
        seconds_between_writes=0,
    )
    repo = hub.get_user().create_repo("shop")
    issues = [repo.create_issue(f"Bug {n}", labels=["bug"]) for n in range(5)]
    issues[0].create_comment("Fixed.")
    issues[0].edit(state="closed")
    repo.create_git_ref("refs/heads/fix", repo.get_git_ref("heads/main").object.sha)
    pull = repo.create_pull(base="main", head="fix", title="Fix")

    assert pull.merge().merged and repo.get_pull(pull.number).merged
    assert [issue.number for issue in repo.get_issues(labels=["bug"])] == [5, 4, 3, 2]
    assert [comment.body for comment in issues[0].get_comments()] == ["Fixed."]
    with pytest.raises(github.UnknownObjectException):
        repo.get_issue(99)
    twin.arm(Fault("auth_failure"))
    with pytest.raises(github.BadCredentialsException):
        hub.get_repo("twinproof/demo")


def test_agentmail(serve):
    import agentmail

    twin, url = serve("agentmail")
    mail = agentmail.AgentMail(
        api_key=twin.api_key, environment=agentmail.AgentMailEnvironment(http=url, websockets="ws://127.0.0.1:1")
    )
    inbox = mail.inboxes.create()
    mail.inboxes.messages.send(twin.settings()["inbox"], to=inbox.inbox_id, subject="Hei", text="A question")
    twin.advance(2)
    received = mail.inboxes.messages.list(inbox.inbox_id, labels=["unread"]).messages[0]
    mail.inboxes.messages.reply(inbox.inbox_id, received.message_id, text="An answer")

    thread = mail.inboxes.threads.get(inbox.inbox_id, received.thread_id)
    assert [message.text for message in thread.messages] == ["A question", "An answer"]
    with pytest.raises(agentmail.NotFoundError):
        mail.inboxes.get("nobody@agentmail.to")
    for event in take("agentmail").events():
        model = getattr(agentmail, event.type.title().replace(".", "") + "Event")
        assert model.model_validate(event.payload).event_id == event.payload["event_id"]


def test_surge(serve):
    import standardwebhooks
    import surge

    twin, url = serve("surge")
    account = twin.settings()["account_id"]
    texts = surge.Surge(
        api_key=twin.api_key, base_url=url, webhook_signing_secret=twin.webhook_secret, _strict_response_validation=True
    )
    made = [texts.messages.create(account, to=SAM.phone, body=f"Hi {n}").id for n in range(30)]
    twin.advance(2)

    assert [message.id for message in texts.messages.list(account)] == made[::-1]
    assert texts.messages.retrieve(made[0]).status == "delivered"
    with pytest.raises(surge.UnprocessableEntityError):
        texts.messages.create(account, to="12", body="Hi")
    sent = delivery(twin)
    assert texts.webhooks.unwrap(sent.body.decode(), headers=sent.headers).type == "message.delivered"
    with pytest.raises(standardwebhooks.WebhookVerificationError):
        texts.webhooks.unwrap(tampered(sent.body).decode(), headers=sent.headers)
    for event in take("surge").events():
        model = getattr(surge.types, event.type.title().replace(".", "").replace("_", "") + "WebhookEvent")
        assert model.model_validate(event.payload).type == event.type
