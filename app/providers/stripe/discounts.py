"""Coupons, promotion codes, and the discounts that redeeming them gives."""

from typing import Any

from app.providers.stripe import base, shapes
from app.providers.stripe.base import COUPONS, DISCOUNTS, PROMOTIONS, Template, api, emit, find, refuse
from app.twin.objects import Json, clone
from app.twin.params import Params
from app.twin.refusals import not_modelled
from app.twin.timing import add_interval
from app.twin.world import World

COUPON = Template(
    "coupon",
    "co",
    "amount_off created currency duration_in_months max_redemptions name percent_off redeem_by",
    duration="once",
    livemode=False,
    metadata={},
    times_redeemed=0,
    valid=True,
)
PROMOTION = Template(
    "promotion_code",
    "promo",
    "code coupon created customer customer_account expires_at max_redemptions promotion",
    active=True,
    livemode=False,
    metadata={},
    restrictions={"first_time_transaction": False, "minimum_amount": None, "minimum_amount_currency": None},
    times_redeemed=0,
)
DISCOUNT = Template(
    "discount",
    "di",
    "checkout_session coupon customer customer_account end invoice invoice_item promotion_code source start"
    " subscription subscription_item",
)


def new_coupon(w: World, **fields: Any) -> Json:
    coupon = w.add(COUPONS, COUPON.new(w, **fields | {"id": fields.get("id") or w.token(8)}))
    emit(w, "coupon.created", coupon)
    return coupon


def new_promotion(w: World, coupon: Json, code: str, **fields: Any) -> Json:
    source = {"coupon": coupon["id"], "type": "coupon"}
    promotion = PROMOTION.new(w, _code=code.lower(), code=code, coupon=clone(coupon), promotion=source, **fields)
    emit(w, "promotion_code.created", w.add(PROMOTIONS, promotion))
    return promotion


def named_coupon(w: World, coupon_id: str, param: str | None = "coupon") -> Json:
    if base.assumed(w, COUPONS, coupon_id):
        with w.quietly():
            new_coupon(w, id=coupon_id, percent_off=10.0)
    return find(w, COUPONS, coupon_id, param)


def offered(w: World, p: Params) -> Json | None:
    """The `{coupon, promotion_code}` ids that the parameters ask for, if they can be redeemed now."""
    if ("coupon" in p or "promotion_code" in p) and shapes.caller_version(w) >= shapes.BASIL:
        name = "coupon" if "coupon" in p else "promotion_code"
        raise base.misuse(f"Received unknown parameter: {name}", code="parameter_unknown", param=name)
    asked = p.children("discounts") or ([p] if p.text("coupon") or p.text("promotion_code") else [])
    if len(asked) > 1:
        raise not_modelled("more than one Stripe discount at a time")
    if not asked:
        return None
    promotion_id = asked[0].text("promotion_code")
    if promotion_id and promotion_id.startswith("promo_") and base.assumed(w, PROMOTIONS, promotion_id):
        with w.quietly():
            new_promotion(w, new_coupon(w, percent_off=10.0), w.token(8).upper(), id=promotion_id)
    promotion = promotion_id and find(w, PROMOTIONS, promotion_id, asked[0].path("promotion_code"))
    coupon = named_coupon(w, promotion["coupon"]["id"] if promotion else asked[0].needed("coupon"))
    if not coupon["valid"] or (coupon["redeem_by"] or w.now) < w.now:
        raise refuse(f"Coupon expired: {coupon['id']}", code="coupon_expired")
    if promotion and (not promotion["active"] or (promotion["expires_at"] or w.now) < w.now):
        raise refuse("This promotion code cannot be redeemed because it is inactive or has expired.")
    return {"coupon": coupon["id"], "promotion_code": promotion_id}


def new_discount(w: World, offer: Json, **owner: str | None) -> Json:
    """Not redeemed or stored yet."""
    coupon = w.need(COUPONS, offer["coupon"])
    months = coupon["duration_in_months"]
    return DISCOUNT.new(
        w,
        coupon=clone(coupon),
        end=months and int(add_interval(w.now, "month", months)),
        promotion_code=offer["promotion_code"],
        source={"coupon": coupon["id"], "type": "coupon"},
        start=w.seconds,
        **owner,
    )


def redeem(w: World, offer: Json, **owner: str | None) -> Json:
    for redeemed, flag in (
        (w.get(COUPONS, offer["coupon"]), "valid"),
        (w.get(PROMOTIONS, offer["promotion_code"]), "active"),
    ):
        if redeemed:
            w.save(redeemed, times_redeemed=redeemed["times_redeemed"] + 1)
            redeemed[flag] = redeemed[flag] and redeemed["times_redeemed"] != redeemed["max_redemptions"]
    discount = w.add(DISCOUNTS, new_discount(w, offer, **owner))
    emit(w, "customer.discount.created", discount)
    return discount


def reduction(coupon: Json, subtotal: int) -> int:
    if subtotal <= 0:
        return 0
    return min(subtotal, coupon["amount_off"] or int(subtotal * coupon["percent_off"] / 100 + 0.5))


def spread(total: int, amounts: list[int]) -> list[int]:
    """Shares of a reduction in proportion to the positive amounts. They add up to it exactly."""
    shares, weight = [], sum(max(amount, 0) for amount in amounts)
    for amount in amounts:
        share = total * amount // weight if amount > 0 else 0
        shares.append(share)
        total, weight = total - share, weight - max(amount, 0)
    return shares


@api("POST /v1/coupons", "coupons.create")
def create_coupon(w: World, p: Params) -> Json:
    base.unsupported(p, "applies_to")
    if w.get(COUPONS, p.text("id")):
        raise refuse("Coupon already exists.", code="resource_already_exists", param="id")
    if bool(p.text("amount_off")) == bool(p.text("percent_off")):
        raise base.misuse("You must pass exactly one of `amount_off` and `percent_off`.")
    if base.percent(p, "percent_off") == 0:
        raise p.invalid("percent_off", "must be above 0")
    duration = p.text("duration", "once", among=("forever", "once", "repeating"))
    if duration == "repeating":
        p.require("duration_in_months")
    return new_coupon(
        w,
        amount_off=p.integer("amount_off", least=1),
        currency=base.currency(p) if p.text("amount_off") else None,
        duration=duration,
        duration_in_months=p.integer("duration_in_months", least=1, most=1200),
        max_redemptions=p.integer("max_redemptions", least=1),
        metadata=base.metadata(p),
        percent_off=base.percent(p, "percent_off"),
        redeem_by=p.integer("redeem_by"),
        **p.given("id", "name"),
    )


@api("GET /v1/coupons/{id}", "coupons.retrieve")
def retrieve_coupon(w: World, p: Params, coupon_id: str) -> Json:
    return named_coupon(w, coupon_id, None)


@api("DELETE /v1/coupons/{id}", "coupons.delete")
def delete_coupon(w: World, p: Params, coupon_id: str) -> Json:
    coupon = find(w, COUPONS, coupon_id)
    w.remove(coupon)
    emit(w, "coupon.deleted", coupon)
    return base.deleted(coupon)


@api("POST /v1/promotion_codes", "promotion_codes.create")
def create_promotion(w: World, p: Params) -> Json:
    base.unsupported(p, "restrictions")
    holder = p.require("promotion").child("promotion") if shapes.caller_version(w) >= shapes.CLOVER else p
    coupon = named_coupon(w, holder.needed("coupon"), holder.path("coupon"))
    code = p.text("code") or w.token(8).upper()
    if w.first(PROMOTIONS, _code=code.lower(), active=True):
        raise refuse(f"An active promotion code with `code: {code}` already exists.", param="code")
    return new_promotion(
        w,
        coupon,
        code,
        active=p.flag("active", True),
        customer=p.text("customer"),
        expires_at=p.integer("expires_at"),
        max_redemptions=p.integer("max_redemptions", least=1),
        metadata=base.metadata(p),
    )


@api("GET /v1/promotion_codes", "promotion_codes.list")
def list_promotions(w: World, p: Params) -> Json:
    where = {"_code": p.text("code", "").lower() or None, "active": p.flag("active"), "customer": p.text("customer")}
    return base.listing(w, p, PROMOTIONS, where, lambda one: p.text("coupon") in (None, one["coupon"]["id"]))


base.readable(PROMOTIONS, "promotion_codes", "promotion_codes")

base.updatable(PROMOTIONS, "promotion_codes", "promotion_codes", "promotion_code.updated")
base.updatable(COUPONS, "coupons", "coupons", "coupon.updated", lambda coupon, p: coupon.update(p.given("name")))
base.listable(COUPONS, "coupons", "coupons")
