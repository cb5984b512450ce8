"""Customers, with their addresses and businesses."""

import re
from collections.abc import Callable
from typing import Any

from app.providers.paddle import base
from app.providers.paddle.base import ADDRESSES, BUSINESSES, CUSTOMERS, Page, api
from app.twin.objects import Json, Kind
from app.twin.params import Params, is_email
from app.twin.world import World

_ADDRESS_LINES = ("description", "first_line", "second_line", "city", "postal_code", "region")


def new_customer(w: World, email: str, **fields: Any) -> Json:
    usual = {"name": None, "marketing_consent": False, "status": "active", "locale": "en", "import_meta": None}
    return base.created(w, CUSTOMERS, base.entity(w, "ctm", email=email, **usual | fields))


def named(w: World, customer_id: str) -> Json:
    if w.lenient and customer_id.startswith("ctm_") and not w.get(CUSTOMERS, customer_id):
        with w.quietly():
            new_customer(w, f"{customer_id}@example.com", id=customer_id)
    return base.find(w, CUSTOMERS, customer_id)


def some_address(w: World, customer_id: str) -> Json:
    given = Params({"country_code": "US", "postal_code": "94103"})
    return w.first(ADDRESSES, customer_id=customer_id, status="active") or _new_part(w, given, ADDRESSES, customer_id)


def _free_email(w: World, p: Params, customer_id: str | None = None) -> str:
    email = p.needed("email", longest=320)
    if not is_email(email):
        raise p.invalid("email", "must be a valid email address")
    holder = w.first(CUSTOMERS, email=email)
    if holder and holder["id"] != customer_id:
        raise base.refuse(
            "customer_already_exists", f"customer email conflicts with customer of id {holder['id']}", 409
        )
    return email


@api("POST /customers", "customers.create", status=201)
def create(w: World, p: Params) -> Json:
    return new_customer(
        w, _free_email(w, p), name=p.text("name"), locale=p.text("locale", "en"), custom_data=p.mapping("custom_data")
    )


@api("GET /customers/{id}", "customers.get")
def get(w: World, p: Params, customer_id: str) -> Json:
    return named(w, customer_id)


@api("PATCH /customers/{id}", "customers.update")
def update(w: World, p: Params, customer_id: str) -> Json:
    customer = named(w, customer_id)
    with base.updating(w, CUSTOMERS, customer):
        base.apply_common(customer, p)
        customer.update(p.given("name"), locale=p.text("locale", customer["locale"]))
        if "email" in p:
            customer["email"] = _free_email(w, p, customer_id)
    return customer


@api("GET /customers", "customers.list")
def list_customers(w: World, p: Params) -> Page:
    text = p.text("search", "").lower()

    def keep(customer: Json) -> bool:
        return text in f"{customer['id']} {customer['name'] or ''} {customer['email']}".lower()

    return base.listing(w, p, CUSTOMERS, "email", "status", defaults={"status": "active"}, keep=keep if text else None)


def _apply_address(address: Json, p: Params) -> None:
    address.update(dict.fromkeys(_ADDRESS_LINES) | address | p.given(*_ADDRESS_LINES))
    address["country_code"] = p.text("country_code", address.get("country_code")) or p.needed("country_code")
    if not re.fullmatch("[A-Z]{2}", address["country_code"]):
        raise p.invalid("country_code", "must be an ISO 3166-1 alpha-2 code")


def _apply_business(business: Json, p: Params) -> None:
    blank: Json = {"company_number": None, "tax_identifier": None, "contacts": []}
    business.update(blank | business | p.given("company_number", "tax_identifier"))
    business["name"] = p.text("name", business.get("name")) or p.needed("name")
    if "contacts" in p:
        business["contacts"] = [
            {"name": one.text("name", ""), "email": one.needed("email")} for one in p.children("contacts")
        ]


_PARTS: dict[Kind, tuple[str, str, Callable[[Json, Params], None]]] = {
    ADDRESSES: ("addresses", "add", _apply_address),
    BUSINESSES: ("businesses", "biz", _apply_business),
}


def _new_part(w: World, p: Params, kind: Kind, customer_id: str) -> Json:
    _, prefix, apply = _PARTS[kind]
    value = base.entity(w, prefix, customer_id=named(w, customer_id)["id"], status="active", import_meta=None)
    base.apply_common(value, p)
    apply(value, p)
    return base.created(w, kind, value)


def part(w: World, kind: Kind, customer_id: str | None, part_id: str) -> Json:
    value = base.find(w, kind, part_id)
    if value["customer_id"] != customer_id:
        raise base.refuse("not_found", f"{kind.name.capitalize()} {part_id} not found for this customer.", 404)
    return value


def _declare(kind: Kind, plural: str, apply: Callable[[Json, Params], None]) -> None:
    path = f"/customers/{{customer_id}}/{plural}"
    api(f"POST {path}", f"{plural}.create", status=201)(lambda w, p, customer_id: _new_part(w, p, kind, customer_id))
    api(f"GET {path}/{{id}}", f"{plural}.get")(lambda w, _, customer_id, part_id: part(w, kind, customer_id, part_id))

    @api(f"PATCH {path}/{{id}}", f"{plural}.update")
    def update_part(w: World, p: Params, customer_id: str, part_id: str) -> Json:
        value = part(w, kind, customer_id, part_id)
        with base.updating(w, kind, value):
            base.apply_common(value, p)
            apply(value, p)
        return value

    @api(f"GET {path}", f"{plural}.list")
    def list_parts(w: World, p: Params, customer_id: str) -> Page:
        return base.listing(
            w, p, kind, "status", defaults={"customer_id": named(w, customer_id)["id"], "status": "active"}
        )


for _kind, (_plural, _, _apply) in _PARTS.items():
    _declare(_kind, _plural, _apply)
