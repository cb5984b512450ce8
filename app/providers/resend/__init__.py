"""Resend."""

from app.twin.fingerprint import Fingerprint

FINGERPRINT = Fingerprint(
    title="Resend",
    python_modules=("resend",),
    node_packages=("resend",),
    hosts=("api.resend.com",),
    env_words=("RESEND",),
    signature_headers=("svix-signature",),
    event_types=(
        "email.sent",
        "email.scheduled",
        "email.delivered",
        "email.delivery_delayed",
        "email.bounced",
        "email.complained",
        "email.failed",
        "email.received",
        "contact.created",
        "contact.updated",
        "contact.deleted",
        "domain.created",
        "domain.updated",
        "domain.deleted",
    ),
)
