"""A node_modules folder from the project's own package manager, with its native modules built offline."""

import json
import re
import shlex
import stat
from dataclasses import replace
from datetime import date
from pathlib import Path

from app.proof.ports import CannotRun
from workers.runtime.cache import digest
from workers.runtime.container import Container
from workers.runtime.fileset import File, FileSet
from workers.runtime.install import absent, managers
from workers.runtime.phases import Phases
from workers.runtime.relay.registry import Registries
from workers.runtime.runners.base import KIT, MODULES, Mount
from workers.runtime.stacks.plan import NodePackages

FORMAT = 3
ADDED = "/deps/.added"
SET_ASIDE = "lock-set-aside"
FOR_ANOTHER_SYSTEM = re.compile(r"""Couldn't find package "(\S*-(?:darwin|win32|android|freebsd|wasm32)\S*)@""")
"""Yarn 1 resolves optional packages that it will not install."""


def install(packages: NodePackages, phases: Phases) -> tuple[Mount, list[str]]:
    """The folder, and a note if the lock file was of no use. Sets `packages.absent`."""
    # The registry is asked again the next day, or with other credentials.
    asked = digest(_key(packages, phases), Registries.of_this_machine().npmrc, date.today().isoformat())
    record = phases.cache.folder("absent-packages") / asked
    missing = record.read_text().split() if record.exists() else []
    while True:
        packages.drop(missing)
        packages.absent += missing
        try:
            return _installed(packages, phases)
        except CannotRun as error:
            missing = absent.not_found(packages, error.output) or absent.unfetched(packages, error.output)
            if not missing and (foreign := FOR_ANOTHER_SYSTEM.search(error.output)) and packages.tool != "npm":
                mount, _ = install(replace(packages, tool="npm", lock={}), phases)
                return mount, [f"Yarn asks for {foreign[1]}, which the registry lacks, so npm installed with no lock."]
            if not missing or len(packages.absent) + len(missing) > absent.MOST_ABSENT:
                raise
            record.write_text(" ".join([*packages.absent, *missing]))


def _key(packages: NodePackages, phases: Phases) -> str:
    described = (packages.manifests, packages.root, packages.tool, packages.files, packages.links, packages.added)
    return digest(FORMAT, phases.runner.identity("node"), described, *packages.lock.values(), *packages.absent)


def _installed(packages: NodePackages, phases: Phases) -> tuple[Mount, list[str]]:
    def fill(folder: Path) -> None:
        locked = _download(folder, packages, phases)
        _build_native(folder, packages, phases)
        # The install could have left a link by this name.
        (folder / SET_ASIDE).unlink(missing_ok=True)
        if not locked:
            (folder / SET_ASIDE).touch()

    folder = phases.cache.entry("node", _key(packages, phases), fill)
    if (folder / "node_modules").is_symlink():
        raise CannotRun(cause="The install left a link in place of node_modules.", next_step="Check the dependencies.")
    unused = packages.lock if (folder / SET_ASIDE).exists() else ()
    notes = [f"The install failed with {name}, so versions were resolved afresh." for name in unused]
    return Mount(folder / "node_modules", MODULES), notes


def _tool(tool: str, phases: Phases) -> list[Mount]:
    if tool == "npm":
        return []
    name, _, major = tool.rpartition("@")
    packages = NodePackages({"": {"dependencies": {name: major}}})
    return [replace(_installed(packages, phases)[0], target=f"{managers.TOOLS}/node_modules")]


def _download(folder: Path, packages: NodePackages, phases: Phases) -> bool:
    """False if it took leaving the lock file out."""
    mounts = [*_tool(packages.tool, phases), Mount(folder, "/deps", True)]
    mounts.append(Mount(phases.cache.folder("npm-downloads"), managers.DOWNLOADS, True))
    phases.progress.on_phase("install", f"Installing {len(packages.wanted)} npm packages")
    registries = Registries.of_this_machine()
    env = managers.environment(packages.tool, phases, registries.npmrc)
    texts = {f"/deps/{place}/package.json": json.dumps(manifest) for place, manifest in packages.manifests.items()}
    texts |= {f"/deps/{name}": text for name, text in packages.files.items()}
    texts[f"{ADDED}/package.json"] = json.dumps({"dependencies": packages.added})
    texts["/home/app/.npmrc"] = "".join(f"{name}={value}\n" for name, value in registries.npmrc.items())
    locks = {
        f"/deps/{name}": File(stat.S_IFREG | 0o644, managers.from_our_registry(name, lock, registries.npmrc))
        for name, lock in managers.narrowed(packages).items()
    }
    files = FileSet(locks).with_texts(texts)
    # Installing a git dependency runs its `prepare` script, whatever --ignore-scripts says.
    if phases.hosted or len(registries.npmrc) > 1:
        files = files.with_links({"/run/refused/git": "/bin/false"})
        env.update(PATH=f"/run/refused:{env['PATH']}", npm_config_git="/bin/false")
    command = managers.command(packages.tool, phases)
    what, seconds = "Installing the app's npm packages", phases.limits.install_seconds
    with phases.downloading(mounts, registries) as container:
        container.unpack(files)
        locked = True
        try:
            container.must_run(what, command, "/deps", env, seconds)
        except CannotRun as error:
            if (
                not locks
                or container.failure
                or "did not end" in error.cause
                or absent.unfetched(packages, error.output)
            ):
                raise
            # The registry may lack only the version that the lock file names.
            locked, afresh = False, f"rm -rf node_modules {shlex.join(locks)} && {command}"
            status, output = container.run(afresh, "/deps", env, seconds)
            if status != 0:
                error.output = output if absent.not_found(packages, output) else error.output
                raise
        if packages.added:
            command = f"{managers.npm(phases)} install {managers.NPM_FLAGS} --legacy-peer-deps --prefix {ADDED}"
            container.must_run(f"Installing {', '.join(packages.added)}", command, ADDED, env, seconds)
        for name in packages.absent:
            container.must_run(what, f"rm -rf node_modules/{shlex.quote(name)}", "/deps", env, seconds)
            container.unpack(FileSet({}).with_texts(absent.files_for(name)))
        _gather(container, packages, phases)
    return locked


def _gather(container: Container, packages: NodePackages, phases: Phases) -> None:
    members = [member for member in packages.manifests if member]
    layout = json.dumps({"root": packages.root, "members": members, "links": packages.links, "added": packages.added})
    command = shlex.join([phases.runner.require("python3"), "-I", f"{KIT}/gather_modules.py", layout])
    container.must_run("Linking the workspace's packages", command, "/deps", {}, phases.limits.setup_seconds)


def _build_native(folder: Path, packages: NodePackages, phases: Phases) -> None:
    modules = folder / "node_modules"
    if not any(next(modules.glob(pattern), None) for pattern in ("*/binding.gyp", "@*/*/binding.gyp")):
        return
    phases.progress.on_phase("install", "Building native modules, which takes about a minute the first time")
    runner = phases.runner
    built = phases.cache.folder(f"native-{digest(runner.identity('node'))}")
    prefix = str(Path(runner.require("node")).parents[1])
    python = runner.require("python3")
    env = {**phases.base_env(), "npm_config_nodedir": prefix, "npm_config_python": python, "PYTHON": python}
    # This container has no relay. Node would warn that the file is missing, and gyp takes any warning for a failure.
    del env["NODE_EXTRA_CA_CERTS"]
    command = f"{shlex.quote(python)} -I {KIT}/build_native.py {managers.npm(phases)}"
    with phases.container([Mount(folder, "/deps", True), Mount(built, "/built", True)], building=True) as container:
        container.unpack(FileSet({}).with_texts({"/deps/package.json": json.dumps({"dependencies": packages.wanted})}))
        status, output = container.run(command, "/deps", env, phases.limits.build_seconds)
    if status != 0:
        raise CannotRun(
            cause="A native module of the app's could not be built.",
            next_step="Read the output. The build needs a compiler and Node's headers (`sudo apt install g++ make`).",
            output=output,
            app_at_fault=False,
        )
