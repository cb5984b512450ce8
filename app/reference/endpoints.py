"""One thing that an app can create and list at each provider."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl, urlsplit

Json = dict[str, Any]
Page = tuple[list[Any], Json | None]
"""The items, and the parameters that ask for the next page."""

PAGE_SIZE = 25


@dataclass(frozen=True)
class Answer:
    status: int
    headers: dict[str, str]
    json: Any

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300


def stripe_page(answer: Answer, cursor: Json) -> Page:
    items = answer.json["data"]
    return items, {"starting_after": items[-1]["id"]} if answer.json["has_more"] else None


def paddle_page(answer: Answer, cursor: Json) -> Page:
    paging = answer.json["meta"]["pagination"]
    return answer.json["data"], dict(parse_qsl(urlsplit(paging["next"]).query)) if paging["has_more"] else None


def resend_page(answer: Answer, cursor: Json) -> Page:
    items = answer.json["data"]
    return items, {"after": items[-1]["id"]} if answer.json["has_more"] else None


def clerk_page(answer: Answer, cursor: Json) -> Page:
    offset = cursor.get("offset", 0) + len(answer.json["data"])
    return answer.json["data"], {"offset": offset} if offset < answer.json["total_count"] else None


def descope_page(answer: Answer, cursor: Json) -> Page:
    page = cursor.get("page", 0) + 1
    return answer.json["users"], {"page": page} if page * PAGE_SIZE < answer.json["total"] else None


def github_page(answer: Answer, cursor: Json) -> Page:
    return answer.json, {"page": cursor.get("page", 1) + 1} if 'rel="next"' in answer.headers.get("link", "") else None


def twilio_page(answer: Answer, cursor: Json) -> Page:
    following = answer.json["next_page_uri"]
    return answer.json["messages"], dict(parse_qsl(urlsplit(following).query)) if following else None


def surge_page(answer: Answer, cursor: Json) -> Page:
    following = answer.json["pagination"]["next_cursor"]
    return answer.json["data"], {"after": following} if following else None


def agentmail_page(answer: Answer, cursor: Json) -> Page:
    following = answer.json.get("next_page_token")
    return answer.json["messages"], {"page_token": following} if following else None


@dataclass(frozen=True)
class Endpoint:
    create: str
    body: Callable[[str], Json]
    """From the app's own reference, which a listed object shows again."""
    listing: str
    page_size: Json
    read_page: Callable[[Answer, Json], Page]
    lists_by_post: bool = False
    unique: bool = False
    """The provider refuses a second object with the same reference."""


_MAIL = {"to": "sam@example.com", "text": "Thank you."}
_PHONE = "+14155550123"
_TWILIO = "/2010-04-01/Accounts/{account_id}/Messages.json"

ENDPOINTS = {
    "agentmail": Endpoint(
        "/v0/inboxes/{inbox}/messages/send",
        lambda reference: _MAIL | {"subject": reference},
        "/v0/inboxes/{inbox}/messages",
        {"limit": PAGE_SIZE},
        agentmail_page,
    ),
    "clerk": Endpoint(
        "/v1/organizations",
        lambda reference: {"name": reference},
        "/v1/organizations",
        {"limit": PAGE_SIZE},
        clerk_page,
    ),
    "descope": Endpoint(
        "/v1/mgmt/user/create",
        lambda reference: {"loginId": f"{reference}@example.com"},
        "/v2/mgmt/user/search",
        {"limit": PAGE_SIZE},
        descope_page,
        lists_by_post=True,
        unique=True,
    ),
    "github": Endpoint(
        "/repos/{owner}/{repo}/issues",
        lambda reference: {"title": reference},
        "/repos/{owner}/{repo}/issues",
        {"per_page": PAGE_SIZE},
        github_page,
    ),
    "paddle": Endpoint(
        "/transactions",
        lambda reference: {
            "items": [{"price_id": "pri_01referenceprice00000000000", "quantity": 1}],
            "custom_data": {"order": reference},
        },
        "/transactions",
        {"per_page": PAGE_SIZE},
        paddle_page,
    ),
    "resend": Endpoint(
        "/emails",
        lambda reference: _MAIL | {"from": "shop@example.com", "subject": reference},
        "/emails",
        {"limit": PAGE_SIZE},
        resend_page,
    ),
    "stripe": Endpoint(
        "/v1/payment_intents",
        lambda reference: {"amount": 2000, "currency": "usd", "metadata": {"order": reference}},
        "/v1/payment_intents",
        {"limit": PAGE_SIZE},
        stripe_page,
    ),
    "surge": Endpoint(
        "/accounts/{account_id}/messages",
        lambda reference: {"to": _PHONE, "body": reference},
        "/accounts/{account_id}/messages",
        {},
        surge_page,
    ),
    "twilio": Endpoint(
        _TWILIO,
        lambda reference: {"To": _PHONE, "From": "+15005550006", "Body": reference},
        _TWILIO,
        {"PageSize": PAGE_SIZE},
        twilio_page,
    ),
}
