"""Supabase's keys, and the error envelopes of its REST, auth and storage services."""

from typing import Any

import jwt
import orjson

from app.providers.supabase import FINGERPRINT, auth, rest, storage  # noqa: F401  (they register their operations)
from app.providers.supabase.base import api, key_role, signed, verified
from app.providers.supabase.stories import Users
from app.twin.objects import Json
from app.twin.params import Params, flat_form
from app.twin.provider import Provider
from app.twin.refusals import ApiError, Refusal
from app.twin.routes import Operation
from app.twin.stories import Identity
from app.twin.wire import Request
from app.twin.world import World

KEYS_ISSUED, KEYS_EXPIRE = 1_700_000_000, 4_000_000_000


class Supabase(Provider):
    name = "supabase"
    fingerprint = FINGERPRINT
    api = api
    stories = {Identity: Users}
    failures = (
        "server_error",
        "refused",
        "unavailable",
        "auth_failure",
        "forbidden",
        "lost_response",
        "timeout",
        "rate_limited",
    )
    errors = {
        "no_key": (401, None, "No API key found in request"),
        "bad_key": (401, None, "Invalid API key"),
        "rate_limited": (429, "over_request_rate_limit", "Request rate limit reached"),
        "forbidden": (403, "42501", "permission denied"),
        "unavailable": (503, "PGRST002", "Could not query the database for the schema cache. Retrying."),
        "malformed": (400, "PGRST102", "Empty or invalid json"),
    }
    differences = (
        "The REST interface needs the app's own database, so it answers only within a proof or `twinproof exec`.",
        "A sandbox signs tokens with the shared secret (HS256) until the story `identity.rotate_key`. A proof signs"
        " with ES256 unless the app holds that secret. Email addresses need no confirmation.",
        "Storage applies the policies on `storage.objects` that the app's migrations make. With none, any caller may"
        " do anything. Resumable uploads and image transformations are not modelled.",
        "Realtime, GraphQL, OAuth, magic links, aggregates and spread embeds are not modelled.",
    )

    def new_settings(self, w: World) -> dict[str, str]:
        reference, secret = w.hex(20), w.token(64)
        claims = {"iss": "supabase", "ref": reference, "iat": KEYS_ISSUED, "exp": KEYS_EXPIRE}
        return {
            "base_url": f"https://{reference}.supabase.co",
            "api_key": signed({**claims, "role": "service_role"}, secret),
            "publishable_key": signed({**claims, "role": "anon"}, secret),
            "jwt_secret": secret,
            "webhook_secret": f"whsec_{w.token(32)}",
        }

    def settings(self, w: World) -> dict[str, str]:
        issuer = f"{w.settings['base_url']}/auth/v1"
        keys = orjson.dumps(auth.keys(w, Params({}))).decode()
        return {"issuer": issuer, "jwks_url": f"{issuer}/.well-known/jwks.json", "jwks": keys} | w.settings

    def presented_key(self, request: Request) -> str | None:
        return request.headers.get("apikey") or super().presented_key(request)

    def authenticate(self, w: World, operation: Operation | None) -> None:
        key = self.presented_key(w.request)
        if not key:
            raise Refusal("no_key")
        if not (role := key_role(w, key)):
            raise Refusal("bad_key")
        bearer = w.request.headers.get("authorization", "").partition(" ")[2].strip()
        w.scratch["claims"] = self._claims(w, bearer) if bearer and bearer != key else {"role": role}

    def decode(self, w: World, operation: Operation) -> Params:
        return Params(flat_form(w.request.query)) if operation.name in storage.UPLOADS else super().decode(w, operation)

    def error_body(self, w: World, error: ApiError) -> Any:
        if w.request.path.startswith("/auth/"):
            return {"code": error.status, "error_code": error.code, "msg": error.message}
        details = error.details
        if w.request.path.startswith("/storage/"):
            said = {"statusCode": str(details.get("said", error.status)), "error": details.get("error") or error.code}
            return said | {"code": error.code, "message": error.message}
        return {
            "code": error.code,
            "details": details.get("detail"),
            "hint": details.get("hint"),
            "message": error.message,
        }

    def _claims(self, w: World, token: str) -> Json:
        try:
            return verified(w, token)
        except jwt.InvalidTokenError as error:
            if w.request.path.startswith("/auth/"):
                raise ApiError(403, "bad_jwt", f"invalid JWT: unable to parse or verify signature, {error}") from error
            if w.request.path.startswith("/storage/"):
                raise ApiError(400, "AccessDenied", str(error), said=403, error="Unauthorized") from error
            timing = isinstance(error, jwt.ExpiredSignatureError | jwt.ImmatureSignatureError)
            raise ApiError(401, "PGRST303" if timing else "PGRST301", str(error)) from error


PROVIDER = Supabase()
