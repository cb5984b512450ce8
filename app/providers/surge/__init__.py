"""Surge, for SMS."""

from app.twin.fingerprint import Fingerprint

FINGERPRINT = Fingerprint(
    title="Surge",
    python_modules=("surge",),
    node_packages=("@surgeapi/",),
    hosts=("api.surge.app",),
    env_words=("SURGE",),
    signature_headers=("webhook-signature", "surge-signature"),
    event_types=(
        *(f"message.{status}" for status in ("sent", "delivered", "failed", "received")),
        "conversation.created",
        "contact.opted_out",
        "contact.opted_in",
        "campaign.approved",
    ),
)
