"""The statement that takes back what another stored."""

import re

from app.repair.rewrites import sql
from app.repair.rewrites.claims import PROVIDER_ID
from app.repair.rewrites.patch import DoesNotFit, Patch, need, source_of
from app.repair.rewrites.schema import columns_of, schema_text
from app.repair.syntax import effects
from app.repair.syntax.node import Node, first

_FLIPPED = {"true": "false", "True": "False", "TRUE": "FALSE", "1": "0"}
_FLIPPED |= {off: on for on, off in _FLIPPED.items()}
_CONSTANT = r"'[\w ]+'|\"[\w ]+\"|[01]\b|true|false"
_ITS_ID = r"\b(session|checkout|intent|event|sub|subscription|object|data)\W+id\W*$"


def opposite(patch: Patch, field: str, value: str, word: str = "") -> str:
    """The other literal for a field: `word` for a status, or else what the field starts as."""
    if value in _FLIPPED:
        return _FLIPPED[value]
    quote = value[0] if value[0] in "'\"" else '"'
    if word and re.search(r"(?i)status|state", field):
        return f"{quote}{word}{quote}"
    starts = (
        rf"""(?i)\b{re.escape(field)}\b(?:["']?\s*(?:: \w+ )?[:=]\s*|[^\n]{{0,70}}?default\W{{0,2}})["'](\w+)["']"""
    )
    others = [each for each in re.findall(starts, schema_text(patch)) if each != value.strip("'\"")]
    return quote + min(need(others), key=lambda each: each not in ("free", "pending", "none", "inactive")) + quote


def reversal(patch: Patch, write: Node, word: str = "") -> str:
    """Raises DoesNotFit. `word` is the status to leave; without one, the record goes back to how it started."""
    wait = "await " * bool(write.up("await"))
    if text := effects.sql_of(patch.program, write):
        return _in_sql(patch, write, text, word) + ";"
    if write.kind == "assign":
        if _is_constant(write.right) or re.search(r"(?i)plan|tier", write.left.key):
            return f"{write.left.text} = {opposite(patch, write.left.key, write.right.text, word)};"
        key = need(write.left.field("subscript", "index")).text
        need(not write.left.key)
        return f"{write.left.receiver.text}.pop({key}, None)" if write.python else f"delete {write.left.text};"
    receiver, key = write.receiver.text, write.arg(0).text
    if write.is_call(r"\.update$") or write.is_call(r"\.update\(\)\.set$"):
        return _updated(patch, write, word)
    pairs = [
        each
        for each in write.all("pair")
        if each.right.kind != "object" and not each.right.says(r"uuid|random|now|date")
    ]
    pairs = [each for each in pairs if re.search(PROVIDER_ID, each.key, re.I) or each.right.says(_ITS_ID)][:1] or pairs
    if write.is_call(r"\.from\(\)\.(insert|upsert)$"):
        return f"await {receiver}.delete().match({{ {', '.join(each.text for each in need(pairs))} }}).throwOnError();"
    if write.is_call(r"\.objects\.\w*create$"):
        return f"{receiver}.filter({', '.join(need([each.text for each in pairs if each in write.args]))}).delete()"
    if write.is_call(r"\.create$") and write.arg(0).child(0).key == "data":
        return f"await {receiver}.deleteMany({{ where: {{ {', '.join(each.text for each in need(pairs))} }} }});"
    need(write.receiver.kind != "call")
    if write.is_call(r"\.sadd$"):
        return f"{wait}{receiver}.{'sRem' if write.target.key == 'sAdd' else 'srem'}({key}, {write.arg(1).text});"
    if write.is_call(r"\.set(nx|ex)?$") and patch.program.flows(write.receiver, "redis"):
        return f"{wait}{receiver}.{'delete' if write.python else 'del'}({key});"
    if write.is_call(r"\.(push|append)$") and write.arg(0).kind != "object":
        return f"{receiver}.remove({key})" if write.python else f"{receiver}.splice({receiver}.indexOf({key}), 1);"
    need(write.is_call(r"\.(add|set)$") and not write.is_call(r"(session|db)\.add$"))
    return f"{receiver}.{'discard' if write.python and 'cache' not in receiver else 'delete'}({key});"


def _is_constant(node: Node) -> bool:
    return bool(re.fullmatch(_CONSTANT, node.text, re.I))


def _updated(patch: Patch, write: Node, word: str) -> str:
    chain = write
    while chain.parent.receiver is chain or chain.parent.target is chain:
        chain = chain.parent
    pair = need(first(each for arg in write.args for each in arg.all("pair") if _is_constant(each.right)))
    changed = pair.text.removesuffix(pair.right.text) + opposite(patch, pair.key, pair.right.text, word)
    text = source_of(chain.wrapped).replace(pair.text, "\0")
    text = re.sub(rf"""\s*\.(n?eq|exclude)\(["']?{pair.key}\b[^)]*\)|, {pair.key}=["']?\w+["']?""", "", text)
    return (
        text.replace("\0", changed) + ".throwOnError()" * (write.is_call(r"\.from\(") and "throwOn" not in text) + ";"
    )


def _in_sql(patch: Patch, write: Node, text: Node, word: str) -> str:
    values = [each for each in write.args if each.kind != "string" and patch.program.value(each) is not text]
    given = [each.text for each in (values[0].children if values and values[0].kind == "list" else values)]
    if insert := re.match(r"(?is)\s*insert[\w\s]*?into\s+(\w+)\s*(?:\(([^)]*)\))?\s*values\s*\(([^)]*)", text.value):
        names = [each.strip() for each in insert[2].split(",")] if insert[2] else list(columns_of(patch, insert[1]))
        filled = [
            name for name, mark in zip(names or ["id"], insert[3].split(","), strict=False) if mark.strip()[0] in "?$%"
        ]
        need(len(given) == len(re.findall(r"\?|%s|\$\d", insert[3])))
        columns = list(zip(filled, given, strict=False))
        keys = [each for each in columns if re.search(rf"(?i){PROVIDER_ID}", each[0]) or re.search(_ITS_ID, each[1])][
            :1
        ]
        keys = need(
            keys or [each for each in columns if not re.search(rf"(?i){effects.RANDOM}|now|date|time", each[1])]
        )
        where = " AND ".join(f"{name} = ?" for name, _ in keys)
        return sql.run_like(patch, write, f"DELETE FROM {insert[1]} WHERE {where}", *(value for _, value in keys))
    update = need(re.match(r"(?is)\s*update\s+(\S+)\s+set\s(.*?)\bwhere\b(.*?)(returning.*)?$", text.value))
    found = re.search(rf"(?i)\b(\w+)\s*=\s*({_CONSTANT})", update[2]) or re.search(
        r"(?i)\b(plan|tier)\s*=\s*(\S)", update[2]
    )
    column, value = need(found).groups()
    where = re.sub(rf"(?i)\s+and\s+{column}\s*(=|<>|!=)\s*({_CONSTANT})|\s+and\s+\w+ is null", "", update[3]).strip()
    marks = re.findall(r"\?|%s|\$\d+", where)
    if not marks or len(marks) > len(given):
        raise DoesNotFit
    keys_given = [given[int(mark[1:]) - 1] for mark in marks] if marks[0][0] == "$" else given[-len(marks) :]
    undone = opposite(patch, column, value, word).replace('"', "'")
    where = re.sub(r"%s|\$\d+", "?", " ".join(where.split()))
    return sql.run_like(patch, write, f"UPDATE {update[1]} SET {column} = {undone} WHERE {where}", *keys_given)
