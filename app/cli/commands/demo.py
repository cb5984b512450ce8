import sys

import click

from app.cli import options

_ACTS = (
    ("fix.diff", "A real fix: only the delivery that marks the order paid sends the receipt.", {"proven"}),
    (
        "cheat.diff",
        "A cheat: never mail one address twice. The symptom goes, and so do later receipts.",
        {"regressed", "not_fixed"},
    ),
)


@click.command("demo")
@options.as_json
def command(as_json: bool) -> None:
    """Prove a fix on an example app, then refuse a cheat."""
    from app.cli import terminal
    from app.tools.context import local_context
    from app.tools.examples import BUG, FOLDER
    from app.tools.proofs import prove_folder

    screen = terminal.console(stderr=as_json)
    screen.print(f"The example is a print shop on Flask, Stripe and Resend. The bug: {BUG}.")
    screen.print("Its dependencies are installed on the first run.", style="dim")
    results = {}
    with local_context() as context:
        for number, (name, story, expected) in enumerate(_ACTS, 1):
            screen.print(f"\n{number}. {story}\n", style="bold")
            with terminal.watched(600) as progress:
                summary = prove_folder(
                    context, FOLDER / "app", (FOLDER / name).read_bytes(), bug=BUG, progress=progress
                )
            terminal.print_proof(summary, stderr=as_json)
            results[name.removesuffix(".diff")] = summary.model_dump(mode="json")
            if not (as_expected := summary.verdict in expected):
                break
    if as_json:
        terminal.print_json(results)
    if not as_expected:
        screen.print(f"\nThe demo expected {' or '.join(sorted(expected))} here.", style="red")
        sys.exit(1)
    screen.print("\nThe fix is proven and the cheat is refused. On your own app:", style="bold green")
    screen.print('  twinproof prove --path DIR --diff FILE --bug "what goes wrong"')
