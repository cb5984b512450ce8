"""What events do to an app's records: in the wrong order, not at all, or by adding."""

import re
from collections.abc import Iterator
from difflib import get_close_matches

from app import providers
from app.analysis.rules.suspicion import LIKELY, PLACE, SURE, App, Match, brief, rule
from app.analysis.syntax import effects
from app.analysis.syntax.hooks import Hook
from app.analysis.syntax.node import Node, first

EVENT_TIME = r"occurred_?at|\bcreated\b|event\W+created_at|\bupdated_at\b.*(data|event)|(data|event)\W+updated_at"
_REFETCH = r"subscriptions?\.(retrieve|get|list)$"
_NOW = r"Date\.now|new Date\(\)|time\.time\(|\.(utc)?now\("

_COMPLETED = "checkout.session.completed"

# Bad news, its topic, and the events whose handling shows that the app should care.
BAD_NEWS = {
    "email.bounced": ("bounced", ("email.complained", "email.delivered")),
    "email.complained": ("complained", ("email.bounced",)),
    "message.bounced": ("bounced", ("message.complained", "message.delivered")),
    "message.failed": ("failed", ("message.delivered",)),
    "customer.subscription.deleted": (
        "cancellation",
        ("customer.subscription.updated", "customer.subscription.created", "invoice.paid", _COMPLETED),
    ),
    "subscription.canceled": (
        "cancellation",
        ("subscription.updated", "subscription.activated", "subscription.created"),
    ),
    "user.deleted": ("deletion", ("user.updated", "user.created")),
    "invoice.payment_failed": ("failed renewal", ()),
    "subscription.past_due": ("failed renewal", ()),
    "charge.refunded": ("refund", ()),
    "charge.dispute.created": ("dispute", ()),
}


def mention(hook: Hook, kind: str) -> Node:
    """Where a hook names an event type, as a string or as a member of an enum."""
    spelled = re.sub(r"[._]", "", kind)
    return first(
        n for n in hook.all("string", "member") if n.value == kind or (n.kind == "member" and n.key.lower() == spelled)
    )


@rule("webhook_out_of_order")
def last_arrival_wins(app: App) -> Iterator[Match]:
    for hook in app.hooks:
        orderings = [test for test in hook.all("binary") if test.operator in ("<", ">", "<=", ">=")]
        compared = any(app.program.flows(test, EVENT_TIME) for test in orderings)
        careful = compared or hook.calls(_REFETCH) or hook.says(r"_at\s*<=?|__lte?\b|\blte?\b")
        changing = hook.says(r"subscription|MessageStatus|user\.updated")
        copies = [write for write in hook.writes if write.says("status|plan|seats|quantity|active|tier|email")]
        from_event = [
            w for w in copies if any(app.program.flows(p, r"\Wstatus\b|Status\b") for p in (w.right, *w.args))
        ]
        for write in (from_event or copies)[:2]:
            summary = f"{brief(write)} stores whichever event came last, and providers promise no order."
            yield Match(write, LIKELY if changing and from_event and not careful else PLACE, summary, hook=hook)


@rule("webhook_out_of_order")
def ordered_by_arrival(app: App) -> Iterator[Match]:
    for hook in app.hooks:
        for test in hook.all("binary"):
            if test.operator in ("<", ">", "<=", ">=") and test.up("if") and not test.function.says("hmac"):
                for side in (test.left, test.right):
                    if app.program.value(side).says(_NOW) and test.says(r"_at\b|[a-z]At\b|last"):
                        summary = "Events are ordered by when they arrive, not by when they happened."
                        yield Match(app.program.value(side), LIKELY, summary, hook=hook)


@rule("webhook_event_dropped", "entitlement_drift", "webhook_genuine_rejected")
def unknown_event_type(app: App) -> Iterator[Match]:
    for hook in app.hooks:
        known = providers.fingerprint(hook.provider).event_types
        for string in hook.all("string"):
            value = string.value
            if re.fullmatch(r"[a-z_]+([._][a-z_]+)+", value) and "." in value and value not in known:
                if meant := _meant(value, [kind for kind in known if not mention(hook, kind)]):
                    summary = f"{hook.provider.capitalize()} never sends `{value}`; its event is `{meant}`."
                    yield Match(string, SURE, summary, BAD_NEWS.get(meant, ("",))[0], meant=meant)
            elif (
                value == "cancelled"
                and string.parent.kind == "binary"
                and string.parent.says(r"(sub\w*|data|obj\w*)\W+status")
            ):
                yield Match(
                    string, LIKELY, "The provider spells this status `canceled`.", "cancellation", meant="canceled"
                )


def _meant(value: str, unnamed: list[str]) -> str:
    if re.search(r"subscription.(cancel+ed|deleted|ended)$", value):
        return next((kind for kind in unnamed if BAD_NEWS.get(kind, ("",))[0] == "cancellation"), "")
    return next(iter(get_close_matches(value, [kind for kind in unnamed if kind in BAD_NEWS], 1, 0.88)), "")


@rule("webhook_event_dropped")
def bad_news_unhandled(app: App) -> Iterator[Match]:
    for hook in app.hooks:
        for kind, (topic, siblings) in BAD_NEWS.items():
            if kind not in providers.fingerprint(hook.provider).event_types:
                continue
            sibling = first(mention(hook, each) for each in siblings)
            if sibling.value == _COMPLETED and not app.program.says(r"mode\W+subscription"):
                continue
            if named := mention(hook, kind):
                branch = named.up("if", "case")
                statements = branch.body.children if branch.body.kind == "block" else branch.children[1:]
                if statements and all(map(effects.is_idle, statements)) and not branch.condition.says("!=|not "):
                    summary = f"The branch for `{kind}` changes nothing."
                    yield Match(named, SURE, summary, topic, hook=hook, kind=kind, sibling=sibling)
            elif sibling and not (topic == "cancellation" and kind in hook.events):
                weight = SURE if topic in ("bounced", "deletion") else LIKELY
                summary = f"The handler has no branch for `{kind}`, and answers it with a 2xx."
                yield Match(sibling, weight, summary, topic, hook=hook, kind=kind, sibling=sibling)


@rule("webhook_event_dropped")
def stop_unhandled(app: App) -> Iterator[Match]:
    for hook in app.hooks:
        if hook.provider == "twilio" and hook.says(r"\bBody\b") and not hook.says("stop|opt.?out|unsubscribe"):
            summary = "Replies are taken in here, and STOP is treated like any other."
            yield Match(first(hook.writes) or hook.work, PLACE, summary, "opt-out")


@rule("webhook_event_dropped", "entitlement_drift")
def dispatch(app: App) -> Iterator[Match]:
    for hook in app.hooks:
        named = sorted(filter(None, (mention(hook, kind) for kind in hook.events)), key=lambda node: node.line)
        yield Match(first(named) or hook.work, PLACE, "Events are told apart here.", hook=hook)


@rule("entitlement_drift")
def quantity_added(app: App) -> Iterator[Match]:
    for hook in app.hooks:
        weight = SURE if hook.says(r"subscription.?updated|subscription\.[\"']") else PLACE
        for total in [each for each in hook.all("binary") if each.operator == "+" and each.says("quantity")]:
            if not total.function.parent.parent.is_call("reduce$") and not any(total in each for each in hook.writes):
                yield Match(total, weight, f"{brief(total)} adds the event's quantity, which is the whole new total.")
        for write in hook.writes:
            grows = effects.accumulates(app.program, write) and not write.is_call(
                r"\.(create|insert|push|append|add|send)$"
            )
            sql = effects.sql_of(app.program, write)
            ratchets = write.says(r"\b(max|greatest)\(") or sql.says(r"\b(max|greatest)\(")
            about = any(app.program.flows(part, "quantity") for part in (write.right, *write.args))
            if about and ((grows and (not sql or sql.says(r"\+"))) or ratchets):
                summary = f"{brief(write)} builds on the old value, but the event's quantity is the whole new total."
                yield Match(write, weight, summary, hook=hook)
            elif about:
                yield Match(write, PLACE, "The quantity is stored here.", hook=hook)
