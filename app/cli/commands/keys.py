import json
import os
import time
from collections.abc import Callable
from dataclasses import asdict
from typing import Any
from urllib.parse import quote

import click

from app.cli import options

_email = click.option("--email", help="On the server itself: act for this account, making it if need be.")
_server = click.option("--server", metavar="URL", help="Use your key at this server. [default: TWINPROOF_BASE_URL]")


@click.group("keys", invoke_without_command=True)
@options.as_json
@click.pass_context
def command(ctx: click.Context, as_json: bool) -> None:
    """Make, list and revoke API keys."""
    if ctx.invoked_subcommand is None:
        ctx.invoke(list_keys, as_json=as_json)


@command.command("create")
@click.option("--name", default="command line", show_default=True, help="Where the key will be used.")
@_email
@_server
@options.as_json
def create(name: str, email: str | None, server: str | None, as_json: bool) -> None:
    """Make a key. It is shown once."""
    key = _call(
        email, server, ("POST", "/api/keys", {"name": name}), lambda tools, me: asdict(tools.create_key(me, name))
    )
    click.echo(json.dumps(key, indent=2) if as_json else key["api_key"])
    if not as_json:
        click.echo(f"This is key {key['id']}. Keep it now: it is not shown again.", err=True)


@command.command("list")
@_email
@_server
@options.as_json
def list_keys(email: str | None, server: str | None, as_json: bool) -> None:
    """List keys, with their last use."""
    keys = _call(email, server, ("GET", "/api/keys"), lambda tools, me: [asdict(key) for key in tools.list_keys(me)])
    if as_json:
        click.echo(json.dumps(keys, indent=2))
        return
    for key in keys:
        used = (
            time.strftime("used %Y-%m-%d %H:%M", time.localtime(key["last_used_at"]))
            if key["last_used_at"]
            else "never used"
        )
        click.echo(f"{key['id']}  {key['hint']}  {used:<21}  {key['name']}")
    if not keys:
        click.echo("No keys yet. Make one with `twinproof keys create`.")


@command.command("revoke")
@click.argument("key_id")
@_email
@_server
def revoke(key_id: str, email: str | None, server: str | None) -> None:
    """Revoke a key at once."""
    _call(
        email, server, ("DELETE", f"/api/keys/{quote(key_id, safe='')}"), lambda tools, me: tools.revoke_key(me, key_id)
    )
    click.echo(f"Revoked {key_id}.")


@command.command("link")
@_email
def link(email: str | None) -> None:
    """On the server itself: print a one-time link that signs a browser in."""
    named = any(os.environ.get(f"TWINPROOF_{name}") for name in ("PUBLIC_URL", "PORT"))
    click.echo(
        _here(email, lambda tools, me: tools.sign_in_link(me, None if named else tools.noted_address(me.backend)))
    )


def _call(email: str | None, server: str | None, request: tuple[Any, ...], action: Callable[[Any, Any], Any]) -> Any:
    from app.tools.remote import Remote

    if email and server:
        raise click.UsageError("--email works on the server itself, so it can't go with --server.")
    remote = None if email else Remote.configured(server)
    return remote.call(*request) if remote else _here(email, action)


def _here(email: str | None, action: Callable[[Any, Any], Any]) -> Any:
    from app.tools import account
    from app.tools.context import local_context

    with local_context() as context:
        return action(account, account.act_as(context, email) if email else context)
