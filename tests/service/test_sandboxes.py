import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import httpx
import pytest
import stripe

from app.runs.serving import TwinServer
from app.tools import sandboxes
from app.tools.context import Context
from app.twin.wire import Response
from tests.service.harness import call, listening, ok, serving, until

DAY = 86_400


def make(client, spec="stripe"):
    sandbox = ok(client.post("/api/sandboxes", json={"spec": spec}))
    return sandbox, f"/api/sandboxes/{sandbox['id']}"


def sdk(sandbox, base=None):
    addresses = {"api": base or sandbox["base_url"]}
    return stripe.StripeClient(sandbox["api_key"], base_addresses=addresses, max_network_retries=0).v1


def emails(sandbox):
    return [customer["email"] for customer in ok(call(sandbox, "GET", "/v1/customers"))["data"]]


def test_state_is_separate_survives_a_restart_and_is_found_by_key_alone(settings):
    with serving(settings) as server:
        (one, _), (other, _) = make(server.client()), make(server.client())
        customer = sdk(one).customers.create({"email": "ada@example.com"})
        assert emails(other) == []
        assert call(other | {"api_key": one["api_key"]}, "GET", "/v1/customers").status_code == 401
    with serving(settings) as server:
        assert sdk(one, server.url).customers.retrieve(customer.id).email == "ada@example.com"
        ledger = ok(server.client().get(f"/api/sandboxes/{one['id']}/ledger"))
        assert [entry["operation"] for entry in ledger["entries"]] == ["customers.create", "customers.retrieve"]


def test_two_servers_make_one_object_for_one_idempotency_key_and_lose_no_write(settings):
    with serving(settings) as first, serving(settings) as second:
        sandbox, path = make(first.client())

        def create(number):
            target = sandbox | {"base_url": (first, second)[number % 2].url}
            return ok(call(target, "POST", "/v1/customers", headers={"idempotency-key": f"k{number // 4}"}))["id"]

        with ThreadPoolExecutor(8) as pool:
            ids = list(pool.map(create, range(32)))
        assert len(set(ids)) == len(emails(sandbox)) == 8
        assert ok(second.client().get(f"{path}/ledger"))["total"] == 33


def test_calls_that_share_a_commit_end_as_they_would_one_at_a_time(settings):
    def shown(sandbox, path, api):
        entries = ok(api.get(f"{path}/ledger"))["entries"]
        events = [event["type"] for event in ok(api.get(f"{path}/events"))]
        return [(entry["status"], entry["changed"], entry["replayed"]) for entry in entries], events, emails(sandbox)

    def requests(twin):
        def post(path, headers=None, **body):
            request = twin.provider.client_request(twin.settings(), "POST", path, {}, body)
            return replace(request, headers=request.headers | (headers or {}))

        ada = f"/v1/customers/{json.loads(twin.handle(post('/v1/customers')).body)['id']}"
        again = post("/v1/customers", {"idempotency-key": "k"}, email="bo@example.com")
        return [
            again,
            post(ada, email="a@example.com"),
            post(ada, email="bad"),
            again,
            post(ada, email="a@example.com"),
        ]

    async def send(twins, sandbox, sent, together):
        calls = [twins.handle(sandbox, request) for request in sent]
        return await asyncio.gather(*calls) if together else [await each for each in calls]

    with serving(settings) as server, closing(TwinServer(server.backend)) as twins:
        api, seen = server.client(), []
        for together in (False, True):
            sandbox, path = make(api)
            owner = Context(server.backend)
            with sandboxes.opened(owner, stored := sandboxes.usable(owner, sandbox["id"])) as live:
                sent = requests(live.twin)
            asyncio.run(send(twins, stored, sent, together))
            seen.append(shown(sandbox, path, api))
    assert seen[0] == seen[1] and seen[0][2] == ["bo@example.com", "a@example.com"]


def test_seed_snapshot_restore_and_reset(settings):
    with serving(settings) as server:
        api = server.client()
        sandbox, path = make(api)
        create = {"call": "POST /v1/customers", "body": {"email": "a@example.com"}, "save": {"ada": "id"}}
        ok(
            api.post(
                f"{path}/seed", json={"calls": [create, {"call": "POST /v1/customers/${ada}", "body": {"name": "Ada"}}]}
            )
        )
        refused = api.post(f"{path}/seed", json={"calls": [create, {"call": "GET /v1/customers/cus_none"}]})
        assert refused.status_code == 400 and "call 2" in refused.json()["detail"]
        ok(api.put(f"{path}/snapshots/base"))
        made = [sdk(sandbox).customers.create({"email": "b@example.com"}).id]
        ok(api.post(f"{path}/snapshots/base/restore"))
        assert emails(sandbox) == ["a@example.com"]
        assert sdk(sandbox).customers.list({"email": "a@example.com"}).data[0].name == "Ada"
        made.append(sdk(sandbox).customers.create().id)
        for _ in range(2):
            assert ok(api.post(f"{path}/reset"))["api_key"] == sandbox["api_key"]
            assert emails(sandbox) == []
            made.append(sdk(sandbox).customers.create().id)
        assert len(set(made)) == 4


def test_webhooks_are_signed_retried_on_the_virtual_clock_logged_and_resent(settings):
    answers = iter([500])
    with serving(settings) as server, listening(lambda _: (next(answers, 200), {}, b"")) as (url, seen):
        api = server.client()
        sandbox, path = make(api)
        ok(api.post(f"{path}/webhooks", json={"url": url, "events": ["customer.created"]}))
        customer = sdk(sandbox).customers.create()
        (first,) = until(lambda: [each for each in ok(api.get(f"{path}/deliveries")) if each["attempts"]])
        assert (first["status"], first["attempts"][0]["status"]) == ("pending", 500)
        ok(api.post(f"{path}/clock", json={"seconds": DAY}))
        until(lambda: ok(api.get(f"{path}/deliveries"))[0]["status"] == "delivered")
        ok(api.post(f"{path}/deliveries/{first['id']}/resend"))
        until(lambda: len(seen) == 3)
    for request in seen:
        event = stripe.Webhook.construct_event(
            request.body, request.headers["stripe-signature"], sandbox["webhook_secret"]
        )
        assert (event.id, event.data.object.id) == (first["event_id"], customer.id)


def test_an_outbox_written_with_no_server_running_is_sent_in_order_by_the_next(embedded):
    with listening(lambda _: (200, {}, b"")) as (url, seen):
        with serving(embedded) as server:
            owner = server.owner("ada@example.com")
        sandbox = sandboxes.new_sandbox(owner, "stripe")
        with sandboxes.opened(owner, sandbox) as live:
            live.twin.outbox.add_endpoint(url)
            for _ in range(5):
                live.twin.handle(
                    live.twin.provider.client_request(live.twin.settings(), "POST", "/v1/customers", {}, {})
                )
            expected = [event.id for event in live.twin.events()]
        with serving(embedded), serving(embedded):
            until(lambda: len(seen) == 5)
    assert [event for request in seen for event in expected if event.encode() in request.body] == expected


def test_a_hosted_server_sends_nothing_to_loopback_however_the_url_got_in(hosted):
    api = hosted.account("ada@example.com")
    sandbox, path = make(api)
    with listening(lambda _: (200, {}, b"")) as (url, seen):
        for refused in (api.post(f"{path}/webhooks", json={"url": url}), api.post("/api/sandboxes", json={"url": url})):
            assert refused.status_code == 400 and "non-public IP" in refused.json()["detail"]
        sdk(sandbox).webhook_endpoints.create({"url": url, "enabled_events": ["*"]})
        sdk(sandbox).customers.create()
        attempts = until(lambda: ok(api.get(f"{path}/deliveries"))[0]["attempts"])
    assert "non-public IP" in attempts[0]["error"]
    assert not seen


@pytest.mark.parametrize(("networks", "sent"), [("10.0.0.0/8, 127.0.0.1", True), ("127.0.0.2,::1", False)])
def test_an_operator_can_open_a_private_network_to_webhooks_alone(embedded, networks, sent):
    settings = replace(embedded, webhook_networks=networks)
    with serving(settings, hosted=True) as server, listening(lambda _: (200, {}, b"")) as (url, seen):
        api = server.account("ada@example.com")
        sandbox, path = make(api)
        assert "non-public IP" in api.post("/api/sandboxes", json={"url": url}).json()["detail"]
        assert api.post(f"{path}/webhooks", json={"url": url, "events": ["none"]}).is_success is sent
        sdk(sandbox).webhook_endpoints.create({"url": url, "enabled_events": ["*"]})
        sdk(sandbox).customers.create()
        until(lambda: ok(api.get(f"{path}/deliveries"))[0]["attempts"])
    assert len(seen) == sent


def test_a_month_on_the_clock_renews_a_subscription(local):
    sandbox, path = make(local.client())
    twin = sdk(sandbox)
    card = {"payment_method": "pm_card_visa", "invoice_settings": {"default_payment_method": "pm_card_visa"}}
    monthly = {
        "currency": "usd",
        "unit_amount": 900,
        "recurring": {"interval": "month"},
        "product_data": {"name": "Pro"},
    }
    twin.subscriptions.create(
        {"customer": twin.customers.create(card).id, "items": [{"price": twin.prices.create(monthly).id}]}
    )
    ok(local.client().post(f"{path}/clock", json={"seconds": 32 * DAY}))
    paid = [event["payload"] for event in ok(local.client().get(f"{path}/events")) if event["type"] == "invoice.paid"]
    assert [event["data"]["object"]["billing_reason"] for event in paid] == [
        "subscription_create",
        "subscription_cycle",
    ]


def test_a_lost_response_commits_and_hangs_up(local):
    sandbox, path = make(local.client())
    (lost,) = [each["name"] for each in sandbox["scenarios"] if "lost" in each["name"]][:1]
    assert ok(local.client().post(f"{path}/scenario", json={"scenario": lost}))["active_scenario"] == lost
    with pytest.raises(httpx.TransportError):
        call(sandbox, "POST", "/v1/customers", data={"email": "ada@example.com"})
    ok(local.client().post(f"{path}/scenario", json={"scenario": "default"}))
    assert emails(sandbox) == ["ada@example.com"]
    assert local.client().post(f"{path}/scenario", json={"scenario": "nonsense"}).status_code == 404


def test_a_workflow_run_has_a_receipt_that_gives_away_nothing_of_its_sandbox(hosted):
    api, stranger = hosted.account("ada@example.com"), hosted.client()
    sandbox, path = make(api)
    passed = ok(api.post(f"{path}/workflows/Accept-Payment/run"))
    failed = ok(api.post(f"{path}/workflows/accept_payment/run", json={"scenario": "payment_declined"}))
    assert (passed["passed"], passed["steps_passed"], passed["steps_total"]) == (True, 6, 6)
    assert not failed["passed"] and "card_declined" in stranger.get(failed["share_url"]).text
    assert [flow["status"] for flow in ok(api.get(f"{path}/flows"))["flows"]] == ["failed", "passed"]
    assert "<h1>Passed</h1>" in stranger.get(f"/runs/{sandbox['id']}", params={"flow": passed["flow_run_id"]}).text
    everything = ok(api.post(f"{path}/workflows/run-all"))
    assert everything["passed"] == everything["total"] >= 4
    for run in (failed, *everything["results"]):
        shown = "".join(stranger.get(f"{prefix}/runs/{run['flow_run_id']}").text for prefix in ("", "/api"))
        assert not [name for name in ("id", "api_key", "webhook_secret") if sandbox[name] in shown]


def test_sent_mail_can_be_read_back(local):
    sandbox, path = make(local.client(), "resend")
    mail = {"from": "onboarding@resend.dev", "to": "ada@example.com", "subject": "Hello", "text": "Your code is 7"}
    ok(call(sandbox, "POST", "/emails", json=mail))
    assert ok(local.client().get(f"{path}/messages", params={"to": "ada@example.com"}))[0]["text"] == "Your code is 7"


def test_a_twins_answers_are_sandboxed_and_it_never_sees_a_cookie(local):
    sandbox, path = make(local.client())
    headers = call(sandbox, "GET", "/v1/customers", headers={"cookie": "twinproof_session=secret"}).headers
    assert headers["content-security-policy"].startswith("sandbox") and headers["x-content-type-options"] == "nosniff"
    assert "twinproof_session" not in local.client().get(f"{path}/ledger").text


@pytest.mark.parametrize(("method", "status", "body"), [("GET", 200, b"{}"), ("HEAD", 200, b""), ("GET", 204, b"")])
def test_a_twins_headers_arrive_whole_and_cannot_forge_others(local, monkeypatch, method, status, body):
    given = {"x-kept": "a: é", "x-split": "a\r\nx-forged: 1", "x-forged: 1\r\nx": "b", "Set-Cookie": "a=b"}
    monkeypatch.setattr("app.twin.twin.dispatch", lambda *_: Response(status, given, b"{}"))
    sandbox, _ = make(api := local.client())
    for _ in range(2):
        answer = api.request(method, f"/sandbox/{sandbox['id']}/")
        assert (answer.status_code, answer.content, answer.headers["x-kept"]) == (status, body, "a: é")
        assert answer.headers["x-content-type-options"] == "nosniff"
        assert not {"x-split", "x-forged", "set-cookie"} & set(answer.headers)


def test_a_full_sandbox_says_so_until_it_is_reset(embedded):
    with serving(replace(embedded, sandbox_megabytes=1), hosted=True) as server:
        api = server.account("ada@example.com")
        sandbox, path = make(api)
        call(sandbox, "POST", "/v1/customers", content=b"x" * 2**21)
        until(lambda: "limit of 1 MB" in call(sandbox, "POST", "/v1/customers", data={"description": "x" * 300}).text)
        ok(api.post(f"{path}/reset"))
        assert emails(sandbox) == []
