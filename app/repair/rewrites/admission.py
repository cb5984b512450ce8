"""Lets genuine events in: past a slip in a hand-written check, and past protection that is meant for users."""

import re

from app.repair.rewrites import idioms
from app.repair.rewrites.candidate import rewrite
from app.repair.rewrites.patch import Patch, need
from app.repair.rules.gatekeepers import SUPABASE_CONFIG
from app.repair.syntax.hooks import Hook
from app.repair.syntax.node import Node, first


@rewrite("signing_secret", "secret_not_decoded")
def decode_the_secret(patch: Patch, key: Node) -> None:
    """Use the bytes that the signing secret encodes."""
    secret = key.receiver if key.is_call(r"\.encode$") else key
    stripped = patch.program.flows(secret, "whsec_|split")
    if key.python:
        patch.require(key.module, "base64")
        patch.replace(key, f"base64.b64decode({secret.text}" + '.removeprefix("whsec_")' * (not stripped) + ")")
    else:
        patch.replace(key, f"Buffer.from({secret.text}" + '.replace(/^whsec_/, "")' * (not stripped) + ', "base64")')


@rewrite("verify_signature", "digest_in_another_encoding")
def encode_as_the_provider_does(patch: Patch, used: Node, wanted: str) -> None:
    """Encode the digest as the provider does."""
    if not used.python:
        patch.replace(used, f'"{wanted}"')
    elif wanted == "hex":
        patch.replace(used.parent.parent if used.parent.key == "decode" else used, f"{used.arg(0).text}.hex()")
    else:
        patch.require(used.module, "base64")
        patch.replace(used, f"base64.b64encode({used.receiver.text}.digest()).decode()")


@rewrite("verify_signature", "prefix_left_out")
def add_the_prefix(patch: Patch, digest: Node) -> None:
    """Expect the prefix that the header has."""
    patch.prefix(digest, '"sha256=" + ')


@rewrite("verify_signature", "header_in_capitals")
def lower_the_header(patch: Patch, read: Node) -> None:
    """Read the header by its name in lower case."""
    patch.replace(read.field("index"), f'"{read.key.lower()}"')


@rewrite("verify_signature", "clock_in_milliseconds")
def compare_seconds(patch: Patch, now: Node) -> None:
    """Compare the signed time with the clock in seconds."""
    patch.suffix(now, " / 1000")


@rewrite("raw_body", "bytes_printed")
def decode_the_body(patch: Patch, text: Node) -> None:
    """Verify the text that the bytes hold."""
    if text.kind == "call":
        patch.replace(
            text, f"({text.arg(0).text}).decode()" if text.arg(0).kind == "await" else f"{text.arg(0).text}.decode()"
        )
    else:
        patch.suffix(text.child(0), ".decode()")


@rewrite("exempt_route", "csrf_token_required")
def exempt_from_csrf(patch: Patch, handler: Node) -> None:
    """Exempt the webhook from CSRF checks. Its signature is its protection."""
    if not handler.module.root.says(r"\bdjango\b"):
        patch.prefix(handler, f"@{need(first(handler.module.root.calls('CSRFProtect$')).bound).text}.exempt\n")
        return
    patch.require(handler.module, "django.views.decorators.csrf", "csrf_exempt")
    if view := handler.up("class"):
        patch.require(handler.module, "django.utils.decorators", "method_decorator")
        patch.prefix(view, '@method_decorator(csrf_exempt, name="dispatch")\n')
    else:
        patch.prefix(handler.statement, "@csrf_exempt\n")


@rewrite("exempt_route", "sign_in_required")
def exempt_from_sign_in(patch: Patch, guard: Node, hook: Hook, mount: Node) -> None:
    """Let the webhook through without a sign-in. Its signature is its protection."""
    need(hook.verifiers)
    if guard.python:
        patch.before(
            guard.body.child(0), f'if (request.endpoint or "").endswith("{hook.handler.name}"):\n\treturn None'
        )
        return
    need(len(guard.parameters) == 3)
    request, _, onwards = (each.variable for each in guard.parameters)
    path = ("" if hook.handler in mount else mount.child(0).arg(0).value) + hook.route.path
    patch.before(
        guard.body.child(0), idioms.when(guard, f'{request}.path === "{path.rstrip("/")}"', f"return {onwards}();")
    )


@rewrite("exempt_route", "supabase_token_required")
def no_token_for_the_function(patch: Patch, handler: Node, name: str, text: str) -> None:
    """Run the webhook's function without a user's token. Its signature is its protection."""
    need(any(hook.verifiers for hook in patch.app.hooks if hook.handler is handler))
    text = text.replace("\r\n", "\n")
    if section := re.search(rf"(?m)^(\[functions\.\"?{re.escape(name)}\"?\]\n?)([^\[]*)", text):
        rest = re.sub(r"verify_jwt\s*=.*\n?", "", section[2])
        patch.write(SUPABASE_CONFIG, text.replace(section[0], f"{section[1].rstrip()}\nverify_jwt = false\n{rest}"))
    else:
        patch.write(SUPABASE_CONFIG, f"{text.rstrip()}\n\n[functions.{name}]\nverify_jwt = false\n")
