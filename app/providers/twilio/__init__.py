"""Twilio. Its webhooks name no event type, so the twin's are `message.` and the status that they report."""

from app.twin.fingerprint import Fingerprint

FINGERPRINT = Fingerprint(
    title="Twilio",
    python_modules=("twilio",),
    node_packages=("twilio",),
    hosts=(".twilio.com",),
    env_words=("TWILIO",),
    signature_headers=("x-twilio-signature",),
    event_types=tuple(
        f"message.{status}"
        for status in ("queued", "sent", "delivered", "undelivered", "failed", "canceled", "received")
    ),
)
