import sys
from pathlib import Path

import click

from app.cli import options


@click.command("doctor")
@click.option("--path", type=click.Path(path_type=Path), default=".", help="The app's folder.")
@options.as_json
def command(path: Path, as_json: bool) -> None:
    """Show what is detected about an app, and what is missing.

    Boots the app in a container. Exits 0 if it can be driven, 2 on bad input, 3 if not.
    """
    from rich.table import Table

    from app.cli import terminal
    from app.settings import Settings
    from app.tools.diagnosis import doctor

    with terminal.watched(600) as progress:
        found = doctor(Settings.from_env(), path, progress)
    if as_json:
        terminal.print_json(found)
    else:
        table = Table.grid(padding=(0, 2))
        table.add_column(style="dim", no_wrap=True)
        table.add_column(overflow="fold")
        rows = {name.capitalize(): [value] for name, value in found.detected.items()}
        rows |= {"Webhooks": found.webhooks, "Flows": found.flows, "Read-backs": found.read_backs}
        rows |= {"Notes": found.notes, "Missing": found.missing, "Output": [found.output] * bool(found.output)}
        for label, lines in rows.items():
            if lines:
                table.add_row(label, terminal.plain("\n".join(lines), "yellow" if label == "Missing" else ""))
        terminal.console().print(table)
        click.echo(
            "\nReady to prove." if found.ready else "\nNot ready. `twinproof init` writes a twinproof.yaml to finish."
        )
    sys.exit(0 if found.ready else 3)
