"""Adds a table or an index wherever the app keeps its schema."""

import re
from datetime import datetime, timedelta
from pathlib import Path

from app.repair.rewrites.patch import DoesNotFit, Patch
from app.repair.syntax.node import Node, at, first
from app.text import decode

_FOLDERS = ("*.sql", "*/*.sql", "*/*/*.sql")


def sql_files(patch: Patch) -> list[Path]:
    root = patch.program.source.root
    found = (file for pattern in _FOLDERS for file in sorted(root.glob(pattern)) if "node_modules" not in file.parts)
    return [file for file in found if not file.is_symlink() and "create table" in decode(file.read_bytes()).lower()]


def add_to_schema(patch: Patch, statement: str) -> None:
    """`statement` is in upper case, without its semicolon, and safe to run twice."""
    root, files = patch.program.source.root, sql_files(patch)
    if files:
        last, text = files[-1], decode(files[-1].read_bytes())
        statement = f"{like(text, statement)};\n"
        if number := re.match(r"\d+", last.name):
            newest = max(int(found[0]) for file in last.parent.iterdir() if (found := re.match(r"\d+", file.name)))
            name = f"{following(str(newest).zfill(len(number[0])))}_webhook_bookkeeping.sql"
            patch.write(last.with_name(name).relative_to(root).as_posix(), statement)
        else:
            patch.write(last.relative_to(root).as_posix(), f"{text.rstrip()}\n\n{statement}")
        return
    string = at([each for each in patch.program.all("string") if re.search(r"(?i)create\s+table", each.value)], -1)
    if not string:
        raise DoesNotFit
    statement = like(string.value, statement)
    runner = first(each for each in string.ancestors() if each.kind == "call")
    if string.value.rstrip().endswith(";") and "\n" in string.value and not runner.is_call(r"execute$|prepare$"):
        margin = re.findall(r"(?im)^([ \t]*)create", string.value)
        end = string.start + string.text.rindex(";") + 1
        patch.splice(string.module, end, end, f"\n{margin[-1] if margin else ''}{statement};")
    elif not runner and string.parent.kind == "list":
        patch.add_item(string.parent, f'"{statement}"')
    elif not runner.is_call(r"execute$|prepare$|^sql$|run$") and "\n" in string.value and not string.python:
        end = string.start + len(string.text[:-1].rstrip())
        margin = re.findall(r"(?im)^([ \t]*)create", string.value)
        patch.splice(string.module, end, end, f";\n{margin[-1] if margin else ''}{statement}")
    else:
        host = string.statement
        if not runner or string not in host:
            raise DoesNotFit
        text = host.module.text
        opening, closing = text[host.start : string.start].rstrip(), text[string.end : host.end].lstrip(", \n")
        patch.after(host, f'{opening}"{statement}"{closing}')


def schema_text(patch: Patch) -> str:
    return "\n".join([patch.program.source.code, *(decode(file.read_bytes()) for file in sql_files(patch))])


def columns_of(patch: Patch, table: str) -> dict[str, str]:
    """Each column's definition, by its name, in order."""
    found = re.search(
        rf"(?is)create\s+table[\w\s.]*?\b{table}\s*\(((?:[^()]|\((?:[^()]|\([^()]*\))*\))*)\)", schema_text(patch)
    )
    entries = [each.strip() for each in re.split(r",(?![^()]*\))", found[1])] if found else []
    return {each.split()[0]: each for each in entries if not re.match(r"(?i)(unique|primary|foreign|check)\b|$", each)}


def like(example: str, sql: str) -> str:
    """SQL in the case that the app writes it in."""
    return sql if re.search(r"\b(CREATE|INSERT|UPDATE|SELECT)\b", example) else sql.lower()


def extended(text: Node, clause: str) -> tuple[str, str]:
    """The pattern and the replacement that add a last clause to the SQL in a string."""
    if text.says(r"\breturning\b"):
        return r"(?=\s+returning\b)", f" {clause}"
    escaped = clause.replace("'", r"\\'") if text.text.endswith("'") and not text.text.endswith("'''") else clause
    quote = re.escape(text.text[-3:] if text.text[-3:] in ('"""', "'''") else text.text[-1])
    return rf"(?=;?\s*{quote}$)", f" {escaped}"


def following(number: str) -> str:
    if len(number) == len("20260101000000"):
        return f"{datetime.strptime(number[:8], '%Y%m%d') + timedelta(days=1):%Y%m%d}000000"
    return str(int(number) + 1).zfill(len(number))
