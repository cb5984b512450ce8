from pathlib import Path
from typing import Any

import click


@click.group("mcp", invoke_without_command=True)
@click.pass_context
def command(context: click.Context) -> None:
    """Offer the tools to a coding agent, over MCP on standard input and output.

    Everything runs on this machine, unless TWINPROOF_BASE_URL names a server.
    """
    if context.invoked_subcommand is None:
        from app import logs
        from app.cli import memory
        from app.mcp import stdio

        logs.configure(verbose=False)
        memory.for_a_server()
        stdio.serve(_http_server)


def _http_server(backend: Any) -> Any:
    from app.server import create_app

    return create_app(backend)


@command.command("install")
@click.argument("client")
@click.option("--server", metavar="URL", help="Run the tools on this server instead of on this machine.")
@click.option("--config", type=click.Path(path_type=Path), help="The file to edit, such as a project's own.")
def install(client: str, server: str | None, config: Path | None) -> None:
    """Add Twinproof to CLIENT's configuration, and keep the rest of it.

    CLIENT is claude-code, claude-desktop, codex, cursor, vscode, windsurf or zed.
    """
    from app.mcp.install import install
    from app.tools.remote import Remote

    remote = Remote.configured(server) if server else None
    path = install(client, server=remote.url if remote else None, file=config)
    click.echo(f"Twinproof is in {path}. Restart {client} to use it.")
