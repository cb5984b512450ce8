"""Trials of the classes that are about the app's own calls to a provider."""

from collections.abc import Iterator

from app.guide.reference import call_handlers as handlers
from app.guide.reference.endpoints import ENDPOINTS, PAGE_SIZE
from app.guide.reference.stage import SAM, Handler, Pattern, Rehearsal, Seen, always
from app.twin.faults import Fault
from app.twin.provider import Provider
from app.twin.stories import Listings, Order, Payments


def declined(stage: Rehearsal) -> Iterator[Seen]:
    payments = stage.story(Payments)
    cards = {"declined": "A declined card", "needs_action": "A card that needs approval", "good": "A good card"}
    for card, name in cards.items():
        purchase = payments.start(Order(SAM, "payment"))
        payments.pay(purchase, SAM, card)
        yield stage.done(name, stage.run(purchase.id), purchase.id, int(card == "good"), control=card == "good")


def unpaid(stage: Rehearsal) -> Iterator[Seen]:
    payments = stage.story(Payments)
    purchase = payments.start(Order(SAM))
    yield stage.done("The success page, without paying", stage.run(purchase.id), purchase.id, 0)
    if payments.can_delay:
        purchase = payments.start(Order(SAM))
        payments.pay(purchase, SAM, "delayed")
        yield stage.done("A bank debit that has not cleared", stage.run(purchase.id), purchase.id, 0)
        payments.settle(purchase, paid=True)
        yield stage.done("The debit clears", stage.run(purchase.id), purchase.id, 1, control=True)
    purchase = payments.start(Order(SAM))
    payments.pay(purchase, SAM)
    yield stage.done("A paid checkout", stage.run(purchase.id), purchase.id, 1, control=True)


def retried(stage: Rehearsal) -> Iterator[Seen]:
    faults = {
        "The provider does the work, and the connection drops": "lost_response",
        "The provider does the work, and a gateway answers 5xx": "commit_then_error",
        "Another purchase, with nothing wrong": None,
    }
    for number, (name, fault) in enumerate(faults.items()):
        if fault:
            stage.twin.arm(Fault(fault, "write"))
        status = stage.run(order := f"order-{number}")
        yield Seen(name, status, f"at the provider: {len(stage.app.find(order))}", "at the provider: 1", not fault)


def _order(stage: Rehearsal, name: str, order: str, fault: Fault | None, expected: int) -> Seen:
    if fault:
        stage.twin.arm(fault)
    status = stage.run(order)
    stage.twin.disarm()
    counts = "recorded as done: {}, at the provider: {}".format
    found = counts(stage.work_for(order), len(stage.app.find(order)))
    return Seen(name, status, found, counts(expected, expected), control=fault is None)


def limited(stage: Rehearsal) -> Iterator[Seen]:
    yield _order(stage, "Nothing is wrong", "order-1", None, 1)
    yield _order(stage, "429 for five seconds", "order-2", Fault("rate_limited", seconds=5), 1)
    yield _order(stage, "429 that does not end", "order-3", Fault("rate_limited", times=None), 0)


def refused(stage: Rehearsal) -> Iterator[Seen]:
    yield _order(stage, "Nothing is wrong", "order-1", None, 1)
    yield _order(stage, "The API key is refused with 401", "order-2", Fault("auth_failure", times=None), 0)


def truncated(stage: Rehearsal) -> Iterator[Seen]:
    fill, request, few, many = stage.story(Listings).fill, stage.app.page_request({}), 3, 2 * PAGE_SIZE + 5
    fill(request, few)
    yield stage.done(f"A list of {few}", stage.run("short"), "short", few, control=True)
    fill(request, many - few)
    yield stage.done(f"A list of {many}, in pages of {PAGE_SIZE}", stage.run("long"), "long", many)


def _retriers(provider: Provider) -> tuple[Handler, Handler]:
    fixed = handlers.retries_with_one_key if provider.idempotency else handlers.looks_before_it_retries
    return handlers.retries_blindly, fixed


def _takes_payments(provider: Provider) -> bool:
    return Payments in provider.stories and provider.name in handlers.STATUS


def _has_endpoint(provider: Provider) -> bool:
    return provider.name in ENDPOINTS


PATTERNS = {
    "decline_treated_as_paid": Pattern(
        declined,
        always(handlers.refuses_only_known_failures, handlers.fulfils_only_what_is_paid),
        _takes_payments,
        lambda provider: [handlers.STATUS[provider]],
    ),
    "unpaid_checkout_fulfilled": Pattern(
        unpaid,
        always(handlers.trusts_the_checkout, handlers.fulfils_only_what_is_paid),
        _takes_payments,
        lambda provider: [handlers.STATUS[provider]],
    ),
    "retry_without_idempotency_key": Pattern(
        retried, _retriers, lambda provider: _has_endpoint(provider) and not ENDPOINTS[provider.name].unique
    ),
    "rate_limit_unhandled": Pattern(
        limited, always(handlers.ignores_the_answer, handlers.waits_out_the_limit), _has_endpoint, usual="resend"
    ),
    "provider_auth_error_swallowed": Pattern(
        refused, always(handlers.ignores_the_answer, handlers.checks_the_answer), _has_endpoint, usual="resend"
    ),
    "pagination_truncated": Pattern(
        truncated,
        always(handlers.reads_one_page, handlers.reads_every_page),
        _has_endpoint,
        lambda provider: [ENDPOINTS[provider].read_page],
    ),
}
