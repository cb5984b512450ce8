"""What Twinproof takes from each kind of file that users write, in a form that can be compared."""

from pathlib import Path

from app.openapi import compile_spec
from app.proof.manifest import read_manifest
from app.proof.ports import Launch
from app.source import environment
from app.source.files import Source
from app.source.patch import apply_diff
from benchmarks.fuzzing.parsers import project_with, write_patchable
from workers.runtime import stacks


def meaning(name, data, folder):
    """Saves the file in the empty `folder`, beside whatever else it needs, and reads it as a command would."""
    kind = name.lower()
    if kind.endswith(".diff"):
        write_patchable(folder)
        apply_diff(folder, data)
        return {str(file.relative_to(folder)): file.read_bytes() for file in folder.rglob("*") if file.is_file()}
    if kind.startswith("library."):
        compiled = compile_spec(data)
        return compiled.title, compiled.workflows
    Path(folder, name).write_bytes(data)
    if kind.startswith("twinproof."):
        return read_manifest(folder).model_dump()
    if kind.endswith(".env"):
        return {name: found.configured for name, found in environment.variables(Source(folder)).items()}
    plan = stacks.plan(project_with(name, data), Launch(), dev=True)
    return plan.start, plan.setup, plan.package_manager, plan.packages
