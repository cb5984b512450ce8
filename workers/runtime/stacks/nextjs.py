"""Next.js: an offline production build, and routes from the file layout and the build's manifest."""

import re
from collections.abc import Iterator
from dataclasses import replace

from app.proof.ports import Route
from workers.runtime.fileset import FileSet
from workers.runtime.runners.base import KIT
from workers.runtime.stacks.file_routes import declaration, exported_methods, methods_tested, url_of
from workers.runtime.stacks.modules import SCRIPTS
from workers.runtime.stacks.plan import BootPlan

ACTION_KEY = "A" * 43 + "="
LANGUAGE = re.compile(r"^/\{(locale|lang|language|lng)\}")
FONT_IMPORT = re.compile(r"""import\s*\{([^}]*)\}\s*from\s*["']@?next/font/google["']""")
FONT_STUB = '(..._) => ({ className: "", variable: "", style: { fontFamily: "sans-serif" } })'
MEDIA_IMPORT = re.compile(r"""\bimport (\w+) from (["'][^"'\n]*\.(?i:png|jpe?g|gif|webp|avif|ico|bmp)["'])""")


def adapt(plan: BootPlan, build_script: str) -> None:
    source = plan.source.under(plan.directory)
    changed = {}
    for name in source.small(*SCRIPTS):
        text = MEDIA_IMPORT.sub(
            r'const \1 = { src: "/" + \2, width: 1, height: 1, blurDataURL: "/" }', source.text(name)
        )
        if FONT_IMPORT.search(text):
            text = FONT_IMPORT.sub(lambda found, name=name: _font_stubs(found, name), text)  # type: ignore[misc]
            if (note := "Web fonts were stubbed, because the build has no network.") not in plan.notes:
                plan.notes.append(note)
        if text != source.text(name):
            changed[plan.in_tree(name)] = text
    plan.source = plan.source.with_texts(changed)
    plan.routes = [*_app_router(source, plan), *_pages_router(source, plan)]
    plan.build.append(f"node {KIT}/node/next-build.cjs" + " --webpack" * ("--webpack" in build_script))
    plan.start = f"node {KIT}/node/next-start.cjs"
    plan.env.update(NEXT_TELEMETRY_DISABLED="1", NEXT_PUBLIC_CLERK_TELEMETRY_DISABLED="1", NODE_ENV="production")
    # Next.js salts the ids of Server Actions with this key. A fixed one gives both trees the same ids.
    plan.env["NEXT_SERVER_ACTIONS_ENCRYPTION_KEY"] = ACTION_KEY


def in_its_own_language(routes: list[Route], source: FileSet) -> list[Route]:
    """Routes under `[locale]`, at the addresses that the default language has."""
    if not any(LANGUAGE.match(route.path) for route in routes):
        return routes
    code = source.joined(source.code(*SCRIPTS))
    default = re.search(r"""(?i)default_?(?:locale|lang\w*)\b[^\n"']*["']([a-z]{2}[\w-]{0,3})["']""", code)
    is_bare = re.search(r"""localePrefix\b[^\n"']*["'](as-needed|never)""", code)
    prefix = "" if is_bare else f"/{default[1] if default else 'en'}"
    return [replace(route, path=LANGUAGE.sub(prefix, route.path) or "/") for route in routes]


def _font_stubs(found: re.Match[str], file: str) -> str:
    names = [part.split()[-1] for part in found[1].split(",") if part.strip()]
    stub = FONT_STUB.replace("..._", "..._: unknown[]") if file.endswith((".ts", ".tsx")) else FONT_STUB
    return "const " + ", ".join(f"{name} = {stub}" for name in names) + "\n" * found[0].count("\n")


def _app_router(source: FileSet, plan: BootPlan) -> Iterator[Route]:
    for name in source.named(*SCRIPTS):
        found = re.fullmatch(r"(?:src/)?app((?:/[^/_][^/]*)*)/(route|page)\.\w+", name)
        if not found:
            continue
        text = source.text(name)
        for method in ["GET"] if found[2] == "page" else exported_methods(text):
            code, line = declaration(text, method)
            yield Route(method, url_of(found[1]), code, plan.in_tree(name), line)


def _pages_router(source: FileSet, plan: BootPlan) -> Iterator[Route]:
    for name in source.named(*SCRIPTS):
        found = re.fullmatch(r"(?:src/)?pages((?:/[^/_][^/]*)+)\.\w+", name)
        if not found:
            continue
        text, path = source.text(name), url_of(found[1].removesuffix("/index"))
        methods = methods_tested(text) if "/api/" in name else ["GET"]
        yield from (Route(method, path, text, plan.in_tree(name), 1) for method in methods)
