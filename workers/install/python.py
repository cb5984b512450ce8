"""A virtual environment for a list of requirements."""

import shlex
from pathlib import Path

from workers.cache import digest
from workers.relay.registry import Registries
from workers.runners.base import Mount
from workers.runners.kit import AUTHORITY
from workers.source import Source
from workers.stacks.plan import PythonPackages
from workers.workshop import Workshop

VENV = "/deps/venv"
FORMAT = 1
# These ignore SSL_CERT_FILE, and trust only the bundle that they ship.
TRUST_THE_RELAY = (
    rf"find {VENV} -type f \( -name cacert.pem -o -name ca-certificates.crt -o -name cacerts.txt \)"
    rf" -exec ln -sf {AUTHORITY} {{}} \;"
)


def install(packages: PythonPackages, workshop: Workshop) -> Mount:
    runner = workshop.runner
    python = runner.python_for(packages.python) or runner.require("python3")
    key = digest(FORMAT, runner.identity(python), packages.requirements, packages.constraints)
    return Mount(workshop.cache.entry("python", key, lambda folder: _fill(folder, packages, python, workshop)), "/deps")


def _fill(folder: Path, packages: PythonPackages, python: str, workshop: Workshop) -> None:
    workshop.progress.on_phase("install", f"Installing {len(packages.requirements)} Python packages")
    registries = Registries.of_this_machine()
    uv = shlex.quote(workshop.runner.require("uv"))
    env = {
        **workshop.download_env(),
        "UV_CACHE_DIR": "/downloads",
        "UV_DEFAULT_INDEX": registries.python[0],
        "UV_INDEX": " ".join(registries.python[1:]),
        "UV_LINK_MODE": "copy",
        "UV_NO_CONFIG": "1",
        "UV_PYTHON_DOWNLOADS": "never",
        "UV_HTTP_TIMEOUT": "120",
        "VIRTUAL_ENV": VENV,
    }
    lists = {"requirements.txt": "\n".join(packages.requirements), "constraints.txt": "\n".join(packages.constraints)}
    command = f"{uv} venv -q --clear --python {shlex.quote(python)} {VENV}"
    command += f" && {uv} pip install --compile-bytecode -r requirements.txt -c constraints.txt"
    what, seconds = "Installing the app's Python packages", workshop.limits.install_seconds
    target = Mount(folder, "/deps", writable=True)
    downloads = Mount(workshop.cache.folder("uv-downloads"), "/downloads", writable=True)

    with workshop.downloading([target, downloads], registries) as container:
        container.unpack(Source({}).with_texts(lists))
        if registries.python_has_credentials or workshop.hosted:
            container.must_run(what, f"{command} --no-build && {TRUST_THE_RELAY}", "/app", env, seconds)
            return
        if container.run(f"{command} --no-build && {TRUST_THE_RELAY}", "/app", env, seconds)[0] == 0:
            return
    # A package with no wheel runs its own build script, so it gets no cache that other installs read.
    with workshop.downloading([target], registries) as container:
        container.unpack(Source({}).with_texts(lists))
        command += f" && rm -rf /deps/downloads && {TRUST_THE_RELAY}"
        container.must_run(what, command, "/app", {**env, "UV_CACHE_DIR": "/deps/downloads"}, seconds)
