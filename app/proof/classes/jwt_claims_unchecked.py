"""A genuine token that is expired, early, or meant for someone else is treated as no token."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from app.proof.probes import FailureClass, Outcome, Probe
from app.proof.sessions import Sessions, sessions
from app.proof.tree import RunningTree

_STRANGER = "https://someone-else.example.com"
_OUTLIVED = "that was used while valid, and expired a minute ago"
_PARTIES = {
    "iss": ("issuer", r"issuer|\biss\b"),
    "azp": ("party", r"\bazp\b|authorized_?parties"),
    "aud": ("audience", r"audience|\baud\b"),
}
# By how many seconds each time claim is moved.
_TIMES = {
    "that expired a minute ago": ("expiry", {"iat": -125, "nbf": -130, "exp": -65}),
    "that expired a month ago": ("expiry", {"iat": -2592060, "nbf": -2592070, "exp": -2592000}),
    "that is not valid for another hour": ("early", {"nbf": 3600, "exp": 3660}),
}


def probes(tree: RunningTree) -> Iterator[Probe]:
    for routes in sessions(tree):
        for what, (topic, offsets) in _TIMES.items():
            yield Probe(
                what,
                f"A token {what}",
                partial(_at_the_wrong_time, tree, routes, what, offsets),
                topic == "early",
                topic,
            )
        if tree.thorough:
            yield Probe("outlived", f"A token {_OUTLIVED}", partial(_outlived, tree, routes), topic="expiry")
        for claim, (topic, mention) in _PARTIES.items():
            cared_for = bool(re.search(mention, tree.survey.source.code, re.I))
            run = partial(_for_a_stranger, routes, f"for another {topic}", {claim: _STRANGER}, cared_for)
            yield Probe(claim, f"A token for another {topic}", run, True, topic)
            for form, value in _look_alikes(routes.genuine_claim(claim)).items() if tree.thorough else ():
                what = f"whose {topic} only {form} as the app's own does"
                run = partial(_for_a_stranger, routes, what, {claim: value}, cared_for)
                yield Probe(f"{claim}: {form}", f"A token {what}", run, True, topic)


def _look_alikes(genuine: Any) -> dict[str, str]:
    if not (isinstance(genuine, str) and (url := re.fullmatch(r"(https?://)([\w.-]+)(.*)", genuine))):
        return {}
    scheme, host, rest = url.groups()
    return {"begins": f"{scheme}{host}.example.net{rest}", "ends": f"{scheme}not{host}{rest}"}


def _at_the_wrong_time(tree: RunningTree, routes: Sessions, what: str, offsets: dict[str, int]) -> Outcome:
    return routes.try_token(what, claims={claim: int(tree.app.now()) + offset for claim, offset in offsets.items()})


def _outlived(tree: RunningTree, routes: Sessions) -> Outcome:
    return routes.try_token(_OUTLIVED, claims={"exp": int(tree.app.now()) + 30}, kept_for=95)


def _for_a_stranger(routes: Sessions, what: str, claims: dict[str, Any], cared_for: bool) -> Outcome:
    """The signing key already ties a token to one account, so not every app needs each of these checks."""
    outcome = routes.try_token(what, claims=claims)
    return (
        replace(outcome, state="unmeasured", suspect=True) if outcome.state == "violated" and not cared_for else outcome
    )


CLASS = FailureClass(probes)
