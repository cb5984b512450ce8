"""Next.js: an offline production build, and routes from the file layout and the build's manifest."""

import re
from collections.abc import Iterator

from app.proof.ports import Route
from workers.runtime.fileset import FileSet
from workers.runtime.runners.base import KIT
from workers.runtime.stacks.bundled import exposing_variables
from workers.runtime.stacks.node_packages import SCRIPTS
from workers.runtime.stacks.plan import BootPlan

METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")
ACTION_KEY = "A" * 43 + "="
FONT_IMPORT = re.compile(r"""import\s*\{([^}]*)\}\s*from\s*["']@?next/font/google["']""")
FONT_STUB = '(..._) => ({ className: "", variable: "", style: { fontFamily: "sans-serif" } })'
NOT_APP_CODE = re.compile(r"(^|/)([\w.-]+\.config|middleware|proxy|instrumentation[\w-]*|next-env\.d)\.\w+$|^supabase/")


def adapt(plan: BootPlan) -> None:
    source = plan.source.under(plan.directory)
    changed = {}
    for name in source.code(*SCRIPTS):
        text = source.text(name)
        if FONT_IMPORT.search(text):
            text = FONT_IMPORT.sub(lambda found, name=name: _font_stubs(found, name), text)  # type: ignore[misc]
            if (note := "Web fonts were stubbed, because the build has no network.") not in plan.notes:
                plan.notes.append(note)
        if not NOT_APP_CODE.search(name) and not name.endswith("x"):
            text = exposing_variables(plan.in_tree(name), text)
        if text != source.text(name):
            changed[plan.in_tree(name)] = text
    plan.source = plan.source.with_texts(changed)
    plan.routes = [*_app_router(source, plan), *_pages_router(source, plan)]
    plan.build.append(f"node {KIT}/node/next-build.cjs")
    plan.start = "node node_modules/next/dist/bin/next start --port $PORT"
    plan.env.update(NEXT_TELEMETRY_DISABLED="1", TWINPROOF_BUNDLED="1", NODE_ENV="production")
    # Next.js salts the ids of Server Actions with this key. A fixed one gives both trees the same ids.
    plan.env["NEXT_SERVER_ACTIONS_ENCRYPTION_KEY"] = ACTION_KEY


def _font_stubs(found: re.Match[str], file: str) -> str:
    names = [part.split()[-1] for part in found[1].split(",") if part.strip()]
    stub = FONT_STUB.replace("..._", "..._: unknown[]") if file.endswith((".ts", ".tsx")) else FONT_STUB
    return "const " + ", ".join(f"{name} = {stub}" for name in names) + "\n" * found[0].count("\n")


def declaration(text: str, name: str) -> tuple[str, int]:
    """A top-level declaration's text, up to the next export, and its line."""
    start = re.search(rf"(?m)^(export\s+)?((async\s+)?function\s+|const\s+){re.escape(name)}\b", text) if name else None
    if not start:
        return text, 1
    following = re.compile(r"(?m)^export\s|^// @ts-ignore\n;\(globalThis").search(text, start.end())
    # The schema that validates a form is usually declared just above its action.
    code = text[start.start() : following.start() if following else None]
    schemas = (re.search(rf"(?ms)^const {word}\b.*?^\S.*?$", text) for word in set(re.findall(r"\w+Schema\b", code)))
    return "\n".join([code, *sorted(schema[0] for schema in schemas if schema)]), text.count("\n", 0, start.start()) + 1


def url_of(folder: str) -> str:
    parts = [part for part in folder.split("/") if part and not part.startswith(("(", "@"))]
    return "/" + "/".join(re.sub(r"^\[+(?:\.\.\.)?([^\]]+)\]+$", r"{\1}", part) for part in parts)


def _app_router(source: FileSet, plan: BootPlan) -> Iterator[Route]:
    for name in source.named(*SCRIPTS):
        found = re.fullmatch(r"(?:src/)?app((?:/[^/_][^/]*)*)/(route|page)\.\w+", name)
        if not found:
            continue
        text = source.text(name)
        exported = [
            m
            for m in METHODS
            if re.search(
                rf"export\s+(async\s+)?(function|const)\s+{m}\b|\{{[^}}]*\b{m}\b[^}}]*\}}\s*(=|from|;|$)", text
            )
        ]
        for method in ["GET"] if found[2] == "page" else exported:
            code, line = declaration(text, method)
            yield Route(method, url_of(found[1]), code, plan.in_tree(name), line)


def _pages_router(source: FileSet, plan: BootPlan) -> Iterator[Route]:
    for name in source.named(*SCRIPTS):
        found = re.fullmatch(r"(?:src/)?pages((?:/[^/_][^/]*)+)\.\w+", name)
        if not found:
            continue
        text, path = source.text(name), url_of(found[1].removesuffix("/index"))
        named = [method for method in METHODS if re.search(rf"(?:==?|case)\s*[\"']{method}[\"']", text)]
        methods = (
            (named or ["POST" if re.search(r"\.body\b|bodyParser", text) else "GET"]) if "/api/" in name else ["GET"]
        )
        yield from (Route(method, path, text, plan.in_tree(name), 1) for method in methods)
