"""Plans a Node app: its framework, its packages, and what is changed so that it runs here."""

import json
import posixpath
import re
import shlex
from dataclasses import replace

from app.proof.ports import Launch
from app.text import slip
from workers.inside.gather_modules import WRITTEN_TO
from workers.runtime.fileset import FileSet
from workers.runtime.stacks import bundled, front_end, full_stack, nextjs, node_packages, prisma
from workers.runtime.stacks.modules import SCRIPTS, Modules
from workers.runtime.stacks.node_scripts import COMPILED, Scripts
from workers.runtime.stacks.plan import TABLES, BootPlan, NodePackages

FRAMEWORKS = {
    "next": "next",
    "@sveltejs/kit": "sveltekit",
    "nuxt": "nuxt",
    "@react-router/dev": "react-router",
    "@remix-run/dev": "remix",
    "astro": "astro",
    "@nestjs/core": "nest",
    "fastify": "fastify",
    "hono": "hono",
    "express": "express",
    "koa": "koa",
}
FOR_TS_NODE = "tsconfig.twinproof.json"
TS_NODE_SETTINGS = {"extends": "./tsconfig.json", "ts-node": {"transpileOnly": True, "experimentalResolver": True}}
GENERATED = [f".generated/node_modules/{name}/.keep" for name in WRITTEN_TO]
WEB_CLIENT = re.compile(r"""(?<=["'])(@libsql/client|drizzle-orm/libsql)/(?:web|http|ws)(?=["'])""")


def plan(tree: FileSet, directory: str, *, dev: bool, lean: bool) -> BootPlan | None:
    source = tree.under(directory)
    if not source.code(*SCRIPTS) and "package.json" not in source:
        return None
    packages, manager, local = node_packages.read(tree, directory, dev=dev)
    own = next(iter(packages.manifests.values()))
    names = {name for table in TABLES for name in own.get(table, ())}
    framework = next((label for name, label in FRAMEWORKS.items() if name in names), "node")
    tree = tree.with_links(_modules_links(packages)).with_texts(dict.fromkeys(GENERATED, ""))
    found = BootPlan("node", framework, directory, manager, packages, set(packages.wanted), tree, "", local=local)
    if manager == "imports":
        found.notes.append("The app has no package.json, so the latest versions of what it imports were installed.")
    found.notes += _set_aside_a_broken_lock(packages)
    project = Scripts(source, found, packages)
    if framework == "next":
        nextjs.adapt(found, project.scripts.get("build", ""))
    elif framework not in full_stack.ADAPTERS or not full_stack.adapt(found, packages, lean=lean):
        project.find_start()
    project.find_setup()
    return found


def complete(found: BootPlan, packages: NodePackages, launch: Launch, *, lean: bool) -> None:
    """What is worth working out only for the app that is run."""
    if found.dependencies & {"prisma", "@prisma/client"} and (
        schema := prisma.find(found.source, [*found.folders(), ""])
    ):
        if not (launch.trusts_migrations or any(name.endswith("/migration.sql") for name in launch.changed)):
            schema = replace(schema, lacking=prisma.beyond_its_migrations(schema, found.source))
            schema = replace(schema, too_early=prisma.first_too_early(schema.migrations, found.source))
        prisma.adapt(found, packages, schema)
    if "dotenv" in found.dependencies and found.in_tree(".env") not in found.source.files:
        # Its variables are set already, but many an app stops when the file itself is missing.
        found.source = found.source.with_texts({found.in_tree(".env"): ""})
    _link_names_in_another_case(found)
    if found.in_tree("tsconfig.json") in found.source and "typeorm" in found.dependencies:
        # TypeORM's command reads the entities through ts-node, which by default takes no `.js` import for a `.ts` file.
        found.source = found.source.with_texts({found.in_tree(FOR_TS_NODE): json.dumps(TS_NODE_SETTINGS)})
        found.env["TS_NODE_PROJECT"] = f"{found.workdir}/{FOR_TS_NODE}"
    found.build[:0] = _builds_of_local_packages(found, packages)
    if re.match(r"\D*0\.([12]\d|3[012])\.", packages.wanted.get("sharp", "")):
        packages.replace("sharp", "^0.33")
        found.notes.append("sharp ran as 0.33, the first version whose binaries are on the registry.")
    if "@libsql/client" in found.dependencies:
        # These clients reach only a server. The usual one has the same calls, and reaches a file.
        texts = {name: found.source.text(name) for name in found.source.code(*SCRIPTS)}
        changed = {name: WEB_CLIENT.sub(r"\1", text) for name, text in texts.items() if WEB_CLIENT.search(text)}
        found.source = found.source.with_texts(changed)
    if found.framework == "nest":
        modules = Modules(found.source, found.directory, {})
        names = map(found.in_tree, found.source.under(found.directory).small(".ts"))
        found.source = found.source.with_texts({name: modules.with_relative_imports(name) for name in names})
    if found.framework == "next" and lean:
        front_end.leave_out(found, packages)
    elif lean and "vite" in found.dependencies and found.framework not in full_stack.ADAPTERS:
        front_end.leave_out_packages(found, packages)
    if found.routes or found.framework == "next" or found.framework in full_stack.ADAPTERS:
        bundled.expose_variables(found)


def _link_names_in_another_case(found: BootPlan) -> None:
    """Such an import works on its author's Windows or macOS."""
    modules = Modules(found.source, found.directory, {})
    for importer in map(found.in_tree, found.source.under(found.directory).code(*SCRIPTS)):
        for written, file in modules.in_another_case(importer):
            found.source = found.source.with_links({written: posixpath.relpath(file, posixpath.dirname(written))})
            found.passed_over[f"{importer} imports {file} as {written}, which Linux would not find."] = None


def _set_aside_a_broken_lock(packages: NodePackages) -> list[str]:
    """npm would pass over it and say nothing."""
    for name, lock in packages.lock.items():
        if not name.endswith(".lockb") and (mark := re.search(rb"(?m)^(<{7}|```)", lock)):
            packages.lock = {}
            return [f"{name} can't be read, so versions were resolved afresh. {slip(mark[0].decode(), 1)}"]
    return []


def _modules_links(packages: NodePackages) -> dict[str, str]:
    """All that is installed is mounted at the tree's root."""
    links = {}
    for member in packages.manifests:
        folder = posixpath.join(packages.root, member).rstrip("/")
        target = f"node_modules/.members/{member}/node_modules" if member else "node_modules"
        links.update({f"{folder}/node_modules": posixpath.relpath(target, folder)} if folder else {})
    return links


def _builds_of_local_packages(found: BootPlan, packages: NodePackages) -> list[str]:
    """Of those that are imported from a build's output, each after the ones that it uses."""
    builds = []
    for folder in reversed(found.local.values()):
        project = Scripts(found.source.under(folder), found, packages)
        entries = json.dumps([project.manifest.get(key) for key in ("main", "exports")])
        if COMPILED.search(entries) and (steps := project.build_steps()):
            builds.append(f"cd {shlex.quote(f'/app/{folder}')} && {' && '.join(steps)}")
        elif re.search(r'(?<!\.d)\.tsx?"', entries) and found.start.startswith("node ") and not found.routes:
            packages.add("tsx", "^4")
            found.start = found.start.replace(" --import=tsx", "").replace("node ", "node --import=tsx ", 1)
    return builds
