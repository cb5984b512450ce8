"""Orders that tell whether a price is the one that was quoted, and whether the lines of a basket add up."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

from app.proof.history.steps import Act, Edit, History, opening, paid
from app.proof.history.variations import another
from app.proof.plan import Call, Journey, Own, needs
from app.proof.tree import RunningTree

_MOST_SIZES = 6
_MOST_BASKETS = 3
_A_NUMBER = re.compile(r"(?<![\w.])\d{1,5}(?![\w.])")


class Basket(NamedTuple):
    """Paid orders of two things at once, and of each alone."""

    both: History
    first: History
    second: History


def baskets(journey: Journey) -> list[Basket]:
    target = journey.target
    if target is None or not journey.seller or journey.recurring:
        return []
    orders: list[list[dict[str, object]]] = []
    for name, value in (target.body or {}).items():
        if isinstance(value, list) and len(value) == 1 and (second := another(value[0])) != value[0]:
            orders.append([{name: lines} for lines in ([value[0], second], value, [second])])
    for one, other in combinations(_counts(target), 2):
        orders.append([{one: a, other: b} for a, b in ((2, 3), (2, 0), (0, 3))])
    position = len(opening(journey).steps) - 1

    def order(fields: dict[str, object]) -> History:
        return paid(journey).with_step(position, Act(target, tuple(Edit("body", *each) for each in fields.items())))

    return [Basket(*map(order, each)) for each in orders[:_MOST_BASKETS]]


def quoted_orders(tree: RunningTree, journey: Journey) -> Iterator[History]:
    """She makes another request with the order's size, and then orders. A price may turn at any number in its code."""
    start, target = opening(journey), journey.target
    if target is None or not journey.seller:
        return
    made = {action.id for action in journey.actions[:-1]}
    known = (each for each in (*journey.reads, *tree.plan.tour) if isinstance(each, Call) and needs(each) <= made)
    others = {call.name: call for call in known if all(call.name != each.name for each in journey.actions)}
    for name in _counts(target):
        for call in others.values():
            where = "query" if name in call.query else "body" if name in (call.body or ()) else ""
            numbers = {int(each) for each in _A_NUMBER.findall(tree.code_of(call.route))} if where else set()
            sizes = sorted(numbers - {0, 1}, reverse=True)[:_MOST_SIZES]
            for size in [(target.body or {})[name], *sizes] if where and name in (target.body or ()) else ():
                order = Act(target, (Edit("body", name, size),))
                yield start.with_step(-1, Act(call, (Edit(where, name, size),))).then(order)


def the_usual_quote(history: History) -> History | None:
    """The same two requests with the usual size and customer, if it ends with a pair of `quoted_orders`."""
    quote, order, *_ = (*history.steps[-2:], None, None)
    if not (isinstance(quote, Act) and isinstance(order, Act) and order.action is history.journey.target):
        return None
    if quote.action is order.action or not (
        len(quote.edits) == 1 and [e[1:] for e in order.edits] == [quote.edits[0][1:]]
    ):
        return None
    assert isinstance(order.action, Call)
    usual = (order.action.body or {}).get(order.edits[0].name)
    steps = (replace(step, edits=(step.edits[0]._replace(template=usual),)) for step in (quote, order))
    return replace(history.cut(len(history.steps) - 2), trait="plain").then(*steps)


def _counts(call: Call) -> list[str]:
    """The fields of its body that take a number of things."""
    options = {name: values for (where, name), values in call.options.items() if where == "body"}
    tried = {name: [(call.body or {}).get(name), *options.get(name, ())] for name in (*(call.body or ()), *options)}
    return [name for name, values in tried.items() if any(v == Own("quantity") or type(v) is int for v in values)]
