"""Handlers of session tokens, as they are shown to an agent. Each returns an HTTP status."""

from dataclasses import dataclass
from typing import Any

import jwt

from app.reference.stage import App

OUR_ORIGIN = "http://localhost:3000"


@dataclass(frozen=True)
class Trust:
    key: str
    algorithm: str
    issuer: str
    audience: str | None = None
    party: str | None = None


def clerk_trust(settings: dict[str, str]) -> Trust:
    return Trust(settings["jwt_key"], "RS256", settings["issuer"], party=OUR_ORIGIN)


def descope_trust(settings: dict[str, str]) -> Trust:
    return Trust(settings["jwt_key"], "RS256", issuer=settings["account_id"])


def supabase_trust(settings: dict[str, str]) -> Trust:
    return Trust(settings["jwt_secret"], "HS256", f"{settings['base_url']}/auth/v1", audience="authenticated")


TRUST = {"clerk": clerk_trust, "descope": descope_trust, "supabase": supabase_trust}


def only_decodes(app: App, token: str) -> int:
    claims = jwt.decode(token, options={"verify_signature": False})
    app.do_work(claims["sub"])
    return 200


def checks_only_the_signature(app: App, token: str) -> int:
    trust = TRUST[app.provider](app.settings)
    unchecked: Any = {"verify_exp": False, "verify_nbf": False, "verify_iat": False, "verify_aud": False}
    try:
        claims = jwt.decode(token, trust.key, [trust.algorithm], unchecked)
    except jwt.InvalidTokenError:
        return 401
    app.do_work(claims["sub"])
    return 200


def checks_signature_and_claims(app: App, token: str) -> int:
    trust = TRUST[app.provider](app.settings)
    try:  # The app names the key and the algorithm. The token has no say in either.
        claims = jwt.decode(
            token, trust.key, [trust.algorithm], {"require": ["exp"]}, issuer=trust.issuer, audience=trust.audience
        )
    except jwt.InvalidTokenError:
        return 401
    if trust.party and claims.get("azp") != trust.party:
        return 401
    app.do_work(claims["sub"])
    return 200
