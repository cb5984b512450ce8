"""Takes an address out of the app's mailings, by the flag that its mailing query already filters on."""

import re
from collections.abc import Iterator

from app.repair.rewrites import sql, transactions
from app.repair.rewrites.models import SESSION_USE
from app.repair.rewrites.opposites import opposite
from app.repair.rewrites.patch import Patch, need
from app.repair.rewrites.schema import columns_of
from app.repair.rewrites.sharing import declaration_of, root_of, share
from app.repair.syntax import effects
from app.repair.syntax.node import Node, first

_FLAG = (
    r"(?i:\w*(?:active|subscribed|opt\w*(?:in|out)|enabled|suppressed|bounced|blocked|stopped|consent|wants"
    r"|(?:deliver|mail|reach|contact)able|_ok|status|state)\w*)"
)
_BAD = r"unsubscribed|opt\w*out|suppressed|bounced|blocked|stopped|inactive|undeliverable"
_LITERAL = r"""'\w+'|"\w+"|\w+"""


def suppression(patch: Patch, place: Node, address: str, kind: str, word: str) -> str:
    """Code for `place`. `kind` is a pattern for the name of the address's field, and `word` the status to leave."""
    sends = [call for call in patch.program.all("call") if effects.is_send(patch.program, call)]
    senders = [route.handler for route in patch.app.routes if patch.program.leads_to(route.handler, sends)]
    nodes = list(dict.fromkeys(n for each in senders for part in patch.program.reach(each) for n in part.descendants))
    field = re.search(
        rf"(?i)[.\"'( ](\w*(?:{kind})(?:_?(?:number|address))?)\b",
        " ".join(s.arg(0).text + s.field("arguments").text for s in sends),
    )
    for way in (_in_sql, _in_an_orm, _in_memory):
        for code in way(
            patch,
            place,
            nodes,
            address,
            kind if way is _in_sql else field[1] if field else kind.partition("|")[0],
            word,
        ):
            return code
    return need("")


def _off(patch: Patch, flag: str, negated: bool, value: str, word: str, truth: tuple[str, str]) -> str:
    """The value that fails a filter on the flag."""
    if not value:
        return truth[not re.search(_BAD, flag, re.I)]
    return value if negated or re.search(_BAD, value, re.I) else opposite(patch, flag, value, word)


def _in_sql(patch: Patch, place: Node, nodes: list[Node], address: str, kind: str, word: str) -> Iterator[str]:
    queries = [(call, text) for call in nodes if (text := effects.sql_of(patch.program, call)).says(r"^\W*select")]
    for call, text in queries:
        table = need(re.search(r"(?i)from\s+(\w+)", text.value))[1]
        found = re.search(
            rf"(?i)(?:where|and)\s+(?:not\s+)?(?:\w+\.)?({_FLAG})(?:\s*(=|<>|!=|is)\s*({_LITERAL}))?", text.value
        )
        column = next((name for name in columns_of(patch, table) if re.search(kind, name, re.I)), "")
        if found and column:
            truth = ("1", "0") if patch.program.says("sqlite") else ("true", "false")
            timed = (found[3] or "").lower() == "null"
            off = (
                "CURRENT_TIMESTAMP" if timed else _off(patch, found[1], found[2] in ("<>", "!="), found[3], word, truth)
            )
            calls = [each for each in patch.program.all("call") if effects.sql_of(patch.program, each)]
            model = sql.usable_at(patch, sorted(calls, key=lambda each: each.function is not place.function), place)
            code = sql.run_like(
                patch, model or call, f"UPDATE {table} SET {found[1]} = {off} WHERE {column} = ?", address
            )
            if not model:
                yield transactions.reopened(patch, call, place) + f"\n\t{code}"
            commits = (
                model.python
                and patch.program.says(r"\.commit\(")
                and not place.up("with")
                and not sql.wrapper_of(patch, model)
            )
            yield f"{code};" + f"\n{model.receiver.text}.commit()" * commits


def _in_an_orm(patch: Patch, place: Node, nodes: list[Node], address: str, field: str, word: str) -> Iterator[str]:
    for call in (each for each in nodes if each.is_call(r"\.(filter|exclude|filter_by|where|n?eq)$")):
        given = call.field("arguments").text
        found = re.search(rf"""(?:(\w+)\.)?["']?\b({_FLAG})["']?(?:\s*(==?|!=|,|\.is_\()\s*({_LITERAL}))?""", given)
        if not found or not (call.python or call.is_call(r"\.from\(")):
            continue
        negated = found[3] == "!=" or call.is_call("exclude$|neq$")
        flag, off = found[2], _off(patch, found[2], negated, found[4], word, ("True", "False"))
        if not call.python:
            table = first(call.calls(r"\.from$"))
            need(sql.usable_at(patch, [table], place))
            yield f'await {table.text}.update({{ {flag}: {off} }}).eq("{field}", {address}).throwOnError();'
        model = found[1] or first(each for each in call.all("name") if each.text[0].isupper()).text
        share(patch, need(model), call.module, place.module)
        if call.is_call(r"\.objects\."):
            yield f"{model}.objects.filter({field}={address}).update({flag}={off})"
        uses = patch.program.calls(SESSION_USE)
        use = sql.usable_at(patch, uses, place)
        session = (use or need(uses)[0]).receiver.text
        code = f'{session}.query({model}).filter_by({field}={address}).update({{"{flag}": {off}}})\n{session}.commit()'
        yield code if use else transactions.reopened(patch, uses[0], place) + "\n\t" + code.replace("\n", "\n\t")


def _in_memory(patch: Patch, place: Node, nodes: list[Node], address: str, field: str, word: str) -> Iterator[str]:
    for read in (
        each for each in nodes if each.kind in ("member", "subscript") and re.fullmatch(_FLAG, each.key, re.I)
    ):
        loops = (each for outer in read.ancestors() for each in (outer, *outer.children) if each.kind == "loop")
        loop = first(each for each in loops if each.left.text == read.receiver.text)
        filtered = read.function.parent.parent
        records = loop.right or (filtered.receiver if filtered.is_call(r"\.filter$") else first([]))
        store = root_of(first(records.all("spread_element")).child(0) or records.arg(0) or records)
        if store.kind != "name" or declaration_of(store) or (read.parent.left is read and read.parent.kind == "assign"):
            continue
        compared = read.parent if read.parent.kind == "binary" and "=" in read.parent.operator else first([])
        truth = ("True", "False") if read.python else ("true", "false")
        off = _off(
            patch,
            read.key,
            compared.operator.startswith("!") and bool(re.search(_BAD, compared.text)),
            compared.right.text,
            word,
            truth,
        )
        share(patch, store.text, store.module, place.module)
        of = '["%s"]' if read.kind == "subscript" else ".%s"
        if read.python:
            change = f"if person{of % field} == {address}:\n\t\tperson{of % read.key} = {off}"
            yield f"for person in {records.text}:\n\t{change}"
        change = f"if (person.{field} === {address}) person.{read.key} = {off};"
        yield f"for (const person of {records.text}) {{\n\t{change}\n}}"
