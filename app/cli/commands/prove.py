import sys
from pathlib import Path

import click

from app.errors import BadInput


@click.command("prove")
@click.option("--path", type=click.Path(path_type=Path), default=".", help="The app's folder, without the fix.")
@click.option("--diff", "diff_file", required=True, metavar="FILE", help="The fix as a diff; - reads standard input.")
@click.option("--bug", default="", help="The symptom, in your own words.")
@click.option("--scenario", help="A failure class or scenario, instead of inferring it from --bug.")
@click.option("--seed", type=click.IntRange(0, 2**53), help="Repeat the trials of an earlier run.")
@click.option("--timeout", type=click.FloatRange(0, min_open=True), default=600, show_default=True, help="Seconds.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
def command(
    path: Path, diff_file: str, bug: str, scenario: str | None, seed: int | None, timeout: float, as_json: bool
) -> None:
    """Prove that a diff fixes a bug.

    Exits 0 if proven, 1 if not fixed or regressed, 2 on bad input, 3 if it could not be shown.
    """
    diff = _read_diff(diff_file)

    from app.cli import terminal
    from app.proof.report import EXIT_CODES
    from app.tools.context import local_context
    from app.tools.proofs import prove_folder

    with local_context() as context, terminal.watched(timeout) as progress:
        summary = prove_folder(context, path, diff, bug=bug, scenario=scenario, seed=seed, progress=progress)
    if as_json:
        terminal.print_json(summary)
    else:
        terminal.print_proof(summary)
    sys.exit(EXIT_CODES[summary.verdict])


def _read_diff(name: str) -> bytes:
    from app.analysis.patch import MAX_DIFF_BYTES

    try:
        with click.open_file(name, "rb") as file:
            return file.read(MAX_DIFF_BYTES + 1)
    except OSError as error:
        raise BadInput(
            cause=f"The diff {name[:200]} can't be read: {error.strerror}.",
            next_step="Give --diff the name of a file, or - to read standard input.",
        ) from error
