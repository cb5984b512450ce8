"""For runtimes whose modules the inspector can't name: each module hands its top-level variables to the agent."""

import json
import re

DECLARATION = re.compile(r"(?m)^(?:export\s+)?(?:const|let|var|class)\s+(?!enum\b)([A-Za-z_$][\w$]*)")


def exposing_variables(name: str, text: str) -> str:
    """The module with a line added at its end, so that no line number moves."""
    variables = dict.fromkeys(DECLARATION.findall(text))
    if not variables or name.endswith(".d.ts") or re.match(r"\s*[\"']use client", text):
        return text
    readers = ", ".join(f"{variable}: () => {variable}" for variable in variables)
    registry = 'globalThis[Symbol.for("twinproof.modules")]'
    return f"{text}\n// @ts-ignore\n;({registry} ??= []).push([{json.dumps(name)}, {{ {readers} }}]);\n"
