"""The auth service under /auth/v1: sign-up, sessions, the signed-in user and the admin's view."""

import orjson
from jwt.algorithms import ECAlgorithm

from app.providers.supabase import users
from app.providers.supabase.base import api, session_token, signing_keys
from app.twin import passwords
from app.twin.objects import Json, Kind
from app.twin.params import Params, is_email
from app.twin.refusals import ApiError, not_modelled
from app.twin.wire import Response
from app.twin.world import World

REFRESH_TOKENS = Kind("refresh_token")
SESSIONS = Kind("session", index=("user",))


def open_session(w: World, user: Json) -> str:
    return w.add(SESSIONS, {"id": w.uuid(), "user": user["id"]})["id"]


def _session(w: World, user: Json, session_id: str | None = None) -> Json:
    claims = users.claims(w, user, w.wall(), session_id or open_session(w, user))
    return {
        "access_token": session_token(w, claims),
        "token_type": "bearer",
        "expires_in": users.SESSION_SECONDS,
        "expires_at": claims["exp"],
        "refresh_token": w.add(
            REFRESH_TOKENS, {"id": w.token(12), "user": user["id"], "session": claims["session_id"]}
        )["id"],
        "user": users.shown(user),
    }


def _fields(w: World, p: Params, user: Json, metadata: str) -> Json:
    fields = p.given("phone")
    if email := p.text("email"):
        if not is_email(email):
            raise ApiError(400, "validation_failed", "Unable to validate email address: invalid format")
        fields["email"] = email.lower()
    if password := p.text("password"):
        if len(password) < 6:
            raise ApiError(422, "weak_password", "Password should be at least 6 characters.")
        fields["encrypted_password"] = passwords.digest(w, password)
    if given := p.mapping(metadata):
        fields["raw_user_meta_data"] = (user.get("raw_user_meta_data") or {}) | given
    return fields


def _admin_fields(w: World, p: Params, user: Json) -> Json:
    _require_admin(w)
    fields = _fields(w, p, user, "user_metadata")
    if given := p.mapping("app_metadata"):
        fields["raw_app_meta_data"] = (user.get("raw_app_meta_data") or {}) | given
    return fields


def _require_admin(w: World) -> None:
    if w.scratch["claims"].get("role") != "service_role":
        raise ApiError(403, "not_admin", "User not allowed")


def _signed_in(w: World) -> Json:
    if "sub" not in w.scratch["claims"]:
        raise ApiError(403, "bad_jwt", "invalid claim: missing sub claim")
    if not (found := users.find(w, id=w.scratch["claims"]["sub"])):
        raise ApiError(403, "user_not_found", "User from sub claim in JWT does not exist")
    if w.removed(SESSIONS, w.scratch["claims"].get("session_id")):
        raise ApiError(403, "session_not_found", "Session from session_id claim in JWT does not exist")
    return found[0]


@api("POST /auth/v1/signup", "users.sign_up")
def sign_up(w: World, p: Params) -> Json:
    fields = _fields(w, p, {}, "data")
    if "email" in fields and users.find(w, email=fields["email"]):
        raise ApiError(422, "user_already_exists", "User already registered")
    return _session(w, users.create(w, **fields, is_anonymous=not (fields.get("email") or fields.get("phone"))))


@api("POST /auth/v1/token", "sessions.create")
def sign_in(w: World, p: Params) -> Json:
    grant = p.needed("grant_type")
    if grant == "refresh_token":
        refresh = w.get(REFRESH_TOKENS, p.needed("refresh_token"))
        if not refresh or w.removed(SESSIONS, refresh.get("session")):
            raise ApiError(400, "refresh_token_not_found", "Invalid Refresh Token: Refresh Token Not Found")
        return _session(w, users.need(w, refresh["user"]), refresh.get("session"))
    if grant != "password":
        raise not_modelled(f"signing in by {grant}")
    for user in users.find(w, email=p.needed("email").lower()):
        if user.get("encrypted_password") == passwords.digest(w, p.needed("password")):
            return _session(w, user)
    raise ApiError(400, "invalid_credentials", "Invalid login credentials")


@api("POST /auth/v1/logout", "sessions.delete", status=204)
def sign_out(w: World, p: Params) -> None:
    scope, own = p.text("scope", "global", among=("global", "local", "others")), w.scratch["claims"].get("session_id")
    for session in list(w.select(SESSIONS, {"user": _signed_in(w)["id"]})):
        if scope == "global" or (session["id"] == own) == (scope == "local"):
            w.remove(session)


@api("GET /auth/v1/user", "users.me")
def me(w: World, _: Params) -> Json:
    return users.shown(_signed_in(w))


@api("PUT /auth/v1/user", "users.update_own")
def update_me(w: World, p: Params) -> Json:
    user = _signed_in(w)
    return users.shown(users.change(w, user, **_fields(w, p, user, "data")))


@api("GET /auth/v1/.well-known/jwks.json", "keys.get", keyless=True)
def keys(w: World, _: Params) -> Json:

    usual = {"alg": "ES256", "use": "sig", "key_ops": ["verify"], "ext": True}
    public = {key_id: key.public_key() for key_id, key in signing_keys(w).items()}
    return {"keys": [usual | {"kid": kid, **ECAlgorithm.to_jwk(key, as_dict=True)} for kid, key in public.items()]}


@api("POST /auth/v1/admin/users", "users.create")
def create_user(w: World, p: Params) -> Json:
    return users.shown(users.create(w, **_admin_fields(w, p, {})))


@api("GET /auth/v1/admin/users", "users.list")
def list_users(w: World, p: Params) -> Response:
    _require_admin(w)
    everyone = users.find(w)
    page, size = p.integer("page", 1, least=1), p.integer("per_page", 50, least=1)
    last = max(1, -(-len(everyone) // size))
    links = {**({"next": page + 1} if page < last else {}), "last": last}
    headers = {
        "content-type": "application/json",
        "x-total-count": str(len(everyone)),
        "link": ", ".join(f'</admin/users?page={to}&per_page={size}>; rel="{name}"' for name, to in links.items()),
    }
    listed = [users.shown(user) for user in everyone[(page - 1) * size : page * size]]
    return Response(200, headers, orjson.dumps({"users": listed, "aud": "authenticated"}))


@api("GET /auth/v1/admin/users/{id}", "users.get")
def get_user(w: World, _: Params, user_id: str) -> Json:
    _require_admin(w)
    return users.shown(users.need(w, user_id))


@api("PUT /auth/v1/admin/users/{id}", "users.update")
def update_user(w: World, p: Params, user_id: str) -> Json:
    _require_admin(w)
    user = users.need(w, user_id)
    return users.shown(users.change(w, user, **_admin_fields(w, p, user)))


@api("DELETE /auth/v1/admin/users/{id}", "users.delete")
def delete_user(w: World, _: Params, user_id: str) -> Json:
    _require_admin(w)
    users.remove(w, users.need(w, user_id))
    return {}
