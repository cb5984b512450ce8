import sys
from pathlib import Path

import click

from app.cli import options


@click.command("verify")
@click.argument("receipt")
@click.option("--path", type=click.Path(path_type=Path), help="Also compare the app's folder, without the fix.")
@click.option("--diff", "diff_file", metavar="FILE", help="Also compare the diff.")
@click.option("--base", metavar="REF", help="Take both from git, as `prove --base` and `check` do.")
@options.keys
@click.option("--require-server", is_flag=True, help="Fail unless the server with those --keys measured it.")
@options.as_json
def command(
    receipt: str,
    path: Path | None,
    diff_file: str | None,
    base: str | None,
    keys: str | None,
    require_server: bool,
    as_json: bool,
) -> None:
    """Check a receipt's signature, and that it is about this tree and diff.

    RECEIPT is a file, a link or a run's id. Exits 0 if it is authentic and its verdict passes,
    3 if it is authentic and does not, and 1 if it is not authentic.
    """
    diff = options.read_diff(diff_file, base)

    from app.cli import terminal
    from app.runs.signing import NotVerified
    from app.runs.verdicts import wording
    from app.tools import receipts
    from app.tools.context import local_context

    try:
        with local_context() as context, receipts.inputs(path, diff, base) as given:
            found = receipts.verify(context, receipt, given, keys=keys, require_server=require_server)
    except NotVerified as error:
        if as_json:
            terminal.print_json({"verified": False, "reason": error.cause, "next_step": error.next_step})
        else:
            terminal.print_result("Not verified", "bad", error.cause, [("Next", error.next_step)])
        sys.exit(1)
    rows = [
        ("Verdict", wording(found.verdict).label),
        ("Measured", "by the server that signed it" if found.measured_by == "server" else "on a user's machine"),
        ("Signed by", f"{found.key_source}, key {found.key_id}"),
        ("Compared", ", ".join(found.matched)),
    ]
    if as_json:
        terminal.print_json(found)
    elif found.passing:
        terminal.print_result("Verified", "plain", "The receipt is as it was signed, and its verdict passes.", rows)
    else:
        terminal.print_result(
            "Not passing", "bad", "The receipt is as it was signed, and its verdict does not pass.", rows
        )
    sys.exit(0 if found.passing else 3)
