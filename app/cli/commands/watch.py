from contextlib import suppress
from pathlib import Path

import click

from app.cli import options
from app.errors import BadInput


@click.command("watch")
@click.option(
    "--path", type=click.Path(path_type=Path, exists=True, file_okay=False), default=".", help="The app's folder."
)
@click.option("--base", default="HEAD", show_default=True, metavar="REF", help="The git ref before the fix.")
@click.option(
    "--bug", default="", help="The symptom. Without it or --scenario, each save is checked as a pull request."
)
@click.option("--scenario", help="A failure class, instead of inferring it from --bug.")
@options.timeout
def command(path: Path, base: str, bug: str, scenario: str | None, timeout: float) -> None:
    """Prove the working tree again on each save, with the old code kept running.

    Ctrl-C ends it.
    """
    import watchfiles

    from app.cli import terminal
    from app.gate.git import change_since
    from app.tools.checks import check_since
    from app.tools.context import local_context
    from app.tools.proofs import prove_folder
    from workers.jobs.warm import WARM_TREES

    def measure(earlier: bytes | None) -> bytes:
        with change_since(path, base) as change:
            if not change.diff and change.diff != earlier:
                click.echo(f"Nothing has changed since {base}.", err=True)
            if change.diff in (b"", earlier):
                return change.diff
            with terminal.watched(timeout) as progress:
                if bug or scenario:
                    asked = {"bug": bug, "scenario": scenario, "after": change.after, "made": change.made}
                    terminal.print_proof(prove_folder(context, change.before, change.diff, progress=progress, **asked))
                else:
                    terminal.print_check(check_since(context, path, base, progress=progress))
            click.echo("Waiting for the next save.", err=True)
            return change.diff

    with local_context() as context, WARM_TREES.open(), suppress(KeyboardInterrupt):
        diff = measure(None)
        # The timeout catches a save that came before the watching began.
        for _ in watchfiles.watch(path, rust_timeout=5000, yield_on_timeout=True):
            try:
                diff = measure(diff)
            except BadInput as error:
                click.echo(f"{error.cause} {error.next_step}", err=True)
