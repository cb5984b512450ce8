"""Gives a verifier what the provider signed: the raw bytes, and the public URL."""

from app.repair.rewrites import frameworks
from app.repair.rewrites.candidate import rewrite
from app.repair.rewrites.patch import Patch, need, source_of
from app.repair.rules.signatures import RAW_BODY
from app.repair.syntax import effects
from app.repair.syntax.hooks import Hook
from app.repair.syntax.node import Node, first


def raw_body(patch: Patch, hook: Hook) -> str:
    """An expression for the bytes that came, in the handler. It arranges for them to be kept where they are not."""
    handler, framework = hook.handler, frameworks.web(hook.handler)
    if handler.python or "rawBody" in framework.body:
        return frameworks.from_the_request(patch, handler, framework.body)
    if framework.body.endswith(".text()"):
        return _text_once(patch, handler, framework.body)
    request = handler.parameters[0].variable
    if hook.route.declaration.says(r"\.(raw|text)\(") and not hook.says(r"body\??\.(type|data|event)"):
        return framework.body
    if server := first(call.bound for call in patch.program.calls(r"^fastify$|^require\(\)$") if call.says("fastify")):
        return _keep_raw_in_fastify(patch, server, request)
    if not patch.program.says(r"rawBody\s*="):
        parsers = patch.program.calls(r"(express|bodyParser)\.json$")
        for parser in need(parsers):
            any_request = ": any" * parser.module.typed
            keep = f"verify: (req{any_request}, _res, raw) => {{ req.rawBody = raw; }}"
            patch.add_item(*((parser.arg(0), keep) if parser.args else (parser.field("arguments"), f"{{ {keep} }}")))
    return f"({request} as any).rawBody" if handler.module.typed else f"{request}.rawBody"


def _text_once(patch: Patch, handler: Node, reading: str) -> str:
    """A fetch-style body can be read once, so its JSON then comes from the same text."""
    if (read := first(handler.calls(r"req\w*\.text$"))) and read.bound:
        return read.bound.text
    parse = need(first(handler.calls(r"req\w*\.json$")))
    patch.before(handler.body.child(0), f"const rawBody = {reading};")
    patch.replace(parse.up("await") or parse, "JSON.parse(rawBody)")
    return "rawBody"


@rewrite("raw_body", "parsed_before_verifying")
def mount_before_the_parser(patch: Patch, parser: Node, hook: Hook, mount: Node) -> None:
    """Put the webhook's route before the JSON parser, so that it gets the raw body."""
    need(
        hook.route.declaration.says(r"\.raw\(")
        and hook.handler not in mount
        and len(hook.handler.module.root.calls(r"router\.\w+$")) == 1
    )
    patch.remove(mount)
    patch.before(parser, source_of(mount))


@rewrite("raw_body", "parsed_before_verifying")
def raw_before_the_parser(patch: Patch, parser: Node, hook: Hook, mount: Node) -> None:
    """Read the webhook's body as bytes before the JSON parser can take it."""
    use = need(first(each for each in parser.calls(r"\.use$") if each.arg(0).is_call(r"\.json$")))
    need(use is parser.child(0))
    prefix = "" if hook.handler in mount else mount.child(0).arg(0).value
    path = (prefix + hook.route.path).rstrip("/")
    patch.before(
        parser, f'{use.target.text}("{path}", {use.arg(0).receiver.text}.raw({{ type: "application/json" }}));'
    )
    for call in hook.handler.calls(r"JSON\.stringify$"):
        if call.arg(0).key == "body":
            patch.replace(call, f"{call.arg(0).text}.toString()")


@rewrite("raw_body", "reserialised_body")
def verify_the_raw_body(patch: Patch, call: Node, hook: Hook) -> None:
    """Check the signature against the bytes that came, unchanged."""
    if not call.is_call("stringify$|dumps$|dump_json$"):
        patch.sub(call, r"(?<=[\"'])(ascii|latin.?1|binary|iso-8859-1)", "utf-8")
        return
    body = raw_body(patch, hook)
    encoded = call.parent.parent if call.parent.key == "encode" else call
    as_text = (
        ".decode()"
        if call.python and encoded is call
        else ".toString()"
        if body.endswith(("body", "rawBody")) and "." in body
        else ""
    )
    if call.function is hook.handler or (call.python and "await" not in body and call.function.says(r"\brequest\b")):
        patch.replace(encoded, f"({body}){as_text}" if "await" in body and as_text else body + as_text)
        return
    index = need([i + 1 for i, each in enumerate(call.function.parameters) if each.variable == call.arg(0).text])[0] - 1
    patch.replace(encoded, call.arg(0).text + as_text)
    for caller in patch.program.callers(call.function):
        if not patch.program.flows(caller.arg(index), RAW_BODY):
            patch.replace(caller.arg(index), body)


@rewrite("raw_body", "parsed_body_verified")
def hand_over_the_bytes(patch: Patch, body: Node, hook: Hook) -> None:
    """Give the verifier the bytes that came."""
    need(body.function is hook.handler)
    value = patch.program.value(body)
    if parser := first(hook.route.declaration.calls(r"(express|bodyParser)\.json$")):
        patch.replace(parser, f'{parser.receiver.text}.raw({{ type: "application/json" }})')
    elif value.is_call(r"\.json$") and not value.python and len(effects.uses(value.bound)) < 2:
        patch.sub(value.target, "json$", "text")
    else:
        patch.replace(body, raw_body(patch, hook))


@rewrite("public_url", "address_without_its_query")
def whole_address(patch: Patch, part: Node) -> None:
    """Check the signature against the whole URL, with its query."""
    whole = {"base_url": "url", "path": 'full_path.rstrip("?")'}.get(part.key) if part.python else "originalUrl"
    django = part.python and part.module.root.says(r"\bdjango\b")
    patch.replace(part, f"{part.receiver.text}.{'get_full_path()' if django else whole}")


@rewrite("public_url", "address_behind_a_proxy")
def trust_the_proxy(patch: Patch, address: Node) -> None:
    """Take the scheme from the proxy in front of the app, so that the URL is the one that Twilio signed."""
    if made := first(patch.program.calls("^express$")):
        patch.after(made, f'{need(made.bound).text}.set("trust proxy", 1);')
        return
    made = need(first(patch.program.calls("^Flask$")))
    patch.require(made.module, "werkzeug.middleware.proxy_fix", "ProxyFix")
    patch.after(made, f"{made.bound.text}.wsgi_app = ProxyFix({made.bound.text}.wsgi_app, x_proto=1, x_host=1)")


@rewrite("public_url", "address_behind_a_proxy")
def https_address(patch: Patch, address: Node) -> None:
    """Check the signature against the https URL that Twilio signed."""
    patch.suffix(address, '.replace("http://", "https://", 1)' if address.python else '.replace(/^http:/, "https:")')


def _keep_raw_in_fastify(patch: Patch, server: Node, request: str) -> str:
    need(not server.module.typed)
    if not patch.program.says("rawBody"):
        patch.after(
            server,
            f'const parseJson = {server.text}.getDefaultJsonParser("error", "error");\n'
            f'{server.text}.addContentTypeParser("application/json", '
            f'{{ parseAs: "string" }}, (request, body, done) => {{\n'
            "\trequest.rawBody = body;\n\tparseJson(request, body, done);\n});",
        )
    return f"{request}.rawBody"


@rewrite("raw_body", "body_parser_left_on")
def switch_the_parser_off(patch: Patch, body: Node) -> None:
    """Switch Next.js's body parser off for this route, and verify the bytes that came."""
    patch.require(body.module, "node:stream/consumers", "buffer")
    patch.define(body, "export const config = { api: { bodyParser: false } };")
    frameworks.make_async(patch, body.function)
    patch.replace(body, f"await buffer({body.function.parameters[0].variable})")
