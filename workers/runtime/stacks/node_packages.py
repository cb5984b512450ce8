"""What a Node project depends on, in the form that npm installs whichever tool wrote its lock file."""

import json
import posixpath
import re
from typing import Any

import yaml

from app import plain_yaml
from app.proof.ports import CannotRun
from app.text import slip
from workers.runtime.fileset import FileSet
from workers.runtime.stacks.documents import json_of
from workers.runtime.stacks.plan import NodePackages

SCRIPTS = (".js", ".mjs", ".cjs", ".ts", ".mts", ".cts", ".jsx", ".tsx")
LOCKS = {
    "package-lock.json": "npm",
    "npm-shrinkwrap.json": "npm",
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
}
BUILT_IN = {
    *("assert", "async_hooks", "buffer", "child_process", "cluster", "console", "constants", "crypto", "dgram"),
    *("diagnostics_channel", "dns", "events", "fs", "http", "http2", "https", "module", "net", "os", "path"),
    *("perf_hooks", "process", "punycode", "querystring", "readline", "stream", "string_decoder", "timers", "tls"),
    *("tty", "url", "util", "v8", "vm", "worker_threads", "zlib"),
}
IMPORT = re.compile(r"""(\bfrom\s*|\bimport\s*\(?\s*|\brequire\(\s*)(["'])([^"'\s]+)\2""")
PACKAGE = re.compile(r"(@[\w.-]+/)?[a-z0-9][\w.-]*(?=/|$)")
NOT_FOR_RUNNING = re.compile(
    r"eslint|prettier|^(husky|lint-staged|nodemon|cypress|supabase|vercel|wrangler|netlify-cli|turbo|storybook)$"
    r"|^@(storybook|playwright|biomejs|testing-library|vitest)/|^(jest|ts-jest|vitest|playwright|mocha)$"
)


def manifest_of(source: FileSet, name: str = "package.json") -> dict[str, Any]:
    manifest = json_of(source, name)
    tables = ("dependencies", "devDependencies", "optionalDependencies", "scripts")
    if not isinstance(manifest, dict) or not all(_is_table(manifest.get(table, {})) for table in tables):
        raise CannotRun(cause=f"{name} is not a package manifest.", next_step="Give its tables names and strings.")
    return manifest


def read(tree: FileSet, directory: str, *, dev: bool) -> tuple[NodePackages, str, list[str]]:
    """The packages, the tool that manages them, and notes."""
    source = tree.under(directory)
    if "package.json" not in source:
        note = "The app has no package.json, so the latest versions of what it imports were installed."
        return NodePackages({"dependencies": dict.fromkeys(_imported(source), "*")}), "imports", [note]
    manifest = manifest_of(source)
    wanted, links = _with_local_packages(tree, directory, manifest)
    wanted = {name: version for name, version in wanted.items() if dev or not NOT_FOR_RUNNING.search(name)}
    packages = NodePackages({"dependencies": wanted}, links=links)
    if overrides := manifest.get("overrides"):
        packages.manifest["overrides"] = overrides

    places = ((folder, name) for folder in dict.fromkeys((directory, "")) for name in LOCKS)
    folder, lock = next((place for place in places if posixpath.join(*place) in tree), ("", ""))
    text, notes = tree.text(posixpath.join(folder, lock)), []
    try:
        if LOCKS.get(lock) == "npm" and folder == directory and not links:
            packages.lock["package-lock.json"] = _without_addresses(text)
        elif lock == "yarn.lock" and "__metadata" not in text:
            packages.lock[lock] = re.sub(r'(?m)^  resolved "https?://[^"\n]*/-/.*\n?', "", text)
        elif lock:
            pins = _pins(lock, text, posixpath.relpath(directory or ".", folder or "."), wanted)
            wanted.update(pins)
            kept = "the direct dependencies have its versions, and the rest were resolved afresh"
            notes.append(f"Installed with npm, not from {lock}: {kept if pins else 'versions were resolved afresh'}.")
    except (ValueError, RecursionError, yaml.YAMLError) as error:
        notes.append(f"{lock} can't be read, so versions were resolved afresh: {_problem(text, error)}")
    wanted.update({name: "*" for name, version in wanted.items() if version.startswith("catalog:")})
    return packages, LOCKS.get(lock, "npm"), notes


def _is_table(table: object) -> bool:
    return isinstance(table, dict) and all(isinstance(value, str) and "\0" not in value for value in table.values())


def _without_addresses(lock: str) -> str:
    """Download addresses would name the registry of whoever wrote the lock."""

    def kept(entry: dict[str, Any]) -> dict[str, Any]:
        if re.match(r"https?://.*/-/", str(entry.get("resolved"))):
            del entry["resolved"]
        return entry

    return json.dumps(json.loads(lock, object_hook=kept))


def _problem(lock: str, error: Exception) -> str:
    if isinstance(error, yaml.YAMLError):
        line, problem = plain_yaml.explain(lock, error)
        return f"line {line}: {problem}. {slip(lock, line, indented=True)}".strip()
    if isinstance(error, json.JSONDecodeError):
        return f"line {error.lineno}: {error.msg}. {slip(lock, error.lineno)}".strip()
    return "it holds a value that is too deep or too long."


def _imported(source: FileSet) -> list[str]:
    found = (PACKAGE.match(match[3]) for match in IMPORT.finditer(source.joined(source.code(*SCRIPTS))))
    return sorted({match[0] for match in found if match} - BUILT_IN)


def _with_local_packages(
    tree: FileSet, directory: str, manifest: dict[str, Any]
) -> tuple[dict[str, str], dict[str, str]]:
    """A workspace's own packages become links, and their dependencies become the app's."""
    others = (name for name in tree.code("/package.json") if posixpath.dirname(name) != directory)
    local = {found[1]: name for name in others if (found := re.search(r'"name":\s*"([^"]+)"', tree.text(name)))}
    wanted: dict[str, str] = {}
    links: dict[str, str] = {}
    tables = [manifest.get(table, {}) for table in ("dependencies", "optionalDependencies", "devDependencies")]
    for table in tables:
        for name, version in table.items():
            if not (version.startswith(("workspace:", "file:", "link:")) or (version == "*" and name in local)):
                wanted.setdefault(name, version)
            elif name in local and name not in links and PACKAGE.fullmatch(name):
                links[name] = f"/app/{posixpath.dirname(local[name])}"
                tables.append(manifest_of(tree, local[name]).get("dependencies", {}))
    wanted.pop("fsevents", None)
    return wanted, links


def _pins(lock: str, text: str, importer: str, wanted: dict[str, str]) -> dict[str, str]:
    """The locked version of each dependency whose range is still the one that was locked."""
    try:
        locked = {} if lock == "bun.lockb" else _locked_versions(lock, text, importer)
    except (AttributeError, KeyError, TypeError, IndexError):
        return {}
    found = {
        name: re.match(r"\d+\.\d+\.\d+[\w.+-]*", str(locked.get((name, wish), ""))) for name, wish in wanted.items()
    }
    return {name: version[0] for name, version in found.items() if version and not wanted[name].startswith("npm:")}


def _locked_versions(lock: str, text: str, importer: str) -> dict[tuple[str, str], str]:
    def ranges(project: dict[str, Any]) -> Any:
        return {**project.get("devDependencies", {}), **project.get("dependencies", {})}.items()

    if lock == "pnpm-lock.yaml":
        document = plain_yaml.load(re.split(r"(?m)^packages:", text)[0], plain_yaml.TextLoader)
        project = document.get("importers", {}).get(importer, document)
        return {(name, entry["specifier"]): entry["version"] for name, entry in ranges(project)}
    if lock == "yarn.lock":
        entries = plain_yaml.load(text, plain_yaml.TextLoader).items()
        wishes = ((wish.partition("@npm:"), entry) for key, entry in entries for wish in key.split(", "))
        return {(name, wish): entry["version"] for (name, _, wish), entry in wishes}
    document = json.loads(re.sub(r",(\s*[}\]])", r"\1", text))
    importer, packages = importer.strip("."), document["packages"]
    if lock == "bun.lock":
        project = document["workspaces"][importer]
        return {
            (name, wish): packages[name][0].rpartition("@")[2] for name, wish in ranges(project) if name in packages
        }
    return {
        (name, wish): packages.get(f"{importer}/node_modules/{name}", packages.get(f"node_modules/{name}", {})).get(
            "version"
        )
        for name, wish in ranges(packages[importer])
    }
