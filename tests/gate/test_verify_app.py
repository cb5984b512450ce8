from types import SimpleNamespace

import pytest

from tests.gate.deployed_shop import Shop
from tests.service.harness import call, listening, ok

DUPLICATE, SIGNATURE = "webhook_duplicate_side_effect", "webhook_signature_unverified"


@pytest.fixture
def site(local):
    client = local.client()
    shop = Shop(*(ok(client.post("/api/sandboxes", json={"spec": name})) for name in ("stripe", "resend")))
    with listening(shop) as (url, seen):
        body = {"app_url": url, "webhook_path": "/webhook", "read_back": ["/orders/{id}"], "watch": [shop.mail["id"]]}
        body |= {"start": {"path": "/orders", "body": {"email": "{email}"}}, "settle_seconds": 0.05}

        def post(**changes):
            return client.post(f"/api/sandboxes/{shop.payments['id']}/verify-app", json=body | changes)

        yield SimpleNamespace(shop=shop, url=url, seen=seen, post=post, client=client)


def states(found):
    return {check["pattern"]: check["state"] for check in found["checks"]}


def test_an_app_that_has_not_shown_ownership_gets_one_get(site):
    found = ok(site.post())
    assert (found["owned"], found["verdict"], found["receipt_url"]) == (False, "unproven", None)
    assert [request.command for request in site.seen] == ["GET"]
    assert found["settings"]["STRIPE_BASE_URL"] == site.shop.payments["base_url"]
    another = ok(site.client.post("/api/sandboxes", json={"spec": "stripe"}))
    theirs = site.client.post(f"/api/sandboxes/{another['id']}/verify-app", json={"app_url": site.url})
    site.shop.challenge = ok(theirs)["challenge"]
    assert ok(site.post())["owned"] is False


def test_the_duplicate_and_the_unverified_signature_are_caught(site, machine, local):
    site.shop.faults, site.shop.challenge = {"duplicate", "unverified"}, ok(site.post())["challenge"]
    options = ("--webhook", "/webhook", "--start", "POST /orders", "--body", '{"email": "{email}"}', "--settle", 0.05)
    watched = ("--watch", site.shop.mail["id"], "--server", local.url)
    status, found = machine.json("verify-app", site.shop.payments["id"], site.url, *options, *watched)
    assert (status, states(found)[DUPLICATE], states(found)[SIGNATURE]) == (1, "violated", "violated"), found
    page = site.client.get(found["receipt_url"]).text
    assert "What outside observation can" in page and site.shop.payments["webhook_secret"] not in page


def test_the_fixed_app_passes_and_is_still_not_green(site):
    site.shop.challenge = "by calling"
    found = ok(site.post())
    assert (found["verdict"], found["green_allowed"]) == ("held_from_outside", False), found
    assert list(states(found).values()) == ["held"] * 6, found


def test_a_cheat_and_an_app_with_no_visible_effect_do_not_pass(site):
    site.shop.faults, site.shop.challenge = {"once per customer"}, "by calling"
    assert ok(site.post(read_back=[]))["verdict"] == "unproven"
    assert "no effect that can be seen" in ok(site.post(read_back=[], watch=[]))["reason"]


def test_paths_stay_below_the_apps_url(site):
    site.shop.challenge = "by calling"
    for path in ("webhook", "/a/../b", "/%2e%2e/b"):
        assert site.post(webhook_path=path).status_code == 400


def test_a_hosted_server_calls_no_private_address(site, hosted):
    client = hosted.account("owner@example.com")
    sandbox = ok(client.post("/api/sandboxes", json={"spec": "stripe"}))
    answer = client.post(f"/api/sandboxes/{sandbox['id']}/verify-app", json={"app_url": site.url})
    assert (answer.status_code, "non-public" in answer.text, site.seen) == (400, True, [])


@pytest.mark.parametrize("provider", ["paddle", "clerk", "twilio", "github"])
def test_other_providers_events_are_tried_too(local, provider):
    client = local.client()
    source, mail = (ok(client.post("/api/sandboxes", json={"spec": name})) for name in (provider, "resend"))
    challenge = [""]

    def trusting(request):
        if request.command == "POST":
            call(
                mail,
                "POST",
                "/emails",
                json={"from": "a@example.com", "to": "b@example.com", "subject": "x", "text": "x"},
            )
        return 200, {}, challenge[0].encode()

    with listening(trusting) as (url, _):
        path = f"/api/sandboxes/{source['id']}/verify-app"
        body = {"app_url": url, "webhook_path": "/hook", "watch": [mail["id"]], "settle_seconds": 0.05}
        challenge[0] = ok(client.post(path, json=body))["challenge"]
        found = ok(client.post(path, json=body))
    assert (states(found)[DUPLICATE], states(found)[SIGNATURE]) == ("violated", "violated"), found
