"""The ledger, faults, the clock, pretending and replay."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from app import providers
from app.errors import BadInput, NotFound
from app.twin.faults import Fault
from app.twin.store import MemoryStore
from app.twin.stories import Order, Payments
from app.twin.twin import Twin
from app.twin.wire import Request
from tests.providers.harness import SAM, START, Caller, twin_of
from tests.providers.tours import take

PAYMENT = {
    "amount": 2000,
    "currency": "usd",
    "allowed_payment_method_types": ["card"],
    "payment_method": "pm_card_visa",
    "confirm": True,
}


@pytest.fixture
def twin():
    return twin_of("stripe", now=lambda: START)


def test_the_ledger_tells_a_change_from_what_is_none(twin):
    call = Caller(twin)
    customer = call("POST /v1/customers", name="A", headers={"idempotency-key": "k"})["id"]
    call("POST /v1/customers", name="A", headers={"idempotency-key": "k"})
    call(f"POST /v1/customers/{customer}", name="A")
    call(f"POST /v1/customers/{customer}", name="B")
    call(f"POST /v1/customers/{customer}", name="C", email="no", expect=400)
    assert call(f"GET /v1/customers/{customer}")["name"] == "B"
    call("POST /v1/payouts", expect=400)

    entries = twin.ledger()
    assert [entry.changed for entry in entries] == [True, False, False, True, False, False, False]
    assert [entry.replayed for entry in entries].index(True) == 1
    assert [entry.modelled for entry in entries].index(False) == 6
    assert (entries[0].params, entries[0].object_ids, entries[0].noun) == (
        {"name": "A"},
        (customer,),
        "customers created",
    )
    assert [entry.operation for entry in twin.ledger(5, 1)] == ["customers.retrieve"]


@pytest.mark.parametrize(
    ("kind", "status", "drop", "charged"),
    [
        ("server_error", 500, False, 0),
        ("auth_failure", 401, False, 0),
        ("rate_limited", 429, False, 0),
        ("timeout", 504, True, 0),
        ("declined", 402, False, 0),
        ("delay", 200, False, 1),
        ("lost_response", 200, True, 1),
        ("commit_then_error", 502, False, 1),
    ],
)
def test_a_fault_hits_the_chosen_call_once(twin, kind, status, drop, charged):
    call = Caller(twin)
    twin.arm(Fault(kind, "payment_intents.*", occurrence=2))
    call("POST /v1/customers")
    answers = [twin.handle(call.request("POST /v1/payment_intents", PAYMENT)) for _ in range(3)]

    assert [(answer.status, answer.drop) for answer in answers] == [(200, False), (status, drop), (200, False)]
    assert [entry.fault for entry in twin.ledger(1)] == [None, kind, None]
    assert sum(charge["paid"] for charge in call("GET /v1/charges")["data"]) == 2 + charged


def test_a_rate_limit_holds_for_its_whole_length():
    twin = twin_of("resend", now=lambda: START)
    twin.arm(Fault("rate_limited", seconds=10))
    seen = []
    for wait in (100, 6, 4):
        twin.advance(wait)
        seen.append(twin.handle(Caller(twin).request("GET /emails", {})).headers.get("retry-after"))

    assert seen == ["10", "4", None]


def test_pretending_leaves_no_trace_and_reuses_no_id(twin):
    payments = twin.story(Payments)
    purchase = payments.start(Order(SAM, "subscription"))
    before = {row for row in twin.store.rows() if row.kind != "twin.state"}
    with twin.pretend():
        payments.pay(purchase, SAM)
        imagined = {event.id for event in twin.events(1)}

    assert {row for row in twin.store.rows() if row.kind != "twin.state"} == before
    payments.pay(purchase, SAM)
    assert len(imagined) == len(twin.events(1)) and imagined.isdisjoint(event.id for event in twin.events())


def test_the_same_seed_replays_exactly():
    assert take("paddle").store.rows() == take("paddle").store.rows()
    assert twin_of("paddle", seed=8).api_key != twin_of("paddle").api_key


def test_a_twin_is_nothing_but_its_rows(twin):
    Caller(twin)("POST /v1/payment_intents", PAYMENT)
    twin.arm(Fault("declined"))
    copy = Twin(twin.provider, MemoryStore(twin.store.rows()), now=lambda: START)

    first, second = (Caller(one)("POST /v1/payment_intents", PAYMENT, expect=402) for one in (twin, copy))
    assert first == second


def test_one_key_makes_one_charge_from_many_threads(twin):
    call, gate = Caller(twin), threading.Barrier(8)

    def pay(number):
        gate.wait()
        return call("POST /v1/payment_intents", PAYMENT, headers={"idempotency-key": f"order-{number % 2}"})["id"]

    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(pay, range(64)))) == len(call("GET /v1/charges")["data"]) == 2


def test_a_request_touches_as_few_rows_in_a_large_account_as_in_a_small_one():
    class Counting(MemoryStore):
        touched = 0

        def get(self, *key):
            self.touched += 1
            return super().get(*key)

        def page(self, *key, **bounds):
            rows = super().page(*key, **bounds)
            self.touched += len(rows)
            return rows

    def cost(size):
        store = Counting()
        call = Caller(Twin.create(providers.load("stripe"), store, seed=1))
        ids = [call("POST /v1/customers", email=f"{n}@example.com")["id"] for n in range(size)]
        store.touched = 0
        call("POST /v1/customers")
        call(f"GET /v1/customers/{ids[3]}")
        call("GET /v1/customers", starting_after=ids[15])
        assert len(call("GET /v1/customers", email="0@example.com")["data"]) == 1
        return store.touched

    assert cost(20) == cost(1000) < 25


@pytest.mark.parametrize("name", providers.names())
def test_every_provider_refuses_what_it_lacks(name):
    twin = twin_of(name, lenient=True)
    answer = twin.handle(Request("POST", "/no/such/thing", headers={"authorization": "Bearer x"}))

    assert (answer.status, twin.ledger()[0].modelled) == (400, False)
    assert b"Not modelled" in answer.body


def test_a_lenient_twin_takes_any_key_and_assumes_what_the_app_names():
    session = {
        "mode": "subscription",
        "success_url": "https://a.test",
        "line_items": [{"price": "price_pro", "quantity": 1}],
    }
    lenient = twin_of("stripe", lenient=True)

    assert Caller(lenient, authorization="Bearer mine")("POST /v1/checkout/sessions", session)["amount_total"] == 2000
    assert len(lenient.ledger()[0].object_ids) == 1 and lenient.events() == []
    Caller(twin_of("stripe"))("POST /v1/checkout/sessions", session, expect=400)
    Caller(twin_of("stripe"), authorization="Bearer mine")("GET /v1/customers", expect=401)


def test_bad_input_is_named(twin):
    with pytest.raises(NotFound, match="Did you mean 'stripe'"):
        providers.load("Stipe")
    with pytest.raises(BadInput, match="no fault 'boom'"):
        Fault("boom")
    for seconds in (-1, float("nan"), 1e12):
        with pytest.raises(BadInput, match="clock"):
            twin.advance(seconds)
