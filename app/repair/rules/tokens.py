"""Session tokens that are believed too easily."""

import re
from collections.abc import Iterator

from app.repair.rules.suspicion import LIKELY, PLACE, SURE, App, Match, brief, rule
from app.repair.syntax import effects
from app.repair.syntax.node import NOTHING, Node, first

SIGNATURE, CLAIMS = "jwt_signature_unverified", "jwt_claims_unchecked"
_VERIFIES = (
    r"(jwt|jsonwebtoken)\.verify$|jwtVerify$|verifyToken$|verify_token$"
    r"|compactVerify$|authenticate_?Request$|validate_?Session$"
)
_PEEKS = r"(jwt|jsonwebtoken)\.decode$|decodeJwt$|jwt_?decode$|get_unverified_claims$"
_SIGNATURE_ONLY = (
    r"(crypto|subtle|jws|key|verifier|createVerify\(\)[\w.()]*)\.verify$|^verify$|compactVerify$|JWS\(\)\.decode$"
)
_PARSES = r"JSON\.parse$|json\.loads$|decodeJwt$"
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
            beside = any(each.function is call.function for each in checked) or call.function.says(r"verify\(|hmac")
            beside = beside and not call.up("if", "ternary") and not call.function.says(r"\bjku\b")
            beside = beside or (by_hand and _only_decodes_for_a_check(app, call))
            summary = f"{brief(call)} reads the token's claims without checking who signed it."
            switch = app.program.option(call, "verify(_signature)?")
            yield Match(call, PLACE if beside and not call.up("catch") else SURE, summary, at=switch)


def _only_decodes_for_a_check(app: App, call: Node) -> bool:
    """It is a helper, and each function that uses it also checks the signature by hand."""
    users = [each for each in app.program.callers(call.function) if each.target.dotted != call.target.dotted]
    checks = app.program.calls(_SIGNATURE_ONLY)
    return bool(users) and all(app.program.leads_to(each.function, checks) for each in users)


@rule(SIGNATURE)
def check_chosen_by_the_token(app: App) -> Iterator[Match]:
    checks = [each for each in app.program.calls(_SIGNATURE_ONLY) if each.module.root.says(r"split\(.\..")]
    for check in [*checks, *verifications(app)]:
        scope = check.function if check.function.parent.kind != "pair" else check.module.root
        reads = [each for each in scope.all("name", "member", "subscript", "call") if _is_the_algorithm(each)]
        if any(_insists(app, each) for each in reads):
            continue
        for read in reads:
            asker = read.up("if", "ternary", "switch_statement", "match_statement")
            choice = asker if read in (asker.condition or asker.field("value", "subject")) else read.parent
            table = app.program.value(choice.receiver) if choice.kind in ("subscript", "call") else NOTHING
            lists = [app.program.value(name) for name in choice.condition.all("name")]
            words = [each for part in (choice, table, *lists) for each in part.all("string", "property_identifier")]
            weak = [each for each in words if re.fullmatch(r"none|HS\d+", each.value or each.text, re.I)]
            weak = [each for each in weak if not (each in choice.condition and _refuses(choice.body))]
            skipped = choice.kind == "if" and check in choice.body and not _refuses(choice.field("alternative"))
            skipped = skipped and not choice.body.all("return")
            if (choice is asker or table.kind == "object") and (weak or skipped):
                summary = f"The token's own {brief(read)} decides whether and how its signature is checked."
                yield Match(choice, SURE if skipped or check in checks else LIKELY, summary, read=read, weak=weak)
                break


def _is_the_algorithm(read: Node) -> bool:
    return bool(re.search(r"(^|\.)alg(orithm)?$", read.dotted)) and read.parent.kind != "member"


def _refuses(block: Node) -> bool:
    last = block.child(-1) if block.kind in ("block", "else_clause") else block
    return _refuses(last) if last.kind == "block" else is_refusal(last)


def is_refusal(statement: Node) -> bool:
    return statement.kind == "throw" or statement.says(r"^return (false|null|none)\W*$|^(return |abort).*\b40[13]\b")


def _insists(app: App, read: Node) -> bool:
    """The token is refused here unless its algorithm is the provider's."""
    test = read.up("if")
    allowed = app.program.value(read.parent.right)
    only = read.parent.operator in ("!=", "!==", "not in") and allowed.says("RS256") and not allowed.says(r"none|HS\d")
    return only and read in test.condition and _refuses(test.body)


@rule(SIGNATURE)
def unsigned_token_let_in(app: App) -> Iterator[Match]:
    for check in app.program.calls(_SIGNATURE_ONLY):
        for test in effects.guards(check) if check.module.root.says(r"split\(.\..") else []:
            both = test.condition.operator in ("and", "&&") and check in test.condition.right
            present = test.condition.left if both else test.condition
            around = test.kind == "if" and check in test.body and not test.field("alternative")
            around = around and all(map(is_refusal, test.body.all("return")))
            if present.kind == "name" and present.says("^sig") and (_refuses(test.body) if both else around):
                yield Match(test, SURE, "A token with no signature is never checked.", both=both)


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
        digits = (app.program.option(value, "seconds").right or value).text.replace("_", "")
        in_days = value.is_call("timedelta$") and value.arg(0).says("^[1-9]")
        long = in_days or value.says(r"\*|\d ?(h|d|m)|weeks|days|hours|minutes|Infinity")
        if long or (digits.isdigit() and int(digits) >= least):
            in_other_units = option.right.says(r"_(ms|millis\w*)$")
            summary = f"With {brief(option)}, a token works long after it expires."
            yield Match(option, SURE, summary, "expiry", at=option if in_other_units else value)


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
        helped = [each for each in check.function.all("call") if app.program.value(each.target).body.calls(_PARSES)]
        for claims in (check.function.calls(_PARSES) or helped)[-1:]:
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
            signings = list(app.program.calls(r"jwt\.(encode|sign)$"))
            is_own = any(each.arg(1).text == call.arg(1).text for each in signings)
            # The secret may be spelled otherwise where it signs. With no provider of sign-ins, the token is its own.
            is_own |= bool(signings) and not app.program.says(r"(?i)clerk|descope|supabase|jwks")
            yield Match(
                call,
                PLACE if by_sdk or is_own else LIKELY,
                "Neither the token's issuer nor its audience is checked.",
                "issuer",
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
