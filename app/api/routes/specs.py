from fastapi import APIRouter
from pydantic import BaseModel

from app.api.callers import DELETED, Caller
from app.tools import specs
from app.tools.fields import Name, Url
from app.tools.specs import SpecInfo, Workflows

router = APIRouter(prefix="/api/specs", tags=["specs"])


class SpecSource(BaseModel):
    content: str | None = None
    url: Url | None = None
    name: Name | None = None


@router.get("")
def list_specs(context: Caller) -> list[SpecInfo]:
    """The bundled providers, then the caller's imported specs."""
    return specs.list_specs(context)


@router.post("", status_code=201)
def import_spec(context: Caller, source: SpecSource) -> SpecInfo:
    return specs.import_spec(context, content=source.content, url=source.url, name=source.name)


@router.delete("/{spec_id}")
def delete_spec(context: Caller, spec_id: Name) -> dict[str, bool]:
    specs.delete_spec(context, spec_id)
    return DELETED


@router.get("/{spec_id}/workflows")
def list_workflows(context: Caller, spec_id: Name) -> Workflows:
    return specs.list_workflows(context, spec_id)
