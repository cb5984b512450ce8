"""Seed shop: orders and refunds. Run with `python app.py runserver`."""

import json
import os
import sys
import uuid

import stripe
from django.conf import settings
from django.core.management import execute_from_command_line
from django.http import JsonResponse
from django.urls import path
from django.views.decorators.http import require_GET, require_POST

settings.configure(
    SECRET_KEY=os.getenv("DJANGO_SECRET_KEY", "dev"),
    ALLOWED_HOSTS=["*"],
    ROOT_URLCONF=__name__,
)
stripe.api_key = os.environ["STRIPE_SECRET_KEY"]

CATALOGUE = {"tomato": 350, "wildflower": 600, "starter-kit": 2400}
SHIPPING = 450
ORDERS = {}


def error(message, status):
    return JsonResponse({"error": message}, status=status)


def read_json(request):
    try:
        body = json.loads(request.body or "{}")
    except ValueError:
        return None
    return body if isinstance(body, dict) else None


@require_POST
def create_order(request):
    body = read_json(request) or {}
    items = body.get("items")
    if not body.get("email") or not isinstance(items, list) or not items:
        return error("email and items are required", 400)
    if any(str(item) not in CATALOGUE for item in items):
        return error("unknown item", 400)
    order_id = uuid.uuid4().hex[:12]
    total = sum(CATALOGUE[item] for item in items) + SHIPPING
    intent = stripe.PaymentIntent.create(
        amount=total,
        currency="usd",
        receipt_email=body["email"],
        metadata={"order_id": order_id},
    )
    ORDERS[order_id] = {
        "id": order_id,
        "items": items,
        "total": total,
        "refunded": 0,
        "status": "open",
        "intent": intent.id,
    }
    return JsonResponse({**ORDERS[order_id], "client_secret": intent.client_secret}, status=201)


@require_GET
def show_order(request, order_id):
    return JsonResponse(ORDERS[order_id]) if order_id in ORDERS else error("no such order", 404)


@require_POST
def refund_order(request, order_id):
    """Staff only. Leave amount_cents out to refund all that is left."""
    if request.headers.get("Authorization") != f"Bearer {os.environ['STAFF_TOKEN']}":
        return error("staff only", 401)
    order = ORDERS.get(order_id)
    if order is None:
        return error("no such order", 404)
    if order["status"] != "paid":
        return error("nothing to refund", 409)
    body = read_json(request)
    if body is None:
        return error("send a JSON object", 400)

    amount = body.get("amount_cents")
    remaining = order["total"] - order["refunded"]
    if amount is not None and (type(amount) is not int or amount < 0 or amount > remaining):
        return error("amount_cents must be a whole number, no more than what is left", 400)

    params = {"payment_intent": order["intent"], "metadata": {"order_id": order_id}}
    if amount:
        params["amount"] = amount
    try:
        refund = stripe.Refund.create(**params)
    except stripe.StripeError as exc:
        return error(f"refund failed: {exc.user_message}", 502)
    order["refunded"] += refund.amount
    if order["refunded"] >= order["total"]:
        order["status"] = "refunded"
    return JsonResponse(order)


@require_POST
def webhook(request):
    try:
        event = stripe.Webhook.construct_event(
            request.body, request.headers.get("Stripe-Signature", ""), os.environ["STRIPE_WEBHOOK_SECRET"]
        )
    except (ValueError, stripe.SignatureVerificationError):
        return error("bad signature", 400)
    if event.type == "payment_intent.succeeded":
        for order in list(ORDERS.values()):
            if order["intent"] == event.data.object.id and order["status"] == "open":
                order["status"] = "paid"
    return JsonResponse({"received": True})


urlpatterns = [
    path("orders", create_order),
    path("orders/<str:order_id>", show_order),
    path("orders/<str:order_id>/refunds", refund_order),
    path("stripe/webhook", webhook),
]

if __name__ == "__main__":
    execute_from_command_line(
        sys.argv if len(sys.argv) > 1 else [sys.argv[0], "runserver", os.getenv("PORT", "8000"), "--noreload"]
    )
