"""The checkout and the customer portal, as plain pages."""

from app.providers.paddle import billing
from app.providers.paddle.base import CUSTOMERS, PORTALS, SUBSCRIPTIONS, TRANSACTIONS, api
from app.twin import pages
from app.twin.objects import Json
from app.twin.params import Params
from app.twin.stories import Person
from app.twin.wire import Response
from app.twin.world import World

# Number: its label, how it does now, and how it does at renewals.
_CARDS = {
    "4242 4242 4242 4242": ("Succeeds", "good", "good"),
    "4000 0038 0000 0446": ("Asks for 3-D Secure", "needs_action", "good"),
    "4000 0000 0000 0002": ("Is declined", "declined", "declined"),
    "4000 0027 6000 3184": ("Fails at renewal", "good", "declined"),
}


def _rows(item: Json, line: Json, code: str) -> list[tuple[str, str]]:
    price, name = item["price"], f"{line['quantity']} × {line['product']['name']}"
    cycle, trial, charged = price["billing_cycle"], price["trial_period"], int(line["totals"]["total"])
    if not cycle or line["proration"]:
        return [(name, pages.money(charged, code))]
    usual = pages.money(int(price["unit_price"]["amount"]) * line["quantity"], code)
    free = [("Free trial", pages.span(trial["frequency"], trial["interval"]))] if trial and not charged else []
    return [(name, f"{usual} {pages.every(cycle['frequency'], cycle['interval'])}"), *free]


def _checkout(w: World, transaction: Json, p: Params, error: str | None = None) -> Response:
    code, details = transaction["currency_code"], transaction["details"]
    rows = [row for pair in zip(transaction["items"], details["line_items"], strict=True) for row in _rows(*pair, code)]
    rows = sorted(dict.fromkeys(rows), key=lambda row: row[0] == "Free trial")
    due = pages.money(int(details["totals"]["balance"]), code)
    if transaction["status"] not in billing.PAYABLE:
        title = "This checkout was canceled" if transaction["status"] == "canceled" else "Payment complete"
        paid = None if transaction["status"] == "canceled" else pages.money(int(details["totals"]["grand_total"]), code)
        return pages.page(
            "Paddle", title, pages.summary(rows, paid, "Amount paid"), pages.paragraph("You can close this page.")
        )
    email = (w.get(CUSTOMERS, transaction["customer_id"]) or {}).get("email")
    form = pages.card_form(
        p,
        "Save card" if details["totals"]["balance"] == "0" else f"Pay {due}",
        [(number, card[0]) for number, card in _CARDS.items()],
        email=email,
        error=error,
    )
    return pages.page(
        "Paddle", "Checkout", pages.summary(rows, due, "Total due today"), form, status=402 if error else 200
    )


@api("GET /checkout", "pages.checkout", page=True)
def show_checkout(w: World, p: Params) -> Response:
    transaction = w.get(TRANSACTIONS, p.text("_ptxn"))
    return _checkout(w, transaction, p) if transaction else pages.missing("Paddle", "transaction")


@api("POST /checkout", "pages.checkout.pay", noun="checkouts paid", page=True)
def pay(w: World, p: Params) -> Response:
    transaction = w.get(TRANSACTIONS, p.text("_ptxn"))
    if transaction is None or transaction["status"] not in billing.PAYABLE:
        return show_checkout(w, p)
    digits = pages.card_number(p).replace(" ", "")
    _, card, later = next((card for number, card in _CARDS.items() if number.replace(" ", "") == digits), ("", "", ""))
    if p.text("outcome") and transaction["payments"] and transaction["payments"][0]["status"] == "action_required":
        card, later, digits = "good" if p.text("outcome") == "complete" else "declined", "good", "0446"
    if not card:
        return _checkout(w, transaction, p, "That is not one of the test cards.")
    buyer = Person(p.text("name", "Test Buyer"), p.text("email", "buyer@example.com"), "")
    paid = billing.pay(w, transaction, buyer, card, last4=digits[-4:], later=later)
    if transaction["payments"][0]["status"] == "action_required":
        return pages.challenge("Paddle")
    return _checkout(w, transaction, p, None if paid else "Your card was declined.")


def _managed(w: World, portal_id: str) -> list[Json] | None:
    """A portal link names a session or one subscription."""
    if portal := w.get(PORTALS, portal_id):
        return list(w.select(SUBSCRIPTIONS, {"customer_id": portal["customer_id"]}))
    subscription = w.get(SUBSCRIPTIONS, portal_id)
    return [subscription] if subscription else None


def _panel(subscription: Json) -> pages.Html:
    change = subscription["scheduled_change"]
    rows = [(item["product"]["name"], f"× {item['quantity']}") for item in subscription["items"]]
    rows.append(("Status", subscription["status"].replace("_", " ")))
    if change:
        rows.append((f"Will {change['action']} on", change["effective_at"][:10]))
    if subscription["status"] in ("canceled", "paused"):
        return pages.summary(rows)
    button = pages.buttons("action", ("keep", "Keep subscription") if change else ("cancel", "Cancel at period end"))
    return pages.join(pages.summary(rows), pages.form(pages.hidden("subscription", subscription["id"]), button))


@api("GET /portal/{id}", "pages.portal", page=True)
def show_portal(w: World, p: Params, portal_id: str) -> Response:
    managed = _managed(w, portal_id)
    if managed is None:
        return pages.missing("Paddle", "customer portal")
    return pages.page(
        "Paddle", "Subscriptions", *[_panel(one) for one in managed] or [pages.paragraph("You have none.")]
    )


@api("POST /portal/{id}", "pages.portal.change", noun="subscriptions changed in the portal", page=True)
def change_in_portal(w: World, p: Params, portal_id: str) -> Response:
    for subscription in _managed(w, portal_id) or ():
        if subscription["id"] == p.text("subscription") and subscription["current_billing_period"]:
            billing.schedule(w, subscription, "cancel" if p.text("action") == "cancel" else None)
    return show_portal(w, p, portal_id)
