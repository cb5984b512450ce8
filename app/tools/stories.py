"""What can happen at a sandbox's provider outside its API: a buyer pays, a renewal fails, a mail bounces."""

from typing import Any

from pydantic import BaseModel

from app.errors import BadInput
from app.flows import stories
from app.flows.stories import Offer
from app.flows.values import StepFailed
from app.tools.context import Context
from app.tools.sandboxes import opened, usable
from app.twin.params import json_body
from app.twin.refusals import Refusal
from app.twin.stories import Person


class Played(BaseModel):
    result: Any
    events: list[dict[str, str]]
    """The `id` and `type` of each event that it emitted."""


def list_stories(context: Context, sandbox_id: str) -> list[Offer]:
    with opened(context, usable(context, sandbox_id)) as live:
        return stories.offered(live.twin.provider)


def from_text(typed: dict[str, str]) -> dict[str, Any]:
    """Arguments as a form has them: a blank one is not given, and one in braces is JSON."""
    given = {name: text.strip() for name, text in typed.items() if text.strip()}
    try:
        return {name: json_body(text.encode()) if text[0] == "{" else text for name, text in given.items()}
    except Refusal as error:
        raise BadInput(
            cause="A value in braces is not valid JSON.", next_step='Write it as {"kind": "payment"}.'
        ) from error


def play(context: Context, sandbox_id: str, name: str, arguments: dict[str, Any]) -> Played:
    with opened(context, usable(context, sandbox_id), grows=True) as live, live.twin.world as w:
        someone = Person("Sam Rivera", f"sam-{w.hex(8)}@example.com", f"+14152{w.digits(6)}")
        since = live.twin.event_count
        try:
            result = stories.play(live.twin, name, arguments, someone)
        except StepFailed as failure:
            raise BadInput(
                cause=str(failure), next_step="List the sandbox's stories to see what each takes."
            ) from failure
        return Played(result=result, events=[{"id": one.id, "type": one.type} for one in live.twin.events(since)])
