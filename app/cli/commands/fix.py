import sys
from pathlib import Path

import click

from app.cli import options


@click.command("fix")
@click.option("--path", type=click.Path(path_type=Path), default=".", help="The app's folder.")
@click.option("--bug", default="", help="The symptom, or a finding. Without it, the worst fault that is reproduced.")
@click.option("--fix-pattern", help="Try only this strategy, or this failure class.")
@click.option("--apply", is_flag=True, help="Write the diff into the folder, if it is proven.")
@options.seed
@options.timeout
@options.as_json
def command(
    path: Path, bug: str, fix_pattern: str | None, apply: bool, seed: int | None, timeout: float, as_json: bool
) -> None:
    """Write a fix for a bug, and prove it.

    The diff goes to standard output. Exits as `prove` does: 0 only if the diff is proven.
    """
    from app.cli import terminal
    from app.proof.report import EXIT_CODES
    from app.tools.context import local_context
    from app.tools.findings import fix_in_folder

    with local_context() as context, terminal.watched(timeout) as progress:
        result = fix_in_folder(context, path, bug, fix_pattern=fix_pattern, seed=seed, apply=apply, progress=progress)
    if as_json:
        terminal.print_json(result)
    else:
        click.echo(result.diff.encode(), nl=False)
        terminal.print_proof(result.model_copy(update={"next_step": ""}), stderr=True)
        written = "The diff is applied." if result.applied else "No file was changed; --apply writes the diff."
        screen = terminal.console(stderr=True)
        screen.print()
        for line in (result.instructions or f"{result.summary} {written}").splitlines():
            screen.print(terminal.plain(line))
    sys.exit(EXIT_CODES[result.verdict])
