"""Options that several commands share."""

import click

from app.errors import BadInput

histories = click.option(
    "--histories",
    type=click.IntRange(0, 100_000),
    default=0,
    metavar="N",
    help="Play at least N histories, where the app has so many.",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
seed = click.option("--seed", type=click.IntRange(0, 2**53), help="Repeat the histories of an earlier run.")
timeout = click.option(
    "--timeout", type=click.FloatRange(0, min_open=True), default=600, show_default=True, help="Seconds."
)
publish = click.option("--publish", is_flag=True, help="Send the receipt to the server in TWINPROOF_BASE_URL.")
keys = click.option("--keys", metavar="FILE|URL", help="The signer's published keys, instead of this machine's.")


def read_diff(name: str | None, base: str | None = None) -> bytes | None:
    from app.source.patch import MAX_DIFF_BYTES

    if name is None:
        return None
    if base is not None:
        raise click.UsageError("Give --diff or --base, not both.")
    try:
        with click.open_file(name, "rb") as file:
            return file.read(MAX_DIFF_BYTES + 1)
    except OSError as error:
        raise BadInput(
            cause=f"The diff {name[:200]} can't be read: {error.strerror}.",
            next_step="Give --diff the name of a file, or - to read standard input.",
        ) from error
