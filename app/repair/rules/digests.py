"""Hand-written signature checks that no genuine event can pass."""

from collections.abc import Iterator

from app.repair.rules.signatures import REJECTED
from app.repair.rules.suspicion import LIKELY, SURE, App, Match, brief, rule
from app.repair.syntax.hooks import OWN_VERIFIER, SVIX
from app.repair.syntax.node import Node, first


def _encoding(check: Node) -> Node:
    """What turns the digest into text."""
    named = (each for each in check.statement.all("string") if each.value in ("hex", "base64"))
    return first([*named, *check.statement.calls(r"\.hexdigest$|b64encode$")])


@rule(REJECTED)
def secret_not_decoded(app: App) -> Iterator[Match]:
    for hook in app.hooks:
        for check in hook.calls(OWN_VERIFIER) if hook.provider in SVIX else []:
            key = check.arg(0 if check.python else 1)
            if key and not app.program.flows(key, r"base64|b64|atob"):
                summary = f"The key is the base64 after `whsec_`, decoded; {brief(key)} is the secret as it is written."
                yield Match(key, SURE, summary)


@rule(REJECTED)
def digest_in_another_encoding(app: App) -> Iterator[Match]:
    for hook in app.hooks:
        for used in filter(None, map(_encoding, hook.calls(OWN_VERIFIER))):
            wanted = "base64" if hook.provider in (*SVIX, "twilio", "descope") else "hex"
            if used.says(r"^.hex|hexdigest\(\)$") != (wanted == "hex") and not used.up("call").is_call(r"\.from$"):
                yield Match(used, SURE, f"{hook.provider.capitalize()} sends its signature in {wanted}.", wanted=wanted)


@rule(REJECTED)
def prefix_left_out(app: App) -> Iterator[Match]:
    for hook in app.hooks:
        if hook.provider == "github" and not hook.says(r"sha(256|1)=|split\(|slice\(|substring\(|partition\(|\[\d:\]"):
            for used in filter(None, map(_encoding, hook.calls(OWN_VERIFIER))):
                digest = used if used.kind == "call" else used.up("call")
                yield Match(digest, SURE, "GitHub's header starts with `sha256=`, and this digest does not.")


@rule(REJECTED)
def header_in_capitals(app: App) -> Iterator[Match]:
    for hook in app.hooks:
        for read in hook.all("subscript"):
            if not read.python and read.receiver.key == "headers" and read.key != read.key.lower():
                yield Match(read, SURE, f"Node gives header names in lower case, so {brief(read)} is undefined.")


@rule(REJECTED)
def clock_in_milliseconds(app: App) -> Iterator[Match]:
    for hook in app.hooks:
        for gap in hook.all("binary") if hook.calls(OWN_VERIFIER) else []:
            now = first(each for each in (gap.left, gap.right) if each.is_call(r"^Date\.now$"))
            if now and gap.operator == "-" and not app.program.flows(gap, r"1000|1e3|new Date|Date\.parse"):
                yield Match(now, LIKELY, "The signed time is in seconds, and this clock in milliseconds.")


@rule(REJECTED)
def bytes_printed(app: App) -> Iterator[Match]:
    for hook in app.hooks:
        for origin in (each for check in hook.verifiers for arg in check.args for each in app.program.origins(arg)):
            for text in [*origin.calls("^str$"), *origin.all("interpolation")] if origin.python else []:
                given = text.arg(0) or text.child(0)
                if len(text.args) < 2 and app.program.value(given).says(r"(\.body(\(\))?|\.data|get_data\(\))$"):
                    yield Match(text, SURE, f"{brief(text)} gives `b'...'`, not the text that was signed.")
