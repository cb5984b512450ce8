import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from app.cli import options

if TYPE_CHECKING:
    from app.tools.context import Context
    from app.tools.workflows import WorkflowRun


@click.command("run")
@click.argument("spec", required=False)
@click.argument("workflow", required=False)
@click.option("--scenario", help="A failure to inject, such as payment_declined.")
@click.option("--all", "everything", is_flag=True, help="Every workflow of SPEC, or of every provider.")
@options.as_json
def command(spec: str | None, workflow: str | None, scenario: str | None, everything: bool, as_json: bool) -> None:
    """Run a workflow against a twin.

    SPEC is a provider such as stripe, or an OpenAPI file or URL. Exits 1 if a step fails.
    """
    if everything and workflow:
        raise click.UsageError("Give WORKFLOW or --all, not both.")
    if not spec and not everything:
        raise click.UsageError("Give SPEC and WORKFLOW, or --all.")

    from app import providers
    from app.cli import terminal
    from app.tools import sandboxes, specs, workflows
    from app.tools.context import local_context

    with local_context() as context:
        names = [_spec_id(context, spec)] if spec else list(providers.names())
        if workflow:
            results = [workflows.quickrun(context, names[0], workflow, scenario)]
        elif not everything:
            known = ", ".join(each["id"] for each in specs.list_workflows(context, names[0]).workflows[:40])
            raise click.UsageError(f"Give --all, or one of these workflows: {known}.")
        else:
            if scenario and not spec:
                offered = {name: [each.id for each in specs.list_workflows(context, name).scenarios] for name in names}
                names = [name for name in names if scenario in offered[name]] or names
            made = (sandboxes.new_sandbox(context, name) for name in names)
            results = [
                run for each in made for run in workflows.run_all_workflows(context, each.id, (), scenario).results
            ]
        for sandbox_id in {result.sandbox_id for result in results}:
            sandboxes.delete_sandbox(context, sandbox_id)
    passed = sum(result.passed for result in results)
    if as_json and workflow:
        terminal.print_json(results[0])
    elif as_json:
        counts = {"total": len(results), "passed": passed, "failed": len(results) - passed}
        terminal.print_json(counts | {"results": [result.model_dump(mode="json") for result in results]})
    else:
        _print(results, steps=bool(workflow))
    sys.exit(0 if results and passed == len(results) else 1)


def _spec_id(context: "Context", spec: str) -> str:
    from app import providers
    from app.errors import BadInput
    from app.runs.specs import MAX_SPEC_BYTES
    from app.tools import specs

    if spec.startswith(("http://", "https://")):
        return specs.import_spec(context, url=spec).id
    if spec in providers.names() or not (Path(spec).suffix or "/" in spec):
        return spec
    try:
        with open(spec, "rb") as file:
            content = file.read(MAX_SPEC_BYTES + 1)
    except OSError as error:
        raise BadInput(cause=f"{spec} can't be read: {error.strerror}.", next_step="Check the file's name.") from error
    return specs.import_spec(context, content=content).id


def _print(results: list["WorkflowRun"], *, steps: bool) -> None:
    from app.cli import terminal
    from app.tools.workflows import TWIN_ONLY

    screen = terminal.console()
    colours = {"passed": "green", "failed": "red", "skipped": "dim"}

    def line(status: str, name: str, detail: str) -> None:
        parts = terminal.plain(f"{status:<7}", colours[status]), terminal.plain(name), terminal.plain(detail, "dim")
        screen.print(*parts, soft_wrap=True)

    for result in results:
        for step in result.steps if steps else ():
            line(step["status"], step["name"], step["detail"])
        if steps:
            screen.print()
        line(result.status, f"{result.spec} {result.workflow_id}", result.reason)
        if steps or not result.passed:
            screen.print(f"Receipt {result.receipt_url}", soft_wrap=True)
    if not steps:
        screen.print(f"\n{sum(result.passed for result in results)} of {len(results)} workflows passed.", style="bold")
    screen.print(TWIN_ONLY, style="dim")
