from pathlib import Path

import click


@click.command("init")
@click.option("--path", type=click.Path(path_type=Path), default=".", help="The app's folder.")
@click.option("--force", is_flag=True, help="Replace an existing twinproof.yaml.")
@click.option("--schema", is_flag=True, help="Print the file's JSON Schema, and write nothing.")
def command(path: Path, force: bool, schema: bool) -> None:
    """Write twinproof.yaml from what is detected."""
    from app.cli import terminal

    if schema:
        from app.proof.manifest import Manifest

        terminal.print_json(Manifest.model_json_schema())
        return

    from app.settings import Settings
    from app.tools.diagnosis import init

    with terminal.watched(600) as progress:
        written, found = init(Settings.from_env(), path, progress, force=force)
    click.echo(f"Wrote {written}." + (" `twinproof doctor` shows what it still lacks." if found.missing else ""))
