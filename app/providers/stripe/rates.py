"""Tax rates and shipping rates, and the tax that rates put on an amount."""

from typing import Any, NamedTuple

from app.providers.stripe import base
from app.providers.stripe.base import SHIPPING_RATES, TAX_RATES, Template, api, emit, find, refuse
from app.twin.objects import Json, clone
from app.twin.params import Params
from app.twin.world import World

TAX_RATE = Template(
    "tax_rate",
    "txr",
    "country created description effective_percentage flat_amount jurisdiction jurisdiction_level rate_type state"
    " tax_type",
    active=True,
    display_name="Tax",
    inclusive=False,
    livemode=False,
    metadata={},
    percentage=10.0,
)
SHIPPING_RATE = Template(
    "shipping_rate",
    "shr",
    "created delivery_estimate fixed_amount tax_code",
    active=True,
    display_name="Shipping",
    livemode=False,
    metadata={},
    tax_behavior="unspecified",
    type="fixed_amount",
)

_ASSUMED_SHIPPING = 500
_DESCRIPTIVE = ("country", "description", "jurisdiction", "state", "tax_type")


class Tax(NamedTuple):
    rate: Json
    amount: int
    taxable: int


def taxes_on(amount: int, rates: list[Json]) -> list[Tax]:
    """Every rate applies to what is left of the amount without the tax that it includes."""
    net = amount / (1 + sum(rate["percentage"] for rate in rates if rate["inclusive"]) / 100)
    return [Tax(rate, _rounded(net * rate["percentage"] / 100), _rounded(net)) for rate in rates]


def _rounded(amount: float) -> int:
    return int(amount + 0.5) if amount >= 0 else -int(0.5 - amount)


def by_rate(taxes: list[Tax]) -> list[Tax]:
    sums: dict[str, Tax] = {}
    for tax in taxes:
        earlier = sums.get(tax.rate["id"], Tax(tax.rate, 0, 0))
        sums[tax.rate["id"]] = Tax(tax.rate, earlier.amount + tax.amount, earlier.taxable + tax.taxable)
    return list(sums.values())


def total(taxes: list[Tax], *, inclusive: bool | None = None) -> int:
    return sum(tax.amount for tax in taxes if inclusive in (None, tax.rate["inclusive"]))


def named_tax_rates(w: World, p: Params, name: str, current: list[Json] | None = None) -> list[Json]:
    if name not in p:
        return current or []
    found = [clone(_tax_rate(w, rate_id, p.path(name))) for rate_id in p.texts(name)]
    if not all(rate["active"] for rate in found):
        raise refuse("An archived tax rate cannot be used.", param=p.path(name))
    return found


def _tax_rate(w: World, rate_id: str, param: str | None) -> Json:
    if base.assumed(w, TAX_RATES, rate_id):
        with w.quietly():
            w.add(TAX_RATES, TAX_RATE.new(w, id=rate_id))
    return find(w, TAX_RATES, rate_id, param)


def shipping_options(w: World, p: Params, currency: str) -> list[Json]:
    options = []
    for option in p.children("shipping_options"):
        with w.quietly():
            if option.mapping("shipping_rate_data"):
                rate = _new_shipping_rate(w, option.child("shipping_rate_data"), active=False)
            else:
                rate = _shipping_rate(w, option.needed("shipping_rate"), option.path("shipping_rate"), currency)
        if rate["fixed_amount"]["currency"] != currency:
            raise refuse("Shipping rates must be in the currency of the line items.", param="shipping_options")
        options.append({"shipping_amount": rate["fixed_amount"]["amount"], "shipping_rate": rate["id"]})
    return options


def _shipping_rate(w: World, rate_id: str, param: str | None, currency: str = "usd") -> Json:
    if base.assumed(w, SHIPPING_RATES, rate_id):
        with w.quietly():
            cost = {"amount": _ASSUMED_SHIPPING, "currency": currency}
            w.add(SHIPPING_RATES, SHIPPING_RATE.new(w, id=rate_id, fixed_amount=cost))
    return find(w, SHIPPING_RATES, rate_id, param)


def _new_shipping_rate(w: World, p: Params, **fields: Any) -> Json:
    cost = p.require("display_name", "fixed_amount").child("fixed_amount")
    base.unsupported(cost, "currency_options")
    amount = cost.require("amount").integer("amount", most=base.MAX_AMOUNT)
    fields |= p.given("display_name", "tax_code") | {"tax_behavior": p.text("tax_behavior", "unspecified")}
    rate = SHIPPING_RATE.new(
        w, fixed_amount={"amount": amount, "currency": base.currency(cost)}, metadata=base.metadata(p), **fields
    )
    base.echo(rate, p, "delivery_estimate")
    return w.add(SHIPPING_RATES, rate)


def _describe_tax_rate(rate: Json, p: Params) -> None:
    rate.update(p.given(*_DESCRIPTIVE), display_name=p.text("display_name", rate["display_name"]))


@api("POST /v1/tax_rates", "tax_rates.create")
def create_tax_rate(w: World, p: Params) -> Json:
    p.require("display_name", "inclusive", "percentage")
    terms = {"inclusive": p.flag("inclusive"), "percentage": base.percent(p, "percentage")}
    rate = TAX_RATE.new(w, active=p.flag("active", True), metadata=base.metadata(p), **terms)
    _describe_tax_rate(rate, p)
    emit(w, "tax_rate.created", w.add(TAX_RATES, rate))
    return rate


api("GET /v1/tax_rates/{id}", "tax_rates.retrieve")(lambda w, _, rate_id: _tax_rate(w, rate_id, None))
base.updatable(TAX_RATES, "tax_rates", "tax_rates", "tax_rate.updated", _describe_tax_rate)
base.listable(TAX_RATES, "tax_rates", "tax_rates", flags=("active", "inclusive"))
api("POST /v1/shipping_rates", "shipping_rates.create")(_new_shipping_rate)
api("GET /v1/shipping_rates/{id}", "shipping_rates.retrieve")(lambda w, _, rate_id: _shipping_rate(w, rate_id, None))
base.updatable(SHIPPING_RATES, "shipping_rates", "shipping_rates", None)


@api("GET /v1/shipping_rates", "shipping_rates.list")
def list_shipping_rates(w: World, p: Params) -> Json:
    def keep(rate: Json) -> bool:
        return p.text("currency") in (None, rate["fixed_amount"]["currency"])

    return base.listing(w, p, SHIPPING_RATES, {"active": p.flag("active")}, keep)
