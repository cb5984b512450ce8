"""A spec's operations, with their references followed."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from app.openapi.reading import mapping, sequence
from app.openapi.schemas import Schemas
from app.twin.objects import Json

Place = tuple[str, ...]
"""A path's segments, with `{}` for each value and no `.json`."""

VALUE = "{}"
_METHODS = ("get", "post", "put", "patch", "delete", "head", "options")
_EXTENSION = re.compile(r"\.(json|\{format\})$")


@dataclass(frozen=True, slots=True)
class Parameter:
    name: str
    where: str
    required: bool
    schema: Any


@dataclass(eq=False)
class Endpoint:
    method: str
    path: str
    place: Place
    names: tuple[str, ...]
    """Of the path's values, one for each segment that has any."""
    parameters: list[Parameter]
    bodies: Json
    """Request schemas by media type, the preferred one first."""
    body_required: bool
    answers: dict[str, tuple[str, Any]]
    """Media type and schema by status."""
    needs_key: bool

    @property
    def status(self) -> int:
        codes = sorted(int(code) for code in self.answers if re.fullmatch(r"[23][0-9][0-9]", code))
        if self.method == "POST" and 201 in codes:
            return 201
        return codes[0] if codes and "2XX" not in self.answers and codes[0] != 304 else 200

    @property
    def media_type(self) -> str:
        return self._success[0]

    @property
    def answer(self) -> Any:
        return self._success[1]

    @property
    def body(self) -> Any:
        return next(iter(self.bodies.values()), None)

    @property
    def _success(self) -> tuple[str, Any]:
        only_default = self.answers.get("DEFAULT") if len(self.answers) == 1 else None
        return self.answers.get(str(self.status)) or self.answers.get("2XX") or only_default or ("", None)

    def located(self, where: str) -> list[Parameter]:
        return [parameter for parameter in self.parameters if parameter.where == where]

    def path_schema(self, name: str) -> Any:
        return next((parameter.schema for parameter in self.located("path") if parameter.name == name), None)


def endpoints(schemas: Schemas) -> Iterator[Endpoint]:
    for written, node in mapping(schemas.document.get("paths")).items():
        path = "/" + re.split(r"\{?[?#]", written)[0].lstrip("/")
        if written.startswith("x-") or not _has_paired_braces(path):
            continue
        item = schemas.follow(node)
        for method in _METHODS:
            if isinstance(item.get(method), dict):
                yield _endpoint(schemas, method.upper(), path, item, item[method])


def _has_paired_braces(path: str) -> bool:
    return not {"{", "}"} & set(re.sub(r"\{[^{}/]*\}", "", path))


def _endpoint(schemas: Schemas, method: str, path: str, item: Json, operation: Json) -> Endpoint:
    declared = map(schemas.follow, sequence(item.get("parameters")) + sequence(operation.get("parameters")))
    parameters = {(str(each.get("in")), str(each.get("name"))): each for each in declared}
    body = schemas.follow(operation.get("requestBody"))
    security = sequence(operation.get("security", schemas.document.get("security")))
    return Endpoint(
        method=method,
        path=path,
        place=tuple(part for segment in path.strip("/").split("/") for part in _parts(segment)),
        names=tuple(re.split("[{}]", segment)[1] for segment in path.split("/") if "{" in segment),
        parameters=[
            Parameter(name, where, each.get("required") is True, each.get("schema"))
            for (where, name), each in parameters.items()
        ],
        bodies=_content(body),
        body_required=body.get("required") is True,
        answers={
            status.upper(): next(iter(_content(schemas.follow(answer)).items()), ("", None))
            for status, answer in mapping(operation.get("responses")).items()
        },
        needs_key=bool(security) and all(security),
    )


def _parts(segment: str) -> tuple[str, ...]:
    """`{name}:cancel` is an action on an item, as `{name}/cancel` is."""
    segment = _EXTENSION.sub("", segment)
    if "{" not in segment:
        return (segment,)
    action = segment.rpartition("}")[2]
    return (VALUE, action[1:]) if action.startswith(":") else (VALUE,)


def _content(holder: Json) -> Json:
    content = {
        media.partition(";")[0].strip().lower(): mapping(entry).get("schema")
        for media, entry in mapping(holder.get("content")).items()
    }
    order = sorted(content, key=lambda media: ("json" not in media, "json-patch" in media, "form" not in media))
    return {media: content[media] for media in order}
