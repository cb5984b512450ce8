"""Purchases for an app that only receives webhooks: its correlation keys come from its source."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, Literal

from app.proof.explore import facts
from app.proof.explore.explore import Explorer
from app.proof.explore.perform import NotDriven
from app.proof.explore.vocabulary import ORDERS
from app.proof.explore.walk import Walk
from app.proof.plan import Buy, Call, Given, Journey, Own, Ref, Seed, needs
from app.source.files import nouns
from app.source.inputs import keys_given_to_a_checkout, metadata_keys
from app.twin.stories import StoryError

Kind = Literal["checkout", "payment", "subscription"]
Choices = dict[tuple[str, ...], list[Any]]


def outside_purchases(
    explorer: Explorer, provider: str, set_up: list[Call | Seed], named: Mapping[str, frozenset[str]]
) -> Iterator[Walk]:
    """Trials that have started a purchase, one for each guess at how the app ties it to a customer."""
    tree = explorer.tree
    code = "\n".join(hook.source for hook in tree.plan.hooks if hook.provider == provider)
    try:
        choices = _choices(explorer, Walk(tree, Journey("a customer", tuple(set_up))).set_up(), code, provider)
    except NotDriven:
        return
    kinds = _kinds(named.get(provider, frozenset()), code)
    first = {key: options[0] for key, options in choices.items()}
    others = [first | {key: options[n]} for n in range(1, 6) for key, options in choices.items() if n < len(options)]
    for picks in (first, *others):
        for kind in kinds:
            buy = Buy(next(explorer.ids), provider, kind, _templates(picks))
            orders = [n for n, action in enumerate(set_up) if action.id in needs(buy) and _is_order(action)]
            journey = Journey(buy.name, (*set_up, buy), seller=provider, again_from=min(orders, default=len(set_up)))
            tree.plan.row_readers |= needs(buy)
            try:
                yield Walk(tree, journey).set_up()
            except (NotDriven, StoryError):
                continue


def _choices(explorer: Explorer, walk: Walk, code: str, provider: str) -> Choices:
    whole = explorer.tree.survey.source.code
    guesser = explorer.guesser(walk, code)
    read = metadata_keys(code) or metadata_keys(whole)
    # What the browser sends comes first: a handler that reads another key is a common fault.
    keys = keys_given_to_a_checkout(whole) or list(read)
    choices: Choices = {("metadata", key): guesser.options(key, {}, optional=False) for key in keys}
    for key in (key for key in keys if "default" in read.get(key, {})):
        # The default is sure to be valid, but may be what is not paid for.
        options = choices["metadata", key]
        options.insert(options[0] != Own("slug"), read[key]["default"])
    if re.search(r"client_?[rR]eference", code):
        owners = [m for noun in ("order", "user", "account", "customer", "team") for m in guesser.matches(f"{noun} id")]
        choices["reference",] = [*owners[:3], *guesser.options("id", {}, optional=False)]
    known = facts.learned(walk.subject, explorer.actions) + explorer.given
    customers: list[Ref | Given | Own] = [f.template for f in known if str(f.value).startswith(("cus_", "ctm_"))]
    choices["customer",] = [*customers[:2], Own("customer")]
    if prices := explorer.tree.variables.prices_at(provider):
        choices["price",] = [Given(price, prices[(n + 1) % len(prices)]) for n, price in enumerate(prices[:3])]
    return choices


def _templates(picks: dict[tuple[str, ...], Any]) -> dict[str, Any]:
    metadata = {key[1]: value for key, value in picks.items() if key[0] == "metadata"}
    return {"metadata": metadata} | {key[0]: value for key, value in picks.items() if key[0] != "metadata"}


def _kinds(named: frozenset[str], code: str) -> list[Kind]:
    types = " ".join(named)
    weights: dict[Kind, int] = {
        "subscription": 3 * ("subscription" in types or "invoice" in types) or "subscription" in code,
        "checkout": 2 * ("checkout" in types or "transaction" in types),
        "payment": 2 * ("payment_intent" in types or "charge.succ" in types),
    }
    ranked = sorted(weights, key=lambda kind: -weights[kind])
    return [kind for kind in ranked if weights[kind]] or ["checkout", "payment", "subscription"]


def _is_order(action: Call | Seed) -> bool:
    return bool(nouns(action.name) & ORDERS)
