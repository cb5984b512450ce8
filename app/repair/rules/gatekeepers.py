"""Protection meant for users that also stands in front of a webhook."""

import re
from collections.abc import Iterator

from app.repair.rules.signatures import REJECTED, mount_of
from app.repair.rules.suspicion import LIKELY, SURE, App, Match, rule
from app.text import decode

SUPABASE_CONFIG = "supabase/config.toml"


@rule(REJECTED)
def csrf_token_required(app: App) -> Iterator[Match]:
    for hook in app.hooks:
        code = app.program.source.code
        if (
            hook.handler.python
            and re.search(r"CsrfViewMiddleware|CSRFProtect\(", code)
            and not re.search("exempt|APIView|api_view", code)
        ):
            yield Match(hook.handler, SURE, "This route needs a CSRF token, and a provider has none.")


@rule(REJECTED)
def sign_in_required(app: App) -> Iterator[Match]:
    for hook in app.hooks:
        mount, word = mount_of(app, hook), re.escape(hook.route.path.strip("/").partition("/")[0])
        uses = [use for use in mount.module.root.calls(r"\.use$") if use.end <= mount.start and len(use.args) == 1]
        guards = [app.program.value(use.arg(0)) for use in uses if not use.function]
        guards += [f for f in app.program.all("function") if any(d.says(r"app\.before_request") for d in f.decorators)]
        for guard in (each for each in guards if each.kind == "function" and each.says(r"\b40[13]\b")):
            if not guard.says(rf"hook|{word}|\.(path|endpoint|originalUrl)\b") and guard not in hook.parts:
                summary = f"This runs before {hook.route.path} too, and a provider does not sign in."
                yield Match(guard, LIKELY, summary, hook=hook, mount=mount)


@rule(REJECTED)
def supabase_token_required(app: App) -> Iterator[Match]:
    config = app.program.source.root / SUPABASE_CONFIG
    for hook in app.hooks if config.is_file() and not config.is_symlink() else []:
        name, text = hook.handler.module.path.rpartition("/")[0].rpartition("/")[2], decode(config.read_bytes())
        section = re.search(rf"(?m)^\[functions\.\"?{re.escape(name)}\"?\][^\[]*", text)
        if "supabase/functions/" in hook.handler.module.path and not (
            section and re.search(r"verify_jwt\s*=\s*false", section[0])
        ):
            line = text.count("\n", 0, section.start() if section else len(text.rstrip())) + 1
            summary = f"Supabase asks for a user's token before it runs `{name}`, and a provider has none."
            yield Match(hook.handler, LIKELY, summary, at=(SUPABASE_CONFIG, line), name=name, text=text)
