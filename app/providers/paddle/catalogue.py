"""Products and prices."""

from typing import Any

from app.providers.paddle import base
from app.providers.paddle.base import PRICES, PRODUCTS, Page, api
from app.twin.objects import Json, public
from app.twin.params import Params
from app.twin.world import World

MONTHLY = {"interval": "month", "frequency": 1}
_TAX_CATEGORIES = [
    "digital-goods",
    "ebooks",
    "implementation-services",
    "professional-services",
    "saas",
    "software-programming-services",
    "standard",
    "training-services",
    "website-hosting",
]
CURRENCIES = [
    "USD",
    "EUR",
    "GBP",
    "JPY",
    "AUD",
    "CAD",
    "CHF",
    "HKD",
    "SGD",
    "SEK",
    "ARS",
    "BRL",
    "CNY",
    "COP",
    "CZK",
    "DKK",
    "HUF",
    "ILS",
    "INR",
    "KRW",
    "MXN",
    "NOK",
    "NZD",
    "PLN",
    "RUB",
    "THB",
    "TRY",
    "TWD",
    "UAH",
    "VND",
    "ZAR",
]


def new_product(w: World, p: Params | None = None, **fields: Any) -> Json:
    usual = {"name": "Test product", "description": None, "type": "standard", "tax_category": "standard"}
    product = base.entity(w, "pro", **usual | {"image_url": None, "status": "active", "import_meta": None} | fields)
    if p is not None:
        _apply_product(product, p.require("name", "tax_category"))
    return base.created(w, PRODUCTS, product)


def new_price(w: World, p: Params | None = None, amount: int = 2000, **fields: Any) -> Json:
    usual: Json = {
        "product_id": fields.get("product_id") or new_product(w)["id"],
        "description": "Test price",
        "type": "standard",
        "name": None,
        "billing_cycle": None,
        "trial_period": None,
        "tax_mode": "account_setting",
        "unit_price": {"amount": str(amount), "currency_code": "USD"},
        "unit_price_overrides": [],
        "quantity": {"minimum": 1, "maximum": 100 if p is not None else 999_999},
        "status": "active",
        "import_meta": None,
    }
    price = base.entity(w, "pri", **fields | usual | {name: value for name, value in fields.items() if value})
    if p is not None:
        _apply_price(price, p.require("description", "unit_price"))
    return base.created(w, PRICES, price)


def named_product(w: World, product_id: str) -> Json:
    if w.lenient and not w.get(PRODUCTS, product_id):
        with w.quietly():
            new_product(w, id=product_id)
    return base.find(w, PRODUCTS, product_id)


def named_price(w: World, price_id: str) -> Json:
    """A lenient twin assumes a monthly price: nothing in a Paddle call tells whether one recurs."""
    if w.lenient and not w.get(PRICES, price_id):
        with w.quietly():
            new_price(w, id=price_id, billing_cycle=MONTHLY, _assumed=True)
    return base.find(w, PRICES, price_id)


def items(w: World, p: Params, quantities: dict[str, int] | None = None) -> list[tuple[Json, int]]:
    """The prices and quantities in `items`. `quantities` are those to keep where an item gives none."""
    chosen = []
    for item in p.require("items").children("items"):
        price = _custom_price(w, item.child("price")) if "price" in item else named_price(w, item.needed("price_id"))
        quantity = item.integer("quantity", (quantities or {}).get(price["id"]), least=1)
        if quantity is None:
            raise item.missing("quantity")
        if price["status"] != "active" and price["id"] not in (quantities or {}):
            raise base.refuse("entity_archived", f"Price {price['id']} is archived.")
        if not price["quantity"]["minimum"] <= quantity <= price["quantity"]["maximum"]:
            raise base.refuse(
                "transaction_item_quantity_out_of_range", f"The quantity of {price['id']} is out of range."
            )
        chosen.append((public(price), quantity))
    cycles = [price["billing_cycle"] for price, _ in chosen if price["billing_cycle"]]
    if any(cycle != cycles[0] for cycle in cycles):
        raise base.refuse("transaction_price_different_billing_cycle", "Recurring prices must share a billing cycle.")
    if len({price["id"] for price, _ in chosen}) < len(chosen):
        raise base.refuse("transaction_duplicate_price_ids", "Each price may appear only once.")
    return chosen


def _custom_price(w: World, p: Params) -> Json:
    with w.quietly():
        if "product" in p:
            product = new_product(w, p.child("product"), type="custom")
        else:
            product = named_product(w, p.needed("product_id"))
        return new_price(w, p, product_id=product["id"], type="custom")


def _apply_product(product: Json, p: Params) -> None:
    base.apply_common(product, p)
    product.update(p.given("description", "image_url"), name=p.text("name", product["name"], longest=200))
    product["tax_category"] = p.text("tax_category", product["tax_category"], among=_TAX_CATEGORIES)
    product["type"] = p.text("type", product["type"], among=("standard", "custom"))


def duration(p: Params) -> Json | None:
    if not p:
        return None
    interval = p.needed("interval", among=("day", "week", "month", "year"))
    return {"interval": interval, "frequency": p.require("frequency").integer("frequency", least=1, most=365)}


def _apply_price(price: Json, p: Params) -> None:
    base.apply_common(price, p)
    price.update(p.given("name"), description=p.text("description", price["description"], longest=500))
    price["tax_mode"] = p.text(
        "tax_mode", price["tax_mode"], among=("account_setting", "external", "internal", "location")
    )
    price["type"] = p.text("type", price["type"], among=("standard", "custom"))
    price.update({name: duration(p.child(name)) for name in ("billing_cycle", "trial_period") if name in p})
    if price["trial_period"] and not price["billing_cycle"]:
        raise base.refuse("price_trial_period_requires_billing_cycle", "A trial period requires a billing cycle.")
    if money := p.child("unit_price"):
        money.needed("amount")
        amount = money.integer("amount", most=10**12)
        price["unit_price"] = {"amount": str(amount), "currency_code": money.needed("currency_code", among=CURRENCIES)}
    if limits := p.child("quantity"):
        least = limits.require("minimum", "maximum").integer("minimum", least=1)
        price["quantity"] = {"minimum": least, "maximum": limits.integer("maximum", least=least, most=999_999_999)}
    if "unit_price_overrides" in p:
        price["unit_price_overrides"] = p.sequence("unit_price_overrides")


def _with_prices(w: World, p: Params, product: Json) -> Json:
    if "prices" not in base.choices(p, "include"):
        return product
    return product | {"prices": [public(price) for price in w.select(PRICES, {"product_id": product["id"]})]}


def _with_product(w: World, p: Params, price: Json) -> Json:
    return (
        price | {"product": public(w.need(PRODUCTS, price["product_id"]))}
        if "product" in base.choices(p, "include")
        else price
    )


@api("POST /products", "products.create", status=201)
def create_product(w: World, p: Params) -> Json:
    return new_product(w, p)


@api("GET /products/{id}", "products.get")
def get_product(w: World, p: Params, product_id: str) -> Json:
    return _with_prices(w, p, named_product(w, product_id))


@api("PATCH /products/{id}", "products.update")
def update_product(w: World, p: Params, product_id: str) -> Json:
    product = named_product(w, product_id)
    with base.updating(w, PRODUCTS, product):
        _apply_product(product, p)
    return product


@api("GET /products", "products.list")
def list_products(w: World, p: Params) -> Page:
    page = base.listing(
        w, p, PRODUCTS, "status", "tax_category", "type", defaults={"status": "active", "type": "standard"}
    )
    return Page([_with_prices(w, p, product) for product in page.data], page.pagination)


@api("POST /prices", "prices.create", status=201)
def create_price(w: World, p: Params) -> Json:
    return new_price(w, p, product_id=named_product(w, p.needed("product_id"))["id"])


@api("GET /prices/{id}", "prices.get")
def get_price(w: World, p: Params, price_id: str) -> Json:
    return _with_product(w, p, named_price(w, price_id))


@api("PATCH /prices/{id}", "prices.update")
def update_price(w: World, p: Params, price_id: str) -> Json:
    price = named_price(w, price_id)
    with base.updating(w, PRICES, price):
        _apply_price(price, p)
    return price


@api("GET /prices", "prices.list")
def list_prices(w: World, p: Params) -> Page:
    def keep(price: Json) -> bool:
        return p.flag("recurring") in (None, price["billing_cycle"] is not None)

    page = base.listing(
        w, p, PRICES, "status", "product_id", "type", defaults={"status": "active", "type": "standard"}, keep=keep
    )
    return Page([_with_product(w, p, price) for price in page.data], page.pagination)
