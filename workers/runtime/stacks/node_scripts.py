"""Reads a package's scripts for how it is built and started, as one process with no watcher."""

import itertools
import posixpath
import re
import shlex
from collections.abc import Iterator
from functools import cached_property

from workers.runtime.fileset import FileSet
from workers.runtime.runners.base import KIT
from workers.runtime.stacks import commands, node_packages, serverless
from workers.runtime.stacks.modules import SCRIPTS
from workers.runtime.stacks.plan import BootPlan, NodePackages, or_else

START_SCRIPTS = ("start", "start:prod", "serve", "server", "start:server", "dev:server", "dev", "start:dev")
SETUP_SCRIPTS = (
    *("db:migrate", "migrate", "migrate:up", "db:init", "init-db", "db:setup", "setup:db", "initdb"),
    *("migration:run", "migrations:run", "migrate:latest", "typeorm:migrate", "db:migration:run"),
)
SYNC_SCRIPTS = ("db:sync", "sync:db", "sync-db", "schema:sync")
WORKER_SCRIPTS = ("worker", "start:worker", "worker:start", "dev:worker", "worker:dev")
SEED_SCRIPTS = ("db:seed", "seed")
LAUNCHERS = {"node", "nodemon", "node-dev", "tsx", "ts-node", "ts-node-dev", "ts-node-esm", "bun", "pm2-runtime"}
MANAGERS = {"npm", "pnpm", "yarn", "bun"}
FRONT_END_TOOLS = {
    *("vite", "react-scripts", "webpack", "parcel", "ng", "astro", "serve", "http-server", "live-server", "turbo"),
    *("expo", "react-native", "electron", "vue-cli-service", "craco", "docusaurus"),
}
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
COMPILED = re.compile(r"""(^|[ /"])(dist|build|out)/""")
APPLIED_OTHERWISE = {"prisma", "drizzle-kit", "psql", "mysql", "sqlite3", "supabase", "docker", "wrangler"}
"""Their schemas and SQL files are applied from the tree."""
LISTENS = re.compile(r"\.listen\(|\bserve\(")
USUAL_NAMES = ("server", "index", "main", "app")
TYPESCRIPT = (".ts", ".mts", ".cts", ".tsx")


class Scripts:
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
        else:
            own = [name for name in self.source.code(*SCRIPTS) if not self._belongs_to_another_package(name)]
            if not serverless.adapt(self.plan, self.packages, own):
                self._try_start_script()
        for name, command in procfile.items():
            if "worker" in name:
                self.plan.workers += [
                    self._direct(words) or commands.joined(words) for words in self._expanded(command)
                ]
        if not self.plan.workers and self.plan.dependencies & {"bull", "bullmq", "pg-boss", "agenda"}:
            steps = (step for name in WORKER_SCRIPTS for step in self._expanded(self.scripts.get(name, "")))
            self.plan.workers += map(commands.optional, itertools.islice(filter(None, map(self._direct, steps)), 1))

    def find_setup(self) -> None:
        script = next((name for name in SETUP_SCRIPTS if name in self.scripts), None)
        if script and not self.plan.setup:
            self._add_setup(list(self._expanded(f"npm run {script}")))
        synced = (step for name in SYNC_SCRIPTS for step in self._expanded(self.scripts.get(name, "")))
        if sync := next(filter(None, map(self._direct, synced)), None):
            # The first migration may alter tables that only the models describe.
            self.plan.setup = [or_else(" && ".join(self.plan.setup), sync) if self.plan.setup else sync]

        of_prisma = self.manifest.get("prisma")
        written = [self.scripts.get(name, "") for name in SEED_SCRIPTS]
        written += [str(of_prisma.get("seed", ""))] if isinstance(of_prisma, dict) else []
        seeds = [step for command in written for step in self._expanded(command)]
        self.plan.seed = next(filter(None, map(self._direct, seeds)), None)

    def _adopt(self, steps: list[list[str]]) -> bool:
        if not steps:
            return False
        *before, last = steps
        env, words = commands.split_env(last)
        if self.plan.framework == "nest" and (words[:2] == ["nest", "start"] or COMPILED.search(" ".join(words))):
            # Where the compiler puts it depends on which other files it finds.
            start: str | None = "node $(find dist -name main.js | sort | head -n 1)"
        else:
            start = self._direct(words) or (commands.joined(words) if words[:2] == ["fastify", "start"] else None)
        script = self._script_of(words) or ""
        if not start or self._belongs_to_another_package(script) or self._only_exports_its_app(script):
            return False
        self.plan.start = start
        self.plan.env.update({name: value for name, value in env.items() if name not in ("PORT", "NODE_OPTIONS")})
        # Output that was committed may be older than the source that a diff changes.
        if COMPILED.search(start) or not script:
            self.plan.build += self.build_steps()
        self._add_setup([step for step in before if step[0] != "tsc" and not _is_front_end(step)])
        return True

    def build_steps(self) -> list[str]:
        every = self._expanded("npm run build")
        steps = [step for step in every if (self._bundles_the_server(step) or not _is_front_end(step))]
        steps = [step for step in steps if "prisma" not in step]
        if "build" not in self.scripts and "tsconfig.json" in self.source:
            steps = [["tsc"]]
        built = []
        for step in steps:
            # Nest's command is tsc and little else, and brings a bundler with it.
            if step == ["nest", "build"] and not re.search("assets|plugins|webpack", self.source.text("nest-cli.json")):
                step = ["tsc", "-p", "tsconfig.build.json" if "tsconfig.build.json" in self.source else "."]
                self.packages.drop({"@nestjs/cli", "@nestjs/schematics", "@swc/cli", "ts-loader"})
            step = self._past_type_errors(step)
            built.append(self._direct(step) or commands.joined([*step, *["--sourcemap"] * (step[0] == "esbuild")]))
        if any(map(_is_front_end, self._expanded("npm run build"))):
            # A server that also serves its front end refuses to start without it.
            settings = self.source.joined(self.source.code("vite.config.ts", "vite.config.js"))
            named = re.findall(r"""["']([\w/-]+)["']""", "".join(re.findall(r"outDir:.*", settings)[:1]))
            folder = shlex.quote("/".join(named).lstrip("/") or "dist")
            built += [f"mkdir -p {folder} && touch {folder}/index.html"] if settings else []
        return built

    def _bundles_the_server(self, step: list[str]) -> bool:
        settings = self.source.joined(name for name in self.source.small(*SCRIPTS) if name.startswith("webpack."))
        return "webpack" in step[:2] and bool(re.search(r"""\btarget:\s*["']node""", settings))

    def _past_type_errors(self, step: list[str]) -> list[str]:
        if step[0] != "tsc":
            return step
        self.packages.add("typescript", "^5")
        return ["node", f"{KIT}/node/tsc.cjs", *step[1:]]

    def _belongs_to_another_package(self, script: str) -> bool:
        """That package is then a candidate itself, with its own dependencies."""
        return posixpath.normpath(script).startswith(self._other_packages)

    def _only_exports_its_app(self, script: str) -> bool:
        """Its host serves it, and its start script is a leftover."""
        text = self.source.text(posixpath.normpath(script)) if script else ""
        return bool(serverless.EXPORTED_APP.search(text)) and not self._entries()

    @cached_property
    def _other_packages(self) -> tuple[str, ...]:
        nested = (name for name in self.source.code("/package.json") if '"dependencies"' in self.source.text(name))
        return tuple(name.removesuffix("package.json") for name in nested)

    def _try_start_script(self) -> None:
        steps = list(self._expanded("npm run start"))
        if steps and not any(map(_is_front_end, steps)):
            self.plan.start, self.plan.doubtful = " && ".join(map(commands.joined, steps)), True
            self.plan.build += [commands.joined(step) for step in self._expanded("npm run build")]

    def _add_setup(self, steps: list[list[str]]) -> None:
        usable = [self._past_type_errors(step) for step in steps if not self._is_applied_otherwise(step)]
        self.plan.setup += [self._direct(step) or commands.joined(step) for step in usable]

    def _is_applied_otherwise(self, step: list[str]) -> bool:
        script = self.source.text(posixpath.normpath(self._script_of(step) or "-"))
        return bool(APPLIED_OTHERWISE & set(step) or re.search(r"\bprisma (migrate|db push)\b", script))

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
                given = commands.joined([word for word in words[words.index(name, 1) + 1 :] if word != "--"])
                yield from self._expanded(self.scripts.get(f"pre{name}", ""), depth + 1)
                yield from self._expanded(f"{self.scripts[name]} {given}", depth + 1)
                yield from self._expanded(self.scripts.get("postbuild", "") * (name == "build"), depth + 1)
            elif words and (words[0] not in MANAGERS or name.endswith(SCRIPTS)):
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
            self.packages.add("tsx", "^4")
            flags.append("--import=tsx")
        rest = words[words.index(script) + 1 :] if script in words and words[0] in ("node", "tsx") else []
        return commands.joined(["node", *flags, script, *rest])

    def _script_of(self, words: list[str]) -> str | None:
        preloaded = {value for _, value in _preloads(words)}
        for word in words[1:]:
            word = str(self.manifest.get("main", "index.js")) if word == "." else word
            for name in (word, f"{word}.js", f"{word}.ts", f"{word}/index.js"):
                is_script = name.endswith(SCRIPTS) or "bin/" in name
                if is_script and word not in preloaded and posixpath.normpath(name) in self.source:
                    return name
        return None

    def _entries(self) -> list[str]:
        def rank(name: str) -> tuple[bool, int, int]:
            stem = posixpath.basename(name).partition(".")[0]
            is_main = posixpath.normpath(str(self.manifest.get("main", ""))) == name
            return not is_main, name.count("/"), USUAL_NAMES.index(stem) if stem in USUAL_NAMES else len(USUAL_NAMES)

        nested = tuple(name.removesuffix("package.json") for name in self.source.named("/package.json"))
        files = [name for name in self.source.code(*SCRIPTS) if not name.startswith((*nested, "supabase/"))]
        return [commands.joined([name]) for name in sorted(files, key=rank) if LISTENS.search(self.source.text(name))]


def _preloads(words: list[str]) -> list[tuple[str, str]]:
    pairs = itertools.pairwise(words)
    return [(flag, value) for flag, value in pairs if flag in ("-r", "--require", "--import", "--env-file")]


def _is_front_end(step: list[str]) -> bool:
    return bool(FRONT_END_TOOLS & set(commands.split_env(step)[1][:1]))
