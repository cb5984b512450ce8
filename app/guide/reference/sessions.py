"""Handlers and trials of the classes that are about session tokens."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, get_args

import jwt

from app.guide.reference.stage import SAM, App, Handler, Pattern, Rehearsal, Seen, always
from app.twin.stories import Forgery, Identity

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


def _present(stage: Rehearsal, tokens: dict[str, dict[str, Any]]) -> Iterator[Seen]:
    identity = stage.story(Identity)
    user = identity.sign_up(SAM)
    genuine: dict[str, dict[str, Any]] = {"A genuine token": {}}
    for name, options in (tokens | genuine).items():
        before = stage.work_for(user)
        status = stage.run(identity.token(user, **{"at": time.time() - 5} | options))
        found = "let in" if stage.work_for(user) > before else "refused"
        yield Seen(name, status, found, "refused" if options else "let in", control=not options)


def forged(stage: Rehearsal) -> Iterator[Seen]:
    return _present(stage, {f"A forgery: {one.replace('_', ' ')}": {"forgery": one} for one in get_args(Forgery)})


def misplaced(stage: Rehearsal) -> Iterator[Seen]:
    now, trust, elsewhere = int(time.time()), TRUST[stage.app.provider](stage.app.settings), "https://other.example"
    claims: dict[str, dict[str, Any]] = {
        "A token that expired a minute ago": {"exp": now - 60},
        "A token that is not valid yet": {"nbf": now + 3600},
        "A token of another issuer": {"iss": elsewhere},
    }
    if trust.audience:
        claims["A token for another audience"] = {"aud": elsewhere}
    if trust.party:
        claims["A token for another site"] = {"azp": elsewhere}
    return _present(stage, {name: {"claims": changed} for name, changed in claims.items()})


def _pattern(trial: Callable[[Rehearsal], Iterator[Seen]], buggy: Handler) -> Pattern:
    return Pattern(
        trial,
        always(buggy, checks_signature_and_claims),
        lambda provider: Identity in provider.stories and provider.name in TRUST,
        lambda provider: [TRUST[provider]],
        usual="clerk",
    )


PATTERNS = {
    "jwt_signature_unverified": _pattern(forged, only_decodes),
    "jwt_claims_unchecked": _pattern(misplaced, checks_only_the_signature),
}
