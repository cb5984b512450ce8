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
from app.tools.fields import Shallow
from app.tools.jobs import MAX_TIMEOUT_SECONDS, JobInfo


class Arguments(Shallow):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


def name_field(description: str, *, required: bool = False) -> Any:
    limits: dict[str, Any] = {"description": description, "max_length": 200, "pattern": r"^[^\x00-\x1f\x7f]*$"}
    return Field(min_length=1, **limits) if required else Field("", **limits)


def text_field(description: str, *, required: bool = False) -> Any:
    limits: dict[str, Any] = {"description": description, "max_length": 10_000}
    return Field(min_length=1, **limits) if required else Field("", **limits)


class ProjectArguments(Arguments):
    path: str = Field("", max_length=4096, description="The app's folder: on disk with `twinproof mcp`, or in `repo`.")
    files: dict[str, str | None] = Field(
        {},
        max_length=5000,
        description="Or its files, name to text, with the dependency file and migrations."
        " With `repo` or `tree`, only those that changed; null deletes.",
    )
    repo: str = name_field("Or a public GitHub repository, as owner/name.")
    ref: str = name_field("Its branch, tag or commit.")
    tree: str = name_field("Or the `tree` of an answer of the last 15 minutes.")
    timeout_s: float = Field(300, gt=0, le=MAX_TIMEOUT_SECONDS, description="Seconds.")

    @property
    def travels(self) -> bool:
        """The project is not a folder of the caller's."""
        return bool(self.files or self.repo or self.ref or self.tree)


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
