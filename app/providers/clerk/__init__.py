"""Clerk."""

from app.twin.fingerprint import Fingerprint

_EVENTS = {
    "user": "created updated deleted",
    "session": "created revoked",
    "organization": "created updated deleted",
    "organizationInvitation": "created revoked",
    "organizationMembership": "created updated deleted",
    "permission": "created updated",
}

FINGERPRINT = Fingerprint(
    title="Clerk",
    python_modules=("clerk_backend_api", "fastapi_clerk_auth"),
    node_packages=("@clerk/",),
    hosts=(".clerk.com", ".clerk.dev", ".clerk.accounts.dev"),
    env_words=("CLERK",),
    signature_headers=("svix-signature",),
    event_types=tuple(f"{subject}.{verb}" for subject, verbs in _EVENTS.items() for verb in verbs.split()),
)
