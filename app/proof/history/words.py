"""A history in plain words: "Ada calls POST /checkout, pays, and the events come again"."""

from collections.abc import Iterator
from itertools import groupby

from app.proof.history.steps import (
    DATABASE,
    Act,
    Again,
    Crowd,
    Delivery,
    Deploy,
    Domain,
    Fill,
    Forge,
    History,
    Many,
    Mistype,
    Move,
    Present,
    Redeliver,
    Release,
    Restart,
    Retry,
    Return,
    Step,
    Trouble,
    Wait,
)
from app.proof.plan import OMIT, Buy, Call, Given, Happening, Own, Seed, Story, Text

_STORIES = {
    Story.PAY: "She pays",
    Story.PAY_BARE: "She pays, giving as few details as she can",
    Story.PAY_WITH_COUPON: "She pays with a coupon",
    Story.PAY_WITH_TAX: "She pays, with tax added",
    Story.DECLINE: "Her card {}",
    Story.PAY_BY_DEBIT: "She pays by a bank debit that has yet to clear",
    Story.DEBIT_CLEARS: "The debit clears",
    Story.DEBIT_FAILS: "The debit fails",
    Story.ABANDON: "She abandons the checkout",
    Story.START_TRIAL: "She starts a trial",
    Story.END_TRIAL: "The trial ends and she pays",
    Story.RENEW: "The period ends",
    Story.FAIL_RENEWAL: "A renewal fails",
    Story.GIVE_UP: "The retries end, and it is left unpaid",
    Story.RECOVER: "The overdue invoice is paid",
    Story.PAUSE: "She pauses the subscription",
    Story.RESUME: "She resumes it",
    Story.CHANGE_QUANTITY: "The quantity changes to {}",
    Story.PRORATE: "The quantity rises by one, and she pays the difference at once",
    Story.CHANGE_PLAN: "She changes plan",
    Story.RETIRE_PRICE: "Her price is one that the app no longer names",
    Story.ADD_ITEM: "The subscription gains a second item",
    Story.REMOVE_ITEM: "It loses that item again",
    Story.TOUCH: "The subscription is updated, and stands as it did",
    Story.CANCEL: "She cancels",
    Story.GIVE_NOTICE: "She cancels for the end of the period",
    Story.WITHDRAW_NOTICE: "She takes that back",
    Story.REFUND: "The payment is refunded",
    Story.REFUND_PART: "A part of the payment is refunded",
    Story.DISPUTE: "She disputes the payment",
    Story.WIN_DISPUTE: "The seller wins the dispute",
    Story.REJECT_REFUND: "A refund is asked for, and turned down",
    Story.LOSE_CUSTOMER: "The provider no longer has her as a customer{}",
    Story.STRANGER_PAYS: "Someone whom the app doesn't know pays",
    Story.REPORT: "A message to her is reported as {}",
    Story.REPLY: 'She writes "{}"',
    Story.SIGN_UP: "She signs up{}",
    Story.EDIT_PROFILE: "She edits her profile",
    Story.DELETE_USER: "Her user is deleted",
    Story.LEAVE_TEAM: "She is removed from her organization",
    Story.DEMOTE: "She is made a plain member of her organization",
    Story.RENAME_TEAM: "Her organization is renamed",
    Story.FOUND_TEAM: "She founds a second organization",
    Story.CLOSE_TEAM: "Her organization is deleted",
    Story.ROTATE_KEY: "The signing key is rotated",
    Story.OPEN: "She opens one {}",
    Story.COMMENT: "It is commented on",
    Story.CLOSE: "It is closed",
    Story.NEUTRAL: "An event comes that concerns nobody",
    Story.CATCH_UP: "The events of that call come",
}
CARDS = {
    "declined": "is declined",
    "needs_action": "needs 3-D Secure",
    "expired": "has expired",
    "processing": "is still being processed",
}
_DELIVERIES = {
    Delivery.HELD: "the webhook is late",
    Delivery.LAST_HELD: "the last of its events is late",
    Delivery.REVERSED: "the events come in reverse order",
    Delivery.TOGETHER: "copies of each event come at once",
    Delivery.BESIDE: "the events come at the same moment as another customer's",
    Delivery.RESPELLED: "the events hold text that re-serialising would spell anew",
    Delivery.TWO_SECRETS: "the events are signed with two secrets, as during a rotation",
    Delivery.TWO_SECRETS_OWN_FIRST: "the events are signed with two secrets, the app's own first",
    Delivery.AS_TOLD: "the events go to the address that the app gave with the message",
    Delivery.PROXY_ENDS_TLS: "the events come through a proxy that ends TLS",
    Delivery.PROXY_REWRITES_HOST: "the events come through a proxy that rewrites the host",
}
_TROUBLES = {
    "unavailable": "is down",
    "server_error": "answers 500",
    "auth_failure": "refuses the key",
    "forbidden": "answers that the key may not do this",
    "rejected": "refuses what the customer gave",
    "refused": "can't be reached",
    "timeout": "hangs",
    "rate_limited": "answers 429",
    "rate_limited_quietly": "is rate-limited, without saying for how long",
    "lost_response": "does the work, but its answer is lost",
    "commit_then_error": "does the work, but a gateway answers 502",
}
_MANNERS = {
    "twice at once": "She calls {} twice at once",
    "as a form": "She calls {} as a form",
    "stranger": "Another customer calls {} with her ids",
    "anonymous": "Someone with no session calls {} with her ids",
}
_CARRIERS = {"cookie": "only as a cookie", "authorization": "only as a bearer token"}
_TRAITS = {
    "accents": "Ada's name has accents. ",
    "capitals": "Ada writes her address with capitals. ",
    "plus": "Ada's address has a plus sign. ",
    "known": "The provider has Ada as a customer already. ",
}


def tell_history(history: History) -> str:
    sentences = [sentence for sentence in _sentences(_with_fills_joined(history.steps)) if sentence]
    text, merged = "", False
    for sentence in sentences:
        hers = sentence.startswith("She ")
        text += f", {sentence[4:]}" if hers and merged else f"{'. ' if text else ''}{sentence}"
        merged = hers and "(" not in sentence
    other = "Ada buys the other product. " if history.journey.seller else "Ada picks the other option. "
    buys = other if history.variant else ""
    buys += f"Ada buys {history.quantity}. " if history.quantity != 2 and not history.variant else ""
    trait = history.trait
    lead = (f"Ada's address is at {trait}. " if isinstance(trait, Domain) else _TRAITS.get(trait, "")) + buys
    return f"{lead}{text if lead else text.replace('She ', 'Ada ', 1)}." if text else "The app starts."


def _sentences(steps: tuple[Step, ...]) -> Iterator[str]:
    for are_rows, run in groupby(steps, key=lambda step: isinstance(step, Act) and isinstance(step.action, Seed)):
        first, *rest = map(tell_step, run)
        yield from [f"{first} and {len(rest)} more tables"] if are_rows and len(rest) > 1 else (first, *rest)


def _with_fills_joined(steps: tuple[Step, ...]) -> tuple[Step, ...]:
    fills = [step for step in steps if isinstance(step, Fill)]
    if len(fills) < 2:
        return steps
    whole = Fill(fills[0].dependency, fills[0].operation, sum(fill.count for fill in fills))
    return (*steps[: steps.index(fills[0])], whole, steps[-1])


def tell_step(step: Step) -> str:
    match step:
        case Act(action=Call() as call):
            edits = ", ".join(_edit(name, template) for _, name, template in step.edits)
            text = _MANNERS.get(step.manner, "She calls {}").format(call.name) + (f" with {edits}" if edits else "")
            return text + _aside(f"her card {CARDS[step.card]}" if step.card else "", _trouble(step.trouble))
        case Act(action=Buy() as buy):
            return f"She starts a {buy.kind} at {buy.provider}"
        case Act():
            return f"She has {step.action.name}"
        case Move():
            which = "her first purchase" if step.purchase == 0 else ""
            tied = "within the same second" if step.tied else ""
            return _story(step.what) + _aside(which, tied, _DELIVERIES.get(step.delivery, ""), _trouble(step.trouble))
        case Forge():
            forms = str(step.forms[0]) if len(step.forms) == 1 else f"forged in {len(step.forms)} ways"
            return (
                f"Events of a {step.what.story} that {'happened' if step.happened else 'never happened'} come, {forms}"
            )
        case Present():
            return f"A token {step.token.words} is sent" + _aside(
                _CARRIERS.get(step.token.only_in or "", ""), _trouble(step.trouble)
            )
        case Again(different):
            return "She comes back for something else" if different else "She comes back"
        case Return():
            return "She returns from the payment page"
        case Release(as_she_returns=True):
            return "The events come at the very moment when she returns from the payment page"
        case Release():
            return "The late events come" + (" at once" if step.together else ", last first" if step.last_first else "")
        case Redeliver(by_hand=True):
            return "The same events are replayed from the dashboard, each as a new notification"
        case Redeliver(overtaken=True):
            return "The events before those are delivered again"
        case Redeliver(every):
            return "All the events are delivered again" if every else "The same events are delivered again"
        case Retry():
            return "She tries again if that was refused"
        case Wait(seconds):
            return f"{seconds / 86400:g} days pass" if seconds >= 86400 else f"{seconds / 60:g} minutes pass"
        case Restart():
            return "The app restarts"
        case Crowd(1):
            return "Another customer does the same"
        case Crowd(count):
            return f"{count} other customers do the same"
        case Many(call, field, count):
            return f"She calls {call.name} " + (f"for {count} more addresses" if field else f"{count} more times")
        case Mistype(call):
            return f"Someone with a mistyped address calls {call.name}"
        case Fill():
            return f"{step.operation} gains {step.count} {'varied ' if step.varied else ''}items"
        case Deploy(real):
            return "The new code is deployed" if real else ""


def _story(what: Happening) -> str:
    detail = str(what.detail or "")
    if what.story is Story.PAUSE and detail:
        return "The collection of her payments is paused"
    if what.story is Story.DECLINE:
        detail = CARDS[detail or "declined"]
    elif what.story is Story.LOSE_CUSTOMER and detail:
        detail = ", nor any trace of her"
    elif what.story is Story.SIGN_UP and detail:
        detail = f" with {detail}"
    return _STORIES[what.story].format(detail.strip("\n") if what.story is Story.REPLY else detail.replace("_", " "))


def _trouble(trouble: Trouble | None) -> str:
    if trouble is None:
        return ""
    if trouble.sets_in_midway:
        return "the database goes down after the first write"
    if trouble.dependency == DATABASE:
        return "the database is down" if trouble.times is None else f"database write {trouble.nth} fails"
    who = trouble.dependency if trouble.operation == "*" else f"{trouble.dependency} {trouble.operation}"
    length = (
        f" for {trouble.seconds:g} s"
        if trouble.seconds
        else f", {trouble.times} times"
        if (trouble.times or 0) > 1
        else " every time"
        if trouble.times is None and trouble.kind == "rate_limited"
        else ""
    )
    return f"{who} {_TROUBLES[trouble.kind]}{length}" + (", on the retry too" if trouble.rounds > 1 else "")


def _edit(name: str, template: object) -> str:
    if template == OMIT or not name:
        return f"no {name or 'body'}"
    if isinstance(template, Text):
        return f"another {name}"
    if isinstance(template, list):
        return f"{len(template)} {name}"
    return (
        f"{name} "
        f"{template.value if isinstance(template, Given) else template.what if isinstance(template, Own) else template}"
    )


def _aside(*remarks: str) -> str:
    said = [remark for remark in remarks if remark]
    return f" ({'; '.join(said)})" if said else ""
