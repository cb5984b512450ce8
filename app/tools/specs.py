"""The catalogue: bundled providers, imported specs, and their workflows and scenarios."""

import asyncio
from typing import Any

from pydantic import BaseModel
from sqlalchemy import select

from app import providers
from app.errors import BadInput
from app.names import tidy_name
from app.runs import specs
from app.runs.outbound import GuardedClient
from app.runs.redact import storable
from app.runs.specs import Library, Spec
from app.storage import schema
from app.tools.context import Context


class SpecInfo(BaseModel):
    id: str
    slug: str
    name: str
    description: str
    version: str
    endpoints_count: int
    tags: list[str]
    imported: bool


class ScenarioInfo(BaseModel):
    id: str
    name: str
    description: str
    how_to_run: str


class Workflows(BaseModel):
    workflows: list[dict[str, Any]]
    scenarios: list[ScenarioInfo]


def resolve(context: Context, name: str) -> tuple[str, Spec]:
    """A bundled provider's slug in any case, or the id or name of one of the caller's specs."""
    spec_id, table = name.strip().lower(), schema.specs
    if spec_id not in providers.names():
        named = (table.c.id == spec_id) | ((table.c.name == name) & context.mine(table))
        with context.backend.db.read() as connection:
            row = connection.execute(
                select(*table.c["id", "tenant_id"]).where(named).order_by(table.c.created_at.desc())
            ).first()
        if row and context.tenant.may_use(row.tenant_id):
            spec_id = row.id
        elif spec_id.startswith(specs.ID_PREFIX):
            raise specs.not_found(spec_id)
    return spec_id, context.backend.part(Library).load(spec_id)


def list_specs(context: Context) -> list[SpecInfo]:
    library, table = context.backend.part(Library), schema.specs
    with context.backend.db.read() as connection:
        stored = connection.scalars(
            select(table.c.summary).where(context.mine(table)).order_by(table.c.created_at)
        ).all()
    return [describe(slug, library.load(slug)) for slug in providers.names()] + [
        SpecInfo(**summary) for summary in stored
    ]


def describe(spec_id: str, spec: Spec, name: str | None = None) -> SpecInfo:
    operations = [operation for operation in spec.provider.api.operations if not operation.page]
    tags = dict.fromkeys(operation.name.partition(".")[0] for operation in operations)
    return SpecInfo(
        id=spec_id,
        slug=spec_id,
        name=(tidy_name(name or "") or tidy_name(spec.name) or "Untitled")[:200],
        description=storable(spec.description)[:300],
        version=storable(spec.version)[:100],
        endpoints_count=len(operations),
        tags=[storable(tag)[:60] for tag in list(tags)[:40]],
        imported=spec_id.startswith(specs.ID_PREFIX),
    )


def list_workflows(context: Context, name: str) -> Workflows:
    _, spec = resolve(context, name)
    workflows = [
        workflow.model_dump(mode="json", by_alias=True, exclude_none=True)
        | {"moves_clock_seconds": sum(step.advance or 0 for step in workflow.steps)}
        for workflow in spec.workflows()
    ]
    return Workflows(workflows=workflows, scenarios=scenarios_of(spec))


def scenarios_of(spec: Spec) -> list[ScenarioInfo]:
    from app.flows import catalogue

    return [
        ScenarioInfo(
            id=scenario.id,
            name=scenario.id,
            description=scenario.description,
            how_to_run=f"Pass scenario={scenario.id} to a workflow run, or set it on a sandbox to hit your own calls.",
        )
        for scenario in catalogue.scenarios(spec.provider)
    ]


def failure_classes() -> list[dict[str, str]]:
    from app.guide.catalogue import class_texts

    return [{"id": text.id, "title": text.title, "invariant": text.invariant} for text in class_texts().values()]


def import_spec(
    context: Context, *, content: str | bytes | None = None, url: str | None = None, name: str | None = None
) -> SpecInfo:
    """Store an OpenAPI file for the caller. The same file again gets the same id. Call it from a plain thread."""
    backend = context.backend
    if (content is None) == (url is None):
        raise BadInput(cause="A spec needs its content or its URL, and not both.", next_step="Send one of them.")
    with backend.db.write() as connection:
        context.charge(connection, "specs")
    data = content.encode("utf-8", "replace") if isinstance(content, str) else content or b""
    if url is not None:
        data = _download(context, url)
    with backend.db.read() as connection:
        spec_id = specs.stored_id(connection, context.tenant.id, data)
    if spec_id:
        return describe(spec_id, backend.part(Library).load(spec_id), name)
    spec, spec_id = specs.compile_spec(data), specs.new_id()
    info = describe(spec_id, spec, name)
    backend.stage_blob(specs.blob_key(spec_id), data)
    with backend.db.write() as connection:
        specs.insert(connection, spec_id, context.tenant.id, info.name, data, info.model_dump())
    backend.part(Library).remember(spec_id, spec)
    return info


def delete_spec(context: Context, spec_id: str) -> None:
    """Its sandboxes go with it. Their receipts stay."""
    with context.backend.db.write() as connection:
        owner = connection.scalar(select(schema.specs.c.tenant_id).where(schema.specs.c.id == spec_id))
        if owner is None or not context.tenant.may_use(owner):
            raise specs.not_found(spec_id)
        specs.remove(connection, [spec_id])
    context.backend.sweep_blobs()


def _download(context: Context, url: str) -> bytes:
    client = GuardedClient.for_server(context.backend.settings)
    answer = asyncio.run(client.request("GET", url, timeout=20, max_bytes=specs.MAX_SPEC_BYTES + 1, redirects=5))
    if answer.status != 200:
        raise BadInput(cause=f"The spec URL returned HTTP {answer.status}.", next_step="Give the URL of the raw file.")
    return answer.body
