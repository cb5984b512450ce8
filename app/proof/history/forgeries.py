"""Deliveries that are not the plain one: forged, or genuine in a less usual form."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Protocol
from urllib.parse import urlsplit

from app.proof.history.steps import Delivery, Forgery
from app.twin.stories import Event, Webhooks
from app.twin.wire import Request

STALE_SECONDS = 2 * 86400


class Sign(Protocol):
    def __call__(self, event: Event, *, age: float = 0, secrets: list[str] = ...) -> Request: ...


def forged(form: Forgery, event: Event, webhooks: Webhooks, sign: Sign) -> Request:
    genuine, names = sign(event), webhooks.signature_headers
    unsigned = {name: value for name, value in genuine.headers.items() if name not in names}
    bare = {name: value for name, value in genuine.headers.items() if name == "content-type"}
    match form:
        case Forgery.WRONG_KEY | Forgery.TWO_WRONG_KEYS:
            return sign(event, secrets=[webhooks.other_secret()] * (1 + (form is Forgery.TWO_WRONG_KEYS)))
        case Forgery.EMPTY_KEY:
            return sign(event, secrets=[""])
        case Forgery.STALE:
            return sign(event, age=STALE_SECONDS)
        case Forgery.BORROWED:
            other = event.payload | {"Note": "original"} if isinstance(event.payload, dict) else []
            return replace(sign(replace(event, payload=other)), body=genuine.body)
    headers = {
        Forgery.UNSIGNED: unsigned,
        Forgery.BLANK: genuine.headers | {name: "" for name in names if name in genuine.headers},
        Forgery.BARE: bare,
        Forgery.MALFORMED: unsigned | dict.fromkeys(names, "x"),
        Forgery.MALFORMED_BARE: bare | dict.fromkeys(names, "x"),
    }
    return replace(genuine, headers=headers[form])


def genuine_forms(
    how: Delivery, event: Event, webhooks: Webhooks, sign: Sign, secret: str, now: Callable[[], float]
) -> Iterator[Request]:
    """One request, or one for each spelling."""
    match how:
        case Delivery.RESPELLED:
            yield from (sign(each) for each in webhooks.spellings(event) or [event])
        case Delivery.TWO_SECRETS:
            yield sign(event, secrets=[webhooks.other_secret(), secret])
        case Delivery.TWO_SECRETS_OWN_FIRST:
            yield sign(event, secrets=[secret, webhooks.other_secret()])
        case Delivery.PROXY_ENDS_TLS | Delivery.PROXY_REWRITES_HOST:
            direct, ends_tls = sign(event), how is Delivery.PROXY_ENDS_TLS
            scheme = "https" if ends_tls else direct.headers.get("x-forwarded-proto", "http")
            host = direct.headers.get("x-forwarded-host", urlsplit(direct.base_url).netloc)
            request = webhooks.request(event, f"{scheme}://{host}{direct.target}", at=now())
            seen = {"host": host if ends_tls else "backend.internal", "x-forwarded-proto": scheme}
            yield replace(
                request, headers=request.headers | seen | {"x-forwarded-host": host}, base_url=direct.base_url
            )
        case _:
            yield sign(event)
