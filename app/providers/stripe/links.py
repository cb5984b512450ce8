"""Payment links: each visit opens a checkout session on the link's terms."""

from app.providers.stripe import base, catalogue, checkout
from app.providers.stripe.base import LINKS, SESSIONS, Template, api, emit, find, refuse
from app.twin.objects import Json
from app.twin.params import Params
from app.twin.world import World

LINK = Template(
    "payment_link",
    "plink",
    "application application_fee_amount application_fee_percent consent_collection currency inactive_message"
    " invoice_creation managed_payments on_behalf_of payment_intent_data payment_method_options payment_method_types"
    " restrictions shipping_address_collection subscription_data transfer_data url",
    active=True,
    after_completion={"hosted_confirmation": {"custom_message": None}, "type": "hosted_confirmation"},
    allow_promotion_codes=False,
    automatic_tax={"enabled": False, "liability": None},
    billing_address_collection="auto",
    custom_fields=[],
    custom_text=dict.fromkeys(("after_submit", "shipping_address", "submit", "terms_of_service_acceptance")),
    customer_creation="if_required",
    livemode=False,
    metadata={},
    payment_method_collection="always",
    phone_number_collection={"enabled": False},
    shipping_options=[],
    submit_type="auto",
    tax_id_collection={"enabled": False, "required": "never"},
)

_SHOWN = (
    "allow_promotion_codes automatic_tax billing_address_collection custom_text customer_creation invoice_creation"
    " payment_intent_data payment_method_collection payment_method_types phone_number_collection"
    " shipping_address_collection submit_type subscription_data"
).split()
_OF_THE_MONEY = ("application_fee_amount", "application_fee_percent", "transfer_data")


def open_session(w: World, link: Json, **more: str | None) -> Json:
    if not link["active"]:
        raise refuse(link["inactive_message"] or "This payment link has been deactivated.")
    url = link["after_completion"].get("redirect", {}).get("url")
    given = Params(link["_terms"] | {"metadata": link["metadata"], "success_url": url} | more, brackets=True)
    return checkout.from_parameters(w, given, payment_link=link["id"], _from_link=True)


def latest_session(w: World, link: Json) -> Json:
    """For stories, a link stands for one buyer's visit."""
    with w.quietly():
        session = w.get(SESSIONS, link.get("_session")) or open_session(w, link)
        w.save(link, _session=session["id"])
    return session


def _apply(link: Json, p: Params) -> None:
    base.unsupported(p, "restrictions", "optional_items", "custom_fields")
    base.echo(link, p, *_SHOWN, "transfer_data", "inactive_message")
    if after := p.child("after_completion"):
        if after.needed("type", among=("hosted_confirmation", "redirect")) == "redirect":
            url = checkout.url_parameter(after.child("redirect").require("url"), "url")
            link["after_completion"] = {"redirect": {"url": url}, "type": "redirect"}
        else:
            message = {"custom_message": after.child("hosted_confirmation").text("custom_message")}
            link["after_completion"] = {"hosted_confirmation": message, "type": "hosted_confirmation"}
    link["_terms"] |= {name: p.get(name) for name in (*_SHOWN, "shipping_options") if name in p}


def _edit(link: Json, p: Params) -> None:
    base.unsupported(p, "line_items", "subscription_data", "payment_intent_data", *_OF_THE_MONEY)
    _apply(link, p)


@api("POST /v1/payment_links", "payment_links.create")
def create(w: World, p: Params) -> Json:
    given = p.require("line_items").children("line_items")
    prices = [catalogue.for_item(w, item, recurring=None) for item in given]
    recurring = any(price["recurring"] and (not price.get("_assumed") or "subscription_data" in p) for price in prices)
    link = LINK.new(w, metadata=base.metadata(p), _terms={"line_items": p.get("line_items")})
    _apply(link, p)
    data = "subscription_data" if recurring else "payment_intent_data"
    money = {name: p.get(name) for name in _OF_THE_MONEY if name in p}
    link["_terms"] |= {"mode": "subscription" if recurring else "payment", data: p.mapping(data, {}) | money}
    link.update(application_fee_amount=p.integer("application_fee_amount"))
    link.update(application_fee_percent=base.percent(p, "application_fee_percent"))
    # A first session checks the terms, and is never shown.
    sample = open_session(w, link)
    w.remove(sample)
    link.update({name: sample[name] for name in ("currency", "shipping_options", "_items")})
    link["url"] = w.page_url("buy.stripe.com", f"/b/{link['id']}")
    emit(w, "payment_link.created", w.add(LINKS, link))
    return link


@api("GET /v1/payment_links/{id}/line_items", "payment_links.list_line_items")
def list_line_items(w: World, p: Params, link_id: str) -> Json:
    return base.listing_of(w, p, find(w, LINKS, link_id)["_items"])


base.readable(LINKS, "payment_links", "payment_links")
base.updatable(LINKS, "payment_links", "payment_links", "payment_link.updated", _edit)
base.listable(LINKS, "payment_links", "payment_links", flags=("active",))
