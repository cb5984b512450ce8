"""guide: from a symptom or a goal to the next call."""

from typing import Any

from pydantic import BaseModel, Field

from app import providers
from app.errors import NotFound
from app.flows import catalogue
from app.guide.catalogue import class_text
from app.reference import PATTERNS
from app.tools.agent.intents import Routing, route
from app.tools.agent.running import PROVE
from app.tools.agent.tool import Answer, Arguments, Call, QuickTool, call, near_matches, text_field
from app.tools.context import Context
from app.tools.fields import Name

_CLOSE = 0.6
PROJECT_FACTS = "What you know of the project, such as {detected_specs: [stripe]}."


class Intent(Arguments):
    intent: str = text_field("The symptom or the goal, in the user's own words.", required=True)
    hints: dict[str, Name | None] = Field({}, description="What you already know: `spec`, `workflow`, `scenario`.")
    context: dict[str, Any] = Field({}, description=PROJECT_FACTS)


class BugPattern(BaseModel):
    id: str
    title: str
    cause: str
    fix_pattern: str
    reproduce_with: dict[str, str | None]


class Guidance(Answer):
    spec: str | None
    workflow: str | None
    scenario: str | None
    matched_bug_pattern: BugPattern | None
    other_patterns: list[str]
    confidence: float
    reasoning: str
    matched_signals: list[str]
    next_question: str | None


def detected_providers(facts: dict[str, Any]) -> list[str]:
    detected = facts.get("detected_specs")
    return [name for name in providers.names() if name in detected] if isinstance(detected, list) else []


def guide(context: Context, given: Intent) -> Guidance:
    hinted = (given.hints.get("spec") or "").strip().lower()
    if hinted and hinted not in providers.names():
        raise NotFound(cause=f"There is no provider {hinted!r}.", next_step=near_matches(hinted, providers.names()))
    found = route(given.intent, provider=hinted or None, detected=detected_providers(given.context))
    workflow, scenario = found.workflow, found.scenario
    if found.provider and (name := given.hints.get("workflow")):
        workflow = catalogue.workflow(found.provider, name).id
    if found.provider and (name := given.hints.get("scenario")):
        scenario = catalogue.scenario(providers.load(found.provider), name).id
    pattern = None
    if found.fits:
        text = class_text(found.fits[0].pattern)
        pattern = BugPattern(
            id=text.id, title=text.title, cause=text.cause, fix_pattern=text.fix, reproduce_with={"scenario": scenario}
        )
    others = [fit.pattern for fit in found.fits[1:3] if fit.score >= _CLOSE * found.fits[0].score]
    reasoning, question, next_step = _explained(found, others)
    return Guidance(
        spec=found.provider,
        workflow=workflow,
        scenario=scenario,
        matched_bug_pattern=pattern,
        other_patterns=others,
        confidence=found.confidence,
        reasoning=reasoning,
        matched_signals=found.signals,
        next_question=question,
        next_step=next_step,
        next_actions=_calls(given.intent, found, workflow, scenario),
    )


def _explained(found: Routing, others: list[str]) -> tuple[str, str | None, str]:
    """The reasoning, a question for the user, and the next step."""
    which = f"Is the provider {found.provider}? Nothing named one." if found.provider and found.guessed else None
    if found.fits:
        text = class_text(found.fits[0].pattern)
        rival = f"Or is it more like this? {class_text(others[0]).symptom}" if others else None
        return f"The words fit {text.id}: {text.symptom}", rival or which, f"Call fix_bug, or write the fix. {PROVE}"
    if found.provider:
        reasoning = f"The words point to {found.provider}, and fit no failure class that Twinproof can measure."
        return (
            reasoning,
            which,
            "To build an integration, call coach. For a bug, say what goes wrong, or call find_bugs.",
        )
    return (
        "I don't know: the words name no provider, and fit no failure class that Twinproof can measure.",
        "Which provider is involved, and what did you see that you did not expect?",
        "Ask the user, then call guide again. find_bugs looks for every class without a symptom.",
    )


def _calls(intent: str, found: Routing, workflow: str | None, scenario: str | None) -> list[Call]:
    why = "Watch the provider's side of it."
    twin = [call("quickrun", why, spec_slug=found.provider, workflow_name=workflow, scenario=scenario)] * bool(workflow)
    if not found.fits:
        build = [call("coach", "Build it step by step.", intent=intent)] * bool(found.provider)
        return [*twin, *build, call("find_bugs", "Check the app for every failure class.")]
    pattern, prompt = found.fits[0].pattern, f"{found.provider}: {intent}"[:10_000]
    handlers = call("verify_behavior", "See a buggy and a fixed handler run.", bug_pattern_id=pattern, prompt=prompt)
    repair = call("fix_bug", "Reproduce it in the app, and look for a fix that can be proven.", bug=intent)
    return [*twin, *[handlers] * (pattern in PATTERNS), repair]


TOOLS: list[QuickTool[Any]] = [
    QuickTool(
        name="guide",
        title="Routing a symptom",
        description="Start here. Give a symptom or a goal in everyday words, and get the provider, workflow, scenario"
        " and failure class, with the next calls ready to send. It says so when it doesn't know.",
        arguments=Intent,
        answer=Guidance,
        run=guide,
        read_only=True,
    )
]
