"""What an app holds and shows at one moment."""

import html
import re
from dataclasses import dataclass
from typing import Any

from app.proof.observe.changes import Rows
from app.proof.ports import Snapshot
from app.proof.twins import decoded
from app.twin.wire import Response

OPENS = "opens"
"""The field of every page that says whether it was shown."""
_CELERYS_OWN = re.compile(r"unacked(_index|_mutex)?$|_kombu\.|celery-task-meta-")
_A_FILE = re.compile(r"(image|audio|video|font)/|application/(pdf|g?zip|vnd\.(ms-|openxml))")
_A_LOG = re.compile(r"(.*/)?logs?/[^/]+\.log$")
"""Beside a database, it holds nothing that the app goes by."""


@dataclass(frozen=True)
class Look:
    state: dict[tuple[str, str], Any]
    """By kind of store and name."""
    pages: dict[tuple[str, str], dict[str, Any]]
    """By route and URL."""
    calls: int
    """How many calls had left the container."""


def state_of(snapshot: Snapshot) -> dict[tuple[str, str], Any]:
    state: dict[tuple[str, str], Any] = {("database", table.name): table for table in snapshot.tables}
    for source, values in (("file", snapshot.files), ("memory", snapshot.memory), ("redis", snapshot.redis)):
        state.update(((source, name), value) for name, value in values.items())
    aside = {"redis": _CELERYS_OWN} | ({"file": _A_LOG} if snapshot.tables else {})
    return {key: value for key, value in state.items() if not (key[0] in aside and aside[key[0]].match(key[1]))}


def differing_rows(old: Any, new: Any) -> tuple[Any, Any]:
    """Two copies of a table, either of which may be None, less the rows that both hold."""
    rows = [table.rows if table else () for table in (old, new)]
    key = (new or old).key
    # Equal rows are one object, so in a table with no key a second copy would pass for the first.
    common = set(map(id, rows[0])) & set(map(id, rows[1])) if key else set()
    rest = [[row for row in each if id(row) not in common] for each in rows]
    if not key:
        return rest[0], rest[1]
    first, second = (Rows(("|".join(str(row.get(name)) for name in key), row) for row in each) for each in rest)
    return first, second


def content(response: Response) -> Any:
    """An answer's JSON, or the lines of text that a person would read on it. Of a picture or a file, only its type."""
    if _A_FILE.match(kind := response.headers.get("content-type", "")):
        return [kind.partition(";")[0]]
    body = decoded(response.body, "")
    if not isinstance(body, str):
        return body
    # React streams a placeholder for a part that is slow, and whether one is depends on the moment.
    text = re.sub(r"(?is)<!--\$\?-->.*?<!--/\$-->|<(script|style)\b.*?</\1>|<!--.*?-->", "", body)
    text = re.sub(r"(?i)</?(?:b|i|em|strong|span|code|a|td|dd|dt)\b[^>]*>", " ", text)
    lines = (" ".join(html.unescape(line).split()) for line in re.split(r"<[^>]*>|\n", text))
    return [line for line in lines if line]


def page_of(response: Response) -> dict[str, Any]:
    body = content(response) if response.ok else {}
    if isinstance(body, dict) and any(body.get(name) is False for name in ("ok", "success")):
        # A refusal with the status 200, whose words are no more part of a page than those of a 404.
        body = {name: value for name, value in body.items() if not (isinstance(value, str) and " " in value)}
    return (body if isinstance(body, dict) else {"items": body}) | {OPENS: response.ok}
