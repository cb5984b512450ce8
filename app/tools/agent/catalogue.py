"""list_specs, import_spec, list_workflows, list_scenarios and set_scenario."""

from typing import Any

from pydantic import BaseModel, Field

from app.errors import BadInput
from app.tools import sandboxes, specs
from app.tools.agent.tool import Answer, Arguments, QuickTool, call, name_field, near_matches
from app.tools.context import Context
from app.tools.sandboxes import SandboxDetail

MOST_LISTED = 50
_PREVIEWED = 10


class Credentials(BaseModel):
    """What an app needs to call a sandbox. None of it works anywhere else."""

    base_url: str
    api_key: str
    webhook_secret: str
    other_settings: dict[str, str]

    @classmethod
    def of(cls, sandbox: SandboxDetail) -> "Credentials":
        main = {name: getattr(sandbox, name) for name in ("base_url", "api_key", "webhook_secret")}
        others = {role: value for role, value in sandbox.settings.items() if role not in main and "\n" not in value}
        return cls(**main, other_settings=others)


class SpecRow(BaseModel):
    id: str
    slug: str
    name: str
    description: str
    endpoints_count: int


class WorkflowRow(BaseModel):
    id: str
    name: str
    description: str
    steps_count: int
    moves_clock_seconds: float

    @classmethod
    def of(cls, workflow: dict[str, Any]) -> "WorkflowRow":
        return cls(
            id=workflow["id"],
            name=workflow["name"][:120],
            description=workflow.get("description", "")[:200],
            steps_count=len(workflow["steps"]),
            moves_clock_seconds=workflow["moves_clock_seconds"],
        )


class ScenarioRow(BaseModel):
    id: str
    description: str


def _scenario_rows(scenarios: list[specs.ScenarioInfo]) -> list[ScenarioRow]:
    return [ScenarioRow(id=scenario.id, description=scenario.description) for scenario in scenarios]


class SpecFilter(Arguments):
    filter: str = name_field("Text to look for in names, descriptions and tags.")


class Specs(Answer):
    specs: list[SpecRow]
    total: int


def list_specs(context: Context, given: SpecFilter) -> Specs:
    known, wanted = specs.list_specs(context), given.filter.strip().lower()
    found = [one for one in known if wanted in " ".join([one.slug, one.name, one.description, *one.tags]).lower()]
    if not found:
        near = near_matches(wanted, [one.slug for one in known[:MOST_LISTED]])
        return Specs(specs=[], total=0, next_step=f"No spec matches. {near} import_spec takes any OpenAPI file.")
    return Specs(
        specs=[SpecRow(**one.model_dump()) for one in found[:MOST_LISTED]],
        total=len(found),
        next_step="Call list_workflows with a slug.",
        next_actions=[call("list_workflows", "See what this twin can run.", spec_slug=found[0].slug)],
    )


class SpecSource(Arguments):
    url: str = Field("", max_length=2000, pattern=r"^[^\x00-\x1f\x7f]*$", description="Where the file is served.")
    content: str = Field("", description="Or the file itself: OpenAPI 3 as JSON or YAML, up to 20 MB.")
    name: str = name_field("A name for it.")


class Imported(Answer):
    spec_id: str
    sandbox_id: str
    name: str
    version: str
    endpoint_count: int
    workflow_count: int
    base_url: str
    api_key: str
    dashboard_url: str
    workflows_preview: list[WorkflowRow]
    workflows_truncated: bool


def import_spec(context: Context, given: SpecSource) -> Imported:
    name = given.name or None
    spec = specs.import_spec(context, content=given.content or None, url=given.url or None, name=name)
    sandbox = sandboxes.create_sandbox(context, spec.id, name)
    workflows = specs.list_workflows(context, spec.id).workflows
    return Imported(
        spec_id=spec.id,
        sandbox_id=sandbox.id,
        name=spec.name,
        version=spec.version,
        endpoint_count=spec.endpoints_count,
        workflow_count=len(workflows),
        base_url=sandbox.base_url,
        api_key=sandbox.api_key,
        dashboard_url=sandbox.dashboard_url,
        workflows_preview=[WorkflowRow.of(workflow) for workflow in workflows[:_PREVIEWED]],
        workflows_truncated=len(workflows) > _PREVIEWED,
        next_step="Point the app at base_url with api_key, or run a workflow.",
        next_actions=[
            call("run_workflow", "Try the twin.", sandbox_id=sandbox.id, workflow_name=workflow["id"])
            for workflow in workflows[:1]
        ],
    )


class WhichSpec(Arguments):
    spec_slug: str = name_field("A provider, such as stripe.")
    spec_id: str = name_field("Or the id that import_spec gave.")

    @property
    def spec(self) -> str:
        if not (self.spec_slug or self.spec_id):
            names = " or ".join(type(self).model_fields)
            raise BadInput(cause="No spec is named.", next_step=f"Give {names}. list_specs shows the slugs.")
        return self.spec_id or self.spec_slug


class Workflows(Answer):
    workflows: list[WorkflowRow]
    total: int
    scenarios: list[ScenarioRow]


def list_workflows(context: Context, given: WhichSpec) -> Workflows:
    found = specs.list_workflows(context, given.spec)
    return Workflows(
        workflows=[WorkflowRow.of(workflow) for workflow in found.workflows[:MOST_LISTED]],
        total=len(found.workflows),
        scenarios=_scenario_rows(found.scenarios),
        next_step="Call quickrun with a workflow, and with a scenario to see it fail.",
        next_actions=[
            call("quickrun", "Run it in a new sandbox.", spec_slug=given.spec, workflow_name=workflow["id"])
            for workflow in found.workflows[:1]
        ],
    )


class WhichScenarios(WhichSpec):
    sandbox_id: str = name_field("Or a sandbox, whose active scenario is then shown too.")


class Scenarios(Answer):
    scenarios: list[ScenarioRow]
    active_scenario: str | None
    scenario_spent: bool


def list_scenarios(context: Context, given: WhichScenarios) -> Scenarios:
    sandbox = sandboxes.get_sandbox(context, given.sandbox_id) if given.sandbox_id else None
    scenarios = sandbox.scenarios if sandbox else specs.scenarios_of(specs.resolve(context, given.spec)[1])
    return Scenarios(
        scenarios=_scenario_rows(scenarios),
        active_scenario=sandbox.active_scenario if sandbox else None,
        scenario_spent=bool(sandbox and sandbox.scenario_spent),
        next_step="Pass one to quickrun or run_workflow for one run, or to set_scenario to hit the app's own calls.",
    )


class ScenarioChoice(Arguments):
    sandbox_id: str = name_field("From quickrun or import_spec.", required=True)
    scenario: str = name_field("From list_scenarios. `default` ends it.", required=True)


class ScenarioSet(Answer):
    sandbox_id: str
    active_scenario: str
    base_url: str


def set_scenario(context: Context, given: ScenarioChoice) -> ScenarioSet:
    sandbox = sandboxes.set_scenario(context, given.sandbox_id, given.scenario)
    armed = sandbox.active_scenario != "default"
    disarm = call("set_scenario", "End it when you are done.", sandbox_id=sandbox.id, scenario="default")
    return ScenarioSet(
        sandbox_id=sandbox.id,
        active_scenario=sandbox.active_scenario,
        base_url=sandbox.base_url,
        next_step="Have the app call base_url, and watch how it copes." if armed else "Calls work as usual again.",
        next_actions=[disarm] if armed else [],
    )


TOOLS: list[QuickTool[Any]] = [
    QuickTool(
        name="list_specs",
        title="List providers",
        description="List the providers that have a twin, and the OpenAPI files that you imported.",
        arguments=SpecFilter,
        answer=Specs,
        run=list_specs,
        read_only=True,
    ),
    QuickTool(
        name="import_spec",
        title="Import an OpenAPI file",
        description="Make a stateful twin and a sandbox of any API from its OpenAPI file. Give `url` or `content`.",
        arguments=SpecSource,
        answer=Imported,
        run=import_spec,
        open_world=True,
    ),
    QuickTool(
        name="list_workflows",
        title="List workflows",
        description="List a provider's workflows, and the failure scenarios that they can run under.",
        arguments=WhichSpec,
        answer=Workflows,
        run=list_workflows,
        read_only=True,
    ),
    QuickTool(
        name="list_scenarios",
        title="List scenarios",
        description="List the failures that a provider's twin can inject: declines, 429s, repeated webhooks and more.",
        arguments=WhichScenarios,
        answer=Scenarios,
        run=list_scenarios,
        read_only=True,
    ),
    QuickTool(
        name="set_scenario",
        title="Arm a scenario",
        description="Inject a failure into a sandbox's next calls, the app's own included, until `default` is set.",
        arguments=ScenarioChoice,
        answer=ScenarioSet,
        run=set_scenario,
    ),
]
