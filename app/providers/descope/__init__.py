"""Descope."""

from app.twin.fingerprint import Fingerprint

FINGERPRINT = Fingerprint(
    title="Descope",
    python_modules=("descope", "django_descope"),
    node_packages=("@descope/",),
    hosts=(".descope.com",),
    env_words=("DESCOPE",),
    signature_headers=("x-descope-webhook-s256",),
    event_types=(
        "UserCreated",
        "UserModified",
        "UserDeleted",
        "LoginSucceed",
        "LoginFailed",
        "TenantCreated",
        "TenantDeleted",
    ),
)
