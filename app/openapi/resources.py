"""Reads a spec's paths as collections of objects, and gives each operation its role."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, Literal

from app.openapi.endpoints import VALUE, Endpoint, Place, endpoints
from app.openapi.envelopes import Path, list_path, object_path, singular
from app.openapi.schemas import Schemas, plain
from app.openapi.shaping import ID_NAMES
from app.twin.objects import Json

Role = Literal["create", "list", "read", "update", "put", "delete", "action"]


@dataclass(eq=False)
class Collection:
    """Objects at `place/{}`, or if it is `single`, the one object at `place`."""

    place: Place
    single: bool = False
    key: str = "id"
    key_schema: Any = None
    members: Json = field(default_factory=dict)
    routes: dict[Role, "ResourceRoute"] = field(default_factory=dict)
    """The first of each role. A create may be at another path."""

    @property
    def noun(self) -> str:
        return next((part for part in reversed(self.place) if part != VALUE), "") or "items"

    @property
    def creatable(self) -> bool:
        """At its own path. Only then must a parent exist."""
        return "create" in self.routes and self.routes["create"].endpoint.place == self.place


@dataclass(eq=False)
class ResourceRoute:
    endpoint: Endpoint
    role: Role
    collection: Collection
    answer_path: Path = ()
    body_path: Path = ()
    item: Any = None
    """The schema of one object in the answer."""
    name: str = ""


class Resources:
    def __init__(self, document: Json) -> None:
        self.schemas = Schemas(document)
        self.collections: dict[Place, Collection] = {}
        self.routes: list[ResourceRoute] = []
        self._at: dict[Place, dict[str, Endpoint]] = defaultdict(dict)
        self._by_schema: dict[int, Collection] = {}
        every = list(endpoints(self.schemas))
        for endpoint in every:
            self._at[endpoint.place].setdefault(endpoint.method, endpoint)
        # Items first: the other roles depend on what they turn out to hold.
        for endpoint in sorted(every, key=lambda each: (each.place[-1] != VALUE, each.method != "GET")):
            self._add(endpoint)
        for collection in self.collections.values():
            self._choose_key(collection)
        for route in self.routes:
            self._find_body(route)

    def parents(self, place: Place) -> list[Collection | None]:
        """For each value in a path, the collection that it must be found in."""
        found = (self.collections.get(place[:n]) for n, part in enumerate(place) if part == VALUE)
        return [each if each and each.creatable and not each.single else None for each in found]

    def _add(self, endpoint: Endpoint) -> None:
        role, collection = self._item_role(endpoint) if endpoint.place[-1] == VALUE else self._role(endpoint)
        route = ResourceRoute(endpoint, role, collection)
        if role == "list":
            route.answer_path = list_path(self.schemas, endpoint.answer, endpoint.place[-1], expected=True) or ()
            array = self.schemas.first(self.schemas.at(endpoint.answer, route.answer_path), "array")
            route.item = (array or {}).get("items")
        else:
            key = endpoint.names[-1] if endpoint.place[-1] == VALUE else ""
            route.answer_path = object_path(self.schemas, endpoint.answer, collection.noun, key)
            route.item = self.schemas.at(endpoint.answer, route.answer_path)
        if role == "read" and not collection.single and self.schemas.properties(route.item):
            self._by_schema.setdefault(self._identity(route.item), collection)
        collection.routes.setdefault(role, route)
        self.routes.append(route)

    def _identity(self, node: Any) -> int:
        """Equal for two references to one schema."""
        return id(self.schemas.forms(node)[0].get("properties", node))

    def _collection(self, place: Place, *, single: bool = False) -> Collection:
        key = (*place, "") if single else place
        return self.collections.setdefault(key, Collection(place, single))

    def _item_role(self, endpoint: Endpoint) -> tuple[Role, Collection]:
        collection = self._collection(endpoint.place[:-1])
        if endpoint.method in ("GET", "HEAD", "OPTIONS", "DELETE"):
            return ("delete" if endpoint.method == "DELETE" else "read"), collection
        made_by_post = "POST" in self._at.get(collection.place, ())
        creates = "201" in endpoint.answers or (endpoint.method == "PUT" and not made_by_post)
        return ("put" if creates else "update"), collection

    def _role(self, endpoint: Endpoint) -> tuple[Role, Collection]:
        place, method, here = endpoint.place, endpoint.method, self._at[endpoint.place]
        has_items = (*place, VALUE) in self._at
        lists = "GET" in here and self._lists(here["GET"], has_items)
        if method == "POST" and (has_items or lists):
            return "create", self._collection(place) if has_items else self._home(endpoint) or self._collection(place)
        if method == "GET" and lists and (has_items or "POST" in here or "PUT" not in here):
            home = None if has_items or "POST" not in here else self._home(here["POST"])
            return "list", home or self._collection(place)
        if "GET" in here and not (lists and has_items):
            roles: dict[str, Role] = {"GET": "read", "HEAD": "read", "OPTIONS": "read", "DELETE": "delete"}
            return roles.get(method, "put"), self._collection(place, single=True)
        if method in ("PUT", "PATCH") and has_items and self.schemas.properties(endpoint.body).keys() & {*ID_NAMES}:
            return "update", self._collection(place)
        if method == "POST" and (home := self._home(endpoint)) and home.place != place[:-2]:
            is_creation = endpoint.status == 201 or place[-1].lower() in ("create", "new", home.noun.lower())
            if is_creation:
                return "create", home
        on_item = self.collections.get(place[:-2]) if place[-2:-1] == (VALUE,) else None
        return "action", on_item or self._collection(place, single=True)

    def _lists(self, endpoint: Endpoint, has_items: bool) -> bool:
        if not self.schemas.forms(endpoint.answer)[0]:
            return has_items
        return list_path(self.schemas, endpoint.answer, endpoint.place[-1], expected=has_items) is not None

    def _home(self, endpoint: Endpoint) -> Collection | None:
        """The collection elsewhere whose objects this operation answers with."""
        path = object_path(self.schemas, endpoint.answer, endpoint.place[-1])
        return self._by_schema.get(self._identity(self.schemas.at(endpoint.answer, path)))

    def _choose_key(self, collection: Collection) -> None:
        routes = collection.routes
        for role in ("list", "create", "read"):
            collection.members |= self.schemas.properties(routes[role].item) if role in routes else {}
        on_item = [route.endpoint for route in routes.values() if route.endpoint.place == (*collection.place, VALUE)]
        parameter = on_item[0].names[-1] if on_item else "id"
        sent = self.schemas.properties(routes["create"].endpoint.body) if "create" in routes else {}
        scalar = {
            plain(name): name
            for name, node in collection.members.items()
            if self.schemas.first(node, "string", "integer", "number") or not self.schemas.forms(node)[0].get("type")
        }
        wanted, own = plain(parameter), plain(singular(collection.noun))
        endings = sorted((name for name in scalar if wanted.endswith(name)), key=len, reverse=True)
        choices = [
            *([wanted] if wanted != own or "id" not in scalar else []),
            *(name for name in endings if name != own),
            *ID_NAMES,
            *(own + name for name in ID_NAMES),
            *("key", "slug", "code", "name", "token"),
        ]
        if wanted not in scalar and wanted != own and any(plain(name) == wanted for name in sent):
            collection.key = next(name for name in sent if plain(name) == wanted)
        else:
            collection.key = next((scalar[name] for name in choices if name in scalar), "id")
        in_path = on_item[0].path_schema(parameter) if on_item else None
        in_object = collection.members.get(collection.key)
        collection.key_schema = {"allOf": [in_object, in_path]}
        if not self.schemas.forms(collection.key_schema)[0]:
            numeric = [node for node in (in_object, in_path) if self.schemas.first(node, "integer", "number")]
            collection.key_schema = next(iter(numeric), in_object)

    def _find_body(self, route: ResourceRoute) -> None:
        path = object_path(self.schemas, route.endpoint.body, route.collection.noun)
        is_envelope = path and path[0] not in route.collection.members
        route.body_path = path if is_envelope and len(self.schemas.properties(route.endpoint.body)) <= 3 else ()
