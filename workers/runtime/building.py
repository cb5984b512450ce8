"""Builds a tree in a container with no network, and keeps what the build adds."""

import contextlib
import hashlib
import io
import json
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from app.proof.ports import CannotRun
from workers.runtime.cache import digest
from workers.runtime.fileset import FileSet
from workers.runtime.runners.base import Mount
from workers.runtime.runners.kit import AUTHORITY, INSIDE
from workers.runtime.running import BootImage
from workers.runtime.stacks.plan import Generation

BUILDERS = [INSIDE / f"node/{name}.cjs" for name in ("next-build", "next-config", "prisma", "tsc")]
TYPE_ERRORS = ".generated/type-errors"
MISSING_IMPORTS = ".generated/missing-imports"
SYNTAX_ERROR = re.compile(r"Syntax ?Error|Parsing ecmascript source code failed|Transform failed|did not end within")


class BuildFailed(CannotRun):
    pass


def generated(image: BootImage, generation: Generation) -> FileSet:
    def build() -> FileSet:
        return _run(image, generation.inputs, generation.what, [generation.command], [])

    return _kept(image, generation.inputs, generation.command, build)


def built(image: BootImage) -> FileSet:
    plan, phases = image.plan, image.phases

    def build() -> FileSet:
        with contextlib.ExitStack() as stack:
            mounts = []
            if plan.framework == "next" and not phases.hosted:
                # The second tree waits for the first, and then compiles only what differs.
                key = digest(image.dependencies.source, plan.directory)
                mounts.append(Mount(stack.enter_context(phases.cache.borrowed("bundlers", key)), "/build-cache", True))
            return _run(image, image.source, "The app's build", plan.build, mounts)

    # A build may copy these into its output. Credentials are read when the app runs.
    settings = plan.source.joined(plan.source.code(".config.js", ".config.mjs", ".config.ts"))
    copied = {name: value for name, value in image.env.items() if re.search("PUBLIC_|^VITE_", name) or name in settings}
    return _kept(image, image.source, (plan.build, plan.env, copied), build)


def _kept(image: BootImage, source: FileSet, recipe: object, build: Callable[[], FileSet]) -> FileSet:
    """A hosted worker keeps nothing, as it is made of the tenant's source."""
    phases = image.phases
    if phases.hosted:
        return build()

    def make(folder: Path) -> None:
        made = build()
        (folder / "entries.json").write_text(json.dumps(made.entries))
        with (folder / "contents").open("wb") as contents:
            contents.writelines(made.chunks())

    content = hashlib.sha256()
    for chunk in source.chunks():
        content.update(chunk)
    folder = phases.cache.entry("builds", digest(source.entries, content.digest(), recipe, _tools(image)), make)
    with (folder / "contents").open("rb") as contents:
        return FileSet.from_packed(json.loads((folder / "entries.json").read_text()), contents)


def _tools(image: BootImage) -> tuple[Path, str]:
    return image.dependencies.source, digest(*(path.read_bytes() for path in BUILDERS))


def _run(image: BootImage, source: FileSet, what: str, commands: Sequence[str], mounts: Sequence[Mount]) -> FileSet:
    phases = image.phases
    phases.progress.on_phase("install", "Building the app")
    with phases.container([image.dependencies, *mounts], building=True) as container:
        container.unpack(source.with_texts({AUTHORITY: image.authority.certificate}))
        try:
            for command in commands:
                container.must_run(what, command, image.plan.workdir, image.env, phases.limits.build_seconds)
        except CannotRun as error:
            if container.failure:
                raise
            raise BuildFailed(cause=error.cause, next_step=error.next_step, output=error.output) from None
        entries, blob = container.call_for_blob("built")
    return FileSet.from_packed(entries, io.BytesIO(blob))
