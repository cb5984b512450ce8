"""Stripe's test cards, and the payment methods and tokens made from them."""

import hashlib
import re
import time
from typing import NamedTuple

from app.providers.stripe import base
from app.providers.stripe.base import METHODS, TOKENS, Template, api, emit, find, refuse
from app.twin.objects import Json
from app.twin.params import Params
from app.twin.refusals import ApiError, not_modelled
from app.twin.world import World

AUTHENTICATE = "authenticate"
DISPUTE = "dispute"
DELAY = "delay"


class TestCard(NamedTuple):
    number: str
    brand: str
    names: str
    """What may follow `pm_card_` or `tok_`."""
    behaviour: str | None = None
    """A decline code, or one of the constants above."""


TEST_CARDS = (
    TestCard("4242424242424242", "visa", "visa us bypassPending"),
    TestCard("4000056655665556", "visa", "visa_debit"),
    TestCard("5555555555554444", "mastercard", "mastercard"),
    TestCard("5200828282828210", "mastercard", "mastercard_debit"),
    TestCard("378282246310005", "amex", "amex"),
    TestCard("6011111111111117", "discover", "discover"),
    TestCard("3056930009020004", "diners", "diners"),
    TestCard("3566002020360505", "jcb", "jcb"),
    TestCard("6200000000000005", "unionpay", "unionpay"),
    TestCard("4000000000003055", "visa", "threeDSecureOptional"),
    TestCard("4000000000000002", "visa", "chargeDeclined", "generic_decline"),
    TestCard("4000000000009995", "visa", "chargeDeclinedInsufficientFunds", "insufficient_funds"),
    TestCard("4000000000009987", "visa", "chargeDeclinedLostCard", "lost_card"),
    TestCard("4000000000009979", "visa", "chargeDeclinedStolenCard", "stolen_card"),
    TestCard("4000000000000069", "visa", "chargeDeclinedExpiredCard", "expired_card"),
    TestCard("4000000000000127", "visa", "chargeDeclinedIncorrectCvc", "incorrect_cvc"),
    TestCard("4000000000000119", "visa", "chargeDeclinedProcessingError", "processing_error"),
    TestCard("4000000000006975", "visa", "chargeDeclinedVelocityLimitExceeded", "card_velocity_exceeded"),
    TestCard("4100000000000019", "visa", "chargeDeclinedFraudulent radarBlock", "fraudulent"),
    TestCard("4000000000000341", "visa", "chargeCustomerFail", "generic_decline"),
    TestCard("4000002500003155", "visa", "authenticationRequiredOnSetup", AUTHENTICATE),
    TestCard("4000002760003184", "visa", "authenticationRequired", AUTHENTICATE),
    TestCard("4000000000003220", "visa", "threeDSecure2Required threeDSecureRequired", AUTHENTICATE),
    TestCard("4000000000000259", "visa", "createDispute", DISPUTE),
)
_BY_NUMBER = {card.number: card for card in TEST_CARDS}
_BY_NAME = {prefix + name: card for card in TEST_CARDS for name in card.names.split() for prefix in ("", "visa_")}
_ATTACHES_THEN_FAILS = "0341"
_AUTHENTICATES_ONCE = "3155"
_DECLINES = {
    "insufficient_funds": ("card_declined", "Your card has insufficient funds."),
    "expired_card": ("expired_card", "Your card has expired."),
    "incorrect_cvc": ("incorrect_cvc", "Your card's security code is incorrect."),
    "processing_error": (
        "processing_error",
        "An error occurred while processing your card. Try again in a little bit.",
    ),
    "authentication_required": (
        "authentication_required",
        "Your card was declined. This transaction requires authentication.",
    ),
}
_STORY_CARDS = {
    "declined": "generic_decline",
    "needs_action": AUTHENTICATE,
    "expired": "expired_card",
    "processing": DELAY,
}

DEBITS = {
    "usd": ("us_bank_account", "acss_debit"),
    "eur": ("sepa_debit",),
    "gbp": ("bacs_debit",),
    "cad": ("acss_debit",),
    "aud": ("au_becs_debit",),
    "nzd": ("nz_bank_account",),
}
"""By currency, the bank debits that a dashboard can turn on."""
_ALL_DEBITS = frozenset(kind for kinds in DEBITS.values() for kind in kinds)
DELAYED = _ALL_DEBITS | {"boleto", "customer_balance", "konbini", "multibanco", "oxxo", "sofort"}
WITHOUT_REDIRECT = _ALL_DEBITS | {"card", "link"}

METHOD = Template(
    "payment_method",
    "pm",
    "created customer customer_account",
    allow_redisplay="unspecified",
    livemode=False,
    metadata={},
)


def decline(decline_code: str) -> Json:
    """A decline as `last_payment_error` shows it."""
    code, message = _DECLINES.get(decline_code, ("card_declined", "Your card was declined."))
    doc_url = f"https://stripe.com/docs/error-codes/{code.replace('_', '-')}"
    return {"code": code, "decline_code": decline_code, "doc_url": doc_url, "message": message, "type": "card_error"}


def card_error(error: Json, *, commits: bool = True, **objects: Json) -> ApiError:
    details = {name: value for name, value in error.items() if name not in ("code", "message")}
    return ApiError(402, error["code"], error["message"], commits=commits, malformed=False, **details | objects)


def behaviour(w: World, method: Json) -> str | None:
    """How a charge of this payment method ends now."""
    if w.declines():
        return "generic_decline"
    if forced := w.state.get("cards"):
        return _STORY_CARDS[forced]
    return None if method.get("_authenticated") else method["_behaviour"]


def setup_behaviour(method: Json) -> str | None:
    """How saving it ends, with no charge."""
    if method["_behaviour"] in (DISPUTE, DELAY) or method.get("card", {}).get("last4") == _ATTACHES_THEN_FAILS:
        return None
    return None if method.get("_authenticated") else method["_behaviour"]


def authenticated(w: World, method: Json) -> None:
    if method.get("card", {}).get("last4") == _AUTHENTICATES_ONCE:
        w.save(method, _authenticated=True)


def new_method(
    w: World, card: TestCard, billing: Json | None = None, method_id: str | None = None, **more: int
) -> Json:
    details = {
        "brand": card.brand,
        "checks": {"address_line1_check": None, "address_postal_code_check": None, "cvc_check": "pass"},
        "country": "US",
        "display_brand": card.brand,
        "exp_month": 12,
        "exp_year": time.gmtime(w.now).tm_year + 3,
        "fingerprint": hashlib.sha256(card.number.encode()).hexdigest()[:16],
        "funding": "debit" if "debit" in card.names else "credit",
        "generated_from": None,
        "last4": card.number[-4:],
        "networks": {"available": [card.brand], "preferred": None},
        "three_d_secure_usage": {"supported": True},
        "wallet": None,
    }
    fields = {"billing_details": billing_details(billing), "card": details | more, "type": "card"}
    return w.add(METHODS, METHOD.new(w, id=method_id, _behaviour=card.behaviour, **fields))


def named(w: World, name: str, billing: Json | None = None) -> Json:
    return new_method(w, _BY_NAME[name], billing)


def bank_account(w: World, billing: Json | None = None) -> Json:
    account = dict.fromkeys(("financial_connections_account", "networks", "status_details")) | {
        "account_holder_type": "individual",
        "account_type": "checking",
        "bank_name": "STRIPE TEST BANK",
        "fingerprint": w.token(16),
        "last4": "6789",
        "routing_number": "110000000",
    }
    fields = {"billing_details": billing_details(billing), "type": "us_bank_account", "us_bank_account": account}
    return w.add(METHODS, METHOD.new(w, _behaviour=DELAY, **fields))


def of_type(w: World, kind: str, billing: Json | None = None) -> Json:
    """A method other than a card. Only a US bank account has its details."""
    if kind == "us_bank_account":
        return bank_account(w, billing)
    fields = {"billing_details": billing_details(billing), "type": kind, kind: {}}
    return w.add(METHODS, METHOD.new(w, _behaviour=DELAY if kind in DELAYED else None, **fields))


def listed_types(p: Params) -> list[str]:
    """Empty where the call leaves the choice to the dashboard."""
    return p.texts("payment_method_types") or p.texts("allowed_payment_method_types")


def require_listed(holder: Json, method: Json) -> None:
    """Of a session or an intent. One that lists no types takes what the dashboard has turned on."""
    if holder.get("_listed") and method["type"] not in holder["payment_method_types"]:
        raise refuse(
            f"The PaymentMethod provided ({method['type']}) is not allowed here. "
            f"Use one of these types: {', '.join(holder['payment_method_types'])}.",
            param="payment_method",
        )
    if method["type"] not in holder["payment_method_types"]:
        holder["payment_method_types"] = [*holder["payment_method_types"], method["type"]]


def billing_details(given: Json | None) -> Json:
    given = given or {}
    contact = {name: given.get(name) or None for name in ("email", "name", "phone", "tax_id")}
    return {"address": base.address(given.get("address"))} | contact


def by_number(number: str) -> TestCard:
    digits = re.sub(r"[ -]", "", number)
    if not (digits.isascii() and digits.isdigit() and 12 <= len(digits) <= 19 and _luhn(digits)):
        raise ApiError(402, "incorrect_number", "Your card number is incorrect.", type="card_error", param="number")
    return _BY_NUMBER.get(digits) or TestCard(digits, "unknown", "", "test_mode_live_card")


def _luhn(digits: str) -> bool:
    return sum(sum(divmod(int(digit) * (1 + place % 2), 10)) for place, digit in enumerate(reversed(digits))) % 10 == 0


def resolve(w: World, reference: str, param: str | None = "payment_method") -> Json:
    """A stored payment method, or a new one for a test name or a token."""
    if method := w.get(METHODS, reference):
        return method
    if reference.startswith(("pm_card_", "tok_")) and (card := _BY_NAME.get(re.sub("^(pm_card|tok)_", "", reference))):
        return new_method(w, card)
    if reference in ("pm_usBankAccount", "pm_usBankAccount_success"):
        return bank_account(w)
    if token := w.get(TOKENS, reference):
        if token["used"] and not w.need(METHODS, token["card"]["id"]).get("_reusable"):
            raise refuse(f"You cannot use a Stripe token more than once: {reference}.", code="token_already_used")
        w.save(token, used=True)
        return w.need(METHODS, token["card"]["id"])
    if w.lenient and reference.startswith("pm_"):
        with w.quietly():
            return w.save(new_method(w, TEST_CARDS[0], method_id=reference), _assumed=True, _reusable=True)
    raise base.no_such("token" if reference.startswith("tok_") else "payment_method", reference, param)


def from_details(w: World, p: Params, method_id: str | None = None) -> Json:
    """From `type`, `card` and `billing_details`."""
    kind, billing, card = p.text("type", "card"), p.mapping("billing_details"), p.child("card")
    if kind == "us_bank_account":
        return bank_account(w, billing)
    if kind != "card":
        raise not_modelled(f"Stripe payment methods of type {kind}")
    p.require("card")
    if card.text("token"):
        return w.save(resolve(w, card.text("token"), "card[token]"), billing_details=billing_details(billing))
    return new_method(w, by_number(card.needed("number")), billing, method_id, **_expiry(w, card))


def _expiry(w: World, card: Params) -> dict[str, int]:
    card.require("exp_month", "exp_year")
    month, year, today = card.integer("exp_month"), card.integer("exp_year", most=9999), time.gmtime(w.now)
    year += 2000 if year < 100 else 0
    if year < today.tm_year or not 1 <= month <= 12 or (year, month) < today[:2]:
        part = "year" if year < today.tm_year else "month"
        message = f"Your card's expiration {part} is invalid."
        raise ApiError(402, f"invalid_expiry_{part}", message, type="card_error", param=f"exp_{part}")
    return {"exp_month": month, "exp_year": year}


def attach(w: World, method: Json, customer_id: str) -> Json:
    if method["customer"] == customer_id:
        return method
    if method["customer"]:
        raise refuse("The payment method you provided has already been attached to a customer.")
    if method.get("_spent") and not method.get("_reusable"):
        raise refuse("This PaymentMethod was previously used without being attached to a Customer, or was detached.")
    emit(w, "payment_method.attached", w.save(method, customer=customer_id))
    return method


def attach_checked(w: World, reference: str, customer_id: str, param: str | None = "payment_method") -> Json:
    """Attaching by API checks the card with its issuer, so most declining cards fail here."""
    method = resolve(w, reference, param)
    outcome = setup_behaviour(method)
    if outcome not in (None, AUTHENTICATE) and not method["customer"]:
        raise card_error(decline(str(outcome)), commits=False)
    return attach(w, method, customer_id)


@api("POST /v1/payment_methods", "payment_methods.create")
def create(w: World, p: Params) -> Json:
    return w.save(from_details(w, p), metadata=base.metadata(p))


@api("GET /v1/payment_methods/{id}", "payment_methods.retrieve")
def retrieve(w: World, p: Params, method_id: str) -> Json:
    return resolve(w, method_id, None)


@api("POST /v1/payment_methods/{id}", "payment_methods.update")
def update(w: World, p: Params, method_id: str) -> Json:
    method = find(w, METHODS, method_id)
    if not method["customer"]:
        raise refuse("You must save this PaymentMethod to a customer before you can update it.")
    with base.updating(w, method, "payment_method.updated"):
        method["metadata"] = base.metadata(p, method["metadata"])
        method["billing_details"] = billing_details(method["billing_details"] | p.mapping("billing_details", {}))
        base.echo(method, p, "allow_redisplay")
        if p.mapping("card") and method["type"] == "card":
            method["card"] |= _expiry(w, Params(method["card"] | p.mapping("card")))
    return method


@api("POST /v1/tokens", "tokens.create")
def create_token(w: World, p: Params) -> Json:
    return new_token(w, from_details(w, p, f"card_{w.token(24)}"))


def new_token(w: World, method: Json) -> Json:
    card = {name: method["card"][name] for name in ("brand", "country", "exp_month", "exp_year", "funding", "last4")}
    token = {"id": f"tok_{w.token(24)}", "object": "token", "card": {"id": method["id"], "object": "card"} | card}
    return w.add(
        TOKENS, token | {"client_ip": None, "created": w.seconds, "livemode": False, "type": "card", "used": False}
    )


base.readable(TOKENS, "tokens", "tokens")
