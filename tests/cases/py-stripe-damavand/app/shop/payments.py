import os

import stripe
from sqlalchemy import update

from .tables import Order, SessionLocal

SHOP_URL = os.environ.get("SHOP_URL", "http://localhost:8000")

client = stripe.StripeClient(os.environ["STRIPE_SECRET_KEY"])


def _line(name: str, cents: int, quantity: int = 1) -> dict:
    return {
        "quantity": quantity,
        "price_data": {"currency": "eur", "unit_amount": cents, "product_data": {"name": name}},
    }


def payment_page(order: Order) -> str:
    line_items = [_line(line.name, line.unit_cents, line.quantity) for line in order.lines]
    session = client.v1.checkout.sessions.create(
        params={
            "mode": "payment",
            "line_items": line_items,
            "customer_email": order.email,
            "client_reference_id": order.id,
            "success_url": f"{SHOP_URL}/orders/{order.id}",
            "cancel_url": f"{SHOP_URL}/teas",
        },
        options={"idempotency_key": f"order-{order.id}"},
    )
    return session.url


def _close(order_id: str | None, **values) -> None:
    with SessionLocal.begin() as db:
        db.execute(update(Order).where(Order.id == order_id, Order.status == "awaiting_payment").values(**values))


def process_webhook(payload: bytes, signature: str) -> None:
    event = client.construct_event(payload, signature, os.environ["STRIPE_WEBHOOK_SECRET"])
    session = event.data.object
    match event.type:
        case "checkout.session.completed" | "checkout.session.async_payment_succeeded":
            if session.payment_status == "paid":
                _close(session.client_reference_id, status="paid")
        case "checkout.session.expired" | "checkout.session.async_payment_failed":
            _close(session.client_reference_id, status="abandoned")
