"""For runtimes whose modules the inspector can't name: each module hands its top-level variables to the agent."""

import json
import re

from workers.runtime.stacks.modules import directive
from workers.runtime.stacks.plan import BootPlan

DECLARATION = re.compile(r"(?m)^(?:export\s+)?(?:const|let|var|class)\s+(?!enum\b)([A-Za-z_$][\w$]*)")
NOT_APP_CODE = re.compile(r"(^|/)([\w.-]+\.config|middleware|proxy|instrumentation[\w-]*)\.\w+$|^supabase/|generated/")


def expose_variables(plan: BootPlan) -> None:
    source = plan.source.under(plan.directory)
    names = [plan.in_tree(name) for name in source.code(".js", ".mjs", ".ts", ".mts") if not NOT_APP_CODE.search(name)]
    plan.source = plan.source.with_texts({name: exposing_variables(name, plan.source.text(name)) for name in names})
    plan.env["TWINPROOF_BUNDLED"] = "1"


def exposing_variables(name: str, text: str) -> str:
    """The module with a line added at its end, so that no line number moves."""
    variables = dict.fromkeys(DECLARATION.findall(text))
    if not variables or name.endswith(".d.ts") or directive(text) == "client":
        return text
    readers = ", ".join(f"{variable}: () => {variable}" for variable in variables)
    registry = 'globalThis[Symbol.for("twinproof.modules")]'
    return f"{text}\n// @ts-ignore\n;({registry} ??= []).push([{json.dumps(name)}, {{ {readers} }}]);\n"
