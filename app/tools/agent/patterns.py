"""verify_behavior: a class's buggy and fixed reference handlers, run against a twin."""

from contextlib import suppress
from typing import Any, Literal

from app.errors import BadInput, NotFound
from app.guide import reference
from app.guide.catalogue import class_text
from app.guide.reference import Probe
from app.guide.route import named_providers
from app.guide.symptoms import class_of_scenario
from app.runs.records import Run
from app.tools import runs, sandboxes
from app.tools.agent.running import PROVE
from app.tools.agent.tool import Answer, Arguments, QuickTool, name_field, text_field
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
        raise BadInput(cause=f"{text.id} has no reference handlers.", next_step=f"Its fix: {text.fix}")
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
