"""Payment intents."""

from collections.abc import Callable
from typing import Any

from app.providers.stripe import base, cards, charges, connect, customers, rules, shapes
from app.providers.stripe.base import CHARGES, INTENTS, METHODS, Template, api, emit, find, refuse
from app.twin.objects import Json, public
from app.twin.pages import with_query
from app.twin.params import Params
from app.twin.timing import DAY
from app.twin.world import World

INTENT = Template(
    "payment_intent",
    "pi",
    "allowed_payment_method_types amount application application_fee_amount automatic_payment_methods canceled_at"
    " cancellation_reason client_secret created currency customer customer_account description"
    " excluded_payment_method_types invoice last_payment_error latest_charge managed_payments next_action on_behalf_of"
    " payment_method payment_method_configuration_details processing receipt_email review setup_future_usage shipping"
    " source statement_descriptor statement_descriptor_suffix transfer_data transfer_group",
    amount_capturable=0,
    amount_details={"tip": {}},
    amount_received=0,
    capture_method="automatic",
    confirmation_method="automatic",
    livemode=False,
    metadata={},
    payment_method_options={
        "card": {"installments": None, "mandate_options": None, "network": None, "request_three_d_secure": "automatic"}
    },
    payment_method_types=["card"],
    status="requires_payment_method",
)
OPEN = ("requires_payment_method", "requires_confirmation", "requires_action")
AUTHORISATION_LASTS = 7 * DAY
DEBIT_TAKES = 4 * DAY
AUTHENTICATION_FAILED = {
    "code": "payment_intent_authentication_failure",
    "message": "The provided PaymentMethod has failed authentication.",
    "type": "invalid_request_error",
}

after_attempt: list[Callable[[World, Json], None]] = []
"""Told of each outcome, so that the invoice or checkout session that owns the intent can follow."""


def new_intent(w: World, **fields: Any) -> Json:
    return _announce(w, INTENT.new(w, **fields))


def usual_capture(version: str) -> str:
    return "automatic_async" if version >= shapes.ASYNC_CAPTURE else "automatic"


def usual_methods(w: World, p: Params) -> Json | None:
    """The `automatic_payment_methods` of a new payment or setup intent."""
    if "payment_method_types" in p or "confirmation_method" in p:
        return None
    automatic = shapes.caller_version(w) >= shapes.AUTOMATIC_METHODS
    return {"allow_redirects": "always", "enabled": True} if automatic else None


def take_types(intent: Json, p: Params) -> None:
    base.echo(intent, p, "automatic_payment_methods", "allowed_payment_method_types")
    if listed := cards.listed_types(p):
        intent.update(payment_method_types=listed, _listed=True)


def require_way_back(intent: Json, p: Params) -> None:
    """A server that confirms while the buyer is there must say where a redirect returns to."""
    automatic = intent["automatic_payment_methods"] or {}
    redirects = automatic.get("enabled") and automatic.get("allow_redirects") != "never"
    if intent.get("_listed") and cards.WITHOUT_REDIRECT.issuperset(intent["payment_method_types"]):
        return
    if redirects and _can_authenticate(p) and not p.text("return_url") and "client_secret" not in p:
        name = "PaymentIntent" if intent["object"] == "payment_intent" else "SetupIntent"
        raise base.misuse(
            f"This {name} is configured to accept payment methods enabled in your Dashboard. Because some of these"
            " payment methods might redirect your customer off of your page, you must provide a `return_url`. If you"
            " don't want to accept redirect-based payment methods, set `automatic_payment_methods[enabled]` to `true`"
            " and `automatic_payment_methods[allow_redirects]` to `never`."
        )


def _can_authenticate(p: Params) -> bool:
    return p.text("off_session", "false").lower() == "false" and not p.flag("error_on_requires_action")


def _announce(w: World, intent: Json) -> Json:
    intent["client_secret"] = f"{intent['id']}_secret_{w.token(25)}"
    emit(w, "payment_intent.created", w.add(INTENTS, intent))
    return intent


def require_status(intent: Json, action: str, *allowed: str) -> None:
    if intent["status"] not in allowed:
        about: Json = {intent["object"]: intent}
        name = "PaymentIntent" if intent["object"] == "payment_intent" else "SetupIntent"
        raise refuse(
            f"You cannot {action} this {name} because it has a status of {intent['status']}. "
            f"It must have one of the following statuses: {', '.join(allowed)}.",
            code=f"{intent['object']}_unexpected_state",
            **about,
        )


def challenge(w: World, intent: Json) -> Json:
    """The `next_action` that leads to the 3-D Secure page."""
    url = w.page_url("hooks.stripe.com", f"/3d_secure/{intent['client_secret']}")
    if intent.get("_return_url"):
        return {"type": "redirect_to_url", "redirect_to_url": {"return_url": intent["_return_url"], "url": url}}
    return {"type": "use_stripe_sdk", "use_stripe_sdk": {"type": "three_d_secure_redirect", "stripe_js": url}}


def return_url(intent: Json) -> str | None:
    """Where the browser goes after authenticating. Checkout's own URL stays as the app gave it."""
    url, name = intent.get("_return_url"), intent["object"]
    if not url or intent.get("_session"):
        return url
    outcome = "failed" if intent["status"] == "requires_payment_method" else "succeeded"
    return with_query(
        url, {name: intent["id"], f"{name}_client_secret": intent["client_secret"], "redirect_status": outcome}
    )


def attempt(w: World, intent: Json, method: Json, *, can_authenticate: bool = True, at_once: bool = False) -> None:
    """Try to pay. The intent's status tells how it went. `at_once`, a card either pays or is declined."""
    cards.require_listed(intent, method)
    w.save(intent, payment_method=method["id"], last_payment_error=None, next_action=None)
    outcome = cards.behaviour(w, method)
    if outcome == cards.DELAY and at_once:
        outcome = None
    if outcome == cards.AUTHENTICATE and can_authenticate:
        _become(w, intent, "requires_action", "requires_action", next_action=challenge(w, intent))
    elif outcome == cards.DELAY:
        emit(w, "charge.pending", _charge(w, intent, method, going_through=True))
        _become(w, intent, "processing", "processing")
        if not w.lenient:
            w.schedule(w.now + DEBIT_TAKES, "settle_debit", intent_id=intent["id"])
    elif outcome in (None, cards.DISPUTE):
        charge = _charge(w, intent, method, going_through=True)
        _succeed(w, intent, charge)
        if outcome == cards.DISPUTE and charge["captured"]:
            charges.open_dispute(w, charge)
    else:
        error = cards.decline("authentication_required" if outcome == cards.AUTHENTICATE else str(outcome))
        _fail(w, intent, error, _charge(w, intent, method, going_through=False))


def authenticate(w: World, intent: Json, *, passed: bool) -> None:
    require_status(intent, "authenticate", "requires_action")
    method = w.need(METHODS, intent["payment_method"])
    if passed:
        cards.authenticated(w, method)
        _succeed(w, intent, _charge(w, intent, method, going_through=True))
    else:
        _fail(w, intent, AUTHENTICATION_FAILED, None)


def settle(w: World, intent: Json, *, paid: bool) -> None:
    require_status(intent, "settle", "processing")
    charge = w.need(CHARGES, intent["latest_charge"])
    if paid:
        _succeed(w, intent, charge)
    else:
        message = "The customer's account has insufficient funds to cover this payment."
        _fail(w, intent, {"code": "insufficient_funds", "message": message, "type": "card_error"}, charge)


def cancel(w: World, intent: Json, reason: str | None) -> None:
    if intent["status"] == "requires_capture":
        charge = w.need(CHARGES, intent["latest_charge"])
        w.save(charge, refunded=True)
    fields = {"canceled_at": w.seconds, "cancellation_reason": reason, "amount_capturable": 0, "next_action": None}
    emit(w, "payment_intent.canceled", w.save(intent, status="canceled", **fields))


def raise_if_declined(intent: Json) -> Json:
    if intent["last_payment_error"]:
        raise cards.card_error(intent["last_payment_error"], payment_intent=intent)
    return intent


def _charge(w: World, intent: Json, method: Json, *, going_through: bool) -> Json:
    if going_through:
        # Checkout makes its invoice only once the payment goes through, under an id chosen beforehand.
        intent["invoice"] = intent["invoice"] or intent.get("_invoice")
        if intent["customer"] and intent["setup_future_usage"] and not method["customer"]:
            cards.attach(w, method, intent["customer"])
        elif not method["customer"]:
            w.save(method, _spent=True)
    charge = charges.new_charge(
        w, method, payment_intent=intent["id"], **{name: intent[name] for name in charges.INHERITED}
    )
    w.save(intent, latest_charge=charge["id"])
    return charge


def _succeed(w: World, intent: Json, charge: Json) -> None:
    manual = intent["capture_method"] == "manual"
    later = intent["capture_method"] == "automatic_async"
    charges.succeed(w, charge, capture=not manual, later=later)
    if manual:
        w.schedule(w.now + AUTHORISATION_LASTS, "expire_authorisation", intent_id=intent["id"])
        _become(w, intent, "requires_capture", "amount_capturable_updated", amount_capturable=intent["amount"])
    else:
        _become(w, intent, "succeeded", "succeeded", amount_received=intent["amount"])
    if later:
        charges.book(w, charge)


def _fail(w: World, intent: Json, error: Json, charge: Json | None) -> None:
    if charge:
        charges.fail(w, charge, error)
        error = error | {"charge": charge["id"]}
    error = error | {"payment_method": public(w.need(METHODS, intent["payment_method"]))}
    _become(w, intent, "requires_payment_method", "payment_failed", last_payment_error=error, payment_method=None)


def _become(w: World, intent: Json, status: str, event: str, **fields: Any) -> None:
    emit(w, f"payment_intent.{event}", w.save(intent, status=status, **{"next_action": None} | fields))
    for listener in after_attempt:
        listener(w, intent)


@api.timer("settle_debit")
def _settle_debit(w: World, intent_id: str) -> None:
    intent = w.need(INTENTS, intent_id)
    if intent["status"] == "processing":
        settle(w, intent, paid=True)


@api.timer("expire_authorisation")
def _expire_authorisation(w: World, intent_id: str) -> None:
    intent = w.need(INTENTS, intent_id)
    if intent["status"] == "requires_capture":
        cancel(w, intent, "automatic")


def take_method(w: World, intent: Json, p: Params) -> None:
    """Set the payment method that the parameters give, if any. Setup intents do the same."""
    if p.text("payment_method"):
        method = cards.resolve(w, p.text("payment_method"))
    elif p.mapping("payment_method_data"):
        method = cards.from_details(w, p.child("payment_method_data"))
    else:
        return
    if method["customer"] and method["customer"] != intent["customer"]:
        raise refuse(
            f"The provided PaymentMethod {method['id']} belongs to the Customer {method['customer']}. "
            "Please include that Customer in the `customer` parameter.",
            param="payment_method",
        )
    if method.get("_spent") and not method.get("_reusable"):
        raise refuse(
            "The provided PaymentMethod was previously used with a PaymentIntent without Customer attachment, "
            "or was detached from a Customer. It may not be used again.",
            param="payment_method",
        )
    intent.update(payment_method=method["id"], status="requires_confirmation", next_action=None)


def apply_settings(w: World, intent: Json, p: Params) -> None:
    """What Checkout's `payment_intent_data` can set too."""
    intent.update(p.given("description", "receipt_email", "statement_descriptor", "statement_descriptor_suffix"))
    intent.update(p.given("transfer_group", "on_behalf_of"))
    intent["metadata"] = base.metadata(p, intent["metadata"])
    methods = ("automatic", "automatic_async", "manual")
    intent["capture_method"] = p.text("capture_method", intent["capture_method"], among=methods)
    intent["application_fee_amount"] = p.integer("application_fee_amount", intent["application_fee_amount"])
    if "setup_future_usage" in p:
        intent["setup_future_usage"] = p.text("setup_future_usage", among=("on_session", "off_session"))
    rules.shipping(p)
    base.echo(intent, p, "shipping")
    connect.take_destination(w, intent, p)


def _apply(w: World, intent: Json, p: Params) -> None:
    base.unsupported(p, "confirmation_token")
    if intent["status"] not in OPEN and any(name in p for name in ("amount", "currency", "customer", "payment_method")):
        require_status(intent, "update", *OPEN)
    if intent["invoice"] and ("amount" in p or "currency" in p):
        raise refuse("You cannot change the amount of a PaymentIntent that was created by an invoice.")
    if "amount" in p or "currency" in p:
        intent["currency"] = base.currency(p, intent["currency"])
        intent["amount"] = charges.check_amount(p.integer("amount", intent["amount"]), intent["currency"])
    intent["customer"] = customers.given(w, p) or intent["customer"]
    apply_settings(w, intent, p)
    take_types(intent, p)
    take_method(w, intent, p)


def _confirm(w: World, intent: Json, p: Params) -> Json:
    if not intent["payment_method"]:
        raise refuse(
            "You cannot confirm this PaymentIntent because it's missing a payment method.",
            code="payment_intent_unexpected_state",
        )
    require_way_back(intent, p)
    intent["_return_url"] = p.text("return_url")
    method, takes_only_cards = w.need(METHODS, intent["payment_method"]), intent["payment_method_types"] == ["card"]
    at_once = bool(p.flag("error_on_requires_action") and intent.get("_listed") and takes_only_cards)
    attempt(w, intent, method, can_authenticate=_can_authenticate(p), at_once=at_once)
    return raise_if_declined(intent)


@api("POST /v1/payment_intents", "payment_intents.create")
def create(w: World, p: Params) -> Json:
    rules.payment_intent(p.require("amount", "currency"))
    for name in ("off_session", "return_url", "error_on_requires_action"):
        if p.get(name) not in (None, "", "false") and not p.flag("confirm"):
            raise base.misuse(f"The parameter `{name}` cannot be passed unless `confirm` is set to true.", param=name)
    intent = INTENT.new(
        w, confirmation_method=p.text("confirmation_method", "automatic", among=("automatic", "manual"))
    )
    intent["automatic_payment_methods"] = usual_methods(w, p)
    if intent["confirmation_method"] == "automatic":
        intent["capture_method"] = usual_capture(shapes.caller_version(w))
    _apply(w, intent, p)
    _announce(w, intent)
    return _confirm(w, intent, p) if p.flag("confirm") else intent


@api("POST /v1/payment_intents/{id}", "payment_intents.update")
def update(w: World, p: Params, intent_id: str) -> Json:
    intent = find(w, INTENTS, intent_id)
    _apply(w, intent, p)
    return w.save(intent)


@api("POST /v1/payment_intents/{id}/confirm", "payment_intents.confirm")
def confirm(w: World, p: Params, intent_id: str) -> Json:
    intent = find(w, INTENTS, intent_id)
    require_status(intent, "confirm", *OPEN)
    _apply(w, intent, p)
    return _confirm(w, intent, p)


@api("POST /v1/payment_intents/{id}/capture", "payment_intents.capture")
def capture(w: World, p: Params, intent_id: str) -> Json:
    intent = find(w, INTENTS, intent_id)
    require_status(intent, "capture", "requires_capture")
    amount = p.integer("amount_to_capture", intent["amount"], least=1)
    if amount > intent["amount_capturable"]:
        message = "The amount to capture is greater than the amount that you can capture."
        raise refuse(message, code="amount_too_large", param="amount_to_capture")
    intent["metadata"] = base.metadata(p, intent["metadata"])
    charges.capture(w, w.need(CHARGES, intent["latest_charge"]), amount)
    _become(w, intent, "succeeded", "succeeded", amount_received=amount, amount_capturable=0)
    return intent


@api("POST /v1/payment_intents/{id}/cancel", "payment_intents.cancel")
def cancel_intent(w: World, p: Params, intent_id: str) -> Json:
    intent = find(w, INTENTS, intent_id)
    require_status(intent, "cancel", *OPEN, "requires_capture")
    if intent["invoice"]:
        raise refuse("You cannot cancel a PaymentIntent that was created by an invoice. Void the invoice instead.")
    reasons = ("abandoned", "duplicate", "fraudulent", "requested_by_customer")
    cancel(w, intent, p.text("cancellation_reason", among=reasons))
    return intent


@api("GET /v1/payment_intents", "payment_intents.list")
def list_intents(w: World, p: Params) -> Json:
    return base.listing(w, p, INTENTS, {"customer": customers.given(w, p)})


base.readable(INTENTS, "payment_intents", "payment_intents")
