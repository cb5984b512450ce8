"""Verifies each event's signature, over its raw body, before anything else."""

import re

from app import providers
from app.repair.rewrites import configuration, frameworks, idioms, stripe
from app.repair.rewrites.bodies import raw_body
from app.repair.rewrites.candidate import rewrite
from app.repair.rewrites.patch import Patch, need, source_of, spelled
from app.repair.syntax import effects
from app.repair.syntax.hooks import OWN_VERIFIER, SVIX, Hook
from app.repair.syntax.node import NOTHING, Node, first

_SECRET = r"(?:hook|signing|endpoint|notifications?|svix)_?secret"


@rewrite("verify_signature", "no_verification")
def verify_signature(patch: Patch, place: Node, hook: Hook, stand_in: Node) -> None:
    """Verify the provider's signature over the raw body, and refuse whatever fails or has none."""
    handler = hook.handler
    if hook.provider == "twilio":
        condition = _twilio_refuses(patch, stand_in.function or handler)
        if stand_in:
            patch.replace(stand_in.condition, condition)
            return
        patch.before(
            _opening(handler),
            idioms.when(handler, condition, frameworks.refuse(patch, handler, 403, "Invalid signature")),
        )
        return
    body = raw_body(patch, hook)
    if read := first(each for each in handler.all("assign") if each.left.text == body):
        patch.after(read, _check(patch, hook, body))
    else:
        patch.before(_opening(handler), _check(patch, hook, body))


def _check(patch: Patch, hook: Hook, body: str) -> str:
    handler = hook.handler
    secret = configuration.environment(patch, handler, _SECRET, f"{hook.provider.upper()}_WEBHOOK_SECRET")
    refusal = frameworks.refuse(patch, handler, 400, "Invalid signature")
    if hook.provider in ("stripe", "surge", *SVIX):
        check, error = (
            _stripe_check(patch, handler, body, secret)
            if hook.provider == "stripe"
            else _svix_check(patch, handler, body, secret, "webhook" if hook.provider == "surge" else "svix")
        )
        if handler.python:
            return f"try:\n\t{check}\nexcept {error}:\n\t{refusal}"
        return f"try {{\n\t{check};\n}} catch {{\n\t{refusal}\n}}"
    need(hook.provider in ("paddle", "github", "descope"))
    header = frameworks.web(handler).header % providers.fingerprint(hook.provider).signature_headers[0]
    _define_is_signed(patch, handler, hook.provider, secret)
    signed = f"{spelled(handler, 'is_signed')}({body}, {header})"
    return idioms.when(handler, idioms.negation(handler, signed), refusal)


@rewrite("verify_signature", "refusal", "verification")
def replace_the_verifier(patch: Patch, check: Node, hook: Hook) -> None:
    """Replace the hand-written signature check with the provider's own scheme, over the raw body."""
    need(check.is_call(OWN_VERIFIER))
    tests = (
        each for each in hook.handler.all("if") if effects.reports_failure(each.body) and not each.field("alternative")
    )
    test = need(
        first(
            each
            for each in tests
            if any(patch.program.leads_to(o, [check]) for o in patch.program.origins(each.condition))
        )
    )
    if hook.provider == "twilio":
        patch.replace(test.condition, _twilio_refuses(patch, hook.handler))
    else:
        code = _check(patch, hook, raw_body(patch, hook))
        patch.replace(test, code)
        _remove_what_only_served(patch, test, code)


def _remove_what_only_served(patch: Patch, gone: Node, code: str) -> None:
    dead, root = [gone], gone.module.root
    declared = [each for each in root.all("assign", "function") if each.function in (gone.function, NOTHING)]
    for each in sorted(declared, key=lambda each: (not each.function, -each.start)):
        name = each.name if each.kind == "function" else each.left.text
        uses = [use for use in root.all("name") if use.text == name and use not in each.statement]
        needed = (
            name in code
            or (re.search(_SECRET + "|^secret", name + each.right.text, re.I) and not each.calls(OWN_VERIFIER))
            or each.statement.says("^export")
        )
        if (
            uses
            and not needed
            and each.statement not in dead
            and all(any(use in part for part in dead) for use in uses)
        ):
            dead.append(each.statement)
            patch.remove(each)


@rewrite("verify_signature", "check_switched_off")
def check_in_full(patch: Patch, option: Node) -> None:
    """Let the SDK check the signature as it does by default."""
    patch.remove_item(option)


def _opening(handler: Node) -> Node:
    return first(each for each in handler.body.children if each.child(0).kind != "string")


def _stripe_check(patch: Patch, handler: Node, body: str, secret: str) -> tuple[str, str]:
    given = f"({body}, {frameworks.web(handler).header % 'stripe-signature'}, {secret})"
    if handler.python:
        patch.require(handler.module, "stripe")
        configuration.add_dependency(patch, handler, "stripe", "")
        return f"stripe.Webhook.construct_event{given}", "(ValueError, stripe.SignatureVerificationError)"
    named = any(name.text == "stripe" for name in handler.module.root.all("name"))
    client = stripe.client_at(patch, _opening(handler)) or ("stripe" if named else "Stripe")
    as_a_type = first(each for each in handler.module.root.all("import") if each.says(r"^import type Stripe\b"))
    if client == "Stripe" and as_a_type:
        patch.sub(as_a_type, "type ", "")
    elif client == "Stripe" and not handler.module.root.says(r"(?-i:\bStripe\b)(?![-'\"/])"):
        patch.require(handler.module, "stripe", "Stripe")
        configuration.add_dependency(patch, handler, "stripe", ">=18")
    if handler.module.root.says(r"\bDeno\."):
        return f"await {client}.webhooks.constructEventAsync{given}", ""
    return f"{client}.webhooks.constructEvent{given}", ""


def _svix_check(patch: Patch, handler: Node, body: str, secret: str, prefix: str) -> tuple[str, str]:
    if handler.python:
        patch.require(handler.module, "svix.webhooks", "Webhook, WebhookVerificationError")
        configuration.add_dependency(patch, handler, "svix", "")
        return f"Webhook({secret}).verify({body}, dict(request.headers))", "(ValueError, WebhookVerificationError)"
    patch.require(handler.module, "npm:svix@1" if handler.module.root.says(r"\bDeno\.") else "svix", "Webhook")
    configuration.add_dependency(patch, handler, "svix", "^1.60.0")
    headers = "".join(
        f'\n\t\t"{prefix}-{name}": {frameworks.web(handler).header % f"{prefix}-{name}"},'
        for name in ("id", "timestamp", "signature")
    )
    return f"new Webhook({secret}).verify({body}, {{{headers}\n\t}})", ""


def _twilio_refuses(patch: Patch, function: Node) -> str:
    token = configuration.environment(patch, function, "auth_?token", "TWILIO_AUTH_TOKEN")
    framework = frameworks.web(function)
    signature = framework.header % "x-twilio-signature"
    if function.python:
        patch.require(function.module, "twilio.request_validator", "RequestValidator")
        configuration.add_dependency(patch, function, "twilio", "")
        url, form = {
            "request.body": ("request.build_absolute_uri()", "request.POST"),
            "request.get_data()": ("request.url", "request.form"),
        }.get(framework.body, ("str(request.url)", "await request.form()"))
        asks = f"not RequestValidator({token}).validate(\n\t{url}, {form}, {signature}\n)"
        return frameworks.from_the_request(patch, function, asks)
    need(framework.body.endswith(".body"))
    imported = function.module.root.says(r"import twilio\b|twilio = require\(.twilio.\)(?!\()")
    if not imported:
        patch.require(function.module, "twilio/lib/webhooks/webhooks.js", "validateRequest")
        configuration.add_dependency(patch, function, "twilio", "^5.0.0")
    request = function.parameters[0].variable
    url = f"`https://${{{request}.headers.host}}${{{request}.originalUrl}}`"
    return f'!{"twilio." * imported}validateRequest({token}, {signature} ?? "", {url}, {framework.body})'


def _define_is_signed(patch: Patch, handler: Node, provider: str, secret: str) -> None:
    paddle = provider == "paddle"
    if handler.python:
        for module in ("hashlib", "hmac", *(["time"] * paddle)):
            patch.require(handler.module, module)
        timed = (
            '\tparts = [part.partition("=")[::2] for part in header.split(";")]\n'
            '\tsent_at = dict(parts).get("ts", "")\n'
            "\tif not sent_at.isdecimal() or abs(time.time() - int(sent_at)) > 300:\n\t\treturn False\n"
        )
        signed = 'f"{sent_at}:".encode() + body' if paddle else "body"
        verdict = (
            'any(name == "h1" and hmac.compare_digest(value.encode(), digest.encode()) for name, value in parts)'
            if paddle
            else 'hmac.compare_digest(header.encode(), f"sha256={digest}".encode())'
        )
        if provider == "descope":
            patch.require(handler.module, "base64")
            verdict = "hmac.compare_digest(header.encode(), base64.b64encode(bytes.fromhex(digest)))"
        digest = f"\tdigest = hmac.new({secret}.encode(), {signed}, hashlib.sha256).hexdigest()\n"
        patch.define(
            handler, f"def is_signed(body: bytes, header: str) -> bool:\n{timed * paddle}{digest}\treturn {verdict}"
        )
        return
    patch.require(handler.module, "node:crypto", "createHmac, timingSafeEqual")
    parameters = 'body: string | Buffer, header = ""' if handler.module.typed else 'body, header = ""'
    timed = (
        "\tconst sentAt = Number(/ts=(\\d+)/.exec(header)?.[1]);\n"
        "\tif (!(Math.abs(Date.now() / 1000 - sentAt) <= 300)) return false;\n"
    )
    prefix = ".update(`${sentAt}:`)" * paddle
    shape, encoding = ("[A-Za-z0-9+/]{43}=", "base64") if provider == "descope" else ("[0-9a-f]{64}", "hex")
    patch.define(
        handler,
        f"function isSigned({parameters}) {{\n{timed * paddle}"
        f'\tconst digest = createHmac("sha256", {secret}){prefix}.update(body).digest();\n'
        f"\treturn (header.match(/{shape}/g) ?? []).some((given) "
        f'=> timingSafeEqual(Buffer.from(given, "{encoding}"), digest));\n}}',
    )


@rewrite("verify_signature", "optional_verification")
def always_verify(patch: Patch, test: Node, check: Node) -> None:
    """Verify every request, whether or not it brings a signature."""
    other = test.field("alternative")
    if check in test.condition:
        present, failed = test.condition.left.text, source_of(test.condition.right)
        patch.replace(test.condition, f"not {present} or {failed}" if test.python else f"!{present} || {failed}")
    elif test.kind == "ternary":
        patch.replace(test, source_of(check.wrapped))
    elif check in test:
        patch.unwrap(test, other.body or other.child(0)) if check in other else patch.unwrap(test, test.body)
    elif test.body.says(r"return true"):
        patch.sub(test.body, r"(?<=return )true", "False" if test.python else "false")
    else:
        patch.remove(test)


@rewrite("verify_signature", "failed_verification_ignored")
def refuse_on_failure(patch: Patch, place: Node) -> None:
    """Refuse a request whose signature is wrong."""
    if frameworks.answers(patch, place.function) or place.kind == "if":
        ending = frameworks.refuse(patch, place.function, 400, "Invalid signature")
    else:
        ending = "raise" if place.python else f"throw {need(place.field('parameter')).text};"
    if place.body.kind != "block":
        refuses = effects.reports_failure(place.body)
        patch.replace(
            place.body, f"return {place.body.text}" if refuses else f"{{\n\t{place.body.text}\n\t{ending}\n}}"
        )
        return
    if effects.reports_failure(place.body.child(-1)):
        raises = place.body.child(-1).says(r"^\w*(Exception|Error)\(")
        patch.prefix(place.body.child(-1), "raise " if raises else "return ")
        return
    fallbacks = [each for each in place.body.children if not effects.is_idle(each)]
    for statement in fallbacks[:-1]:
        patch.remove(statement)
    if fallbacks:
        patch.replace(fallbacks[-1], ending)
    else:
        patch.append(place.body, ending)


@rewrite("verify_signature", "verdict_unread")
def heed_the_verdict(patch: Patch, check: Node, promise: bool) -> None:
    """Wait for the signature check, and act on its answer."""
    if promise:
        frameworks.make_async(patch, check.function)
        patch.prefix(check, "await ")
        return
    refusal = frameworks.refuse(patch, check.function, 403, "Invalid signature")
    if check.bound:
        patch.after(check, idioms.when(check, idioms.negation(check, check.bound.text), refusal))
    else:
        patch.replace(check.statement, idioms.when(check, idioms.negation(check, source_of(check.wrapped)), refusal))


@rewrite("verify_signature", "stale_signature_accepted")
def refuse_stale(patch: Patch, check: Node) -> None:
    """Refuse a signature that is more than five minutes old."""
    parts = (
        part for origin in patch.program.origins(check.statement) for part in origin.all("name", "member", "subscript")
    )
    stamp = need(
        first(part for part in parts if part.says(r"(^|\W)(t|ts|\w*timestamp)\W*$") and part.function is check.function)
    )
    if check.python:
        patch.require(check.module, "time")
    old = (
        f"abs(time.time() - int({stamp.text})) > 300"
        if check.python
        else f"Math.abs(Date.now() / 1000 - Number({stamp.text})) > 300"
    )
    answers = not frameworks.is_handler(patch, check.function) and not check.function.all("throw")
    ending = (
        ("return False" if check.python else "return false;")
        if answers
        else frameworks.refuse(patch, check.function, 400, "Stale signature")
    )
    patch.before(check, idioms.when(check, old, ending))


@rewrite("signing_secret", "wrong_secret")
def signing_secret(patch: Patch, secret: Node, hook: Hook) -> None:
    """Verify with the endpoint's signing secret."""
    patch.replace(secret, configuration.environment(patch, secret, _SECRET, f"{hook.provider.upper()}_WEBHOOK_SECRET"))


@rewrite("verify_signature", "synchronous_verifier")
def asynchronous_verifier(patch: Patch, call: Node) -> None:
    """Use the SDK's asynchronous verifier, which works with this runtime's crypto."""
    patch.replace(call.target, f"{'await ' * (call.wrapped.kind != 'await')}{call.target.text}Async")
