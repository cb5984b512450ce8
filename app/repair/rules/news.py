"""Events that are answered and then dropped."""

import re
from collections.abc import Iterator
from difflib import get_close_matches

from app import providers
from app.repair.rules.suspicion import LIKELY, PLACE, SURE, App, Match, rule
from app.repair.syntax import effects
from app.repair.syntax.hooks import Hook
from app.repair.syntax.node import NOTHING, Node, first

_COMPLETED = "checkout.session.completed"

# Bad news, its topic, and the events whose handling shows that the app should care.
BAD_NEWS = {
    "email.bounced": ("bounced", ("email.complained", "email.delivered", "email.sent")),
    "email.complained": ("complained", ("email.bounced", "email.delivered")),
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
    "invoice.payment_failed": ("failed renewal", ("invoice.paid", "invoice.payment_succeeded", _COMPLETED)),
    "subscription.past_due": ("failed renewal", ("subscription.canceled", "subscription.activated")),
    "charge.refunded": ("refund", ("charge.dispute.created", _COMPLETED, "payment_intent.succeeded")),
    "charge.dispute.created": ("dispute", ("charge.refunded", _COMPLETED, "payment_intent.succeeded")),
}
_OWN_AFFAIR = ("failed renewal", "refund", "dispute")
_SUPPRESSES = r"suppress|unsubscribe|opt_?out|block|deactivate|bounce"
# The names of functions that act on each topic.
TAKES_AWAY = {
    **dict.fromkeys(("bounced", "complained", "opt-out"), _SUPPRESSES),
    "failed": r"fail",
    "cancellation": r"revoke|downgrade|deactivate|cancel|expire|^end",
    "deletion": r"^_?(delete|remove|purge|erase|forget|deactivate)",
    "failed renewal": r"past_?due|suspend|payment_?failed",
    "refund": r"revoke|refunded|(on|handle|mark)_?refund|^void",
    "dispute": r"revoke|dispute",
}
STOP_WORDS = ("STOP", "STOPALL", "UNSUBSCRIBE", "CANCEL", "END", "QUIT")
_LEAVES = r"(?i)stop|unsub(scribe)?|opt.?out|quit|pause|leave|off|end|remove"
_MISNAMED = {
    r"subscription.(cancel+ed|deleted|ended)$": "cancellation",
    r"^(payment\w*|checkout\.session|charge|order)\.refund(ed)?$": "refund",
    r"^(payment\w*|charge)\.disputed?$|^dispute\.created": "dispute",
    r"^(email|message)\.\w*bounce": "bounced",
    r"^(email|message)\.\w*(spam|complain)": "complained",
    r"^user\.(removed?|delete)$": "deletion",
    r"^(subscription|invoice)\.(payment\.)?failed$": "failed renewal",
}
_NEVER_SENT = {"hard": "Permanent", "hard_bounce": "Permanent", "permanent": "Permanent", "HardBounce": "Permanent"}


def mention(hook: Hook, kind: str) -> Node:
    """Where a hook names an event type, as a string or as a member of an enum."""
    spelled = re.sub(r"[._]", "", kind)
    return first(
        n for n in hook.all("string", "member") if n.value == kind or (n.kind == "member" and n.key.lower() == spelled)
    )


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
            elif value in _NEVER_SENT and string.parent.says("bounce") and not string.parent.says("lower"):
                summary = f"A lasting bounce has the type `Permanent`, never `{value}`."
                yield Match(string, SURE, summary, "bounced", meant=_NEVER_SENT[value])


@rule("webhook_event_dropped")
def recipient_misread(app: App) -> Iterator[Match]:
    for hook in app.hooks:
        for read in hook.all("member", "subscript", "call") if mention(hook, "email.bounced") else []:
            indexed = read.parent.kind in ("subscript", "member", "loop") or read.up("loop").right is read
            whole = read.dotted.endswith("data.to") and not indexed and not _is_used_as_a_list(read)
            if whole or re.search(r"data\.(email|recipient|address)$", read.dotted):
                yield Match(read, PLACE if whole else LIKELY, "The recipients are the list `data.to`.", "bounced")


def _is_used_as_a_list(read: Node) -> bool:
    uses = effects.uses(read.bound) if read.bound else []
    return read.bound.raw.endswith("pattern") or any(use.parent.kind in ("subscript", "member", "loop") for use in uses)


@rule("webhook_event_dropped")
def filtered_out(app: App) -> Iterator[Match]:
    for hook in app.hooks:
        for listed in hook.all("list"):
            named = {each.value for each in listed.children} & hook.events
            missing = [kind for kind in BAD_NEWS if kind not in named and mention(hook, kind)]
            name = (listed.bound or listed.parent.parent.bound).text
            tests = (t for t in hook.all("if") if listed in t.condition or (name and name in t.condition.text))
            for test in tests if named else []:
                for kind in missing:
                    refused = test.condition.says(r"^!|not in") and mention(hook, kind).start > test.start
                    if refused or (mention(hook, kind) in test.body):
                        summary = f"`{kind}` has a branch, but this list keeps it from ever getting there."
                        yield Match(listed.child(-1), SURE, summary, BAD_NEWS[kind][0], kind=kind)


def _meant(value: str, unnamed: list[str]) -> str:
    for topic in (topic for pattern, topic in _MISNAMED.items() if re.search(pattern, value)):
        return next((kind for kind in unnamed if BAD_NEWS.get(kind, ("",))[0] == topic), "")
    return next(iter(get_close_matches(value, [kind for kind in unnamed if kind in BAD_NEWS], 1, 0.88)), "")


@rule("webhook_event_dropped")
def bad_news_unhandled(app: App) -> Iterator[Match]:
    for hook in app.hooks:
        for kind, (topic, siblings) in BAD_NEWS.items():
            if kind not in providers.fingerprint(hook.provider).event_types:
                continue
            sibling = first(mention(hook, each) for each in siblings)
            parts = {"hook": hook, "kind": kind, "sibling": sibling}
            if sibling.value == _COMPLETED and "charge" not in kind and not app.program.says(r"mode\W+subscription"):
                continue
            if named := mention(hook, kind):
                branch = named.up("if", "case")
                statements = branch.body.children if branch.body.kind == "block" else branch.children[1:]
                if statements and all(map(effects.is_idle, statements)) and not branch.condition.says("!=|not "):
                    summary = f"The branch for `{kind}` changes nothing."
                    yield Match(named, SURE, summary, topic, NOTHING, **parts)
            elif sibling and not (topic == "cancellation" and kind in hook.events):
                weight = SURE if topic in ("bounced", "deletion") else LIKELY
                if topic == "complained" and "delivered" in sibling.value:
                    weight = PLACE
                # Access that lasts until a stored date ends by itself.
                if topic == "cancellation" and app.program.says(r"period_?end[^;]{0,60}>[^;]{0,20}\bnow\("):
                    weight = PLACE
                if topic in _OWN_AFFAIR:
                    weight = SURE if _is_expected(app, topic, sibling) else PLACE
                summary = f"The handler has no branch for `{kind}`, and answers it with a 2xx."
                in_a_branch = sibling.function or sibling.parent.kind == "pair"
                yield Match(sibling, weight, summary, topic, NOTHING if in_a_branch else hook.dispatch, **parts)


def _is_expected(app: App, topic: str, sibling: Node) -> bool:
    """The app is written for this news, and nothing brings it: a helper has no caller, or a status no writer."""
    if topic == "refund" and sibling.value == "charge.dispute.created":
        return True
    for function in app.program.all("function") if topic != "dispute" else ():
        is_a_helper = re.search(TAKES_AWAY[topic], function.name, re.I) and not function.decorators
        if is_a_helper and len(re.findall(rf"\b{re.escape(function.name)}\b", app.program.source.code)) == 1:
            return True
    word = {"refund": "refunded", "dispute": "disputed"}.get(topic)
    named = [each for each in app.program.all("string") if word and re.search(rf"^{word}$|'{word}'", each.value)]
    # One of a list of statuses may be set by the shop's staff.
    named = [each for each in named if each.parent.kind not in ("list", "arguments") or each.value != word]
    return bool(named) and not app.program.says(r"refunds?\.create|/refunds")


@rule("webhook_event_dropped")
def stop_unhandled(app: App) -> Iterator[Match]:
    for hook in app.hooks:
        if hook.provider == "twilio" and hook.says(r"\bBody\b"):
            words = [
                n
                for n in hook.all("string", "property_identifier")
                if n.parent.kind in ("list", "binary", "case", "case_pattern") or n.parent.left is n
            ]
            keywords = [
                each
                for each in words
                if re.fullmatch(_LEAVES, each.value or each.text) and each.parent.kind != "member"
            ]
            keyword = first(sorted(keywords, key=lambda each: each.value.lower() != "stop"))
            summary = "Replies are taken in here, and STOP is treated like any other."
            yield Match(keyword or first(hook.writes) or hook.work, PLACE, summary, "opt-out", hook=hook)


@rule("webhook_event_dropped", "entitlement_drift")
def dispatch(app: App) -> Iterator[Match]:
    for hook in app.hooks:
        named = sorted(filter(None, (mention(hook, kind) for kind in hook.events)), key=lambda node: node.line)
        yield Match(first(named) or hook.work, PLACE, "Events are told apart here.", hook=hook)
