"""Makes a value that fits a schema, keeping as much of what is known as the schema allows."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from random import Random
from typing import Any

import orjson

from app.openapi import scalars
from app.openapi.checking import Problem, ValueReader, has_type, item_schema, member_schema, own_problem
from app.openapi.schemas import Schemas, plain, type_of
from app.twin.objects import Json

UNKNOWN: Any = object()
ID_NAMES = ("id", "sid", "uuid", "uid", "gid", "guid")
CREATED = re.compile(r"(date|time)?(created|inserted|creation|create)(at|on|date|time|timestamp)?")
UPDATED = re.compile(r"(date|time)?(last)?(updated|modified|update)(at|on|date|time|timestamp)?")
_ALWAYS = frozenset((*ID_NAMES, "object", "status", "state"))
_HOLDERS = frozenset({"error", "errors", "meta", "pagination", "paging", "pageinfo", "responsemetadata", "links"})
_MAX_DEPTH = 40
_MAX_STEPS = 200_000


class Unshapeable(ValueError):
    """The schema asks for a value that is endless or huge."""


@dataclass(frozen=True, slots=True)
class Ready:
    """A part that already has its shape."""

    value: Any


@dataclass
class Shaper:
    """The same seed makes up the same values."""

    schemas: Schemas
    seed: str
    created: float
    updated: float = 0.0
    for_request: bool = False
    hints: Json = field(default_factory=dict)
    """Candidate values by plain name, for members at any depth."""
    _steps: int = 0

    def shape(self, node: Any, known: Any = UNKNOWN, path: tuple[str, ...] = ()) -> Any:
        if isinstance(known, Ready):
            return known.value
        self._steps += 1
        if len(path) > _MAX_DEPTH or self._steps > _MAX_STEPS:
            raise Unshapeable
        forms = self.schemas.forms(node)
        for value in (known, *self.hints.get(plain(path[-1]), ())) if path else (known,):
            if value is not UNKNOWN and (kept := self._keep(forms, value, path)) is not UNKNOWN:
                return kept
        return self._make_up(forms, path)

    def _keep(self, forms: list[Json], known: Any, path: tuple[str, ...]) -> Any:
        typed = [form for form in forms if has_type(form, known)]
        if isinstance(known, dict) and typed:
            return self._object(max(typed, key=lambda form: self._likeness(form, known)), known, path)
        if isinstance(known, list) and typed:
            return self._array(typed[0], known, path)
        for value in _spellings(known):
            if any(own_problem(form, value) is None for form in forms if not _is_container(form)):
                return value
        # An id where the answer holds the object, or one item where it holds a list.
        for form in forms if isinstance(known, str | int) else ():
            if "id" in form.get("properties", ()):
                return self._object(form, {"id": known}, path)
            if form.get("type") == "array":
                return self._array(form, [known], path)
        return UNKNOWN

    def _likeness(self, form: Json, known: Json) -> tuple[int, int]:
        members, score = form.get("properties", {}), 0
        for name in members.keys() & known.keys():
            tags = self.schemas.forms(members[name])[0].get("enum")
            score += 1 if not tags else 5 if known[name] in tags else -20
        return score, -len(set(form.get("required", ())) - known.keys()) if self.for_request else 0

    def _make_up(self, forms: list[Json], path: tuple[str, ...]) -> Any:
        name = plain(path[-1]) if path else ""
        solid = [form for form in forms if form.get("type") != "null"]
        matters = self.for_request or not path or (len(path) == 1 and self._is_the_servers(name))
        has_default = solid and solid[0].get("default") is not None
        if not solid or (len(solid) < len(forms) and not matters and not has_default):
            return None
        form = next((form for form in solid if not _is_container(form) and form.get("enum") != [""]), solid[0])
        if form.get("type") == "object" or (not path and "type" not in form):
            return self._object(form, {}, path)
        if form.get("type") == "array":
            return self._array(form, [], path)
        candidates = list(self._scalars(form, name, path))
        return next((value for value in candidates if own_problem(form, value) is None), candidates[-1])

    def _scalars(self, form: Json, name: str, path: tuple[str, ...]) -> Iterator[Any]:
        kind, random = form.get("type", "string"), Random(f"{self.seed}/{'/'.join(map(plain, path))}")
        if kind != "boolean" and (CREATED.fullmatch(name) or UPDATED.fullmatch(name)):
            yield scalars.moment(form, self.created if CREATED.fullmatch(name) else self.updated or self.created)
        is_id = name in ID_NAMES and "enum" not in form
        if is_id and kind == "string" and not form.keys() & {"pattern", "format"}:
            yield scalars.identifier(form, plain(path[-2]) if len(path) > 1 else "obj", random)
        for keyword in () if is_id else ("default", "example"):
            if type_of(form.get(keyword)) not in ("null", "object", "array") and "${" not in str(form[keyword]):
                yield form[keyword]
        yield from sorted(form.get("enum", ())[:50], key=lambda value: value not in ("active", "open"))
        if kind == "boolean":
            yield False
        elif kind == "string":
            yield from scalars.texts(form, name, random, self.created)
        else:
            yield from scalars.numbers(form, random.randrange(1, 2**31) if is_id else int(self.for_request))

    def _is_the_servers(self, name: str) -> bool:
        return name in _ALWAYS or bool(CREATED.fullmatch(name) or UPDATED.fullmatch(name))

    def _object(self, form: Json, known: Json, path: tuple[str, ...]) -> Json:
        members, required = form.get("properties", {}), form.get("required", ())
        by_plain = {plain(name): value for name, value in known.items()}
        hidden = "readOnly" if self.for_request else "writeOnly"
        made = {}
        for name in (*members, *(name for name in required if name not in members)):
            node, value = member_schema(form, name), known.get(name, by_plain.get(plain(name), UNKNOWN))
            if value is UNKNOWN and name not in required and not self._volunteers(name, node, path):
                continue
            if not self.schemas.flagged(node, hidden):
                made[name] = self.shape(node, value, (*path, name))
        if not members or form.get("additionalProperties") or "patternProperties" in form:
            declared = set(map(plain, members))
            for name, value in known.items():
                if plain(name) not in declared and (node := member_schema(form, name)) is not False:
                    made[name] = self.shape(node, value, (*path, name))
        spare = [name for name in members if name not in made] or ["key"]
        for name in spare[: max(0, int(form.get("minProperties", 0)) - len(made))]:
            made[name] = self.shape(member_schema(form, name), UNKNOWN, (*path, name))
        return made

    def _volunteers(self, name: str, node: Any, path: tuple[str, ...]) -> bool:
        """Whether an answer has this optional member though nobody gave it a value."""
        if self.for_request:
            return False
        if self.hints:
            forms = self.schemas.forms(node)
            hinted = self.hints.get(plain(name), ())
            fits = any(own_problem(form, value) is None for form in forms for value in hinted)
            return fits or (plain(name) in _HOLDERS and len(path) < 3)
        first = self.schemas.forms(node)[0]
        return not path and (self._is_the_servers(plain(name)) or "default" in first or bool(first.get("readOnly")))

    def _array(self, form: Json, known: list[Any], path: tuple[str, ...]) -> list[Any]:
        wants_one = self.for_request or (self.hints.get("message") and path[-1:] in (("errors",), ("detail",)))
        least = max(int(form.get("minItems", 0)), int(bool(wants_one) and len(path) < 8))
        if least > 1000:
            raise Unshapeable
        values = [*known, *[UNKNOWN] * (least - len(known))][: int(form.get("maxItems", 2**31))]
        items = [self.shape(item_schema(form, n), value, (*path, str(n))) for n, value in enumerate(values)]
        return list({orjson.dumps(item): item for item in items}.values()) if form.get("uniqueItems") else items


def fits(schemas: Schemas, node: Any, value: Any) -> bool:
    return not isinstance(ValueReader(schemas).read(node, value), Problem)


def _is_container(form: Json) -> bool:
    return form.get("type") in ("object", "array")


def _spellings(value: Any) -> Iterator[Any]:
    if isinstance(value, dict | list):
        return
    yield value
    if type(value) in (int, float):
        yield str(value)
    elif isinstance(value, str) and re.fullmatch(r"-?[0-9]{1,18}", value):
        yield int(value)
