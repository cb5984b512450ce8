"""What Resend's resources share."""

from collections.abc import Iterable
from itertools import islice

from app.twin.objects import Json, Kind, public
from app.twin.params import Params
from app.twin.refusals import ApiError
from app.twin.routes import Api
from app.twin.timing import iso
from app.twin.world import World

api = Api()

EMAILS = Kind("email")
RECEIVED = Kind("received email")
CONTACTS = Kind("contact", index=("email", "_segments"))
SEGMENTS = Kind("audience")
DOMAINS = Kind("domain", index=("name",))
WEBHOOKS = Kind("webhook")

LARGEST_PAGE = 100


def find(w: World, kind: Kind, object_id: str) -> Json:
    value = w.get(kind, object_id)
    if value is None:
        raise ApiError(404, "not_found", f"{kind.name.capitalize()} not found")
    return value


def receipt(kind: str, value: Json, **more: object) -> Json:
    return {"object": kind, "id": value["id"], **more}


def emit(w: World, event_type: str, object_id: str, data: Json) -> None:
    w.move_on(w.provider.time_step)
    w.emit(f"msg_{w.token(27)}", event_type, object_id, {"type": event_type, "created_at": iso(w.now), "data": data})


def listing(
    w: World, p: Params, kind: Kind, where: Json | None = None, *, without: Iterable[str] = (), usual: int | None = 20
) -> Json:
    """With `usual` None, a call that gives no limit gets everything."""
    if p.text("after") and p.text("before"):
        raise p.invalid("before", "can't be used together with `after`")
    limit, cursor = p.integer("limit", usual, least=1, most=LARGEST_PAGE), p.text("after") or p.text("before")
    after = w.rank(kind, cursor) if cursor else None
    if cursor and after is None:
        raise p.invalid("after" if p.text("after") else "before", "is not the id of anything in this list")
    found = list(
        islice(
            w.select(kind, where, after=after, descending=not p.text("before"), batch=(limit or 99) + 1),
            limit and limit + 1,
        )
    )
    page = found[:limit][::-1] if p.text("before") else found[:limit]
    data = [{name: field for name, field in public(one).items() if name not in ("object", *without)} for one in page]
    return {"object": "list", "has_more": len(found) > len(page), "data": data}
