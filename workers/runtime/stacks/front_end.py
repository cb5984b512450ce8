"""Leaves an app's front end out of its build: client components, static pages, styles and their packages."""

import posixpath
import re

from workers.runtime.fileset import FileSet
from workers.runtime.stacks.modules import SCRIPTS, Modules, directive, packages_in
from workers.runtime.stacks.plan import BootPlan, NodePackages

NOTE = "Only the server's code was built: client components, static pages and styles were not, and no type was checked."
STYLES = (".css", ".scss", ".sass")
STYLING = re.compile(r"(^|/)((postcss|tailwind)\.config\.\w+|\.postcssrc[.\w]*)$")
FOR_BROWSERS = re.compile(
    r"tailwind|postcss|autoprefixer|radix-ui|^@types/(?!node$|react$|react-dom$)|^tw-|^(daisyui|sharp)$"
)
"""Left out where the server imports them nowhere, even if nothing else does."""
ALWAYS = {"next", "react", "react-dom", "@prisma/client"}
ENTRY = re.compile(
    r"(src/)?(app/(.*/)?(?P<kind>route|page|layout|template|loading|error|global-error|not-found|default)"
    r"|pages/.*|middleware|proxy|instrumentation)\.\w+"
)
DECORATION = re.compile(r"(src/)?app/(.*/)?((opengraph|twitter)-image|(apple-)?icon|favicon|sitemap|robots)\d?\.\w+")
ACTS = re.compile(r"\b(await|async|process\.env|redirect\(|notFound\(|use\()")
FRONT_MATTER = re.compile(r"(?s)---\n.*?\n---\n")
BLANK = "function Blank({ children }) { return children ?? null; }"


def leave_out(plan: BootPlan, packages: NodePackages) -> None:
    tree, local = plan.source, plan.local
    modules = Modules(tree, plan.directory, local)
    names = {plan.in_tree(name): name for name in tree.under(plan.directory).files}
    entries = {name: found["kind"] for name, own in names.items() if name in tree and (found := ENTRY.fullmatch(own))}
    folders = tuple(f"{folder}/".lstrip("/") for folder in plan.folders())
    scripts = [name for name in tree.small(*SCRIPTS) if name.startswith(folders)]
    actions = {name for name in scripts if directive(tree.text(name)) == "server"}
    handlers = [name for name, kind in entries.items() if kind in ("route", None)]
    # A handler can render a client component only as a reference. The Pages Router has no such components.
    shared = modules.reached([*handlers, *actions])
    clients = {name for name in scripts if directive(tree.text(name)) == "client" and name not in shared}
    clients -= {name for name in clients if re.search(r"export\s*\*", tree.text(name))}

    def is_static(page: str) -> bool:
        rendered = modules.reached([page], clients) - clients
        return not (rendered & shared or ACTS.search(tree.joined(name for name in rendered if name in scripts)))

    pages = {name for name, kind in entries.items() if kind == "page" and name in scripts} - clients
    blanked = clients | set(filter(is_static, pages))
    unwanted = {name for name, own in names.items() if STYLING.search(own) or DECORATION.fullmatch(own)}
    served = modules.reached([*entries, *actions], blanked) - blanked
    left_out = (modules.reached([*blanked, *unwanted]) | blanked) - served
    texts = dict.fromkeys(tree.named(*STYLES), "")
    articles = ((name, FRONT_MATTER.match(tree.text(name))) for name in tree.small(".mdx"))
    texts |= {name: found[0] for name, found in articles if found and "\nexport " not in tree.text(name)}
    for name in blanked:
        used = sorted(modules.reached([name], actions) & actions)
        texts[name] = _blank(name, tree.text(name), used, client=name in clients)
    plan.source = tree.without(unwanted - served).with_texts(texts)
    packages.drop(_unused(tree, scripts, left_out, packages) - local.keys() - packages.added.keys())
    plan.lean = True
    plan.notes.append(NOTE)


def leave_out_packages(plan: BootPlan, packages: NodePackages) -> None:
    """For a server that shares its package.json with a front end: those that only components import."""
    tree = plan.source
    scripts = tree.small(*SCRIPTS)
    plain = [name for name in scripts if not name.endswith("x") and "tailwind.config" not in name]
    served = Modules(tree, plan.directory, plan.local).reached(plain)
    served -= {name for name in scripts if directive(tree.text(name)) == "client"}
    unused = _unused(tree, scripts, set(scripts) - served, packages) - plan.local.keys() - packages.added.keys()
    plan.lean = bool(unused & packages.wanted.keys())
    packages.drop(unused)


def _unused(tree: FileSet, scripts: list[str], left_out: set[str], packages: NodePackages) -> set[str]:
    """A package that nothing imports stays: it may be a driver or a plugin that another one loads."""
    others = [name for name in scripts if name not in left_out]
    kept = packages_in(tree.joined([*others, *tree.named(".mdx")]))
    settings = tree.joined(name for name in others if ".config." in name)
    theirs = packages_in(tree.joined(set(scripts) - set(others))) | set(filter(FOR_BROWSERS.search, packages.wanted))
    return {name for name in theirs - kept - ALWAYS if not re.search(_quoted(name), settings)}


def _quoted(name: str) -> str:
    return f"[\"']{re.escape(name)}[\"']"


def _blank(name: str, text: str, actions: list[str], *, client: bool) -> str:
    """The same exports, which render their children. Next.js serves the actions that a page's modules import."""
    lines = ['"use client";'] if client else []
    for number, action in enumerate(actions):
        path = posixpath.relpath(posixpath.splitext(action)[0], posixpath.dirname(name))
        lines.append(f'import * as actions{number} from "./{path}"; (Blank.actions ??= []).push(actions{number});')
    exported = re.findall(r"\bexport\s+(?:async\s+)?(?:function\*?|const|let|var|class|enum)\s+([\w$]+)", text)
    for listed in re.findall(r"\bexport\s*(?:const\s*)?[{\[]([^}\]]*)", re.sub(r"//.*|/\*[\s\S]*?\*/", "", text)):
        parts = (re.findall(r"[\w$]+", part) for part in listed.split(","))
        exported += [words[-1] for words in parts if words and words[0] != "type"]
    is_page = bool(re.search(r"(^|/)(page|layout)\.\w+$", name))
    aliases = sorted({"default", *([] if is_page else exported)})
    return "\n".join([*lines, BLANK, "export { " + ", ".join(f"Blank as {alias}" for alias in aliases) + " };\n"])
