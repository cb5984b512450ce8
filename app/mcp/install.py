"""Adds Twinproof to an MCP client's configuration, and keeps all else in that file as it is."""

import json
import os
import shutil
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomlkit

from app.errors import BadInput
from app.mcp import jsonc

NAME = "twinproof"


@dataclass(frozen=True)
class ClientConfig:
    file: Path
    section: str = "mcpServers"
    typed: bool = False


def clients() -> dict[str, ClientConfig]:
    home = Path.home()
    config = Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config")
    desktop = home / "Library/Application Support" if sys.platform == "darwin" else config
    return {
        "claude-code": ClientConfig(Path(os.environ.get("CLAUDE_CONFIG_DIR") or home) / ".claude.json", typed=True),
        "claude-desktop": ClientConfig(desktop / "Claude/claude_desktop_config.json"),
        "codex": ClientConfig(Path(os.environ.get("CODEX_HOME") or home / ".codex") / "config.toml", "mcp_servers"),
        "cursor": ClientConfig(home / ".cursor/mcp.json"),
        "vscode": ClientConfig(desktop / "Code/User/mcp.json", "servers", typed=True),
        "windsurf": ClientConfig(home / ".codeium/windsurf/mcp_config.json"),
        "zed": ClientConfig(config / "zed/settings.json", "context_servers"),
    }


def install(name: str, *, server: str | None = None, file: Path | None = None) -> Path:
    """Returns the file that has the entry now."""
    client = clients().get(name.lower().replace("_", "-"))
    if client is None:
        raise BadInput(cause=f"There is no client {name!r}.", next_step=f"Use one of: {', '.join(clients())}.")
    path = (file or client.file).resolve()
    settings: dict[tuple[str, ...], Any] = {("type",): "stdio"} if client.typed else {}
    settings |= {("command",): _command(), ("args",): ["mcp"]}
    if server:
        settings["env", "TWINPROOF_BASE_URL"] = server
    try:
        data = path.read_bytes() if path.exists() else b""
        codec = json.detect_encoding(data)
        text = data.decode(codec)
        edited = text.replace("\r\n", "\n")
        for keys, value in settings.items():
            edit = _set_in_toml if client.file.suffix == ".toml" else jsonc.with_value
            edited = edit(edited, (client.section, NAME, *keys), value)
        _replace(path, (edited.replace("\n", "\r\n") if "\r\n" in text else edited).encode(codec))
    except (OSError, ValueError) as error:
        entry = json.dumps({"command": _command(), "args": ["mcp"]})
        raise BadInput(
            cause=f"{path} was left as it is: {error}.",
            next_step=f"Correct the file, or add `{NAME}` to its `{client.section}` yourself: {entry}",
        ) from error
    return path


def _command() -> str:
    """In full, since desktop programs don't get the shell's PATH."""
    beside = Path(sys.executable).with_name(NAME)
    return str(beside) if beside.exists() else shutil.which(NAME) or NAME


def _set_in_toml(text: str, keys: tuple[str, ...], value: Any) -> str:
    table: Any = (document := tomlkit.parse(text))
    for key in keys[:-1]:
        if key not in table:
            table[key] = {}
        if not isinstance(table := table[key], dict):
            raise ValueError(f"{key} is not a table")
    table[keys[-1]] = value
    return tomlkit.dumps(document)


def _replace(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        partial = Path(folder) / path.name
        partial.write_bytes(data)
        partial.chmod(path.stat().st_mode & 0o777 if path.exists() else 0o600)
        partial.replace(path)
