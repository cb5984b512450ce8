"""An invoice's life: draft, finalise, collect, retry, and its ends."""

from collections.abc import Callable
from typing import Any

from app.providers.stripe import charges, connect, customers, intents, lines, shapes
from app.providers.stripe.base import (
    CUSTOMERS,
    INTENTS,
    INVOICES,
    METHODS,
    SUBSCRIPTIONS,
    Template,
    api,
    emit,
    updating,
)
from app.twin.objects import Json, clone
from app.twin.timing import DAY, HOUR
from app.twin.world import World

INVOICE = Template(
    "invoice",
    "in",
    "account_tax_ids amount_due amount_remaining application application_fee_amount automatically_finalizes_at charge"
    " created currency custom_fields customer customer_account customer_address customer_email customer_name"
    " customer_phone customer_shipping customer_tax_exempt default_payment_method default_source description discount"
    " due_date effective_at ending_balance footer from_invoice hosted_invoice_url invoice_pdf last_finalization_error"
    " latest_revision lines next_payment_attempt number on_behalf_of parent payment_intent period_end period_start"
    " quote receipt_number rendering rendering_options shipping_cost shipping_details starting_balance"
    " statement_descriptor subscription subscription_details subtotal subtotal_excluding_tax tax test_clock total"
    " total_discount_amounts total_excluding_tax transfer_data webhooks_delivered_at",
    _payments=[],
    account_country="US",
    account_name="Twinproof sandbox",
    amount_overpaid=0,
    amount_paid=0,
    amount_shipping=0,
    attempt_count=0,
    attempted=False,
    auto_advance=False,
    automatic_tax={"disabled_reason": None, "enabled": False, "liability": None, "provider": None, "status": None},
    billing_reason="manual",
    collection_method="charge_automatically",
    customer_tax_ids=[],
    default_tax_rates=[],
    discounts=[],
    issuer={"type": "self"},
    livemode=False,
    metadata={},
    paid=False,
    paid_out_of_band=False,
    payment_settings={"default_mandate": None, "payment_method_options": None, "payment_method_types": None},
    post_payment_credit_notes_amount=0,
    pre_payment_credit_notes_amount=0,
    status="draft",
    status_transitions={"finalized_at": None, "marked_uncollectible_at": None, "paid_at": None, "voided_at": None},
    total_pretax_credit_amounts=[],
    total_tax_amounts=[],
    total_taxes=[],
)
DRAFT_LASTS = HOUR
RETRY_GAPS = (3 * DAY, 5 * DAY, 7 * DAY)
PAYABLE = ("open", "uncollectible")

after_outcome: list[Callable[[World, Json, str], None]] = []
"""Told `paid`, `failed`, `voided`, `written_off` or `exhausted`, so that the invoice's subscription can follow."""


def compose(
    w: World, customer: Json, currency: str, content: list[Json], subscription: Json | None, **fields: Any
) -> Json:
    """A draft that is not stored yet."""
    copied = {
        f"customer_{name}": customer[name] for name in ("address", "email", "name", "phone", "shipping", "tax_exempt")
    }
    period = {"period_start": w.seconds, "period_end": w.seconds}
    invoice = INVOICE.new(
        w, customer=customer["id"], currency=currency, starting_balance=customer["balance"], **copied | period | fields
    )
    if subscription:
        details = {"metadata": dict(subscription["metadata"])}
        invoice.update(subscription=subscription["id"], subscription_details=details, discount=subscription["discount"])
        invoice["collection_method"] = subscription["collection_method"]
        invoice["default_tax_rates"] = invoice["default_tax_rates"] or subscription["default_tax_rates"]
        invoice["parent"] = {
            "quote_details": None,
            "subscription_details": details | {"subscription": subscription["id"]},
            "type": "subscription_details",
        }
        if subscription["days_until_due"] is not None:
            invoice["due_date"] = w.seconds + subscription["days_until_due"] * DAY
    invoice["discounts"] = [invoice["discount"]["id"]] if invoice["discount"] else []
    lines.add_up(invoice, content)
    return invoice


def draft(
    w: World,
    customer: Json,
    currency: str,
    items: list[Json],
    subscription: Json | None = None,
    *,
    period: bool = False,
    **fields: Any,
) -> Json:
    """Store a draft of these pending items and, with `period`, of the subscription's current period."""
    content = [lines.item_line(w, item) for item in items]
    if subscription and period:
        content += lines.subscription_lines(w, subscription)
    invoice = w.add(INVOICES, compose(w, customer, currency, content, subscription, **fields))
    for item in items:
        w.save(item, invoice=invoice["id"], _pending_for=None)
    if invoice["auto_advance"]:
        advance_later(w, invoice)
    emit(w, "invoice.created", invoice)
    return invoice


def advance_later(w: World, invoice: Json) -> None:
    due = w.seconds + DRAFT_LASTS
    automatic = invoice["collection_method"] == "charge_automatically"
    w.save(invoice, next_payment_attempt=due if automatic else None)
    invoice["automatically_finalizes_at"] = due if invoice["status"] == "draft" else None
    w.schedule(due, "advance_invoice", invoice_id=invoice["id"], attempts=invoice["attempt_count"])


def finalize(w: World, invoice: Json, intent: Json | None = None) -> None:
    """`intent` is one that Checkout has already confirmed for this invoice."""
    customer = w.need(CUSTOMERS, invoice["customer"])
    invoice["starting_balance"] = 0 if intent else customer["balance"]
    lines.add_up(invoice, invoice["_lines"])
    owed = invoice["total"] + invoice["starting_balance"]
    # Too little to charge is carried over, as is a credit.
    carried = owed if owed < charges.minimum(invoice["currency"]) else 0
    url = w.page_url("invoice.stripe.com", f"/i/{invoice['id']}")
    w.save(invoice, status="open", effective_at=w.seconds, automatically_finalizes_at=None, ending_balance=carried)
    invoice.update(amount_due=owed - carried, amount_remaining=owed - carried, hosted_invoice_url=url, invoice_pdf=url)
    invoice["number"] = f"{customer['invoice_prefix']}-{customer['next_invoice_sequence']:04d}"
    invoice["status_transitions"]["finalized_at"] = w.seconds
    if w.get(CUSTOMERS, customer["id"]):
        w.save(customer, currency=invoice["currency"], next_invoice_sequence=customer["next_invoice_sequence"] + 1)
        if change := carried - invoice["starting_balance"]:
            kind = "invoice_too_small" if carried > 0 else "applied_to_invoice"
            customers.move_balance(w, customer, change, kind, invoice=invoice["id"])
    if invoice["amount_due"]:
        _expect_payment(w, invoice, intent or _new_intent(w, invoice))
    emit(w, "invoice.finalized", invoice)
    if not invoice["amount_due"]:
        mark_paid(w, invoice)


def _new_intent(w: World, invoice: Json) -> Json:
    first = invoice["billing_reason"] == "subscription_create"
    description = "Subscription creation" if first else "Subscription update"
    return intents.new_intent(
        w,
        amount=invoice["amount_due"],
        currency=invoice["currency"],
        customer=invoice["customer"],
        description=description if invoice["subscription"] else "Payment for Invoice",
        invoice=invoice["id"],
        setup_future_usage="off_session" if first else None,
        **connect.terms(w.get(SUBSCRIPTIONS, invoice["subscription"]), invoice["amount_due"]),
    )


def _expect_payment(w: World, invoice: Json, intent: Json) -> None:
    payment = {
        "id": f"inpay_{w.token(24)}",
        "object": "invoice_payment",
        "amount_paid": None,
        "amount_requested": invoice["amount_due"],
        "created": w.seconds,
        "currency": invoice["currency"],
        "invoice": invoice["id"],
        "is_default": True,
        "livemode": False,
        "payment": {"payment_intent": intent["id"], "type": "payment_intent"},
        "status": "open",
        "_customer": invoice["customer"],
        "status_transitions": {"canceled_at": None, "paid_at": None},
    }
    w.save(invoice, payment_intent=intent["id"], _payments=[payment])


def method_for(w: World, invoice: Json) -> Json | None:
    subscription = w.get(SUBSCRIPTIONS, invoice["subscription"]) or {}
    own = (invoice["default_payment_method"], subscription.get("default_payment_method"))
    for method_id in (*own, customers.default_method(w.need(CUSTOMERS, invoice["customer"]))):
        if (method := w.get(METHODS, method_id)) and method["customer"]:
            return method
    return None


def collect(w: World, invoice: Json, method: Json | None = None) -> None:
    """One automatic attempt. If it fails, the next is scheduled."""
    if invoice["status"] != "open" or invoice["collection_method"] != "charge_automatically":
        return
    intent = w.need(INTENTS, invoice["payment_intent"])
    if intent["status"] not in intents.OPEN:
        return
    attempts = invoice["attempt_count"] + 1
    dunning = invoice["auto_advance"] and invoice["billing_reason"] != "subscription_create"
    retry_at = w.seconds + RETRY_GAPS[attempts - 1] if dunning and attempts <= len(RETRY_GAPS) else None
    w.save(invoice, attempt_count=attempts, attempted=True, next_payment_attempt=retry_at)
    if method := method or method_for(w, invoice):
        intents.attempt(w, intent, method)
    else:
        _failed(w, invoice, "invoice.payment_failed")
    if invoice["status"] != "open" or intent["status"] == "processing":
        return
    if retry_at:
        w.schedule(retry_at, "advance_invoice", invoice_id=invoice["id"], attempts=attempts)
    elif dunning:
        w.save(invoice, auto_advance=False)
        _tell(w, invoice, "exhausted")


@api.timer("advance_invoice")
def _advance(w: World, invoice_id: str, attempts: int) -> None:
    invoice = w.get(INVOICES, invoice_id)
    if invoice and invoice["auto_advance"] and invoice["attempt_count"] == attempts:
        if invoice["status"] == "draft":
            finalize(w, invoice)
        collect(w, invoice)


def follow_payment(w: World, intent: Json) -> None:
    invoice = w.get(INVOICES, intent["invoice"])
    if invoice is None or invoice["status"] not in PAYABLE:
        return
    w.save(invoice, charge=intent["latest_charge"], attempted=True, attempt_count=invoice["attempt_count"] or 1)
    if intent["status"] == "succeeded":
        mark_paid(w, invoice)
    elif intent["status"] == "requires_action":
        _failed(w, invoice, "invoice.payment_failed", "invoice.payment_action_required")
    elif intent["status"] == "requires_payment_method":
        _failed(w, invoice, "invoice.payment_failed")


def mark_paid(w: World, invoice: Json, *, out_of_band: bool = False) -> None:
    before = clone(invoice)
    w.save(invoice, status="paid", paid=True, attempted=True, auto_advance=False, next_payment_attempt=None)
    invoice.update(amount_paid=invoice["amount_due"], amount_remaining=0, paid_out_of_band=out_of_band)
    invoice["status_transitions"]["paid_at"] = w.seconds
    if out_of_band:
        cancel_payment(w, invoice, "duplicate")
    emit(w, "invoice.updated", invoice, before)
    emit(w, "invoice.paid", invoice)
    if not out_of_band:
        emit(w, "invoice.payment_succeeded", invoice)
        for payment in invoice["_payments"] if invoice["amount_paid"] else ():
            payment.update(status="paid", amount_paid=invoice["amount_paid"])
            payment["status_transitions"]["paid_at"] = w.seconds
            if w.state["api_version"] >= shapes.BASIL:
                emit(w, "invoice_payment.paid", payment)
    _set_delinquent(w, invoice, False)
    _tell(w, invoice, "paid")


def void(w: World, invoice: Json) -> None:
    cancel_payment(w, invoice, "void_invoice")
    customer, change = w.get(CUSTOMERS, invoice["customer"]), invoice["starting_balance"] - invoice["ending_balance"]
    if customer and change:
        customers.move_balance(w, customer, change, "unapplied_from_invoice", invoice=invoice["id"])
    invoice["status_transitions"]["voided_at"] = w.seconds
    emit(w, "invoice.voided", w.save(invoice, status="void", auto_advance=False, next_payment_attempt=None))


def write_off(w: World, invoice: Json) -> Json:
    invoice["status_transitions"]["marked_uncollectible_at"] = w.seconds
    w.save(invoice, status="uncollectible", auto_advance=False, next_payment_attempt=None)
    emit(w, "invoice.marked_uncollectible", invoice)
    _tell(w, invoice, "written_off")
    return invoice


def cancel_payment(w: World, invoice: Json, reason: str) -> None:
    for payment in invoice["_payments"]:
        payment["status"], payment["status_transitions"]["canceled_at"] = "canceled", w.seconds
        intents.cancel(w, w.need(INTENTS, invoice["payment_intent"]), reason)


def _failed(w: World, invoice: Json, *events: str) -> None:
    for event in events:
        emit(w, event, invoice)
    if invoice["billing_reason"] != "subscription_create":
        _set_delinquent(w, invoice, True)
    _tell(w, invoice, "failed")


def _set_delinquent(w: World, invoice: Json, delinquent: bool) -> None:
    customer = w.get(CUSTOMERS, invoice["customer"])
    if customer and customer["delinquent"] != delinquent:
        with updating(w, customer, "customer.updated"):
            customer["delinquent"] = delinquent


def _tell(w: World, invoice: Json, outcome: str) -> None:
    for listener in after_outcome:
        listener(w, invoice, outcome)


intents.after_attempt.append(follow_payment)
