"""What each role does to a sandbox's objects."""

from itertools import islice
from random import Random
from typing import Any
from urllib.parse import quote, urlencode

import orjson

from app.openapi import scalars
from app.openapi.endpoints import VALUE
from app.openapi.envelopes import singular, unwrap, wrap
from app.openapi.paging import PAGING_NAMES, Page
from app.openapi.reading import mapping
from app.openapi.resources import Collection, ResourceRoute, Resources
from app.openapi.schemas import plain
from app.openapi.shaping import ID_NAMES, UNKNOWN, UPDATED, Ready, Shaper, fits
from app.twin.objects import Json, Kind
from app.twin.params import flat_form
from app.twin.refusals import ApiError, Refusal
from app.twin.wire import Response
from app.twin.world import World

RECORDS = Kind("object", index=("lists",), stamps=("updated",))
"""`id` is the object's own path, `lists` are the paths that list it, and `fields` are what it holds."""

EXAMPLE_HEADER = "twinproof-example"
_ANY_PARENT = "*"
_SUCCESS = {"success": [True], "ok": [True]}


class Call:
    def __init__(
        self, w: World, resources: Resources, route: ResourceRoute, values: tuple[str, ...], own_id: str
    ) -> None:
        """`own_id` is the caller's account, which exists without having been created."""
        self.w, self.resources, self.route, self.values, self.own_id = w, resources, route, values, own_id
        self.schemas, self.endpoint, self.collection = resources.schemas, route.endpoint, route.collection
        self.headers: dict[str, str] = {}
        self.status = self.endpoint.status
        self.query: Json = {}

    def run(self, query: Json, body: Any) -> Response:
        self.query = query
        answer = getattr(self, f"_{self.route.role}")(unwrap(self.route.body_path, body))
        media = self.endpoint.media_type
        if self.status in (204, 205) or self.status >= 300 or answer is UNKNOWN:
            return Response(self.status, self.headers)
        if media and "json" not in media and isinstance(answer, str):
            # Never the spec's own type: a tenant's HTML or script has no place on our origin.
            return Response(self.status, self.headers | {"content-type": "text/plain; charset=utf-8"}, answer.encode())
        kind = media if media.startswith("application/") and media.endswith("+json") else "application/json"
        return Response(self.status, self.headers | {"content-type": kind}, orjson.dumps(answer))

    def _address(self, place: tuple[str, ...], values: tuple[str, ...]) -> str:
        """Where a list or an object is kept. A parent that is made again under its old name starts empty."""
        address, given, parents = "", iter(values), iter(self.resources.parents(place))
        for part in place:
            if part != VALUE:
                address += f"/{part}"
                continue
            value, parent = next(given), next(parents)
            address += f"/{quote(value, safe='')}"
            if parent and value != self.own_id:
                record = self.w.get(RECORDS, address)
                if record is None:
                    raise _not_found(parent, value)
                address += f"~{record['serial']}" if record["reborn"] else ""
        return address

    def _item_address(self, key: str | None = None) -> str:
        place = self.collection.place
        address = self._address(place, self.values)
        if self.collection.single:
            return address + "/"
        return f"{address}/{quote(self.values[place.count(VALUE)] if key is None else key, safe='')}"

    def _find(self, key: str | None = None) -> Json:
        """An object that nothing in the spec could have made is taken to exist, as an example."""
        collection, address = self.collection, self._item_address(key)
        key = "" if collection.single else self.values[collection.place.count(VALUE)] if key is None else key
        if record := self.w.get(RECORDS, address) or self.w.get(RECORDS, _unparented(collection, key)):
            return record
        roles = collection.routes.keys()
        made_here = "create" in roles or ("put" in roles and ("delete" in roles or "404" in self.endpoint.answers))
        gone = self.w.removed(RECORDS, address) or self.w.removed(RECORDS, _unparented(collection, key))
        if not collection.single and key != self.own_id and (made_here or gone):
            raise _not_found(collection, key)
        return self._blank(address, key) | {"example": True}

    def _blank(self, address: str, key: Any) -> Json:
        named = zip(self.endpoint.names[: self.collection.place.count(VALUE)], self.values, strict=False)
        fields = {name: value for name, value in named if plain(name) not in ID_NAMES}
        fields |= {} if self.collection.single else {self.collection.key: key}
        now = self.w.now
        return {"id": address, "key": str(key), "lists": [address.rpartition("/")[0]], "fields": fields} | {
            "created": now,
            "updated": now,
            "serial": 0,
            "reborn": False,
        }

    def _store(self, record: Json) -> Json:
        record.pop("example", None)
        record.update(serial=self.w.next_number(), reborn=self.w.removed(RECORDS, record["id"]) is not None)
        for route in (self.route, self.collection.routes.get("read", self.route)):
            record["fields"] = _merged(mapping(self._shaped(record, route.item)), record["fields"])
        return self.w.add(RECORDS, record)

    def _create(self, sent: Any) -> Any:
        if isinstance(sent, list) and self.schemas.first(self.route.item, "array"):
            item = mapping(self.schemas.first(self.route.item, "array")).get("items")
            return self._enveloped([Ready(self._shaped(self._insert(each), item)) for each in sent])
        record = self._insert(sent)
        if self.endpoint.place == self.collection.place and "read" in self.collection.routes:
            self.headers["location"] = f"{self.w.base_url}{self.w.request.path.rstrip('/')}/{quote(record['key'])}"
        return self._answer(record)

    def _insert(self, sent: Any) -> Json:
        collection, fields = self.collection, self._writable(sent)
        listed_at = self._address(self.endpoint.place, self.values)
        key = next((value for name, value in fields.items() if plain(name) == plain(collection.key)), None)
        chosen = (
            type(key) in (str, int) and key != "" and fits(self.schemas, collection.members.get(collection.key), key)
        )
        for _ in range(1000):
            key = key if chosen else self._new_key()
            address = self._home_address(str(key))
            if self.w.get(RECORDS, address) is None:
                break
            if chosen:
                raise ApiError(409, "conflict", f"A {singular(collection.noun)} {str(key)[:80]!r} already exists.")
        else:
            raise ApiError(409, "conflict", f"No {collection.key} is left for another {singular(collection.noun)}.")
        record = self._blank(address, key)
        parents = dict(zip(self.endpoint.names, self.values, strict=False))
        parents = {name: value for name, value in parents.items() if plain(name) not in ID_NAMES}
        record["fields"] = _merged(_merged(parents, fields), {collection.key: key})
        record["lists"] = list(dict.fromkeys([listed_at, *record["lists"]]))
        return self._store(record)

    def _home_address(self, key: str) -> str:
        place, count = self.collection.place, self.collection.place.count(VALUE)
        last = max((n + 1 for n, part in enumerate(place) if part == VALUE), default=0)
        if self.endpoint.place[:last] != place[:last]:
            return _unparented(self.collection, key)
        return f"{self._address(place, self.values[:count])}/{quote(key, safe='')}"

    def _new_key(self) -> Any:
        node = self.collection.key_schema
        form = self.schemas.first(node, "integer", "number", "string") or {"type": "string"}
        if form["type"] != "string":
            floor = max(0, int(form.get("minimum", 1)) - 1)
            return floor + self.w.next_number(f"ids:{'/'.join(self.collection.place)}")
        seed = self.w.hex(16)
        styled = scalars.identifier(form, plain(self.collection.noun), Random(seed))
        if "format" not in form and fits(self.schemas, node, styled):
            return styled
        return Shaper(self.schemas, seed, self.w.now).shape(node, path=("id",))

    def _writable(self, sent: Any) -> Json:
        members = self.collection.members
        return {
            name: value
            for name, value in mapping(sent).items()
            if not self.schemas.flagged(members.get(name), "readOnly")
        }

    def _read(self, _: Any) -> Any:
        return self._answer(self._find())

    def _update(self, sent: Any) -> Any:
        in_body = self.endpoint.place == self.collection.place and not self.collection.single
        return self._change(self._find(str(mapping(sent).get(self.collection.key)) if in_body else None), sent)

    def _put(self, sent: Any) -> Any:
        address, key = self._item_address(), "" if self.collection.single else self.values[-1]
        record = self.w.get(RECORDS, address) or self.w.get(RECORDS, _unparented(self.collection, key))
        if record is None:
            record = self._blank(address, key) | {"example": True}
            self.status = 201 if "201" in self.endpoint.answers else self.status
        return self._change(record, sent)

    def _change(self, record: Json, sent: Any) -> Any:
        fields = {name: value for name, value in record["fields"].items() if not UPDATED.fullmatch(plain(name))}
        if "json-patch" in self.w.request.headers.get("content-type", "") and isinstance(sent, list):
            sent = _as_merge_patch(sent)
        elif not isinstance(sent, dict):
            record["whole"] = sent
        elif self.endpoint.method == "PUT" and self._replaces():
            settable = self.schemas.properties(self.schemas.at(self.endpoint.body, self.route.body_path))
            cleared = set(map(plain, self._writable(settable))) - {plain(self.collection.key)}
            fields = {name: value for name, value in fields.items() if plain(name) not in cleared}
        changes = self._writable(sent)
        if not self.collection.single:
            changes = {name: value for name, value in changes.items() if plain(name) != plain(self.collection.key)}
        record.update(fields=_merged(fields, changes), updated=self.w.now)
        return self._answer(self._store(record) if record.get("example") else self.w.save(record))

    def _replaces(self) -> bool:
        """Many APIs use PUT for partial updates. One that also has PATCH, or requires fields, doesn't."""
        others = (route.endpoint for route in self.resources.routes if route.collection is self.collection)
        body = self.schemas.at(self.endpoint.body, self.route.body_path)
        return self.schemas.flagged(body, "required") or any(each.method == "PATCH" for each in others)

    def _delete(self, _: Any) -> Any:
        record = self._find()
        record = self._store(record) if record.get("example") else record
        self.w.remove(record)
        if self.endpoint.answer is None:
            return UNKNOWN
        return self._answer(record | {"fields": record["fields"] | {"deleted": True}})

    def _action(self, sent: Any) -> Any:
        """`POST /orders/{id}/cancel` sets the status that its verb names. Any other action changes nothing."""
        self._address(self.endpoint.place, self.values)
        record = self._find()
        verb = plain(self.endpoint.place[-1])
        for name in ("status", "state"):
            states = self.schemas.forms(self.collection.members.get(name))[0].get("enum", ())
            past = (verb, f"{verb}d", f"{verb}ed", f"{verb}{verb[-1:]}ed")
            if state := next((each for each in states if plain(str(each)) in past), None):
                return self._change(record, {name: state})
        self.headers[EXAMPLE_HEADER] = "true"
        if self.endpoint.answer is None:
            return UNKNOWN
        return self._answer(record | {"fields": _merged(mapping(sent), record["fields"])})

    def _list(self, _: Any) -> Any:
        address = self._address(self.endpoint.place, self.values)
        page = Page.asked_for(self.schemas, self.endpoint, self.query)
        after = page.cursor and self.w.rank(RECORDS, self._home_address(page.cursor))
        if page.cursor and after is None:
            raise Refusal("invalid", f"The cursor {page.cursor[:80]!r} is not from this list.")
        members = {plain(name): name for name in self.collection.members if plain(name) not in PAGING_NAMES}
        filters = {
            members[plain(name)]: value
            for name, value in self.query.items()
            if plain(name) in members and not isinstance(value, dict) and value != "all"
        }

        def matching(after: Any) -> Any:
            records = self.w.select(RECORDS, {"lists": address}, after=after)
            return (record for record in records if _matches(record["fields"], filters))

        found = list(islice(matching(after or None), page.skip, page.skip + page.size + 1))
        shown = found[: page.size]
        total = sum(1 for _ in matching(None)) if filters else self.w.count(RECORDS, {"lists": address})
        last_key = shown[-1]["key"] if len(found) > page.size else None
        next_url = None
        if last_key is not None and (onward := page.next_query(last_key)):
            query = urlencode(flat_form(self.w.request.query) | onward, doseq=True)
            next_url = f"{self.w.base_url}{self.w.request.path}?{query}"
            self.headers["link"] = f'<{next_url}>; rel="next"'
        items = [Ready(self._shaped(record, self.route.item)) for record in shown]
        return self._enveloped(items, page.hints(total, len(shown), last_key, next_url))

    def _shaped(self, record: Json, node: Any) -> Any:
        shaper = Shaper(self.schemas, f"{self.w.state['seed']}{record['id']}", record["created"], record["updated"])
        return shaper.shape(node, record.get("whole", record["fields"]) if self._is_whole(node) else record["fields"])

    def _is_whole(self, node: Any) -> bool:
        """A body that is no object is kept as it came, and answers where no object is expected."""
        return not self.schemas.first(node, "object")

    def _answer(self, record: Json) -> Any:
        if record.get("example"):
            self.headers[EXAMPLE_HEADER] = "true"
        shaped = self._shaped(record, self.route.item)
        return self._enveloped(Ready(shaped)) if self.route.answer_path else shaped

    def _enveloped(self, content: Any, hints: Json | None = None) -> Any:
        shaper = Shaper(self.schemas, self.w.hex(8), self.w.now, hints=_SUCCESS | (hints or {}))
        return shaper.shape(self.endpoint.answer, wrap(self.route.answer_path, content))


def _unparented(collection: Collection, key: str) -> str:
    """For an object made at another path, which doesn't say whose it is."""
    parts = (_ANY_PARENT if part == VALUE else part for part in collection.place)
    return f"/{'/'.join(parts)}/{quote(key, safe='')}"


def _not_found(collection: Collection, key: str) -> ApiError:
    return ApiError(404, "not_found", f"No such {singular(collection.noun)}: {key[:80]!r}.")


def _merged(fields: Json, changes: Json) -> Json:
    spelled = {plain(name): name for name in fields}
    merged = dict(fields)
    for name, value in changes.items():
        own = name if name in fields else spelled.get(plain(name), name)
        both = isinstance(value, dict) and isinstance(merged.get(own), dict)
        merged[own] = _merged(merged[own], value) if both else value
    return merged


def _as_merge_patch(operations: list[Any]) -> Json:
    patch: Json = {}
    for operation in map(mapping, operations):
        path = tuple(str(operation.get("path", "")).split("/")[1:])
        into_array = any(part == "-" or part.isdecimal() for part in path)
        if operation.get("op") not in ("add", "replace", "remove") or not path or into_array or len(path) > 30:
            raise Refusal("not_modelled", "Twinproof models JSON Patch's add, replace and remove, on objects only.")
        patch = _merged(patch, wrap(path, operation.get("value")))
    return patch


def _matches(fields: Json, filters: Json) -> bool:
    def spellings(value: Any) -> set[str]:
        return {str(item).lower() for item in (value if isinstance(value, list) else [value])}

    return all(spellings(fields.get(name)) & spellings(wanted) for name, wanted in filters.items())
