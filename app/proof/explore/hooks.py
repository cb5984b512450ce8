"""Finds the routes that receive a provider's webhooks."""

import re
from typing import TYPE_CHECKING

from app import providers
from app.proof.explore import vocabulary
from app.proof.plan import Hook
from app.proof.ports import Route
from app.proof.variables import OPERATOR_SECRET
from app.source.files import nouns
from app.source.integration import events_named
from app.twin.stories import Event, Webhooks

if TYPE_CHECKING:
    from app.proof.tree import RunningTree

_MOST_UNNAMED = 5
_VERIFIER = re.compile(r"construct_?[eE]vent|unmarshal|verify_?[wW]ebhook|RequestValidator|validate(Express)?Request")
_A_MIDDLEWARE = re.compile(r"RequestValidator|validate\w*Request|Verifier|verify_?[wW]ebhook|\.webhook\(|unmarshal")
_SVIX_VERIFIES = re.compile(r"\bWebhook\([^\n]*\)\s*\.verify\(")
_READS_A_TYPE = re.compile(r"""(?i)event|\bevt\b|(?<![-\w])type\b(?!\s*:\s*["'])""")
_DOTTED = re.compile(r"""["'`](\w+\.[\w.]*)""")
_FORM_FIELDS = re.compile(r"\b(MessageSid|SmsSid|MessageStatus|AccountSid)\b|[\"'.](From|Body)\b")


def find_hooks(tree: "RunningTree") -> list[Hook]:
    senders = [name for name in tree.survey.providers if tree.twins.twin(name).story(Webhooks)]
    hooks: list[Hook] = []
    by_name_alone: list[Hook] = []
    plain: set[Hook] = set()
    for route in tree.routes:
        if route.method != "POST" or route.action:
            continue
        code = tree.code_of(route)
        scores = {name: _score(route, code, name) for name in senders}
        if not scores or max(scores.values()) < 3 or is_about_calls(code):
            continue
        dynamic = "{" in route.path
        for name in senders:
            if scores[name] == max(scores.values()) or (dynamic and scores[name] >= 5):
                hook = Hook(name, address(route, name), code, events_named(code, name))
                plain |= {hook} if _is_plainly_one(route, code, name) else set()
                (hooks if scores[name] > 3 or len(senders) == 1 else by_name_alone).append(hook)
    # Where many routes lead to a check of a signature, they only share a module with the one that makes it.
    unnamed = [hook for hook in hooks if not nouns(hook.path) & vocabulary.WEBHOOKS]
    hooks = [hook for hook in hooks if hook not in unnamed or len(unnamed) <= _MOST_UNNAMED]
    # A route that merely sends through a provider, or lists notifications, is none beside one that plainly is.
    served = {hook.provider for hook in hooks if hook in plain}
    hooks = [hook for hook in hooks if hook in plain or hook.provider not in served]
    # Beside one that names its provider, a webhook that never does is another service's.
    named = {hook.provider for hook in hooks if hook.provider in hook.source.lower()}
    hooks = [h for h in hooks if h.provider not in named or h.provider in f"{h.path} {h.source}".lower() or h.types]
    # Where others show whose they are, a route that is merely called a webhook may be for the app's own.
    sure = {hook.provider for hook in hooks}
    shared = [hook.path for hook in by_name_alone if hook.provider in sure]
    return hooks + [hook for hook in by_name_alone if hook.path not in shared or hook.types]


def _is_plainly_one(route: Route, code: str, provider: str) -> bool:
    is_read = events_named(route.source, provider) or _FORM_FIELDS.search(route.source)
    return bool(nouns(route.path) & {"webhook", "hook"} or _checks_a_signature(code, provider) or is_read)


def _checks_a_signature(code: str, provider: str) -> bool:
    """Svix's library may be handed all the headers, and pick its own."""
    lowered = code.lower().replace("_", "-") + " svix-signature" * bool(_SVIX_VERIFIES.search(code))
    return any(header in lowered for header in providers.fingerprint(provider).signature_headers)


def unchecked_senders(tree: "RunningTree") -> set[str]:
    """The providers of whose signature the app says nothing, in a handler or in any middleware."""

    def find() -> set[str]:
        code = tree.survey.source.code
        checked = {
            h.provider for h in tree.plan.hooks if _VERIFIER.search(h.source) or _checks_a_signature(code, h.provider)
        }
        return set() if _A_MIDDLEWARE.search(code) else {hook.provider for hook in tree.plan.hooks} - checked

    return tree.once("unchecked senders", find)


def is_about_calls(code: str) -> bool:
    """Twilio's twin has messages, and no voice calls."""
    return "CallSid" in code and not re.search(r"""\b(Message|Sms)(Sid|Status)\b|["'.]Body\b""", code)


def hook_for(hooks: list[Hook], provider: str, event: Event) -> Hook | None:
    """The route that its owner would have subscribed to this event."""
    keys = list(event.payload) if isinstance(event.payload, dict) else []

    def fit(hook: Hook) -> tuple[bool, bool, int, int]:
        read = sum(bool(re.search(rf"\b{re.escape(key)}\b", hook.source)) for key in keys if key[:1].isupper())
        foreign = len({field for pair in _FORM_FIELDS.findall(hook.source) for field in pair if field} - set(keys))
        return event.type in hook.types, not hook.added, read - 2 * foreign, len(hook.types)

    own = [hook for hook in hooks if hook.provider == provider]
    if "MessageStatus" in keys and "Body" not in keys:
        # Twilio is given one URL for replies and another for reports.
        own = [hook for hook in own if re.search(r"(Message|Sms)Status", hook.source)]
    return own[0] if len(own) == 1 else max(own, key=fit, default=None)


def _score(route: Route, code: str, provider: str) -> int:
    path = nouns(route.path)
    # An `email_sent` column is spelled like an event, but its route never asks for an event's type.
    dispatches = bool(_READS_A_TYPE.search(code))
    checks, verifies = _checks_a_signature(code, provider), _VERIFIER.search(code)
    if not (path & {*vocabulary.WEBHOOKS, provider} or checks or verifies):
        # With no other sign of a webhook, only a dotted name is surely an event's.
        dotted, kinds = set(_DOTTED.findall(code)), providers.fingerprint(provider).event_types
        families = {name[:end] for name in dotted for end, mark in enumerate(name) if mark == "."}
        spelled = {kind for kind in kinds if kind.rpartition(".")[0] in families}
        dispatches &= bool(spelled and spelled & events_named(code, provider))
    return sum(
        (
            3 * checks,
            dispatches and (3 * bool(events_named(route.source, provider)) or 2 * bool(events_named(code, provider))),
            3 * bool(path & {"webhook", "hook"}) or bool(path & vocabulary.WEBHOOKS),
            2 * (provider in path and bool(path & vocabulary.WEBHOOKS)) or (provider in path),
            2 * bool(verifies and provider in code.lower()),
            3 * (provider == "twilio" and _reads_a_text(route, code)),
        )
    )


def _reads_a_text(route: Route, code: str) -> bool:
    """In its handler any of Twilio's fields will do. In the code that it leads to, it takes both sender and body."""
    read = {field for _, field in _FORM_FIELDS.findall(code)}
    return bool(_FORM_FIELDS.search(route.source)) or {"From", "Body"} <= read


def address(route: Route, provider: str) -> str:
    def fill(parameter: re.Match[str]) -> str:
        return OPERATOR_SECRET if nouns(parameter[1]) & {"secret", "token", "key"} else provider

    return re.sub(r"\{(.*?)\}", fill, route.path)
