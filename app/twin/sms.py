"""What carriers do the same way, whichever provider sends the text."""

import re

STOP_WORDS = frozenset(("STOP", "STOPALL", "UNSUBSCRIBE", "CANCEL", "END", "QUIT", "REVOKE", "OPTOUT"))
START_WORDS = frozenset(("START", "YES", "UNSTOP"))


def e164(number: str) -> str | None:
    """The number without its punctuation, or None if it can't be one. Ten bare digits are taken as North American."""
    digits = re.sub(r"[ ().-]", "", number)
    if re.fullmatch(r"1?[2-9][0-9]{9}", digits):
        return f"+1{digits[-10:]}"
    return digits if re.fullmatch(r"\+[1-9][0-9]{6,14}", digits) else None


def opts_out(text: str) -> bool | None:
    """True for a stop word, False for a start word, None for any other text."""
    word = text.strip().upper()
    return True if word in STOP_WORDS else False if word in START_WORDS else None


def segments(text: str) -> int:
    length, (single, part) = len(text.encode("utf-16-le")) // 2, (160, 153) if text.isascii() else (70, 67)
    return 1 if length <= single else -(-length // part)
