"""Where a purchase stands, read from its transactions, their adjustments and its subscription."""

from app.providers.paddle.base import ADJUSTMENTS, CUSTOMERS, SUBSCRIPTIONS, TRANSACTIONS
from app.twin.objects import Json
from app.twin.stories import Standing, Status
from app.twin.world import World

_STATUSES: dict[str, Status] = {"canceled": "abandoned", "completed": "paid", "paid": "paid", "past_due": "past_due"}
_NOT_A_PERIOD = ("subscription_update", "subscription_charge", "subscription_payment_method_change")


def collected(w: World, first: Json) -> list[Json]:
    """The completed transactions of the purchase that `first` began, oldest first."""
    related = (
        w.select(TRANSACTIONS, {"subscription_id": first["subscription_id"]}) if first["subscription_id"] else [first]
    )
    return [one for one in related if one["status"] == "completed"]


def total(transaction: Json) -> int:
    return int(transaction["details"]["totals"]["grand_total"])


def of(w: World, first: Json) -> Standing:
    subscription, paid = w.get(SUBSCRIPTIONS, first["subscription_id"]), collected(w, first)
    adjustments = [
        one for each in paid for one in w.select(ADJUSTMENTS, {"transaction_id": each["id"], "status": "approved"})
    ]
    charged = sum(map(total, paid))
    refunded = sum(int(one["totals"]["total"]) for one in adjustments if one["action"] == "refund")
    status = _subscription_status(subscription) if subscription else _payment_status(first)
    if status != "ended" and any(one["action"] == "chargeback" for one in adjustments):
        status = "disputed"
    elif status != "ended" and 0 < charged == refunded:
        status = "refunded"
    items = (subscription or first)["items"]
    items = [item for item in items if item["price"]["billing_cycle"]] or items
    return Standing(
        status=status,
        charged=charged,
        due=total(first),
        refunded=refunded,
        currency=first["currency_code"].lower(),
        price=items[0]["price"]["id"],
        quantity=sum(item["quantity"] for item in items),
        payments=sum(one["origin"] not in _NOT_A_PERIOD and not _opens_trial(one, first) for one in paid),
        customer=first["customer_id"],
        subscription=first["subscription_id"],
        email=(w.get(CUSTOMERS, first["customer_id"]) or {}).get("email"),
        is_paused=bool(subscription and subscription["status"] == "paused"),
        has_notice=bool(subscription and _has_notice(subscription)),
    )


def _opens_trial(transaction: Json, first: Json) -> bool:
    return transaction["id"] == first["id"] and any(item["price"]["trial_period"] for item in first["items"])


def _payment_status(transaction: Json) -> Status:
    failed = transaction["payments"] and transaction["payments"][0]["status"] == "error"
    return _STATUSES.get(transaction["status"], "failed" if failed else "open")


def _subscription_status(subscription: Json) -> Status:
    status = subscription["status"]
    if status == "canceled":
        return "ended"
    return "ending" if _has_notice(subscription) and status in ("active", "trialing") else status


def _has_notice(subscription: Json) -> bool:
    return (subscription["scheduled_change"] or {}).get("action") == "cancel"
