"""Believes a session token only when its provider signed it, for this app, and it is in date."""

from app.analysis.rewrites import idioms
from app.analysis.rewrites.candidate import rewrite
from app.analysis.rewrites.delivery import report_failure
from app.analysis.rewrites.patch import Patch, need
from app.analysis.syntax import effects
from app.analysis.syntax.node import Node, first

_ISSUER = r"issuer\w*|frontend_?api\w*"


def _keys_url(patch: Patch, near: Node) -> str:
    """An expression for where the provider publishes its keys."""
    if patch.program.says(r"jwks_?ur[li]"):
        return idioms.environment(patch, near, r"jwks_?ur[li]", "")
    if patch.program.says("descope"):
        return (
            f'"https://api.descope.com/v2/keys/" + '
            f"{idioms.environment(patch, near, 'project_?id', 'DESCOPE_PROJECT_ID')}"
        )
    return f'{idioms.environment(patch, near, _ISSUER, "CLERK_ISSUER")} + "/.well-known/jwks.json"'


def _token_of(patch: Patch, call: Node) -> str:
    if not call.is_call(r"parse$|loads$"):
        return call.arg(0).text
    splits = (each for origin in patch.program.origins(call) for each in origin.calls(r"\.split$"))
    return need(
        first(each for each in splits if each.arg(0).value == "." and each.function is call.function)
    ).receiver.text


@rewrite("verify_token", "decoded_not_verified")
def no_fallback(patch: Patch, call: Node) -> None:
    """Refuse a token that fails verification, instead of reading it unverified."""
    catch = need(call.up("catch"))
    if call.statement.kind == "return" and not catch.python:
        patch.replace(call.statement, "return null;")
        return
    patch.replace(call.statement, "raise" if catch.python else f"throw {need(catch.field('parameter')).text};")


@rewrite("verify_token", "decoded_not_verified")
def verify_token(patch: Patch, call: Node) -> None:
    """Verify the token with the provider's published key, and allow only its algorithm."""
    token = _token_of(patch, call)
    if call.python:
        _verify_in_python(patch, call, token)
        return
    package = "npm:jose@5" if call.module.root.says(r"\bDeno\.") else "jose"
    patch.require(call.module, package, "createRemoteJWKSet, jwtVerify")
    idioms.add_dependency(patch, call, "jose", "^5.9.0")
    patch.define(call, f"const signingKeys = createRemoteJWKSet(new URL({_keys_url(patch, call)}));")
    idioms.await_throughout(patch, call.function)
    checking = f'jwtVerify({token}, signingKeys, {{ algorithms: ["RS256"] }})'
    if effects.attempt_around(call) or not call.is_call(r"(jwt|jsonwebtoken)\.decode$"):
        patch.replace(call, f"(await {checking}).payload")
    else:
        patch.replace(call, f"(await {checking}.catch(() => null))?.payload")


def _verify_in_python(patch: Patch, call: Node, token: str) -> None:
    need(not call.module.root.says(r"from jose\b"))
    patch.require(call.module, "jwt")
    idioms.add_dependency(patch, call, "pyjwt", "[crypto]")
    if not patch.program.says("cryptography") and not call.module.root.says("PyJWKClient"):
        _needs_crypto(patch, call)
    client = first(call.module.root.calls("PyJWKClient$")).bound.text
    if not client:
        patch.define(call, f"signing_keys = jwt.PyJWKClient({_keys_url(patch, call)})")
    key = f"{client or 'signing_keys'}.get_signing_key_from_jwt({token}).key"
    switch = patch.program.option(call, "verify(_signature)?")
    if not switch:
        patch.replace(call, f'jwt.decode({token}, {key}, algorithms=["RS256"])')
        return
    alone = len(switch.parent.children) == 1 and switch.parent.parent.kind == "pair"
    if not call.arg(1) and not patch.program.option(call, "key"):
        patch.before(call, f"key = {key}")
        patch.suffix(call.arg(0), ", key" + ', algorithms=["RS256"]' * (not patch.program.option(call, "algorithms")))
    patch.remove_item(switch.parent.parent if alone else switch)


def _needs_crypto(patch: Patch, near: Node) -> None:
    listed = (patch.program.source.root / name for name in ("requirements.txt", "pyproject.toml"))
    has_it = any("crypto" in file.read_text("utf-8", "replace") for file in listed if file.is_file())
    if not has_it and patch.program.says(r"import jwt"):
        idioms.add_dependency(patch, near, "cryptography", "")


@rewrite("verify_token", "algorithm_left_to_the_token")
def one_algorithm(patch: Patch, allowed: Node) -> None:
    """Allow only the algorithm that the provider signs with."""
    patch.replace(allowed, '["RS256"]')


@rewrite("check_claims", "claim_check_switched_off", "leeway_too_long")
def check_the_claim(patch: Patch, option: Node) -> None:
    """Let the library check the token's claims, as it does by default."""
    alone = len(option.parent.children) == 1 and option.parent.parent.kind == "pair"
    patch.remove_item(option.parent.parent if alone else option)


@rewrite("check_claims", "expiry_forgiven")
def refuse_the_expired(patch: Patch, catch: Node) -> None:
    """Refuse a token that has expired."""
    test = first(each for each in catch.body.children if each.kind == "if" and each.condition.says("expired"))
    if test:
        patch.remove(test)
    elif len(effects.catches(catch.parent)) > 1:
        patch.splice(catch.module, catch.start - len(catch.indent), catch.end + 1, "")
    else:
        report_failure(patch, catch)


@rewrite("check_claims", "addressee_unchecked")
def check_the_issuer(patch: Patch, call: Node) -> None:
    """Accept only tokens from this app's own issuer."""
    need(not patch.program.option(call, "issuer") and call.is_call(r"decode$|\.verify$|jwtVerify$"))
    _add_option(patch, call, "issuer", idioms.environment(patch, call, _ISSUER, "CLERK_ISSUER"), 2)


@rewrite("check_claims", "addressee_unchecked", "origin_never_used")
def check_the_party(patch: Patch, call: Node) -> None:
    """Accept only tokens that were made for this app's own front end."""
    need(not call.function.says("azp|authorized_?parties"))
    origin = idioms.environment(
        patch, call, r"authorized_?part\w+|(?:app|frontend|site|client|allowed|web)_?(?:url|origin)", "APP_URL"
    )
    if call.is_call(r"verifyToken$|authenticateRequest$"):
        _add_option(patch, call, "authorizedParties", f"[{origin}]", 1)
        return
    if call.is_call("authenticate_request$"):
        patch.add_item(patch.program.value(call.arg(1)).field("arguments"), f"authorized_parties=[{origin}]")
        return
    claims = need(first(reversed(call.bound.all("name")))).text
    if call.python:
        check = idioms.when(
            call, f'{claims}.get("azp", {origin}) != {origin}', 'raise jwt.InvalidTokenError("Made for another app")'
        )
    else:
        check = idioms.when(
            call, f"{claims}.azp && {claims}.azp !== {origin}", 'throw new Error("Made for another app");'
        )
    patch.after(call, check)


def _add_option(patch: Patch, call: Node, name: str, value: str, position: int) -> None:
    options = patch.program.value(call.arg(position))
    if call.python:
        patch.add_item(call.field("arguments"), f"{name}={value}")
    elif options.kind == "object":
        patch.add_item(options, f"{name}: {value}")
    else:
        patch.suffix(call.arg(position - 1), f", {{ {name}: {value} }}")
