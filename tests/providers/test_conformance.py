"""Every modelled answer and event, against the providers' official specs and SDK types."""

import json
from functools import cache

import pytest
import stripe

from app.twin.store import MemoryStore
from app.twin.twin import Twin
from tests.providers.harness import Caller
from tests.providers.specs import Spec
from tests.providers.tours import TOURS, take

OLD_STRIPE = "2023-08-16"
SPECS = {
    "stripe": [("stripe.yaml.xz", "")],
    "paddle": [("paddle.yaml.xz", "")],
    "resend": [("resend.yaml", "")],
    "clerk": [("clerk-backend.yaml.xz", "/v1"), ("clerk-frontend.yaml.xz", "")],
    "twilio": [("twilio-api-v2010.json.xz", ""), ("twilio-messaging-v1.json.xz", "")],
    "github": [("github.json.xz", "")],
}

EVENT_SPECS = {
    "stripe": "stripe.yaml.xz",
    "paddle": "paddle.yaml.xz",
    "resend": "resend.yaml",
    "clerk": "clerk-webhooks.yaml",
}
# The spec lists every nested hash as expandable. These are ones that the twin never shows, and calls not modelled.
NOT_EXPANDED = {"radar_options", "tax_id_collection", "threshold_reason"}
# Newer than the spec, or on a host whose spec we lack.
NOT_IN_SPEC = {
    "stripe": {"checkout.sessions.update"},
    "twilio": {"lookups.fetch", "verify_services.create", "verify_services.fetch"}
    | {f"verifications.{verb}" for verb in ("create", "fetch", "check", "update")},
    "github": {"refs.get"},
}

# The samples show every optional field. The SDK doesn't type `invoice.subscription`, which basil removed.
SHOWN_ONLY_SOMETIMES = [
    "charge.refunds",
    "credit_note_line_item.invoice_line_item",
    "invoice.subscription",
    "invoiceitem.net_amount",
    "payment_method.card",
    "refund.destination_details",
    "subscription_item.quantity",
]

toured = cache(take)
spec_at = cache(Spec)


@pytest.mark.parametrize("name", TOURS)
def test_the_tour_reaches_every_operation_and_event_type(name):
    twins = [toured(name), toured(name, OLD_STRIPE)] if name == "stripe" else [toured(name)]
    provider = twins[0].provider

    called = {entry.operation for twin in twins for entry in twin.ledger() if entry.response.ok}
    assert called == {operation.name for operation in provider.api.operations if not operation.page}
    assert {event.type for twin in twins for event in twin.events()} == set(provider.fingerprint.event_types)


@pytest.mark.parametrize("name", SPECS)
def test_answers_fit_the_official_spec(shared, name):
    specs = [spec_at(shared / "openapi" / file, prefix) for file, prefix in SPECS[name]]
    problems, unknown = set(), set()
    for entry in (toured(name, OLD_STRIPE) if name == "stripe" else toured(name)).ledger():
        found = next((found for spec in specs if (found := spec.answer_problems(entry)) is not None), None)
        if found is None:
            unknown.add(entry.operation)
        problems |= {f"{entry.operation} {problem}" for problem in found or ()}

    assert sorted(problems) == []
    assert unknown == NOT_IN_SPEC.get(name, set())


def event_problems(shared, name, events):
    if name not in EVENT_SPECS:
        return set()
    spec = spec_at(shared / "openapi" / EVENT_SPECS[name], "")

    def problems(event):
        if name != "stripe":
            return spec.event_problems(event)
        subject = event.payload["data"]["object"]
        parts = (("event", event.payload), (subject["object"], subject))
        return [one for kind, value in parts for one in spec.problems({"$ref": f"#/components/schemas/{kind}"}, value)]

    found = {f"{event.type} {problem}" for event in events for problem in problems(event)}
    # Clerk's spec both requires a session event's `user` and forbids it. Clerk sends it.
    return {one for one in found if not (one.startswith("session.") and "'user' was unexpected" in one)}


@pytest.mark.parametrize("name", EVENT_SPECS)
def test_events_fit_the_official_spec(shared, name):
    twin = toured(name, OLD_STRIPE) if name == "stripe" else toured(name)
    assert sorted(event_problems(shared, name, twin.events())) == []


@pytest.mark.parametrize(
    "kind", ["charge", "checkout.session", "customer", "invoice", "payment_intent", "subscription"]
)
def test_all_that_stripes_spec_calls_expandable_expands(shared, kind):
    schemas = spec_at(shared / "openapi" / "stripe.yaml.xz", "").document["components"]["schemas"]
    twin = toured("stripe", OLD_STRIPE)
    call = Caller(Twin(twin.provider, MemoryStore(twin.store.rows())))
    names = set(schemas[kind]["x-expandableFields"]) - NOT_EXPANDED
    for name in sorted(names):
        for value in call(f"GET /v1/{kind.replace('.', '/')}s", expand=[f"data.{name}"], limit=20)["data"]:
            assert not isinstance(value.get(name), str), name


def test_the_check_notices_a_wrong_answer(shared):
    spec = spec_at(shared / "openapi" / "stripe.yaml.xz", "")
    newest = next(entry for entry in toured("stripe").ledger() if entry.operation == "subscriptions.create")

    assert any("current_period_end" in problem for problem in spec.answer_problems(newest))


def _objects(value):
    if isinstance(value, dict) and isinstance(value.get("object"), str) and "id" in value and not value.get("deleted"):
        yield value
    for child in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _objects(child)


def test_current_stripe_shapes_have_the_fields_of_stripes_own_samples(shared):
    samples = json.loads((shared / "openapi/fixtures/stripe-fixtures3.json").read_text())["resources"]
    twin = toured("stripe")
    bodies = [json.loads(entry.response.body) for entry in twin.ledger()] + [
        event.payload["data"]["object"] for event in twin.events()
    ]

    lacking = {
        f"{value['object']}.{field}"
        for value in _objects(bodies)
        if value["object"] != "card"
        for field in samples[value["object"]].keys() - value.keys()
    }

    assert sorted(lacking) == SHOWN_ONLY_SOMETIMES


def test_current_stripe_shapes_have_no_field_that_the_sdk_lacks():
    extra = set()
    for entry in toured("stripe").ledger():
        for value in _objects(json.loads(entry.response.body)):
            known = type(stripe.convert_to_stripe_object(value)).__annotations__
            extra |= {f"{value['object']}.{field}" for field in value.keys() - known.keys()}

    assert sorted(extra) == ["subscription.plan", "subscription.quantity"], (
        "Stripe sends these two, though no SDK types them"
    )
