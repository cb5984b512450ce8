"""Each MCP client's configuration for this server, ready to copy."""

import json
from typing import Any, NamedTuple

from app.tools.context import Context


class Client(NamedTuple):
    name: str
    where: str
    text: str


def configurations(context: Context) -> list[Client]:
    env = {"TWINPROOF_BASE_URL": context.base_url} if context.hosted else {}
    stdio: dict[str, Any] = {"command": "twinproof", "args": ["mcp"]} | ({"env": env} if env else {})
    flags = "".join(f" --env {name}={value}" for name, value in env.items())
    toml = "".join(f'\nenv = {{ {name} = "{value}" }}' for name, value in env.items())
    clients = [
        Client("Claude Code", "Run this in your project.", f"claude mcp add twinproof{flags} -- twinproof mcp"),
        Client("Claude Desktop", "Add to claude_desktop_config.json.", _entry("mcpServers", stdio)),
        Client("Cursor", "Add to ~/.cursor/mcp.json.", _entry("mcpServers", stdio)),
        Client("VS Code", "Add to .vscode/mcp.json.", _entry("servers", {"type": "stdio"} | stdio)),
        Client("Zed", "Add to settings.json.", _entry("context_servers", stdio)),
        Client(
            "Codex",
            "Add to ~/.codex/config.toml.",
            f'[mcp_servers.twinproof]\ncommand = "twinproof"\nargs = ["mcp"]{toml}',
        ),
    ]
    remote = f"{context.base_url}/mcp/v1\nAuthorization: Bearer fsk_..."
    return [*clients, Client("Lovable, Bolt, v0", "Add a remote MCP server, with a key from the Keys page.", remote)]


def _entry(section: str, server: dict[str, Any]) -> str:
    return json.dumps({section: {"twinproof": server}}, indent=2)
