"""Features, the products that have them, and what a customer's subscriptions therefore entitle them to."""

from app.providers.stripe import base, catalogue, customers
from app.providers.stripe.base import CUSTOMERS, FEATURES, SUBSCRIPTIONS, Template, api, emit, find, refuse
from app.twin.objects import Json, Kind, clone
from app.twin.params import Params
from app.twin.refusals import not_modelled
from app.twin.world import World

FEATURE = Template("entitlements.feature", "feat_test", "lookup_key name", active=True, livemode=False, metadata={})
PRODUCT_FEATURES = Kind("product_feature", index=("_product",))

_ENTITLING = ("active", "trialing", "past_due")


def _active(w: World, customer_id: str) -> list[Json]:
    running = (one for one in w.select(SUBSCRIPTIONS, {"customer": customer_id}) if one["status"] in _ENTITLING)
    products = dict.fromkeys(item["price"]["product"] for one in running for item in one["items"]["data"])
    attached = (one for product in products for one in w.select(PRODUCT_FEATURES, {"_product": product}))
    features = {one["entitlement_feature"]["id"]: one["entitlement_feature"]["lookup_key"] for one in attached}
    usual = {"object": "entitlements.active_entitlement", "livemode": False}
    return [
        {"id": f"ent_test_{customer_id[4:]}{feature_id[-10:]}", **usual, "feature": feature_id, "lookup_key": key}
        for feature_id, key in features.items()
    ]


def _summary(customer_id: str, entitlements: list[Json]) -> Json:
    shown = base.as_list(f"/v1/customer/{customer_id}/entitlements", entitlements[:10], len(entitlements) > 10)
    summary = {"object": "entitlements.active_entitlement_summary", "customer": customer_id}
    return summary | {"entitlements": shown, "livemode": False}


def _follow(w: World, subscription: Json) -> None:
    if not w.state.get("entitles") or not (customer := w.get(CUSTOMERS, subscription["customer"])):
        return
    before, now = customer.get("_entitlements", []), _active(w, customer["id"])
    if before != now:
        summaries = (_summary(customer["id"], one) for one in (now, before))
        w.save(customer, _entitlements=now)
        emit(w, "entitlements.active_entitlement_summary.updated", *summaries)


@api("POST /v1/entitlements/features", "entitlements.features.create")
def create_feature(w: World, p: Params) -> Json:
    if w.first(FEATURES, lookup_key=p.require("name").needed("lookup_key", longest=80), active=True):
        raise refuse("A feature with this lookup key already exists.", param="lookup_key")
    return w.add(FEATURES, FEATURE.new(w, metadata=base.metadata(p), **p.given("lookup_key", "name")))


@api("POST /v1/products/{id}/features", "products.features.create")
def attach(w: World, p: Params, product_id: str) -> Json:
    product = catalogue.named_product(w, product_id, None)
    feature = find(w, FEATURES, p.needed("entitlement_feature"), "entitlement_feature")
    if w.first(PRODUCT_FEATURES, _product=product["id"], _feature=feature["id"]):
        raise refuse("The product already has this feature.", param="entitlement_feature")
    w.state["entitles"] = True
    shown = {"id": f"prodft_{w.token(14)}", "object": PRODUCT_FEATURES.name, "entitlement_feature": clone(feature)}
    return w.add(PRODUCT_FEATURES, shown | {"livemode": False, "_product": product["id"], "_feature": feature["id"]})


@api("GET /v1/products/{id}/features", "products.features.list")
def list_attached(w: World, p: Params, product_id: str) -> Json:
    return base.listing(w, p, PRODUCT_FEATURES, {"_product": catalogue.named_product(w, product_id, None)["id"]})


@api("DELETE /v1/products/{id}/features/{feature}", "products.features.delete")
def detach(w: World, p: Params, product_id: str, attached_id: str) -> Json:
    attached = find(w, PRODUCT_FEATURES, attached_id)
    if attached["_product"] != product_id:
        raise base.no_such(PRODUCT_FEATURES.name, attached_id)
    w.remove(attached)
    return base.deleted(attached)


@api("GET /v1/entitlements/active_entitlements", "entitlements.active_entitlements.list")
def list_active(w: World, p: Params) -> Json:
    if w.lenient and not w.state.get("entitles"):
        raise not_modelled("entitlements to features that were set up in Stripe's dashboard")
    return base.listing_of(w, p, _active(w, customers.named(w, p.needed("customer"))["id"]))


def _rename(feature: Json, p: Params) -> None:
    feature["name"] = p.text("name", feature["name"])


base.after_subscription_event.append(_follow)
base.readable(FEATURES, "entitlements/features", "entitlements.features")
base.updatable(FEATURES, "entitlements/features", "entitlements.features", None, _rename)
base.listable(FEATURES, "entitlements/features", "entitlements.features", "lookup_key")
