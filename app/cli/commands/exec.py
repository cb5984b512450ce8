import shlex
import sys
from collections import Counter
from pathlib import Path

import click

from app.cli import options


@click.command("exec", context_settings={"allow_interspersed_args": False})
@click.argument("words", metavar="-- COMMAND", nargs=-1, required=True)
@click.option("--path", type=click.Path(path_type=Path), default=".", help="The project's folder.")
@click.option("--scenario", help="A failure to inject, such as payment_declined.")
@options.timeout
@options.as_json
def command(words: tuple[str, ...], path: Path, scenario: str | None, timeout: float, as_json: bool) -> None:
    """Run your own tests in the container, with every provider routed to a twin.

    Exits with the command's status and prints the calls that it made. It gives no verdict.
    """
    from app.cli import terminal
    from app.settings import Settings
    from workers.jobs.suites import run_suite

    with terminal.watched(timeout, quiet=True) as progress:
        done = run_suite(
            path,
            words[0] if len(words) == 1 else shlex.join(words),
            scenario=scenario,
            cache=Settings.from_env().cache,
            progress=progress,
            on_output=lambda text: click.echo(terminal.without_controls(text), nl=False, err=as_json),
        )
    if as_json:
        terminal.print_json(done)
    else:
        calls = Counter(
            (line.provider, f"{line.operation} {line.status or 'dropped'}{'' if line.modelled else ' (not modelled)'}")
            for line in done.ledger
        )
        rows = [(provider, f"{count} × {call}") for (provider, call), count in calls.items()]
        rows += [("unreachable", address) for address in done.unreachable]
        reason = f"The command exited with {done.exit_status} and made {len(done.ledger)} calls. This is no verdict."
        terminal.print_result("Ledger", "plain", reason, rows, stderr=True)
    sys.exit(done.exit_status)
