"""Finds how a Node app is built and started, as one process with no watcher."""

import posixpath
import re
from collections.abc import Iterator
from itertools import pairwise

from workers.runtime.fileset import FileSet
from workers.runtime.stacks import commands, nextjs, node_packages
from workers.runtime.stacks.plan import BootPlan, NodePackages

FRAMEWORKS = {
    "next": "next",
    "@nestjs/core": "nest",
    "fastify": "fastify",
    "hono": "hono",
    "express": "express",
    "koa": "koa",
}
START_SCRIPTS = ("start", "start:prod", "serve", "server", "start:server", "dev:server", "dev", "start:dev")
SETUP_SCRIPTS = ("db:migrate", "migrate", "migrate:up", "db:init", "init-db", "db:setup", "setup:db", "initdb")
SEED_SCRIPTS = ("db:seed", "seed")
LAUNCHERS = {"node", "nodemon", "node-dev", "tsx", "ts-node", "ts-node-dev", "ts-node-esm", "bun", "pm2-runtime"}
MANAGERS = {"npm", "pnpm", "yarn", "bun"}
FRONT_END_TOOLS = {"vite", "react-scripts", "webpack", "parcel", "ng", "astro", "serve", "http-server"}
KEPT_FLAGS = (
    "--env-file=",
    "--env-file-if-exists=",
    "--experimental-",
    "--no-",
    "--enable-",
    "--require=",
    "--import=",
    "--conditions",
)
LISTENS = re.compile(r"\.listen\(|\bserve\(")
USUAL_NAMES = ("server", "index", "main", "app")
GENERATED = "/app/.generated/node_modules/.prisma"
TYPESCRIPT = (".ts", ".mts", ".cts", ".tsx")


def plan(tree: FileSet, directory: str, *, dev: bool) -> BootPlan | None:
    source = tree.under(directory)
    if not source.code(*node_packages.SCRIPTS) and "package.json" not in source:
        return None
    packages, manager, notes = node_packages.read(tree, directory, dev=dev)
    names = set(packages.manifest["dependencies"])
    framework = next((label for name, label in FRAMEWORKS.items() if name in names), "node")
    if directory:
        tree = tree.with_links({f"{directory}/node_modules": posixpath.relpath("node_modules", directory)})
    found = BootPlan("node", framework, directory, manager, packages, names, tree, start="", notes=notes)
    project = Project(source, found, packages)
    if "prisma" in names and source.named(".prisma"):
        # The client is generated into node_modules, which is read-only.
        packages.links[".prisma"] = GENERATED
        found.build.append(f"mkdir -p {GENERATED} && PRISMA_SCHEMA_ENGINE_BINARY=/bin/true prisma generate")
    if framework == "next":
        nextjs.adapt(found)
    else:
        project.find_start()
    project.find_setup()
    return found


class Project:
    def __init__(self, source: FileSet, found: BootPlan, packages: NodePackages) -> None:
        self.source, self.plan, self.packages = source, found, packages
        self.manifest = node_packages.manifest_of(source)
        self.scripts: dict[str, str] = self.manifest.get("scripts", {})

    def find_start(self) -> None:
        procfile = commands.procfile(self.source)
        written = [procfile.get("web", ""), *(f"npm run {name}" for name in START_SCRIPTS)]
        for command in [*written, *(f"node {entry}" for entry in self._entries())]:
            if self._adopt(list(self._expanded(command))):
                break
        for name, command in procfile.items():
            if "worker" in name:
                self.plan.workers += [
                    self._direct(words) or commands.joined(words) for words in self._expanded(command)
                ]

    def find_setup(self) -> None:
        script = next((name for name in SETUP_SCRIPTS if name in self.scripts), None)
        if script and not self.plan.setup:
            self._add_setup(list(self._expanded(f"npm run {script}")))

        seeds = [step for name in SEED_SCRIPTS for step in self._expanded(self.scripts.get(name, ""))]
        self.plan.seed = next(filter(None, map(self._direct, seeds)), None)

    def _adopt(self, steps: list[list[str]]) -> bool:
        if not steps:
            return False
        *before, last = steps
        env, words = commands.split_env(last)
        if words[:2] == ["nest", "start"]:
            words = ["node", "dist/main.js"]
        start = self._direct(words) or (commands.joined(words) if words[:2] == ["fastify", "start"] else None)
        if not start:
            return False
        self.plan.start = start
        self.plan.env.update({name: value for name, value in env.items() if name not in ("PORT", "NODE_OPTIONS")})
        # Output that was committed may be older than the source that a diff changes.
        compiled = re.search(r"(^|[ /])(dist|build|out)/", start) or not self._script_of(words)
        if compiled and "build" in self.scripts:
            build = [
                step for step in self._expanded("npm run build") if not _is_front_end(step) and "prisma" not in step
            ]
            build = [[*step, "--sourceMap"] if step[0] == "tsc" and "-b" not in step else step for step in build]
            self.plan.build += [self._direct(step) or commands.joined(step) for step in build]
        elif compiled and "tsconfig.json" in self.source:
            self.plan.build.append("tsc --sourceMap")
        self._add_setup([step for step in before if step[0] != "tsc" and not _is_front_end(step)])
        return True

    def _add_setup(self, steps: list[list[str]]) -> None:
        # Prisma's engines are not in its package, and SQL files are applied from the tree instead.
        usable = [step for step in steps if not {"prisma", "psql", "sqlite3", "supabase", "docker"} & set(step)]
        self.plan.setup += [self._direct(step) or commands.joined(step) for step in usable]

    def _expanded(self, command: str, depth: int = 0) -> Iterator[list[str]]:
        """The commands that a package manager would run."""
        for step in commands.steps(command):
            words = commands.split_env(step)[1]
            if words[:1] in (["dotenv"], ["dotenvx"]) and "--" in words:
                step = words = words[words.index("--") + 1 :]
            if words[:1] in (["npx"], ["bunx"]) or words[:2] == ["pnpm", "exec"]:
                step = words = words[1 + (words[0] == "pnpm") :]
            name = next((word for word in words[1:] if word != "run" and not word.startswith("-")), "")
            if words and words[0] in MANAGERS and name in self.scripts and depth < 5:
                for script in (f"pre{name}", name, f"post{name}" if name == "build" else ""):
                    yield from self._expanded(self.scripts.get(script, ""), depth + 1)
            elif words and (words[0] not in MANAGERS or name.endswith(node_packages.SCRIPTS)):
                yield step

    def _direct(self, step: list[str]) -> str | None:
        """`node FILE` in place of whatever watches, compiles or supervises it."""
        words = commands.split_env(step)[1]
        if not words or words[0] not in LAUNCHERS:
            return None
        built = next((word for word in words[1:] if re.match(r"(\./)?(dist|build|out|lib)/", word)), None)
        script = self._script_of(words) or built
        if not script:
            return None
        flags = [word for word in words if word.startswith(KEPT_FLAGS) and words[0] in ("node", "tsx")]
        flags += [f"{'--require' if flag == '-r' else flag}={value}" for flag, value in _preloads(words)]
        for name in (flag.partition("=")[2] for flag in flags if flag.startswith("--env-file=")):
            if name not in self.source:
                self.plan.source = self.plan.source.with_texts({posixpath.normpath(self.plan.in_tree(name)): ""})
        flags = [flag for flag in flags if not re.search(r"-types$|=tsx|ts-node|tsconfig-paths", flag)]
        if script.endswith(TYPESCRIPT):
            self.packages.manifest["dependencies"].setdefault("tsx", "^4")
            flags.append("--import=tsx")
        rest = words[words.index(script) + 1 :] if script in words and words[0] in ("node", "tsx") else []
        return commands.joined(["node", *flags, script, *rest])

    def _script_of(self, words: list[str]) -> str | None:
        preloaded = {value for _, value in _preloads(words)}
        for word in words[1:]:
            word = str(self.manifest.get("main", "index.js")) if word == "." else word
            for name in (word, f"{word}.js", f"{word}.ts", f"{word}/index.js"):
                is_script = name.endswith(node_packages.SCRIPTS) or "bin/" in name
                if is_script and word not in preloaded and posixpath.normpath(name) in self.source:
                    return name
        return None

    def _entries(self) -> list[str]:
        def rank(name: str) -> tuple[bool, int, int]:
            stem = posixpath.basename(name).partition(".")[0]
            is_main = posixpath.normpath(str(self.manifest.get("main", ""))) == name
            return not is_main, name.count("/"), USUAL_NAMES.index(stem) if stem in USUAL_NAMES else len(USUAL_NAMES)

        nested = tuple(name.removesuffix("package.json") for name in self.source.named("/package.json"))
        files = [
            name for name in self.source.code(*node_packages.SCRIPTS) if not name.startswith((*nested, "supabase/"))
        ]
        return [commands.joined([name]) for name in sorted(files, key=rank) if LISTENS.search(self.source.text(name))]


def _preloads(words: list[str]) -> list[tuple[str, str]]:
    pairs = pairwise(words)
    return [(flag, value) for flag, value in pairs if flag in ("-r", "--require", "--import", "--env-file")]


def _is_front_end(step: list[str]) -> bool:
    return bool(FRONT_END_TOOLS & set(commands.split_env(step)[1][:1]))
