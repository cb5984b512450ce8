"""Believes a session token only when its provider signed it, for this app, and it is in date."""

import re
from collections.abc import Callable

from app.repair.rewrites import configuration, frameworks, idioms, sharing
from app.repair.rewrites.candidate import rewrite
from app.repair.rewrites.delivery import report_failure
from app.repair.rewrites.patch import Patch, need, source_of
from app.repair.rules.tokens import is_refusal
from app.repair.syntax import effects
from app.repair.syntax.node import NOTHING, Node, first

_ISSUER = r"issuer\w*|frontend_?api\w*"


def _keys_url(patch: Patch, near: Node) -> str:
    """An expression for where the provider publishes its keys."""
    if patch.program.says(r"jwks_?ur[li]"):
        return configuration.environment(patch, near, r"jwks_?ur[li]", "")
    if patch.program.says("descope"):
        return (
            f'"https://api.descope.com/v2/keys/" + '
            f"{configuration.environment(patch, near, 'project_?id', 'DESCOPE_PROJECT_ID')}"
        )
    return f'{configuration.environment(patch, near, _ISSUER, "CLERK_ISSUER")} + "/.well-known/jwks.json"'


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
    if catch.python and len(effects.catches(catch.parent)) == 1 == len(catch.body.children):
        patch.unwrap(catch.parent, catch.parent.body)
        return
    if call.statement.kind == "return" and not catch.python:
        patch.replace(call.statement, "return null;")
        return
    patch.replace(call.statement, "raise" if catch.python else f"throw {need(catch.field('parameter')).text};")


@rewrite("verify_token", "decoded_not_verified")
def ask_supabase(patch: Patch, call: Node) -> None:
    """Have Supabase check the token before it is read."""
    makers = (each for each in patch.program.all("call") if each.is_call(r"\b(createClient|create_client)$"))
    made = need(
        first(
            each
            for each in makers
            if each.module.root.says("supabase") and each.bound.kind == "name" and not each.says("redis")
        )
    )
    need(not made.function or made.function is call.function)
    client, token = made.bound.text, _token_of(patch, call)
    sharing.share(patch, client, made.module, call.module)
    if call.python:
        patch.before(call, f"{client}.auth.get_user({token})  # Raises unless Supabase signed it.")
        return
    frameworks.await_throughout(patch, call.function)
    direct = frameworks.is_handler(patch, call.function) and not effects.attempt_around(call)
    ending = (
        frameworks.refuse(patch, call.function, 401, "Invalid token") if direct else 'throw new Error("Invalid token");'
    )
    patch.before(call, idioms.when(call, f"(await {client}.auth.getUser({token})).error", ending))


@rewrite("verify_token", "decoded_not_verified")
def verify_token(patch: Patch, call: Node) -> None:
    """Verify the token with the provider's published key, and allow only its algorithm."""
    token = _token_of(patch, call)
    if call.python:
        _verify_in_python(patch, call, token)
        return
    package = "npm:jose@5" if call.module.root.says(r"\bDeno\.") else "jose"
    patch.require(call.module, package, "createRemoteJWKSet, jwtVerify")
    configuration.add_dependency(patch, call, "jose", "^5.9.0")
    patch.define(call, f"const signingKeys = createRemoteJWKSet(new URL({_keys_url(patch, call)}));")
    frameworks.await_throughout(patch, call.function)
    checking = f'jwtVerify({token}, signingKeys, {{ algorithms: ["RS256"] }})'
    if patch.program.option(call, "complete"):
        patch.replace(call, f"(await {checking}.catch(() => null))")
    elif effects.attempt_around(call) or not call.is_call(r"(jwt|jsonwebtoken)\.decode$"):
        patch.replace(call, f"(await {checking}).payload")
    else:
        patch.replace(call, f"(await {checking}.catch(() => null))?.payload")


def _verify_in_python(patch: Patch, call: Node, token: str) -> None:
    if call.module.root.says(r"from jose\b"):
        _verify_with_python_jose(patch, call, token)
        return
    patch.require(call.module, "jwt")
    configuration.add_dependency(patch, call, "pyjwt", "[crypto]")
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


def _verify_with_python_jose(patch: Patch, call: Node, token: str) -> None:
    patch.require(call.module, "json")
    patch.require(call.module, "functools", "cache")
    patch.require(call.module, "urllib.request", "urlopen")
    patch.define(
        call,
        f"@cache\ndef signing_keys():\n\twith urlopen({_keys_url(patch, call)}, timeout=10) as answer:\n"
        "\t\treturn json.load(answer)",
    )
    kept = "".join(f", {each.text}" for each in call.args if each.key in ("issuer", "audience"))
    lenient = ', options={"verify_aud": False}' * ("audience" not in kept)
    patch.replace(call, f'jwt.decode({token}, signing_keys(), algorithms=["RS256"]{kept}{lenient})')


@rewrite("verify_token", "key_named_by_the_token")
def own_keys(patch: Patch, claimed: Node) -> None:
    """Fetch the keys from the app's own issuer."""
    own = (
        _keys_url(patch, claimed)
        if claimed.dotted.endswith("jku")
        else configuration.environment(patch, claimed, _ISSUER, "CLERK_ISSUER")
    )
    patch.replace(claimed, own)


def _with_the_claims(patch: Patch, call: Node, check: Callable[[str, str], str], complaint: str) -> None:
    """Add a check where the claims are first in hand. It is given their name, and the statement that refuses them."""
    ending = f'raise jwt.InvalidTokenError("{complaint}")' if call.python else f'throw new Error("{complaint}");'
    if call.python and not call.module.root.says(r"(?m)^import jwt"):
        ending = f'raise {"JWTError" if call.module.root.says("JWTError") else "ValueError"}("{complaint}")'
    callback = call.arg(-1) if call.arg(-1).kind == "function" else NOTHING
    refusals = [each for each in (callback or call.function).all("if") if effects.exits(each.body)]
    if refusals and (callback or not effects.attempt_around(call)):
        last = refusals[0].body.child(-1) if refusals[0].body.kind == "block" else refusals[0].body
        ending = source_of(last) if callback or last.kind == "return" or call.python else ending
    if callback:
        need(len(callback.parameters) == 2)
        patch.after(need(refusals)[0], check(callback.parameters[1].variable, ending))
    elif call.bound.kind == "name" or call.bound.says(r"^\{ payload\b"):
        patch.after(call, check(call.bound.all("name")[-1].text, ending))
    else:
        jose = call.is_call("jwtVerify$")
        held = (
            f"const {{ payload: claims }} = {source_of(call.wrapped)};"
            if jose
            else idioms.let(call, "claims", source_of(call.wrapped))
        )
        patch.before(call, f"{held}\n{check('claims', ending)}")
        need(not jose or call.wrapped.parent.key == "payload")
        patch.replace(call.wrapped.parent if jose else call.wrapped, "claims")


@rewrite("check_claims", "times_unchecked")
def check_the_times(patch: Patch, call: Node) -> None:
    """Refuse a token outside its lifetime."""
    if call.python:
        patch.require(call.module, "time")
    outside = (
        'not {0}.get("nbf", 0) - 5 <= time.time() <= {0}.get("exp", 0) + 5'
        if call.python
        else "!({0}.exp + 5 > Date.now() / 1000) || {0}.nbf - 5 > Date.now() / 1000"
    )
    _with_the_claims(
        patch, call, lambda claims, ending: idioms.when(call, outside.format(claims), ending), "Outside its lifetime"
    )


def _needs_crypto(patch: Patch, near: Node) -> None:
    listed = (patch.program.source.root / name for name in ("requirements.txt", "pyproject.toml"))
    has_it = any("crypto" in file.read_text("utf-8", "replace") for file in listed if file.is_file())
    if not has_it and patch.program.says(r"import jwt"):
        configuration.add_dependency(patch, near, "cryptography", "")


@rewrite("verify_token", "algorithm_left_to_the_token")
def one_algorithm(patch: Patch, allowed: Node) -> None:
    """Allow only the algorithm that the provider signs with."""
    patch.replace(allowed, '["RS256"]')


@rewrite("verify_token", "check_chosen_by_the_token")
def drop_weak_algorithms(patch: Patch, choice: Node, weak: list[Node]) -> None:
    """Take out the branches for algorithms that the provider never signs with."""
    for word in need(weak):
        branch = word.parent if word.parent.kind == "pair" else word.up("case")
        need(branch and (branch.kind == "pair" or effects.exits(branch)) and word not in branch.body)
        need(branch.line != branch.parent.line or branch.python)
        following = need(first(each for each in branch.parent.children if each.start > branch.start))
        patch.splice(branch.module, branch.start, following.start, "")


@rewrite("verify_token", "check_chosen_by_the_token")
def insist_on_the_algorithm(patch: Patch, choice: Node, read: Node) -> None:
    """Refuse a token unless it names the algorithm that the provider signs with."""
    own = [each for each in choice.function.all("return", "throw") if each.function is choice.function]
    refusal = first(each for each in own if is_refusal(each) and not each.up("catch"))
    if refusal:
        ending = source_of(refusal)
        if refusal.kind == "throw" and (message := first(refusal.all("string"))):
            ending = ending.replace(message.text, '"Unexpected algorithm"')
    elif any(each.calls("verify$") for each in own):
        ending = "return False" if choice.python else "return false;"
    else:
        ending = frameworks.refuse(patch, choice.function, 401, "Unexpected algorithm")
    patch.before(choice, idioms.when(choice, idioms.equals(choice, read.text, '"RS256"', negated=True), ending))
    always = choice.condition is read.parent and read.parent.operator in ("==", "===") and read.parent.says("RS256")
    if choice.raw == "if_statement" and always:
        patch.unwrap(choice, choice.body)


@rewrite("verify_token", "unsigned_token_let_in")
def check_every_token(patch: Patch, test: Node, both: bool) -> None:
    """Check the signature even when the token brings none."""
    if both:
        patch.replace(test.condition, source_of(test.condition.right))
    else:
        patch.unwrap(test, test.body)


@rewrite("check_claims", "leeway_too_long")
def leeway_in_seconds(patch: Patch, option: Node) -> None:
    """Give the leeway in seconds; `timedelta` takes a bare number for days."""
    value = patch.program.value(option.right)
    need(value.is_call("timedelta$") and len(value.args) == 1 and value.arg(0))
    patch.replace(value.arg(0), "seconds=5")


@rewrite("check_claims", "claim_check_switched_off", "leeway_too_long")
def check_the_claim(patch: Patch, option: Node) -> None:
    """Let the library check the token's claims, as it does by default."""
    alone = len(option.parent.children) == 1 and option.parent.parent.kind == "pair"
    if (option.key.startswith("verify_") and not alone) or option.parent.bound:
        patch.replace(
            option.right, "True" if option.key.startswith("verify_") else "5" if "ignore" not in option.key else "false"
        )
    else:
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
    _add_option(patch, call, "issuer", configuration.environment(patch, call, _ISSUER, "CLERK_ISSUER"), 2)


@rewrite("check_claims", "addressee_unchecked", "origin_never_used")
def check_the_party(patch: Patch, call: Node) -> None:
    """Accept only tokens that were made for this app's own front end."""
    need(not call.function.says("azp|authorized_?parties"))
    origin = configuration.environment(
        patch, call, r"authorized_?part\w+|origins?|(?:app|frontend|site|client|web)_?url", "APP_URL"
    )
    listed = patch.program.says(rf"{re.escape(origin)}\s*=[^\n]*(split\(|= ?\[)")
    parties = origin if listed else f'{origin}.split(",")' if re.search(r"(?i)s\W*$", origin) else f"[{origin}]"
    if call.is_call(r"verifyToken$|authenticateRequest$"):
        _add_option(patch, call, "authorizedParties", parties, 1)
        return
    if call.is_call("authenticate_request$|verify_token$"):
        patch.add_item(patch.program.value(call.arg(1)).field("arguments"), f"authorized_parties={parties}")
        return

    def check(claims: str, ending: str) -> str:
        if call.python:
            other = f"!= {origin}" if parties.startswith("[") else f"not in {parties}"
            return idioms.when(call, f'"azp" in {claims} and {claims}["azp"] {other}', ending)
        other = (
            f"{claims}.azp !== {origin}" if parties.startswith("[") else f"!{parties}.includes(String({claims}.azp))"
        )
        return idioms.when(call, f"{claims}.azp && {other}", ending)

    _with_the_claims(patch, call, check, "Made for another app")


def _add_option(patch: Patch, call: Node, name: str, value: str, position: int) -> None:
    options = patch.program.value(call.arg(position))
    if call.python:
        patch.add_item(call.field("arguments"), f"{name}={value}")
    elif options.kind == "object":
        patch.add_item(options, f"{name}: {value}")
    else:
        patch.suffix(call.arg(position - 1), f", {{ {name}: {value} }}")
