"""AgentMail."""

from app.twin.fingerprint import Fingerprint

FINGERPRINT = Fingerprint(
    title="AgentMail",
    python_modules=("agentmail",),
    node_packages=("agentmail",),
    hosts=(".agentmail.to", ".agentmail.eu"),
    env_words=("AGENTMAIL",),
    signature_headers=("svix-signature",),
    event_types=(
        *(f"message.{what}" for what in ("received", "sent", "delivered", "bounced", "complained", "rejected")),
        "domain.verified",
    ),
)
