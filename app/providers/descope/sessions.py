"""Signing in by one-time code, magic link or password, and the tokens that follow."""

from app.providers.descope import management
from app.providers.descope.management import USERS, api, audit
from app.twin import passwords, sms, tokens
from app.twin.objects import Json, Kind, public
from app.twin.pages import with_query
from app.twin.params import Params, is_email
from app.twin.refusals import ApiError
from app.twin.timing import DAY, MINUTE, iso
from app.twin.world import World

CHALLENGES = Kind("challenge", index=("login",), internal=True)
REFRESHES = Kind("refresh_token", index=("user",))

SESSION_LASTS = 10 * MINUTE
REFRESH_LASTS = 28 * DAY
CODE_LASTS = 3 * MINUTE
MOST_TRIES = 5


def key_id(w: World) -> str:
    return "SK" + w.settings["account_id"][1:]


def claims(w: World, user: Json, at: float, method: str = "email") -> Json:
    tenants = {one["tenantId"]: {"roles": one["roleNames"], "permissions": []} for one in user["userTenants"]}
    times = {"iat": int(at), "exp": int(at) + SESSION_LASTS, "rexp": iso(at + REFRESH_LASTS, "seconds")}
    rights = {"roles": user["roleNames"] or None, "tenants": tenants or None}
    return {"amr": [method], "drn": "DS", "iss": w.settings["issuer"], "sub": user["userId"]} | times | rights


def _session(w: World, user: Json, method: str, *, first: bool = False) -> Json:
    if user["status"] == "disabled":
        raise ApiError(401, "E071001", "User is disabled")
    management.change(w, user, lambda: user.update(status="enabled"))
    refresh = w.add(REFRESHES, {"id": w.token(24), "user": user["userId"], "method": method})
    session = claims(w, user, w.wall(), method)
    lasting = {"drn": "DSR", "jti": refresh["id"], "exp": session["iat"] + REFRESH_LASTS, "rexp": None}
    audit(w, "LoginSucceed", user, method=method)
    jwts = {
        "sessionJwt": tokens.sign(w, key_id(w), session),
        "refreshJwt": tokens.sign(w, key_id(w), session | lasting),
    }
    return jwts | {
        "cookieDomain": "",
        "cookiePath": "/",
        "user": public(user),
        "firstSeen": first,
        "sessionExpiration": session["exp"],
    }


def _challenge(w: World, p: Params, channel: str, action: str, secret: str) -> Json:
    login = p.needed("loginId")
    user, details = management.lookup(w, login), p.mapping("user", {})
    if user and action == "signup":
        raise ApiError(400, "E062107", "User already exists")
    if not user and action == "signin":
        raise ApiError(400, "E062108", "User not found")
    field = "email" if channel == "email" else "phone"
    to = (user or details).get(field) or login
    if not (is_email(to) if channel == "email" else sms.e164(to)):
        raise p.invalid("loginId", f"must be, or come with, a valid {field}")
    for earlier in list(w.select(CHALLENGES, {"login": login.lower()})):
        w.remove(earlier)
    fields = {"login": login.lower(), "details": details | {field: to}, "to": to, "channel": channel, "secret": secret}
    return w.add(
        CHALLENGES,
        fields | {"id": secret if len(secret) > 6 else w.token(24), "until": w.clock + CODE_LASTS, "tries": 0},
    )


def _send(w: World, challenge: Json, text: str) -> Json:
    to, by_mail = challenge["to"], challenge["channel"] == "email"
    w.post(w.uuid(), "email" if by_mail else "sms", "Descope", [to], subject="Sign in" if by_mail else None, text=text)
    return {"maskedEmail": f"{to[0]}***@{to.partition('@')[2]}"} if by_mail else {"maskedPhone": f"*******{to[-4:]}"}


def _pass(w: World, challenge: Json) -> Json:
    w.remove(challenge)
    known = management.lookup(w, challenge["login"])
    verified = {"verifiedEmail" if challenge["channel"] == "email" else "verifiedPhone": True}
    user = known or management.new_user(w, challenge["login"], Params(challenge["details"] | verified))
    management.change(w, user, lambda: user.update(verified))
    return _session(w, user, challenge["channel"], first=not known)


def _declare(action: str) -> None:
    name = action.replace("-", "_")

    @api(f"POST /v1/auth/otp/{action}/{{channel}}", f"otp.{name}", noun="one-time codes sent")
    def send_code(w: World, p: Params, channel: str) -> Json:
        challenge = _challenge(w, p, channel, action, w.digits(6))
        w.changed[challenge["id"]] = None
        return _send(w, challenge, f"Your code is {challenge['secret']}")

    @api(f"POST /v1/auth/magiclink/{action}/{{channel}}", f"magic_links.{name}", noun="magic links sent")
    def send_link(w: World, p: Params, channel: str) -> Json:
        challenge = _challenge(w, p, channel, action, w.hex(64))
        w.changed[challenge["id"]] = None
        return _send(w, challenge, with_query(p.text("URI") or p.text("redirectUrl", ""), {"t": challenge["secret"]}))


for _action in ("signup", "signin", "signup-in"):
    _declare(_action)


@api("POST /v1/mgmt/tests/generate/otp", "otp.generate_for_test_user", noun="test codes generated")
def generate_code(w: World, p: Params) -> Json:
    if not management.named(w, p)["test"]:
        raise ApiError(400, "E112102", "Test user not found")
    return {
        "loginId": p.needed("loginId"),
        "code": _challenge(w, p, p.text("deliveryMethod", "email"), "signin", w.digits(6))["secret"],
    }


@api("POST /v1/auth/otp/verify/{channel}", "otp.verify", noun="sign-ins")
def verify_code(w: World, p: Params, channel: str) -> Json:
    challenge = w.first(CHALLENGES, login=p.needed("loginId").lower())
    if challenge and challenge["tries"] >= MOST_TRIES:
        raise ApiError(401, "E061103", "Max attempts exceeded for one-time code")
    if challenge and challenge["until"] < w.clock:
        raise ApiError(401, "E061104", "One-time code expired")
    if not challenge or challenge["secret"] != p.needed("code"):
        if challenge:
            w.save(challenge, tries=challenge["tries"] + 1)
        raise ApiError(401, "E061102", "One-time code is invalid", commits=True)
    return _pass(w, challenge)


@api("POST /v1/auth/magiclink/verify", "magic_links.verify", noun="sign-ins")
def verify_link(w: World, p: Params) -> Json:
    challenge = w.get(CHALLENGES, p.needed("token"))
    if not challenge or challenge["secret"] != challenge["id"] or challenge["until"] < w.clock:
        raise ApiError(401, "E062504", "Token expired or was already used")
    return _pass(w, challenge)


@api("POST /v1/auth/password/signup", "passwords.signup", noun="sign-ups")
def sign_up(w: World, p: Params) -> Json:
    if len(p.needed("password")) < 8:
        raise ApiError(400, "E062904", "Password does not satisfy the policy")
    user = management.new_user(w, p.needed("loginId"), Params(p.mapping("user", {}) | p.given("password")))
    return _session(w, user, "pwd", first=True)


@api("POST /v1/auth/password/signin", "passwords.signin", noun="sign-ins")
def sign_in(w: World, p: Params) -> Json:
    user = management.lookup(w, p.needed("loginId"))
    if not user or user.get("_password") != passwords.digest(w, p.needed("password")):
        audit(w, "LoginFailed", user, method="pwd")
        raise ApiError(401, "E062903", "Password signin failed", commits=True)
    return _session(w, user, "pwd")


def _refresh(w: World) -> tuple[Json, Json]:
    """The refresh token that follows the project id in the Authorization header, and its user."""
    presented = tokens.verified(w, w.provider.presented_key(w.request) or "") or {}
    refresh, user = w.get(REFRESHES, presented.get("jti")), w.get(USERS, presented.get("sub"))
    if not refresh or not user or user["status"] == "disabled":
        raise ApiError(401, "E064002", "Invalid or expired refresh token")
    return refresh, user


@api("POST /v1/auth/refresh", "sessions.refresh", kind="read")
def refresh_session(w: World, p: Params) -> Json:
    refresh, user = _refresh(w)
    session = claims(w, user, w.wall(), refresh["method"])
    return {"sessionJwt": tokens.sign(w, key_id(w), session), "refreshJwt": "", "sessionExpiration": session["exp"]}


@api("GET /v1/auth/me", "sessions.me")
def me(w: World, p: Params) -> Json:
    return public(_refresh(w)[1])


@api("POST /v1/auth/logout", "sessions.logout", noun="sign-outs")
def log_out(w: World, p: Params) -> Json:
    w.remove(_refresh(w)[0])
    return {}


@api("POST /v1/auth/logoutall", "sessions.logout_all", noun="sign-outs")
@api("POST /v1/mgmt/user/logout", "users.logout", noun="sign-outs")
def log_out_everywhere(w: World, p: Params) -> Json:
    user = management.named(w, p) if "/mgmt/" in w.request.path else _refresh(w)[1]
    for refresh in list(w.select(REFRESHES, {"user": user["userId"]})):
        w.remove(refresh)
    return {}


@api("GET /v2/keys/{project_id}", "keys.get", keyless=True)
@api("GET /{project_id}/.well-known/jwks.json", "keys.get", keyless=True)
def keys(w: World, p: Params, project_id: str) -> Json:
    if not w.lenient and project_id != w.settings["account_id"]:
        raise ApiError(400, "E071005", "Project not found")
    return tokens.jwks(w, key_id(w))
