"""The pages that a buyer's browser opens: Checkout, 3-D Secure, invoices, receipts and the billing portal."""

from app.providers.stripe import billing, cards, intents, invoicing, lines, paying, setups, subscriptions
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
from app.twin.timing import iso
from app.twin.wire import Response
from app.twin.world import World

_TEST_CARDS = (
    ("4242 4242 4242 4242", "Succeeds"),
    ("4000 0025 0000 3155", "Asks for 3-D Secure"),
    ("4000 0000 0000 0002", "Is declined"),
    ("4000 0000 0000 9995", "Has insufficient funds"),
)


def _checkout_page(w: World, session: Json, p: Params, error: str | None = None) -> Response:
    currency = session["currency"] or "usd"
    rows = [
        (f"{item['quantity']} × {item['description']}", pages.money(item["amount_subtotal"], currency))
        for item in session["_items"]
    ]
    if off := (session["total_details"] or {}).get("amount_discount"):
        rows.append(("Discount", pages.money(-off, currency)))
    total = None if session["mode"] == "setup" else pages.money(session["amount_total"], currency)
    email = (w.get(CUSTOMERS, session["customer"]) or {}).get("email") or session["customer_email"]
    action = {"payment": f"Pay {total}", "subscription": "Subscribe", "setup": "Save card"}[session["mode"]]
    form = pages.card_form(p, action, _TEST_CARDS, email=email, error=error)
    back = pages.link(session["cancel_url"], "Cancel and go back")
    return pages.page("Stripe", "Checkout", pages.summary(rows, total), form, back, status=402 if error else 200)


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
        method = _card(w, p)
    except ApiError as error:
        return _checkout_page(w, session, p, error.message)
    buyer = Person(p.text("name", "Test Buyer"), p.text("email", "buyer@example.com"), "+14155550100")
    intent = paying.pay(w, session, buyer, method)
    if intent and intent["status"] == "requires_action":
        return pages.redirect(_challenge_url(intent))
    url = paying.return_url(session)
    return pages.redirect(url) if url and session["status"] == "complete" else show_checkout(w, p, session_id)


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
    total = pages.money(invoice["amount_due"], invoice["currency"])
    rest = pages.paragraph(f"This invoice is {invoice['status']}.")
    if invoice["status"] in invoicing.PAYABLE:
        rest = pages.card_form(p, f"Pay {total}", _TEST_CARDS, email=invoice["customer_email"], error=error)
    return pages.page(
        "Stripe", f"Invoice {invoice['number']}", pages.summary(rows, total), rest, status=402 if error else 200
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
    total = pages.money(charge["amount"] - charge["amount_refunded"], charge["currency"])
    return pages.page("Stripe", "Receipt", pages.summary(rows, total))


def _running(w: World, portal: Json) -> list[Json]:
    found = w.select(SUBSCRIPTIONS, {"customer": portal["customer"]}, descending=True)
    return [one for one in found if one["status"] not in ("incomplete", *billing.ENDED)]


def _subscription_panel(w: World, subscription: Json) -> pages.Html:
    item, ending = subscription["items"]["data"][0], subscription["cancel_at_period_end"]
    rows = [
        (
            lines.product_name(w, item["price"]),
            pages.money(item["price"]["unit_amount"] * item["quantity"], subscription["currency"]),
        ),
        ("Status", subscription["status"].replace("_", " ")),
        ("Ends on" if ending else "Renews on", iso(subscription["current_period_end"])[:10]),
    ]
    quantity = pages.field("Quantity", "quantity", str(item["quantity"]), kind="number")
    toggle = ("renew", "Don't cancel") if ending else ("cancel", "Cancel at period end")
    buttons = pages.buttons("action", ("quantity", "Update quantity"), toggle)
    return pages.join(
        pages.summary(rows), pages.form(pages.hidden("subscription", subscription["id"]), quantity, buttons)
    )


@api("GET /p/session/{id}", "pages.portal", page=True)
def show_portal(w: World, p: Params, portal_id: str) -> Response:
    portal = w.get(PORTALS, portal_id)
    if portal is None:
        return pages.missing("Stripe", "billing portal session")
    panels = [_subscription_panel(w, one) for one in _running(w, portal)] or [
        pages.paragraph("You have no subscriptions.")
    ]
    return pages.page("Stripe", "Billing", *panels, pages.link(portal["return_url"], "Return to the app"))


@api("POST /p/session/{id}", "pages.portal.change", noun="subscriptions changed in the portal", page=True)
def change_in_portal(w: World, p: Params, portal_id: str) -> Response:
    portal = w.get(PORTALS, portal_id)
    subscription = portal and next((one for one in _running(w, portal) if one["id"] == p.text("subscription")), None)
    if not portal or not subscription:
        return pages.missing("Stripe", "subscription")
    action = p.needed("action", among=("quantity", "cancel", "renew"))
    if action == "quantity":
        edit = Params({"id": subscription["_item_ids"][0], "quantity": p.integer("quantity", 1, least=1)})
        subscriptions.change(w, subscription, Params({}), [edit])
    else:
        subscriptions.change(w, subscription, Params({"cancel_at_period_end": action == "cancel"}), [])
    return pages.redirect(portal["url"])
