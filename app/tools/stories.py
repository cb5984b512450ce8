"""What can happen at a sandbox's provider outside its API: a buyer pays, a renewal fails, a mail bounces."""

from typing import Any

from pydantic import BaseModel

from app.errors import BadInput
from app.flows import stories
from app.flows.stories import Offer
from app.flows.values import StepFailed
from app.tools.context import Context
from app.tools.sandboxes import opened, usable
from app.twin.stories import Person


class Played(BaseModel):
    result: Any
    events: list[dict[str, str]]
    """The `id` and `type` of each event that it emitted."""


def list_stories(context: Context, sandbox_id: str) -> list[Offer]:
    with opened(context, usable(context, sandbox_id)) as live:
        return stories.offered(live.twin.provider)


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
