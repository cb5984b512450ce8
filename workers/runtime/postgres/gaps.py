"""Tables that a Supabase project made in its dashboard, and that its migrations therefore lack."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from psycopg import sql

QUERY = re.compile(
    r"""\.(?:from_?|table)\(\s*["'`](\w+)["'`]\s*\)(?=[\s\\]*\.(?:select|insert|upsert|update|delete)\b)"""
)
CALL = re.compile(r"\s*\\?\s*\.(\w+)(?:<[^()]*>)?\(")
FILTERS = {"eq", "neq", "gt", "gte", "lt", "lte", "like", "ilike", "is", "is_", "in", "in_", "order", "not", "contains"}
BY_VALUE = (
    (r"(?i)(true|false)\b|!", "boolean"),
    (r".*(toISOString|isoformat)\(|new Date\b", "timestamptz"),
    (r"[\"'`]", "text"),
    (r"[\[{]", "jsonb"),
    (r"-?\d|Math\.|Number\(|parse(Int|Float)\(|[^\"'`]*\s[-+*/]\s[^\"'`]*$|[^\"'`]*(\|\||\?\?) *\d", "numeric"),
)
BY_NAME = (
    (r".*_id|id", "text"),
    (r".*_(at|date|start|end|until)", "timestamptz"),
    (r"(is|has)_.*", "boolean"),
    (r"(.*_)?(amount|count|total|price|quantity|credits|balance|cents|tokens)", "numeric"),
    (r"(.*_)?(metadata|data|payload|items|settings)", "jsonb"),
)


@dataclass
class Shape:
    columns: dict[str, str] = field(default_factory=dict)
    """Each with its type and default, as SQL."""
    unique: list[tuple[str, ...]] = field(default_factory=list)
    references: list[tuple[str, str, str]] = field(default_factory=list)

    def additions(self, table: str) -> Iterator[str]:
        for name, kind in self.columns.items():
            yield f"ALTER TABLE {_quoted(table)} ADD COLUMN IF NOT EXISTS {_quoted(name)} {kind.split(' NOT NULL')[0]};"

    def creation(self, table: str) -> str:
        parts = [f"{_quoted(name)} {kind}" for name, kind in self.columns.items()]
        parts += ["PRIMARY KEY (id)"] if "id" in self.columns else []
        parts += [f"UNIQUE ({', '.join(map(_quoted, names))})" for names in dict.fromkeys(self.unique)]
        return f"CREATE TABLE {_quoted(table)} ({', '.join(parts)});"

    def foreign_keys(self, table: str) -> Iterator[str]:
        for column, other, its in self.references:
            link = f"FOREIGN KEY ({_quoted(column)}) REFERENCES {_quoted(other)} ({_quoted(its)}) ON DELETE CASCADE"
            yield f"ALTER TABLE {_quoted(table)} ADD {link};"


def from_types(text: str) -> dict[str, Shape]:
    """The public tables of the file that `supabase gen types` writes."""
    tables = re.search(r"(?ms)^\s+public: \{\s+Tables: \{$(.*?)^\s+Views: \{", text)
    shapes = {}
    for name, row, insert, rest in re.findall(
        r"(?ms)^\s+(\w+): \{\s+Row: \{$(.*?)^\s+Insert: \{$(.*?)^\s+Update: \{$(.*?)(?=^\s+\w+: \{\s+Row:|\Z)",
        tables[1] if tables else "",
    ):
        shape = shapes[name] = Shape()
        links = re.findall(
            r'columns: \["(\w+)"\];?\s+(?:isOneToOne: (\w+);?\s+)?'
            r'referencedRelation: "(\w+)";?\s+referencedColumns: \["(\w+)"',
            rest.replace("'", '"'),
        )
        shape.references = list({column: (column, other, its) for column, _, other, its in reversed(links)}.values())
        shape.unique = [(column,) for column, one_to_one, _, _ in links if one_to_one == "true"]
        for column, kind in re.findall(r"(?m)^\s+(\w+):\s*(.*(?:\n\s+\|.*)*)", row):
            is_key = column in ("id", "user_id") or any(column == link[0] for link in links)
            shape.columns[column] = _declared(column, kind, is_key, optional=f" {column}?:" in insert)
    return shapes


def _declared(column: str, kind: str, is_key: bool, *, optional: bool) -> str:
    if "[]" in kind:
        own, default = "numeric[]" if "number" in kind else "text[]", "'{}'"
    elif "Json" in kind or "unknown" in kind:
        own, default = "jsonb", "'{}'"
    elif "boolean" in kind:
        own, default = "boolean", "false"
    elif "number" in kind:
        if column == "id" and optional:
            return "bigserial"
        own, default = "bigint" if is_key else "numeric", "0"
    elif is_key:
        own, default = "uuid", "gen_random_uuid()"
    else:
        own, default = ("timestamptz", "now()") if column.endswith("_at") else ("text", "''")
    if "null" in kind:
        return own + " DEFAULT now()" * (column in ("created_at", "updated_at"))
    return own + f" DEFAULT {default}" * optional + " NOT NULL"


def from_queries(code: str) -> dict[str, Shape]:
    """The tables that calls to Supabase's client name, with the columns that they read, filter and write."""
    evidence: dict[str, dict[str, list[str]]] = {}
    unique: dict[str, list[tuple[str, ...]]] = {}
    for query in QUERY.finditer(code):
        columns, at = evidence.setdefault(query[1], {}), query.end()
        while call := CALL.match(code, at):
            given = _bracketed(code, call.end() - 1)
            at = call.end() + len(given) + 1
            for column, value in _columns(call[1], given, code, query.start()):
                columns.setdefault(column, []).append(value.strip())
            if conflict := re.search(r"""on_?[cC]onflict\s*[:=]\s*["']([\w, ]+)""", given):
                unique.setdefault(query[1], []).append(names := tuple(re.findall(r"\w+", conflict[1])))
                columns.update({name: columns.get(name, []) for name in names})
    usual = {"id": "text DEFAULT gen_random_uuid()::text", "created_at": "timestamptz DEFAULT now()"}
    return {
        table: Shape({name: _inferred(name, values) for name, values in columns.items()} | usual, unique.get(table, []))
        for table, columns in evidence.items()
    }


def _columns(method: str, given: str, code: str, before: int) -> Iterator[tuple[str, str]]:
    if method in FILTERS and (named := re.match(r"""\s*["'](\w+)["']\s*,?([^\n]*)""", given)):
        yield named[1], "" if method in ("order", "not", "in", "in_") else named[2]
    elif method == "select" and (listed := re.match(r"""\s*["'`]([^"'`]*)""", given)):
        for part in _parts(listed[1]):
            yield from ((name, "") for name in re.findall(r"^\s*(?:\w+:)?(\w+)\s*$", part))
    elif method in ("insert", "upsert", "update", "match"):
        if variable := re.match(r"[\s\[]*(\w+)\s*(?:[,\]]|$)", given):
            near = code[max(0, before - 4000) : before]
            made = [*re.finditer(rf"\b{variable[1]}\b[^=\n]*=[^;{{=]*(?:=>[\s(]*)?(?=\{{)", near)]
            given = near[made[-1].end() :] if made else ""
            yield from re.findall(rf"\b{variable[1]}\.(\w+) = (.*)", near)
        for part in _parts(_bracketed(given, given.find("{"))) if "{" in given else ():
            yield from re.findall(
                r"""(?s)^\s*["']?([A-Za-z_]\w*)["']?\s*(?::(.*))?$""", re.sub(r"(?m)\s//.*", "", part)
            )


def _bracketed(code: str, opening: int) -> str:
    depth = 0
    for found in re.compile(r"[(\[{]|([)\]}])").finditer(code, opening, opening + 8000):
        if (depth := depth + (-1 if found[1] else 1)) == 0:
            return code[opening + 1 : found.start()]
    return ""


def _parts(text: str) -> Iterator[str]:
    """What lies between the commas that no bracket holds."""
    depth = start = 0
    for found in re.finditer(r"([(\[{])|([)\]}])|,", f"{text},"):
        depth += bool(found[1]) - bool(found[2])
        if found[0] == "," and depth == 0:
            yield text[start : found.start()]
            start = found.end()


def _inferred(name: str, values: list[str]) -> str:
    shown = (kind for pattern, kind in BY_VALUE if any(re.match(pattern, value[:300]) for value in values))
    return next(shown, None) or next((kind for pattern, kind in BY_NAME if re.fullmatch(pattern, name)), "text")


def _quoted(name: str) -> str:
    return sql.Identifier(name).as_string()
