"""What a workflow, a scenario and the result of a run are made of."""

from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from app.twin.faults import Fault


class _Data(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, populate_by_name=True)


class Expectation(_Data):
    status: int | list[int] | None = None
    """Any 2xx, if not given."""
    body: dict[str, Any] = {}
    """Values by dotted path. `length` at the end of a path counts a list."""


class FlowStep(_Data):
    """One action: `call`, `story`, `advance`, `events` or `sent`. `${name}` in any text is a saved value.

    `${run}`, `${email}` and `${mobile}` are new in each run. Settings that are not secret are there too.
    """

    name: str
    description: str = ""
    call: str | None = Field(None, pattern=r"^[A-Z]+ /\S*$")
    query: dict[str, Any] = {}
    headers: dict[str, str] = {}
    body: Any = None
    story: str | None = None
    arguments: dict[str, Any] = Field({}, alias="with")
    advance: float | None = None
    """Seconds by which the virtual clock moves on."""
    events: list[str] | None = None
    """Types that this run has emitted in this order, with others between them."""
    sent: str | None = None
    """A recipient. The result is their latest mail or SMS, with the first number in its text as `code`."""
    expect: Expectation = Expectation()
    save: dict[str, str] = {}
    """Names for values of the result, each with its dotted path."""

    @model_validator(mode="after")
    def _has_one_action(self) -> Self:
        if sum(action is not None for action in (self.call, self.story, self.advance, self.events, self.sent)) != 1:
            raise ValueError("a step has exactly one of call, story, advance, events and sent")
        return self


class Workflow(_Data):
    """It stops at the first step that fails, and never retries."""

    id: str
    name: str
    description: str = ""
    steps: list[FlowStep] = Field(min_length=1)


class Scenario(_Data):
    id: str
    description: str
    faults: list[Fault] = []
    needs: Literal["Payments", "Webhooks"] | None = None
    """The story without which it can't happen to a provider."""


class StepResult(BaseModel):
    name: str
    description: str
    status: Literal["passed", "failed", "skipped"]
    detail: str
    duration_ms: float = 0.0
    data: dict[str, Any] = {}


class FlowRun(BaseModel):
    workflow_id: str
    name: str
    description: str
    scenario: str | None
    injected: list[str]
    """The kinds of fault that fired."""
    passed: bool
    duration_ms: float
    steps: list[StepResult]
    ledger_span: tuple[int, int]
    event_span: tuple[int, int]
