"""Seeded property tests: money, idempotency, forms, and whatever a caller may send."""

import json
from dataclasses import replace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.stateful import Bundle, RuleBasedStateMachine, invariant, rule

from app.providers.stripe import forms
from app.twin.store import MemoryStore
from app.twin.stories import Order, Payments
from app.twin.timing import DAY
from app.twin.twin import Twin
from tests.providers.harness import SAM, START, Caller, twin_of
from tests.providers.tours import TOURS

SEEDED = settings(derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))
CARDS = ["visa", "visa", "chargeDeclined", "authenticationRequired", "createDispute"]
amounts = st.integers(1, 6000)


class Money(RuleBasedStateMachine):
    def try_to(self, route, values, **headers):
        self.twin.handle(self.call.request(route, values, headers))
        entry = self.twin.ledger(self.twin.ledger_count - 1)[0]
        assert entry.modelled and entry.response.status < 500
        return json.loads(entry.response.body)

    def all(self, kind):
        return [json.loads(row.data) for row in self.twin.store.rows() if row.kind == kind]


class StripeMoney(Money):
    intents, subscriptions = Bundle("intents"), Bundle("subscriptions")

    def __init__(self):
        super().__init__()
        self.twin = twin_of("stripe", now=lambda: START)
        self.call = Caller(self.twin)
        default = {"default_payment_method": "pm_card_visa"}
        self.customer = self.call("POST /v1/customers", payment_method="pm_card_visa", invoice_settings=default)["id"]
        self.keys = set()

    @rule(target=intents, key=st.integers(0, 5), manual=st.booleans())
    def create(self, key, manual):
        key = f"{key}-{self.twin.clock}"  # A key is forgotten after a day, and every wait is at least that.
        values = {
            "amount": 5000,
            "currency": "usd",
            "metadata": {"key": key},
            "capture_method": "manual" if manual else "automatic",
        }
        self.keys.add(str(key))
        return self.try_to("POST /v1/payment_intents", values, **{"idempotency-key": str(key)}).get("id", "pi_none")

    @rule(intent=intents, card=st.sampled_from(CARDS))
    def confirm(self, intent, card):
        self.try_to(
            f"POST /v1/payment_intents/{intent}/confirm",
            {"payment_method": f"pm_card_{card}", "return_url": "https://a.test"},
        )

    @rule(intent=intents, amount=amounts)
    def capture(self, intent, amount):
        self.try_to(f"POST /v1/payment_intents/{intent}/capture", {"amount_to_capture": amount})

    @rule(intent=intents)
    def cancel(self, intent):
        self.try_to(f"POST /v1/payment_intents/{intent}/cancel", {})

    @rule(which=st.integers(0, 9), amount=st.none() | amounts)
    def refund(self, which, amount):
        if charges := self.all("charge"):
            self.try_to("POST /v1/refunds", {"charge": charges[which % len(charges)]["id"], "amount": amount})

    @rule(target=subscriptions, amount=amounts, trial=st.sampled_from([0, 5]))
    def subscribe(self, amount, trial):
        price = self.call(
            "POST /v1/prices",
            currency="usd",
            unit_amount=amount,
            recurring={"interval": "month"},
            product_data={"name": "Pro"},
        )
        return self.call(
            "POST /v1/subscriptions", customer=self.customer, items=[{"price": price["id"]}], trial_period_days=trial
        )["id"]

    @rule(
        subscription=subscriptions,
        quantity=st.integers(0, 9),
        how=st.sampled_from(["always_invoice", "create_prorations", "none"]),
    )
    def change(self, subscription, quantity, how):
        self.try_to(f"POST /v1/subscriptions/{subscription}", {"quantity": quantity, "proration_behavior": how})

    @rule(days=st.integers(1, 40), card=st.sampled_from(["good", "declined"]))
    def wait(self, days, card):
        self.twin.story(Payments).treat_cards_as(card)
        self.twin.advance(days * DAY)
        self.twin.story(Payments).treat_cards_as("good")

    @invariant()
    def refunds_never_exceed_their_charge(self):
        refunds = self.all("refund")
        for charge in self.all("charge"):
            refunded = sum(refund["amount"] for refund in refunds if refund["charge"] == charge["id"])
            assert refunded == charge["amount_refunded"] <= charge["amount_captured"] <= charge["amount"]

    @invariant()
    def money_is_conserved(self):
        taken = sum(charge["amount_captured"] for charge in self.all("charge"))
        returned = sum(one["amount"] for one in self.all("refund") + self.all("dispute"))
        fees = sum(movement["fee"] for movement in self.all("balance_transaction"))
        assert taken == sum(intent["amount_received"] for intent in self.all("payment_intent"))
        assert self.call("GET /v1/balance")["available"][0]["amount"] == taken - returned - fees

    @invariant()
    def what_was_invoiced_is_paid_owed_or_carried_over(self):
        final = [invoice for invoice in self.all("invoice") if invoice["status"] in ("open", "paid")]
        paid = sum(charge["amount_captured"] for charge in self.all("charge") if charge["invoice"])
        owed = sum(invoice["amount_remaining"] for invoice in final)
        assert sum(invoice["total"] for invoice in final) == paid + owed + self.all("customer")[0]["balance"]

    @invariant()
    def one_key_makes_one_object(self):
        assert sorted(one["metadata"]["key"] for one in self.all("payment_intent") if one["metadata"]) == sorted(
            self.keys
        )


class PaddleMoney(Money):
    transactions = Bundle("transactions")

    def __init__(self):
        super().__init__()
        self.twin = twin_of("paddle", now=lambda: START)
        self.call = Caller(self.twin)

    @rule(target=transactions, amount=amounts, card=st.sampled_from(["good", "good", "declined"]))
    def buy(self, amount, card):
        payments = self.twin.story(Payments)
        purchase = payments.start(Order(SAM, "subscription", amount=amount, quantity=3))
        payments.pay(purchase, SAM, card)
        return self.call(f"GET /transactions/{purchase.id}")["data"]

    @rule(bought=transactions, amount=st.none() | amounts)
    def refund(self, bought, amount):
        item = {
            "item_id": bought["details"]["line_items"][0]["id"],
            "type": "partial" if amount else "full",
            "amount": amount and str(amount),
        }
        self.try_to(
            "POST /adjustments", {"action": "refund", "reason": "x", "transaction_id": bought["id"], "items": [item]}
        )

    @rule(
        bought=transactions,
        quantity=st.integers(1, 9),
        mode=st.sampled_from(["prorated_immediately", "prorated_next_billing_period"]),
    )
    def change(self, bought, quantity, mode):
        items = [{"price_id": bought["items"][0]["price_id"], "quantity": quantity}]
        self.try_to(
            f"PATCH /subscriptions/{bought['subscription_id']}", {"items": items, "proration_billing_mode": mode}
        )

    @rule(
        bought=transactions,
        verb=st.sampled_from(["cancel", "pause", "resume"]),
        when=st.sampled_from(["immediately", None]),
    )
    def steer(self, bought, verb, when):
        self.try_to(f"POST /subscriptions/{bought['subscription_id']}/{verb}", {"effective_from": when})

    @rule(days=st.integers(1, 40), card=st.sampled_from(["good", "declined"]))
    def wait(self, days, card):
        self.twin.story(Payments).treat_cards_as(card)
        self.twin.advance(days * DAY)
        self.twin.story(Payments).treat_cards_as("good")

    @invariant()
    def refunds_never_exceed_what_was_captured(self):
        adjustments = self.all("adjustment")
        for one in self.all("transaction"):
            captured = sum(int(payment["amount"]) for payment in one["payments"] if payment["status"] == "captured")
            assert captured == (int(one["details"]["totals"]["grand_total"]) if one["status"] == "completed" else 0)
            assert (
                sum(int(back["totals"]["total"]) for back in adjustments if back["transaction_id"] == one["id"])
                <= captured
            )

    def teardown(self):
        times = [event.payload["occurred_at"][:23] for event in self.twin.events()]
        assert times == sorted(set(times))


TestStripeMoney, TestPaddleMoney = StripeMoney.TestCase, PaddleMoney.TestCase
TestStripeMoney.settings = TestPaddleMoney.settings = settings(SEEDED, max_examples=30, stateful_step_count=25)

names = st.text("abc_", min_size=1, max_size=3)
trees = st.recursive(
    st.text(),
    lambda inner: st.lists(inner, min_size=1, max_size=3) | st.dictionaries(names, inner, min_size=1, max_size=3),
    max_leaves=8,
)


@SEEDED
@given(st.dictionaries(names, trees, max_size=3))
def test_stripe_forms_round_trip(values):
    assert forms.decode(forms.encode(values)) == values


ODD = [None, "", "é\x00 ", -1, 2**63, 1.5, True, [], [None], ["x"], [{}], {}, {"a": {"b": []}}]


def spoiled(value):
    """Copies of a JSON value with one part replaced by something odd."""
    parts = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, part in parts:
        for odd in (*ODD, *spoiled(part)):
            yield value | {key: odd} if isinstance(value, dict) else [*value[:key], odd, *value[key + 1 :]]


@pytest.mark.parametrize("name", TOURS)
def test_odd_values_are_refused_or_taken_and_never_break_the_twin(name, caplog):
    class Spoiling(Caller):
        seen = set()

        def request(self, route, values, headers=None):
            good = super().request(route, values, headers)
            shape = (self.twin.provider.api.find(good.method, good.path)[0].name, str(list(values)))
            if shape not in self.seen:
                self.seen.add(shape)
                copy = Twin(self.twin.provider, MemoryStore(self.twin.store.rows()), now=lambda: START)
                odd = [Caller.request(self, route, one, headers) for one in spoiled(values)]
                for request in (
                    *odd,
                    *(
                        replace(good, body=body)
                        for body in (b"\xff", b"[]", b"[" * 999 + b"]" * 999, b"a" + b"[a]" * 999 + b"=1")
                    ),
                ):
                    with copy.pretend():
                        assert copy.handle(request).status < 500
            return good

    TOURS[name](Spoiling(twin_of(name, now=lambda: START)))

    assert sorted({f"{record.getMessage()}: {record.exc_info[1]!r}" for record in caplog.records}) == []
