"""Calls to a provider that are repeated, refused, throttled or cut into pages."""

import re
from collections.abc import Iterator

from app.repair.rules.delivery import error_test, error_unread
from app.repair.rules.suspicion import LIKELY, PLACE, SURE, App, Match, brief, rule
from app.repair.syntax import effects
from app.repair.syntax.node import NOTHING, Node, first

AUTH, LIMIT = "provider_auth_error_swallowed", "rate_limit_unhandled"
STRIPE_WRITE = (
    r"(payment_?intents?|charges?|refunds?|transfers?|payouts?|subscriptions?|invoice_?items?|invoices?|customers?"
    r"|sessions?)\.create(_async)?$"
)
FRESH = r"uuid|random|Date\.now|time\.time|\.now\(|token_hex|nanoid|attempt"
_SDK_VERB = (
    r"^\w+(\(\))?\.(v1\.|rest\.)?\w+\."
    r"((create|update|delete|send|finalize|ban|revoke)\w*|get(User|Organization)|modify|retrieve|cancel|pay|capture)$"
)
_ANY_SDK = r"stripe|paddle|resend|twilio|octokit|github|clerk"
_READ = r"\.(retrieve|get\w+)$"
_SDK_CLIENT = r"^(new |await )?(stripe|paddle|resend|twilio|octokit|clerk|createClerk|agentmail|surge)\w*[(.]"
_ONE_ERROR = r"already|resource_missing|not_?found|duplicate|\b(404|409|410|2\d{4})\b"
_MANY_ERRORS = r"<=?\s*(500|499)|>=?\s*40[01]|\b401\b|Authentication|\bStripeError\b|startsWith\(.(4|Stripe)"
_A_FULL_PAGE = 50
_OVER_ALL = r"\bsum\(|\.reduce\(|total\w* \+=|\.data\.find\("
_RETRY = r"attempt|retr(y|ies)|\btries\b|backoff|tenacity"
_PAGES = (
    r"auto_?paging|has_?more|starting_?after|next_?(page|cursor)"
    r"|\boffset\b|paginate|\blinks?\b|\bpage\b\s*(\+|=\s*(\d|page))|for await"
)
_LISTS = (
    r"(stripe|paddle|client|v1|clerk\w*|twilio|octokit|resend|github)(\(\))?\.[\w.]*\.(list\w*|search|page|get\w+List)$"
)
_ANY_FAILURE = (
    r"\.ok\b|raise_for_status|is_(success|error)|==\s*20\d"
    r"|status(_code)?\s*(>=?\s*(300|299|400|399)|<=?\s*[234]\d\d|!==?\s*20|not in)"
)


def provider_writes(app: App) -> list[Node]:
    if app.provider_writes is None:
        calls = app.program.all("call")
        app.provider_writes = [
            each for each in calls if _is_stripe_write(app, each) or effects.is_send(app.program, each)
        ]
    return app.provider_writes


def provider_calls(app: App) -> list[Node]:
    """The writes, and then the other calls through an SDK or by hand."""
    others = (
        call
        for call in app.program.calls(f"{effects.HTTP_CALL}|{_SDK_VERB}")
        if effects.is_provider_request(app.program, call)
        or (
            call.is_call(_SDK_VERB)
            and app.program.flows(call.target, _SDK_CLIENT)
            and not call.is_call(r"\.(objects|metadata)\.")
        )
    )
    return list(dict.fromkeys([*provider_writes(app), *others]))


def _is_stripe_write(app: App, call: Node) -> bool:
    return call.is_call(STRIPE_WRITE) and app.program.flows(call.target, r"stripe")


def retried_by(app: App, call: Node, depth: int = 2) -> Node:
    """The loop, the wrapper's call, or the function by which a call is tried again."""
    for outer in call.ancestors():
        header = outer.text[: outer.body.start - outer.start].lower()
        counts = "range(" in header or outer.raw == "while_statement" or header.count(";") == 2
        if (
            outer.kind == "loop"
            and (counts or re.search(rf"{_RETRY}|delay|wait|pause", header))
            and (outer.says(rf"{_RETRY}|sleep|setTimeout") or outer.all("try"))
        ):
            return outer
        wrapper = app.program.value(outer.target) if outer.kind == "call" else NOTHING
        if outer.is_call(_RETRY) or any(loop.all("try") and loop.says(_RETRY) for loop in wrapper.all("loop")):
            return outer
        if outer.kind == "function":
            own = (each for each in app.program.callers(outer) if each.receiver.text in ("", "self", "this", "cls"))
            again = any(each in outer for each in own)
            if again or any(each.says(_RETRY) for each in outer.decorators):
                return outer
    twin = first(other for other in call.function.all("call") if other.dotted == call.dotted and other.up("catch"))
    if twin and effects.attempt_around(call):
        return effects.attempt_around(call)
    return first(retried_by(app, each, depth - 1) for each in app.program.callers(call.function)) if depth else NOTHING


@rule("retry_without_idempotency_key")
def retried_without_a_key(app: App) -> Iterator[Match]:
    for call in provider_writes(app):
        retry, key = retried_by(app, call), app.program.option(call, "idempotency.?key")
        weighty = call.is_call(r"intent|charge|refund|transfer|payout") or call.is_call(effects.HTTP_CALL)
        if not key and not _takes_no_key(app, call):
            summary = f"{brief(call)} is sent again after a failure, with no idempotency key."
            seen = retry and not call.function.says("idempotency")
            yield Match(call, PLACE if not seen else SURE if weighty else LIKELY, summary, retry=retry)


def _takes_no_key(app: App, call: Node) -> bool:
    return call.is_call(r"messages\.create") or app.program.flows(
        call.target if call.is_call(effects.SDK_WRITE) else call, r"api\.(twilio|github)|octokit|github"
    )


@rule("retry_without_idempotency_key")
def retried_blindly(app: App) -> Iterator[Match]:
    for call in provider_writes(app):
        retry = retried_by(app, call)
        parts = [part for part in app.program.reach(retry) if part is retry or part.kind == "function"]
        careful = any(part.says("429") for part in parts) and not any(part.says(r"\b5\d\d\b") for part in parts)
        if retry and _takes_no_key(app, call):
            summary = f"{brief(call)} takes no idempotency key, and is sent again when it may have gone through."
            yield Match(call, PLACE if careful else LIKELY, summary, parts=parts)


@rule("retry_without_idempotency_key")
def key_misnamed(app: App) -> Iterator[Match]:
    for call in provider_writes(app):
        key = app.program.option(call, r"(x-)?idempotency.?(key|id|token)?")
        wanted = (
            "Idempotency-Key"
            if call.is_call(effects.HTTP_CALL)
            else "idempotency_key"
            if call.python
            else "idempotencyKey"
        )
        among_the_fields = (
            not call.python and not call.is_call(effects.HTTP_CALL) and key in app.program.value(call.arg(0))
        )
        if key and (key.key.lower() != wanted.lower() or among_the_fields or key.parent.parent.key == "metadata"):
            summary = f"The provider does not take {brief(key)}, where it is, for an idempotency key."
            yield Match(key, SURE, summary, call=call, wanted=wanted)


@rule("retry_without_idempotency_key")
def key_made_for_each_attempt(app: App) -> Iterator[Match]:
    for call in provider_writes(app):
        retry, key = retried_by(app, call), app.program.option(call, "idempotency.?key")
        for origin in app.program.origins(key.right or key):
            repeated = origin in retry or (retry and origin in call.function and retry not in call.function)
            if origin.says(FRESH) and (repeated or not retry) and not origin.says(r"^\{|\.(get|find)\w*\("):
                summary = f"The idempotency key {brief(origin)} is new on each attempt, so it joins none of them."
                yield Match(origin, SURE if repeated else PLACE, summary, retry=retry, call=call)
                break


@rule(AUTH, LIMIT, "webhook_lost_on_failure", "decline_treated_as_paid")
def answer_unchecked(app: App) -> Iterator[Match]:
    for call in app.program.all("call"):
        if effects.is_provider_request(app.program, call) and not call.is_call("axios|got|ky|urlopen"):
            scopes = [result.function for result in effects.results_of(app.program, call)]
            if not any(scope.says(_ANY_FAILURE) for scope in scopes):
                summary = f"The answer to {brief(call)} is used without checking that it is a success."
                believed = first(use for use in effects.uses(call.bound) if use.parent.key == "json")
                weight = SURE if effects.is_send(app.program, call) else LIKELY
                yield Match(believed or call, weight, summary, call=call)


@rule(AUTH, LIMIT, "webhook_lost_on_failure")
def failure_only_noted(app: App) -> Iterator[Match]:
    for call in provider_writes(app):
        names = "|".join(name.text for name in call.bound.all("name"))
        unheard = any(each.discarded for each in app.program.callers(call.function))
        failed = rf"(!|not )({names})\.(ok|is_success)|^({names})\W+(is_error|error|status\w* [>!=]=|name ==)|^error$"
        for test in [each for each in call.function.all("if") if each.start > call.end] if names else []:
            acts = effects.reports_failure(test.body) or test.body.says("continue|sleep|setTimeout")
            if test.condition.says(failed) and not test.condition.says(r"[^!]== 20") and not acts:
                hidden = effects.is_idle(test.body) or (unheard and test.body.all("return"))
                summary = f"After {brief(test.condition)}, the caller goes on as if the call had worked."
                yield Match(test, LIKELY if hidden and not test.up("loop") else PLACE, summary)
        for verdict in call.function.all("return") if names and unheard else []:
            if verdict.child(0).says(rf"^(!({names})$|({names})\.(ok|is_success|status\w*\b))"):
                summary = "Whether the call worked is returned, and the caller never looks."
                yield Match(verdict, LIKELY, summary, call=call)


@rule(AUTH, LIMIT, "webhook_lost_on_failure")
def returned_error_ignored(app: App) -> Iterator[Match]:
    for call in app.program.calls(r"(emails|batch)\.send$|contacts\.create$"):
        for result in [] if call.python else effects.results_of(app.program, call):
            if error_unread(result) and result is effects.results_of(app.program, call)[-1]:
                summary = "Resend returns its error instead of throwing, and nothing here fails on it."
                yield Match(result, PLACE if _would_be_ignored(app, result) else SURE, summary)
            elif error_test(result).condition.says(r"\.(name|statusCode)\b"):
                yield Match(result, PLACE, "Only some of the errors that Resend returns are acted on.")


def _would_be_ignored(app: App, call: Node) -> bool:
    """Whether every caller has chosen to go on without it, so that throwing would change nothing."""
    rescues = [effects.rescues(each) for each in app.program.callers(call.function)]
    bodies = [each.arg(0).body if each.kind == "call" else each.body for own in rescues for each in own]
    return bool(rescues) and all(rescues) and all(map(effects.is_idle, bodies))


@rule(AUTH, LIMIT)
def provider_error_caught(app: App) -> Iterator[Match]:
    for call in provider_calls(app):
        for site in _sites(app, call):
            summary = f"A failure of {brief(call)} is caught here, and the caller goes on as if it had worked."
            for catch in effects.rescues(site):
                body = catch.arg(0).body or catch.arg(0) if catch.kind == "call" else catch.body
                if not effects.reports_failure(body):
                    hidden = (catch.kind == "call" or _tells_nobody(app, catch)) and not retried_by(app, call)
                    weight = PLACE if not hidden else SURE if _is_counted_on(app, site) else LIKELY
                    if weight == LIKELY and _can_be_done_without(app, call, site):
                        weight = PLACE
                    yield Match(catch, weight, summary, at=body if catch.kind == "call" else catch)
                elif not effects.always_fails(body) and not retried_by(app, call):
                    # An app that reports some failures of a call does not make it on a best-effort basis.
                    counted = body.all("throw") and not _forgives_one_error(app, body)
                    yield Match(catch, SURE if counted else PLACE, summary, at=body)
            if site.up("with").child(0).says(r"suppress\("):
                yield Match(site.up("with"), LIKELY, summary)


def _can_be_done_without(app: App, call: Node, site: Node) -> bool:
    """A look-up claims no work. A message beside work that is stored is a courtesy."""
    if call.is_call(_READ) or (call.is_call(effects.HTTP_CALL) and not effects.is_send(app.program, call)):
        return True
    if any(
        each.function is site.function and each.start > effects.attempt_around(site).end > 0
        for each in provider_writes(app)
    ):
        return True  # The next call meets the same failure.
    around = [site.function, *(each.function for each in app.program.callers(site.function))]
    others = (each for each in effects.writes(app.program, *around) if not effects.is_message(each))
    return effects.is_message(call) and any(each.start < site.start or each not in site.function for each in others)


def _forgives_one_error(app: App, rescue: Node) -> bool:
    """It throws all but an error that it names, such as that the work was done already."""
    asked = rescue.child(-1).condition
    negated = asked.raw in ("not_operator", "unary_expression")
    named = app.program.value(asked.child(-1) if negated else asked)
    others = negated != named.says(r"!=|not in")
    return others and named.says(_ONE_ERROR) and not named.says(_MANY_ERRORS)


@rule(AUTH, LIMIT)
def too_much_forgiven(app: App) -> Iterator[Match]:
    for call in provider_calls(app):
        for catch in (each for site in _sites(app, call) for each in effects.rescues(site)):
            body = catch.arg(0).body if catch.kind == "call" else catch.body
            tests = body.all("if") if effects.always_fails(body) else []
            for test in (each for each in tests if each.body.all("return") and not effects.reports_failure(each.body)):
                parts = [test.condition, *map(app.program.value, test.condition.all("name"))]
                if any(each.says(_MANY_ERRORS) for each in parts) and not retried_by(app, call):
                    answer = first(test.body.all("return"))
                    later = [each for each in catch.function.all("return") if each not in catch]
                    same = any(each.code.rstrip(";") == answer.code.rstrip(";") for each in later)
                    summary = f"{brief(test.condition)} takes a refused key for success too."
                    yield Match(test, SURE if same else PLACE, summary, call=call)


@rule(LIMIT)
def throttling_swallowed(app: App) -> Iterator[Match]:
    caught: dict[Node, list[Node]] = {}
    for call in provider_calls(app):
        for catch in (each for site in _sites(app, call) for each in effects.rescues(site)):
            named = catch.python and catch.child(0) is not catch.body and catch.child(0).says("RateLimit|TooMany")
            if named and _tells_nobody(app, catch) and not effects.reports_failure(catch.body):
                caught.setdefault(catch, []).extend([] if retried_by(app, call) else [call])
    for catch, calls in caught.items():
        if calls:
            yield Match(catch, LIKELY, "A 429 is caught here, and the call is never made again.", calls=calls)


def _is_counted_on(app: App, site: Node) -> bool:
    """A caller is ready to report the failure of just this helper, which never lets it know."""
    attempts = (effects.attempt_around(call) for call in app.program.callers(site.function))
    alone = (each for each in attempts if len(each.body.children) == 1)
    return any(effects.always_fails(catch.body) for each in alone for catch in effects.catches(each))


def _sites(app: App, call: Node) -> list[Node]:
    """The call, and the calls that lead to it from up to two functions out."""
    near = app.program.callers(call.function)
    return [call, *near, *(far for each in near for far in app.program.callers(each.function))]


def _tells_nobody(app: App, catch: Node) -> bool:
    if not catch.body.all("return"):
        return effects.is_idle(catch.body)
    unheard = any(each.discarded for each in app.program.callers(catch.function))
    return unheard or not catch.body.says(r"false|fail|err(or)?\W*:|\.error\b")


@rule(AUTH, LIMIT, "webhook_lost_on_failure")
def failures_settled(app: App) -> Iterator[Match]:
    for call in app.program.calls(r"Promise\.allSettled$|asyncio\.gather$"):
        hides = not call.python or call.says(r"return_exceptions\s*=\s*True")
        if hides and call.discarded and app.program.leads_to(call, provider_writes(app)):
            yield Match(call, SURE, f"{brief(call)} collects the failures, and nothing looks at them.")


@rule(LIMIT)
def throttling_unhandled(app: App) -> Iterator[Match]:
    writes = provider_writes(app)
    for call in provider_calls(app):
        sites = _sites(app, call)
        waits = any(site.function.says(r"sleep|setTimeout|retry.after") for site in sites) or retried_by(app, call)
        handled = waits or call not in writes or app.program.says(r"autoRetry\W+true")
        at_once = any(site.function.parent.parent.is_call(r"\.(map|forEach)$") for site in sites)
        # Stripe allows more calls a second than one loop can make in turn.
        batch = at_once or (any(site.up("loop") for site in sites) and not _is_stripe_write(app, call))
        summary = f"{brief(call)} runs for each item of a batch, and nothing waits and tries again after a 429."
        yield Match(call, LIKELY if batch and not handled else PLACE, summary)


@rule(LIMIT)
def retry_after_ignored(app: App) -> Iterator[Match]:
    for call in provider_writes(app):
        retry = retried_by(app, call)
        parts = app.program.reach(retry)
        if any(part.says(r"429|rate_?limit") for part in parts) and not any(part.says("retry.after") for part in parts):
            wait = first(each for part in parts for each in part.calls(r"sleep$|wait$|delay$|setTimeout$"))
            yield Match(wait or retry, LIKELY, "The wait after a 429 takes no notice of `Retry-After`.", call=call)


@rule("pagination_truncated")
def first_page_only(app: App) -> Iterator[Match]:
    for call in app.program.all("call"):
        by_hand = effects.is_provider_request(app.program, call) and not effects.is_send(app.program, call)
        listing = call.is_call(_LISTS) or call.is_call(r"\.get_page$") or re.match(r"GET /.*s$", call.arg(0).value)
        sites = [call, *app.program.callers(call.function)] if by_hand or listing else []
        asks = [*sites, app.program.value(call.arg(0))] if by_hand else []
        if by_hand and not any(each.says(r"limit|per_page|PageSize|s(\.json)?[\"'`?]") for each in asks):
            continue
        if sites and not call.says(r"limit\W+1\b|jwks"):
            scopes = [result.function or result.statement for result in effects.results_of(app.program, call)]
            sized = [each for each in sites if each.says(r"limit|per_page|PageSize")]
            asker = first(sized or (each for each in reversed(sites) if app.program.option(each, "limit|per_page")))
            paged = any(scope.says(_PAGES) for scope in (*scopes, *(site.function for site in sites if by_hand)))
            lazy = call.is_call(r"(paddle|twilio|messages)\b.*\.list$") and not scopes[0].says(r"\.next\(\)|limit")
            summary = f"{brief(call)} returns one page, and nothing asks for the next."
            size = app.program.value(app.program.option(call, "limit|per_?page").right).text
            wants_all = (size.isdigit() and int(size) >= _A_FULL_PAGE) or any(
                s.says(r"(limit|per_page)=100") for s in sites
            )
            narrowed = call.says(r"(customer|payment_intent|subscription|charge)\W*[:=]|email")
            is_unknown = call.is_call(r"\bclient\.|get_page$") and not app.program.flows(call.target, _ANY_SDK)
            # The lines of one checkout are those that the app gave it.
            is_moot = paged or lazy or (is_unknown and not by_hand) or call.is_call(r"list_?line_?items$")
            wants_all = wants_all or (not narrowed and any(scope.says(_OVER_ALL) for scope in scopes))
            # A helper that makes any request to the provider is not known to read a list.
            weight = SURE if wants_all else PLACE if narrowed or (by_hand and not asker) else LIKELY
            yield Match(
                call,
                PLACE if is_moot else weight,
                summary,
                at=asker if by_hand else call,
                by_hand=by_hand,
            )


@rule("pagination_truncated")
def paging_slips(app: App) -> Iterator[Match]:
    for loop in app.program.all("loop"):
        if not loop.says("starting_after"):
            continue
        for read in loop.all("member", "subscript"):
            holder = read.up("assign", "pair")
            if read.key == "hasMore" and read.parent.left is not read:
                yield Match(read, SURE, "The provider's field is `has_more`, so this ends after one page.")
            elif read.says(r"data\W*\[0\]$") and holder.left.says("after|cursor|last"):
                yield Match(read, SURE, "The next page starts after this page's last item, not its first.")


@rule("pagination_truncated")
def full_page_taken_for_the_last(app: App) -> Iterator[Match]:
    for test in app.program.all("binary"):
        loop = test.up("loop") if test.operator == "<" and test.left.says(r"^len\(|\.length$") else NOTHING
        calls = [each for each in loop.all("call") if loop.function.says(_PAGES)]
        limit = first(app.program.option(each, "limit|per_?page|page_?size") for each in calls)
        given = limit.right or limit
        asked, full = (app.program.value(each).text for each in (given, test.right))
        if asked.isdigit() and full.isdigit() and int(full) > int(asked):
            summary = f"Pages hold {asked} at most, so {brief(test)} takes the first for the last."
            yield Match(test.right, SURE, summary, size=given)
