"""What happens when a buyer pays a checkout session."""

from app.providers.stripe import (
    base,
    billing,
    cards,
    connect,
    customers,
    discounts,
    intents,
    invoicing,
    lines,
    setups,
    shapes,
    subscriptions,
)
from app.providers.stripe.base import CUSTOMERS, INTENTS, SESSIONS, SETUPS, emit, refuse
from app.twin.objects import Json
from app.twin.params import Params
from app.twin.stories import Person
from app.twin.world import World

_ADDRESS = {"city": "San Francisco", "country": "US", "line1": "1 Test Street", "postal_code": "94103", "state": "CA"}


def billing_details(buyer: Person, *, whole: bool = True) -> Json:
    """Unless it is `whole`, the address is what a card form asks for."""
    address = base.address(_ADDRESS if whole else {"country": "US", "postal_code": "94103"})
    return {"address": address, "email": buyer.email, "name": buyer.name, "phone": buyer.phone}


def shipping(buyer: Person, countries: list[str] | None = None) -> Json:
    place = _ADDRESS if not countries or "US" in countries else _ADDRESS | {"country": countries[0], "state": ""}
    return {"address": base.address(place), "carrier": None, "name": buyer.name, "phone": None, "tracking_number": None}


def pay(w: World, session: Json, buyer: Person, method: Json, *, bare: bool = False) -> Json | None:
    """One try. Returns the intent that tells how it went; None when there was nothing to pay or save."""
    if session["status"] != "open":
        raise refuse(f"This Checkout Session is {session['status']}.")
    cards.require_listed(session, method)
    customer_id = _identify(w, session, buyer, bare=bare)
    w.save(method, billing_details=cards.billing_details(session["_details"]))
    if asked := session["shipping_address_collection"]:
        session["_shipping"] = shipping(buyer, asked.get("allowed_countries"))
    data = Params(session["_data"], brackets=True)
    if session["amount_total"]:
        intent = w.get(INTENTS, session.get("_intent")) or _new_intent(w, session, data, customer_id)
        intents.require_status(intent, "confirm", *intents.OPEN)
        intent.update(_return_url=return_url(session), amount=session["amount_total"])
        intent["shipping"] = session.get("_shipping") or intent["shipping"]
        intents.attempt(w, intent, method)
        return intent
    if session["mode"] == "payment" or session["payment_method_collection"] == "if_required":
        _complete(w, session, None, None)
        return None
    setup = w.get(SETUPS, session["setup_intent"]) or setups.new_setup(
        w,
        customer=customer_id,
        metadata=base.metadata(data) if session["mode"] == "setup" else {},
        _session=session["id"],
    )
    w.save(session, setup_intent=setup["id"])
    setup["_return_url"] = return_url(session)
    setups.attempt(w, setup, method)
    return setup


def _version(w: World, session: Json) -> str:
    return session.get("_version") or w.state["api_version"]


def return_url(session: Json) -> str | None:
    url = session["success_url"] or session.get("return_url")
    return url and url.replace("{CHECKOUT_SESSION_ID}", session["id"])


def _identify(w: World, session: Json, buyer: Person, *, bare: bool) -> str | None:
    customer = w.get(CUSTOMERS, session["customer"] or session.get("_customer"))
    if session["customer"] and customer is None:
        raise base.no_such("customer", session["customer"], "customer")
    whole = session["billing_address_collection"] == "required"
    given = whole or not bare or session["shipping_address_collection"]
    contact = {
        "address": billing_details(buyer, whole=whole)["address"] if given else None,
        "email": (customer or {}).get("email") or session["customer_email"] or buyer.email,
        "name": buyer.name if given else None,
        "phone": buyer.phone if session["phone_number_collection"]["enabled"] else None,
    }
    free = session["mode"] == "payment" and not session["amount_total"]
    invoiced = (session["invoice_creation"] or {}).get("enabled")

    if customer is None and (session["customer_creation"] == "always" or invoiced or free):
        customer = customers.new_customer(w, **contact)
    elif customer and not customer["email"]:
        with base.updating(w, customer, "customer.updated"):
            customer["email"] = contact["email"]
    unasked: Json = {"tax_exempt": "none", "tax_ids": [], "business_name": None, "individual_name": None}
    return w.save(session, _customer=customer and customer["id"], _details=contact | unasked)["_customer"]


def _new_intent(w: World, session: Json, data: Params, customer_id: str | None) -> Json:
    fields = intents.INTENT.new(w, amount=session["amount_total"], currency=session["currency"], customer=customer_id)
    if session["mode"] == "subscription":
        fields.update(description="Subscription creation", setup_future_usage="off_session")
        planned = billing.SUBSCRIPTION.new(w)
        subscriptions.apply_settings(w, planned, data)
        fields.update(connect.terms(planned, session["amount_total"]))
    else:
        fields["capture_method"] = intents.usual_capture(_version(w, session))
        intents.apply_settings(w, fields, data)
    if session["mode"] == "subscription" or (session["invoice_creation"] or {}).get("enabled"):
        fields["_invoice"] = f"in_{w.token(24)}"
    intent = intents.new_intent(w, _session=session["id"], **fields)
    w.save(session, _intent=intent["id"], payment_intent=intent["id"] if session["mode"] == "payment" else None)
    return intent


def _complete(w: World, session: Json, intent: Json | None, method_id: str | None) -> None:
    w.save(session, status="complete", url=None, customer=session["_customer"], customer_details=session["_details"])
    if session.get("_shipping"):
        place = {name: session["_shipping"][name] for name in ("address", "name")}
        collected = {"business_name": None, "individual_name": None, "shipping_details": place}
        session.update(shipping_details=place, collected_information=collected)
    if session["mode"] == "subscription":
        _subscribe(w, session, intent, method_id)
    elif intent and intent["invoice"]:
        _invoice(w, session, intent)
    elif session["discounts"]:
        discounts.redeem(w, session["discounts"][0], customer=session["customer"], checkout_session=session["id"])
    status = "paid" if session["mode"] == "subscription" else "no_payment_required"
    if intent:
        status = "paid" if intent["status"] == "succeeded" else "unpaid"
    emit(w, "checkout.session.completed", w.save(session, payment_status=status))


def _one_time_items(w: World, session: Json, subscription_id: str | None = None) -> list[Json]:
    return [
        lines.keep_item(
            w,
            lines.draft_item(
                w,
                session["customer"],
                item["price"],
                item["quantity"],
                subscription=subscription_id,
                tax_rates=item.get("_tax_rates", []),
            ),
        )
        for item in session["_items"]
        if not item["price"]["recurring"]
    ]


def _subscribe(w: World, session: Json, intent: Json | None, method_id: str | None) -> None:
    data = Params(session["_data"], brackets=True)
    subscription = billing.new_subscription(
        w, _version(w, session), customer=session["customer"], default_payment_method=method_id
    )
    recurring = [item for item in session["_items"] if item["price"]["recurring"]]
    billing.set_items(
        subscription,
        [
            billing.new_item(w, item["price"], item["quantity"], tax_rates=item.get("_tax_rates", []))
            for item in recurring
        ],
    )
    subscriptions.apply_settings(w, subscription, data)
    billing.anchor(subscription, w.seconds, subscriptions.trial_end(w, data))
    billing.set_discount(w, subscription, session["discounts"][0] if session["discounts"] else None)
    items = _one_time_items(w, session, subscription["id"])
    invoice = billing.start(
        w, subscription, intent=intent, items=items, incomplete_first=_version(w, session) < shapes.BASIL
    )
    w.save(session, subscription=subscription["id"], invoice=invoice["id"])


def _invoice(w: World, session: Json, intent: Json) -> None:
    data = session["invoice_creation"]["invoice_data"]
    fields = {name: data[name] for name in ("description", "footer", "metadata")} | {"id": intent["invoice"]}
    fields |= {
        "amount_shipping": session["total_details"]["amount_shipping"],
        "shipping_cost": session["shipping_cost"],
    }
    if session["discounts"]:
        fields["discount"] = discounts.redeem(w, session["discounts"][0], checkout_session=session["id"])
    customer = w.need(CUSTOMERS, session["customer"])
    invoice = invoicing.draft(w, customer, session["currency"], _one_time_items(w, session), **fields)
    invoicing.finalize(w, invoice, intent)
    invoicing.follow_payment(w, intent)
    w.save(session, invoice=invoice["id"])


def _follow_payment(w: World, intent: Json) -> None:
    session = w.get(SESSIONS, intent.get("_session"))
    if session is None:
        return
    status = intent["status"]
    if session["status"] == "open" and status in ("succeeded", "processing", "requires_capture"):
        w.save(session, _delayed=status == "processing")
        _complete(w, session, intent, intent["payment_method"])
    elif session["status"] == "complete" and status in ("succeeded", "requires_payment_method"):
        w.save(session, payment_status="paid" if status == "succeeded" else "unpaid")
        if session.pop("_delayed", False):
            emit(w, f"checkout.session.async_payment_{'succeeded' if status == 'succeeded' else 'failed'}", session)


def _follow_setup(w: World, setup: Json) -> None:
    session = w.get(SESSIONS, setup.get("_session"))
    if session and session["status"] == "open":
        _complete(w, session, None, setup["payment_method"])


intents.after_attempt.append(_follow_payment)
setups.after_success.append(_follow_setup)
