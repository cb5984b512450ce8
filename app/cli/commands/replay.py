import sys
from pathlib import Path

import click

from app.cli import options


@click.command("replay")
@click.argument("receipt")
@click.option("--path", type=click.Path(path_type=Path), default=".", help="The app's folder, without the fix.")
@click.option("--diff", "diff_file", metavar="FILE", help="The diff, where the receipt has no exact copy.")
@click.option("--base", metavar="REF", help="Take both from git, as `prove --base` and `check` do.")
@options.keys
@options.timeout
@options.as_json
def command(
    receipt: str, path: Path, diff_file: str | None, base: str | None, keys: str | None, timeout: float, as_json: bool
) -> None:
    """Run a receipt's trials again, with its seed.

    Exits 0 if the verdict and every class come out as recorded, 1 if not, 2 if the receipt or the inputs are wrong.
    """
    diff = options.read_diff(diff_file, base)

    from app.cli import terminal
    from app.tools import receipts
    from app.tools.context import local_context

    with local_context() as context, receipts.inputs(path, diff, base) as given, terminal.watched(timeout) as progress:
        found = receipts.replay(context, receipt, given, keys=keys, progress=progress)
    if as_json:
        terminal.print_json(found)
    else:
        rows = [*(("Differs", line) for line in found.differences), *(("Note", note) for note in found.notes)]
        reason = f"Recorded {found.recorded_verdict}, measured {found.verdict}, with seed {found.seed}."
        label, tone = ("Same", "plain") if found.same else ("Different", "bad")
        terminal.print_result(label, tone, reason, rows, found.receipt_url)
    sys.exit(0 if found.same else 1)
