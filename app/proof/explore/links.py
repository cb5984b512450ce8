"""What a person takes from a message that was sent to them: its links, and a code to type."""

import html
import re
from collections.abc import Iterable, Iterator
from urllib.parse import parse_qsl, urlsplit

from app.proof.plan import leaves
from app.proof.subject import Subject
from app.proof.twins import Outcall

CODES = (("message", "code"), ("message", "otp"))
"""Where an action's values have the code that it made someone send."""
_LINK = re.compile(r"""https?://[^\s"'<>)\]]+""")
_CODE = re.compile(r"(?<![\w#+/=.:-])\d{4,8}(?![\w/-])")
_A_CODE = re.compile(r"(?=.*\d)[\w.~:-]{6,}")
_TOKEN = re.compile(r"(?=.*\d)[\w.~:-]{16,}")


def _texts(subject: Subject, calls: Iterable[Outcall]) -> Iterator[str]:
    for call in calls:
        if subject.whose(call.recipients) == "mine":
            yield from (html.unescape(leaf) for leaf in leaves(call.params) if isinstance(leaf, str))


def emailed_link(subject: Subject, calls: Iterable[Outcall]) -> str | None:
    """The first that carries a token."""
    links = (link for text in _texts(subject, calls) for link in _LINK.findall(text))
    return next((link for link in links if "token" in urlsplit(link).query), None)


def personal_links(subject: Subject, calls: Iterable[Outcall]) -> Iterator[str]:
    """Those with a code come last. A short one counts, or a row's number, since a diff may have made it that."""
    links = [link.rstrip(".,") for text in _texts(subject, calls) for link in _LINK.findall(text)]
    for is_hers in (str.isdecimal, _A_CODE.fullmatch):
        yield from (link for link in links if any(map(is_hers, re.split(r"[/?&=]", link)[3:])))


def told(subject: Subject, calls: Iterable[Outcall]) -> Iterator[tuple[tuple[str | int, ...], str]]:
    """Each value by its name."""
    for text in _texts(subject, calls):
        for link in map(urlsplit, _LINK.findall(text)):
            values = [*parse_qsl(link.query), *(("token", part) for part in link.path.split("/"))]
            tokens = [(name, value) for name, value in values if _TOKEN.fullmatch(value)]
            # Django's links name the user beside the token.
            beside = [(name, value) for name, value in values if tokens and name.startswith("uid")]
            yield from ((("message", name), value) for name, value in (*tokens, *beside))
        if code := max(_CODE.findall(re.sub(r"<[^>]*>", " ", text)), key=lambda code: len(code) == 6, default=None):
            yield from as_a_code(code)


def as_a_code(code: str) -> Iterator[tuple[tuple[str | int, ...], str]]:
    return ((path, code) for path in CODES)
