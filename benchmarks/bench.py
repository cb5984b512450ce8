"""Every speed target in one table, each beside its peer or floor from the same run."""

import signal
import time
import traceback
from importlib import import_module

import click

from benchmarks.figures import Figure, table

SECTIONS = ("startup", "sandboxes", "growth", "proofs")
"""Modules of this package, each with `figures() -> Iterator[Figure]`."""


@click.command(help=__doc__)
@click.option("--only", type=click.Choice(SECTIONS), multiple=True, help="Run this section. May be repeated.")
def main(only: tuple[str, ...]) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    rows: list[Figure] = []
    broken = []
    for name in only or SECTIONS:
        started = time.monotonic()
        try:
            for figure in import_module(f"benchmarks.{name}").figures():
                rows.append(figure)
        except Exception:
            traceback.print_exc()
            broken.append(name)
        click.echo(f"{name} took {time.monotonic() - started:.0f} s", err=True)
    click.echo(table(rows))
    if broken:
        raise click.ClickException(f"These sections did not finish: {', '.join(broken)}.")


if __name__ == "__main__":
    main()
