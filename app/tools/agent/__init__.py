"""The tools that agents call, each defined once for /mcp/v1, `twinproof mcp` and the REST routes."""

from typing import Any

from app.errors import NotFound
from app.tools.agent import catalogue, coach, deployed, finding, patterns, proving, routing, running
from app.tools.agent.tool import ProjectTool, QuickTool, near_matches

AnyTool = QuickTool[Any] | ProjectTool[Any]

_IN_ORDER: list[AnyTool] = [
    *routing.TOOLS,
    *finding.TOOLS,
    proving.PROVE_FIX,
    *patterns.TOOLS,
    *coach.TOOLS,
    *running.TOOLS,
    *catalogue.TOOLS,
    *deployed.TOOLS,
]
TOOLS = {tool.name: tool for tool in _IN_ORDER}
JOB_TOOLS = {tool.job_kind: tool for tool in _IN_ORDER if isinstance(tool, ProjectTool)}


def named(name: str) -> AnyTool:
    if name not in TOOLS:
        raise NotFound(cause=f"There is no tool {name[:80]!r}.", next_step=near_matches(name, TOOLS))
    return TOOLS[name]
