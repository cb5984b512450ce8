"""Checkout sessions and billing portal sessions, as the API sees them."""

from typing import Any

from app.providers.stripe import (
    base,
    billing,
    cards,
    catalogue,
    charges,
    customers,
    discounts,
    intents,
    lines,
    shapes,
    subscriptions,
)
from app.providers.stripe.base import COUPONS, INTENTS, PORTALS, SESSIONS, Template, api, emit, find, refuse
from app.twin.objects import Json, clone
from app.twin.params import Params, is_email
from app.twin.timing import DAY, MINUTE
from app.twin.world import World

SESSION = Template(
    "checkout.session",
    "cs_test",
    "adaptive_pricing after_expiration allow_promotion_codes allowed_payment_method_types amount_subtotal amount_total"
    " billing_address_collection cancel_url client_reference_id client_secret collected_information consent"
    " consent_collection created currency currency_conversion customer customer_account customer_creation"
    " customer_details customer_email expires_at integration_identifier invoice invoice_creation locale"
    " managed_payments mode origin_context payment_intent payment_link payment_method_configuration_details"
    " permissions recovered_from saved_payment_method_options setup_intent shipping_address_collection shipping_cost"
    " shipping_details submit_type subscription success_url total_details ui_mode url wallet_options",
    _items=[],
    _data={},
    automatic_tax={"enabled": False, "liability": None, "provider": None, "status": None},
    custom_fields=[],
    custom_text=dict.fromkeys(("after_submit", "shipping_address", "submit", "terms_of_service_acceptance")),
    discounts=[],
    livemode=False,
    metadata={},
    payment_method_collection="always",
    payment_method_options={"card": {"request_three_d_secure": "automatic"}},
    payment_method_types=["card"],
    payment_status="unpaid",
    phone_number_collection={"enabled": False},
    shipping_options=[],
    status="open",
)
PORTAL = Template(
    "billing_portal.session",
    "bps",
    "configuration created customer customer_account flow locale on_behalf_of return_url url",
    livemode=False,
)
_DATA = {"payment": "payment_intent_data", "subscription": "subscription_data", "setup": "setup_intent_data"}
_INVOICE_DATA = ("account_tax_ids", "custom_fields", "description", "footer", "issuer", "rendering_options")


def line_item(w: World, price: Json, quantity: int) -> Json:
    amount = price["unit_amount"] * quantity
    return {
        "id": f"li_{w.token(24)}",
        "object": "item",
        "adjustable_quantity": None,
        "amount_discount": 0,
        "amount_subtotal": amount,
        "amount_tax": 0,
        "amount_total": amount,
        "currency": price["currency"],
        "description": lines.product_name(w, price),
        "metadata": {},
        "price": clone(price),
        "quantity": quantity,
    }


def new_session(w: World, mode: str, items: list[Json], **fields: Any) -> Json:
    session = SESSION.new(w, **{"id": f"cs_test_a1{w.token(56)}", "expires_at": w.seconds + DAY, "mode": mode} | fields)
    session["_version"] = shapes.caller_version(w)
    session["ui_mode"] = session["ui_mode"] or (
        "hosted_page" if shapes.caller_version(w) >= shapes.DAHLIA else "hosted"
    )
    if session["ui_mode"].startswith("hosted"):
        session["url"] = w.page_url("checkout.stripe.com", f"/c/pay/{session['id']}")
    else:
        session["client_secret"] = f"{session['id']}_secret_{w.token(25)}"
    if not session["customer"] and not session["customer_creation"]:
        session["customer_creation"] = "always" if mode == "subscription" else "if_required"
    if mode == "setup":
        session["payment_status"] = "no_payment_required"
    else:
        add_up(w, session, items)
    w.schedule(session["expires_at"], "expire_session", session_id=session["id"])
    return w.add(SESSIONS, session)


def add_up(w: World, session: Json, items: list[Json]) -> None:
    if len({item["currency"] for item in items}) > 1:
        raise refuse("All line items must be in the same currency.", param="line_items")
    on_trial = session["mode"] == "subscription" and subscriptions.trial_end(w, Params(session["_data"]))
    amounts = [
        0 if on_trial and item["price"]["recurring"] else item["price"]["unit_amount"] * item["quantity"]
        for item in items
    ]
    off = sum(discounts.reduction(w.need(COUPONS, offer["coupon"]), sum(amounts)) for offer in session["discounts"])
    for item, amount, share in zip(items, amounts, discounts.spread(off, amounts), strict=True):
        item.update(amount_subtotal=amount, amount_discount=share, amount_total=amount - share)
    session.update(
        _items=items, currency=items[0]["currency"], amount_subtotal=sum(amounts), amount_total=sum(amounts) - off
    )
    session["total_details"] = {"amount_discount": off, "amount_shipping": 0, "amount_tax": 0}
    if session["amount_total"]:
        charges.check_amount(session["amount_total"], session["currency"])


def _line_items(w: World, p: Params, mode: str) -> list[Json]:
    if mode == "setup":
        return []
    items = []
    for given in p.require("line_items").children("line_items"):
        base.unsupported(given, "tax_rates", "dynamic_tax_rates")
        quantity = given.require("quantity").integer("quantity", least=1, most=999_999)
        items.append(line_item(w, catalogue.for_item(w, given, recurring=mode == "subscription"), quantity))
    recurring = [item for item in items if item["price"]["recurring"]]
    # Whether a named price recurs may be the twin's guess. Only `price_data` is the caller's own word.
    wrong_mode = refuse if any(item["price"]["active"] for item in items) else base.misuse
    if mode == "payment" and recurring:
        raise wrong_mode(
            "You specified `payment` mode but passed a recurring price. "
            "Either switch to `subscription` mode or use only one-time prices."
        )
    if mode == "subscription" and not recurring:
        raise wrong_mode("You must provide at least one recurring price in `subscription` mode when using prices.")
    if recurring:
        billing.set_items(billing.SUBSCRIPTION.new(w), [billing.new_item(w, item["price"], 1) for item in recurring])
    return items


def _mode_data(w: World, p: Params, mode: str) -> Json:
    """Checked now, used when the buyer pays."""
    for other, name in _DATA.items():
        if other != mode and name in p:
            raise base.misuse(f"You can not pass `{name}` in `{mode}` mode.", param=name)
    data = p.child(_DATA[mode])
    if mode == "subscription":
        subscriptions.apply_settings(w, billing.SUBSCRIPTION.new(w), data)
    else:
        intents.apply_settings(intents.INTENT.new(w), data)
    return data.values


def url_parameter(p: Params, name: str) -> str | None:
    url = p.text(name, longest=5000)
    scheme, separator, rest = (url or "").partition("://")
    if url and not (separator and rest and scheme[:1].isalpha() and url.isprintable()):
        raise base.misuse("Not a valid URL", code="url_invalid", param=name)
    return url


@api("POST /v1/checkout/sessions", "checkout.sessions.create")
def create(w: World, p: Params) -> Json:
    base.unsupported(p, "shipping_options")
    mode, email, ui_mode = p.needed("mode", among=_DATA), p.text("customer_email"), p.text("ui_mode")
    if email and p.text("customer"):
        raise base.misuse("You may only specify one of these parameters: customer, customer_email.", param="customer")
    if email and not is_email(email):
        raise base.misuse(f"Invalid email address: {email}", code="email_invalid", param="customer_email")
    if (ui_mode or "hosted").startswith("hosted") and not p.text("success_url"):
        raise p.missing("success_url")
    offer = discounts.offered(w, p)
    if offer and p.flag("allow_promotion_codes"):
        raise base.misuse("You may only specify one of these parameters: allow_promotion_codes, discounts.")
    session = new_session(
        w,
        mode,
        _line_items(w, p, mode),
        _data=_mode_data(w, p, mode),
        client_reference_id=p.text("client_reference_id", longest=200),
        currency=p.text("currency"),
        customer=customers.given(w, p),
        customer_creation=p.text("customer_creation", among=("always", "if_required")),
        customer_email=email,
        discounts=[offer] if offer else [],
        expires_at=p.integer(
            "expires_at", w.seconds + DAY, least=int(w.clock) + 29 * MINUTE, most=w.seconds + DAY + MINUTE
        ),
        metadata=base.metadata(p),
        payment_method_types=cards.listed_types(p) or ["card"],
        _listed=bool(cards.listed_types(p)),
        _excluded=p.texts("excluded_payment_method_types"),
        ui_mode=ui_mode,
        **{name: url_parameter(p, name) for name in ("success_url", "cancel_url", "return_url") if name in p},
    )
    base.echo(
        session,
        p,
        "allow_promotion_codes",
        "allowed_payment_method_types",
        "automatic_tax",
        "billing_address_collection",
    )
    base.echo(session, p, "custom_text", "locale", "payment_method_collection", "phone_number_collection")
    base.echo(session, p, "shipping_address_collection", "submit_type")
    if mode == "payment":
        invoice = p.child("invoice_creation")
        data = invoice.child("invoice_data")
        details = dict.fromkeys(_INVOICE_DATA) | data.given("description", "footer") | {"metadata": base.metadata(data)}
        session["invoice_creation"] = {"enabled": invoice.flag("enabled", False), "invoice_data": details}
    return session


@api("POST /v1/checkout/sessions/{id}", "checkout.sessions.update")
def update(w: World, p: Params, session_id: str) -> Json:
    base.unsupported(p, "line_items", "shipping_options", "collected_information")
    session = find(w, SESSIONS, session_id)
    return w.save(session, metadata=base.metadata(p, session["metadata"]))


@api("POST /v1/checkout/sessions/{id}/expire", "checkout.sessions.expire")
def expire(w: World, p: Params, session_id: str) -> Json:
    session = find(w, SESSIONS, session_id)
    if session["status"] != "open":
        raise refuse(
            f'Only Checkout Sessions with a status in ["open"] can be expired. This one is {session["status"]}.'
        )
    close(w, session_id)
    return session


@api.timer("expire_session")
def close(w: World, session_id: str) -> None:
    session = w.need(SESSIONS, session_id)
    if session["status"] == "open":
        if (intent := w.get(INTENTS, session.get("_intent"))) and intent["status"] in intents.OPEN:
            intents.cancel(w, intent, "automatic")
        emit(w, "checkout.session.expired", w.save(session, status="expired", url=None))


@api("GET /v1/checkout/sessions", "checkout.sessions.list")
def list_sessions(w: World, p: Params) -> Json:
    email = p.child("customer_details").text("email")
    where = p.given("payment_intent", "subscription", "status", "payment_link") | {"customer": customers.given(w, p)}
    return base.listing(
        w,
        p,
        SESSIONS,
        where,
        lambda one: email in (None, (one["customer_details"] or {}).get("email")),
        base.folded(w, "folded_email", email),
    )


@api("GET /v1/checkout/sessions/{id}/line_items", "checkout.sessions.list_line_items")
def list_line_items(w: World, p: Params, session_id: str) -> Json:
    return base.listing_of(w, p, find(w, SESSIONS, session_id)["_items"])


@api("POST /v1/billing_portal/sessions", "billing_portal.sessions.create")
def create_portal(w: World, p: Params) -> Json:
    portal = PORTAL.new(
        w,
        configuration=p.text("configuration", "bpc_default"),
        customer=customers.named(w, p.needed("customer"))["id"],
        locale=p.text("locale"),
        return_url=url_parameter(p, "return_url"),
    )
    portal["url"] = w.page_url("billing.stripe.com", f"/p/session/{portal['id']}")
    emit(w, "billing_portal.session.created", w.add(PORTALS, portal))
    return portal


base.readable(SESSIONS, "checkout/sessions", "checkout.sessions")
