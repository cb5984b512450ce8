"""Credit notes: they lower what an open invoice asks for, or give back part of a paid one."""

from app.providers.stripe import base, customers, invoicing, refunds
from app.providers.stripe.base import CHARGES, CREDIT_NOTES, INTENTS, INVOICES, Template, api, emit, find, refuse
from app.twin.objects import Json
from app.twin.params import Params
from app.twin.refusals import not_modelled
from app.twin.world import World

NOTE = Template(
    "credit_note",
    "cn",
    "created currency customer customer_account customer_balance_transaction effective_at invoice lines memo number"
    " out_of_band_amount pdf reason refund shipping_cost type voided_at",
    amount_shipping=0,
    discount_amount=0,
    discount_amounts=[],
    livemode=False,
    metadata={},
    pretax_credit_amounts=[],
    refunds=[],
    status="issued",
    tax_amounts=[],
    total_taxes=[],
)
LINE = Template(
    "credit_note_line_item",
    "cnli",
    "amount description metadata quantity unit_amount unit_amount_decimal",
    discount_amount=0,
    discount_amounts=[],
    livemode=False,
    pretax_credit_amounts=[],
    tax_amounts=[],
    tax_rates=[],
    taxes=[],
    type="custom_line_item",
)

_RETURNS = ("credit_amount", "refund_amount", "out_of_band_amount")
_REASONS = ("duplicate", "fraudulent", "order_change", "product_unsatisfactory")


def _line(w: World, invoice: Json, p: Params) -> Json:
    base.unsupported(p, "tax_amounts", "tax_rates", "unit_amount_decimal")
    quantity = p.integer("quantity", 1, least=1, most=999_999)
    if p.needed("type", among=("custom_line_item", "invoice_line_item")) == "custom_line_item":
        unit = p.require("unit_amount").integer("unit_amount", most=base.MAX_AMOUNT)
        return LINE.new(
            w, amount=unit * quantity, description=p.text("description"), quantity=quantity, unit_amount=unit
        )
    line = next((one for one in invoice["_lines"] if one["id"] == p.needed("invoice_line_item")), None)
    if line is None:
        raise base.no_such("line item", p.text("invoice_line_item"), p.path("invoice_line_item"))
    if line["tax_amounts"] or line["discount_amounts"]:
        raise not_modelled("crediting a Stripe invoice's line that has tax or a discount")
    amount = p.integer("amount", line["amount"] * quantity // (line["quantity"] or 1), most=max(line["amount"], 0))
    own = {"invoice_line_item": line["id"], "type": "invoice_line_item", "description": line["description"]}
    return LINE.new(w, amount=amount, quantity=p.integer("quantity"), **own)


def _lower(w: World, invoice: Json, amount: int) -> None:
    """A negative amount puts it back."""
    due = invoice["amount_due"] - amount
    with base.updating(w, invoice, "invoice.updated"):
        invoice.update(amount_due=due, amount_remaining=due)
        invoice["pre_payment_credit_notes_amount"] += amount
    if due:
        w.save(w.need(INTENTS, invoice["payment_intent"]), amount=due)
        invoice["_payments"][0]["amount_requested"] = due
    else:
        invoicing.cancel_payment(w, invoice, "void_invoice")
        invoicing.mark_paid(w, invoice)


def _give_back(w: World, invoice: Json, note: Json, p: Params) -> None:
    credit, refunded, _ = (p.integer(name, 0) for name in _RETURNS)
    if credit:
        customer = customers.named(w, invoice["customer"])
        with base.updating(w, customer, "customer.updated"):
            entry = customers.move_balance(w, customer, -credit, "credit_note", credit_note=note["id"])
        note["customer_balance_transaction"] = entry["id"]
    if refunded:
        if not invoice["charge"] or invoice["paid_out_of_band"]:
            raise refuse("The invoice has no charge to refund.", param="refund_amount")
        note["refund"] = refunds.refund(w, w.need(CHARGES, invoice["charge"]), refunded)["id"]
        note["refunds"] = [{"amount_refunded": refunded, "refund": note["refund"]}]
    with base.updating(w, invoice, "invoice.updated"):
        invoice["post_payment_credit_notes_amount"] += note["post_payment_amount"]


@api("POST /v1/credit_notes", "credit_notes.create")
def create(w: World, p: Params) -> Json:
    base.unsupported(p, "refund", "refunds", "shipping_cost")
    invoice = find(w, INVOICES, p.needed("invoice"), "invoice")
    paying = (w.get(INTENTS, invoice["payment_intent"]) or {}).get("status") == "processing"
    if paying or invoice["status"] not in ("paid", *invoicing.PAYABLE):
        raise refuse("A credit note needs an invoice that is finalized, not void, and has no payment under way.")
    lines = [_line(w, invoice, given) for given in p.children("lines")]
    lines = lines or [LINE.new(w, amount=p.require("amount").integer("amount"), description="Credit")]
    amount, paid = sum(line["amount"] for line in lines), invoice["status"] == "paid"
    credited = invoice["pre_payment_credit_notes_amount"] + invoice["post_payment_credit_notes_amount"]
    if not 0 < amount <= (invoice["total"] - credited if paid else invoice["amount_remaining"]):
        raise refuse("The credit note's amount must be positive, and at most what is left of the invoice.")
    if sum(p.integer(name, 0) for name in _RETURNS) != (amount if paid else 0):
        raise refuse(f"The sum of {', '.join(_RETURNS)} must be what the note gives back of a paid invoice.")
    note = NOTE.new(
        w,
        effective_at=w.seconds,
        invoice=invoice["id"],
        memo=p.text("memo"),
        metadata=base.metadata(p),
        number=f"{invoice['number']}-CN-{w.count(CREDIT_NOTES, {'invoice': invoice['id']}) + 1:02d}",
        out_of_band_amount=p.integer("out_of_band_amount"),
        pdf=invoice["hosted_invoice_url"],
        post_payment_amount=amount if paid else 0,
        pre_payment_amount=0 if paid else amount,
        reason=p.text("reason", among=_REASONS),
        type="post_payment" if paid else "pre_payment",
        **{name: invoice[name] for name in ("currency", "customer")},
        **dict.fromkeys(("amount", "subtotal", "subtotal_excluding_tax", "total", "total_excluding_tax"), amount),
    )
    note["lines"] = base.as_list(f"/v1/credit_notes/{note['id']}/lines", lines)
    if paid:
        _give_back(w, invoice, note, p)
    else:
        _lower(w, invoice, amount)
    emit(w, "credit_note.created", w.add(CREDIT_NOTES, note))
    return note


@api("POST /v1/credit_notes/{id}/void", "credit_notes.void")
def void(w: World, p: Params, note_id: str) -> Json:
    note = find(w, CREDIT_NOTES, note_id)
    invoice = w.need(INVOICES, note["invoice"])
    if note["status"] != "issued" or invoice["status"] not in invoicing.PAYABLE:
        raise refuse("Only an issued credit note of an open invoice can be voided.")
    _lower(w, invoice, -note["amount"])
    emit(w, "credit_note.voided", w.save(note, status="void", voided_at=w.seconds))
    return note


base.readable(CREDIT_NOTES, "credit_notes", "credit_notes")
base.updatable(
    CREDIT_NOTES, "credit_notes", "credit_notes", "credit_note.updated", lambda note, p: note.update(p.given("memo"))
)
base.listable(CREDIT_NOTES, "credit_notes", "credit_notes", "customer", "invoice")
