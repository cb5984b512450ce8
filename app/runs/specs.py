"""What a sandbox can be made of: a bundled provider, or an OpenAPI file that a tenant imported."""

import hashlib
import secrets
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

from sqlalchemy import Connection, delete, select

from app import providers
from app.errors import BadInput, NotFound
from app.storage import schema
from app.storage.backend import Backend, discard_blobs, keep_blob
from app.twin.provider import Provider

if TYPE_CHECKING:
    from app.flows.model import Workflow

MAX_SPEC_BYTES = 20 * 2**20
ID_PREFIX = "spec_"


@dataclass(frozen=True)
class Spec:
    name: str
    version: str
    description: str
    provider: Provider
    workflows: Callable[[], Sequence["Workflow"]]


def blob_key(spec_id: str) -> str:
    return f"specs/{spec_id}"


def compile_spec(content: bytes) -> Spec:
    from app import openapi
    from app.flows.model import Workflow

    if len(content) > MAX_SPEC_BYTES:
        raise BadInput(cause=f"The spec exceeds the {MAX_SPEC_BYTES >> 20} MB cap.", next_step="Import a part of it.")
    made = openapi.compile_spec(content)
    workflows = cache(lambda: [Workflow.model_validate(each) for each in made.workflows])
    return Spec(made.title, made.version, made.description, made.provider, workflows)


class Library:
    """Loads specs by slug or id, and keeps the imported ones that were used last. It checks no ownership."""

    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self._imported = lru_cache(maxsize=16)(self._compile_stored)
        self._just_compiled: dict[str, Spec] = {}

    def load(self, spec_id: str) -> Spec:
        return self._imported(spec_id) if spec_id.startswith(ID_PREFIX) else _bundled(spec_id)

    def remember(self, spec_id: str, spec: Spec) -> None:
        self._just_compiled[spec_id] = spec
        self._imported(spec_id)
        self._just_compiled.pop(spec_id, None)

    def _compile_stored(self, spec_id: str) -> Spec:
        if spec := self._just_compiled.get(spec_id):
            return spec
        content = self.backend.blobs.get(blob_key(spec_id))
        if content is None:
            raise not_found(spec_id)
        return compile_spec(content)


@lru_cache
def _bundled(slug: str) -> Spec:
    def workflows() -> Sequence["Workflow"]:
        from app.flows import catalogue

        return catalogue.workflows(slug)

    provider = providers.load(slug)
    title = provider.fingerprint.title
    return Spec(title, provider.api_version or "", f"A stateful twin of {title}.", provider, workflows)


def new_id() -> str:
    return ID_PREFIX + secrets.token_hex(16)


def stored_id(connection: Connection, tenant_id: str, content: bytes) -> str | None:
    table = schema.specs
    same = (table.c.tenant_id == tenant_id) & (table.c.sha256 == hashlib.sha256(content).hexdigest())
    return connection.scalar(select(table.c.id).where(same))


def insert(
    connection: Connection, spec_id: str, tenant_id: str, name: str, content: bytes, summary: dict[str, Any]
) -> None:
    row = {"id": spec_id, "tenant_id": tenant_id, "name": name, "summary": summary, "created_at": time.time()}
    connection.execute(schema.specs.insert(), row | {"sha256": hashlib.sha256(content).hexdigest()})
    keep_blob(connection, blob_key(spec_id))


def remove(connection: Connection, spec_ids: Sequence[str]) -> None:
    connection.execute(delete(schema.sandboxes).where(schema.sandboxes.c.spec.in_(spec_ids)))
    connection.execute(delete(schema.specs).where(schema.specs.c.id.in_(spec_ids)))
    discard_blobs(connection, map(blob_key, spec_ids))


def not_found(spec_id: str) -> NotFound:
    return NotFound(cause=f"There is no spec {spec_id[:80]!r}.", next_step="List the specs, or import it again.")
