"""SvelteKit, Nuxt, Astro, React Router and Remix: a production build for Node, whatever host the app is made for."""

import json
import posixpath
import re
from collections.abc import Callable, Iterator
from typing import Any

from app.proof.ports import Route
from workers.runtime.fileset import FileSet
from workers.runtime.runners.base import KIT
from workers.runtime.stacks.file_routes import METHODS, declaration, exported_methods, url_of
from workers.runtime.stacks.front_end import STYLES
from workers.runtime.stacks.modules import SCRIPTS
from workers.runtime.stacks.plan import BootPlan, NodePackages

NOTE = "Only the server's code was built: pages or their styles were left blank, and no type was checked."
SERVE = f"node {KIT}/node/serve-build.mjs"
LISTED_ROUTES = ".generated/routes.json"
PRERENDER = re.compile(r"""(export\s+const\s+prerender\b[^=\n]*=\s*)(true|["']auto["'])""")
STATIC_VARIABLES = re.compile(r"""import\s*\{([^}]*)\}\s*from\s*["']\$env/static/private["']""")
BUILD_VARIABLE = re.compile(r"import\.meta\.env\.(?!PUBLIC_|MODE\b|PROD\b|DEV\b|SSR\b|SITE\b|BASE_URL\b)(?=[A-Z])")
NODE_ADAPTERS = {"3": "^6", "4": "^8", "5": "^9", "6": "^10"}
"""The version of @astrojs/node for each of Astro."""


def adapt(plan: BootPlan, packages: NodePackages, *, lean: bool) -> bool:
    """False for a site with no code for a server."""
    source = plan.source.under(plan.directory)
    changed = ADAPTERS[plan.framework](plan, source, packages)
    if changed is None:
        return False
    pages = source.named("+page.svelte", "+layout.svelte", "+error.svelte") if lean else []
    pages += [name for name in source.named(".vue") if lean and plan.framework == "nuxt"]
    pages += source.named(*STYLES) if lean else []
    changed |= {name: "<template><div /></template>" if name.endswith(".vue") else "" for name in pages}
    plan.source = plan.source.with_texts({plan.in_tree(name): text for name, text in changed.items()})
    plan.env["NODE_ENV"] = "production"
    plan.lean = bool(pages)
    plan.notes += [NOTE] if pages else []
    return True


def _sveltekit(plan: BootPlan, source: FileSet, packages: NodePackages) -> dict[str, str] | None:
    if not (routes := list(_sveltekit_routes(plan, source))):
        return None
    plan.routes, plan.start = routes, f"{SERVE} sveltekit"
    plan.build.append("svelte-kit sync && vite build --sourcemap --minify false && rm -rf .svelte-kit/output/client")

    def at_run_time(found: re.Match[str]) -> str:
        return f"const {{{found[1].replace(' as ', ': ')}}} = process.env"

    changed = _rewritten(source, SCRIPTS, lambda text: STATIC_VARIABLES.sub(at_run_time, text))
    # The build refuses a public variable that has no value. The environment wins over this file.
    public = set(re.findall(r"\bPUBLIC_\w+", source.joined(source.code(*SCRIPTS, ".svelte"))))
    changed[".env"] = "".join(f"{name}=\n" for name in sorted(public)) + source.text(".env")
    no_adapter = "{ ...own, kit: { ...own.kit, adapter: undefined, prerender: { entries: [] } } }"
    return changed | _wrapped(source, "svelte.config", no_adapter)


def _sveltekit_routes(plan: BootPlan, source: FileSet) -> Iterator[Route]:
    for name in source.named(*SCRIPTS):
        if not (found := re.fullmatch(r"src/routes(.*)/\+(server|page\.server)\.\w+", name)):
            continue
        text, path, file = source.text(name), url_of(found[1]), plan.in_tree(name)
        if found[2] == "server":
            yield from _endpoints(text, path, file)
            continue
        code, line = declaration(text, "load")
        yield Route("GET", path, code, file, line)
        code, line = declaration(text, "actions")
        starts = list(re.finditer(r"(?m)^(?:\t| {2}| {4})(?:async )?(\w+)\s*(?::\s*async\b|:\s*\(|\(\s*[{\w])", code))
        starts = [start for start in starts if start[1] not in ("if", "for", "while", "switch")]
        starts = [start for start in starts if start.start(1) - start.start() <= starts[0].start(1) - starts[0].start()]
        for start, following in zip(starts, [*starts[1:], None], strict=False) if "const actions" in code else ():
            own = code[start.start() : following.start() if following else None]
            named = "" if start[1] == "default" else start[1]
            at = line + code.count("\n", 0, start.start())
            fields = {"$action": start[1]}
            yield Route("POST", path, own, file, at, body_type="form", fixed_fields=fields, action=named)


def _nuxt(plan: BootPlan, source: FileSet, packages: NodePackages) -> dict[str, str] | None:
    for name in source.named(*SCRIPTS):
        if found := re.fullmatch(
            r"(?:src/)?server(?:(/api/.*?)|/routes(/.*?))(?:\.(get|post|put|patch|delete))?\.\w+", name
        ):
            text, path = source.text(name), url_of((found[1] or found[2]).removesuffix("/index"))
            method = found[3] or ("post" if re.search(r"\bread(Raw|Validated)?(Body|FormData)", text) else "get")
            plan.routes.append(Route(method.upper(), path, text, plan.in_tree(name), 1))
    if not plan.routes:
        return None
    plan.start = "node .output/server/index.mjs"
    # The server finds its packages in node_modules, so the build need not copy them.
    plan.build.append("nuxt build && rm -rf .nuxt .output/public/_nuxt")
    plan.env.update(NITRO_PRESET="node-server", NUXT_TELEMETRY_DISABLED="1")
    externals = r"{ trace: false, inline: [...(own.nitro?.externals?.inline ?? []), /^\/app\/(?!.*node_modules)/] }"
    nitro = f"preset: 'node-server', sourceMap: true, minify: false, externals: {externals}"
    settings = f"nitro: {{ ...own.nitro, {nitro}, prerender: {{ ignore: ['/'] }} }}, sourcemap: {{ server: true }}"
    return _wrapped(source, "nuxt.config", f"{{ ...own, {settings}, typescript: {{ typeCheck: false }} }}")


def _astro(plan: BootPlan, source: FileSet, packages: NodePackages) -> dict[str, str] | None:
    pages = []
    for name in source.named(*SCRIPTS, ".astro"):
        if found := re.fullmatch(r"src/pages((?:/[^/_][^/]*)+)\.\w+", name):
            text, path, file = source.text(name), url_of(found[1].removesuffix("/index")), plan.in_tree(name)
            plan.routes += _endpoints(text, path, file)
            pages += [Route("GET", path, text, file, 1)] if name.endswith(".astro") else []
    if all(route.method == "GET" for route in plan.routes):
        plan.routes = []
        return None
    plan.routes += pages
    plan.start = "node dist/server/entry.mjs"
    plan.build.append("astro build && rm -rf dist/client/_astro")
    plan.env.update(ASTRO_TELEMETRY_DISABLED="1", HOST="127.0.0.1")
    major = re.search(r"\d+", packages.wanted["astro"])
    packages.add("@astrojs/node", NODE_ADAPTERS.get(major[0] if major else "", "*"))
    changed = _rewritten(source, (*SCRIPTS, ".astro"), lambda text: BUILD_VARIABLE.sub("process.env.", text))
    vite = "vite: { ...own.vite, build: { ...own.vite?.build, sourcemap: true, minify: false } }"
    settings = f"{{ ...own, output: 'server', adapter: node({{ mode: 'standalone' }}), {vite} }}"
    return changed | _wrapped(source, "astro.config", settings, 'import node from "@astrojs/node";')


def _react_router(plan: BootPlan, source: FileSet, packages: NodePackages) -> dict[str, str] | None:
    if not re.search(r"export (async )?(function|const) (action|loader)\b", source.joined(source.code(*SCRIPTS))):
        return None
    flags = "--sourcemapServer --minify false"
    if plan.framework == "react-router":
        program, build = "react-router", f"build {flags}"
    else:
        has_vite = any(name.startswith("vite.config.") for name in source.files)
        program, build = "remix", f"vite:build {flags}" if has_vite else "build --sourcemap"
    plan.build += [f"{program} {build}", f"rm -rf build/client && {program} routes --json > /app/{LISTED_ROUTES}"]
    plan.start = f"{SERVE} {plan.framework}"
    return _wrapped(source, "react-router.config", "{ ...own, presets: [], prerender: false }")


def listed_routes(plan: BootPlan, built: FileSet) -> Iterator[Route]:
    """Those that React Router or Remix gave when asked in the build."""

    def within(listed: Any, prefix: str) -> Iterator[Route]:
        for entry in listed:
            path = posixpath.join(prefix, re.sub(r":(\w+)\??", r"{\1}", entry.get("path", ""))).rstrip("/")
            file = plan.in_tree(f"app/{entry['file']}")
            for method, name in (("GET", "loader"), ("POST", "action")):
                if re.search(rf"export (async )?(function|const) {name}\b", text := plan.source.text(file)):
                    code, line = declaration(text, name)
                    yield Route(method, path.replace("*", "{rest}") or "/", code, file, line)
            yield from within(entry.get("children", ()), path or "/")

    listing = re.search(r"(?ms)^\[.*^\]", built.text(LISTED_ROUTES))
    return within(json.loads(listing[0]) if listing else (), "/")


def _endpoints(text: str, path: str, file: str) -> Iterator[Route]:
    for method in exported_methods(text) or (METHODS[:2] if re.search(r"export .*\b(ALL|fallback)\b", text) else ()):
        code, line = declaration(text, method)
        yield Route(method, path, code, file, line)


def _rewritten(source: FileSet, endings: tuple[str, ...], change: Callable[[str], str]) -> dict[str, str]:
    """Nothing is prerendered, and no secret is built in, so that one build serves every run."""
    texts = {name: source.text(name) for name in source.small(*endings)}
    changed = {name: PRERENDER.sub(r"\1false", change(text)) for name, text in texts.items()}
    return {name: text for name, text in changed.items() if text != texts[name]}


def _wrapped(source: FileSet, stem: str, settings: str, imports: str = "") -> dict[str, str]:
    """The settings file, replaced by one that exports `settings`. There, `own` is what the app's exports."""
    name = next((f"{stem}{ending}" for ending in SCRIPTS if f"{stem}{ending}" in source), None)
    if not name:
        return {}
    wrapper = f'import own from "./own.{name}";\n{imports}\nexport default {settings};\n'
    return {f"own.{name}": source.text(name), name: wrapper}


ADAPTERS: dict[str, Callable[[BootPlan, FileSet, NodePackages], dict[str, str] | None]] = {
    "sveltekit": _sveltekit,
    "nuxt": _nuxt,
    "astro": _astro,
    "react-router": _react_router,
    "remix": _react_router,
}
