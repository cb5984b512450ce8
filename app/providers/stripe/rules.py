"""Parameters that Stripe refuses together, or inside a hash, before it does any work."""

from app.providers.stripe.base import misuse
from app.twin.params import Params

LOCALES = (
    "auto bg cs da de el en en-GB es es-419 et fi fil fr fr-CA hr hu id it ja ko lt lv ms mt nb nl pl pt pt-BR ro ru sk"
    " sl sv th tr vi zh zh-HK zh-TW"
)
_PORTAL_LOCALES = f"{LOCALES} en-AU en-CA en-IE en-IN en-NZ en-SG".split()
_FLOW_NEEDS = {
    "after_completion": ("type",),
    "subscription_cancel": ("subscription",),
    "subscription_update": ("subscription",),
    "subscription_update_confirm": ("subscription", "items"),
}


def only_one(p: Params, first: str, second: str) -> None:
    if p.get(first) and p.get(second):
        raise misuse(f"You may only specify one of these parameters: {first}, {second}.", param=p.path(first))


def shipping(p: Params) -> None:
    if given := p.child("shipping"):
        given.require("address")
        if "name" not in given:
            raise given.missing("name")


def payment_intent(p: Params) -> None:
    if p.child("automatic_payment_methods").flag("enabled"):
        only_one(p, "automatic_payment_methods", "confirmation_method")
        if p.get("payment_method_types"):
            raise misuse("You cannot enable `automatic_payment_methods` and specify `payment_method_types`.")


def subscription(p: Params) -> None:
    if p.flag("trial_from_plan"):
        only_one(p, "trial_end", "trial_from_plan")
    if p.integer("days_until_due") and p.text("collection_method") != "send_invoice":
        raise p.invalid("days_until_due", "is valid only when `collection_method` is `send_invoice`")


def portal_session(p: Params) -> None:
    p.text("locale", among=_PORTAL_LOCALES)
    if flow := p.child("flow_data"):
        flow.require("type")
        if (kind := flow.text("type")) in _FLOW_NEEDS:
            flow.require(kind)
        for name, needs in _FLOW_NEEDS.items():
            if details := flow.child(name):
                details.require(*needs)
