"""Inboxes and webhooks, and what all of AgentMail's resources share."""

import re
from collections.abc import Callable
from itertools import islice

from app.twin import outbox
from app.twin.objects import Json, Kind, public
from app.twin.params import Params
from app.twin.refusals import ApiError
from app.twin.routes import Api
from app.twin.signing import svix_secret
from app.twin.timing import iso
from app.twin.wire import Response
from app.twin.world import World

api = Api()

INBOXES = Kind("inbox", index=("client_id",), key="inbox_id")
WEBHOOKS = Kind("webhook", index=("client_id",), key="webhook_id")

LARGEST_PAGE = 100


def times(w: World) -> Json:
    return {"created_at": iso(w.now), "updated_at": iso(w.now)}


def present(fields: Json) -> Json:
    """AgentMail leaves out what is not set."""
    return {name: value for name, value in fields.items() if value not in (None, [])}


def found(value: Json | None, what: str) -> Json:
    if value is None:
        raise ApiError(404, "not_found", f"{what} not found")
    return value


def emit(w: World, event_type: str, object_id: str, **content: Json) -> None:
    w.move_on(w.provider.time_step)
    payload = {"type": "event", "event_type": event_type, "event_id": w.hex(32)}
    w.emit(f"msg_{w.token(27)}", event_type, object_id, payload | content)


def listing(
    w: World, p: Params, kind: Kind, plural: str, where: Json | None = None, keep: Callable[[Json], bool] | None = None
) -> Json:
    limit, token = min(p.integer("limit", 50, least=1), LARGEST_PAGE), p.text("page_token")
    if token and not re.fullmatch("[0-9a-f]{1,15}", token):
        raise p.invalid("page_token", "is not a token from this list")
    found = w.select(
        kind, where, after=int(token, 16) if token else None, descending=not p.flag("ascending"), batch=limit + 1
    )
    rows = list(islice(filter(keep, found), limit + 1))
    page = {"count": len(rows[:limit]), "limit": limit, plural: [public(one) for one in rows[:limit]]}
    return page | ({"next_page_token": f"{w.rank(kind, rows[limit - 1][kind.key]):x}"} if len(rows) > limit else {})


def named(w: World, inbox_id: str) -> Json:
    address = inbox_id.lower()
    if w.lenient and not (w.get(INBOXES, address) or w.removed(INBOXES, address)):
        with w.quietly():
            add_inbox(w, address)
    return found(w.get(INBOXES, address), "Inbox")


def add_inbox(w: World, address: str, **fields: object) -> Json:
    return w.add(
        INBOXES,
        {"pod_id": w.settings["account_id"], "inbox_id": address, "email": address} | times(w) | present(fields),
    )


@api("POST /v0/inboxes", "inboxes.create")
def create(w: World, p: Params) -> Json:
    if earlier := w.first(INBOXES, client_id=p.text("client_id")):
        return earlier
    username = p.text("username") or f"agent{w.digits(8)}"
    if not re.fullmatch(r"[A-Za-z0-9._-]{1,64}", username):
        raise p.invalid("username", "may hold only letters, digits, dots, dashes and underscores")
    address = f"{username}@{p.text('domain', 'agentmail.to')}".lower()
    if w.get(INBOXES, address):
        raise ApiError(403, "already_exists", "Inbox already exists")
    return add_inbox(w, address, metadata=p.mapping("metadata"), **p.given("display_name", "client_id"))


@api("GET /v0/inboxes/{id}", "inboxes.get")
def get(w: World, p: Params, inbox_id: str) -> Json:
    return named(w, inbox_id)


@api("PATCH /v0/inboxes/{id}", "inboxes.update")
def update(w: World, p: Params, inbox_id: str) -> Json:
    changes = present({"display_name": p.text("display_name"), "metadata": p.mapping("metadata")})
    return w.save(named(w, inbox_id), updated_at=iso(w.now), **changes)


@api("DELETE /v0/inboxes/{id}", "inboxes.delete")
def delete(w: World, p: Params, inbox_id: str) -> Response:
    w.remove(named(w, inbox_id))
    return Response(204)


@api("GET /v0/inboxes", "inboxes.list")
def list_inboxes(w: World, p: Params) -> Json:
    return listing(w, p, INBOXES, "inboxes")


@api("POST /v0/webhooks", "webhooks.create")
def create_webhook(w: World, p: Params) -> Json:
    if earlier := w.first(WEBHOOKS, client_id=p.text("client_id")):
        return earlier
    hook_id, secret, url, events = (
        f"ep_{w.token(27)}",
        svix_secret(w),
        p.needed("url"),
        p.require("event_types").texts("event_types"),
    )
    outbox.set_endpoint(w, hook_id, url, events, secret, inboxes=p.texts("inbox_ids"))
    fields = {"url": url, "event_types": events, "inbox_ids": p.texts("inbox_ids"), "client_id": p.text("client_id")}
    return w.add(WEBHOOKS, {"webhook_id": hook_id, "secret": secret, "enabled": True} | present(fields) | times(w))


@api("GET /v0/webhooks/{id}", "webhooks.get")
def get_webhook(w: World, p: Params, hook_id: str) -> Json:
    return found(w.get(WEBHOOKS, hook_id), "Webhook")


@api("GET /v0/webhooks", "webhooks.list")
def list_webhooks(w: World, p: Params) -> Json:
    return listing(w, p, WEBHOOKS, "webhooks")


@api("DELETE /v0/webhooks/{id}", "webhooks.delete")
def delete_webhook(w: World, p: Params, hook_id: str) -> Response:
    w.remove(get_webhook(w, p, hook_id))
    outbox.remove_endpoint(w, hook_id)
    return Response(204)
