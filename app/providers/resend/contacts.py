"""Contacts, and the segments that Resend used to call audiences."""

from app.providers.resend import base
from app.providers.resend.base import CONTACTS, SEGMENTS, api
from app.twin.objects import Json, clone
from app.twin.params import Params, is_email
from app.twin.timing import iso
from app.twin.world import World


def segment(w: World, segment_id: str) -> Json:
    if w.lenient and not w.get(SEGMENTS, segment_id) and not w.removed(SEGMENTS, segment_id):
        with w.quietly():
            w.add(SEGMENTS, {"id": segment_id, "name": "General", "created_at": iso(w.now)})
    return base.find(w, SEGMENTS, segment_id)


def _contact(w: World, path: tuple[str, ...]) -> Json:
    """`path` ends in the contact's id or address, after an audience's id in the older routes."""
    return w.first(CONTACTS, email=path[-1].lower()) or base.find(w, CONTACTS, path[-1])


def _tell(w: World, event: str, contact: Json) -> None:
    data = {name: contact[name] for name in ("id", "created_at", "email", "first_name", "last_name", "unsubscribed")}
    data = {name: value for name, value in data.items() if value is not None} | {"segment_ids": contact["_segments"]}
    audience = {"audience_id": contact["_segments"][0]} if contact["_segments"] else {}
    base.emit(w, f"contact.{event}", contact["id"], data | audience | {"updated_at": iso(w.now)})


def _apply(w: World, contact: Json, p: Params, segments: list[str], *, new: bool = False) -> Json:
    before = clone(contact)
    contact.update(p.given("first_name", "last_name"), unsubscribed=p.flag("unsubscribed", contact["unsubscribed"]))
    w.save(
        contact, properties=contact["properties"] | p.mapping("properties", {}), _segments=list(dict.fromkeys(segments))
    )
    if new or contact != before:
        _tell(w, "created" if new else "updated", contact)
    return base.receipt("contact", contact)


@api("POST /contacts", "contacts.create", status=201)
@api("POST /audiences/{audience_id}/contacts", "contacts.create", status=201)
def create(w: World, p: Params, *audience: str) -> Json:
    """An address that is already there is updated."""
    email = p.needed("email").lower()
    if not is_email(email):
        raise p.invalid("email", "must be an email address")
    named = [*audience, *p.texts("audience_id"), *(one.needed("id") for one in p.children("segments"))]
    known = w.first(CONTACTS, email=email)
    blank: Json = {"first_name": None, "last_name": None, "unsubscribed": False, "properties": {}, "_segments": []}
    contact = known or w.add(
        CONTACTS, {"object": "contact", "id": w.uuid(), "email": email, "created_at": iso(w.now)} | blank
    )
    return _apply(w, contact, p, [*contact["_segments"], *(segment(w, one)["id"] for one in named)], new=not known)


@api("GET /contacts/{id}", "contacts.get")
@api("GET /audiences/{audience_id}/contacts/{id}", "contacts.get")
def get(w: World, p: Params, *path: str) -> Json:
    return _contact(w, path)


@api("PATCH /contacts/{id}", "contacts.update")
@api("PATCH /audiences/{audience_id}/contacts/{id}", "contacts.update")
def update(w: World, p: Params, *path: str) -> Json:
    contact = _contact(w, path)
    return _apply(w, contact, p, contact["_segments"])


@api("DELETE /contacts/{id}", "contacts.delete")
@api("DELETE /audiences/{audience_id}/contacts/{id}", "contacts.delete")
def delete(w: World, p: Params, *path: str) -> Json:
    contact = _contact(w, path)
    w.remove(contact)
    _tell(w, "deleted", contact)
    return base.receipt("contact", contact, contact=contact["id"], deleted=True)


@api("GET /contacts", "contacts.list")
@api("GET /audiences/{audience_id}/contacts", "contacts.list")
@api("GET /segments/{segment_id}/contacts", "contacts.list")
def list_contacts(w: World, p: Params, *audience: str) -> Json:
    segment_id = audience[0] if audience else p.text("segment_id")
    where = {"_segments": segment_id and segment(w, segment_id)["id"]}
    return base.listing(w, p, CONTACTS, where, without=("properties",), usual=None)


@api("POST /contacts/{id}/segments/{segment_id}", "contacts.add_segment")
def add_segment(w: World, p: Params, contact_id: str, segment_id: str) -> Json:
    contact = _contact(w, (contact_id,))
    _apply(w, contact, Params({}), [*contact["_segments"], segment(w, segment_id)["id"]])
    return {"id": segment_id}


@api("DELETE /contacts/{id}/segments/{segment_id}", "contacts.remove_segment")
def remove_segment(w: World, p: Params, contact_id: str, segment_id: str) -> Json:
    contact = _contact(w, (contact_id,))
    _apply(w, contact, Params({}), [one for one in contact["_segments"] if one != segment_id])
    return {"id": segment_id, "deleted": True}


def _declare(noun: str) -> None:
    @api(f"POST /{noun}s", f"{noun}s.create", status=201)
    def create_segment(w: World, p: Params) -> Json:
        made = w.add(SEGMENTS, {"id": w.uuid(), "name": p.needed("name"), "created_at": iso(w.now)})
        return base.receipt(noun, made, name=made["name"])

    @api(f"DELETE /{noun}s/{{id}}", f"{noun}s.delete")
    def delete_segment(w: World, p: Params, segment_id: str) -> Json:
        gone = segment(w, segment_id)
        w.remove(gone)
        return base.receipt(noun, gone, deleted=True)

    api(f"GET /{noun}s/{{id}}", f"{noun}s.get")(lambda w, _, segment_id: {"object": noun} | segment(w, segment_id))
    api(f"GET /{noun}s", f"{noun}s.list")(lambda w, p: base.listing(w, p, SEGMENTS, usual=None))


_declare("segment")
_declare("audience")
