"""What credentials look like."""

import re

LIVE = {
    "a private key": r"-----BEGIN (?:[A-Z]+ )*PRIVATE KEY-----(?:\\[nr]|\s|[A-Za-z-]+: .*)*[A-Za-z0-9+/]{40}",
    "a live Stripe or Clerk key": r"\b[sr]k_live_[A-Za-z0-9]{20,}",
    "a live Paddle key": r"\bpdl_live_apikey_[A-Za-z0-9_]{26,}",
    "an AWS access key": r"\b(?:AKIA|ASIA)[A-Z2-7]{16}\b",
    "a GitHub token": r"\b(?:gh[pousr]_[A-Za-z0-9]{36,}|github_pat_[A-Za-z0-9_]{50,})",
    "an OpenAI or Anthropic key": r"\bsk-(?:(?:ant|proj|svcacct)-[A-Za-z0-9_-]{32,}|[A-Za-z0-9]{40,})",
    "a Slack token": r"\bxox[abprs]-\d{8,}-[A-Za-z0-9-]{16,}",
    "a Google API key": r"\bAIza[A-Za-z0-9_-]{35}",
    "a SendGrid key": r"\bSG\.[A-Za-z0-9_-]{22}\.[A-Za-z0-9_-]{43}",
    "an npm token": r"\bnpm_[A-Za-z0-9]{36}\b",
    "a Resend key": r"\bre_[A-Za-z0-9]{8}_[A-Za-z0-9]{24}\b",
    "a Twinproof key": r"\bfsk_[A-Za-z0-9]{40,}",
}
TEST = (
    r"\b[sr]k_(?:test|live)_[A-Za-z0-9_]{4,}",
    r"\bwhsec_[A-Za-z0-9+/=_-]{4,}",
    r"\bpdl_(?:sdbx|live|ntfset)_[A-Za-z0-9_+/=]{8,}",
    r"\bre_[A-Za-z0-9]{6,}_[A-Za-z0-9]{12,}",
    r"\bfsk_[A-Za-z0-9]{16,}",
    r"(?<=_secret_)[A-Za-z0-9]{16,}",
    r"\beyJ[A-Za-z0-9_-]{8,2000}\.[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]*",
)

_PLACEHOLDER = re.compile(r"EXAMPLE|(?i:placeholder|your_?(?:api_?)?key|changeme|(.)\1{9})")
_LIVE = [(kind, re.compile(pattern.removeprefix(r"\b"))) for kind, pattern in LIVE.items()]


def live_credential(text: str) -> str | None:
    """The kind of the first credential in `text` that looks real. Never its value."""
    for kind, pattern in _LIVE:
        for match in pattern.finditer(text):
            # The word boundary is checked here because a pattern that starts with a literal scans ten times faster.
            if not text[match.start() - 1 : match.start()].isalnum() and not _PLACEHOLDER.search(match[0]):
                return kind
    return None
