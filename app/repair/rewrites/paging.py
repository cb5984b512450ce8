"""Reads a provider's list to its end."""

import re

from app.repair.rewrites.candidate import rewrite
from app.repair.rewrites.patch import Patch, need, source_of, spelled
from app.repair.syntax import effects
from app.repair.syntax.node import Node, first
from app.source.files import words

_PAGED = ("github", "paddle", "stripe", "resend", "twilio", "clerk")


def _mentions(patch: Patch, call: Node) -> list[Node]:
    """The expressions that stand for the list: the call, or the variable that holds it."""
    results = effects.results_of(patch.program, call)
    return [use for each in results for use in (effects.uses(each.bound) if each.bound else [each.wrapped])]


@rewrite("auto_paginate", "first_page_only")
def auto_paginate(patch: Patch, call: Node, by_hand: bool) -> None:
    """Let the SDK follow the list to its last page."""
    need(not by_hand)
    if call.is_call(r"\.get_page$"):
        patch.replace(call, f"list({call.receiver.text})")
        return
    if call.arg(0).value.startswith("GET /"):
        _collected(patch, call, f"{need(call.receiver).text}.paginate{call.field('arguments').text}")
        return
    if call.is_call("resend"):
        _by_cursor(patch, call)
        return
    if call.is_call("octokit|github"):
        _collected(patch, call, f"{call.dotted.partition('.')[0]}.paginate({call.target.text}, {call.arg(0).text})")
        return
    if call.is_call(r"twilio|messages\."):
        limit = patch.program.option(call, "limit")
        patch.remove_item(limit) if limit else patch.sub(call.target, "page$", "list")
        return
    if call.is_call(r"get\w+List$"):
        _by_offset(patch, call)
        return
    if call.python and call.is_call("clerk"):
        _by_offset_in_python(patch, call)
        return
    if call.python:
        _python_sdk(patch, call)
        return
    if call.is_call("paddle"):
        page = need(first(call.function.calls(r"\.next$")))
        patch.define(call, _collect(call))
        patch.replace(page, f"collect({page.receiver.text})")
        return
    patch.define(call, _collect(call))
    _collected(patch, call, f"collect({call.text})")


@rewrite("auto_paginate", "paging_slips")
def mend_the_loop(patch: Patch, read: Node) -> None:
    """Ask for the page after the last item, for as long as the provider says that there are more."""
    if read.key == "hasMore":
        patch.sub(read, "hasMore", "has_more")
    else:
        patch.sub(read, r"\[0\]$", "[-1]" if read.python else f"[{read.receiver.text}.length - 1]")


def _collect(near: Node) -> str:
    signature, items = ("<T>(list: AsyncIterable<T>)", ": T[]") if near.module.typed else ("(list)", "")
    return (
        f"async function collect{signature} {{\n\tconst items{items} = [];\n"
        f"\tfor await (const item of list) items.push(item);\n\treturn items;\n}}"
    )


def _collected(patch: Patch, call: Node, everything: str) -> None:
    """Put an array of all the items where a page's `data` was used."""
    patch.splice(call.module, call.start, call.end, everything)
    if call.bound.raw == "object_pattern":
        need(len(call.bound.children) == 1)
        patch.replace(call.bound, call.bound.all("name")[-1].text)
        return
    for use in need([each for each in _mentions(patch, call) if each.parent.key == "data"]):
        patch.splice(use.module, use.end, use.parent.end, "")


def _python_sdk(patch: Patch, call: Node) -> None:
    for use in _mentions(patch, call):
        holder = use.parent if use.parent.key == "data" else use
        iterated = holder.parent.kind == "loop"
        if iterated or holder is not use:
            patch.splice(use.module, use.end, holder.end, ".auto_paging_iter()" + ")" * (not iterated))
            patch.prefix(use, "list(" * (not iterated))


def _by_cursor(patch: Patch, call: Node) -> None:
    if call.python:
        given = [each.text for each in call.args if each.kind != "pair" or each.key != "params"]
        options = ", ".join([*given, 'params={"limit": 100, "after": body["data"][-1]["id"]}'])
        page = f"page = {call.target.text}({options})"
        name = need(call.bound).text
        code = f'page = {name}\nwhile page.get("has_more"):\n\t{page}\n\t{name}["data"] += page["data"]'
        patch.after(call, code.replace('body["data"]', f'{name}["data"]'))
        return
    options = "".join(f"{each.text}, " for each in call.arg(0).children if each.key != "after")
    signature = "list: (after?: string) => Promise<any>" if call.module.typed else "list"
    patch.define(
        call,
        f"async function allPages({signature}) {{\n\tconst answer = await list();\n"
        "\tfor (let page = answer; page.data?.has_more; ) {\n\t\tpage = await list(page.data.data.at(-1).id);\n"
        "\t\tif (page.error) return page;\n\t\tanswer.data.data.push(...page.data.data);\n\t}\n\treturn answer;\n}",
    )
    patch.replace(call, f"allPages((after) => {call.target.text}({{ {options}after }}))")


def _by_offset_in_python(patch: Patch, call: Node) -> None:
    request = patch.program.option(call, "request").right
    need(request.kind == "object" or not call.args)
    options = "".join(f"{each.text}, " for each in request.children if each.key not in ("limit", "offset"))
    page = f'{call.target.text}(request={{{options}"limit": 100, "offset": len(everything)}})'
    patch.before(call, f"everything = []\nwhile page := {page}:\n\teverything += page")
    patch.replace(call, "everything")


def _by_offset(patch: Patch, call: Node) -> None:
    need(not call.python)
    options = "".join(f"{each.text}, " for each in call.arg(0).children if each.key not in ("limit", "offset"))
    patch.before(
        call,
        f"const everything{': any[]' * call.module.typed} = [];\nfor (;;) {{\n"
        f"\tconst page = await {call.target.text}({{ {options}limit: 100, offset: everything.length }});\n"
        "\teverything.push(...page.data);\n\tif (page.data.length < 100) break;\n}",
    )
    patch.replace(call.wrapped, "{ data: everything, totalCount: everything.length }")


@rewrite("auto_paginate", "first_page_only")
def follow_the_pages(patch: Patch, call: Node, by_hand: bool) -> None:
    """Ask for the next page until there is none."""
    need(by_hand)
    opened = [each.child(0) for each in call.ancestors() if each.kind == "with"]
    hosts = (
        name for name in _PAGED if any(patch.program.flows(part, rf"api\.(\w+\.)?{name}") for part in (call, *opened))
    )
    provider = need(next(hosts, ""))
    if patch.program.flows(call.target, "axios"):
        _with_axios(patch, call, provider)
        return
    holders = effects.uses(call.bound) if call.bound.kind == "name" else [call.wrapped]
    holders += [each.parent.parent for each in holders if each.parent.key == "raise_for_status"]
    parse = need(first(use.parent.parent for use in holders if use.parent.key == "json"))
    wait = "await " * (call.wrapped.kind == "await")
    rest = [each.text.replace(f"\n{call.statement.indent}", "\n") for each in call.args[1:] if each.key != "params"]
    again = f"{wait}{call.target.text}({', '.join(['url', *rest])})"
    name = spelled(call, "all_pages")
    patch.define(
        call, _python_pager(patch, call, provider, wait) if call.python else _script_pager(patch, call, provider)
    )
    getter = "lambda url:" if call.python else f"(url{': string' * call.module.typed}) =>"
    whole = f"{wait * call.python}{name}({source_of(parse.receiver.wrapped)}, {getter} {again.removeprefix(wait)})"
    if any(parse not in each.parent for each in opened):
        # The client is closed by the time that the answer is read.
        patch.after(call, f"body = {whole} if {need(call.bound).text}.status_code == 200 else None")
        whole = "body"
    patch.replace(parse, f"({whole})" if whole.startswith("await") and parse.parent.receiver is parse else whole)


def _with_axios(patch: Patch, call: Node, provider: str) -> None:
    items, last = "data" if provider in ("github", "clerk") else "data.data", "page.data.data.at(-1).id"
    more, onwards = {
        "github": ("/rel=.next./.test(page.headers.link)", "page: ++number"),
        "clerk": ("page.data.length", "offset: answer.data.length"),
        "paddle": ("page.data.meta.pagination.has_more", f"after: {last}"),
        "stripe": ("page.data.has_more", f"starting_after: {last}"),
    }.get(provider, ("page.data.has_more", f"after: {last}"))
    signature = "get: (more: object) => Promise<any>" if call.module.typed else "get"
    patch.define(
        call,
        f"async function allPages({signature}) {{\n\tconst answer = await get({{}});\n"
        f"\tfor (let page = answer{', number = 1' * (provider == 'github')}; {more}; ) {{\n"
        f"\t\tpage = await get({{ {onwards} }});\n\t\tanswer.{items}.push(...page.{items});\n"
        "\t}\n\treturn answer;\n}",
    )
    patch.prefix(call, "allPages((more) => ")
    params = patch.program.option(call, "params")
    if params.right.kind == "object":
        patch.add_item(params.right, "...more")
    elif params:
        patch.replace(params, f"params: {{ ...{(params.right or params).text}, ...more }}")
    else:
        patch.add_item(
            *((call.arg(1), "params: more") if call.arg(1) else (call.field("arguments"), "{ params: more }"))
        )
    patch.suffix(call, ")")


def _python_pager(patch: Patch, call: Node, provider: str, wait: str) -> str:
    items = {"github": "", "clerk": "", "twilio": f'["{_twilio_list(patch, call)}"]'}.get(provider, '["data"]')
    cursor = "after" if provider == "resend" else "starting_after"
    more, url = {
        "github": ('"next" in response.links', 'response.links["next"]["url"]'),
        "twilio": ('response.json()["next_page_uri"]', '"https://api.twilio.com" + response.json()["next_page_uri"]'),
        "clerk": ("response.json()", 'start + ("&" if "?" in start else "?") + f"offset={len(body)}"'),
        "paddle": (
            'response.json()["meta"]["pagination"]["has_more"]',
            'response.json()["meta"]["pagination"]["next"]',
        ),
    }.get(
        provider,
        (
            'response.json()["has_more"]',
            f'start + ("&" if "?" in start else "?") + "{cursor}=" + body["data"][-1]["id"]',
        ),
    )
    start = "\tstart = str(response.url)\n" * ("start +" in url)
    return (
        f"{'async ' * bool(wait)}def all_pages(response, get):\n{start}\tbody = response.json()\n\twhile {more}:\n"
        f"\t\tresponse = {wait}get({url})\n\t\tresponse.raise_for_status()\n"
        f"\t\tbody{items} += response.json(){items}\n\treturn body"
    )


def _twilio_list(patch: Patch, call: Node) -> str:
    named = re.search(r"/(\w+)\.json", " ".join(each.text for each in patch.program.origins(call)))
    return "_".join(words(named[1])) if named else "messages"


def _script_pager(patch: Patch, call: Node, provider: str) -> str:
    items = {"github": "", "clerk": "", "twilio": f".{_twilio_list(patch, call)}"}.get(provider, ".data")
    cursor = "after" if provider == "resend" else "starting_after"
    url = {
        "github": '/<([^>]+)>; rel=.next./.exec(response.headers.get("link") ?? "")?.[1]',
        "paddle": "page.meta?.pagination?.has_more && page.meta.pagination.next",
        "twilio": "page.next_page_uri && `https://api.twilio.com${page.next_page_uri}`",
        "clerk": 'page.length && `${start}${start.includes("?") ? "&" : "?"}offset=${body.length}`',
    }.get(
        provider, f'page.has_more && `${{start}}${{start.includes("?") ? "&" : "?"}}{cursor}=${{page.data.at(-1).id}}`'
    )
    signature = "response: Response, get: (url: string) => Promise<Response>" if call.module.typed else "response, get"
    start = "\tconst start = response.url;\n" * ("start" in url)
    return (
        f"async function allPages({signature}) {{\n"
        f"{start}\tconst body{': any' * call.module.typed} = await response.json();\n"
        f"\tfor (let page = body; ; ) {{\n\t\tconst next = {url};\n"
        f"\t\tif (!next) return body;\n\t\tresponse = await get(next);\n"
        "\t\tif (!response.ok) throw new Error(`The provider answered ${response.status}`);\n"
        f"\t\tpage = await response.json();\n\t\tbody{items}.push(...page{items});\n\t}}\n}}"
    )


@rewrite("auto_paginate", "full_page_taken_for_the_last")
def compare_with_the_limit(patch: Patch, full: Node, size: Node) -> None:
    """Stop only at a page that is shorter than was asked for."""
    in_sight = size.function is full.function or (size.module is full.module and size.text.isupper())
    patch.replace(full, size.text if in_sight else patch.program.value(size).text)
