"""Finds her session's token in an answer."""

import re
from collections.abc import Sequence
from typing import Any

from app.proof.explore import vocabulary
from app.proof.plan import Call
from app.proof.subject import Subject
from app.proof.twins import Outcall
from app.source.files import nouns

Fields = Sequence[tuple[tuple[str | int, ...], Any]]
_OF_OTHER_TOKENS = {"refresh", "type", "csrf", "client", "verification"}
_A_SECRET = re.compile(r"(?=.*\d)(?!\w{8}-\w{4}-\w{4}-)[\w.-]{24,}")


def keep_token(subject: Subject, call: Call, answered: Fields, sent: Sequence[Outcall], *, may_guess: bool) -> None:
    """With `may_guess`, a long secret under any name will do for someone who has no other way in."""
    texts = [(nouns(str(path[-1])), value) for path, value in answered if isinstance(value, str)]
    has_none = not (subject.bearer or subject.user_id)
    if named := next((text for name, text in texts if _names_a_token(name)), None):
        signs_in = vocabulary.is_sign_in(call.route.purpose) or vocabulary.is_verification(call.route.purpose)
        if signs_in or has_none or subject.guesses_her_token:
            subject.bearer, subject.guesses_her_token = named, False
    elif may_guess and has_none and not subject.cookies and _is_open_to_all(call):
        theirs = b" ".join(each.response.body for each in sent if each.source != "database")
        secrets = (text for name, text in texts if "id" not in name and _A_SECRET.fullmatch(text))
        if own := next((text for text in secrets if text.encode() not in theirs), None):
            subject.bearer, subject.guesses_her_token = own, True


def _names_a_token(name: set[str]) -> bool:
    return bool(name & vocabulary.TOKENS and not name & _OF_OTHER_TOKENS) or name in ({"api", "key"}, {"access"})


def _is_open_to_all(call: Call) -> bool:
    return call.route.method == "POST" and not (call.path or call.headers or call.operator)
