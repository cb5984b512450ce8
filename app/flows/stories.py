"""Lets a step play a story by name, such as `payments.pay`, with plain values for arguments."""

import inspect
from dataclasses import asdict, is_dataclass
from typing import Any

from app.flows.values import StepFailed
from app.twin.stories import Order, Payments, Person, StoryError, Webhooks
from app.twin.twin import Twin


def play(twin: Twin, name: str, given: dict[str, Any], someone: Person) -> Any:
    """A purchase is given by its id. A person or an order is given by the fields that differ from `someone`'s."""
    group, _, verb = name.partition(".")
    kind = next((kind for kind in twin.provider.stories if kind.__name__.lower() == group), None)
    if kind is None or verb not in getattr(kind, "__abstractmethods__", ()) or (kind is Webhooks and verb != "neutral"):
        raise StepFailed(f"{twin.provider.fingerprint.title} has no story {name!r}.")
    method = getattr(twin.story(kind), verb)
    arguments = dict(given)
    try:
        for parameter in inspect.signature(getattr(kind, verb)).parameters.values():
            if parameter.annotation is Person:
                arguments[parameter.name] = Person(**asdict(someone) | given.get(parameter.name, {}))
            elif parameter.annotation is Order:
                arguments["order"] = Order(someone, **given.get("order", {}))
            elif parameter.name == "purchase":
                arguments["purchase"] = _purchase(twin, given.get("purchase"))
            elif parameter.name == "at":
                arguments.setdefault("at", twin.world.wall())
        inspect.signature(method).bind(**arguments)
    except TypeError as error:
        raise StepFailed(f"The story {name!r} can't take these arguments: {error}.") from error
    try:
        result = method(**arguments)
    except StoryError as error:
        raise StepFailed(str(error)) from error
    return asdict(result) if is_dataclass(result) and not isinstance(result, type) else result


def _purchase(twin: Twin, object_id: Any) -> Any:
    payments = twin.story(Payments)
    purchase = payments and payments.purchase(str(object_id))
    if not purchase:
        raise StepFailed(f"{object_id!r} is not a purchase.")
    return purchase
