"""Paddle Billing."""

from app.twin.fingerprint import Fingerprint

_EVENTS = {
    "address": "created updated",
    "adjustment": "created updated",
    "business": "created updated",
    "customer": "created updated",
    "price": "created updated",
    "product": "created updated",
    "subscription": "activated canceled created past_due paused resumed trialing updated",
    "transaction": "billed canceled completed created paid past_due payment_failed ready updated",
}

FINGERPRINT = Fingerprint(
    title="Paddle",
    python_modules=("paddle_billing",),
    node_packages=("@paddle/",),
    hosts=(".paddle.com",),
    env_words=("PADDLE",),
    signature_headers=("paddle-signature",),
    event_types=tuple(f"{subject}.{verb}" for subject, verbs in _EVENTS.items() for verb in verbs.split()),
)
