"""Descope's manners on the wire, and its stories."""

import base64
import hmac
from collections.abc import Mapping, Sequence
from typing import Any

import orjson

from app.providers.descope import FINGERPRINT, management, sessions
from app.twin import tokens
from app.twin.objects import Json
from app.twin.params import Params, json_body
from app.twin.provider import Provider, Story
from app.twin.refusals import ApiError, Refusal
from app.twin.routes import Operation
from app.twin.signing import ESCAPED, NOT_ASCII, SignedWebhooks
from app.twin.stories import Event, Forgery, Identity, Listings, Person, StoryError, Webhooks
from app.twin.wire import Request
from app.twin.world import World


def _profile(person: Person) -> Json:
    return {"email": person.email, "name": person.name, "phone": person.phone, "verifiedEmail": True}


class DescopeWebhooks(SignedWebhooks):
    signature_headers = ("x-descope-webhook-s256",)
    signs_time = False
    oddities = tuple(("0.data", {"browser": text}) for text in (ESCAPED, NOT_ASCII))

    def _delivery(self, event: Event, url: str, at: int, secrets: Sequence[str]) -> tuple[dict[str, str], bytes]:
        body = orjson.dumps(event.payload)
        signature = base64.b64encode(hmac.digest(secrets[-1].encode(), body, "sha256")).decode()
        return {"content-type": "application/json", "x-descope-webhook-s256": signature}, body

    def _stir(self) -> None:
        tenant = management.create_tenant(self.w, Params({"name": f"Trial {self.w.hex(6)}"}))
        management.delete_tenant(self.w, Params(tenant))


class DescopeIdentity(Story, Identity):
    cookie = "DS"
    shapes = ("plain", "no_name", "no_email")

    def sign_up(self, person: Person, shape: str = "plain") -> str:
        if shape not in self.shapes:
            raise StoryError(f"A Descope user can't be {shape}.")
        lacking: Json = {"no_name": {"name": None}, "no_email": {"email": None, "verifiedEmail": None}}
        login = person.phone if shape == "no_email" else person.email
        return management.new_user(self.w, login, Params(_profile(person) | lacking.get(shape, {})))["userId"]

    def rotate_key(self) -> None:
        tokens.rotate(self.w)

    def update(self, user_id: str, person: Person) -> None:
        management.patch(self.w, Params({"userId": user_id} | _profile(person)))

    def delete(self, user_id: str) -> None:
        management.delete(self.w, Params({"userId": user_id}))

    def token(
        self, user_id: str, *, at: float, claims: Mapping[str, Any] | None = None, forgery: Forgery | None = None
    ) -> str:
        w = self.w
        if w.lenient and not (management.lookup(w, user_id) or w.removed(management.USERS, user_id)):
            with w.quietly():
                management.new_user(w, f"{user_id}@example.com", Params({}), user_id=user_id)
        user = management.named(w, Params({"userId": user_id}))
        return tokens.sign(w, sessions.key_id(w), sessions.claims(w, user, at) | dict(claims or {}), forgery)


class DescopeListings(Story, Listings):
    largest_page = management.LARGEST_PAGE

    def fill(self, request: Request, count: int, *, varied: bool = False) -> list[str]:
        w, found = self.w, management.api.find(request.method, request.path)
        if not found or found[0].name != "users.search":
            raise StoryError(f"The twin can't fill {request.method} {request.path}.")
        p = Params(json_body(request.body or b"{}"))
        shared = {"roleNames": p.texts("roleNames"), "userTenants": [{"tenantId": one} for one in p.texts("tenantIds")]}
        shared |= {"customAttributes": p.mapping("customAttributes"), "name": p.text("text", "Sam Rivera")}
        addresses = [f"user-{w.hex(8)}@example.com" for _ in range(count)]
        with w.quietly():
            return [
                management.new_user(w, one, Params({"email": one} | shared), *p.texts("statuses")[:1])["userId"]
                for one in addresses
            ]


class Descope(Provider):
    name = "descope"
    fingerprint = FINGERPRINT
    api = management.api
    time_step = 0.002
    stories = {Webhooks: DescopeWebhooks, Identity: DescopeIdentity, Listings: DescopeListings}
    errors = {
        "no_key": (401, "E011007", "Missing or invalid authorization header"),
        "bad_key": (401, "E011008", "Invalid project id or management key"),
        "rate_limited": (429, "E130429", "Exceeded the allowed number of requests. Please wait a while and try again."),
        "forbidden": (403, "E011008", "The management key lacks the permission for this call"),
        "rejected": (400, "E011003", "Request is invalid"),
        "unavailable": (503, "E010009", "Service unavailable"),
        "server_error": (500, "E010009", "Internal server error"),
        "bad_gateway": (502, "E010009", "Bad gateway"),
        "malformed": (400, "E011001", ""),
        "missing": (400, "E011002", ""),
        "invalid": (400, "E011003", ""),
    }
    differences = (
        "Checked against the SDKs only. Error codes other than those that the SDKs name are the twin's best match.",
        "Flows, OAuth, SSO, passkeys, access keys and permissions are not modelled. Any role name is accepted.",
        "Tokens come in the body, never as cookies, and carry real time. Codes and links are read back as sent"
        " mail or SMS.",
        "Each audit webhook holds one entry and is not retried, as Descope publishes no schedule.",
        "Calls under `/v1/auth` carry no secret, so they need the sandbox's own URL.",
    )

    def new_settings(self, w: World) -> dict[str, str]:
        project = f"P2{w.token(26)}"
        secrets = {"api_key": f"K2{w.token(69)}", "webhook_secret": w.token(32)}
        return secrets | {"account_id": project, "issuer": project, "base_url": "https://api.descope.com"}

    def settings(self, w: World) -> dict[str, str]:
        jwks_url = f"{w.settings['base_url']}/{w.settings['account_id']}/.well-known/jwks.json"
        return {"jwks_url": jwks_url, "jwt_key": tokens.public_pem(w)} | w.settings

    def presented_key(self, request: Request) -> str | None:
        parts = (super().presented_key(request) or "").split(":")
        return parts[1] if len(parts) > 1 else None

    def authenticate(self, w: World, operation: Operation | None) -> None:
        project = (super().presented_key(w.request) or "").partition(":")[0]
        if not project:
            raise Refusal("no_key")
        if not w.lenient and project != w.settings["account_id"]:
            raise Refusal("bad_key")
        if "/mgmt/" in w.request.path:
            super().authenticate(w, operation)

    def client_request(self, settings: dict[str, str], method: str, path: str, query: Json, body: Any) -> Request:
        key = f"{settings['account_id']}:{settings['api_key']}" if "/mgmt/" in path else settings["account_id"]
        return super().client_request(settings | {"api_key": key}, method, path, query, body)

    def main_id(self, result: Any) -> str | None:
        return result["user"]["userId"] if isinstance(result, dict) and "user" in result else super().main_id(result)

    def error_body(self, w: World, error: ApiError) -> Any:
        return {
            "errorCode": error.code,
            "errorDescription": error.message,
            "errorMessage": error.message,
            "message": error.message,
        }


PROVIDER = Descope()
