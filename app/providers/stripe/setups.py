"""Setup intents: saving a payment method without charging it."""

from collections.abc import Callable
from typing import Any

from app.providers.stripe import base, cards, customers, intents
from app.providers.stripe.base import METHODS, SETUPS, Template, api, emit, find, refuse
from app.twin.objects import Json, public
from app.twin.params import Params
from app.twin.world import World

SETUP = Template(
    "setup_intent",
    "seti",
    "allowed_payment_method_types application automatic_payment_methods cancellation_reason client_secret created"
    " customer customer_account description excluded_payment_method_types flow_directions last_setup_error"
    " latest_attempt mandate next_action on_behalf_of payment_method payment_method_configuration_details"
    " single_use_mandate",
    livemode=False,
    metadata={},
    payment_method_options={"card": {"mandate_options": None, "network": None, "request_three_d_secure": "automatic"}},
    payment_method_types=["card"],
    status="requires_payment_method",
    usage="off_session",
)

after_success: list[Callable[[World, Json], None]] = []


def new_setup(w: World, p: Params | None = None, **fields: Any) -> Json:
    setup = SETUP.new(w, **fields)
    setup["client_secret"] = f"{setup['id']}_secret_{w.token(25)}"
    if p:
        _apply(w, setup, p)
    emit(w, "setup_intent.created", w.add(SETUPS, setup))
    return setup


def attempt(w: World, setup: Json, method: Json) -> None:
    cards.require_listed(setup, method)
    w.save(setup, payment_method=method["id"], last_setup_error=None, next_action=None)
    outcome = cards.setup_behaviour(method)
    if outcome == cards.AUTHENTICATE:
        w.save(setup, status="requires_action", next_action=intents.challenge(w, setup))
        emit(w, "setup_intent.requires_action", setup)
    elif outcome:
        _fail(w, setup, cards.decline(outcome))
    else:
        _succeed(w, setup)


def authenticate(w: World, setup: Json, *, passed: bool) -> None:
    intents.require_status(setup, "authenticate", "requires_action")
    if passed:
        cards.authenticated(w, w.need(METHODS, setup["payment_method"]))
        _succeed(w, setup)
    else:
        _fail(w, setup, intents.AUTHENTICATION_FAILED | {"code": "setup_intent_authentication_failure"})


def _succeed(w: World, setup: Json) -> None:
    if setup["customer"]:
        cards.attach(w, w.need(METHODS, setup["payment_method"]), setup["customer"])
    emit(w, "setup_intent.succeeded", w.save(setup, status="succeeded", next_action=None))
    for listener in after_success:
        listener(w, setup)


def _fail(w: World, setup: Json, error: Json) -> None:
    error = error | {"payment_method": public(w.need(METHODS, setup["payment_method"]))}
    w.save(setup, status="requires_payment_method", last_setup_error=error, payment_method=None, next_action=None)
    emit(w, "setup_intent.setup_failed", setup)


def _apply(w: World, setup: Json, p: Params) -> None:
    base.unsupported(p, "confirmation_token")
    if any(name in p for name in ("customer", "payment_method", "payment_method_data")):
        intents.require_status(setup, "update", *intents.OPEN)
    setup.update(p.given("description"), metadata=base.metadata(p, setup["metadata"]))
    setup["customer"] = customers.given(w, p) or setup["customer"]
    setup["usage"] = p.text("usage", setup["usage"], among=("on_session", "off_session"))
    intents.take_types(setup, p)
    intents.take_method(w, setup, p)


def _confirm(w: World, setup: Json, p: Params) -> Json:
    if not setup["payment_method"]:
        message = "You cannot confirm this SetupIntent because it's missing a payment method."
        raise refuse(message, code="setup_intent_unexpected_state")
    intents.require_way_back(setup, p)
    setup["_return_url"] = p.text("return_url")
    attempt(w, setup, w.need(METHODS, setup["payment_method"]))
    if setup["last_setup_error"]:
        raise cards.card_error(setup["last_setup_error"], setup_intent=setup)
    return setup


@api("POST /v1/setup_intents", "setup_intents.create")
def create(w: World, p: Params) -> Json:
    setup = new_setup(w, p, automatic_payment_methods=intents.usual_methods(w, p))
    return _confirm(w, setup, p) if p.flag("confirm") else setup


@api("POST /v1/setup_intents/{id}", "setup_intents.update")
def update(w: World, p: Params, setup_id: str) -> Json:
    setup = find(w, SETUPS, setup_id)
    _apply(w, setup, p)
    return w.save(setup)


@api("POST /v1/setup_intents/{id}/confirm", "setup_intents.confirm")
def confirm(w: World, p: Params, setup_id: str) -> Json:
    setup = find(w, SETUPS, setup_id)
    intents.require_status(setup, "confirm", *intents.OPEN)
    _apply(w, setup, p)
    return _confirm(w, setup, p)


@api("POST /v1/setup_intents/{id}/cancel", "setup_intents.cancel")
def cancel(w: World, p: Params, setup_id: str) -> Json:
    setup = find(w, SETUPS, setup_id)
    intents.require_status(setup, "cancel", *intents.OPEN)
    reason = p.text("cancellation_reason", among=("abandoned", "duplicate", "requested_by_customer"))
    emit(w, "setup_intent.canceled", w.save(setup, status="canceled", cancellation_reason=reason, next_action=None))
    return setup


@api("GET /v1/setup_intents", "setup_intents.list")
def list_setups(w: World, p: Params) -> Json:
    return base.listing(w, p, SETUPS, {"customer": customers.given(w, p), "payment_method": p.text("payment_method")})


base.readable(SETUPS, "setup_intents", "setup_intents")
