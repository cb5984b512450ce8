"""Records what the MCP SDK answers to an opening: `python -m app.mcp.recording`. Run it after changing a tool."""

import json
from typing import Any

import anyio
from mcp.shared.message import SessionMessage
from mcp_types import jsonrpc_message_adapter
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS, MODERN_PROTOCOL_VERSIONS

from app.mcp import server
from app.mcp.opening import META, RECORDED

_CLIENT = {"name": "recording", "version": "1"}


def openings() -> dict[str, list[dict[str, Any]]]:
    """What a client of each protocol version sends up to its list of tools."""
    found: dict[str, list[dict[str, Any]]] = {}
    for version in HANDSHAKE_PROTOCOL_VERSIONS:
        hello = {"protocolVersion": version, "capabilities": {}, "clientInfo": _CLIENT}
        found[version] = [
            {"id": 1, "method": "initialize", "params": hello},
            {"method": "notifications/initialized"},
            {"id": 2, "method": "tools/list"},
        ]
    for version in MODERN_PROTOCOL_VERSIONS:
        meta = {f"{META}protocolVersion": version, f"{META}clientCapabilities": {}, f"{META}clientInfo": _CLIENT}
        found[f"stateless {version}"] = [
            {"id": number, "method": method, "params": {"_meta": meta}}
            for number, method in enumerate(("server/discover", "tools/list"), 1)
        ]
    return {version: [{"jsonrpc": "2.0"} | each for each in messages] for version, messages in found.items()}


async def sdk_results(messages: list[dict[str, Any]]) -> dict[str, Any]:
    """By method."""
    mcp, results = server.build(_no_venue), {}
    to_server, requests = anyio.create_memory_object_stream[Any](1)
    answers, from_server = anyio.create_memory_object_stream[Any](1)
    with from_server:
        async with anyio.create_task_group() as tasks, to_server:
            tasks.start_soon(mcp.run, requests, answers, mcp.create_initialization_options())
            for message in messages:
                await to_server.send(SessionMessage(jsonrpc_message_adapter.validate_python(message)))
                if "id" in message:
                    answer = (await from_server.receive()).message
                    results[message["method"]] = answer.model_dump(mode="json", by_alias=True)["result"]
    return results


def record() -> dict[str, Any]:
    results = {
        f"{version} {method}": result
        for version, messages in openings().items()
        for method, result in anyio.run(sdk_results, messages).items()
    }
    listings = {name: result.pop("tools") for name, result in results.items() if name.endswith("tools/list")}
    tools = next(reversed(listings.values()))
    return {"results": {name: results[name] for name in results if listings.get(name, tools) == tools}, "tools": tools}


def _no_venue(request: object) -> server.Venue:
    raise AssertionError("An opening calls no tool.")


if __name__ == "__main__":
    recorded = record()
    results = ",\n".join(f"{json.dumps(name)}: {json.dumps(result)}" for name, result in recorded["results"].items())
    tools = ",\n".join(map(json.dumps, recorded["tools"]))
    RECORDED.write_text(f'{{"results": {{\n{results}\n}}, "tools": [\n{tools}\n]}}\n')
