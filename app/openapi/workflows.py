"""Derives a workflow for each collection: create, read, list, update, delete, and see that it is gone."""

import re
from collections import Counter
from typing import Any
from urllib.parse import quote

from app.openapi.endpoints import VALUE
from app.openapi.envelopes import singular, unwrap, wrap
from app.openapi.reading import mapping
from app.openapi.requests import IGNORED_HEADERS
from app.openapi.resources import Collection, ResourceRoute, Resources
from app.openapi.schemas import plain
from app.openapi.shaping import ID_NAMES, Shaper, Unshapeable, fits
from app.twin.objects import Json

_SOME_TIME = 1_900_000_000.0
_A_RUN = "0a1b2c3d"
_LABELS = ("name", "title", "description", "friendlyname", "displayname", "label", "nickname", "body", "text")


def derive(resources: Resources) -> list[Json]:
    workflows, taken = [], Counter[str]()
    for collection in resources.collections.values():
        roles = collection.routes.keys()
        if collection.single or not (roles & {"create", "put"} and roles & {"read", "list"}):
            continue
        words = [part for part in collection.place if part != VALUE and not re.match(r"v?\d|api$", part)]
        name = re.sub(r"[^a-z0-9]+", "_", "_".join(words).lower()).strip("_")[-80:] or "items"
        taken[name] += 1
        name += "_lifecycle" + (f"_{taken[name]}" if taken[name] > 1 else "")
        try:
            steps = _Writer(resources, name).lifecycle(collection)
        except (Unshapeable, RecursionError):
            continue
        description = f"Create one of /{'/'.join(collection.place)}, and follow it through its operations."
        workflows.append(
            {"id": name, "name": f"{collection.noun} lifecycle", "description": description, "steps": steps}
        )
    return workflows


class _Writer:
    def __init__(self, resources: Resources, seed: str) -> None:
        self.resources, self.schemas, self.seed = resources, resources.schemas, seed
        self.steps: list[Json] = []
        self.keys: dict[tuple[str, ...], Any] = {}
        """What stands for the value that follows each place."""

    def lifecycle(self, collection: Collection) -> list[Json]:
        routes = collection.routes
        sent = self._create(collection)
        addressable = collection.place in self.keys
        if "read" in routes and addressable:
            self._read(routes["read"], "read", sent)
        if "list" in routes:
            self._list(routes["list"], sent)
        if not addressable:
            return self.steps
        if (update := routes.get("update") or routes.get("put")) and update.endpoint.place[-1] == VALUE:
            changed = self._write(update, "update", "Changed")[1]
            if "read" in routes:
                self._read(routes["read"], "read_again", changed)
        if "delete" in routes:
            self._write(routes["delete"], "delete", "Old")
            if "read" in routes:
                self._step(routes["read"], "confirm_gone")["expect"] = {"status": 404}
        return self.steps

    def _create(self, collection: Collection) -> Json:
        route = collection.routes.get("create") or collection.routes["put"]
        step, sent = self._write(route, "create", "Sample")
        if route.role == "put":
            return sent
        variable = f"id_{len(self.keys)}"
        answered = {plain(name): name for name in self.schemas.properties(route.item)}
        given = next((value for name, value in sent.items() if plain(name) == plain(collection.key)), None)
        has_body = route.endpoint.status not in (204, 205) and route.endpoint.status < 300
        is_open = not answered and self.schemas.forms(route.item)[0].get("type") in (None, "object")
        if has_body and (is_open or plain(collection.key) in answered):
            step["save"] = {
                variable: ".".join((*route.answer_path, answered.get(plain(collection.key), collection.key)))
            }
            self.keys[collection.place] = f"${{{variable}}}"
        elif type(given) in (str, int):
            self.keys[collection.place] = given
        return sent

    def _write(self, route: ResourceRoute, verb: str, label: str) -> tuple[Json, Json]:
        step = self._step(route, verb)
        if not route.endpoint.bodies:
            return step, {}
        node = self.schemas.at(route.endpoint.body, route.body_path)
        shaper = self._shaper(verb)
        members = self.schemas.properties(node)
        known: Json = {}
        required = (self.schemas.first(node, "object") or {}).get("required", ())
        for name, member in members.items():
            is_key = plain(name) == plain(route.collection.key)
            if is_key and verb == "create" and (name in required or plain(name) not in ID_NAMES):
                known |= self._unique(name, member, route.collection.key_schema)
            elif plain(name) in _LABELS and not is_key and self._is_free_text(member):
                known[name] = f"{label} {singular(route.collection.noun)}"[:30].replace("$", "")
        body = shaper.shape(route.endpoint.body, wrap(route.body_path, known))
        step["body"] = _for_each_run(body)
        return step, mapping(unwrap(route.body_path, step["body"]))

    def _unique(self, name: str, *nodes: Any) -> Json:
        """A key that the client chooses differs in each run, so that a workflow can run twice."""
        word = f"tp{len(self.steps)}{_A_RUN}"
        candidates = (word, f"{word}@example.com", f"{_A_RUN}-0000-4000-8000-000000000000")
        return next(({name: each} for each in candidates if all(fits(self.schemas, node, each) for node in nodes)), {})

    def _is_free_text(self, node: Any) -> bool:
        form = self.schemas.first(node, "string")
        return form is not None and not form.keys() & {"enum", "format", "pattern"}

    def _read(self, route: ResourceRoute, verb: str, sent: Json) -> None:
        expected = self._echoes(route, sent)
        self._step(route, verb)["expect"] = {
            "body": {".".join((*route.answer_path, k)): v for k, v in expected.items()}
        }

    def _list(self, route: ResourceRoute, sent: Json) -> None:
        step = self._step(route, "list")
        # Other runs leave objects behind, so only a list under a new parent is known to start with this one.
        if any(self.resources.parents(route.endpoint.place)) and not step.get("query"):
            step["expect"] = {"body": {".".join((*route.answer_path, "length")): 1}}

    def _echoes(self, route: ResourceRoute, sent: Json) -> Json:
        """What the answer must repeat of what was sent."""
        members = {plain(name): (name, node) for name, node in self.schemas.properties(route.item).items()}
        forms, echoes = [form for form in self.schemas.forms(route.item) if "properties" in form], {}
        for name, value in sent.items():
            own, node = members.get(plain(name), (".", None))
            is_plain = isinstance(value, str | int) and "." not in own and plain(name) != plain(route.collection.key)
            is_kept = not (self.schemas.flagged(node, "writeOnly") or self.schemas.flagged(node, "readOnly"))
            if (
                is_plain
                and is_kept
                and all(own in form["properties"] for form in forms)
                and fits(self.schemas, node, value)
            ):
                echoes[own] = value
        return echoes

    def _step(self, route: ResourceRoute, verb: str) -> Json:
        endpoint, shaper = route.endpoint, self._shaper(verb)
        places = [endpoint.place[:n] for n, part in enumerate(endpoint.place) if part == VALUE]
        for name, place, parent in zip(endpoint.names, places, self.resources.parents(endpoint.place), strict=True):
            is_own = place == route.collection.place
            if place not in self.keys and parent and not is_own:
                self._create(parent)
            if place not in self.keys:
                node = endpoint.path_schema(name)
                unique = self._unique(name, node) if is_own else {}
                self.keys[place] = _for_each_run(unique.get(name) or shaper.shape(node, path=(name,)))
        values = (str(self.keys[place]) for place in places)
        segments = (
            re.sub(r"(\{.*\})|[^{]+", lambda at: _in_path(next(values)) if at[1] else quote(at[0], ":@$%"), segment)
            for segment in endpoint.path.split("/")
        )
        noun = route.collection.noun if verb == "list" else singular(route.collection.noun)
        step: Json = {
            "name": f"{verb}_{plain(noun)}",
            "description": f"{endpoint.method} {endpoint.path}",
            "call": f"{endpoint.method} {'/'.join(segments)}",
        }
        for where, field in (("query", "query"), ("header", "headers")):
            needed = [each for each in endpoint.located(where) if each.required]
            given = {each.name: shaper.shape(each.schema, path=(each.name,)) for each in needed}
            if where == "header":
                given = {
                    name: _header(name, value) for name, value in given.items() if name.lower() not in IGNORED_HEADERS
                }
            step |= {field: given} if given else {}
        self.steps.append(step)
        return step

    def _shaper(self, verb: str) -> Shaper:
        return Shaper(self.schemas, f"{self.seed}/{len(self.steps)}/{verb}", _SOME_TIME, for_request=True)


def _header(name: str, value: Any) -> str:
    if "idempotency" in name.lower():
        return "${run}" + str(value)[8:]
    return str(value).lower() if isinstance(value, bool) else str(value)


def _in_path(value: str) -> str:
    return value if "${" in value else quote(value, safe="") or "x"


def _for_each_run(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _for_each_run(member) for name, member in value.items()}
    return value.replace(_A_RUN, "${run}") if isinstance(value, str) else value
