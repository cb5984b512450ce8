"""PostgREST's query language, turned into SQL. Names are quoted and values are literals, whatever they hold."""

import re
from dataclasses import dataclass, field

from psycopg.sql import SQL, Composable, Identifier, Literal

from app.twin.refusals import ApiError, not_modelled

MAX_DEPTH = 12
MAX_SELECTED = 1664
"""As many columns as Postgres returns."""
OPERATORS = {
    "eq": "=",
    "neq": "<>",
    "gt": ">",
    "gte": ">=",
    "lt": "<",
    "lte": "<=",
    "isdistinct": "IS DISTINCT FROM",
    "like": "LIKE",
    "ilike": "ILIKE",
    "match": "~",
    "imatch": "~*",
    "cs": "@>",
    "cd": "<@",
    "ov": "&&",
    "sl": "<<",
    "sr": ">>",
    "nxl": "&>",
    "nxr": "&<",
    "adj": "-|-",
}
SEARCHES = {
    "fts": "to_tsquery",
    "plfts": "plainto_tsquery",
    "phfts": "phraseto_tsquery",
    "wfts": "websearch_to_tsquery",
}
TRUTHS = {"null": "NULL", "not_null": "NOT NULL", "true": "TRUE", "false": "FALSE", "unknown": "UNKNOWN"}
DIRECTIONS = {"asc": "ASC", "desc": "DESC", "nullsfirst": "NULLS FIRST", "nullslast": "NULLS LAST"}


@dataclass
class Selected:
    """A column, or with `inside` a related table."""

    name: str
    alias: str
    cast: str = ""
    hints: list[str] = field(default_factory=list)
    inside: "list[Selected] | None" = None


def unparsable(what: str, text: str) -> ApiError:
    return ApiError(400, "PGRST100", f'"failed to parse {what} ({text[:200]})"', malformed=True)


def split(text: str) -> list[str]:
    """At the commas outside quotes and brackets."""
    parts, depth, start = [], 0, 0
    for token in re.finditer(r'(?<!\\)"(?:[^"\\]|\\.)*+"|[(){},]', text):
        depth += (token[0] in "({") - (token[0] in ")}")
        if depth > MAX_DEPTH:
            raise unparsable("a list that nests too deeply", text)
        if token[0] == "," and depth == 0:
            parts.append(text[start : token.start()])
            start = token.end()
    return [*parts, text[start:]] if text else []


def unquoted(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", text[1:-1]) if len(text) > 1 and text[0] == text[-1] == '"' else text


def selection(text: str) -> list[Selected]:
    if text.count(",") >= MAX_SELECTED:
        raise unparsable(f"a selection of more than {MAX_SELECTED} columns", text)
    return [_selected(part.strip()) for part in split(text)]


def _selected(text: str) -> Selected:
    found = re.fullmatch(r'(?:("[^"]*"|[^:(]+):(?!:))?("[^"]*"|[^:(!]+)((?:![^!(]+)*)(?:::(\w+)|\((.*)\))?', text, re.S)
    if not found or "\0" in text:
        raise unparsable("select parameter", text)
    if found[2].startswith("...") or (found[5] == "" and ("." in found[2])):
        raise not_modelled(f"the selection {text[:80]}")
    name = unquoted(found[2])
    alias = unquoted(found[1]) if found[1] else re.split("->>?", name)[-1]
    return Selected(
        name, alias, found[4] or "", found[3].split("!")[1:], None if found[5] is None else selection(found[5])
    )


def column(table: str, text: str) -> Composable:
    """`name`, or a path into JSON such as `name->a->>0`."""
    name, *path = re.split("(->>?)", text)
    if not name or "\0" in text or len(path) > 2 * MAX_DEPTH:
        raise unparsable("a column", text)
    expression: Composable = Identifier(table, unquoted(name))
    for arrow, key in zip(path[::2], path[1::2], strict=True):
        expression += SQL(arrow) + Literal(int(key) if re.fullmatch(r"[0-9]{1,9}", key) else unquoted(key))
    return SQL("({})").format(expression)


def condition(table: str, name: str, text: str, quoted_values: bool = False) -> Composable:
    """One query parameter: `age=gte.18`, or `or=(a.eq.1,and(b.eq.2,c.is.null))`."""
    if logic := re.fullmatch(r"(not\.)?(and|or)", name):
        if not (text.startswith("(") and text.endswith(")") and len(text) > 2):
            raise unparsable("logic tree", text)
        terms = SQL(f" {logic[2].upper()} ").join(_term(table, part.strip()) for part in split(text[1:-1]))
        return SQL("NOT ({})" if logic[1] else "({})").format(terms)
    found = re.fullmatch(r"(not\.)?([a-z]+)(?:\((\w+)\))?\.(.*)", text, re.S)
    if not found or "\0" in text:
        raise unparsable("filter", text)
    value = unquoted(found[4]) if quoted_values else found[4]
    test = _comparison(found[2], found[3], value)
    if test is None:
        raise unparsable("filter", text)
    return SQL("NOT ({} {})" if found[1] else "({} {})").format(column(table, name), test)


def _term(table: str, text: str) -> Composable:
    if nested := re.fullmatch(r"((?:not\.)?(?:and|or))(\(.*\))", text, re.S):
        return condition(table, nested[1], nested[2])
    name, _, rest = text.partition(".")
    return condition(table, name, rest, quoted_values=True)


def _comparison(operator: str, modifier: str | None, value: str) -> Composable | None:
    if operator == "is":
        return SQL(f"IS {TRUTHS[value.lower()]}") if value.lower() in TRUTHS else None
    if operator == "in" and value.startswith("(") and value.endswith(")"):
        items = [Literal(unquoted(item)) for item in split(value[1:-1])]
        return SQL("IN ({})").format(SQL(", ").join(items)) if items else SQL("= ANY('{}')")
    if operator in SEARCHES:
        arguments = SQL(", ").join(map(Literal, [modifier, value] if modifier else [value]))
        return SQL("@@ {}({})").format(SQL(SEARCHES[operator]), arguments)
    if operator not in OPERATORS or modifier not in (None, "any", "all"):
        return None
    literal = Literal(value.replace("*", "%") if operator.endswith("like") else value)
    return SQL("{} {}({})").format(SQL(OPERATORS[operator]), SQL((modifier or "").upper()), literal)


def ordering(table: str, text: str) -> Composable:
    terms = []
    for part in split(text):
        if "(" in part:
            raise not_modelled("ordering by a column of a related table")
        name, *words = part.strip().split(".")
        if not set(words) <= DIRECTIONS.keys():
            raise unparsable("order", text)
        terms.append(SQL(" ").join([column(table, name), *(SQL(DIRECTIONS[word]) for word in words)]))
    return SQL(", ").join(terms)
