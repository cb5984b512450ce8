"""Forged events get in, or genuine ones don't."""

from collections.abc import Iterator

from app.repair.rules.suspicion import LIKELY, PLACE, SURE, App, Match, brief, rule
from app.repair.syntax import effects
from app.repair.syntax.hooks import OWN_VERIFIER, SVIX, Hook
from app.repair.syntax.node import NOTHING, Node, first

FORGED, REJECTED = "webhook_signature_unverified", "webhook_genuine_rejected"
RAW_BODY = r"raw_?body|\.text\(\)|arrayBuffer|\.body\(\)|get_data\(|request\.(data|body)\b"
_ANSWERS_A_BOOLEAN = r"validate\w*$|isSignatureValid$|verifier(\(\))?\.verify$|timingSafeEqual$|compare_digest$"
_SERIALISES = r"JSON\.stringify$|json\.dumps$|model_dump_json$"


@rule(FORGED)
def no_verification(app: App) -> Iterator[Match]:
    for hook in app.hooks:
        if hook.verifiers:
            continue
        stand_in = first(test for test in hook.all("if") if _stands_in(app, test))
        parse = first(hook.handler.calls(r"json(\.loads|\.parse)?$|construct_from$"))
        refetches = hook.says(r"\.retrieve\(")
        summary = f"Nothing checks that a request to {hook.route.path} was signed by {hook.provider.capitalize()}."
        yield Match(
            stand_in or parse or hook.handler, LIKELY if refetches else SURE, summary, hook=hook, stand_in=stand_in
        )


def _stands_in(app: App, test: Node) -> bool:
    """A check of something that anyone can send."""
    origins = app.program.origins(test.condition)[:3]
    return effects.reports_failure(test.body) and any(o.says(r"signature|AccountSid|user.agent") for o in origins)


@rule(FORGED)
def optional_verification(app: App) -> Iterator[Match]:
    for hook in app.hooks:
        for check in _checks(hook):
            for test in effects.guards(check):
                on_presence = any(
                    o.says("signature|secret|environ|process\\.env") for o in app.program.origins(test.condition)[:4]
                )
                other = test.field("alternative")
                if not on_presence or test.condition.says(r"len\(|length|abs\("):
                    continue
                if check in test.condition:
                    skips = test.condition.operator in ("and", "&&") and effects.reports_failure(test.body)
                elif check in test:
                    skips = not effects.reports_failure(test.body if check in other else other)
                else:
                    skips = bool(test.body.all("return")) and not effects.reports_failure(test.body)
                    skips = skips and not test.body.says(r"return\s*(false|none|null|;|$|\{\W*\w+\W+false)")
                if skips:
                    summary = f"Whether the signature is checked depends on {brief(test.condition)}."
                    yield Match(test, SURE, summary, hook=hook, check=check)


def _checks(hook: Hook) -> list[Node]:
    """The verifiers, and the calls of the helpers that hold them."""
    helpers = [call for each in hook.verifiers for call in hook.program.callers(each.function)]
    return [*hook.verifiers, *(call for call in helpers if any(call in part for part in hook.parts))]


@rule(FORGED)
def failed_verification_ignored(app: App) -> Iterator[Match]:
    for hook in app.hooks:
        for check in _checks(hook):
            for catch in effects.catches(effects.attempt_around(check)):
                parses = any(not each.discarded for each in catch.body.calls(r"json(\.loads|\.parse)?$"))
                falls_back = parses or catch.body.says(r"=\s*req\w*\.body")
                carries_on = not effects.exits(catch.body) or (falls_back and not effects.reports_failure(catch.body))
                is_last = not catch.parent.onward[1:] and not falls_back
                skips_the_work = is_last and effects.does_work(app.program, catch.parent.body)
                if carries_on and not skips_the_work and not catch.body.says(r"=\s*false|continue"):
                    yield Match(catch, SURE, "The handler carries on after the signature check fails.", hook=hook)
            test = check.up("if") or first(use.up("if") for use in effects.uses(check.bound))
            if (
                (check in test.condition or check.bound)
                and test.condition.says(r"^(!|not )")
                and not (effects.exits(test.body) or test.field("alternative") or test.body.calls(r"\.throw$"))
            ):
                yield Match(test, SURE, "The handler carries on after a wrong signature.", hook=hook)


@rule(FORGED)
def check_switched_off(app: App) -> Iterator[Match]:
    for hook in app.hooks:
        for check in hook.verifiers:
            option = app.program.option(check, "validate|tolerance") or (
                check.arg(3) if check.is_call("construct") else NOTHING
            )
            value = app.program.value(option.right or option)
            if value.says(r"^(false|None|Infinity|[\d_]{5,})$|\*|MAX_SAFE") or (value.python and value.text == "0"):
                yield Match(option, SURE, f"{brief(option)} switches part of the signature check off.")


@rule(FORGED)
def verdict_unread(app: App) -> Iterator[Match]:
    for hook in app.hooks:
        for check in _checks(hook):
            called = app.program.value(check.target)
            of_an_sdk = called.kind != "function" and check.is_call(r"Async$|unmarshal$|isSignatureValid$")
            promise = of_an_sdk or called.is_async
            boolean = check.is_call(_ANSWERS_A_BOOLEAN) or any(
                r.calls(_ANSWERS_A_BOOLEAN) for r in called.all("return")
            )
            boolean = boolean and not (hook.provider in SVIX and check.is_call(r"\.verify$"))  # Svix's throws.
            if (
                promise
                and check.up("await").bare is not check
                and check.wrapped.parent.kind not in ("return", "member")
            ):
                yield Match(
                    check,
                    SURE,
                    f"{brief(check)} is not awaited, so its verdict is never seen.",
                    hook=hook,
                    promise=True,
                )
            elif boolean and (check.discarded or (check.bound and not effects.uses(check.bound))):
                yield Match(check, SURE, f"The answer of {brief(check)} is thrown away.", hook=hook, promise=False)


@rule(FORGED)
def stale_signature_accepted(app: App) -> Iterator[Match]:
    for hook in app.hooks:
        for check in hook.verifiers if hook.provider not in ("github", "twilio", "descope") else []:
            if check.is_call(OWN_VERIFIER) and not hook.says(r"Date\.now|time\(\)|\.now\("):
                summary = "The signed time is never compared with the clock, so a captured request works for ever."
                yield Match(check, LIKELY, summary, hook=hook)


@rule(FORGED)
def verification(app: App) -> Iterator[Match]:
    for hook in app.hooks:
        yield Match(first(hook.verifiers), PLACE, "The signature is checked here.", hook=hook)


@rule(REJECTED)
def parsed_before_verifying(app: App) -> Iterator[Match]:
    for hook in app.hooks:
        mount = mount_of(app, hook)
        for parser in app.program.calls(r"(express|bodyParser)\.json$"):
            use = parser.statement
            earlier = use.module is mount.module and use.start < mount.start and parser.parent.parent.is_call(r"\.use$")
            earlier = earlier and parser.parent.parent.arg(0).kind != "string"
            spared = use.says("verify") or any(raw.start < use.start for raw in use.module.root.calls(r"\.raw$"))
            if hook.verifiers and earlier and not spared and hook.provider != "twilio":
                summary = (
                    "This parser consumes the body before the webhook's route, whose signature is over the raw bytes."
                )
                yield Match(use, SURE, summary, hook=hook, mount=mount)


def mount_of(app: App, hook: Hook) -> Node:
    """The statement that puts the hook's route on the app."""
    declared = hook.route.declaration
    if declared.python or declared.module.root.says(r"\bexpress\(\)"):
        return declared.statement
    stem = declared.module.path.removesuffix("/index.js").rpartition("/")[2].partition(".")[0]
    for module in app.program.importers(declared.module):
        imports = [each for each in module.root.children if each.says(rf"(from|require\()\s*.[^\n]*/{stem}\b")]
        names = {name.text for each in imports for name in each.all("name") if not each.calls(r"\.use$")} - {"require"}
        for use in module.root.calls(r"\.use$"):
            if use.statement in imports or any(arg.text in names or arg.receiver.text in names for arg in use.args):
                return use.statement
    return NOTHING


@rule(REJECTED)
def parsed_body_verified(app: App) -> Iterator[Match]:
    for hook in app.hooks:
        own_parser = hook.route.declaration.says(r"(express|bodyParser)\.json\(\)")
        fastify = app.program.says(r"\bfastify\b") and not app.program.says("addContentTypeParser|raw.?body")
        for body in (check.arg(0) for check in hook.calls(r"construct_?Event(_?Async)?$|unmarshal$|\.verify$")):
            value = app.program.value(body)
            if value.says(r"req\w*\.((get_)?json\(\)|json)$") or (
                (own_parser or fastify) and value.says(r"^req\w*\.body$")
            ):
                yield Match(
                    body, SURE, f"{brief(body)} is parsed JSON, and the signature is over the raw bytes.", hook=hook
                )


@rule(REJECTED)
def body_parser_left_on(app: App) -> Iterator[Match]:
    for hook in app.hooks:
        module = hook.handler.module
        if "pages/api/" in module.path and not module.root.says(r"bodyParser\W+false") and hook.provider != "twilio":
            for body in (
                arg for check in hook.verifiers for arg in check.args if app.program.flows(arg, r"\breq\w*\.body")
            ):
                yield Match(body, SURE, "Next.js has parsed this body, and the signature is over the raw bytes.")


@rule(REJECTED)
def reserialised_body(app: App) -> Iterator[Match]:
    for hook in app.hooks:
        for check in hook.verifiers:
            updates = check.statement.calls(r"\.update$") + [
                u.parent.parent for u in effects.uses(check.bound) if u.parent.key == "update"
            ]
            given = [*check.args, *(arg for update in updates for arg in update.args)]
            for call in (call for arg in given for o in app.program.origins(arg) for call in o.calls(_SERIALISES)):
                summary = f"The signature is checked against {brief(call)}, not the bytes that were signed."
                yield Match(call, SURE, summary, hook=hook)
            for call in (call for arg in given for o in app.program.origins(arg) for call in o.all("call")):
                if call.is_call(r"\.(decode|encode|toString|from)$") and call.says(
                    r"[\"'](ascii|latin.?1|binary|iso-8859-1)"
                ):
                    yield Match(call, SURE, f"{brief(call)} changes a body that is not ASCII.", "accents", hook=hook)


@rule(REJECTED)
def wrong_secret(app: App) -> Iterator[Match]:
    for hook in app.hooks:
        for check in hook.calls(r"construct_?Event|unmarshal$"):
            secret = check.arg(1 if check.is_call("unmarshal$") else 2)
            if app.program.flows(secret, r"(secret|api)_?key") and not app.program.flows(
                secret, "hook|signing|endpoint"
            ):
                yield Match(
                    secret, SURE, f"{brief(secret)} is the API key, not the endpoint's signing secret.", hook=hook
                )


@rule(REJECTED)
def synchronous_verifier(app: App) -> Iterator[Match]:
    for call in app.program.calls(r"\.constructEvent$"):
        if call.module.root.says(r"\bDeno\.|runtime\s*=\s*.edge"):
            yield Match(call, SURE, "This runtime's crypto is asynchronous, so `constructEvent` always throws.")


@rule(REJECTED)
def address_behind_a_proxy(app: App) -> Iterator[Match]:
    for hook in app.hooks if not app.program.says(r"trust.?proxy|ProxyFix|forwarded.proto|PROXY_SSL") else []:
        for check in hook.verifiers if hook.provider == "twilio" else []:
            seen_here = r"\.protocol\b|request\.(base_)?url\b|build_absolute_uri|http://"
            for address in (o for arg in check.args for o in app.program.origins(arg) if o.says(seen_here)):
                summary = "Twilio signs the public https URL; behind a proxy, this is the http one that the app sees."
                yield Match(address, SURE, summary)


@rule(REJECTED)
def address_without_its_query(app: App) -> Iterator[Match]:
    for hook in app.hooks:
        for check in hook.verifiers if hook.provider == "twilio" else []:
            for part in (n for arg in check.args for o in app.program.origins(arg) for n in o.all("member")):
                if part.says(r"^req\w*\.(path|base_url)$") or part.text == "req.url":
                    yield Match(part, LIKELY, f"Twilio signs the whole URL, and {brief(part)} is only a part of it.")


@rule(REJECTED)
def refusal(app: App) -> Iterator[Match]:
    for hook in app.hooks:
        yield Match(first(hook.verifiers), PLACE, "Genuine events fail this check.", hook=hook)
