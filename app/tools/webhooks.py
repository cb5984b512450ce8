"""Where a sandbox sends its events, and how each delivery went."""

import asyncio
from collections.abc import Sequence
from itertools import takewhile

from pydantic import BaseModel

from app.errors import BadInput, NotFound
from app.runs.outbound import GuardedClient
from app.tools.context import Context
from app.tools.sandboxes import opened, usable
from app.twin import outbox
from app.twin.stories import Webhooks
from app.twin.world import EVENTS


class Endpoint(BaseModel):
    id: str
    url: str
    events: list[str]
    secret: str
    enabled: bool


class DeliveryAttempt(BaseModel):
    at: float
    status: int | None
    answer: str
    error: str | None


class Delivery(BaseModel):
    id: str
    event_id: str
    event_type: str
    url: str
    status: str
    """`pending`, `delivered`, `failed` or `dropped`."""
    fault: str | None
    created_at: float
    next_attempt_at: float | None
    attempts: list[DeliveryAttempt]


def add_endpoint(context: Context, sandbox_id: str, url: str, events: Sequence[str] = ("*",)) -> Endpoint:
    """The address is checked now, to say so early, and again at every delivery. Call it from a plain thread."""
    sandbox = usable(context, sandbox_id)
    if not context.backend.settings.local:
        asyncio.run(GuardedClient.for_webhooks(context.backend.settings).check(url))
    with opened(context, sandbox) as live:
        if Webhooks not in live.twin.provider.stories:
            raise BadInput(cause="This twin sends no webhooks.", next_step="Read its ledger instead.")
        return Endpoint(**live.twin.outbox.add_endpoint(url, events))


def list_endpoints(context: Context, sandbox_id: str) -> list[Endpoint]:
    with opened(context, usable(context, sandbox_id)) as live:
        return [Endpoint(**endpoint) for endpoint in live.twin.outbox.endpoints()]


def remove_endpoint(context: Context, sandbox_id: str, endpoint_id: str) -> None:
    with opened(context, usable(context, sandbox_id)) as live:
        live.twin.outbox.remove_endpoint(endpoint_id)


def list_deliveries(context: Context, sandbox_id: str, before: str | None = None, limit: int = 100) -> list[Delivery]:
    with opened(context, usable(context, sandbox_id)) as live:
        return [Delivery(**delivery) for delivery in live.twin.outbox.deliveries(limit=limit, before=before)]


def resend(context: Context, sandbox_id: str, delivery_id: str) -> Delivery:
    with opened(context, usable(context, sandbox_id), grows=True) as live:
        return Delivery(**live.twin.outbox.resend(delivery_id))


def send_event(context: Context, sandbox_id: str, event_id: str) -> list[Delivery]:
    with opened(context, usable(context, sandbox_id), grows=True) as live, live.twin.world as world:
        if (event := world.get(EVENTS, event_id)) is None:
            raise NotFound(cause=f"There is no event {event_id!r}.", next_step="List the events.")
        latest = [delivery["id"] for delivery in live.twin.outbox.deliveries(limit=1)]
        outbox.enqueue(world, event, None)
        queued = list(takewhile(lambda delivery: delivery["id"] not in latest, live.twin.outbox.deliveries()))
        if not queued:
            raise BadInput(cause=f"No endpoint takes {event['type']}.", next_step="Add your app's webhook URL first.")
        return [Delivery(**delivery) for delivery in queued]
