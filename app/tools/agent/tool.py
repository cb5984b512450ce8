"""What a tool for agents is made of. Every face validates, runs and describes tools through these types."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from app.errors import BadInput
from app.progress import Progress
from app.tools.context import Context
from app.tools.jobs import MAX_TIMEOUT_SECONDS, JobInfo


class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


def name_field(description: str, *, required: bool = False) -> Any:
    limits: dict[str, Any] = {"description": description, "max_length": 200, "pattern": r"^[^\x00-\x1f\x7f]*$"}
    return Field(min_length=1, **limits) if required else Field("", **limits)


def text_field(description: str, *, required: bool = False) -> Any:
    limits: dict[str, Any] = {"description": description, "max_length": 10_000}
    return Field(min_length=1, **limits) if required else Field("", **limits)


class ProjectArguments(Arguments):
    path: str = Field(
        "", max_length=4096, description="The app's folder, by default the current one. Only with `twinproof mcp`."
    )
    files: dict[str, str] = Field(
        {},
        max_length=5000,
        description="Instead of `path`: the app's files, name to text. Include its dependency file and migrations.",
    )
    timeout_s: float = Field(300, gt=0, le=MAX_TIMEOUT_SECONDS, description="Seconds.")


class Call(BaseModel):
    """A tool call that is ready to send."""

    tool: str
    args: dict[str, Any]
    why: str


def call(tool: str, why: str, **args: Any) -> Call:
    return Call(tool=tool, args={name: value for name, value in args.items() if value}, why=why)


class Answer(BaseModel):
    next_step: str
    next_actions: list[Call] = []


A = TypeVar("A", bound=Arguments)


@dataclass(frozen=True, kw_only=True)
class Tool(Generic[A]):
    name: str
    title: str
    description: str
    arguments: type[A]
    answer: type[Answer]
    read_only: bool = False
    """It changes nothing of the caller's: no file, sandbox or spec. It may leave a receipt."""
    destructive: bool = False
    open_world: bool = False

    def parse(self, given: Mapping[str, Any]) -> A:
        """A null stands for an argument that was left out."""
        try:
            return self.arguments.model_validate({name: value for name, value in given.items() if value is not None})
        except ValidationError as error:
            problems = error.errors()[:5]
            causes = (f"{'.'.join(map(str, one['loc']))[:80]}: {one['msg']}" for one in problems)
            unknown = next((str(one["loc"][0]) for one in problems if one["type"] == "extra_forbidden"), "")
            raise BadInput(
                cause=f"The arguments of {self.name} are invalid ({'; '.join(causes)}).",
                next_step=near_matches(unknown, self.arguments.model_fields),
            ) from None


@dataclass(frozen=True, kw_only=True)
class QuickTool(Tool[A]):
    run: Callable[[Context, A], Answer]


@dataclass(frozen=True, kw_only=True)
class ProjectTool(Tool[A]):
    """Runs the user's code: in this process for a folder of this machine, else as a job. Both give one result."""

    job_kind: str
    run_here: Callable[[Context, A, Path, Progress], BaseModel]
    submit: Callable[[Context, A, bytes], JobInfo]
    present: Callable[[dict[str, Any]], Answer]


def near_matches(name: str, names: Iterable[str]) -> str:
    known = list(names)
    near = get_close_matches(name[:200].lower().replace("-", "_"), known, n=3, cutoff=0.5)
    return f"Did you mean {' or '.join(near)}?" if near else f"Use: {', '.join(known)}."
