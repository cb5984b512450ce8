import sys
from pathlib import Path

import click

from app.cli import options
from app.errors import BadInput

_FILE = click.Path(path_type=Path, dir_okay=False)


@click.command("check")
@click.option("--base", required=True, metavar="REF", help="The git ref that the change will merge into.")
@click.option("--path", type=click.Path(path_type=Path), default=".", help="The app's folder, with the change.")
@click.option("--format", "shape", type=click.Choice(["text", "json", "junit", "sarif", "markdown"]), default="text")
@click.option("--junit", type=_FILE, help="Also write JUnit XML here.")
@click.option("--sarif", type=_FILE, help="Also write SARIF here.")
@click.option("--markdown", type=_FILE, help="Also write Markdown here.")
@click.option("--accept", multiple=True, metavar="ID", help="Let this change pass. May be repeated.")
@options.histories
@options.seed
@options.timeout
@options.publish
@options.as_json
def command(
    base: str,
    path: Path,
    shape: str,
    accept: tuple[str, ...],
    histories: int,
    seed: int | None,
    timeout: float,
    publish: bool,
    as_json: bool,
    **files: Path | None,
) -> None:
    """Say what a change does to customers.

    Exits 0 if it may merge, 1 on a break or a material change that isn't accepted, 2 on bad input, 3 if nothing could
    be measured.
    """
    from app.cli import publishing, terminal
    from app.gate import formats
    from app.gate.decision import EXIT_CODES
    from app.tools.checks import check_since
    from app.tools.context import local_context

    for file in filter(None, files.values()):
        _write(file, "")
    remote = publishing.server(publish)
    with local_context() as context, terminal.watched(timeout) as progress:
        result = check_since(context, path, base, accept=accept, seed=seed, histories=histories, progress=progress)
        result.receipt_url = publishing.link(context, remote, result.run_id)
    for name, wanted in files.items():
        if wanted:
            _write(wanted, getattr(formats, name)(result))
    if as_json or shape == "json":
        terminal.print_json(result)
    elif shape == "text":
        terminal.print_check(result)
    else:
        click.echo(getattr(formats, shape)(result), nl=False)
    sys.exit(EXIT_CODES[result.verdict])


def _write(file: Path, text: str) -> None:
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, "utf-8")
    except OSError as error:
        raise BadInput(cause=f"{file} can't be written: {error.strerror}.", next_step="Name another file.") from error
