import secrets
from dataclasses import dataclass, field
from datetime import datetime


@dataclass
class Plan:
    as_of: datetime
    quantity: int = 0
    codes: list[str] = field(default_factory=list)


@dataclass
class Venue:
    name: str
    plans: dict[str, Plan] = field(default_factory=dict)


venues: dict[str, Venue] = {}


def apply_subscription(sub: dict, at: datetime) -> None:
    venue = venues.get((sub.get("custom_data") or {}).get("venue_id"))
    if venue is None:
        return
    plan = venue.plans.setdefault(sub["id"], Plan(as_of=at))
    if at < plan.as_of:
        return
    plan.as_of = at

    quantity = 0 if sub["status"] in ("canceled", "paused") else sub["items"][0]["quantity"]
    if quantity == 0:
        plan.codes = []
    elif quantity != plan.quantity:
        plan.codes += [secrets.token_hex(4) for _ in range(quantity)]
    plan.quantity = quantity
