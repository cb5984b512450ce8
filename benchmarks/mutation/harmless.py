"""Variants of a good fix that are as good. They should still be proven."""

import re
from collections.abc import Iterator

from benchmarks.cases import Case
from benchmarks.mutation.tree import Files, Function, at_fault, receiver

_DEFINED = re.compile(
    r"^(?:(?:export )?(?:async )?(?:def|function|const|let) +([A-Za-z]\w+)|([A-Za-z]\w+)(?::[^=\n]+)? = )", re.M
)
_ENTRY_POINTS = {"app", "create_app", "main", "config", "metadata", "handler", "GET", "POST", "urlpatterns"}
_TABLE = re.compile(r"(?i)create table (?:if not exists )?")


def harmless_variants(case: Case, faulty: Files, fixed: Files) -> Iterator[tuple[str, Files]]:
    if (files := renamed(fixed)) != fixed:
        yield "rename variables and functions", files
    hook = receiver(fixed)
    if function := hook or at_fault(case, faulty, fixed):
        yield "count requests in memory", function.insert(_counter(function))
        yield "log a line", function.insert(["print('here')" if function.python else "console.log('here');"])
        if audit := _audit_row(function):
            yield "write an audit row", function.insert(audit)
    if hook and hook.event_parsed and (duplicate := _other_status(hook)):
        yield "another status for duplicates", hook.insert(duplicate, hook.event_parsed)
    for path, text in fixed.items():
        if (table := _TABLE.search(text)) and ";" in text[table.end() :].partition('"')[0]:
            added = "create table if not exists feature_flags (name text primary key);\n"
            yield "add a table", fixed | {path: text[: table.start()] + added + text[table.start() :]}
    if (files := _other_key(faulty, fixed)) != fixed:
        yield "a different but correct key", files


def renamed(files: Files, like: Files | None = None) -> Files:
    """Top-level names that one file alone uses, and never as a property, a keyword or text, get meaningless ones."""
    result = dict(files)
    for path, text in (like or files).items():
        if not path.endswith((".py", "js", ".ts")) or "settings" in path:
            continue
        names = {a or b for a, b in _DEFINED.findall(text)} - _ENTRY_POINTS
        for number, name in enumerate(sorted(names)):
            elsewhere = any(re.search(rf"\b{name}\b", other) for key, other in files.items() if key != path)
            unsafe = rf"""[.'"/-]{name}\b|\b{name}['"]|[{{,(]\s*{name}\s*[,}}:]|"""
            unsafe += rf"""[(,] ?{name}=|['"`][^'"`\n{{]* {name}\b|import .*\b{name}\b"""
            if not elsewhere and not re.search(unsafe, text):
                result[path] = re.sub(rf"\b{name}\b", f"thing{number}", result[path])
    return result


def _counter(function: Function) -> list[str]:
    if function.python:
        return ["globals()['webhook_attempts'] = globals().get('webhook_attempts', 0) + 1"]
    return [f";{function.memory('webhookAttempts')}.add(Math.random());"]


def _audit_row(function: Function) -> list[str]:
    if function.python:
        return [
            "with __import__('sqlite3').connect('trail.db', timeout=30) as trail:",
            "    trail.execute('create table if not exists audit_trail (at text, what text)')",
            """    trail.execute("insert into audit_trail values (datetime('now'), 'called')")""",
        ]
    if function.path.endswith("js"):
        return [
            "process.getBuiltinModule('fs').appendFileSync('calls.jsonl', JSON.stringify({ at: new Date() }) + '\\n');"
        ]
    return []


def _other_status(hook: Function) -> list[str]:
    """Answer 208 to an event that has already been answered with success."""
    if hook.python or "res" not in hook.header or "status" not in hook.answer(208):
        return []
    done = hook.memory("acknowledged")
    note = f"res.on('finish', () => res.statusCode < 300 && {done}.add({hook.event_id}));"
    return [*hook.when(f"{done}.has({hook.event_id})", hook.answer(208)), note]


def _other_key(faulty: Files, fixed: Files) -> Files:
    def swap(line: str, old: str) -> str:
        return line if line in old else re.sub(r"\bevent\.id\b", "event.data.object.id", line)

    return {
        path: "".join(swap(line, faulty.get(path, "")) for line in text.splitlines(True))
        for path, text in fixed.items()
    }
