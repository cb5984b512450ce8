import click

from app.cli import options


@click.command("publish")
@click.argument("receipt")
@click.option("--server", help="Instead of TWINPROOF_BASE_URL.")
@click.option("--with-diff", is_flag=True, help="Show the diff and the app's output to whoever has the link.")
@options.as_json
def command(receipt: str, server: str | None, with_diff: bool, as_json: bool) -> None:
    """Send a proof or check of this machine to a server, which marks it as self-reported.

    RECEIPT is a run's id or its receipt's file.
    """
    from app.cli import terminal
    from app.tools import receipts
    from app.tools.context import local_context
    from app.tools.remote import Remote

    with local_context() as context:
        link = receipts.publish(context, Remote.configured(server), receipt, "published" if with_diff else "link")
    if as_json:
        terminal.print_json({"receipt_url": link})
    else:
        click.echo(terminal.plain(link).plain)
