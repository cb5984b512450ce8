"""Reads the forms of a server-rendered page."""

from html.parser import HTMLParser
from typing import Any

from app.twin.wire import Response

_SCHEMAS: dict[str, dict[str, Any]] = {
    "email": {"format": "email"},
    "password": {"format": "password"},
    "date": {"format": "date"},
    "number": {"type": "integer"},
    "checkbox": {"enum": ["on"]},
}


class Form(HTMLParser):
    """The fields of a page's forms, each with a JSON Schema, and the values of the hidden ones."""

    def __init__(self, page: Response) -> None:
        super().__init__()
        self.fields: dict[str, dict[str, Any]] = {}
        self.hidden: dict[str, str] = {}
        self._select = ""
        if "html" in page.headers.get("content-type", ""):
            self.feed(page.body[:200_000].decode(errors="replace"))

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        attributes = {name: value or "" for name, value in attrs}
        name, kind, value = attributes.get("name", ""), attributes.get("type", "text"), attributes.get("value", "")
        if tag == "select":
            self._select = name
        elif tag == "option" and self._select and value:
            self.fields.setdefault(self._select, {}).setdefault("enum", []).append(value)
        elif tag == "input" and name and kind == "hidden":
            self.hidden[name] = value
        elif tag == "input" and name and kind == "radio":
            self.fields.setdefault(name, {}).setdefault("enum", []).append(value)
        elif tag in ("input", "textarea") and name and kind not in ("submit", "file", "search"):
            self.fields[name] = dict(_SCHEMAS.get(kind, {}))
