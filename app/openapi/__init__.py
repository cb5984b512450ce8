"""Turns an OpenAPI 3.0 or 3.1 file into a stateful provider."""

from dataclasses import dataclass
from functools import cached_property

from app.openapi import reading
from app.openapi.provider import ImportedProvider
from app.openapi.resources import Resources
from app.openapi.workflows import derive
from app.twin.objects import Json


@dataclass(frozen=True)
class Compiled:
    title: str
    version: str
    description: str
    provider: ImportedProvider

    @cached_property
    def workflows(self) -> list[Json]:
        """In the form that `app.flows.model.Workflow` reads."""
        return derive(self.provider.resources)


def compile_spec(content: bytes) -> Compiled:
    document = reading.read(content)
    info = reading.mapping(document.get("info"))
    title = str(info.get("title") or "Imported API")[:200]
    try:
        provider = ImportedProvider(title, Resources(document))
    except RecursionError as error:
        raise reading.refusal("The spec's references chain too deeply.", "Flatten its schemas.") from error
    return Compiled(title, str(info.get("version") or ""), str(info.get("description") or ""), provider)
