"""For each provider, a tour that calls every modelled operation and sets off every type of event."""

import re

from app.twin.stories import Activity, Messages, Order, Payments, Subscriptions, Webhooks
from app.twin.timing import DAY, iso
from tests.providers.harness import SAM, START, Caller, twin_of
from tests.providers.stripe_tour import stripe


def take(name, api_version=None):
    twin = twin_of(name, now=lambda: START)
    if api_version:
        twin.api_version = api_version
    TOURS[name](Caller(twin))
    twin.story(Webhooks).neutral()
    return twin


def _code(c, to):
    return re.search(r"\b\d{6}\b", c.twin.sent(to)[0]["text"])[0]


def _every_outcome(c):
    messages = c.twin.story(Messages)
    for outcome in messages.outcomes:
        messages.report(messages.send(SAM), outcome)
    for text in ("Hello", "STOP", "START"):
        messages.receive(SAM, text)


def paddle(c):
    def entity(path, change, **fields):
        made = c(f"POST {path}", **fields)["data"]["id"]
        c(f"PATCH {path}/{made}", **change)
        c(f"GET {path}/{made}")
        c(f"GET {path}")
        return made

    usd, month = {"amount": "1000", "currency_code": "USD"}, {"interval": "month", "frequency": 1}
    product = entity("/products", {"description": "All"}, name="Pro", tax_category="saas")
    price = entity(
        "/prices", {"name": "Seat"}, product_id=product, description="Seat", unit_price=usd, billing_cycle=month
    )
    trial = c(
        "POST /prices", product_id=product, description="Trial", unit_price=usd, billing_cycle=month, trial_period=month
    )
    customer = entity("/customers", {"name": "Zoë"}, email=SAM.email)
    address = entity(f"/customers/{customer}/addresses", {"city": "Oslo"}, country_code="NO")
    entity(f"/customers/{customer}/businesses", {"company_number": "1"}, name="Acme")
    hook = {
        "description": "App",
        "type": "url",
        "destination": "https://example.com",
        "subscribed_events": ["price.created"],
    }
    c(f"DELETE /notification-settings/{entity('/notification-settings', {'active': False}, **hook)}")
    items = [{"price_id": price, "quantity": 2}]
    transaction = entity("/transactions", {"customer_id": customer, "address_id": address}, items=items)
    payments = c.twin.story(Payments)
    for card in ("declined", "good"):
        payments.pay(payments.purchase(transaction), SAM, card)
    paid = c(f"GET /transactions/{transaction}", include="customer,address,adjustments")["data"]
    c(f"GET /transactions/{transaction}/invoice")
    part = {"item_id": paid["details"]["line_items"][0]["id"], "type": "partial", "amount": "500"}
    c("POST /adjustments", action="refund", reason="Late", transaction_id=transaction, items=[part])
    path = f"/subscriptions/{paid['subscription_id']}"
    change = {"items": [{"price_id": price, "quantity": 5}], "proration_billing_mode": "prorated_immediately"}
    c(f"PATCH {path}/preview", **change)
    c(f"PATCH {path}", **change)
    extra = {"quantity": 1, "price": {"description": "Setup", "product_id": product, "unit_price": usd}}
    c(f"POST {path}/charge", effective_from="immediately", items=[extra])
    c(f"GET {path}", include="next_transaction,recurring_transaction_details")
    c(f"GET {path}/update-payment-method-transaction")
    c(f"POST /customers/{customer}/portal-sessions", subscription_ids=[paid["subscription_id"]])
    c(f"POST {path}/pause", effective_from="immediately")
    c(f"POST {path}/resume", effective_from="immediately")
    c.twin.story(Subscriptions).renew(payments.purchase(transaction), paid=False)
    c(f"POST {path}/cancel", effective_from="immediately")
    payments.pay(payments.start(Order(SAM, "subscription", price=trial["data"]["id"])), SAM)
    c(f"POST /subscriptions/{c('GET /subscriptions', status='trialing')['data'][0]['id']}/activate")
    c.twin.advance(DAY)
    for path in ("/adjustments", "/events", "/event-types"):
        c(f"GET {path}")


def resend(c):
    mail = {"from": "shop@example.com", "to": [SAM.email], "subject": "Hi", "text": "Hi", "html": "<p>Hi</p>"}
    c("POST /emails/batch", [mail, mail | {"tags": [{"name": "kind", "value": "test"}]}])
    later = c("POST /emails", mail | {"scheduled_at": "in 1 hour"})["id"]
    c(f"PATCH /emails/{later}", scheduled_at=iso(START + DAY))
    c(f"POST /emails/{later}/cancel")
    c(f"GET /emails/{later}")
    _every_outcome(c)
    c("GET /emails")
    c(f"GET /emails/receiving/{c('GET /emails/receiving')['data'][0]['id']}")
    made = {
        "segments": c("POST /segments", name="Readers")["id"],
        "audiences": c("POST /audiences", name="Everyone")["id"],
        "contacts": c("POST /contacts", email=SAM.email, first_name="Zoë", last_name="Rivera")["id"],
        "domains": c("POST /domains", name="example.com")["id"],
        "webhooks": c("POST /webhooks", endpoint="https://example.com", events=["email.sent"])["id"],
    }
    for method in ("POST", "DELETE"):
        c(f"{method} /contacts/{made['contacts']}/segments/{made['segments']}")
    c(f"POST /domains/{made['domains']}/verify")
    for name, change in {
        "contacts": {"unsubscribed": True},
        "domains": {"open_tracking": True},
        "webhooks": {"status": "disabled"},
    }.items():
        c(f"PATCH /{name}/{made[name]}", change)
    for name, object_id in made.items():
        for route in (f"GET /{name}", f"GET /{name}/{object_id}", f"DELETE /{name}/{object_id}"):
            c(route)


def clerk(c):
    c(f"POST /v1/invitations/{c('POST /v1/invitations', email_address='guest@example.com')['id']}/revoke")
    user = c("POST /v1/users", email_address=[SAM.email], phone_number=[SAM.phone], password="a-long-password")["id"]
    second = c("POST /v1/email_addresses", user_id=user, email_address="second@example.com")["id"]
    c(f"PATCH /v1/email_addresses/{second}", verified=True)
    c(f"GET /v1/email_addresses/{second}")
    c(f"DELETE /v1/email_addresses/{second}")
    c(f"POST /v1/users/{user}/verify_password", password="a-long-password")
    organization = c("POST /v1/organizations", name="Acme")["id"]
    members = f"/v1/organizations/{organization}/memberships"
    c(f"POST {members}", user_id=user, role="org:member")
    c(f"PATCH {members}/{user}", role="org:admin")
    invitations = f"/v1/organizations/{organization}/invitations"
    invitation = c(f"POST {invitations}", email_address="guest@example.com", role="org:member", inviter_user_id=user)
    c(f"GET {invitations}", status="pending")
    c(f"GET {invitations}/{invitation['id']}")
    c(f"POST {invitations}/{invitation['id']}/revoke")
    session = c("POST /v1/sessions", user_id=user, active_organization_id=organization)["id"]
    c(f"POST /v1/sessions/{session}/tokens")
    c("GET /v1/sessions", user_id=user)
    c(f"POST /v1/sessions/{session}/revoke")
    for verb in ("ban", "unban", "lock", "unlock"):
        c(f"POST /v1/users/{user}/{verb}")
    for path in (
        "users",
        "users/count",
        "invitations",
        "organizations",
        "jwks",
        f"sessions/{session}",
        f"users/{user}/organization_memberships",
    ):
        c(f"GET /v1/{path}")
    c("GET /.well-known/jwks.json")
    c(f"GET {members}")
    c(f"DELETE {members}/{user}")
    for path, change in (
        (f"/v1/organizations/{organization}", {"name": "Acme Ltd"}),
        (f"/v1/users/{user}", {"first_name": "Zoë"}),
    ):
        c(f"PATCH {path}", change)
        c(f"PATCH {path}/metadata", public_metadata={"plan": "pro"})
        c(f"PUT {path}/metadata", public_metadata={})
        c(f"GET {path}")
        c(f"DELETE {path}")


def twilio(c):
    account = f"/2010-04-01/Accounts/{c.settings['account_id']}"
    service = c("POST /v1/Services", FriendlyName="Alerts", StatusCallback="https://example.com/status")["sid"]
    later = {
        "To": SAM.phone,
        "Body": "Hi",
        "MessagingServiceSid": service,
        "ScheduleType": "fixed",
        "SendAt": iso(START + DAY),
    }
    message = f"{account}/Messages/{c(f'POST {account}/Messages.json', **later)['sid']}.json"
    c(f"POST {message}", Status="canceled")
    _every_outcome(c)
    for path in (
        f"{account}.json",
        f"{account}/Messages.json",
        message,
        "/v1/Services",
        f"/v1/Services/{service}",
        f"/v2/PhoneNumbers/{SAM.phone}",
    ):
        c(f"GET {path}")
    c(f"DELETE {message}")
    (file,) = c.twin.story(Messages).receive_files(SAM, "Look", ["image/png"])
    media = f"{account}/Messages/{c(f'GET {account}/Messages.json')['messages'][0]['sid']}/Media"
    assert [each["sid"] for each in c(f"GET {media}.json")["media_list"]] == [file]
    c(f"GET {media}/{file}.json")
    c(f"DELETE {media}/{file}.json")
    verify = f"/v2/Services/{c('POST /v2/Services', FriendlyName='Shop')['sid']}"
    c(f"GET {verify}")
    verification = c(f"POST {verify}/Verifications", To=SAM.phone, Channel="sms")["sid"]
    c(f"GET {verify}/Verifications/{verification}")
    c(f"POST {verify}/VerificationCheck", To=SAM.phone, Code="1")
    c(f"POST {verify}/Verifications/{verification}", Status="canceled")


def github(c):
    c("POST /orgs/acme/repos", name="site")
    repo = f"/repos/{c('POST /user/repos', name='shop')['full_name']}"
    c(f"PATCH {repo}", description="The shop")
    hook = c(f"POST {repo}/hooks", config={"url": "https://example.com", "content_type": "json"}, events=["issues"])[
        "id"
    ]
    c(f"POST {repo}/hooks/{hook}/pings")
    c(f"POST {repo}/labels", name="bug", color="ff0000", description="It is broken")
    c(f"POST {repo}/git/refs", ref="refs/heads/fix", sha=c(f"GET {repo}/git/ref/heads/main")["object"]["sha"])
    c(f"POST {repo}/issues", title="Broken")
    c(f"POST {repo}/pulls", title="Fix", head="fix", base="main")
    for issue in (f"{repo}/issues/1", f"{repo}/issues/2"):
        c(f"POST {issue}/labels", labels=["bug"])
        c(f"PUT {issue}/labels", labels=["bug", "old"])
        c(f"DELETE {issue}/labels/old")
        c(f"POST {issue}/assignees", assignees=["sam"])
        c(f"PATCH {issue}", title="Renamed", assignees=[], state="closed")
        c(f"PATCH {issue}", state="open")
    comment = f"issues/comments/{c(f'POST {repo}/issues/1/comments', body='Me too')['id']}"
    c(f"PATCH {repo}/{comment}", body="Me three")
    c(f"PATCH {repo}/pulls/2", body="Closes #1")
    c(f"POST {repo}/pulls/2/reviews", event="COMMENT", body="Fine")
    c(f"GET {repo}/pulls")
    c(f"PUT {repo}/pulls/2/merge")
    activity = c.twin.story(Activity)
    activity.end(activity.begin(SAM))
    reads = (
        "issues issues/1 issues/1/labels issues/1/comments pulls/2 pulls/2/merge pulls/2/reviews branches labels hooks"
    )
    removable = (comment, "labels/bug", f"hooks/{hook}")
    for path in (
        "/user",
        "/users/sam",
        "/user/repos",
        "/rate_limit",
        repo,
        *(f"{repo}/{one}" for one in (*reads.split(), *removable)),
    ):
        c(f"GET {path}")
    for path in (*(f"{repo}/{one}" for one in removable), repo):
        c(f"DELETE {path}")


def descope(c):
    user, project = {"loginId": SAM.email}, c.settings["account_id"]
    tenant = c("POST /v1/mgmt/tenant/create", name="Acme")["id"]
    c("POST /v1/mgmt/user/create/test", email=SAM.email, **user)
    c("POST /v1/mgmt/user/create", loginId="other@example.com")
    edits = {
        "": {"email": SAM.email},
        "/status": {"status": "enabled"},
        "/name": {"displayName": "Zoë"},
        "/email": {"email": SAM.email, "verified": True},
        "/phone": {"phone": SAM.phone},
        "/customAttribute": {"attributeKey": "plan", "attributeValue": "pro"},
        "/role/set": {"roleNames": ["Reader"]},
        "/role/remove": {"roleNames": ["Reader"]},
        "/tenant/add": {"tenantId": tenant},
        "/tenant/remove": {"tenantId": tenant},
    }
    for path, edit in edits.items():
        c(f"POST /v1/mgmt/user/update{path}", user | edit)
    c("PATCH /v1/mgmt/user/patch", givenName="Zoë", **user)
    c("POST /v2/mgmt/user/update/role/add", roleNames=["Admin"], **user)
    c("POST /v2/mgmt/user/search", text="other", limit=5)
    c("POST /v1/auth/otp/verify/email", code=c("POST /v1/mgmt/tests/generate/otp", user)["code"], **user)
    for method in ("otp", "magiclink"):
        for action, login in (("signup", "new@example.com"), ("signin", SAM.email), ("signup-in", SAM.email)):
            c(f"POST /v1/auth/{method}/{action}/email", loginId=login)
    c("POST /v1/auth/magiclink/verify", token=c.twin.sent(SAM.email)[0]["text"].rpartition("=")[2])
    login = {"loginId": "third@example.com", "password": "a-long-password"}
    c("POST /v1/auth/password/signup", login)
    c("POST /v1/auth/password/signin", login | {"password": "wrong"}, expect=401)
    for route in ("POST /v1/auth/refresh", "GET /v1/auth/me", "POST /v1/auth/logout", "POST /v1/auth/logoutall"):
        c(
            route,
            headers={"authorization": f"Bearer {project}:{c('POST /v1/auth/password/signin', login)['refreshJwt']}"},
        )
    for path in (f"/v2/keys/{project}", "/v1/mgmt/license", "/v1/mgmt/tenant/all", "/v1/mgmt/tenant", "/v1/mgmt/user"):
        c(f"GET {path}", id=tenant, **user)
    for path in ("user/logout", "user/delete", "tenant/delete"):
        c(f"POST /v1/mgmt/{path}", id=tenant, **user)


def agentmail(c):
    inbox = f"/v0/inboxes/{c('POST /v0/inboxes', username='desk', client_id='desk')['inbox_id']}"
    c(f"PATCH {inbox}", display_name="Desk")
    hook = c("POST /v0/webhooks", url="https://example.com", event_types=["message.received"])["webhook_id"]
    sent = c(f"POST {inbox}/messages/send", to=SAM.email, subject="Hi", text="Hi")
    message = f"{inbox}/messages/{sent['message_id']}"
    for verb in ("reply", "reply-all", "forward"):
        c(f"POST {message}/{verb}", to=[SAM.email], text="Again")
    c(f"PATCH {message}", add_labels=["done"])
    _every_outcome(c)
    for path in (
        message,
        f"{inbox}/messages",
        f"{inbox}/threads",
        f"{inbox}/threads/{sent['thread_id']}",
        "/v0/inboxes",
        "/v0/webhooks",
    ):
        c(f"GET {path}")
    for path in (inbox, f"/v0/webhooks/{hook}"):
        c(f"GET {path}")
        c(f"DELETE {path}")


def surge(c):
    account = f"/accounts/{c.settings['account_id']}"
    contact = c(f"POST {account}/contacts", phone_number=SAM.phone)["id"]
    c(f"PATCH /contacts/{contact}", first_name="Zoë")
    message = c(f"POST {account}/messages", to=SAM.phone, body="Hi")["id"]
    _every_outcome(c)
    verification = c(f"POST {account}/verifications", phone_number=SAM.phone)["id"]
    c(f"POST /verifications/{verification}/checks", code=_code(c, SAM.phone))
    for path in (f"{account}/contacts", f"{account}/messages", f"/contacts/{contact}", f"/messages/{message}"):
        c(f"GET {path}")


TOURS = {tour.__name__: tour for tour in (stripe, paddle, resend, clerk, twilio, github, descope, agentmail, surge)}
