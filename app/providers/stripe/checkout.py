"""Checkout sessions, as the API sees them."""

from typing import Any

from app.providers.stripe import (
    base,
    billing,
    cards,
    catalogue,
    charges,
    checkout_rules,
    customers,
    discounts,
    intents,
    lines,
    meters,
    rates,
    shapes,
    subscriptions,
)
from app.providers.stripe.base import COUPONS, INTENTS, SESSIONS, Template, api, emit, find, refuse
from app.twin.objects import Json, clone
from app.twin.params import Params, is_email
from app.twin.refusals import not_modelled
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
_DATA = {"payment": "payment_intent_data", "subscription": "subscription_data", "setup": "setup_intent_data"}
_INVOICE_DATA = ("account_tax_ids", "custom_fields", "description", "footer", "issuer", "rendering_options")


def line_item(w: World, price: Json, quantity: int, tax_rates: list[Json] | None = None) -> Json:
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
        "_tax_rates": tax_rates or [],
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
    if not session["customer"] and (mode == "subscription" or not session["customer_creation"]):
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
    offered = [discounts.new_discount(w, offer, checkout_session=session["id"]) for offer in session["discounts"]]
    usual_rates = rates.named_tax_rates(w, Params(session["_data"]), "default_tax_rates")
    exempt = (w.get(base.CUSTOMERS, session["customer"]) or {}).get("tax_exempt", "none") != "none"
    taxes = []
    for item, amount, share in zip(items, amounts, discounts.spread(off, amounts), strict=True):
        own = [] if exempt else rates.taxes_on(amount - share, item.get("_tax_rates") or usual_rates)
        item.update(amount_subtotal=amount, amount_discount=share, amount_tax=rates.total(own))
        item.update(amount_total=amount - share + rates.total(own, inclusive=False), _parts=_parts(share, offered, own))
        taxes += own
    shipping = sum(option["shipping_amount"] for option in session["shipping_options"][:1])
    for option in session["shipping_options"][:1]:
        cost = {"amount_subtotal": shipping, "amount_tax": 0, "amount_total": shipping}
        session["shipping_cost"] = cost | {"shipping_rate": option["shipping_rate"]}
    session.update(_items=items, _parts=_parts(off, offered, rates.by_rate(taxes)), currency=items[0]["currency"])
    session.update(amount_subtotal=sum(amounts), amount_total=sum(item["amount_total"] for item in items) + shipping)
    session["total_details"] = {"amount_discount": off, "amount_shipping": shipping, "amount_tax": rates.total(taxes)}
    if session["amount_total"]:
        charges.check_amount(session["amount_total"], session["currency"])


def _parts(off: int, offered: list[Json], taxes: list[rates.Tax]) -> Json:
    """The discounts and taxes in an amount, which show only when they are expanded."""
    return {
        "discounts": [{"amount": off, "discount": discount} for discount in offered],
        "taxes": [
            {"amount": amount, "rate": rate, "taxability_reason": "standard_rated", "taxable_amount": taxable}
            for rate, amount, taxable in taxes
        ],
    }


def _line_items(w: World, p: Params, mode: str) -> list[Json]:
    if mode == "setup":
        return []
    items = []
    lines = p.require("line_items").children("line_items")
    for given in lines:
        base.unsupported(given, "dynamic_tax_rates", "amount")
        price = catalogue.for_item(w, given, recurring=mode == "subscription")
        if "quantity" not in given and "_assumed" in price and price["recurring"]:
            # Beside a line that has its quantity it was left out on purpose. Alone, it may be the bug.
            if not any("quantity" in line for line in lines):
                raise not_modelled(f"the price {price['id']} without a quantity, which only a metered price may lack")
            meter = meters.named(w, f"mtr_{price['id']}")
            with w.quietly():
                w.save(price, recurring=price["recurring"] | {"usage_type": "metered", "meter": meter["id"]})
        metered = catalogue.is_metered(price)
        quantity = 0 if metered else given.require("quantity").integer("quantity", least=1, most=999_999)
        items.append(line_item(w, price, quantity, rates.named_tax_rates(w, given, "tax_rates")))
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
        intents.apply_settings(w, intents.INTENT.new(w), data)
    return data.values


def url_parameter(p: Params, name: str) -> str | None:
    url = p.text(name, longest=5000)
    scheme, separator, rest = (url or "").partition("://")
    if url and not (separator and rest and scheme[:1].isalpha() and url.isprintable()):
        raise base.misuse("Not a valid URL", code="url_invalid", param=name)
    return url


@api("POST /v1/checkout/sessions", "checkout.sessions.create")
def create(w: World, p: Params) -> Json:
    if p.text("ui_mode", "hosted").startswith("hosted") and p.text("mode") and not p.text("success_url"):
        raise p.missing("success_url")
    checkout_rules.check(w, p)
    return from_parameters(w, p)


def from_parameters(w: World, p: Params, **fields: Any) -> Json:
    mode, email, ui_mode = p.needed("mode", among=_DATA), p.text("customer_email"), p.text("ui_mode")
    if email and p.text("customer"):
        raise base.misuse("You may only specify one of these parameters: customer, customer_email.", param="customer")
    if email and not is_email(email):
        raise base.misuse(f"Invalid email address: {email}", code="email_invalid", param="customer_email")
    if mode != "payment" and p.get("shipping_options"):
        raise base.misuse(f"You can not pass `shipping_options` in `{mode}` mode.", param="shipping_options")
    offer = discounts.offered(w, p)
    if offer and "allow_promotion_codes" in p:  # Also where it is false.
        raise base.misuse("You may only specify one of these parameters: allow_promotion_codes, discounts.")
    items = _line_items(w, p, mode)
    session = new_session(
        w,
        mode,
        items,
        **fields,
        shipping_options=rates.shipping_options(w, p, items[0]["currency"]) if items else [],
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
    session = w.get(SESSIONS, session_id)
    if session and session["status"] == "open":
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


base.readable(SESSIONS, "checkout/sessions", "checkout.sessions")
