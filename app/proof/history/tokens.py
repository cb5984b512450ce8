"""Histories in which a signed-in customer's token is not the usual one."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, get_args

import jwt

from app.proof import classes
from app.proof.history.candidates import Candidate, Depth
from app.proof.history.steps import USUAL_TOKEN, History, Present, Token, Trouble, Wait
from app.proof.tree import RunningTree
from app.twin.stories import Forgery, Identity

_STRANGER = "https://someone-else.example.com"
_PARTIES = {"iss": "issuer", "azp": "party", "aud": "audience"}
_FORGED = {
    "alg_none": "with the algorithm none",
    "wrong_key": "signed with another key",
    "unknown_key": "signed with an unknown key",
    "edited_payload": "whose payload was edited",
    "algorithm_confusion": "signed with the public key as a secret",
}
_KEYS_ARE_FORGOTTEN = 2 * 3600


def unusual_tokens(tree: RunningTree, start: History) -> Iterator[Candidate]:
    provider = tree.plan.identity or ""
    identity = tree.story(provider, Identity)
    near = start.then(Present(USUAL_TOKEN))

    def candidate(token: Token, depth: Depth = Depth.IF_TOUCHED) -> Candidate:
        pattern = (
            classes.REQUEST_FAILS
            if token.genuine
            else classes.TOKEN_SIGNATURE
            if token.forgery
            else classes.TOKEN_CLAIMS
        )
        return Candidate(start.then(Present(token)), (pattern,), depth, near)

    for forgery in get_args(Forgery):
        yield candidate(
            Token(_FORGED[forgery], forgery), Depth.ALWAYS if forgery == "edited_payload" else Depth.IF_TOUCHED
        )
    # An app that takes a token in two ways may check it in only one.
    for token in (Token(_FORGED["edited_payload"], "edited_payload"), _expired("a minute", 65)):
        yield candidate(replace(token, only_in="cookie"))
        yield candidate(replace(token, only_in="authorization"))
    for kind in ("unavailable", "refused"):
        blind = Present(Token(_FORGED["edited_payload"], "edited_payload"), Trouble(provider, kind))
        yield Candidate(
            start.then(Wait(_KEYS_ARE_FORGOTTEN), blind), (classes.TOKEN_SIGNATURE,), Depth.IF_TOUCHED, near
        )
    yield candidate(_expired("a minute", 65), Depth.ALWAYS)
    yield candidate(_expired("a month", 30 * 86400))
    yield candidate(
        Token("that was used while valid, and has expired", offsets=(("exp", 30),), kept_for=95, topic="expiry")
    )
    yield candidate(Token("that is not valid for another hour", offsets=(("nbf", 3600), ("exp", 3660)), topic="early"))
    genuine = tree.once("claims", lambda: _genuine_claims(tree, identity))
    for claim, topic in _PARTIES.items():
        yield candidate(Token(f"for another {topic}", claims=((claim, _STRANGER),), topic=topic))
        for form, value in _look_alikes(genuine.get(claim)).items():
            yield candidate(
                Token(f"whose {topic} only {form} as the app's own does", claims=((claim, value),), topic=topic)
            )
    for other in _listed_beside(tree, genuine.get("azp"))[-1:]:
        words = "for another of the origins that the app lists"
        yield candidate(Token(words, claims=(("azp", other),), genuine=True, topic="listed party"))
    for claim in identity.optional_claims:
        topic = _PARTIES.get(claim, claim)
        yield candidate(Token(f"that has no {claim}", claims=((claim, None),), genuine=True, topic=topic))


def _expired(words: str, age: int) -> Token:
    offsets = (("iat", -age - 60), ("nbf", -age - 65), ("exp", -age))
    return Token(f"that expired {words} ago", offsets=offsets, topic="expiry")


def _genuine_claims(tree: RunningTree, identity: Identity) -> dict[str, Any]:
    user = identity.sign_up(tree.new_subject().person)
    token = identity.token(user, at=tree.app.now(), claims=tree.plan.claims)
    return jwt.decode(token, options={"verify_signature": False})


def _listed_beside(tree: RunningTree, party: Any) -> list[str]:
    """Where one setting alone names the genuine party, the others in it."""
    settings = (text.replace("${ORIGIN}", tree.app.origin).split(",") for text in tree.variables.env.values())
    naming = [listed for listed in settings if party in listed]
    return [each.strip() for each in naming[0] if each != party] if len(naming) == 1 else []


def _look_alikes(genuine: Any) -> dict[str, str]:
    if not (isinstance(genuine, str) and (url := re.fullmatch(r"(https?://)([\w.-]+)(.*)", genuine))):
        return {}
    scheme, host, rest = url.groups()
    longer = f"{genuine}0" if re.fullmatch(r":\d+", rest) else f"{genuine}.example.net"
    return {"begins": longer, "ends": f"{scheme}not{host}{rest}"}
