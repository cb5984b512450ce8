"""The pages that a buyer's browser opens: Checkout, 3-D Secure, invoices, receipts, the portal and onboarding."""

from itertools import islice

from app.providers.stripe import (
    base,
    billing,
    cards,
    catalogue,
    checkout,
    connect,
    discounts,
    intents,
    invoicing,
    lines,
    links,
    paying,
    portal,
    setups,
    subscriptions,
)
from app.providers.stripe.base import (
    CHARGES,
    CUSTOMERS,
    INTENTS,
    INVOICES,
    PORTALS,
    SESSIONS,
    SETUPS,
    SUBSCRIPTIONS,
    api,
)
from app.twin import pages
from app.twin.objects import Json
from app.twin.params import Params
from app.twin.refusals import ApiError
from app.twin.stories import Person
from app.twin.timing import DAY, iso
from app.twin.wire import Response
from app.twin.world import World

_TEST_CARDS = (
    ("4242 4242 4242 4242", "Succeeds"),
    ("4000 0025 0000 3155", "Asks for 3-D Secure"),
    ("4000 0000 0000 0002", "Is declined"),
    ("4000 0000 0000 9995", "Has insufficient funds"),
)


def _cost(price: Json, quantity: int) -> str:
    metered, every = catalogue.is_metered(price), price["recurring"]
    amount = pages.money(price["unit_amount"] * (1 if metered else quantity), price["currency"])
    return (
        f"{amount}{' a unit,' * metered} {pages.every(every['interval_count'], every['interval'])}" if every else amount
    )


def _adjustments(currency: str, **amounts: int | None) -> list[tuple[str, str]]:
    return [(name.replace("_", " ").capitalize(), pages.money(n, currency)) for name, n in amounts.items() if n]


def _checkout_summary(w: World, session: Json) -> pages.Html:
    if session["mode"] == "setup":
        return pages.paragraph("Save a payment method for later. Nothing is charged now.")
    currency, details = session["currency"], session["total_details"]
    rows = [
        (f"{item['quantity'] or 'Usage'} × {item['description']}", _cost(item["price"], item["quantity"]))
        for item in session["_items"]
    ]
    if session["mode"] == "subscription" and (until := subscriptions.trial_end(w, Params(session["_data"]))):
        rows.append(("Free trial", pages.span(round((until - w.now) / DAY), "day")))
    rows += _adjustments(
        currency, discount=-details["amount_discount"], tax=details["amount_tax"], shipping=details["amount_shipping"]
    )
    label = "Total due today" if session["mode"] == "subscription" else "Total due"
    return pages.summary(rows, pages.money(session["amount_total"], currency), label)


def _checkout_page(w: World, session: Json, p: Params, error: str | None = None) -> Response:
    email = (w.get(CUSTOMERS, session["customer"]) or {}).get("email") or session["customer_email"]
    action = {"subscription": "Subscribe", "setup": "Save card"}.get(session["mode"])
    action = action or f"Pay {pages.money(session['amount_total'], session['currency'])}"
    code = pages.field("Promotion code", "code", p.text("code", ""), needed=False)
    more = [code] if session["allow_promotion_codes"] else []
    kinds = session["payment_method_types"] if session.get("_listed") else ["card"]
    others = [(kind, f"Pay by {kind.replace('_', ' ')}") for kind in kinds if kind != "card"]
    forms = [pages.card_form(p, action, _TEST_CARDS, email=email, error=error, more=more)] if "card" in kinds else []
    forms += [pages.form(pages.buttons("method", *others))] if others else []
    back = pages.link(session["cancel_url"], "Cancel and go back")
    return pages.page("Stripe", "Checkout", _checkout_summary(w, session), *forms, back, status=402 if error else 200)


def _redeem_code(w: World, session: Json, code: str) -> None:
    promotion = w.first(base.PROMOTIONS, _code=code.strip().lower(), active=True)
    if promotion is None or not session["allow_promotion_codes"]:
        raise base.refuse("This promotion code is invalid.")
    w.save(session, discounts=[discounts.offered(w, Params({"discounts": [{"promotion_code": promotion["id"]}]}))])
    checkout.add_up(w, session, session["_items"])


def _card(w: World, p: Params) -> Json:
    contact = {"name": p.text("name"), "email": p.text("email")}
    return cards.new_method(w, cards.by_number(pages.card_number(p)), contact)


def _failure(intent: Json) -> str | None:
    error = intent.get("last_payment_error") or intent.get("last_setup_error")
    return error["message"] if error else None


def _challenge_url(intent: Json) -> str:
    details = intent["next_action"][intent["next_action"]["type"]]
    return details.get("url") or details["stripe_js"]


@api("GET /c/pay/{id}", "pages.checkout", page=True)
def show_checkout(w: World, p: Params, session_id: str) -> Response:
    session = w.get(SESSIONS, session_id)
    if session is None:
        return pages.missing("Stripe", "checkout session")
    if session["status"] == "expired":
        return pages.notice("Stripe", "This checkout has expired", "Go back to the shop and start again.", status=410)
    if session["status"] == "complete":
        return pages.notice("Stripe", "You're all done here", "This checkout is complete.", paying.return_url(session))
    intent = w.get(INTENTS, session.get("_intent")) or w.get(SETUPS, session["setup_intent"])
    return _checkout_page(w, session, p, _failure(intent) if intent else None)


@api("POST /c/pay/{id}", "pages.checkout.pay", noun="checkouts paid", page=True)
def pay_checkout(w: World, p: Params, session_id: str) -> Response:
    session = w.get(SESSIONS, session_id)
    if session is None or session["status"] != "open":
        return show_checkout(w, p, session_id)
    try:
        kind = p.text("method", among=session["payment_method_types"])
        method = cards.of_type(w, kind) if kind not in (None, "card") else _card(w, p)
        if p.text("code"):
            _redeem_code(w, session, p.text("code"))
    except ApiError as error:
        return _checkout_page(w, session, p, error.message)
    buyer = Person(p.text("name", "Test Buyer"), p.text("email", "buyer@example.com"), "+14155550100")
    intent = paying.pay(w, session, buyer, method)
    if intent and intent["status"] == "requires_action":
        return pages.redirect(_challenge_url(intent))
    url = paying.return_url(session)
    return pages.redirect(url) if url and session["status"] == "complete" else show_checkout(w, p, session_id)


@api("GET /b/{id}", "pages.payment_link", kind="write", noun="payment links opened", page=True)
def open_link(w: World, p: Params, link_id: str) -> Response:
    link = w.get(base.LINKS, link_id)
    if link is None:
        return pages.missing("Stripe", "payment link")
    given = {"client_reference_id": p.text("client_reference_id"), "customer_email": p.text("prefilled_email")}
    return pages.redirect(links.open_session(w, link, **given)["url"])


def _challenged(w: World, secret: str) -> Json | None:
    intent = w.get(SETUPS if secret.startswith("seti_") else INTENTS, secret.partition("_secret_")[0])
    return intent if intent and intent["client_secret"] == secret and intent["status"] == "requires_action" else None


@api("GET /3d_secure/{secret}", "pages.authentication", page=True)
def show_challenge(w: World, p: Params, secret: str) -> Response:
    if _challenged(w, secret) is None:
        return pages.missing("Stripe", "authentication that is waiting")
    return pages.challenge("Stripe")


@api("POST /3d_secure/{secret}", "pages.authentication.answer", noun="authentications answered", page=True)
def answer_challenge(w: World, p: Params, secret: str) -> Response:
    intent = _challenged(w, secret)
    if intent is None:
        return show_challenge(w, p, secret)
    passed = p.text("outcome") == "complete"
    (setups if intent["object"] == "setup_intent" else intents).authenticate(w, intent, passed=passed)
    if not passed and intent.get("_session"):
        return pages.redirect(w.page_url("checkout.stripe.com", f"/c/pay/{intent['_session']}"))
    if url := intents.return_url(intent):
        return pages.redirect(url)
    return pages.notice(
        "Stripe", "Authentication complete" if passed else "Authentication failed", "You can close this page."
    )


def _invoice_page(invoice: Json, p: Params, error: str | None = None) -> Response:
    rows = [
        (line["description"] or "Item", pages.money(line["amount"], invoice["currency"])) for line in invoice["_lines"]
    ]
    rows += _adjustments(
        invoice["currency"],
        discount=-sum(one["amount"] for one in invoice["total_discount_amounts"]),
        tax=invoice["tax"],
        shipping=invoice["amount_shipping"],
        balance_and_credits=invoice["amount_due"] - invoice["total"],
    )
    total = pages.money(invoice["amount_due"], invoice["currency"])
    label = {"paid": "Amount paid", "void": "Total"}.get(invoice["status"], "Total due")
    rest = pages.paragraph(f"This invoice is {invoice['status']}.")
    if invoice["status"] in invoicing.PAYABLE:
        rest = pages.card_form(p, f"Pay {total}", _TEST_CARDS, email=invoice["customer_email"], error=error)
    return pages.page(
        "Stripe", f"Invoice {invoice['number']}", pages.summary(rows, total, label), rest, status=402 if error else 200
    )


@api("GET /i/{id}", "pages.invoice", page=True)
def show_invoice(w: World, p: Params, invoice_id: str) -> Response:
    invoice = w.get(INVOICES, invoice_id)
    return _invoice_page(invoice, p) if invoice and invoice["number"] else pages.missing("Stripe", "invoice")


@api("POST /i/{id}", "pages.invoice.pay", noun="invoices paid", page=True)
def pay_invoice(w: World, p: Params, invoice_id: str) -> Response:
    invoice = w.get(INVOICES, invoice_id) or {}
    intent = w.get(INTENTS, invoice.get("payment_intent"))
    if intent is None or intent["status"] not in intents.OPEN:
        return show_invoice(w, p, invoice_id)
    try:
        method = _card(w, p)
    except ApiError as error:
        return _invoice_page(invoice, p, error.message)
    intent["_return_url"] = invoice["hosted_invoice_url"]
    intents.attempt(w, intent, method)
    if intent["status"] == "requires_action":
        return pages.redirect(_challenge_url(intent))
    return _invoice_page(invoice, p, _failure(intent))


@api("GET /receipts/{id}", "pages.receipt", page=True)
def show_receipt(w: World, p: Params, charge_id: str) -> Response:
    charge = w.get(CHARGES, charge_id)
    if charge is None or not charge["paid"]:
        return pages.missing("Stripe", "receipt")
    rows = [(charge["description"] or "Payment", pages.money(charge["amount"], charge["currency"]))]
    if charge["amount_refunded"]:
        rows.append(("Refunded", pages.money(-charge["amount_refunded"], charge["currency"])))
    total = pages.money((charge["amount_captured"] or charge["amount"]) - charge["amount_refunded"], charge["currency"])
    return pages.page("Stripe", "Receipt", pages.summary(rows, total, "Amount paid" if charge["captured"] else "Held"))


def _running(w: World, visit: Json) -> list[Json]:
    found = w.select(SUBSCRIPTIONS, {"customer": visit["customer"]}, descending=True)
    return [one for one in found if one["status"] not in ("incomplete", *billing.ENDED)]


def _features(w: World, visit: Json) -> Json:
    return portal.configuration(w, visit["configuration"])["features"]


def _actions(features: Json, subscription: Json) -> dict[str, str]:
    """What the portal's configuration lets the customer do, with the text of each button."""
    update, cancel = features["subscription_update"], features["subscription_cancel"]
    actions = {}
    if update["enabled"] and "quantity" in (update["default_allowed_updates"] or ()):
        actions["quantity"] = "Update quantity"
    if cancel["enabled"] and subscription["cancel_at"]:
        actions["renew"] = "Don't cancel"
    elif cancel["enabled"]:
        actions["cancel"] = "Cancel now" if cancel["mode"] == "immediately" else "Cancel at period end"
    return actions


def _subscription_panel(w: World, subscription: Json, actions: dict[str, str]) -> pages.Html:
    items, status = subscription["items"]["data"], subscription["status"]
    rows = [(lines.product_name(w, item["price"]), _cost(item["price"], item["quantity"])) for item in items]
    rows.append(("Status", status.replace("_", " ")))
    if status != "paused":
        label = "Ends on" if subscription["cancel_at"] else "Trial ends on" if status == "trialing" else "Renews on"
        rows.append((label, iso(subscription["cancel_at"] or subscription["current_period_end"])[:10]))
    fields = [pages.hidden("subscription", subscription["id"])]
    if "quantity" in actions:
        fields.append(pages.field("Quantity", "quantity", str(items[0]["quantity"]), kind="number"))
    return pages.join(pages.summary(rows), pages.form(*fields, pages.buttons("action", *actions.items())))


@api("GET /p/session/{id}", "pages.portal", page=True)
def show_portal(w: World, p: Params, portal_id: str) -> Response:
    visit = w.get(PORTALS, portal_id)
    if visit is None:
        return pages.missing("Stripe", "billing portal session")
    panels = [_subscription_panel(w, one, _actions(_features(w, visit), one)) for one in _running(w, visit)]
    back = pages.link(visit["return_url"], "Return to the app")
    return pages.page("Stripe", "Billing", *panels or [pages.paragraph("You have no subscriptions.")], back)


@api("POST /p/session/{id}", "pages.portal.change", noun="subscriptions changed in the portal", page=True)
def change_in_portal(w: World, p: Params, portal_id: str) -> Response:
    visit = w.get(PORTALS, portal_id)
    subscription = visit and next((one for one in _running(w, visit) if one["id"] == p.text("subscription")), None)
    if not visit or not subscription:
        return pages.missing("Stripe", "subscription")
    features, action = _features(w, visit), p.needed("action", among=("quantity", "cancel", "renew"))
    if action not in _actions(features, subscription):
        return pages.redirect(visit["url"])
    if action == "quantity":
        edit = Params({"id": subscription["_item_ids"][0], "quantity": p.integer("quantity", 1, least=1)})
        terms = Params({"proration_behavior": features["subscription_update"]["proration_behavior"]})
        subscriptions.change(w, subscription, terms, [edit])
    elif action == "cancel" and features["subscription_cancel"]["mode"] == "immediately":
        billing.end(w, subscription)
    else:
        billing.give_notice(w, subscription, given=action == "cancel")
    return pages.redirect(visit["url"])


@api("GET /setup/{id}", "pages.onboarding", page=True)
@api("POST /setup/{id}", "pages.onboarding.complete", noun="accounts onboarded", page=True)
def onboard(w: World, p: Params, link_id: str) -> Response:
    link = w.get(connect.ONBOARDINGS, link_id)
    account = link and w.get(base.ACCOUNTS, link["account"])
    if not link or not account:
        return pages.missing("Stripe", "account")
    if link["expires_at"] < w.clock:
        return pages.redirect(link["refresh_url"])
    if w.request.method == "GET":
        choices = pages.buttons("outcome", ("complete", "Submit details"), ("leave", "Leave without finishing"))
        text = pages.paragraph("Here Stripe would ask about the business and its bank account.")
        return pages.page("Stripe", "Set up payouts", text, pages.form(choices))
    w.save(link, expires_at=0)
    if p.text("outcome") == "complete":
        with base.updating(w, account, "account.updated"):
            connect.complete(account)
    return pages.redirect(link["return_url"])


@api("GET /express/{id}", "pages.express", page=True)
def show_express_dashboard(w: World, p: Params, account_id: str) -> Response:
    if w.get(base.ACCOUNTS, account_id) is None:
        return pages.missing("Stripe", "account")
    latest = islice(w.select(base.TRANSFERS, {"destination": account_id}, descending=True), base.LARGEST_PAGE)
    rows = [
        (iso(one["created"])[:10], pages.money(one["amount"] - one["amount_reversed"], one["currency"]))
        for one in latest
    ]
    return pages.page("Stripe", "Transfers", pages.summary(rows) if rows else pages.paragraph("There are none yet."))
