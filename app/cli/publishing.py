"""Publishing as a step of another command: a server that is down must not cost the user a verdict."""

from typing import TYPE_CHECKING

import click

from app.errors import TwinproofError

if TYPE_CHECKING:
    from app.tools.context import Context
    from app.tools.remote import Remote


def server(wanted: bool) -> "Remote | None":
    if not wanted:
        return None
    from app.tools import receipts
    from app.tools.remote import Remote

    return receipts.require_server(Remote.configured())


def link(context: "Context", remote: "Remote | None", run_id: str) -> str:
    if remote:
        from app.tools import receipts

        try:
            return receipts.publish(context, remote, run_id)
        except TwinproofError as error:
            click.echo(f"The receipt was not published. {error}", err=True)
    return context.receipt_url(run_id)
