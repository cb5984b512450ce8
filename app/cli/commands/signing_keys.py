import click


@click.group("signing-keys")
def command() -> None:
    """The keys that sign this machine's or this server's receipts."""


@command.command("list")
def show() -> None:
    """Print the public keys, as `verify --keys` reads them."""
    _print_keys(rotate=False, revoke=False)


@command.command("rotate")
@click.option("--revoke", is_flag=True, help="Withdraw all earlier keys, so that what they signed fails to verify.")
def rotate(revoke: bool) -> None:
    """Sign with a new key from now on. Earlier receipts still verify."""
    _print_keys(rotate=True, revoke=revoke)


def _print_keys(*, rotate: bool, revoke: bool) -> None:
    from app.cli import terminal
    from app.runs import signing
    from app.tools.context import local_context

    with local_context() as context:
        if rotate:
            signing.rotate(context.backend, revoke=revoke)
        terminal.print_json(signing.published_keys(context.backend))
