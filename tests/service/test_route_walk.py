"""Every route, as a second tenant, as an anonymous machine, and with nothing but a receipt's link."""

import re
from dataclasses import replace

import pytest

from app.runs import records, specs
from app.runs.specs import Library
from app.server import routers
from app.settings import Settings
from app.source import archives
from app.tools import account, jobs, sandboxes, workflows
from app.tools import specs as spec_tools
from tests.service.harness import DIFF, serving
from tests.service.reports import report
from tests.service.route_rules import PLACES, RULES

OWNERS_WORDS = "for the owner only"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    generous = {"anonymous_percent": 100, "requests_per_minute": 100_000}
    with serving(Settings(home=tmp_path_factory.mktemp("home"), workers=0, **generous), hosted=True) as server:
        yield server


def belongings(server, email):
    """One of everything, by the name that routes give its id."""
    owner, backend = server.owner(email), server.backend
    sandbox = sandboxes.new_sandbox(owner, "stripe", OWNERS_WORDS)
    with sandboxes.opened(owner, sandbox) as live:
        # Loopback, which a hosted server refuses without connecting.
        endpoint = live.twin.outbox.add_endpoint("http://127.0.0.1/hook", ["customer.created"])
    workflows.seed(owner, sandbox.id, [workflows.SeedCall(call="POST /v1/customers")])
    with sandboxes.opened(owner, sandbox) as live:
        delivery, twin_key = live.twin.outbox.deliveries()[0], live.twin.api_key
    sandboxes.take_snapshot(owner, sandbox.id, "app.css")
    run, evidence = records.proof_run(owner.tenant.id, report().model_copy(update={"diff": OWNERS_WORDS}))
    records.save(backend, replace(run, sandbox_id=sandbox.id), evidence)
    spec_id, stripe = specs.new_id(), backend.part(Library).load("stripe")
    backend.part(Library).remember(spec_id, stripe)
    with backend.db.write() as connection:
        specs.insert(connection, spec_id, owner.tenant.id, "x", b"", spec_tools.describe(spec_id, stripe).model_dump())
    return {
        "sandbox_id": sandbox.id,
        "twin_key": twin_key,
        "endpoint_id": endpoint["id"],
        "delivery_id": delivery["id"],
        "event_id": delivery["event_id"],
        "run_id": run.id,
        "spec_id": spec_id,
        "job_id": jobs.submit_proof_job(owner, archives.pack({"app.py": "x"}), DIFF, bug=OWNERS_WORDS).job_id,
        "key_id": account.create_key(owner, OWNERS_WORDS).id,
    }


def send(client, route, things, csrf=None, **options):
    method, path = route.split()
    rule, *body = RULES[route]
    values = things | {"name": "app.css", "workflow": "accept_payment", "provider": "oidc"} | PLACES

    def filled(value):
        return re.sub(r"\{(\w+)\}", lambda name: values[name[1]], value) if isinstance(value, str) else value

    fields = {name: filled(value) for name, value in body[0].items()} if body else None
    content = {"data": fields | {"csrf": csrf or ""}} if "form" in rule else {"json": fields}
    return client.request(method, filled(path), **content, **options)


def signed_in(server, route, email):
    return (server.account(email), None) if route.split()[1].startswith(("/api/", "/mcp/")) else server.browser(email)


def sent_to_sign_in(answer):
    return answer.status_code == 401 or answer.headers.get("location", "").startswith("/login?")


def test_every_route_has_a_rule():
    routes = {
        f"{method} {route.path}"
        for router in routers()
        for route in router.routes
        for method in route.methods - {"HEAD"}
    }
    assert routes | {"GET /api/openapi.json"} == set(RULES)


def test_strangers_get_nothing_of_the_owners_and_change_nothing(server):
    things, owner = belongings(server, "owner@example.com"), server.owner("owner@example.com")

    def holdings():
        kept = [
            record for record in account.export(owner) if not record.get("kind", "").startswith(("twin.d", "twin.q"))
        ]
        return kept, sandboxes.get_sandbox(owner, things["sandbox_id"]).model_dump(exclude={"clock"})

    before = holdings()
    for number, (route, (rule, *_)) in enumerate(RULES.items()):
        strangers = {
            "second tenant": signed_in(server, route, f"second{number}@example.com"),
            "anonymous machine": (server.client(machine="stranger"), None),
            "link holder": (server.client(), None),
        }
        for who, (client, csrf) in strangers.items():
            answer, case = send(client, route, things, csrf), f"{route} as {who}"
            assert answer.status_code < 500, case
            named = {value for name, value in things.items() if f"{{{name}}}" in f"{route} {RULES[route]}"}
            leaked = [secret for secret in {*things.values(), OWNERS_WORDS, "owner@"} - named if secret in answer.text]
            assert not leaked, case
            if rule.startswith("owner"):
                assert answer.status_code == 404 or (who != "second tenant" and sent_to_sign_in(answer)), case
            elif rule.startswith("keyed"):
                assert sent_to_sign_in(answer) == (who != "second tenant"), case
            elif rule == "link":
                assert answer.status_code == 200 and "csrf" not in answer.text, case
    assert holdings() == before


def test_the_same_requests_work_for_the_owner_but_a_form_needs_its_token_and_origin(server):
    for number, (route, (rule, *_)) in enumerate(RULES.items()):
        if not rule.startswith("owner") and "form" not in rule:
            continue
        email = f"owner{number}@example.com"
        things, (client, csrf) = belongings(server, email), signed_in(server, route, email)
        if "form" in rule:
            assert send(client, route, things, "forged").status_code == 403, route
            assert send(client, route, things, csrf, headers={"origin": "https://site.test"}).status_code == 403, route
        answer = send(client, route, things, csrf)
        if rule.startswith("owner"):
            assert not sent_to_sign_in(answer), route
            assert answer.status_code < 400 or "non-public IP" in answer.text, f"{route}: {answer.text}"
