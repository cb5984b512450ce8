"""Calls Stripe through the client that the app already has."""

from app.repair.rewrites import frameworks
from app.repair.rewrites.patch import Patch, need, spelled
from app.repair.rewrites.sharing import declaration_of, is_visible, root_of, share
from app.repair.syntax.node import Node, first

_RESOURCES = {
    "subscriptions": "Subscription",
    "checkout.sessions": "checkout.Session",
    "payment_intents": "PaymentIntent",
}


def client_at(patch: Patch, place: Node) -> str:
    """The app's own client, imported if need be. Empty if it has none."""
    uses = patch.program.calls(r"^\w+(\(\))?\.(v1\.)?(webhooks|checkout|payment_?intents|subscriptions|customers)\.")
    clients = (first(each for each in use.all("member") if "." not in each.receiver.dotted).receiver for use in uses)
    own = [each for each in clients if each.text != "Stripe" and is_visible(root_of(each), place)]
    own = [each for each in own if patch.program.flows(each, "StripeClient" if place.python else r"stripe\W*\(")]
    client = first(sorted(own, key=lambda each: each.module is not place.module))
    if client and not declaration_of(root_of(client)):
        share(patch, root_of(client).text, client.module, place.module)
    return client.text


def ask(patch: Patch, place: Node, resource: str, identity: str, by: str = "") -> str:
    """An expression that retrieves an object, or that lists those whose field `by` is `identity`."""
    client = client_at(patch, place) or "stripe" * (
        not place.python and place.module.root.says(r"(?-i:\bstripe\.webhooks)")
    )
    if not place.python:
        frameworks.await_throughout(patch, place.function)
        asked = f"list({{ {by}: {identity} }})" if by else f"retrieve({identity})"
        return f"await {need(client)}.{spelled(place, resource)}.{asked}"
    if client:
        asked = f'list({{"{by}": {identity}}})' if by else f"retrieve({identity})"
        return f"{client}.{'v1.' * patch.program.says(r'[.]v1[.]')}{resource}.{asked}"
    need(patch.program.says(r"stripe\.api_key"))
    patch.require(place.module, "stripe")
    return f"stripe.{_RESOURCES[resource]}." + (f"list({by}={identity})" if by else f"retrieve({identity})")
