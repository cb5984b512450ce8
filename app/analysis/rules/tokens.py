"""Session tokens that are believed too easily."""

import re
from collections.abc import Iterator

from app.analysis.rules.suspicion import LIKELY, PLACE, SURE, App, Match, brief, rule
from app.analysis.syntax import effects
from app.analysis.syntax.node import Node, first

SIGNATURE, CLAIMS = "jwt_signature_unverified", "jwt_claims_unchecked"
_VERIFIES = (
    r"(jwt|jsonwebtoken)\.verify$|jwtVerify$|verifyToken$|verify_token$"
    r"|compactVerify$|authenticate_?Request$|validate_?Session$"
)
_PEEKS = r"(jwt|jsonwebtoken)\.decode$|decodeJwt$|jwt_?decode$|get_unverified_claims$"
_SIGNATURE_ONLY = (
    r"(crypto|subtle|jws|key|verifier|createVerify\(\)[\w.()]*)\.verify$|^verify$|compactVerify$|JWS\(\)\.decode$"
)
_TOPICS = {"exp": "expiry", "nbf": "early", "iss": "issuer", "aud": "audience"}


def verifications(app: App) -> list[Node]:
    decodes = [call for call in app.program.calls(r"jwt\.decode$") if call.python and not _switched_off(app, call)]
    return [
        *decodes,
        *(call for call in app.program.calls(_VERIFIES) if app.program.value(call.target).kind != "function"),
    ]


def _switched_off(app: App, call: Node) -> bool:
    return app.program.value(app.program.option(call, "verify(_signature)?").right).text == "False"


@rule(SIGNATURE, CLAIMS)
def decoded_not_verified(app: App) -> Iterator[Match]:
    checked = verifications(app)
    for call in app.program.all("call"):
        by_hand = call.is_call(r"JSON\.parse$|json\.loads$") and all(
            app.program.flows(call, sign) for sign in (r"split\(.\..", r"base64|atob|b64")
        )
        if (by_hand or call.is_call(_PEEKS)) and call not in checked:
            beside = any(each.function is call.function for each in checked) or call.function.says(r"verify\(")
            beside = beside and not call.up("if", "ternary") and not call.function.says(r"\bjku\b")
            summary = f"{brief(call)} reads the token's claims without checking who signed it."
            switch = app.program.option(call, "verify(_signature)?")
            yield Match(call, PLACE if beside and not call.up("catch") else SURE, summary, at=switch)


@rule(SIGNATURE)
def algorithm_left_to_the_token(app: App) -> Iterator[Match]:
    for call in verifications(app):
        allowed = app.program.value(app.program.option(call, "algorithms").right)
        mixed = allowed.says(r"\bnone\b") or (allowed.says("HS256") and allowed.says("RS256"))
        if mixed or allowed.says(r"\balg\b"):
            yield Match(allowed, SURE, f"With {brief(allowed)}, the token chooses how it is checked.")


@rule(CLAIMS)
def claim_check_switched_off(app: App) -> Iterator[Match]:
    for call in verifications(app):
        for claim, topic in _TOPICS.items():
            option = app.program.option(call, f"verify_{claim}")
            if option.right.text == "False":
                yield Match(option, PLACE if claim == "aud" else SURE, f"The `{claim}` claim is not checked.", topic)
        for name, topic in (("ignoreExpiration", "expiry"), ("ignoreNotBefore", "early")):
            if (option := app.program.option(call, name)) and option.right.text != "false":
                yield Match(option, SURE, f"`{name}` lets a token work outside its time.", topic)


@rule(CLAIMS)
def leeway_too_long(app: App) -> Iterator[Match]:
    for call in verifications(app):
        option = app.program.option(call, "leeway|clockTolerance|clock_?Skew\\w*")
        value = app.program.value(option.right)
        least = 60_000 if option.key.lower().endswith("ms") else 60
        digits = value.text.replace("_", "")
        if value.says(r"\*|\d ?(h|d|m)|days|hours|minutes|Infinity") or (digits.isdigit() and int(digits) >= least):
            yield Match(option, SURE, f"With {brief(option)}, a token works long after it expires.", "expiry")


@rule(CLAIMS)
def expiry_forgiven(app: App) -> Iterator[Match]:
    for call in verifications(app):
        for catch in effects.catches(effects.attempt_around(call)):
            if catch.says("expired") and (catch.body.calls(f"{_PEEKS}|{_VERIFIES}") or catch.body.says(r"\.payload\b")):
                yield Match(catch, SURE, "An expired token is caught here, and its claims are used anyway.", "expiry")


@rule(CLAIMS)
def origin_never_used(app: App) -> Iterator[Match]:
    for call in verifications(app) if not app.program.says(r"\bazp\b|authorized_?parties") else []:
        settings = [each.left for each in call.module.root.all("assign") if not each.function]
        unused = first(
            each for each in settings if each.says(r"origin|parties|frontend_?url") and not effects.uses(each)
        )
        named = re.search(r"\b[A-Z_]*(?:ORIGINS?|FRONTEND_URL|AUTHORIZED_PARTIES)\b", app.program.source.code)
        if name := unused.text or (named[0] if named and app.program.says("clerk") else ""):
            yield Match(call, SURE, f"`{name}` is set, but no token's `azp` is ever compared with it.", "party")


@rule(CLAIMS)
def times_unchecked(app: App) -> Iterator[Match]:
    for check in app.program.calls(_SIGNATURE_ONLY):
        for claims in check.function.calls(r"JSON\.parse$|json\.loads$|decodeJwt$")[-1:]:
            if app.program.flows(claims, "token|jwt") and not app.program.says(r"\bexp\b"):
                yield Match(claims, SURE, "The signature is checked by hand, and `exp` never is.", "expiry")


@rule(CLAIMS, SIGNATURE)
def addressee_unchecked(app: App) -> Iterator[Match]:
    for call in verifications(app):
        scopes = [call.function, *(each.function for each in app.program.callers(call.function))]
        if any(each.says(r"issuer|\biss\b|azp|parties|audience") for each in scopes) or app.program.option(
            call, "issuer"
        ):
            yield Match(call, PLACE, "The token is checked here.")
        else:
            by_sdk = call.is_call(r"Token$|Request$|Session$")
            yield Match(
                call, PLACE if by_sdk else LIKELY, "Neither the token's issuer nor its audience is checked.", "issuer"
            )


@rule(SIGNATURE)
def key_named_by_the_token(app: App) -> Iterator[Match]:
    for keys in app.program.calls(r"createRemoteJWKSet$|PyJWKClient$|^jwksClient$"):
        claimed = first(
            n
            for o in app.program.origins(keys)
            for n in o.all("member", "subscript", "call")
            if n.dotted.endswith((".iss", ".jku"))
        )
        if claimed and not keys.function.says(r"iss\W+\s*(!=|not in)"):
            yield Match(claimed, SURE, f"The keys are fetched from {brief(claimed)}, which the token's maker chooses.")
