"""Sessions, their tokens, and the keys that verify them."""

from app.providers.clerk import base
from app.providers.clerk.base import ORGANIZATIONS, SESSIONS, USERS, api, find
from app.twin import tokens
from app.twin.objects import Json, public
from app.twin.params import Params
from app.twin.refusals import ApiError
from app.twin.stories import Forgery
from app.twin.timing import DAY
from app.twin.world import World

TOKEN_LASTS = 60
USUAL_ORIGIN = "http://localhost:3000"


def claims(w: World, session: Json, at: float, lasts: int = TOKEN_LASTS) -> Json:
    times = {"iat": int(at), "nbf": int(at) - 10, "exp": int(at) + lasts}
    found = {
        "azp": USUAL_ORIGIN,
        "fva": [0, -1],
        "iss": w.settings["issuer"],
        "sid": session["id"],
        "sub": session["user_id"],
    }
    if member := w.first(
        base.MEMBERSHIPS, _user=session["user_id"], _organization=session["last_active_organization_id"]
    ):
        slug = w.need(ORGANIZATIONS, member["_organization"])["slug"]
        found["o"] = {"id": member["_organization"], "rol": member["role"].removeprefix("org:"), "slg": slug}
    return found | times | {"sts": "active", "v": 2}


def sign(w: World, payload: Json, forgery: Forgery | None = None) -> str:
    # Clerk's Node SDK takes a token for a session's only if its header has this category.
    return tokens.sign(w, w.settings["account_id"], payload, forgery, cat="cl_B7d4PD111AAA")


def _tell(w: World, event: str, session: Json) -> Json:
    base.emit(w, f"session.{event}", session | {"user": public(w.need(USERS, session["user_id"]))})
    return session


@api("POST /v1/sessions", "sessions.create")
def create(w: World, p: Params) -> Json:
    user, now = find(w, USERS, p.needed("user_id")), base.milliseconds(w)
    if user["banned"] or user["locked"]:
        raise ApiError(400, "user_banned" if user["banned"] else "user_locked", "This user can't sign in.")
    w.save(user, last_sign_in_at=now, last_active_at=now)
    times = {"last_active_at": now, "expire_at": now + 7 * DAY * 1000, "abandon_at": now + 30 * DAY * 1000}
    fields = {"user_id": user["id"], "client_id": f"client_2{w.token(26)}", "status": "active", "actor": None}
    session = base.resource(
        w, "session", "sess", last_active_organization_id=p.text("active_organization_id"), **fields, **times
    )
    w.schedule(w.now + 7 * DAY, "expire", session_id=session["id"])
    return _tell(w, "created", w.add(SESSIONS, session))


@api.timer("expire")
def _expire(w: World, session_id: str) -> None:
    session = w.need(SESSIONS, session_id)
    if session["status"] == "active":
        w.save(session, status="expired")


@api("GET /v1/sessions/{id}", "sessions.get")
def get(w: World, p: Params, session_id: str) -> Json:
    return find(w, SESSIONS, session_id)


@api("GET /v1/sessions", "sessions.list")
def list_sessions(w: World, p: Params) -> Json | list[Json]:
    if not p.text("client_id"):
        p.require("user_id")
    found = base.counted(w, p, SESSIONS, p.given("user_id", "client_id", "status"))
    return found if p.flag("paginated") else found["data"]


@api("POST /v1/sessions/{id}/revoke", "sessions.revoke")
def revoke(w: World, p: Params, session_id: str) -> Json:
    session = find(w, SESSIONS, session_id)
    return _tell(w, "revoked", w.save(session, status="revoked")) if session["status"] == "active" else session


@api("POST /v1/sessions/{id}/tokens", "sessions.create_token", kind="read")
def create_token(w: World, p: Params, session_id: str) -> Json:
    session = find(w, SESSIONS, session_id)
    if session["status"] != "active":
        raise ApiError(
            401, "authentication_invalid", "Unable to authenticate the request, you need to supply an active session"
        )
    lasts = p.integer("expires_in_seconds", TOKEN_LASTS, least=30, most=315_360_000)
    return {"object": "token", "jwt": sign(w, claims(w, session, w.wall(), lasts))}


@api("GET /v1/jwks", "jwks.get")
@api("GET /.well-known/jwks.json", "jwks.get_public", keyless=True)
def jwks(w: World, p: Params) -> Json:
    return tokens.jwks(w, w.settings["account_id"])
