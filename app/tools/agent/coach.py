"""coach: a stored conversation that leads from an intent to a checked integration."""

import re
import secrets
import time
from typing import Any, Literal

from pydantic import BaseModel, Field

from app import providers, reference
from app.accounts import quotas, tenants, tokens
from app.errors import BadInput, NotFound
from app.flows import catalogue
from app.guide import symptoms
from app.guide.catalogue import class_text
from app.tools import runs, sandboxes, workflows
from app.tools.agent.catalogue import Credentials
from app.tools.agent.intents import named_providers, pick_workflow, route
from app.tools.agent.routing import PROJECT_FACTS, detected_providers
from app.tools.agent.tool import Answer, Arguments, Call, QuickTool, call, name_field, text_field
from app.tools.context import Context

KEPT_SECONDS = 7 * quotas.DAY
Topic = Literal["provider", "flow", "credentials", "failures", "proof", "done"]
_GOES_ON = r"\b(y|yes|ok|okay|sure|done|next|continue|go|ready|proceed|default)\b"
_HOLDS_BACK = r"\b(no|not|wait)\b|n't\b"


class Turn(Arguments):
    intent: str = text_field("What the user wants to build. It starts a conversation.")
    session_id: str = name_field("From the last answer. It continues that conversation.")
    user_response: str = text_field("An option's value, or the user's own words.")
    context: dict[str, Any] = Field({}, description=PROJECT_FACTS)


class Option(BaseModel):
    label: str
    value: str
    description: str = ""


class Note(BaseModel):
    severity: Literal["high", "medium"]
    note: str
    bug_pattern_id: str


class Reply(Answer):
    session_id: str
    step: Topic
    message_for_user: str
    next_action: Literal["wait_for_user", "call_tool", "done"] = "wait_for_user"
    question: str | None = None
    options: list[Option] = []
    default_option: str | None = None
    allow_freeform: bool = True
    tool_call: Call | None = None
    credentials: Credentials | None = None
    compliance_notes: list[Note] = []


class Conversation(BaseModel):
    id: str
    intent: str
    started_at: float
    step: Topic = "provider"
    provider: str = ""
    workflow: str = ""
    sandbox_id: str = ""
    trial: str = ""
    """How the workflow's run in the sandbox went."""


def coach(context: Context, given: Turn) -> Reply:
    if given.session_id:
        talk = _load(context, given.session_id)
        _hear(context, talk, (given.user_response or given.intent).strip().lower())
    elif given.intent.strip():
        talk = Conversation(id=f"coach_{secrets.token_hex(16)}", intent=given.intent, started_at=time.time())
        found = route(given.intent, detected=detected_providers(given.context))
        if found.provider in _coached() and not found.guessed:
            talk.provider, talk.step = found.provider, "flow"
    else:
        raise BadInput(cause="There is no intent and no session_id.", next_step="Say what the user wants to build.")
    with context.backend.db.write() as connection:
        if not given.session_id:
            context.charge(connection, "runs")
            tenants.ensure(connection, context.tenant)
        tokens.keep(connection, "coach", talk.id, KEPT_SECONDS, context.tenant.id, talk.model_dump())
    return _SPEECHES[talk.step](context, talk)


def _load(context: Context, session_id: str) -> Conversation:
    with context.backend.db.read() as connection:
        stored = tokens.look_up(connection, "coach", session_id)
    if stored is None or not context.tenant.may_use(stored.tenant_id or ""):
        raise NotFound(
            cause="There is no such conversation. One is kept for a week.", next_step="Start again with an intent."
        )
    return Conversation(**stored.data)


def _coached() -> list[str]:
    return [name for name in providers.names() if catalogue.workflows(name)]


def _hear(context: Context, talk: Conversation, words: str) -> None:
    """Move on if the words answer this step. Each step has its own values, so a repeated request changes nothing."""
    agrees = not re.search(_HOLDS_BACK, words) and bool(re.search(_GOES_ON, words))
    if talk.step == "provider":
        chosen = [
            *named_providers(words),
            _numbered(words, _coached()),
            route(talk.intent if agrees else words).provider,
        ]
        if provider := next((name for name in chosen if name in _coached()), None):
            talk.provider, talk.step = provider, "flow"
    elif talk.step == "flow":
        if workflow := _chosen_workflow(talk, words, agrees):
            run = workflows.quickrun(context, talk.provider, workflow)
            talk.workflow, talk.sandbox_id, talk.step = workflow, run.sandbox_id, "credentials"
            talk.trial = f"{run.reason} Its requests and answers, to build from: {run.receipt_url}"
    elif talk.step == "credentials" and (agrees or words == "connected"):
        talk.step = "failures"
    elif talk.step == "failures" and (agrees or words == "handled"):
        talk.step = "proof"
    elif talk.step == "proof" and (words == "skip" or _latest_check(context, talk)):
        talk.step = "done"


def _numbered(words: str, values: list[str]) -> str | None:
    return {str(number): value for number, value in enumerate(values, 1)}.get(words)


def _chosen_workflow(talk: Conversation, words: str, agrees: bool) -> str | None:
    offered = catalogue.workflows(talk.provider)
    exact = next((one.id for one in offered if words in (one.id, one.name.lower())), None)
    evoked, by_words = pick_workflow(talk.provider, words)
    usual = pick_workflow(talk.provider, talk.intent)[0] if agrees else None
    return exact or _numbered(words, [one.id for one in offered]) or (evoked if by_words else usual)


def _latest_check(context: Context, talk: Conversation) -> runs.RunInfo | None:
    """The newest run of the user's own code since the conversation began."""
    since = (run for run in runs.list_runs(context) if run.created_at > talk.started_at)
    return next((run for run in since if run.kind not in ("workflow", "pattern")), None)


def _ask(talk: Conversation, message: str, question: str, options: list[Option], **more: Any) -> Reply:
    more.setdefault("default_option", options[0].value)
    onward = call("coach", "If the user agrees.", session_id=talk.id, user_response=more["default_option"])
    return Reply(
        session_id=talk.id,
        step=talk.step,
        message_for_user=message,
        question=question,
        options=options,
        next_step="Show the user the message and the question, then call coach with session_id and user_response.",
        next_actions=[*more.pop("first", []), *([onward] if more["default_option"] else [])],
        **more,
    )


def _ask_provider(context: Context, talk: Conversation) -> Reply:
    options = [Option(label=providers.fingerprint(name).title, value=name) for name in _coached()]
    message = "These providers have a twin. For any other, import_spec takes its OpenAPI file."
    guess = route(talk.intent).provider
    return _ask(talk, message, "Which do you use?", options, default_option=guess if guess in _coached() else None)


def _ask_flow(context: Context, talk: Conversation) -> Reply:
    offered = catalogue.workflows(talk.provider)
    options = [Option(label=one.name, value=one.id, description=one.description) for one in offered]
    message = f"We'll build against a twin of {providers.fingerprint(talk.provider).title}, so you need no account."
    usual = pick_workflow(talk.provider, talk.intent)[0]
    return _ask(talk, message, "Which flow is closest to yours?", options, default_option=usual)


def _give_credentials(context: Context, talk: Conversation) -> Reply:
    sandbox = sandboxes.get_sandbox(context, talk.sandbox_id)
    workflow = catalogue.workflow(talk.provider, talk.workflow)
    calls = "; ".join(dict.fromkeys(step.call for step in workflow.steps if step.call))
    message = (
        f"Your sandbox is {sandbox.id}, and {workflow.id} ran in it: {talk.trial}\n"
        f"The flow's calls: {calls}\n"
        "Put the credentials in the app's environment, and give the SDK base_url as its host."
        f" Register the app's webhook URL at {sandbox.dashboard_url}"
    )
    options = [Option(label="The flow works", value="connected")]
    return _ask(talk, message, "Does the flow work against the sandbox?", options, credentials=Credentials.of(sandbox))


def _list_failures(context: Context, talk: Conversation) -> Reply:
    feared = [fit.pattern for fit in symptoms.rank(talk.intent)[:1]]
    shown = [name for name in (*feared, *reference.PATTERNS) if talk.provider in reference.providers_of(name)]
    patterns = [*(name for name in feared if name not in reference.PATTERNS), *shown]
    if not re.search("subscription|seats|renewal", talk.workflow) and "entitlement_drift" not in feared:
        patterns = [name for name in patterns if name != "entitlement_drift"]
    notes = [
        Note(
            severity="medium" if re.match("rate_limit|pagination|provider_auth", name) else "high",
            note=f"{class_text(name).title}. {class_text(name).fix}",
            bug_pattern_id=name,
        )
        for name in dict.fromkeys(patterns)
    ]
    example = call("verify_behavior", "See how.", bug_pattern_id=shown[0], sandbox_id=talk.sandbox_id)
    message = (
        f"The flow works when nothing goes wrong. These {len(notes)} things do go wrong in production."
        " verify_behavior shows how to handle each, and set_scenario injects failures into your sandbox."
    )
    options = [Option(label="They are handled", value="handled")]
    return _ask(talk, message, "Does the app handle them?", options, compliance_notes=notes, first=[example])


def _ask_for_proof(context: Context, talk: Conversation) -> Reply:
    check = call("find_bugs", "Run the app against the twin with every failure injected.", spec=talk.provider)
    return Reply(
        session_id=talk.id,
        step="proof",
        message_for_user="No check of your app has run yet. find_bugs boots it and injects each of those failures.",
        next_action="call_tool",
        tool_call=check,
        next_step="Call find_bugs. Fix what it confirms, prove each diff with prove_fix, then call coach again."
        " The user_response `skip` ends the conversation unchecked.",
        next_actions=[check, call("coach", "Afterwards.", session_id=talk.id, user_response="checked")],
    )


def _sum_up(context: Context, talk: Conversation) -> Reply:
    check = _latest_check(context, talk)
    message = (
        f"Your latest check ended as {check.verdict}: {check.reason} Receipt: {check.receipt_url}"
        if check
        else "The app was not checked, so nothing about it is proven."
    )
    return Reply(
        session_id=talk.id,
        step="done",
        message_for_user=message,
        next_action="done",
        next_step="Report that as it stands. Before going live, swap the sandbox's URL and keys for the provider's.",
    )


_SPEECHES = {
    "provider": _ask_provider,
    "flow": _ask_flow,
    "credentials": _give_credentials,
    "failures": _list_failures,
    "proof": _ask_for_proof,
    "done": _sum_up,
}

TOOLS: list[QuickTool[Any]] = [
    QuickTool(
        name="coach",
        title="Build an integration",
        description="A conversation that leads from an intent to a checked integration: provider, flow, sandbox"
        " credentials, the failures to handle, the proof. Start with `intent`; go on with `session_id` and"
        " `user_response`.",
        arguments=Turn,
        answer=Reply,
        run=coach,
    )
]
