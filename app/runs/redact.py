"""Removes credentials from evidence before it is stored or shown."""

import base64
import json
import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote, quote_plus, unquote

from app.proof.report import Report
from app.source import credentials

MASK = "[redacted]"

_SHORTEST = 5
_ORDINARY = re.compile(
    r"true|false|none|null|debug|error|warning|development|production|staging|sandbox|local|localhost|postgres|"
    r"sqlite|redis|stripe|paddle|resend|clerk|twilio|github|https?|\d{1,5}|127\.0\.0\.1|0\.0\.0\.0",
    re.IGNORECASE,
)
_SECRET_HEADER = re.compile(r"authorization|cookie|signature|secret|token|api-?key|password|hmac", re.IGNORECASE)
_SECRET_NAME = r"(?:password|passwd|secret|token|api_?key|private_?key|secret_?key|signing_?key|jwt)"
_SECRET_FIELD = re.compile(rf"{_SECRET_NAME}$", re.IGNORECASE)
_SHAPES = re.compile(
    "|".join(
        [
            r"-----BEGIN [A-Z ]*PRIVATE KEY-----[\s\S]{0,8000}?-----END [A-Z ]*PRIVATE KEY-----",
            *credentials.LIVE.values(),
            *credentials.TEST,
        ]
    )
)
# Each keeps its first group and masks what follows.
_LABELLED = [
    re.compile(rf"""({_SECRET_NAME}\\?["']?\s{{0,3}}[:=]\s{{0,3}}\\?["'])[^"'\\\s]{{4,}}""", re.IGNORECASE),
    re.compile(rf"((?:^|[?&])[\w.%\[\]-]{{0,60}}{_SECRET_NAME}=)[^&\s\"']+", re.IGNORECASE),
    re.compile(r"(?m)^([+ -]?(?:export )?[A-Z0-9_]{0,60}(?:PASSWORD|SECRET|TOKEN|_KEY)=)[^\s\"'$]+$"),
    re.compile(r"(://[^\s:/@]{0,100}:)[^\s/@]{1,200}(?=@)"),
    re.compile(r"(\b(?:Bearer|Basic) )(?=[A-Za-z._~+/-]{0,200}[\d=])[A-Za-z0-9._~+/=-]{12,}"),
]
# The secret inside a longer value: a URL's password or lone user, or a field of a query or a connection string.
_PARTS = [
    re.compile(r"://[^\s:/@]*:(\S+)@"),
    re.compile(r"://([^\s:/@]{12,})@"),
    re.compile(rf"""(?:{_SECRET_NAME}|pwd|key|sig)=["']?([^\s&;"']+)""", re.IGNORECASE),
]
# Most text has none of these, and looking for them is far quicker than trying the patterns above.
_SHAPE_HINT = re.compile(r"-----|k_|whsec_|pdl_|re_|_secret_|eyJ|AKIA|ASIA|gh._|github_pat_|sk-|xox|AIza|SG\.|npm_")
_LABEL_HINT = re.compile(r"passw|secret|token|key|jwt|://|bearer |basic ")
# The engine's own words. A config value that happens to equal one must not change what a receipt means.
_ENGINE_FIELDS = frozenset(
    {
        "verdict",
        "state",
        "pattern",
        "invariant",
        "source",
        "method",
        "engine",
        "tree_sha256",
        "diff_sha256",
        "id",
        "status",
        "side",
    }
)


class Redactor:
    def __init__(self, secrets: Iterable[str] = ()) -> None:
        parts = (part for secret in secrets for part in _with_parts(secret.strip()))
        values = {form for part in parts if _worth_hiding(part) for form in _spellings(part)}
        self._known = sorted(values, key=len, reverse=True)
        self._shortest = len(self._known[-1]) if values else 0
        self._done: dict[str, str] = {}

    def text(self, text: str) -> str:
        if (done := self._done.get(text)) is None:
            done = self._done[text] = self._masked(storable(text))
        return done

    def _masked(self, text: str) -> str:
        if len(text) < _SHORTEST:
            return text
        for value in self._known if len(text) >= self._shortest else ():
            if value in text and len(value) >= 8:
                text = text.replace(value, MASK)
            elif value in text:
                text = re.sub(rf"(?<![A-Za-z0-9]){re.escape(value)}(?![A-Za-z0-9])", MASK, text)
        if _SHAPE_HINT.search(text):
            text = _SHAPES.sub(MASK, text)
        if _LABEL_HINT.search(text.lower()):
            for pattern in _LABELLED:
                text = pattern.sub(rf"\1{MASK}", text)
        return text

    def data(self, value: Any, verbatim: frozenset[str] = frozenset()) -> Any:
        """Any JSON value. Text under the keys in `verbatim` is left alone."""
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, list | tuple):
            return [self.data(item, verbatim) for item in value]
        if isinstance(value, dict):
            return {self._key(str(key), verbatim): self._field(str(key), item, verbatim) for key, item in value.items()}
        return value

    def report(self, report: Report) -> Report:
        return Report.model_validate(self.data(report.model_dump(), _ENGINE_FIELDS))

    def _key(self, key: str, verbatim: frozenset[str]) -> str:
        return key if verbatim and key.isidentifier() and key.islower() and len(key) < 20 else self.text(key)

    def _field(self, key: str, value: Any, verbatim: frozenset[str]) -> Any:
        if not value or isinstance(value, int | float):
            return value
        if isinstance(value, str) and key in verbatim:
            return storable(value)
        if isinstance(value, str) and _SECRET_FIELD.search(key):
            return MASK
        if isinstance(value, dict) and key.endswith("headers"):
            return {self.text(str(name)): self._header(str(name), str(text)) for name, text in value.items()}
        return self.data(value, verbatim)

    def _header(self, name: str, value: str) -> str:
        if not value or not _SECRET_HEADER.search(name):
            return self.text(value)
        scheme = re.match(r"(Bearer|Basic|token) ", value, re.IGNORECASE)
        return (scheme[0] if scheme else "") + MASK


def storable(text: str) -> str:
    """Text that JSON and Postgres both take: no NUL and no lone surrogate."""
    if not text.isascii():
        text = text.encode("utf-8", "replace").decode()
    return text.replace("\0", "\ufffd")


def _with_parts(value: str) -> set[str]:
    parts = [part for pattern in _PARTS for part in pattern.findall(value[:4000])]
    return {value, *parts, *map(unquote, parts)}


def _worth_hiding(value: str) -> bool:
    return len(value) >= _SHORTEST and not _ORDINARY.fullmatch(value)


def _spellings(secret: str) -> set[str]:
    secret = storable(secret)
    forms = {secret, quote(secret, safe=""), quote_plus(secret), json.dumps(secret)[1:-1]}
    if len(secret) >= 8:
        forms |= {base64.b64encode(text.encode()).decode().rstrip("=") for text in (secret, f"{secret}:")}
        forms |= {line for line in secret.splitlines() if len(line) >= 16}
    return forms
