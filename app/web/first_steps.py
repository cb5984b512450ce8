"""What a newcomer types to use this very server."""

import ipaddress
import shlex
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from app.accounts.oauth import RESOURCE_PATH
from app.settings import Settings, is_loopback
from app.tools.context import Context
from app.web import wheel

EDITORS = {
    "claude-code": "Claude Code",
    "cursor": "Cursor",
    "vscode": "VS Code",
    "codex": "Codex",
    "claude-desktop": "Claude Desktop",
    "windsurf": "Windsurf",
    "zed": "Zed",
}


@dataclass(frozen=True)
class FirstSteps:
    program: str
    install: str | None
    """None on a local server, which is installed already."""
    sign_in: str | None
    editors: dict[str, str]
    """The command that connects each, by its name."""
    builder_url: str | None
    """None if the internet can't reach this server."""
    sandbox: str
    link: str
    """Makes a sign-in link for a local server."""


def of(context: Context) -> FirstSteps:
    url, hosted = context.base_url, context.hosted
    program = "twinproof" if hosted else _own_command()
    # A local editor shares the usual data folder with this server. With any other, it has to call the server.
    home = context.backend.settings.home
    elsewhere = f"TWINPROOF_HOME={shlex.quote(str(home))} " if home != Settings().home and not hosted else ""
    server = f" --server {shlex.quote(url)}" if hosted or elsewhere else ""
    key = ' -H "Authorization: Bearer $TWINPROOF_API_KEY"' if hosted else ""
    return FirstSteps(
        program=program,
        install=f"uv tool install {shlex.quote(f'{url}/download/{wheel.NAME}')}" if hosted else None,
        sign_in=f"{program} login{server}" if hosted else None,
        editors={title: f"{program} mcp install {name}{server}" for name, title in EDITORS.items()},
        builder_url=url + RESOURCE_PATH if hosted and _may_be_public(urlsplit(url).hostname or "") else None,
        link=f"{elsewhere}{program} keys link",
        sandbox=f"""curl {shlex.quote(url)}/api/sandboxes{key} --json '{{"spec": "stripe"}}'""",
    )


def _own_command() -> str:
    """In full, since this process's PATH need not be that of the user's next terminal."""
    beside = Path(sys.executable).with_name("twinproof")
    return shlex.quote(str(beside) if beside.exists() else shutil.which("twinproof") or "twinproof")


def _may_be_public(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_global
    except ValueError:
        return "." in host and not is_loopback(host.rpartition(".")[2])
