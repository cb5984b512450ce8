import json
import os
import shutil
import sys
from pathlib import Path

import click

from app.cli import options
from app.errors import BadInput


@click.command("github-action", hidden=True)
@click.option("--path", type=click.Path(path_type=Path), default=".")
@click.option("--base", default="")
@click.option("--out", type=click.Path(path_type=Path, file_okay=False), required=True)
@click.option("--comment", type=bool, default=True)
@options.timeout
def command(path: Path, base: str, out: Path, comment: bool, timeout: float) -> None:
    """The body of action.yml: check, publish, write the job summary, and keep one comment."""
    import hashlib
    import secrets

    from app.cli import publishing, terminal
    from app.gate import formats
    from app.gate.decision import EXIT_CODES
    from app.runs import records
    from app.tools import runs
    from app.tools.checks import check_since
    from app.tools.context import local_context
    from app.tools.remote import Remote

    event_file = os.environ.get("GITHUB_EVENT_PATH")
    event = json.loads(Path(event_file).read_bytes()) if event_file else {}
    pull = event.get("pull_request") or {}
    base = base or _base_of(event)
    # A fork gets no secrets, so it has a server's address and no key.
    remote = Remote.configured()
    remote = remote if remote and remote.key else None
    out.mkdir(parents=True, exist_ok=True)

    # The runner obeys lines such as `::error::`, and the app's own words are printed here.
    pause = secrets.token_hex(16)
    click.echo(f"::stop-commands::{pause}")
    try:
        with local_context() as context, terminal.watched(timeout) as progress:
            result = check_since(context, path, base, progress=progress)
            shutil.copyfile(records.receipt_file(context.backend, result.run_id), out / "receipt.html")
            diff = (runs.receipt(context, result.run_id).evidence or {})["report"]["diff"]
            result.receipt_url = publishing.link(context, remote, result.run_id)
        terminal.print_check(result)
    finally:
        click.echo(f"::{pause}::")

    link = result.receipt_url if result.receipt_url.startswith("http") else ""
    text = formats.markdown(result, diff, f"The receipt is attached to [this run]({_run_url()}).")
    (out / "results.sarif").write_text(formats.sarif(result), "utf-8")
    (out / "junit.xml").write_text(formats.junit(result), "utf-8")
    _append("GITHUB_STEP_SUMMARY", text)
    name = hashlib.sha256(os.fsencode(path)).hexdigest()[:8]
    outputs = {"verdict": result.verdict, "receipt-url": "".join(link.split()), "folder": out, "name": name}
    _append("GITHUB_OUTPUT", "".join(f"{key}={value}\n" for key, value in outputs.items()))
    if comment and pull:
        _comment(pull["number"], f"<!-- twinproof:{name} -->", text)
    sys.exit(EXIT_CODES[result.verdict])


def _base_of(event: dict) -> str:
    candidates = (
        (event.get("pull_request") or {}).get("base", {}).get("sha"),
        (event.get("merge_group") or {}).get("base_sha"),
        event.get("before"),
    )
    if base := next((sha for sha in candidates if sha and sha.strip("0")), None):
        return base
    raise BadInput(cause="This event names no commit to compare with.", next_step="Set the action's `base` input.")


def _run_url() -> str:
    server, repository, run = (os.environ.get(f"GITHUB_{name}", "") for name in ("SERVER_URL", "REPOSITORY", "RUN_ID"))
    return f"{server}/{repository}/actions/runs/{run}"


def _append(variable: str, text: str) -> None:
    if name := os.environ.get(variable):
        with open(name, "a", encoding="utf-8") as file:
            file.write(text)


def _comment(number: int, marker: str, text: str) -> None:
    from app.gate.github import NotCommented, keep_comment

    api_url, token, repository = (os.environ.get(f"GITHUB_{name}", "") for name in ("API_URL", "TOKEN", "REPOSITORY"))
    try:
        if not (api_url and token):
            raise NotCommented(cause="There is no GitHub token.", next_step="")
        keep_comment(api_url, token, repository, number, marker, text)
    except NotCommented as error:
        click.echo(f"::notice title=Twinproof::{error} The result is in the job summary.")
