import time

import stripe

from . import seats
from .config import settings

client = stripe.StripeClient(settings.stripe_key)


def _line(label: str, cents: int, quantity: int) -> dict:
    return {
        "quantity": quantity,
        "price_data": {"currency": "eur", "unit_amount": cents, "product_data": {"name": label}},
    }


def start(ref: str, sailing: str, email: str, adults: int, children: int) -> str:
    lines = [_line(f"{sailing}, adult", settings.adult_cents, adults)]
    if children:
        lines.append(_line(f"{sailing}, child", settings.child_cents, children))
    session = client.v1.checkout.sessions.create(
        {
            "mode": "payment",
            "customer_email": email,
            "client_reference_id": ref,
            "line_items": lines,
            "expires_at": int(time.time()) + settings.checkout_minutes * 60,
            "success_url": f"{settings.base_url}/bookings/{ref}",
            "cancel_url": f"{settings.base_url}/bookings/{ref}?back=1",
        }
    )
    seats.attach_session(ref, session.id)
    return session.url


def give_up(booking: dict) -> bool:
    session = client.v1.checkout.sessions.retrieve(booking["session_id"])
    if session.status == "complete":
        return False
    if session.status == "open":
        client.v1.checkout.sessions.expire(session.id)
    seats.release(booking["ref"])
    return True


def on_event(event: stripe.Event) -> None:
    session = event.data.object
    match event.type:
        case "checkout.session.completed" | "checkout.session.async_payment_succeeded":
            if session.payment_status == "paid":
                seats.confirm(session.client_reference_id)
        case "checkout.session.async_payment_failed":
            seats.release(session.client_reference_id)
