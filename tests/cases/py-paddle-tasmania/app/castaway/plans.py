import os

from .db import get_db

PRICES = {
    "starter": os.environ["PADDLE_PRICE_STARTER"],
    "studio": os.environ["PADDLE_PRICE_STUDIO"],
}
FEATURES = {
    "starter": ("multi_show", "analytics"),
    "studio": ("multi_show", "analytics", "private_feeds", "transcripts"),
}
# past_due keeps access while Paddle retries the card.
LIVE = ("active", "trialing", "past_due")


def plan_for(items):
    bought = {item["price"]["id"] for item in items}
    return next((plan for plan in ("studio", "starter") if PRICES[plan] in bought), None)


def live_subscription(account_id):
    rows = (
        get_db()
        .execute("SELECT * FROM subscriptions WHERE account_id = ? ORDER BY as_of DESC", (account_id,))
        .fetchall()
    )
    return next((row for row in rows if row["status"] in LIVE), None)


def features_of(account_id):
    rows = get_db().execute("SELECT feature FROM grants WHERE account_id = ?", (account_id,))
    return {row["feature"] for row in rows}
