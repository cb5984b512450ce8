import os
from datetime import datetime

from flask import Blueprint, abort, current_app, request
from paddle_billing import Client, Environment, Options
from paddle_billing.Entities.Shared import CustomData
from paddle_billing.Entities.Subscriptions import SubscriptionProrationBillingMode
from paddle_billing.Notifications import Secret, Verifier
from paddle_billing.Resources.Subscriptions.Operations import UpdateSubscription
from paddle_billing.Resources.Subscriptions.Operations.Update import SubscriptionUpdateItem
from paddle_billing.Resources.Transactions.Operations import CreateTransaction
from paddle_billing.Resources.Transactions.Operations.Create import TransactionCreateItem
from requests import RequestException

from .accounts import current_account
from .db import get_db
from .plans import FEATURES, LIVE, PRICES, live_subscription, plan_for

bp = Blueprint("billing", __name__, url_prefix="/billing")


def paddle():
    live = os.environ.get("PADDLE_ENVIRONMENT") == "production"
    options = Options(Environment.PRODUCTION if live else Environment.SANDBOX)
    return Client(os.environ["PADDLE_API_KEY"], options=options)


def requested_price():
    return PRICES.get(str(request.get_json().get("plan"))) or abort(400, "plan must be starter or studio")


@bp.errorhandler(RequestException)
def paddle_failed(error):
    current_app.logger.error("Paddle request failed: %s", error)
    return {"error": "Billing is unavailable, please try again"}, 502


@bp.post("/checkout")
def checkout():
    account = current_account()
    price_id = requested_price()
    if live_subscription(account["id"]):
        abort(409, "You already have a subscription; change its plan instead")
    transaction = paddle().transactions.create(
        CreateTransaction(
            items=[TransactionCreateItem(price_id=price_id, quantity=1)],
            custom_data=CustomData({"account_id": str(account["id"])}),
        )
    )
    url = transaction.checkout.url if transaction.checkout else None
    return {"transaction_id": transaction.id, "checkout_url": url}, 201


@bp.post("/plan")
def change_plan():
    subscription = live_subscription(current_account()["id"]) or abort(409, "No subscription to change")
    modes = SubscriptionProrationBillingMode
    paddle().subscriptions.update(
        subscription["id"],
        UpdateSubscription(
            items=[SubscriptionUpdateItem(price_id=requested_price(), quantity=1)],
            proration_billing_mode=modes.DoNotBill
            if subscription["status"] == "trialing"
            else modes.ProratedImmediately,
        ),
    )
    return {"status": "requested"}, 202


@bp.post("/paddle")
def notification():
    try:
        genuine = Verifier().verify(request, Secret(os.environ["PADDLE_WEBHOOK_SECRET"]))
    except ValueError:
        genuine = False
    if not genuine:
        abort(400, "Bad signature")

    event = request.get_json()
    if event["event_type"].startswith("subscription."):
        sync_subscription(event["data"], datetime.fromisoformat(event["occurred_at"]).timestamp())
    return {"ok": True}


def sync_subscription(data, as_of):
    account_id = (data.get("custom_data") or {}).get("account_id")
    plan = plan_for(data["items"])
    if account_id is None or plan is None:
        current_app.logger.warning("Subscription %s is not one of ours", data["id"])
        return

    with get_db() as db:
        stored = db.execute(
            """INSERT INTO subscriptions (id, account_id, plan, status, as_of) VALUES (?, ?, ?, ?, ?)
               ON CONFLICT (id) DO UPDATE SET plan = excluded.plan, status = excluded.status, as_of = excluded.as_of
               WHERE excluded.as_of >= subscriptions.as_of""",
            (data["id"], account_id, plan, data["status"], as_of),
        )
        if not stored.rowcount:
            return

        if data["status"] in LIVE:
            db.executemany(
                "INSERT OR IGNORE INTO grants (subscription_id, account_id, feature) VALUES (?, ?, ?)",
                [(data["id"], account_id, feature) for feature in FEATURES[plan]],
            )
        else:
            db.execute("DELETE FROM grants WHERE subscription_id = ?", (data["id"],))
