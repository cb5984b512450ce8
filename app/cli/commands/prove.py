import sys
from pathlib import Path
from typing import Any, BinaryIO

import click

from app.cli import options


@click.command("prove")
@click.option(
    "--path", type=click.Path(path_type=Path), default=".", help="The app's folder: without the fix, unless --base."
)
@click.option("--diff", "diff_file", metavar="FILE", help="The fix as a diff; - reads standard input.")
@click.option("--base", metavar="REF", help="Instead of --diff: the fix is all that changed since this git ref.")
@click.option("--bug", default="", help="The symptom, in your own words.")
@click.option("--scenario", help="A failure class or scenario, instead of inferring it from --bug.")
@click.option("--check", "check_file", type=click.File("rb"), help="Checks of your own, as in twinproof.yaml.")
@options.histories
@options.seed
@options.timeout
@options.publish
@options.as_json
def command(
    path: Path,
    diff_file: str | None,
    base: str | None,
    bug: str,
    scenario: str | None,
    check_file: BinaryIO | None,
    histories: int,
    seed: int | None,
    timeout: float,
    publish: bool,
    as_json: bool,
) -> None:
    """Prove that a diff fixes a bug.

    Exits 0 if proven, 1 if not fixed or regressed, 2 on bad input, 3 if it could not be shown.
    """
    if diff_file is None and base is None:
        raise click.UsageError("Give --diff FILE or --base REF.")
    diff = options.read_diff(diff_file, base)

    from app.cli import publishing, terminal
    from app.proof.manifest import MAX_BYTES
    from app.proof.report import EXIT_CODES
    from app.text import decode
    from app.tools.context import local_context
    from app.tools.proofs import prove_folder, prove_since

    check = decode(check_file.read(MAX_BYTES + 1)) if check_file else ""
    asked: dict[str, Any] = {"bug": bug, "scenario": scenario, "seed": seed, "check": check, "histories": histories}
    remote = publishing.server(publish)
    with local_context() as context, terminal.watched(timeout) as progress:
        if diff is None:
            summary = prove_since(context, path, base or "", progress=progress, **asked)
        else:
            summary = prove_folder(context, path, diff, progress=progress, **asked)
        summary.receipt_url = publishing.link(context, remote, summary.run_id)
    if as_json:
        terminal.print_json(summary)
    else:
        terminal.print_proof(summary)
    sys.exit(EXIT_CODES[summary.verdict])
