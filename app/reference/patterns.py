"""For each class, its two handlers and the histories that tell them apart. The laws say how each should end."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, get_args

from app.proof import classes
from app.proof.history.steps import (
    Act,
    Delivery,
    Fill,
    Forge,
    Forgery,
    History,
    Move,
    Present,
    Redeliver,
    Release,
    Retry,
    Token,
    Trouble,
    opening,
    paid,
    payment,
)
from app.proof.plan import Buy, Call, Happening, Journey, Story
from app.proof.ports import Route
from app.reference import call_handlers as calls
from app.reference import token_handlers as tokens
from app.reference import webhook_handlers as hooks
from app.reference.endpoints import ENDPOINTS, PAGE_SIZE
from app.reference.events import FORMATS
from app.reference.stage import Handler
from app.twin import stories
from app.twin.provider import Provider
from app.twin.twin import Twin

Trial = tuple[list[History], list[History]]
"""The controls, in which nothing goes wrong, and the histories that bring the fault out."""
Pair = tuple[Handler, Handler]

_ORDER = Act(Call(0, Route("POST", "/orders")))
_ELSEWHERE = "https://other.example"
_LIVES = {
    stories.Payments: (Story.PAY, Story.CANCEL, None),
    stories.Messages: (Story.CATCH_UP, Story.REPORT, "bounced"),
    stories.Identity: (Story.SIGN_UP, Story.DELETE_USER, None),
    stories.Activity: (Story.OPEN, Story.CLOSE, None),
}


@dataclass(frozen=True)
class Pattern:
    trial: Callable[[Twin], Trial]
    handlers: Pair | Callable[[Provider], Pair]
    """The buggy one, then the fixed one."""
    applies: Callable[[Provider], bool]
    helper: Callable[[str], Callable[..., Any]] | None = None
    usual: str = "stripe"

    def pair(self, provider: Provider) -> Pair:
        return self.handlers(provider) if callable(self.handlers) else self.handlers


def _life(twin: Twin) -> tuple[History, Move, Move]:
    """A customer before any event, and the first and the last news of their subscription, message, user or issue."""
    name = twin.provider.name
    first, last, detail = next(life for story, life in _LIVES.items() if story in twin.provider.stories)
    end = Happening(name, last, detail)
    sells = Journey("a subscription", (Buy(0, name, "subscription", {}),), seller=name, recurring=True)
    journey = sells if first is Story.PAY else Journey("news", (), news=[end])
    return opening(journey), Move(Happening(name, first)), Move(end)


def _repeated(twin: Twin) -> Trial:
    start, first, _ = _life(twin)
    return [start.then(first)], [start.then(first, Redeliver())]


def _disturbed(**how: Any) -> Callable[[Twin], Trial]:
    def trial(twin: Twin) -> Trial:
        start, first, _ = _life(twin)
        return [start.then(first)], [start.then(replace(first, **how))]

    return trial


def _reordered(twin: Twin) -> Trial:
    start, first, last = _life(twin)
    return [start.then(first, last)], [start.then(replace(first, delivery=Delivery.HELD), last, Release())]


def _forged(twin: Twin) -> Trial:
    start, first, _ = _life(twin)
    webhooks = twin.story(stories.Webhooks)
    forms = [Forgery.UNSIGNED, Forgery.WRONG_KEY, *([Forgery.STALE] if webhooks and webhooks.signs_time else [])]
    return [start.then(first)], [start.then(Forge(first.what, (form,))) for form in forms]


def _unusual(twin: Twin) -> Trial:
    start, first, _ = _life(twin)
    ways = [Delivery.PROXY_REWRITES_HOST] if _signs_the_url(twin.provider) else [Delivery.RESPELLED]
    forgery = start.then(Forge(first.what, (Forgery.WRONG_KEY,)))
    return [forgery], [start.then(replace(first, delivery=way)) for way in ways]


def _ended(twin: Twin) -> Trial:
    start, first, last = _life(twin)
    return [start.then(first)], [start.then(first, last)]


def _resized(twin: Twin) -> Trial:
    journey = _life(twin)[0].journey
    changes = (Move(Happening(twin.provider.name, Story.CHANGE_QUANTITY, seats)) for seats in (8, 3))
    return [paid(journey, quantity=3)], [paid(journey, quantity=5).then(*changes)]


def _sale(twin: Twin, kind: Any) -> Journey:
    name = twin.provider.name
    return Journey("a sale", (Buy(0, name, kind, {}),), seller=name, follows_return_url=True)


def _declined(twin: Twin) -> Trial:
    sale = _sale(twin, "payment")
    cards = ("declined", "needs_action")
    return [paid(sale)], [opening(sale).then(*payment(sale, Story.DECLINE, card)) for card in cards]


def _unpaid(twin: Twin) -> Trial:
    sale, payments = _sale(twin, "checkout"), twin.story(stories.Payments)
    debits = [opening(sale).then(*payment(sale, Story.PAY_BY_DEBIT))] if payments and payments.can_delay else []
    cleared = [each.then(*payment(sale, Story.DEBIT_CLEARS)) for each in debits]
    return [paid(sale), *cleared], [opening(sale).then(payment(sale)[-1]), *debits]


def _failing(*troubles: Trouble) -> Callable[[Twin], Trial]:
    def trial(twin: Twin) -> Trial:
        start = opening(Journey("an order", (_ORDER.action,)))
        steps = (replace(_ORDER, trouble=replace(each, dependency=twin.provider.name)) for each in troubles)
        return [start], [start.with_step(0, step).then(Retry()) for step in steps]

    return trial


def _paged(twin: Twin) -> Trial:
    start = opening(Journey("a list", (_ORDER.action,)))
    fills = (Fill(twin.provider.name, "The list", count) for count in (2, 1, 3, 2 * PAGE_SIZE))
    return [start], [start.then(*(step for fill in fills for step in (fill, _ORDER)))]


def _presented(twin: Twin, unusual: Sequence[Token]) -> Trial:
    start = opening(Journey("a session", (), identity=twin.provider.name))
    return [start.then(Present(Token("that is genuine", genuine=True)))], [start.then(Present(t)) for t in unusual]


def _forged_tokens(twin: Twin) -> Trial:
    return _presented(twin, [Token(f"forged by {how.replace('_', ' ')}", how) for how in get_args(stories.Forgery)])


def _misplaced_tokens(twin: Twin) -> Trial:
    trust = tokens.TRUST[twin.provider.name](twin.settings())
    parties = {("iss", "issuer"): trust.issuer, ("aud", "audience"): trust.audience, ("azp", "site"): trust.party}
    times = [Token("that has expired", offsets=(("exp", -60),)), Token("that is early", offsets=(("nbf", 3600),))]
    others = [
        Token(f"for another {who}", claims=((claim, _ELSEWHERE),)) for (claim, who), own in parties.items() if own
    ]
    return _presented(twin, times + others)


def _signs_the_url(provider: Provider) -> bool:
    return provider.name == "twilio"


def _verifiers(provider: Provider) -> Pair:
    if _signs_the_url(provider):
        return hooks.verifies_the_inner_url, hooks.verifies_the_public_url
    return hooks.verifies_a_parsed_body, hooks.verifies_the_raw_request


def _retriers(provider: Provider) -> Pair:
    return calls.retries_blindly, calls.retries_with_one_key if provider.idempotency else calls.looks_before_it_retries


def _webhook(trial: Callable[[Twin], Trial], handlers: Any, story: type = stories.Webhooks) -> Pattern:
    def helper(name: str) -> Callable[..., Any]:
        return FORMATS[name].is_signed if trial in (_forged, _unusual) else FORMATS[name].read

    return Pattern(trial, handlers, lambda provider: story in provider.stories and provider.name in FORMATS, helper)


def _payment(trial: Callable[[Twin], Trial], buggy: Handler) -> Pattern:
    handlers = (buggy, calls.fulfils_only_what_is_paid)
    return Pattern(trial, handlers, lambda provider: provider.name in calls.STATUS, calls.STATUS.__getitem__)


def _session(trial: Callable[[Twin], Trial], buggy: Handler) -> Pattern:
    handlers = (buggy, tokens.checks_signature_and_claims)
    return Pattern(trial, handlers, lambda provider: provider.name in tokens.TRUST, tokens.TRUST.__getitem__, "clerk")


def _has_endpoint(provider: Provider) -> bool:
    return provider.name in ENDPOINTS


PATTERNS = {
    classes.DUPLICATE: _webhook(_repeated, (hooks.works_on_every_delivery, hooks.claims_with_the_work)),
    classes.CONCURRENT: _webhook(
        _disturbed(delivery=Delivery.TOGETHER), (hooks.checks_then_records, hooks.claims_with_the_work)
    ),
    classes.LOST: _webhook(
        _disturbed(trouble=Trouble("a dependency")), (hooks.records_before_the_work, hooks.claims_with_the_work)
    ),
    classes.OUT_OF_ORDER: _webhook(_reordered, (hooks.keeps_the_last_to_arrive, hooks.keeps_the_latest_to_happen)),
    classes.UNVERIFIED: _webhook(_forged, (hooks.trusts_the_body, hooks.verifies_the_raw_request)),
    classes.REJECTED: _webhook(_unusual, _verifiers),
    classes.DROPPED: _webhook(_ended, (hooks.handles_only_good_news, hooks.handles_bad_news_too)),
    classes.DRIFT: _webhook(_resized, (hooks.adds_the_quantity, hooks.sets_the_quantity), stories.Subscriptions),
    classes.DECLINE: _payment(_declined, calls.refuses_only_known_failures),
    classes.UNPAID: _payment(_unpaid, calls.trusts_the_checkout),
    classes.UNKEYED_RETRY: Pattern(
        _failing(Trouble("", "lost_response", times=1), Trouble("", "commit_then_error", times=1)),
        _retriers,
        lambda provider: _has_endpoint(provider) and not ENDPOINTS[provider.name].unique,
    ),
    classes.RATE_LIMIT: Pattern(
        _failing(Trouble("", "rate_limited", seconds=5), Trouble("", "rate_limited")),
        (calls.ignores_the_answer, calls.waits_out_the_limit),
        _has_endpoint,
        usual="resend",
    ),
    classes.SWALLOWED: Pattern(
        _failing(Trouble("", "auth_failure")),
        (calls.ignores_the_answer, calls.checks_the_answer),
        _has_endpoint,
        usual="resend",
    ),
    classes.PAGINATION: Pattern(
        _paged, (calls.reads_one_page, calls.reads_every_page), _has_endpoint, lambda name: ENDPOINTS[name].read_page
    ),
    classes.TOKEN_SIGNATURE: _session(_forged_tokens, tokens.only_decodes),
    classes.TOKEN_CLAIMS: _session(_misplaced_tokens, tokens.checks_only_the_signature),
}
