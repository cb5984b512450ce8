"""Products and prices."""

from typing import Any

from app.providers.stripe import base, meters
from app.providers.stripe.base import PRICES, PRODUCTS, Template, api, emit, refuse
from app.twin.objects import Json
from app.twin.params import Params
from app.twin.refusals import not_modelled
from app.twin.world import World

PRODUCT = Template(
    "product",
    "prod",
    "created default_price description name package_dimensions shippable statement_descriptor tax_code unit_label"
    " updated url",
    active=True,
    features=[],
    images=[],
    livemode=False,
    marketing_features=[],
    metadata={},
    type="service",
)
PRICE = Template(
    "price",
    "price",
    "created custom_unit_amount lookup_key nickname product recurring tiers_mode transform_quantity unit_amount"
    " unit_amount_decimal",
    active=True,
    billing_scheme="per_unit",
    currency="usd",
    livemode=False,
    metadata={},
    tax_behavior="unspecified",
    type="one_time",
)
DEFAULT_AMOUNT = 2000
_LONGEST_INTERVAL = {"day": 1095, "week": 156, "month": 36, "year": 3}


def new_product(w: World, p: Params | None = None, **fields: Any) -> Json:
    product = PRODUCT.new(w, updated=w.seconds, **{"name": "Test product"} | fields)
    if p is not None:
        _apply_product(product, p.require("name"))
    emit(w, "product.created", w.add(PRODUCTS, product))
    return product


def new_price(w: World, amount: int = DEFAULT_AMOUNT, every: Json | None = None, **fields: Any) -> Json:
    fields.setdefault("currency", w.settings.get("currency", "usd"))
    price = PRICE.new(w, unit_amount=amount, unit_amount_decimal=str(amount), **fields)
    price["product"] = price["product"] or new_product(w)["id"]
    set_recurring(price, every)
    emit(w, "price.created", w.add(PRICES, price))
    return price


def recurrence(interval: str = "month", count: int = 1, trial_days: int | None = None) -> Json:
    cadence = {"interval": interval, "interval_count": count}
    return cadence | {"meter": None, "trial_period_days": trial_days, "usage_type": "licensed"}


def set_recurring(price: Json, every: Json | None) -> None:
    price.update(recurring=every, type="recurring" if every else "one_time")


def as_plan(price: Json) -> Json | None:
    if not price["recurring"]:
        return None
    shared = (
        "active",
        "billing_scheme",
        "created",
        "currency",
        "livemode",
        "metadata",
        "nickname",
        "product",
        "tiers_mode",
    )
    amounts = {"amount": price["unit_amount"], "amount_decimal": price["unit_amount_decimal"]}
    plan = {"id": price["id"], "object": "plan", "aggregate_usage": None, "transform_usage": None}
    return plan | amounts | {name: price[name] for name in shared} | price["recurring"]


def named_product(w: World, product_id: str, param: str | None = "product") -> Json:
    if base.assumed(w, PRODUCTS, product_id):
        with w.quietly():
            product = new_product(w, id=product_id)
            w.save(product, default_price=new_price(w, every=recurrence(), product=product_id, _assumed=True)["id"])
    return base.find(w, PRODUCTS, product_id, param)


def named_price(w: World, price_id: str, param: str | None = "price", *, recurring: bool | None = None) -> Json:
    """A lenient twin assumes a price that it lacks. Its first use settles whether it recurs."""
    if w.lenient and not w.get(PRICES, price_id):
        with w.quietly():
            new_price(w, every=recurrence(), id=price_id, _assumed=True)
    price = base.find(w, PRICES, price_id, param)
    if recurring is not None and price.get("_assumed"):
        with w.quietly():
            set_recurring(w.save(price, _assumed=False), recurrence() if recurring else None)
    return price


def for_item(w: World, item: Params, *, recurring: bool | None) -> Json:
    """The price of a line that has `price` or `price_data`."""
    if item.mapping("price_data"):
        with w.quietly():
            return _price_from(w, item.child("price_data"), active=False)
    price = named_price(w, item.text("plan") or item.needed("price"), item.path("price"), recurring=recurring)
    if not price["active"]:
        raise refuse(
            "The price specified is inactive. This field only accepts active prices.", param=item.path("price")
        )
    return price


def whole_cents(p: Params, name: str, least: int = 0) -> int:
    whole, _, fraction = p.needed(name).partition(".")
    if name.endswith("_decimal") and fraction.strip("0"):
        raise not_modelled("Stripe prices in fractions of a cent")
    given = Params({name: whole}, prefix=p.prefix, brackets=True) if name.endswith("_decimal") else p
    return given.require(name).integer(name, least=least, most=base.MAX_AMOUNT)


def is_metered(price: Json) -> bool:
    return (price["recurring"] or {}).get("usage_type") == "metered"


def _price_from(w: World, p: Params, **fields: Any) -> Json:
    base.unsupported(p, "tiers", "tiers_mode", "transform_quantity", "custom_unit_amount")
    if not fields.get("product"):
        if p.mapping("product_data"):
            fields["product"] = new_product(w, p.child("product_data"), active=fields.get("active", True))["id"]
        else:
            fields["product"] = named_product(w, p.needed("product"), p.path("product"))["id"]
    amount_name = "unit_amount_decimal" if "unit_amount_decimal" in p else "unit_amount"
    amount = whole_cents(p, amount_name)
    fields |= p.given("nickname", "tax_behavior") | {"currency": base.currency(p), "metadata": base.metadata(p)}
    return new_price(w, amount, _recurrence_from(w, p.child("recurring")), **fields)


def _recurrence_from(w: World, p: Params) -> Json | None:
    if not p:
        return None
    metered = p.text("usage_type") == "metered"
    if metered and not p.text("meter"):
        raise not_modelled("metered Stripe prices without a meter")
    interval = p.needed("interval", among=_LONGEST_INTERVAL)
    count = p.integer("interval_count", 1, least=1, most=_LONGEST_INTERVAL[interval])
    every = recurrence(interval, count, p.integer("trial_period_days", most=730))
    if metered:
        every.update(usage_type="metered", meter=meters.named(w, p.text("meter"), p.path("meter"))["id"])
    return every


def _apply_product(product: Json, p: Params) -> None:
    product.update(p.given("description", "statement_descriptor", "tax_code", "unit_label", "url"))
    product.update(name=p.text("name", product["name"]), metadata=base.metadata(p, product["metadata"]))
    product.update(active=p.flag("active", product["active"]), shippable=p.flag("shippable", product["shippable"]))
    if "images" in p:
        product["images"] = p.texts("images")
    if "marketing_features" in p:
        product["marketing_features"] = [{"name": one.needed("name")} for one in p.children("marketing_features")]


def _free_lookup_key(w: World, p: Params, price_id: str | None = None) -> str | None:
    key = p.text("lookup_key", longest=200)
    holder = w.first(PRICES, lookup_key=key)
    if holder and holder["id"] != price_id:
        if not p.flag("transfer_lookup_key"):
            raise refuse(f"A price (`{holder['id']}`) already uses that lookup key.", param="lookup_key")
        with base.updating(w, holder, "price.updated"):
            holder["lookup_key"] = None
    return key


@api("POST /v1/products", "products.create")
def create_product(w: World, p: Params) -> Json:
    if w.get(PRODUCTS, p.text("id")):
        raise refuse("Product already exists.", code="resource_already_exists", param="id")
    product = new_product(w, p, id=p.text("id"))
    if p.mapping("default_price_data"):
        w.save(product, default_price=_price_from(w, p.child("default_price_data"), product=product["id"])["id"])
    return product


@api("GET /v1/products/{id}", "products.retrieve")
def retrieve_product(w: World, p: Params, product_id: str) -> Json:
    return named_product(w, product_id, None)


@api("POST /v1/products/{id}", "products.update")
def update_product(w: World, p: Params, product_id: str) -> Json:
    product = named_product(w, product_id, None)
    with base.updating(w, product, "product.updated"):
        _apply_product(product, p)
        if p.text("default_price"):
            product["default_price"] = named_price(w, p.text("default_price"), "default_price")["id"]
    return w.save(product, updated=w.seconds)


@api("DELETE /v1/products/{id}", "products.delete")
def delete_product(w: World, p: Params, product_id: str) -> Json:
    product = base.find(w, PRODUCTS, product_id)
    if w.first(PRICES, product=product_id):
        raise refuse("This product cannot be deleted because it has one or more user-created prices.")
    w.remove(product)
    emit(w, "product.deleted", product)
    return base.deleted(product)


@api("GET /v1/products", "products.list")
def list_products(w: World, p: Params) -> Json:
    ids = p.texts("ids")
    where = {"active": p.flag("active"), "shippable": p.flag("shippable"), "url": p.text("url")}
    return base.listing(w, p, PRODUCTS, where, lambda product: not ids or product["id"] in ids)


@api("POST /v1/prices", "prices.create")
def create_price(w: World, p: Params) -> Json:
    return _price_from(w, p, lookup_key=_free_lookup_key(w, p), active=p.flag("active", True))


@api("GET /v1/prices/{id}", "prices.retrieve")
def retrieve_price(w: World, p: Params, price_id: str) -> Json:
    return named_price(w, price_id, None)


@api("POST /v1/prices/{id}", "prices.update")
def update_price(w: World, p: Params, price_id: str) -> Json:
    price = named_price(w, price_id, None)
    with base.updating(w, price, "price.updated"):
        price.update(p.given("nickname", "tax_behavior"), metadata=base.metadata(p, price["metadata"]))
        price["active"] = p.flag("active", price["active"])
        if "lookup_key" in p:
            price["lookup_key"] = _free_lookup_key(w, p, price_id)
    return price


@api("GET /v1/prices", "prices.list")
def list_prices(w: World, p: Params) -> Json:
    keys, interval = p.texts("lookup_keys"), p.child("recurring").text("interval")
    for key in keys if w.lenient else ():
        if not w.first(PRICES, lookup_key=key):
            with w.quietly():
                every = None if p.text("type") == "one_time" else recurrence(interval or "month")
                new_price(w, every=every, lookup_key=key, _assumed=True)
    where = p.given("currency", "type") | {
        "active": p.flag("active"),
        "lookup_key": keys[0] if len(keys) == 1 else None,
    }
    where["product"] = p.text("product") and named_product(w, p.text("product"))["id"]

    def keep(price: Json) -> bool:
        return (not keys or price["lookup_key"] in keys) and interval in (
            None,
            (price["recurring"] or {}).get("interval"),
        )

    return base.listing(w, p, PRICES, where, keep)


def _plan(w: World, plan_id: str) -> Json:
    plan = as_plan(named_price(w, plan_id, None, recurring=True))
    if plan is None:
        raise base.no_such("plan", plan_id)
    return plan


@api("POST /v1/plans", "plans.create")
def create_plan(w: World, p: Params) -> Json:
    """A plan is a recurring price under its older name."""
    base.unsupported(p, "transform_usage", "amount_decimal")
    if w.get(PRICES, p.text("id")):
        raise refuse("Plan already exists.", code="resource_already_exists", param="id")
    product = "product_data" if isinstance(p.require("interval", "product").get("product"), dict) else "product"
    terms = {name: value for name, value in p.values.items() if name != "product"}
    given = Params(
        terms | {product: p.get("product"), "recurring": terms, "unit_amount": p.get("amount")}, brackets=True
    )
    return _plan(w, _price_from(w, given, id=p.text("id"), active=p.flag("active", True))["id"])


@api("GET /v1/plans/{id}", "plans.retrieve")
def retrieve_plan(w: World, p: Params, plan_id: str) -> Json:
    return _plan(w, plan_id)


@api("POST /v1/plans/{id}", "plans.update")
def update_plan(w: World, p: Params, plan_id: str) -> Json:
    base.unsupported(p, "product", "trial_period_days")
    return _plan(w, update_price(w, p, _plan(w, plan_id)["id"])["id"])


@api("GET /v1/plans", "plans.list")
def list_plans(w: World, p: Params) -> Json:
    page = base.listing(w, p, PRICES, {"type": "recurring", "active": p.flag("active")} | p.given("product"))
    return page | {"data": [as_plan(price) for price in page["data"]]}
