"""A node_modules folder for a package.json, with its native modules built offline."""

import json
import shlex
from pathlib import Path

from app.proof.ports import CannotRun
from workers.runtime.cache import digest
from workers.runtime.fileset import FileSet
from workers.runtime.phases import Phases
from workers.runtime.relay.registry import Registries
from workers.runtime.runners.base import KIT, Mount
from workers.runtime.stacks.plan import NodePackages

MODULES = "/app/node_modules"
FORMAT = 1
FLAGS = "--ignore-scripts --no-audit --no-fund --no-update-notifier --prefer-offline --loglevel=error --include=dev"


def install(packages: NodePackages, workshop: Phases) -> Mount:
    key = digest(FORMAT, workshop.runner.identity("node"), packages.manifest, packages.lock, packages.links)

    def fill(folder: Path) -> None:
        _download(folder, packages, workshop)
        _build_native(folder, workshop)

    modules = workshop.cache.entry("node", key, fill) / "node_modules"
    if modules.is_symlink():
        raise CannotRun(cause="The install left a link in place of node_modules.", next_step="Check the dependencies.")
    return Mount(modules, MODULES)


def _npm(workshop: Phases) -> str:
    return shlex.join([workshop.runner.require("node"), workshop.runner.require("npm")])


def _download(folder: Path, packages: NodePackages, workshop: Phases) -> None:
    workshop.progress.on_phase("install", f"Installing {len(packages.manifest['dependencies'])} npm packages")
    registries = Registries.of_this_machine()
    files = {
        "/deps/package.json": json.dumps(packages.manifest),
        "/home/app/.npmrc": "".join(f"{name}={value}\n" for name, value in registries.npmrc.items()),
        **{f"/deps/{name}": text for name, text in packages.lock.items()},
    }
    mounts = [Mount(folder, "/deps", True), Mount(workshop.cache.folder("npm-downloads"), "/downloads", True)]
    env = {**workshop.download_env(), "npm_config_cache": "/downloads", "npm_config_fetch_retries": "2"}
    env.update(npm_config_fetch_retry_mintimeout="200", npm_config_fetch_retry_factor="3")
    # Installing a git dependency runs its `prepare` script, whatever --ignore-scripts says.
    if workshop.hosted or len(registries.npmrc) > 1:
        env["npm_config_git"] = "/bin/false"
    command = f"{_npm(workshop)} install {FLAGS}"
    command = f"({command} || {command} --legacy-peer-deps) && mkdir -p node_modules"
    with workshop.downloading(mounts, registries) as container:
        container.unpack(FileSet({}).with_texts(files))
        container.must_run("Installing the app's npm packages", command, "/deps", env, workshop.limits.install_seconds)
        container.unpack(FileSet({}).with_links({f"/deps/node_modules/{n}": to for n, to in packages.links.items()}))


def _build_native(folder: Path, workshop: Phases) -> None:
    modules = folder / "node_modules"
    if not any(next(modules.glob(pattern), None) for pattern in ("*/binding.gyp", "@*/*/binding.gyp")):
        return
    workshop.progress.on_phase("install", "Building native modules, which takes about a minute the first time")
    runner = workshop.runner
    built = workshop.cache.folder(f"native-{digest(runner.identity('node'))}")
    prefix = str(Path(runner.require("node")).parents[1])
    python = runner.require("python3")
    env = {**workshop.base_env(), "npm_config_nodedir": prefix, "npm_config_python": python, "PYTHON": python}
    command = f"{shlex.quote(python)} -I {KIT}/build_native.py {_npm(workshop)}"
    with workshop.container([Mount(folder, "/deps", True), Mount(built, "/built", True)], building=True) as container:
        status, output = container.run(command, "/deps", env, workshop.limits.build_seconds)
    if status != 0:
        raise CannotRun(
            cause="A native module of the app's could not be built.",
            next_step="Read the output. The build needs a compiler and Node's headers (`sudo apt install g++ make`).",
            output=output,
            app_at_fault=False,
        )
