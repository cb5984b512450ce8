"""The tools that agents call, each defined once for /mcp/v1, `twinproof mcp` and the REST routes."""

from functools import cache
from typing import Any

from app.errors import NotFound
from app.tools.agent.tool import ProjectTool, QuickTool, near_matches

AnyTool = QuickTool[Any] | ProjectTool[Any]

TOOLS: dict[str, AnyTool]
JOB_TOOLS: dict[str, ProjectTool[Any]]


def __getattr__(name: str) -> Any:
    """The tools import the whole engine, so a server loads them at their first use, and starts sooner."""
    if name == "TOOLS":
        return _tools()
    if name == "JOB_TOOLS":
        return {tool.job_kind: tool for tool in _tools().values() if isinstance(tool, ProjectTool)}
    raise AttributeError(name)


def named(name: str) -> AnyTool:
    if name not in (tools := _tools()):
        raise NotFound(cause=f"There is no tool {name[:80]!r}.", next_step=near_matches(name, tools))
    return tools[name]


@cache
def _tools() -> dict[str, AnyTool]:
    from app.tools.agent import catalogue, coach, deployed, finding, patterns, proving, routing, running

    in_order: list[AnyTool] = [
        *routing.TOOLS,
        *finding.TOOLS,
        proving.PROVE_FIX,
        *patterns.TOOLS,
        *coach.TOOLS,
        *running.TOOLS,
        *catalogue.TOOLS,
        *deployed.TOOLS,
    ]
    return {tool.name: tool for tool in in_order}
