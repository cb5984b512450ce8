"""verify_behavior: a class's buggy and fixed reference handlers, run against a twin."""

from contextlib import suppress
from typing import Any, Literal

from app import reference
from app.errors import NotFound
from app.guide.catalogue import ClassText, class_text
from app.guide.symptoms import class_of_scenario
from app.reference import Probe
from app.runs.records import Run
from app.tools import runs, sandboxes
from app.tools.agent.intents import named_providers
from app.tools.agent.running import PROVE
from app.tools.agent.tool import Answer, Arguments, QuickTool, call, name_field, text_field
from app.tools.context import Context

DISCLAIMER = "These are Twinproof's reference handlers. Your code was not run, and nothing about it is proven."


class WhichPattern(Arguments):
    bug_pattern_id: str = name_field("A failure class, as guide names it.", required=True)
    prompt: str = text_field("The symptom. A provider that it names is used.")
    sandbox_id: str = name_field("A sandbox whose provider is used, and whose runs list this one.")
    flow_run_id: str = name_field("A run in that sandbox, whose receipt gets a link to this one.")


class PatternShown(Answer):
    pattern_id: str
    provider: str
    state: Literal["pattern_proven_fix_unproven", "unproven"]
    green_allowed: Literal[False] = False
    confirmed: bool
    disclaimer: str = DISCLAIMER
    invariant: str
    fix_pattern: str
    probes: list[Probe]
    buggy_handler: str
    fixed_handler: str
    helpers: str
    other_providers: list[str]
    receipt_url: str
    duration_ms: int


def verify_behavior(context: Context, given: WhichPattern) -> PatternShown:
    text = class_text(class_of_scenario(given.bug_pattern_id))
    if text.id not in reference.PATTERNS:
        return _in_words(text)
    sandbox = sandboxes.usable(context, given.sandbox_id) if given.sandbox_id else None
    able = reference.providers_of(text.id)
    wanted = [*([sandbox.spec] if sandbox else []), *named_providers(given.prompt), able[0]]
    provider = next(name for name in wanted if name in able)
    with context.backend.db.write() as connection:
        context.charge(connection, "runs")
    result = reference.compare(text.id, provider)
    run = Run(
        tenant_id=sandbox.tenant_id if sandbox else context.tenant.id,
        kind="pattern",
        sandbox_id=sandbox.id if sandbox else None,
        title=text.title,
        verdict="pattern_proven_fix_unproven" if result.confirmed else "unproven",
        reason=f"Against the {provider} twin, the buggy reference handler fails and the fixed one holds."
        if result.confirmed
        else "The reference handlers did not differ as they should. Please report this.",
        summary={"pattern": text.id, "invariant": text.invariant},
        seconds=result.seconds,
    )
    shown = PatternShown.model_validate(
        {
            "pattern_id": text.id,
            "provider": provider,
            "state": run.verdict,
            "confirmed": result.confirmed,
            "invariant": text.invariant,
            "fix_pattern": text.fix,
            "probes": result.probes,
            "buggy_handler": result.buggy_source,
            "fixed_handler": result.fixed_source,
            "helpers": result.helpers_source,
            "other_providers": [name for name in able if name != provider],
            "receipt_url": context.receipt_url(run.id),
            "duration_ms": round(result.seconds * 1000),
            "next_step": f"Give the app's handler the shape of fixed_handler, with the provider's own SDK. {PROVE}",
        }
    )
    runs.store(context, run, {"pattern": shown.model_dump(mode="json")})
    if sandbox and given.flow_run_id:
        with suppress(NotFound):
            link = {"related_pattern": text.id, "receipt_url": shown.receipt_url}
            runs.attach_reported(context, sandbox.id, given.flow_run_id, link)
    return shown


def _in_words(text: ClassText) -> PatternShown:
    """A class whose fix depends on the app's own rules has no handlers, so nothing runs and nothing is stored."""
    return PatternShown(
        pattern_id=text.id,
        provider="",
        state="unproven",
        confirmed=False,
        disclaimer="This class has no reference handlers, so nothing was run.",
        invariant=text.invariant,
        fix_pattern=text.fix,
        probes=[],
        buggy_handler="",
        fixed_handler="",
        helpers="",
        other_providers=[],
        receipt_url="",
        duration_ms=0,
        next_step=f"The usual cause: {text.cause} Change the app as fix_pattern says. {PROVE}",
        next_actions=[call("fix_bug", "Reproduce it in the app, and get the history and the place.", bug=text.id)],
    )


TOOLS: list[QuickTool[Any]] = [
    QuickTool(
        name="verify_behavior",
        title="Run a class's reference handlers",
        description="Run a buggy and a fixed reference handler for a failure class against a twin, and get both with"
        " what each did. It shows the pattern to follow, and is never green for the user's code.",
        arguments=WhichPattern,
        answer=PatternShown,
        run=verify_behavior,
        read_only=True,
    )
]
