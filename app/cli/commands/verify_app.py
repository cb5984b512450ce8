import json
import sys
from typing import Any
from urllib.parse import quote

import click

from app.cli import options


@click.command("verify-app")
@click.argument("sandbox_id", metavar="SANDBOX")
@click.argument("app_url", metavar="[URL]", required=False)
@click.option("--webhook", "webhook_path", metavar="PATH", help="The route that takes the provider's webhooks.")
@click.option("--start", metavar="'POST /PATH'", help="The request that makes the app start a checkout.")
@click.option("--body", metavar="JSON", help="Its body. {email}, {name} and {phone} are filled in.")
@click.option("--read-back", multiple=True, metavar="PATH", help="A path that shows the app's state: /orders/{id}.")
@click.option("--watch", multiple=True, metavar="SANDBOX", help="Another sandbox that the app calls.")
@click.option("--metadata", multiple=True, metavar="KEY=VALUE", help="For a purchase that starts outside the app.")
@click.option("--settle", "settle_seconds", default=1.0, show_default=True, help="Seconds of silence that end a step.")
@click.option("--server", help="The sandbox's server, instead of TWINPROOF_BASE_URL or this machine.")
@options.as_json
def command(sandbox_id: str, server: str | None, as_json: bool, **given: Any) -> None:
    """Judge an app that is already deployed, from outside.

    The first run prints the app's settings and its ownership challenge. Exits 0 if no fault was seen, 1 if one was,
    2 on bad input, 3 if the app could not be judged.
    """
    from app.cli import terminal
    from app.runs.verdicts import wording
    from app.tools.context import local_context
    from app.tools.deployed import EXIT_CODES, AppUnderTest, AppVerdict, verify_app
    from app.tools.remote import Remote

    try:
        app = AppUnderTest(**_fields(**given))
    except ValueError as error:
        raise click.UsageError(f"The options can't be used: {error}") from error
    if remote := Remote.configured(server):
        path = f"/api/sandboxes/{quote(sandbox_id, safe='')}/verify-app"
        found = AppVerdict(**remote.call("POST", path, app.model_dump(), timeout=240))
    else:
        with local_context() as context:
            found = verify_app(context, sandbox_id, app)
    if as_json:
        terminal.print_json(found)
    else:
        rows: list[tuple[str, str]] = [(check.state, f"{check.title}. {check.detail}") for check in found.checks]
        rows += [("Next", found.next_step)] if found.next_step else []
        words = wording(found.verdict)
        terminal.print_result(words.label, words.tone, found.reason, rows, found.receipt_url)
        if not found.owned:
            click.echo(
                terminal.without_controls("".join(f"\n{name}={value}" for name, value in found.settings.items()))
            )
    sys.exit(EXIT_CODES[found.verdict])


def _fields(start: str | None, body: str | None, metadata: tuple[str, ...], **rest: Any) -> dict[str, Any]:
    if not all("=" in pair for pair in metadata):
        raise ValueError("--metadata takes KEY=VALUE.")
    if body and not start:
        raise ValueError("--body needs --start.")
    method, _, path = (start or "").strip().rpartition(" ")
    request = {"method": method.strip().upper() or "POST", "path": path, "body": json.loads(body) if body else None}
    return rest | {"start": request if start else None, "metadata": dict(pair.split("=", 1) for pair in metadata)}
