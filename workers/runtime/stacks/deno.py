"""Supabase Edge Functions, all in one Deno process, with their URL imports taken from npm."""

import json
import posixpath
import re
import shlex
from collections.abc import Collection

from app.proof.ports import Route
from workers.runtime.fileset import FileSet
from workers.runtime.runners.base import KIT
from workers.runtime.stacks.bundled import exposing_variables
from workers.runtime.stacks.documents import toml_of
from workers.runtime.stacks.modules import IMPORT, SCRIPTS
from workers.runtime.stacks.plan import BootPlan, NodePackages

FUNCTIONS = "supabase/functions"
CONFIG = "supabase/config.toml"
DENO = "^2.5"
SHIMS = f"file://{KIT}/deno"
ON_NPM = re.compile(
    r"(?:npm:/?|jsr:(?=@supabase/)|https://(?:esm\.sh/(?:v\d+/)?|cdn\.skypack\.dev/|esm\.run/|unpkg\.com/"
    r"|cdn\.jsdelivr\.net/npm/))(?P<name>(?:@[\w.-]+/)?[\w.-]+)(?:@(?P<version>[^/?]+))?(?P<path>/[^?]*)?(?:\?.*)?"
)
ELSEWHERE = re.compile(r"(?:https://deno\.land/x/|jsr:@\w+/)(\w+)(?:@v?([^/]+))?(/.*)?")
SAME_ON_NPM = {"zod", "hono", "jose", "stripe", "postgres"}
STANDARD = re.compile(r"https://deno\.land/std(?:@[^/]+)?/(.*)|jsr:@std/([\w-]+)(?:@[^/]+)?(.*)")
STANDARD_PARTS = ("http", "encoding", "crypto", "uuid", "async", "dotenv")
SIGNED = re.compile(r"""(?i)headers\.get\(\s*["'`][\w-]*signature""")
TYPES_AND_POLYFILLS = re.compile(r"\.d\.ts$|deno\.land/x/(xhr|dotenv)")


def plan(tree: FileSet, directory: str, changed: Collection[str] = ()) -> BootPlan | None:
    """`changed` are the files that a diff touches."""
    source = tree.under(directory)
    entries = {
        entry[1]: name
        for name in source.named("index.ts", "index.js", "index.tsx")
        if (entry := re.fullmatch(rf"{FUNCTIONS}/([^/_.][^/]*)/index\.\w+", name))
    }
    if not entries:
        return None
    packages = NodePackages({"": {"dependencies": {"deno": DENO}}})
    flags = "--allow-all --quiet --no-check --no-code-cache --no-config --no-lock --node-modules-dir=manual"
    start = f"deno run {flags} {KIT}/deno/serve.js"
    found = BootPlan(
        "deno", "supabase-edge-functions", directory, "npm", packages, {"@supabase/supabase-js"}, tree, start
    )
    imports = Imports(source, packages.manifests[""]["dependencies"])
    texts = {
        found.in_tree(name): exposing_variables(found.in_tree(name), imports.rewritten(name))
        for name in source.named(*SCRIPTS)
        if name.startswith(FUNCTIONS)
    }
    # Deno looks for bare names in the nearest package.json, which is otherwise the front end's.
    texts[found.in_tree(f"{FUNCTIONS}/package.json")] = json.dumps({"type": "module", **packages.manifests[""]})
    found.source = tree.with_texts(texts)
    found.notes += [f"The import {specifier} has no counterpart on npm." for specifier in sorted(imports.unmapped)]
    settings = _function_settings(source)
    if CONFIG not in source or (changed and found.in_tree(CONFIG) not in changed):
        # The setting can also be made as a function is deployed, and no provider's webhook carries a token.
        hooks = [name for name, file in entries.items() if "webhook" in name or SIGNED.search(source.text(file))]
        for name in (name for name in hooks if "verify_jwt" not in settings.get(name, {})):
            settings[name] = {"verify_jwt": False}
            found.notes.append(f"No config.toml sets verify_jwt for {name}, so it was taken to need no token.")
            # So that a tree which is kept running is not reused for a diff that changes the setting.
            found.start += f" {shlex.quote(name)}" * (CONFIG in source)
    served = {
        name: {"file": f"{found.workdir}/{file}", "verifyJwt": settings.get(name, {}).get("verify_jwt", True)}
        for name, file in entries.items()
    }
    found.env.update(TWINPROOF_FUNCTIONS=json.dumps(served), TWINPROOF_BUNDLED="1", DENO_NO_UPDATE_CHECK="1")
    for name, file in entries.items():
        text = source.text(file)
        methods = ["POST", *(["GET"] if re.search(r"==\s*[\"']GET|searchParams", text) else [])]
        found.routes += [Route(method, f"/functions/v1/{name}", text, found.in_tree(file), 1) for method in methods]
    return found


def _function_settings(source: FileSet) -> dict[str, dict[str, object]]:
    functions = toml_of(source, CONFIG).table("functions")
    return {name: functions.table(name).values for name in functions.values}


class Imports:
    def __init__(self, source: FileSet, dependencies: dict[str, str]) -> None:
        self.source, self.dependencies = source, dependencies
        self.unmapped: set[str] = set()

    def rewritten(self, file: str) -> str:
        def replace(found: re.Match[str]) -> str:
            return f"{found[1]}{found[2]}{self._local(self._mapped(found[3], file))}{found[2]}"

        return IMPORT.sub(replace, self.source.text(file))

    def _mapped(self, specifier: str, file: str) -> str:
        """Through the nearest import map. Shared code uses that of any function."""
        maps = [name for name in self.source.named("deno.json", "deno.jsonc", "import_map.json") if FUNCTIONS in name]
        for name in sorted(maps, key=lambda name: (not file.startswith(posixpath.dirname(name) + "/"), -len(name))):
            for key, target in re.findall(r'"([^"]+)"\s*:\s*"((?:npm:|jsr:|https:|\.)[^"]*)"', self.source.text(name)):
                if specifier == key or specifier.startswith(key.rstrip("/") + "/"):
                    target += specifier[len(key) :]
                    if not target.startswith("."):
                        return target
                    path = posixpath.join(posixpath.dirname(name), target)
                    return f"./{posixpath.relpath(path, posixpath.dirname(file))}"
        return specifier

    def _local(self, specifier: str) -> str:
        if not specifier.startswith(("npm:", "jsr:", "http:", "https:")):
            return specifier
        if TYPES_AND_POLYFILLS.search(specifier):
            return f"{SHIMS}/nothing.js"
        if standard := STANDARD.fullmatch(specifier):
            path = (standard[1] or standard[2] + standard[3]).removesuffix(".ts")
            if path.startswith("node/"):
                return f"node:{path.removeprefix('node/')}"
            if path.partition("/")[0] in STANDARD_PARTS:
                return f"{SHIMS}/{'hex' if path == 'encoding/hex' else 'std'}.js"
        elif package := ON_NPM.fullmatch(specifier):
            return self._installed(package["name"], package["version"], (package["path"] or "").removesuffix("/+esm"))
        elif (other := ELSEWHERE.fullmatch(specifier)) and other[1] in SAME_ON_NPM:
            return self._installed(other[1], other[2], re.sub(r"/(mod|index)\.[jt]s$", "", other[3] or ""))
        self.unmapped.add(specifier)
        # Deno names the file that it can't find, so the server can tell this from a fault of the app's.
        return f"file:///twinproof-lacks/{specifier.removeprefix('https://')}"

    def _installed(self, name: str, version: str | None, path: str) -> str:
        """Functions often name different versions of one package, so later ones are installed under an alias."""
        version = version or "*"
        if self.dependencies.setdefault(name, version) == version:
            return name + path
        alias = re.sub(r"[^a-z0-9]+", "-", f"{name}-{version}".lower()).strip("-") + "-alias"
        self.dependencies[alias] = f"npm:{name}@{version}"
        return alias + path
