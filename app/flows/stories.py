"""Plays a story by name, such as `payments.pay`, with plain values for arguments."""

import inspect
from dataclasses import asdict, fields, is_dataclass
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError

from app.flows.values import StepFailed
from app.twin.provider import Provider
from app.twin.stories import Listings, Order, Payments, Person, Purchase, StoryError, Webhooks
from app.twin.twin import Twin

_FOR_PROOFS = (Webhooks, Listings)
"""They take or give requests, which plain values can't stand for."""


_HINTS: dict[Any, str] = {
    bool: "true, false",
    Order: '{"kind": "subscription", "quantity": 2}',
    Person: '{"email": "sam@example.com"}',
    Purchase: "the id of a checkout, a payment or a subscription",
}


class Offer(BaseModel):
    model_config = ConfigDict(frozen=True)

    name: str
    description: str
    required: list[str]
    optional: list[str]
    hints: dict[str, str]
    """By argument, its choices or an example."""


def _methods(provider: Provider) -> dict[str, tuple[type, Any]]:
    found = {
        f"{kind.__name__.lower()}.{verb}": (kind, method)
        for kind in provider.stories
        for verb, method in vars(kind).items()
        if verb in getattr(kind, "__abstractmethods__", ())
    }
    return {name: pair for name, pair in found.items() if pair[0] not in _FOR_PROOFS or name == "webhooks.neutral"}


def _parameters(method: Any) -> list[inspect.Parameter]:
    return list(inspect.signature(method).parameters.values())[1:]


def _hint(kind: Any) -> str:
    choices = [value for part in (kind, *get_args(kind)) if get_origin(part) is Literal for value in get_args(part)]
    return ", ".join(choices) or _HINTS.get(kind, "")


def offered(provider: Provider) -> list[Offer]:
    offers = []
    for name, (_, method) in _methods(provider).items():
        parameters = _parameters(method)
        supplied = [one.name for one in parameters if one.annotation in (Person, Order) or one.name == "at"]
        required = [one.name for one in parameters if one.default is one.empty and one.name not in supplied]
        optional = [one.name for one in parameters if one.name not in required]
        description = (inspect.getdoc(method) or "").partition("\n")[0]
        offers.append(
            Offer(
                name=name,
                description=description,
                required=required,
                optional=optional,
                hints={one.name: _hint(one.annotation) for one in parameters},
            )
        )
    return offers


def play(twin: Twin, name: str, given: dict[str, Any], someone: Person) -> Any:
    """A purchase is given by its id. A person or an order is given by the fields that differ from `someone`'s."""
    methods = _methods(twin.provider)
    if name not in methods:
        raise StepFailed(f"{twin.provider.fingerprint.title} has no story {name!r}.")
    kind, method = methods[name]
    parameters = _parameters(method)
    if unknown := given.keys() - {parameter.name for parameter in parameters}:
        raise StepFailed(f"The story {name!r} takes no {min(unknown)!r}.")
    try:
        arguments = {parameter.name: _argument(twin, name, parameter, given, someone) for parameter in parameters}
        result = getattr(twin.story(kind), method.__name__)(**arguments)
    except StoryError as error:
        raise StepFailed(str(error)) from error
    return asdict(result) if is_dataclass(result) and not isinstance(result, type) else result


def _argument(twin: Twin, story: str, parameter: inspect.Parameter, given: dict[str, Any], someone: Person) -> Any:
    name, kind = parameter.name, parameter.annotation
    if kind is Purchase:
        payments = twin.story(Payments)
        if not (purchase := payments and payments.purchase(str(given.get(name)))):
            raise StepFailed(f"{given.get(name)!r} is not a purchase.")
        return purchase
    usual = {Person: asdict(someone), Order: {"buyer": asdict(someone)}}.get(kind)
    value = given.get(name, twin.world.wall() if name == "at" else {} if usual else parameter.default)
    if value is parameter.empty:
        raise StepFailed(f"The story {story!r} needs {name!r}.")
    if usual and isinstance(value, dict):
        if unknown := value.keys() - {field.name for field in fields(kind)}:
            raise StepFailed(f"The story {story!r} takes no {min(unknown)!r} in {name!r}.")
        value = usual | value
    try:
        return TypeAdapter(kind).validate_python(value)
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, (name, *problem["loc"][: 1 if usual else 0])))
        raise StepFailed(f"The story {story!r} can't take this {place}: {problem['msg']}.") from error
