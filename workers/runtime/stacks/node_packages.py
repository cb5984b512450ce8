"""What a Node project's own package manager is given: manifests without scripts, and the lock file as it is."""

import json
import posixpath
import re
from contextlib import suppress
from typing import Any

import yaml

from app import plain_yaml
from app.proof.ports import CannotRun
from workers.runtime.fileset import FileSet
from workers.runtime.stacks import commands
from workers.runtime.stacks.documents import json_of
from workers.runtime.stacks.modules import PACKAGE, SCRIPTS, packages_in
from workers.runtime.stacks.plan import TABLES, NodePackages

LOCKS = {
    "pnpm-lock.yaml": "pnpm",
    "package-lock.json": "npm",
    "npm-shrinkwrap.json": "npm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
}
PNPM_WORKSPACE = "pnpm-workspace.yaml"
MANIFEST_KEYS = (
    *("name", "version", "peerDependencies", "peerDependenciesMeta"),
    *("overrides", "resolutions", "catalog", "catalogs", "patchedDependencies"),
)
PNPM_KEYS = ("catalog", "catalogs", "overrides", "packageExtensions", "patchedDependencies")
"""Any other setting could name a registry, or code to run."""
BUILT_IN = {
    *("assert", "async_hooks", "buffer", "child_process", "cluster", "console", "constants", "crypto", "dgram"),
    *("diagnostics_channel", "dns", "events", "fs", "http", "http2", "https", "module", "net", "os", "path"),
    *("perf_hooks", "process", "punycode", "querystring", "readline", "stream", "string_decoder", "timers", "tls"),
    *("tty", "url", "util", "v8", "vm", "worker_threads", "zlib"),
}
NOT_FOR_RUNNING = re.compile(
    r"eslint|prettier|^(husky|lint-staged|nodemon|cypress|supabase|vercel|wrangler|netlify-cli|turbo|storybook)$"
    r"|^@(storybook|playwright|biomejs|testing-library|vitest|commitlint)/|^(jest|ts-jest|vitest|playwright|mocha)$"
    r"|^(fsevents|shadcn|shadcn-ui|react-email|firebase-tools|supertest|@nestjs/testing)$"
)
TOOL_SETTINGS = re.compile(r"(eslint|prettier|jest|vitest|playwright|cypress|commitlint)\.(config|setup)\.")


def manifest_of(source: FileSet, name: str = "package.json") -> dict[str, Any]:
    manifest = json_of(source, name)
    if not isinstance(manifest, dict) or not all(_is_table(manifest.get(key, {})) for key in (*TABLES, "scripts")):
        raise CannotRun(cause=f"{name} is not a package manifest.", next_step="Give its tables names and strings.")
    return manifest


def read(tree: FileSet, directory: str, *, dev: bool) -> tuple[NodePackages, str, dict[str, str]]:
    """The packages, the tool that manages them, and the folder of each package of the project's that the app uses."""
    source = tree.under(directory)
    imported = packages_in(source.joined(name for name in source.code(*SCRIPTS) if not TOOL_SETTINGS.search(name)))
    imported |= packages_in(source.joined(source.code(".css")).replace("@import", "import"))
    if "package.json" not in source:
        return NodePackages({"": {"dependencies": dict.fromkeys(sorted(imported - BUILT_IN), "*")}}), "imports", {}
    root = _workspace_root(tree, directory)
    packages = NodePackages({}, directory if root is None else root)
    local = _add_manifests(packages, tree, directory, in_workspace=root is not None)
    if lacking := sorted(imported & _of_its_workspace(manifest_of(source)) - local.keys()):
        raise CannotRun(
            cause=f"The app imports {lacking[0]}, a package of its workspace that is outside the given folder.",
            next_step="Give the workspace's root as the path.",
            app_at_fault=False,
        )
    if not dev:
        packages.drop(name for name in packages.wanted if NOT_FOR_RUNNING.search(name) and name not in imported)
    manager = _add_tool(packages, tree.under(packages.root))
    _keep_optional_peers(packages)
    return packages, manager, local


def _keep_optional_peers(packages: NodePackages) -> None:
    """npm 11 prunes them from a lock file that an older npm installs whole."""
    with suppress(KeyError, ValueError, TypeError, AttributeError):
        locked = json.loads(packages.lock["package-lock.json"])["packages"]
        for name in packages.wanted:
            for peer in locked.get(f"node_modules/{name}", {}).get("peerDependencies", ()):
                entry = locked.get(f"node_modules/{peer}", {})
                is_plain = PACKAGE.fullmatch(peer) and re.fullmatch(r"\d[\w.+-]*", entry.get("version", ""))
                if is_plain and entry.get("optional") and entry.get("peer") and not NOT_FOR_RUNNING.search(peer):
                    packages.add(peer, entry["version"])


def _of_its_workspace(manifest: dict[str, Any]) -> set[str]:
    """npm, Yarn 1 and Bun take any version of a sibling, which is in the same scope."""
    scope = f"{str(manifest.get('name')).partition('/')[0]}/"
    listed = manifest.get("dependencies", {}).items()
    return {name for name, at in listed if at.startswith("workspace:") or (at == "*" and name.startswith(scope))}


def _is_table(table: object) -> bool:
    return isinstance(table, dict) and all(isinstance(value, str) and "\0" not in value for value in table.values())


def _workspace_root(tree: FileSet, directory: str) -> str | None:
    """A lock file of its own makes an app independent of a workspace around it."""
    folder = directory
    while True:
        if posixpath.join(folder, PNPM_WORKSPACE) in tree:
            return folder
        if '"workspaces"' in tree.text(posixpath.join(folder, "package.json")):
            return folder
        if not folder or any(posixpath.join(folder, lock) in tree for lock in LOCKS):
            return None
        folder = posixpath.dirname(folder)


def _add_manifests(packages: NodePackages, tree: FileSet, directory: str, *, in_workspace: bool) -> dict[str, str]:
    """The app's, the root's, and those of the project's packages that they name. A front end's is none of them."""
    names = ((name, re.search(r'"name":\s*"([^"]+)"', tree.text(name))) for name in tree.code("/package.json"))
    own = {found[1]: posixpath.dirname(name) for name, found in names if found and PACKAGE.fullmatch(found[1])}
    local: dict[str, str] = {}
    folders = list(dict.fromkeys([directory, packages.root]))
    for folder in folders:
        whole = manifest_of(tree, posixpath.join(folder, "package.json"))
        kept = {key: whole[key] for key in (*MANIFEST_KEYS, *TABLES) if key in whole}
        for table in (kept[key] for key in TABLES if key in kept):
            for name, version in list(table.items()):
                by_path = version.startswith(("file:", "link:", "workspace:.", "./", "../"))
                path = posixpath.normpath(posixpath.join(folder, version.rpartition(":")[2]))
                if by_path or version.startswith("workspace:") or (name in own and (in_workspace or version == "*")):
                    target = path if by_path else own.get(name, "")
                    if f"{target}/package.json" in tree and PACKAGE.fullmatch(name):
                        local[name] = target
                        folders += [] if target in folders else [target]
                    if name not in local or by_path or not in_workspace:
                        del table[name]
                        packages.links.update({name: target} if name in local else {})
        place = posixpath.relpath(folder or ".", packages.root or ".")
        if folder in (directory, packages.root) or (in_workspace and not place.startswith("..")):
            packages.manifests["" if place == "." else place] = kept
        else:
            for name, version in kept.get("dependencies", {}).items():
                packages.add(name, version)
    return local


def _add_tool(packages: NodePackages, root: FileSet) -> str:
    whole, own = manifest_of(root), packages.manifests[""]
    declared = re.match(r"(npm|pnpm|yarn|bun)@(\d{1,3})\.", str(whole.get("packageManager")))
    locks = [name for name in LOCKS if name in root]
    managers = [LOCKS[lock] for lock in locks] or ["pnpm" if PNPM_WORKSPACE in root else "npm"]
    # Corepack writes the field by itself, also in a project that another manager has locked.
    declared = None if declared and locks and declared[1] not in managers else declared
    deployed = re.findall(r"\b(npm|pnpm|yarn|bun) (?:ci|install|i|run build|build)\b", commands.deployment(root))
    manager = declared[1] if declared else next((name for name in deployed if name in managers), managers[0])
    lock = next((name for name in locks if LOCKS[name] == manager), "")
    packages.lock = (
        {lock: root.files[lock].content if lock == "bun.lockb" else f"{root.text(lock).rstrip()}\n".encode()}
        if lock
        else {}
    )
    major = int(declared[2]) if declared else 0
    if manager == "pnpm":
        written = re.match(r"lockfileVersion: *['\"]?([56])\.", root.text(lock))
        # Later versions ask for a newer Node.js, and read the same lock file.
        packages.tool = f"pnpm@{int(written[1]) + 2 if written else 9 if major == 9 else 10}"
        settings = whole.get("pnpm")
        own["pnpm"] = {key: settings[key] for key in PNPM_KEYS if key in settings} if isinstance(settings, dict) else {}
    elif manager == "yarn":
        packages.tool = "@yarnpkg/cli-dist@4" if major > 1 or "__metadata" in root.text(lock) else "yarn@1"
    elif manager == "bun":
        packages.tool = "bun@1"
    members = [folder for folder in packages.manifests if folder]
    if manager == "pnpm" and PNPM_WORKSPACE in root:
        packages.files[PNPM_WORKSPACE] = yaml.safe_dump({**_pnpm_settings(root), "packages": [".", *members]})
    elif members:
        catalogues = whole["workspaces"] if isinstance(whole.get("workspaces"), dict) else {}
        own.update({key: catalogues[key] for key in ("catalog", "catalogs") if key in catalogues})
        own.update(private=True, workspaces=members)
    if manager != "npm":
        packages.files.update({name: root.text(name) for name in root.named(".patch") if "patches/" in name})
    return manager


def _pnpm_settings(root: FileSet) -> dict[str, Any]:
    text = root.text(PNPM_WORKSPACE)
    try:
        settings = plain_yaml.load(text, plain_yaml.TextLoader)
    except yaml.YAMLError as error:
        line, problem = plain_yaml.explain(text, error)
        raise CannotRun(cause=f"{PNPM_WORKSPACE}, line {line}: {problem}.", next_step="Correct that line.") from error
    return {key: settings[key] for key in PNPM_KEYS if key in settings} if isinstance(settings, dict) else {}
