import os
from datetime import datetime

import db

PRICES = {"coastal": os.environ["PADDLE_PRICE_COASTAL"], "offshore": os.environ["PADDLE_PRICE_OFFSHORE"]}
LIVE = ("active", "trialing", "past_due")


def _seconds(stamp):
    return datetime.fromisoformat(stamp.replace("Z", "+00:00")).timestamp()


def record(event):
    sub = event["data"]
    user_id = (sub.get("custom_data") or {}).get("user_id")
    price_id = sub["items"][0]["price"]["id"]
    plan = next((name for name, price in PRICES.items() if price == price_id), None)
    if not user_id or not plan:
        return
    change = sub.get("scheduled_change") or {}
    ends_at = change["effective_at"] if change.get("action") == "cancel" else None
    db.run(
        """insert into subscriptions values (?, ?, ?, ?, ?, ?, ?)
           on conflict (id) do update set plan = excluded.plan, status = excluded.status,
               ends_at = excluded.ends_at, changed_at = excluded.changed_at
           where excluded.changed_at >= subscriptions.changed_at""",
        sub["id"],
        user_id,
        plan,
        sub["status"],
        ends_at,
        _seconds(sub["created_at"]),
        _seconds(event["occurred_at"]),
    )


def current(user_id):
    return db.one("select * from subscriptions where user_id = ? order by created_at limit 1", user_id)


def plan_of(user_id):
    sub = current(user_id)
    return sub["plan"] if sub and sub["status"] in LIVE else "free"
