"""An imported API's manners on the wire: routes, base paths, keys and errors."""

import re
from collections import Counter
from functools import partial
from typing import Any
from urllib.parse import quote, unquote

from app.openapi import requests
from app.openapi.endpoints import VALUE
from app.openapi.reading import mapping, sequence
from app.openapi.resources import ResourceRoute, Resources
from app.openapi.serving import Call
from app.openapi.shaping import Shaper, Unshapeable
from app.twin.fingerprint import Fingerprint
from app.twin.objects import Json
from app.twin.params import Params, flat_form
from app.twin.provider import Idempotency, Provider, basic_credentials
from app.twin.refusals import ApiError, Refusal
from app.twin.routes import Api, Operation, OperationKind
from app.twin.wire import Request, Response
from app.twin.world import World

_PAST = {"create": "created", "list": "listed", "read": "read", "delete": "deleted", "action": "acted on"}
_MESSAGES = "message msg detail title description errormessage errordescription longmessage error reason".split()


class _PrefixedApi(Api):
    """Answers with and without the path in the spec's server URL."""

    def __init__(self, prefixes: list[str]) -> None:
        super().__init__()
        self.prefixes = prefixes

    def find(self, method: str, path: str) -> tuple[Operation, tuple[str, ...]] | None:
        path = _encoded(path)
        for prefix in (*self.prefixes, ""):
            if f"{path}/".startswith(f"{prefix}/") and (found := super().find(method, path[len(prefix) :])):
                return found
        return None


class ImportedProvider(Provider):
    name = "openapi"

    def __init__(self, title: str, resources: Resources) -> None:
        document = resources.schemas.document
        self.resources = resources
        self.fingerprint = Fingerprint(title)
        self.api = _PrefixedApi(_base_paths(document))
        self.routes: dict[str, ResourceRoute] = {}
        schemes = map(
            resources.schemas.follow, mapping(mapping(document.get("components")).get("securitySchemes")).values()
        )
        self.key_places = [(each.get("in"), str(each.get("name"))) for each in schemes if each.get("type") == "apiKey"]
        taken: Counter[str] = Counter()
        for route in resources.routes:
            self._add(route, taken)
        headers = {each.name.lower() for route in resources.routes for each in route.endpoint.located("header")}
        if header := next((name for name in sorted(headers) if "idempotency" in name), None):
            self.idempotency = Idempotency(header)
        errors = (
            schema
            for route in resources.routes
            for status, (_, schema) in route.endpoint.answers.items()
            if status.startswith(("4", "D")) and resources.schemas.properties(schema)
        )
        self.usual_error = next(errors, None)

    def _add(self, route: ResourceRoute, taken: Counter[str]) -> None:
        endpoint, noun = route.endpoint, route.collection.noun
        verb = endpoint.place[-1] if route.role == "action" else route.role
        things = ".".join(part for part in route.collection.place if part != VALUE and not re.match(r"v?\d", part))
        name = re.sub(r"[^\w.-]", "_", f"{things or noun}.{verb}")[-150:]
        taken[name] += 1
        route.name = name if taken[name] == 1 else f"{name}.{taken[name]}"
        self.routes[route.name] = route
        reads = endpoint.method in ("GET", "HEAD", "OPTIONS")
        kind: OperationKind = "list" if route.role == "list" else "read" if reads else "write"
        words = f"{noun} {_PAST.get(route.role, 'updated')}"
        self.api.add(
            Operation(endpoint.method, _encoded(endpoint.path), route.name, partial(self._serve, route), kind, words)
        )

    def _serve(self, route: ResourceRoute, w: World, params: Params, *values: str) -> Response:
        scheme, _, credentials = w.request.headers.get("authorization", "").partition(" ")
        own_id = basic_credentials(credentials)[0] if scheme.lower() == "basic" else ""
        return Call(w, self.resources, route, values, own_id).run(w.scratch["query"], w.scratch["body"])

    def new_settings(self, w: World) -> dict[str, str]:
        return {
            "api_key": f"key_test_{w.token(32)}",
            "webhook_secret": f"whsec_{w.token(32)}",
            "base_url": "https://api.example.com",
        }

    def authenticate(self, w: World, operation: Operation | None) -> None:
        request = w.request
        if operation and not self.routes[operation.name].endpoint.needs_key:
            return
        scheme, _, credentials = request.headers.get("authorization", "").strip().partition(" ")
        keys = [*basic_credentials(credentials)] if scheme.lower() == "basic" else [credentials.strip() or scheme]
        query = flat_form(request.query)
        for where, name in self.key_places:
            keys.append(str(query.get(name, "")) if where == "query" else request.headers.get(name.lower(), ""))
        if not any(keys):
            raise Refusal("no_key")
        if w.settings["api_key"] not in (key.rpartition(" ")[2] for key in keys):
            raise Refusal("bad_key")

    def decode(self, w: World, operation: Operation) -> Params:
        endpoint, schemas = self.routes[operation.name].endpoint, self.resources.schemas
        query, body = (
            requests.read_query(schemas, endpoint, w.request),
            requests.read_body(schemas, endpoint, w.request),
        )
        w.scratch.update(query=query, body=body)
        secret = {name for where, name in self.key_places if where == "query"}
        shown = {name: value for name, value in query.items() if name not in secret}
        return Params(shown | body if isinstance(body, dict) else body)

    def client_request(self, settings: dict[str, str], method: str, path: str, query: Json, body: Any) -> Request:
        found = self.api.find(method, path)
        headers, encoded = {"authorization": f"Bearer {settings['api_key']}"}, b""
        if body is not None:
            endpoint = self.routes[found[0].name].endpoint if found else None
            headers["content-type"], encoded = requests.encode_body(endpoint, body)
        return Request(method, path, requests.encode_query(query), headers, encoded, settings["base_url"])

    def explain(self, w: World, refusal: Refusal) -> ApiError:
        error, route = super().explain(w, refusal), self.routes.get(w.operation)
        if route is None:
            request = w.request
            return ApiError(404, "not_found", f"The spec has no operation {request.method} {request.path[:200]}.")
        answers = route.endpoint.answers
        if refusal.reason in ("missing", "invalid") and "422" in answers and "400" not in answers:
            error.status = 422
        return error

    def error_body(self, w: World, error: ApiError) -> Any:
        route, status, schemas = self.routes.get(w.operation), str(error.status), self.resources.schemas
        answers = route.endpoint.answers if route else {}
        declared = (answers[code][1] for code in (status, f"{status[0]}XX", "DEFAULT") if code in answers)
        node = next(declared, None) or self.usual_error
        if schemas.forms(node)[0].get("type") == "string":
            return error.message
        if schemas.properties(node):
            hints: Json = {name: [error.message] for name in _MESSAGES}
            hints |= {name: [error.code, error.status] for name in ("code", "errorcode", "type", "name")}
            hints |= {name: [error.status] for name in ("status", "statuscode", "httpstatus")}
            hints |= {name: [param] for name in ("param", "field") if (param := error.details.get("param"))}
            try:
                return Shaper(schemas, w.hex(8), w.now, hints=hints | {"success": [False], "ok": [False]}).shape(node)
            except Unshapeable:
                pass
        return {"error": {"code": error.code, "message": error.message}}


def _encoded(path: str) -> str:
    """One spelling for a path, whether a spec writes it out or a client percent-encodes it."""
    return re.sub(r"[^/{}]+", lambda part: quote(unquote(part[0]), safe=":@$!&'()*+,;="), path)


def _base_paths(document: Json) -> list[str]:
    paths = []
    for server in map(mapping, sequence(document.get("servers"))[:20]):
        url = str(server.get("url", ""))[:2000]
        for name, variable in list(mapping(server.get("variables")).items())[:20]:
            url = url.replace(f"{{{name}}}", str(mapping(variable).get("default", ""))[:200])[:2000]
        path = re.sub(r"^([^/]*:)?//[^/]*", "", url).strip("/")
        paths += [_encoded(f"/{path}")] if path else []
    return sorted(set(paths), key=len, reverse=True)
