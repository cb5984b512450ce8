"""Transactions as sums of money: their lines, totals and payment attempts."""

from typing import Any

from app.providers.paddle import base
from app.providers.paddle.base import PRODUCTS, TRANSACTIONS
from app.twin.objects import Json, public
from app.twin.world import World

Line = tuple[Json, int, float, Json | None]
"""A price, its quantity, the share of it that is charged (negative for a credit), and the proration behind that."""

_ERRORS = {
    "declined": ("error", "declined"),
    "needs_action": ("action_required", None),
    "good": ("captured", None),
    "expired": ("error", "expired_card"),
}


def whole(items: list[tuple[Json, int]], *, trial: bool = False) -> list[Line]:
    return [(price, quantity, 0 if trial and price["trial_period"] else 1, None) for price, quantity in items]


def _totals(amount: int) -> Json:
    return {"subtotal": str(amount), "discount": "0", "tax": "0", "total": str(amount)}


def details(w: World, lines: list[Line], credit: int = 0) -> Json:
    """`credit` is what the customer has to set against the total."""
    line_items: list[Json] = []
    for price, quantity, share, proration in lines:
        unit = round(int(price["unit_price"]["amount"]) * abs(share))
        signed = -quantity if share < 0 else quantity
        product = public(w.need(PRODUCTS, price["product_id"]))
        amounts = {"tax_rate": "0", "unit_totals": _totals(unit), "totals": _totals(unit * signed)}
        line = {"id": base.new_id(w, "txnitm"), "price_id": price["id"], "quantity": signed, "proration": proration}
        line_items.append(line | amounts | {"product": product})
    total = sum(int(line["totals"]["total"]) for line in line_items)
    used = min(credit, max(total, 0))
    due = str(max(total, 0) - used)
    shared = {"grand_total": due, "grand_total_tax": "0", "fee": None, "earnings": None}
    shared["currency_code"] = lines[0][0]["unit_price"]["currency_code"]
    return {
        "tax_rates_used": [{"tax_rate": "0", "totals": _totals(total)}],
        "totals": _totals(total)
        | {"credit": str(used), "credit_to_balance": str(max(-total, 0)), "balance": due}
        | shared,
        "adjusted_totals": {"subtotal": str(total), "tax": "0", "total": str(total), "retained_fee": "0"} | shared,
        "payout_totals": None,
        "adjusted_payout_totals": None,
        "line_items": line_items,
    }


def set_lines(w: World, transaction: Json, lines: list[Line], credit: int = 0) -> None:
    transaction["items"] = [
        {
            "price_id": price["id"],
            "price": price,
            "quantity": -quantity if share < 0 else quantity,
            "proration": proration,
        }
        for price, quantity, share, proration in lines
    ]
    transaction["details"] = details(w, lines, credit)
    transaction["currency_code"] = transaction["details"]["totals"]["currency_code"]


def blank_transaction(w: World, **fields: Any) -> Json:
    nulls = (
        "customer_id address_id business_id subscription_id invoice_id invoice_number discount_id"
        " billing_details billing_period billed_at revised_at"
    )
    usual = {"status": "draft", "origin": "api", "collection_mode": "automatic", "payments": []}
    transaction = base.entity(w, "txn", **dict.fromkeys(nulls.split()) | usual | fields)
    transaction["checkout"] = {"url": w.page_url("buy.paddle.com", f"/checkout?_ptxn={transaction['id']}")}
    return transaction


def number_invoice(w: World, transaction: Json) -> None:
    transaction["billed_at"] = transaction["billed_at"] or base.stamp(w.now)
    if not transaction["invoice_id"]:
        transaction.update(invoice_id=base.new_id(w, "inv"), invoice_number=f"325-{10000 + w.next_number('invoices')}")


def outcome(w: World, card: str) -> str:
    return "declined" if w.declines() else w.state.get("cards") or card


def attempt(w: World, transaction: Json, card: str, last4: str = "4242") -> bool:
    """Try to take the money, and tell whether it came."""
    totals = transaction["details"]["totals"]
    status, error = _ERRORS[card]
    face = {"type": "visa", "last4": last4, "expiry_month": 12, "expiry_year": int(base.stamp(w.now)[:4]) + 3}
    payment = {
        "payment_attempt_id": w.uuid(),
        "stored_payment_method_id": w.uuid(),
        "payment_method_id": base.new_id(w, "paymtd"),
        "amount": totals["balance"],
        "status": status,
        "error_code": error,
        "method_details": {
            "type": "card",
            "underlying_details": None,
            "card": face | {"cardholder_name": "Test Buyer"},
        },
        "created_at": base.stamp(w.now),
        "captured_at": base.stamp(w.now) if card == "good" else None,
    }
    w.save(transaction, payments=[payment, *transaction["payments"]])
    if status == "error":
        base.announce(w, transaction, "transaction.payment_failed")
    elif card == "good":
        mark_paid(w, transaction)
    return card == "good"


def mark_paid(w: World, transaction: Json) -> None:
    transaction["details"]["totals"]["balance"] = "0"
    billed_at = transaction["billed_at"] or base.stamp(w.now)
    base.announce(w, transaction, "transaction.updated", "transaction.paid", status="paid", billed_at=billed_at)


def fee(amount: int) -> int:
    return min(amount, round(amount * 0.05) + 50)


def complete(w: World, transaction: Json) -> None:
    number_invoice(w, transaction)
    paid = int(transaction["details"]["totals"]["grand_total"])
    for name in ("totals", "adjusted_totals"):
        transaction["details"][name].update(fee=str(fee(paid)), earnings=str(paid - fee(paid)))
    base.announce(w, transaction, "transaction.updated", "transaction.completed", status="completed")


def store(w: World, transaction: Json) -> Json:
    base.created(w, TRANSACTIONS, transaction)
    if transaction["status"] in ("ready", "billed"):
        base.emit(w, f"transaction.{transaction['status']}", transaction)
    return transaction
