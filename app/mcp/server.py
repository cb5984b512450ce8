"""The MCP server, the same on both transports. A venue decides where a call is carried out."""

import json
import logging
import time
from collections.abc import Callable
from typing import Any, Protocol

import anyio
import mcp_types as types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server

from app import __version__
from app.errors import TwinproofError
from app.progress import Progress
from app.tools import agent
from app.tools.agent import AnyTool

log = logging.getLogger(__name__)

INSTRUCTIONS = (
    "Twinproof runs an app against stateful twins of Stripe, Paddle, Clerk, Resend, Twilio and others. For a bug, call"
    " guide with the symptom, get a diff from fix_bug or write one, and call prove_fix before you apply it. Say that a"
    " bug is fixed only when an answer has green_allowed: true. To build an integration, call coach."
)
_UNLISTED = {"title", "pattern", "minLength", "maxLength", "maxItems", "maxProperties", "propertyNames"}
_TICK_SECONDS = 0.1
_HEARTBEAT_SECONDS = 5


class Venue(Protocol):
    def call(self, tool: AnyTool, arguments: Any, progress: Progress) -> dict[str, Any]:
        """Blocks until the answer is there, and stops soon after `progress.stop` is set."""


def build(venue_of: Callable[[ServerRequestContext[Any]], Venue]) -> Server[Any]:
    listed = {name: describe(tool) for name, tool in agent.TOOLS.items()}
    # Its own threads: a call may wait for minutes, and must not use up those that answer HTTP requests.
    threads = anyio.CapacityLimiter(200)

    async def list_tools(request: ServerRequestContext[Any], params: Any) -> types.ListToolsResult:
        return types.ListToolsResult(tools=list(listed.values()))

    async def call_tool(
        request: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        latest, progress = [""], Progress()
        progress.on_phase = lambda phase, detail: latest.__setitem__(0, detail or phase)
        try:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(_report_progress, request, lambda: latest[0])
                result = await anyio.to_thread.run_sync(
                    _carry_out, venue_of(request), params, progress, abandon_on_cancel=True, limiter=threads
                )
                tasks.cancel_scope.cancel()
        finally:
            progress.stop.set()
        return result

    return Server(
        "twinproof",
        title="Twinproof",
        version=__version__,
        instructions=INSTRUCTIONS,
        get_tool_input_schema=lambda name: listed[name].input_schema if name in listed else None,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


def describe(tool: AnyTool) -> types.Tool:
    return types.Tool(
        name=tool.name,
        title=tool.title,
        description=tool.description,
        input_schema=_trimmed(tool.arguments.model_json_schema()),
        output_schema={"type": "object", "required": list(tool.answer.model_fields)},
        annotations=types.ToolAnnotations(
            read_only_hint=tool.read_only,
            destructive_hint=tool.destructive and not tool.read_only,
            open_world_hint=tool.open_world,
        ),
    )


def _trimmed(schema: Any) -> Any:
    """Only what helps an agent to write a call, since the list is in its context all the time. `parse` checks all."""
    if not isinstance(schema, dict):
        return schema
    if (forms := schema.get("anyOf")) and "default" in schema and forms[1:] == [{"type": "null"}]:
        schema = forms[0] | {key: value for key, value in schema.items() if key != "anyOf"}
    kept: dict[str, Any] = {}
    for key, value in schema.items():
        if key in ("properties", "$defs"):
            kept[key] = {name: _trimmed(member) for name, member in value.items()}
        elif key not in _UNLISTED and (key != "default" or value) and (key, value) != ("additionalProperties", True):
            kept[key] = list(map(_trimmed, value)) if key == "anyOf" else _trimmed(value)
    return kept


def _carry_out(venue: Venue, params: types.CallToolRequestParams, progress: Progress) -> types.CallToolResult:
    try:
        tool = agent.named(params.name)
        answer = venue.call(tool, tool.parse(params.arguments or {}), progress)
        return types.CallToolResult(content=[_text(answer)], structured_content=answer)
    except TwinproofError as error:
        failure = {"error": error.code, "reason": error.cause, "next_step": error.next_step}
    except Exception:
        log.exception("A tool crashed", extra={"tool": params.name})
        failure = {"error": "internal", "reason": "Twinproof itself failed.", "next_step": "Please report this."}
    return types.CallToolResult(content=[_text(failure | {"green_allowed": False})], is_error=True)


def _text(value: dict[str, Any]) -> types.TextContent:
    return types.TextContent(text=json.dumps(value, ensure_ascii=False).encode("utf-8", "replace").decode())


async def _report_progress(request: ServerRequestContext[Any], latest: Callable[[], str]) -> None:
    """At each change, and now and then without one: progress is what keeps a client from timing out."""
    count, sent, sent_at = 0, "", time.monotonic()
    while True:
        await anyio.sleep(_TICK_SECONDS)
        if latest() != sent or time.monotonic() - sent_at > _HEARTBEAT_SECONDS:
            count, sent, sent_at = count + 1, latest(), time.monotonic()
            await request.session.report_progress(count, message=sent or "Working")
