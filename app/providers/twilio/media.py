"""The files that come with a message."""

from collections.abc import Sequence

from app.providers.twilio import base
from app.providers.twilio.base import ACCOUNT, api
from app.twin.objects import Json, Kind, public
from app.twin.params import Params
from app.twin.pixel import PIXEL
from app.twin.wire import Response
from app.twin.world import World

MEDIA = Kind("media", index=("parent_sid",), key="sid")
_OF_A_MESSAGE = f"{ACCOUNT}/Messages/{{message_sid}}/Media"


def attach(w: World, message: Json, types: Sequence[str]) -> Json:
    """Returns the webhook's fields for them."""
    fields: Json = {}
    for number, kind in enumerate(types):
        media_sid = base.sid(w, "ME")
        path = f"{message['uri'].removesuffix('.json')}/Media/{media_sid}"
        same = {name: message[name] for name in ("account_sid", "date_created", "date_updated")}
        own = {"sid": media_sid, "parent_sid": message["sid"], "content_type": kind, "uri": f"{path}.json"}
        w.add(MEDIA, same | own)
        fields |= {f"MediaUrl{number}": w.settings["base_url"] + path, f"MediaContentType{number}": kind}
    return fields


@api(f"GET {_OF_A_MESSAGE}.json", "media.list")
def list_media(w: World, p: Params, account_sid: str, message_sid: str) -> Json:
    base.own_account(w, account_sid)
    return base.listing(w, p, MEDIA, "media_list", {"parent_sid": message_sid})


@api(f"GET {_OF_A_MESSAGE}/{{sid}}", "media.fetch")
def fetch(w: World, p: Params, account_sid: str, message_sid: str, name: str) -> Json | Response:
    base.own_account(w, account_sid)
    media = base.find(w, MEDIA, name.removesuffix(".json"))
    return public(media) if name.endswith(".json") else Response(200, {"content-type": media["content_type"]}, PIXEL)


@api(f"DELETE {_OF_A_MESSAGE}/{{sid}}.json", "media.delete")
def delete(w: World, p: Params, account_sid: str, message_sid: str, media_sid: str) -> Response:
    base.own_account(w, account_sid)
    w.remove(base.find(w, MEDIA, media_sid))
    return Response(204)
