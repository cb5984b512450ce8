"""Seeded random walks over each twin's states: every answer and event fits the official spec, and money adds up.

A walk branches off a tour, so that it starts among objects in every state, and then takes random steps: a call that
the tour has made so far, any story with any fitting argument, or a wait.
"""

import json
import random
from collections import Counter
from contextlib import suppress

import pytest

from app.flows import stories
from app.flows.values import StepFailed
from app.twin.store import MemoryStore
from app.twin.stories import Order, Payments
from app.twin.timing import DAY, HOUR
from app.twin.twin import Twin
from tests.providers.harness import SAM, START, Caller, twin_of
from tests.providers.test_conformance import OLD_STRIPE, SPECS, event_problems, spec_at
from tests.providers.tours import TOURS

STEPS = 30


def supabase(c):
    login = {"email": SAM.email, "password": "correct horse"}
    user = c("POST /auth/v1/signup", **login)["user"]["id"]
    session = c("POST /auth/v1/token", grant_type="password", **login)
    own = {"apikey": c.settings["publishable_key"], "authorization": f"Bearer {session['access_token']}"}
    c("POST /auth/v1/token", grant_type="refresh_token", refresh_token=session["refresh_token"])
    c("PUT /auth/v1/user", data={"plan": "pro"}, headers=own)
    c("GET /auth/v1/user", headers=own)
    c("POST /auth/v1/logout", headers=own)
    for path in ("admin/users", f"admin/users/{user}", ".well-known/jwks.json"):
        c(f"GET /auth/v1/{path}")
    c(f"DELETE /auth/v1/admin/users/{user}")


def rows(twin, *kinds):
    return [json.loads(row.data) for row in twin.store.rows() if row.kind in kinds]


class Walk:
    def __init__(self, twin, requests, chance):
        self.twin = Twin(twin.provider, MemoryStore(twin.store.rows()), now=lambda: START)
        self.since = twin.ledger_count, twin.event_count
        self.requests, self.chance, self.made, self.played = requests, chance, [], Counter()
        self.offers = stories.offered(twin.provider)
        self.purchases = [one["id"] for one in rows(twin, "checkout.session", "subscription", "transaction")][-3:]
        if payments := self.twin.story(Payments):
            bought = payments.start(Order(SAM, "subscription", trial_days=chance.choice([0, 0, 7])))
            payments.pay(bought, SAM)
            self.purchases.append(bought.id)
        self.first = self.purchases[-1:]

    def step(self):
        roll = self.chance.random()
        if roll < 0.3:
            self.twin.handle(self.chance.choice(self.requests[-30:]))
        elif roll < 0.35:
            self.twin.advance(self.chance.choice([HOUR, 4 * DAY, 32 * DAY]))
        else:
            any(self.tell(offer) for offer in self.chance.sample(self.offers, len(self.offers)) if self.wanted(offer))

    def wanted(self, offer):
        """Stories that are always possible would crowd out the others."""
        about_something = {"purchase", "message_id", "user_id", "object_id"} & set(offer.required)
        if offer.name == "identity.rotate_key":  # A sandbox's RSA key is slow to make.
            return not self.played[offer.name]
        return bool(about_something) or self.chance.random() < 0.3

    def tell(self, offer):
        pick = self.chance.choice
        order = {"kind": pick(["checkout", "payment", "subscription", "subscription"]), "amount": pick([999, 2000])}
        thing = pick([*self.made[-2:], "nothing"])
        values = dict.fromkeys(("message_id", "user_id", "object_id", "price"), thing) | {
            "team_id": pick([*self.made[-3:], "nothing"]),
            "purchase": pick(self.purchases[-2:] + self.first * 2 or [""]),
            "order": order | {"extra_item": pick([True, False]), "quantity": pick([1, 3])},
            "card": pick(["good", "good", "good", "declined", "needs_action", "delayed"]),
            "quantity": pick([1, 2, 7]),
            "outcome": pick(["delivered", "bounced", "soft_bounced", "complained", "failed", "delayed"]),
            "shape": pick(["plain", "no_name", "no_last_name", "no_email", "several_emails"]),
            "person": {"email": f"{self.chance.getrandbits(32)}@example.com"},
            "text": pick(["STOP", "START", "Hello"]),
            **{flag: pick([True, False]) for flag in ("paid", "part", "bare", "recurring")},
        }
        given = {name: values[name] for name in (*offer.required, *offer.optional) if name in values}
        with suppress(StepFailed):
            result = stories.play(self.twin, offer.name, given, SAM)
            self.played[offer.name] += 1
            if offer.name == "payments.start":
                self.purchases.append(result["id"])
            elif isinstance(result, str):
                self.made.append(result)
            return offer.name.partition(".")[2] not in ("purchase", "standing", "return_url", "recipient", "token")


def walks(name, seed, api_version=None, branches=3):
    chance, requests, states = random.Random(seed), [], []

    class Remembering(Caller):
        def request(self, route, values, headers=None):
            requests.append(super().request(route, values, headers))
            states.append((len(requests), self.twin.store.rows()))
            return requests[-1]

    twin = twin_of(name, now=lambda: START)
    twin.api_version = api_version or twin.api_version
    (TOURS | {"supabase": supabase})[name](Remembering(twin))
    for count, state in chance.choices(states, k=branches):
        walk = Walk(Twin(twin.provider, MemoryStore(state), now=lambda: START), requests[:count], chance)
        for _ in range(STEPS):
            walk.step()
        yield walk


def stripe_money_adds_up(twin):
    def total(kind, field="amount"):
        return sum(one[field] or 0 for one in rows(twin, kind))

    for charge in rows(twin, "charge"):
        assert 0 <= charge["amount_refunded"] <= (charge["amount_captured"] or charge["amount"]) <= charge["amount"]
        assert bool(charge["balance_transaction"]) == charge["captured"]
    lost = sum(one["amount"] for one in rows(twin, "dispute") if one["status"] != "won")
    refunded = sum(one["amount"] for one in rows(twin, "refund") if one["balance_transaction"])
    passed_on = total("transfer") - total("transfer_reversal")
    earned = total("application_fee") - total("application_fee", "amount_refunded")
    kept = total("charge", "amount_captured") - refunded - lost - passed_on + earned
    balance = sum(one["amount"] for one in Caller(twin)("GET /v1/balance")["available"])
    assert balance == kept - total("balance_transaction", "fee") == total("balance_transaction", "net")
    for customer in rows(twin, "customer"):
        own = [one for one in rows(twin, "customer_balance_transaction") if one["customer"] == customer["id"]]
        assert customer["balance"] == sum(one["amount"] for one in own)
    received = {one["id"]: one["amount_received"] for one in rows(twin, "payment_intent")}
    for invoice in rows(twin, "invoice"):
        if invoice["status"] == "paid" and not invoice["paid_out_of_band"]:
            credited = invoice["pre_payment_credit_notes_amount"] + invoice["ending_balance"]
            assert received.get(invoice["payment_intent"], 0) == invoice["amount_paid"]
            assert invoice["amount_paid"] == invoice["total"] + invoice["starting_balance"] - credited


def paddle_money_adds_up(twin):
    for one in rows(twin, "transaction"):
        totals = {
            name: int(one["details"]["totals"][name])
            for name in ("total", "credit", "credit_to_balance", "grand_total")
        }
        captured = sum(int(payment["amount"]) for payment in one["payments"] if payment["status"] == "captured")
        back = [each for each in rows(twin, "adjustment") if each["transaction_id"] == one["id"]]
        assert totals["total"] == sum(int(line["totals"]["total"]) for line in one["details"]["line_items"])
        assert totals["grand_total"] == totals["total"] - totals["credit"] + totals["credit_to_balance"]
        assert captured == (totals["grand_total"] if one["status"] == "completed" else 0)
        taken = [each for each in back if each["action"] in ("refund", "chargeback")]
        standing = [each for each in taken if each["status"] not in ("rejected", "reversed")]
        assert sum(int(each["totals"]["total"]) for each in standing) <= captured


SEEDS = [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 8))]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", [*TOURS, "supabase"])
def test_no_walk_breaks_a_twin_or_loses_money(name, seed, caplog):
    played = set()
    for walk in walks(name, seed, branches=12):
        played |= {story for story, times in walk.played.items() if times}
        assert all(entry.response.status < 500 for entry in walk.twin.ledger())
        if payments := walk.twin.story(Payments):
            (stripe_money_adds_up if name == "stripe" else paddle_money_adds_up)(walk.twin)
            for standing in (payments.standing(payments.purchase(one)) for one in walk.purchases):
                assert 0 <= standing.refunded <= standing.charged
                assert standing.charged == 0 or standing.status not in ("open", "failed", "abandoned")
    assert [f"{record.getMessage()}: {record.exc_info[1]!r}" for record in caplog.records] == []
    assert len(played) >= len(walk.offers) * 0.6


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", [*SPECS, "supabase"])
def test_every_answer_and_event_of_a_walk_fits_the_official_spec(shared, name, seed):
    files = SPECS.get(name) or [("supabase-auth.yaml", "/auth/v1")]
    specs, problems, checked = [spec_at(shared / "openapi" / file, prefix) for file, prefix in files], set(), 0
    for walk in walks(name, seed, OLD_STRIPE if name == "stripe" else None):
        for entry in walk.twin.ledger(walk.since[0]):
            found = next((found for spec in specs if (found := spec.answer_problems(entry)) is not None), None)
            # No spec lists every refusal.
            problems |= {
                f"{entry.operation} {one}" for one in found or () if entry.response.ok or "no status" not in one
            }
            checked += found is not None
        problems |= event_problems(shared, name, walk.twin.events(walk.since[1]))
    assert sorted(problems) == [] and checked > 3
