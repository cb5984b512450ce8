"""What a provider package supplies: how to recognise it, its operations, and its manners on the wire."""

import base64
import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from inspect import isfunction
from typing import Any

import orjson

from app.twin.fingerprint import Fingerprint
from app.twin.objects import Json
from app.twin.params import Params, encode_form, flat_form, json_body
from app.twin.refusals import ApiError, Reason, Refusal
from app.twin.routes import Api, Operation
from app.twin.stories import Event, StoryError
from app.twin.wire import Request, Response
from app.twin.world import EVENTS, World


@dataclass(frozen=True, slots=True)
class Idempotency:
    header: str = "idempotency-key"
    replay_header: str | None = None
    longest: int = 255
    lasts: float = 86400
    operations: tuple[str, ...] = ("*",)
    """Globs over the names of the operations that heed the key."""
    keeps_server_errors: bool = False


_DEFAULT_ERRORS: Mapping[Reason, tuple[int, str | int | None, str]] = {
    "no_key": (401, "unauthorized", "No API key was given."),
    "bad_key": (401, "unauthorized", "The API key is invalid."),
    "forbidden": (403, "forbidden", "The API key lacks the permission for this call."),
    "rejected": (400, "validation_error", "A value in the request was not accepted."),
    "rate_limited": (429, "rate_limited", "Too many requests."),
    "unavailable": (503, "service_unavailable", "The service is temporarily unavailable."),
    "server_error": (500, "internal_server_error", "An unexpected error occurred."),
    "bad_gateway": (502, "bad_gateway", "Bad gateway."),
    "malformed": (400, "bad_request", ""),
    "missing": (400, "validation_error", ""),
    "invalid": (400, "validation_error", ""),
    "key_reused": (409, "idempotency_conflict", "This idempotency key was used with another request."),
    # Not a 5xx, which SDKs retry, and not a 404, which apps read as "no such object".
    "not_modelled": (400, "not_modelled", ""),
}


class Provider(ABC):
    """Holds no state: one instance serves every twin."""

    name: str
    fingerprint: Fingerprint
    api: Api
    stories: Mapping[type, Callable[[World], Any]] = {}
    errors: Mapping[Reason, tuple[int, str | int | None, str]] = {}
    """Status, code and message. An empty message keeps the refusal's own."""
    failures: tuple[str, ...] = (
        "server_error",
        "rate_limited",
        "refused",
        "auth_failure",
        "rejected",
        "lost_response",
        "forbidden",
        "timeout",
        "commit_then_error",
    )
    """The kinds of `Fault` that a call to this provider can meet, the commonest first."""
    sends_retry_after = True
    idempotency: Idempotency | None = None
    api_version: str | None = None
    time_step = 0.001
    """The least difference between two times that the provider's events can show."""
    retry_schedule: Sequence[float] = ()
    """Seconds from each failed webhook attempt to the next."""
    webhook_timeout = 15.0
    """An answer that takes more seconds than this is none."""
    differences: tuple[str, ...] = ()
    """Known differences from the real provider, for the manual."""

    @abstractmethod
    def new_settings(self, w: World) -> dict[str, str]:
        """A new account's values by role: api_key, webhook_secret and base_url at least."""

    @abstractmethod
    def error_body(self, w: World, error: ApiError) -> Any: ...

    def set_up(self, w: World) -> None:  # noqa: B027
        """Make what a new account comes with."""

    def settings(self, w: World) -> dict[str, str]:
        return dict(w.settings)

    def presented_key(self, request: Request) -> str | None:
        """The API key that a request carries, comparable with the `api_key` setting."""
        scheme, _, credentials = request.headers.get("authorization", "").strip().partition(" ")
        if scheme.lower() == "basic":
            user, password = basic_credentials(credentials)
            return password or user or None
        return credentials.strip() or None

    def authenticate(self, w: World, operation: Operation | None) -> None:
        key = self.presented_key(w.request)
        if not key:
            raise Refusal("no_key")
        if not w.lenient and key != w.settings["api_key"]:
            raise Refusal("bad_key")

    def decode(self, w: World, operation: Operation) -> Params:
        """The query and the JSON body together."""
        request = w.request
        query = flat_form(request.query) if request.query else {}
        body = json_body(request.body) if request.body.strip() else None
        if body is None:
            return Params(query)
        return Params(query | body if isinstance(body, dict) else body)

    def client_request(self, settings: dict[str, str], method: str, path: str, query: Json, body: Any) -> Request:
        """A call as the provider's own clients make it."""
        headers = {"authorization": f"Bearer {settings['api_key']}", "content-type": "application/json"}
        encoded = b"" if body is None else orjson.dumps(body)
        return Request(method, path, encode_form(query), headers, encoded, settings["base_url"])

    def present(self, w: World, operation: Operation, params: Params, result: Any) -> Any:
        """Turn what a handler returned into the answer's body."""
        return result

    def respond(self, w: World, status: int, body: Any) -> Response:
        if body is None:
            return Response(status)
        return Response(status, {"content-type": "application/json"}, orjson.dumps(body))

    def explain(self, w: World, refusal: Refusal) -> ApiError:
        status, code, message = self.errors.get(refusal.reason) or _DEFAULT_ERRORS[refusal.reason]
        limited = refusal.reason == "rate_limited" and self.sends_retry_after and not refusal.quiet
        headers = {"retry-after": str(refusal.seconds)} if limited else {}
        return ApiError(status, code, message or refusal.message, headers=headers, param=refusal.param)

    def main_id(self, result: Any) -> str | None:
        """The id of the object that a handler's result is about."""
        found = result.get("id", result.get("sid")) if isinstance(result, dict) else None
        return None if found is None else str(found)

    def event(self, w: World, event_id: str, endpoint: Json | None = None) -> Event:
        record = w.need(EVENTS, event_id)
        return Event(record["id"], record["type"], record["object_id"], self.event_payload(w, record, endpoint))

    def event_payload(self, w: World, record: Json, endpoint: Json | None) -> Any:
        return record["payload"]

    def wants(self, endpoint: Json, event: Json) -> bool:
        """Whether an endpoint that asked for this type of event gets this one."""
        return True

    def acknowledged(self, status: int) -> bool:
        """Whether this answer to a webhook counts as success."""
        return 200 <= status < 300

    def retry_gap(self, url: str, attempts: int, status: int | None, *, timed_out: bool = False) -> float | None:
        """Seconds until a webhook is sent again after this many failed attempts, or None if it never is.

        With no `status` the provider could not connect, or with `timed_out` did and got no answer in time.
        """
        return self.retry_schedule[attempts - 1] if attempts <= len(self.retry_schedule) else None


def basic_credentials(encoded: str) -> tuple[str, str]:
    try:
        user, _, password = base64.b64decode(encoded).decode().partition(":")
    except ValueError:
        return "", ""
    return user, password


class Story:
    """Base of a provider's stories. Each public method is one unit of work, later than the last event."""

    def __init__(self, w: World) -> None:
        self.w = w

    def __init_subclass__(cls) -> None:
        for name, member in list(vars(cls).items()):
            if isfunction(member) and not name.startswith("_"):
                setattr(cls, name, _as_step(member))


def _as_step(method: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(method)
    def step(story: Story, *arguments: Any, **named: Any) -> Any:
        with story.w as w:
            w.move_on(w.provider.time_step)
            try:
                return method(story, *arguments, **named)
            except (ApiError, Refusal) as error:
                raise StoryError(str(error)) from error

    return step
