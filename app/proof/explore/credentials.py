"""Headers that may open a route which is guarded somewhere other than in its own handler."""

import base64
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

from app.proof.explore.guess import Guesser
from app.proof.plan import Own
from app.proof.variables import OPERATOR_SECRET
from app.source.files import nouns
from app.source.inputs import headers_read

_TRANSPORT = re.compile(
    r"signature|forwarded|real-ip|csrf|request-id|^x-(github|hub)-|^(?!x-|idempotency|.*api-?key|.*-(key|token|secret)$)"
)
_BASIC = re.compile(r"basic[_-]?auth|HTTPBasic|request\.authorization|[\"'`]basic\b", re.I)
_NAMED_USER = re.compile(r"""(?i)\buser_?(?:name)?["']?\s*(?:[:,]|[=!]={0,2})\s*b?["'](\w+)["']""")
_BEFORE_A_PASSWORD = re.compile(r"""["'`](\w+):(?:\$?\{|["'] *\+)[^\n]{0,40}(?i:pass|secret|key|token)""")
_MOST_USERS = 3
_WHOLE_HEADER = re.compile(r"(?m)(\w+) = req\.headers\.authorization;?\s*$(?![\s\S]{0,300}Bearer)")
_TOKEN_PROPERTY = re.compile(r"\breq\.headers\.([a-z]?token)\b|\{ *([a-z]?token) *\} = req\.headers\b")


def is_the_apps_own(header: str) -> bool:
    """Whether a client chooses its value, rather than a proxy, a browser or a provider."""
    return not _TRANSPORT.search(header)


@lru_cache(maxsize=2)
def _read(code: str) -> tuple[list[str], list[str] | None]:
    """The app's own headers, and the users that it names if it takes Basic credentials."""
    names = [name for name in headers_read(code) if is_the_apps_own(name) and "idempotency" not in name]
    return names, [*_BEFORE_A_PASSWORD.findall(code), *_NAMED_USER.findall(code)] if _BASIC.search(code) else None


def guards(code: str, env: Mapping[str, str], guesser: Guesser) -> Iterator[dict[str, list[Any]]]:
    """Sets of headers, each with its likely values. `code` is the whole app's, middleware included."""
    names, named_users = _read(code)
    if names:
        yield {name: guesser.header_options(name) for name in names}
    if settings := {name: values for name in names if (values := settings_like(name, env))}:
        yield settings
    if key := env.get("SUPABASE_SERVICE_ROLE_KEY"):
        # How a schedule or a trigger calls a function.
        yield {"authorization": [f"Bearer {key}"]}
    if named_users is not None:
        yield {"authorization": [Own("basic credentials")]}
        users = [value for name, value in env.items() if nouns(name) & {"user", "username", "login"}]
        for user in list(dict.fromkeys([*users, *named_users, "admin"]))[:_MOST_USERS]:
            yield {"authorization": ["Basic " + base64.b64encode(f"{user}:{OPERATOR_SECRET}".encode()).decode()]}


def settings_like(field: str, env: Mapping[str, str]) -> list[Any]:
    """The values of the variables whose names have all the words of a field's or a header's."""
    wanted = nouns(field) - {"x"}
    return [value for name, value in env.items() if wanted and wanted <= nouns(name)]


def token_headers(code: str) -> dict[str, str]:
    """Where an app that makes its own sessions takes their token, each with what comes before it."""
    is_spelled = re.search(r"""["'`^]Token(?: |\\s\+?)["'`/]""", code) and "Bearer" not in code
    if is_spelled or (re.search(r"\bTokenAuthentication\b", code) and "JWTAuthentication" not in code):
        return {"authorization": "Token "}
    whole = _WHOLE_HEADER.search(code)
    is_bare = whole and re.search(rf"verify\(\s*{whole[1]}\b", code)
    named = (a or b for a, b in _TOKEN_PROPERTY.findall(code))
    return {"authorization": "" if is_bare else "Bearer "} | dict.fromkeys(named, "")
