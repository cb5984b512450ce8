"""Invoice items, and the lines that an invoice is added up from."""

from typing import Any

from app.providers.stripe import base, catalogue, discounts, rates
from app.providers.stripe.base import INVOICE_ITEMS, PRODUCTS, Template, emit
from app.twin.objects import Json, clone
from app.twin.world import World

ITEM = Template(
    "invoiceitem",
    "ii",
    "amount currency customer customer_account date description invoice parent period plan price pricing quantity"
    " quantity_decimal subscription test_clock unit_amount unit_amount_decimal",
    discountable=True,
    discounts=[],
    livemode=False,
    metadata={},
    proration=False,
    tax_rates=[],
)
LINE = Template(
    "line_item",
    "il",
    "amount amount_excluding_tax currency description invoice parent period plan price pricing quantity"
    " quantity_decimal subscription subtotal type unit_amount_excluding_tax",
    discount_amounts=[],
    discountable=True,
    discounts=[],
    livemode=False,
    metadata={},
    pretax_credit_amounts=[],
    proration=False,
    proration_details={"credited_items": None},
    tax_amounts=[],
    tax_rates=[],
    taxes=[],
)


def product_name(w: World, price: Json) -> str:
    return w.need(PRODUCTS, price["product"])["name"]


def _priced(price: Json, quantity: int) -> Json:
    pricing = {
        "price_details": {"price": price["id"], "product": price["product"]},
        "type": "price_details",
        "unit_amount_decimal": price["unit_amount_decimal"],
    }
    counts = {"amount": price["unit_amount"] * quantity, "quantity": quantity, "quantity_decimal": str(quantity)}
    return counts | {
        "currency": price["currency"],
        "plan": catalogue.as_plan(price),
        "price": clone(price),
        "pricing": pricing,
    }


def draft_item(w: World, customer_id: str, price: Json, quantity: int, **fields: Any) -> Json:
    """An invoice item that is not stored yet."""
    defaults = _priced(price, quantity) | {
        "_pending_for": customer_id,
        "customer": customer_id,
        "date": w.seconds,
        "description": product_name(w, price),
        "period": {"start": w.seconds, "end": w.seconds},
        "unit_amount": price["unit_amount"],
        "unit_amount_decimal": price["unit_amount_decimal"],
    }
    item = ITEM.new(w, **defaults | fields)
    if item["subscription"]:
        item["parent"] = {
            "subscription_details": {"subscription": item["subscription"]},
            "type": "subscription_details",
        }
    return item


def keep_item(w: World, item: Json) -> Json:
    emit(w, "invoiceitem.created", w.add(INVOICE_ITEMS, item))
    return item


def pending_items(w: World, customer_id: str, currency: str, subscription_id: str | None) -> list[Json]:
    items = w.select(INVOICE_ITEMS, {"_pending_for": customer_id, "currency": currency})
    return [item for item in items if subscription_id is None or item["subscription"] in (None, subscription_id)]


def item_line(w: World, item: Json) -> Json:
    copied = "amount currency description discountable metadata period plan price pricing proration quantity"
    copied += " quantity_decimal tax_rates"
    line = LINE.new(
        w, type="invoiceitem", invoice_item=item["id"], **clone({name: item[name] for name in copied.split()})
    )
    return _with_parent(line, item["subscription"], item.get("subscription_item"))


def subscription_lines(w: World, subscription: Json) -> list[Json]:
    lines = []
    for item in subscription["items"]["data"]:
        name, quantity = product_name(w, item["price"]), item.get("_usage", item["quantity"])
        line = LINE.new(
            w,
            description=f"{quantity} × {name}",
            tax_rates=item["tax_rates"],
            metadata=dict(subscription["metadata"]),
            period={"start": item["current_period_start"], "end": item["current_period_end"]},
            type="subscription",
            **_priced(item["price"], quantity),
        )
        if subscription["status"] == "trialing":
            line.update(amount=0, description=f"Trial period for {name}")
        lines.append(_with_parent(line, subscription["id"], item["id"]))
    return lines


def _with_parent(line: Json, subscription_id: str | None, item_id: str | None) -> Json:
    details = {
        "invoice_item": line.get("invoice_item"),
        "proration": line["proration"],
        "proration_details": {"credited_items": None},
        "subscription": subscription_id,
    }
    kind = "subscription_item_details" if item_id else "invoice_item_details"
    own = {"subscription_item": item_id} if item_id else {}
    parent = {"invoice_item_details": None, "subscription_item_details": None, kind: details | own, "type": kind}
    return line | own | {"parent": parent, "subscription": subscription_id}


def add_up(invoice: Json, lines: list[Json]) -> None:
    """Give a draft its lines and the totals that follow from them."""
    discountable = [line["amount"] if line["discountable"] else 0 for line in lines]
    discount = invoice["discount"]
    off = discounts.reduction(discount["coupon"], sum(discountable)) if discount else 0
    taxes = []
    for line, share in zip(lines, discounts.spread(off, discountable), strict=True):
        taxed = invoice["customer_tax_exempt"] == "none"
        own = rates.taxes_on(line["amount"] - share, line["tax_rates"] or invoice["default_tax_rates"]) if taxed else []
        line["tax_amounts"], line["taxes"] = _tax_amounts(own), _taxes(own)
        taxes += own
        line.update(
            invoice=invoice["id"],
            subtotal=line["amount"],
            amount_excluding_tax=line["amount"] - rates.total(own, inclusive=True),
        )
        line["discount_amounts"] = [{"amount": share, "discount": discount["id"]}] if discount else []
    subtotal = sum(line["amount"] for line in lines)
    total = subtotal - off + rates.total(taxes, inclusive=False) + invoice["amount_shipping"]
    due, taxes = max(0, total + invoice["starting_balance"]), rates.by_rate(taxes)
    invoice.update(subtotal=subtotal, subtotal_excluding_tax=subtotal - rates.total(taxes, inclusive=True))
    invoice.update(total=total, total_excluding_tax=total - rates.total(taxes), amount_due=due, amount_remaining=due)
    invoice.update(tax=rates.total(taxes) if taxes else None, total_tax_amounts=_tax_amounts(taxes))
    invoice.update(total_taxes=_taxes(taxes), _lines=lines)
    invoice["total_discount_amounts"] = [{"amount": off, "discount": discount["id"]}] if discount else []
    shown = base.as_list(f"/v1/invoices/{invoice['id']}/lines", lines[:10], len(lines) > 10)
    invoice["lines"] = shown | {"total_count": len(lines)}


def _tax_amounts(taxes: list[rates.Tax]) -> list[Json]:
    """As versions before basil show them."""
    return [_tax(tax) | {"inclusive": tax.rate["inclusive"], "tax_rate": tax.rate["id"]} for tax in taxes]


def _taxes(taxes: list[rates.Tax]) -> list[Json]:
    return [
        _tax(tax)
        | {"tax_behavior": "inclusive" if tax.rate["inclusive"] else "exclusive", "type": "tax_rate_details"}
        | {"tax_rate_details": {"tax_rate": tax.rate["id"]}}
        for tax in taxes
    ]


def _tax(tax: rates.Tax) -> Json:
    return {"amount": tax.amount, "taxability_reason": "standard_rated", "taxable_amount": tax.taxable}
