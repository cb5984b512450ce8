"""A virtual environment for a list of requirements."""

import re
import shlex
import shutil
from contextlib import suppress
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path

from app.proof.ports import CannotRun
from workers.runtime.cache import digest
from workers.runtime.fileset import FileSet
from workers.runtime.phases import Phases
from workers.runtime.relay.registry import Registries
from workers.runtime.runners.base import Mount
from workers.runtime.runners.kit import AUTHORITY
from workers.runtime.stacks.plan import PythonPackages
from workers.runtime.stacks.python_packages import name_of

VENV = "/deps/venv"
FORMAT = 3
LOOSENED = "loosened.txt"
MAX_LOOSENED = 5
UNBUILDABLE = re.compile(
    r"Failed to (?:download and )?build `([\w.-]+)==|([\w.-]+)==\S+ has no (?:usable )?wheels"
    r"|hint: `([\w.-]+)` \(v\S+\) was included"
)
OLD_BUILD_TOOLS = "setuptools<70\ncython<3"
TORCH = ("torch", "torchvision", "torchaudio", "triton")
BACKPORTS = "backports-"
FROM_GIT = re.compile(r"(^|@ *)(git\+|https://github\.com/(?=\S+/archive/))")
GIT_FAILED = re.compile(r"Git (operation failed|executable not found)|Failed to fetch: `?https://github\.com/")
# These ignore SSL_CERT_FILE, and trust only the bundle that they ship.
TRUST_THE_RELAY = (
    rf"find {VENV} -type f \( -name cacert.pem -o -name ca-certificates.crt -o -name cacerts.txt \)"
    rf" -exec ln -sf {AUTHORITY} {{}} \;"
)


def install(packages: PythonPackages, phases: Phases, made: date | None = None) -> tuple[Mount, list[str]]:
    """The environment, and a note for each pin that it does not keep. `made` is when the code was written."""
    is_pinned = packages.constraints or all("==" in line for line in packages.requirements)
    # To the month, so that neighbouring commits share an install.
    then = (made.replace(day=1) + timedelta(days=31)).replace(day=1) if made and not is_pinned else None
    if then and then + timedelta(days=31) < date.today():
        # An index may not say when a release was made.
        with suppress(CannotRun):
            mount, notes = _installed(replace(packages, released_before=then.isoformat()), phases)
            return mount, [*notes, f"Packages that the app doesn't pin are as they were before {then}."]
    return _installed(packages, phases)


def _installed(packages: PythonPackages, phases: Phases) -> tuple[Mount, list[str]]:
    runner = phases.runner
    deployed = [f"{packages.python},=={packages.preferred_python}.*".lstrip(",")] if packages.preferred_python else []
    python = next(filter(None, map(runner.python_for, [*deployed, packages.python])), None)
    python = python or runner.add_python(packages.python, phases.cache)
    notes = [] if python or not packages.python else [f"No Python {packages.python} was found, so another was used."]
    python = python or runner.require("python3")
    dated = [packages.released_before] if packages.released_before else []
    key = digest(FORMAT, runner.identity(python), packages.requirements, packages.constraints, *dated)
    folder = phases.cache.entry("python", key, lambda new: _fill_loosening_pins(new, packages, python, phases))
    loosened = (folder / LOOSENED).read_text().split() if (folder / LOOSENED).exists() else []
    from_git = {name_of(_from_the_registry(line)) for line in packages.requirements if FROM_GIT.search(line)}
    notes += [
        f"{name} can't be fetched from its repository, so the registry's package of that name was installed."
        if name in from_git
        else "PyTorch was left out: with its GPU libraries it is too large to install."
        if name == TORCH[0]
        else f"{name} was left out: it is for an older Python, and can't be built."
        if name.startswith(BACKPORTS)
        else f"{name} can't be built as pinned, so a later version was installed."
        for name in loosened
    ]
    return Mount(folder, "/deps"), notes


def _fill_loosening_pins(folder: Path, packages: PythonPackages, python: str, phases: Phases) -> None:
    """An old pin often has no wheel for this Python, and no longer builds. A repository may be out of reach."""
    loosened: list[str] = []
    stubborn = ""
    while True:
        try:
            _fill(folder, packages, python, phases)
            break
        except CannotRun as error:
            from_git = [line for line in packages.requirements if FROM_GIT.search(line)]
            if from_git and GIT_FAILED.search(error.output):
                loosened += [name_of(_from_the_registry(line)) for line in from_git]
                packages = replace(packages, requirements=list(map(_from_the_registry, packages.requirements)))
                continue
            if phases.limits.passed("install_disk", "", "").cause in error.cause and TORCH[0] not in packages.left_out:
                for_a_gpu = (name for name in map(name_of, packages.requirements) if name.startswith("nvidia-"))
                packages = replace(packages, left_out=(*packages.left_out, *TORCH, *for_a_gpu))
                loosened.append(TORCH[0])
                for left in ("venv", "downloads"):
                    shutil.rmtree(folder / left, ignore_errors=True)
                continue
            found = UNBUILDABLE.search(" ".join(error.output.split()))
            name = name_of(found[1] or found[2] or found[3]) if found else ""
            if name.startswith(BACKPORTS) and name not in packages.left_out:
                packages = replace(packages, left_out=(*packages.left_out, name))
                loosened.append(name)
                continue
            if found and found[1] and not stubborn:
                packages, stubborn = replace(packages, old_build_tools=True), name
                continue
            if name == stubborn:
                packages = replace(packages, old_build_tools=False)
            requirements, constraints = (
                [
                    re.sub(r",\s*<[^,;]*", "", line.replace("==", ">=", 1)) if name_of(line) == name else line
                    for line in lines
                ]
                for lines in (packages.requirements, packages.constraints)
            )
            looser = replace(packages, requirements=requirements, constraints=constraints)
            if looser == packages or len(loosened) >= MAX_LOOSENED:
                raise
            packages = looser
            loosened.append(name)
    # A build script could have left a link by this name.
    (folder / LOOSENED).unlink(missing_ok=True)
    (folder / LOOSENED).write_text("\n".join(loosened))


def _from_the_registry(requirement: str) -> str:
    if not FROM_GIT.search(requirement):
        return requirement
    named = re.match(r"([\w.-]+(?:\[.*?\])?) *@", requirement) or re.search(r"#egg=([\w.-]+)", requirement)
    return named[1] if named else re.split(r"\.git\b|[@#]|/archive/", requirement.split("/", 4)[-1])[0].strip("/")


def _fill(folder: Path, packages: PythonPackages, python: str, phases: Phases) -> None:
    phases.progress.on_phase("install", f"Installing {len(packages.requirements)} Python packages")
    registries = Registries.of_this_machine()
    uv = shlex.quote(phases.runner.require("uv"))
    env = {
        **phases.download_env(),
        "UV_CACHE_DIR": "/downloads",
        "UV_DEFAULT_INDEX": registries.python[0],
        "UV_INDEX": " ".join(registries.python[1:]),
        "UV_LINK_MODE": "copy",
        "UV_NO_CONFIG": "1",
        "UV_PYTHON_DOWNLOADS": "never",
        "UV_HTTP_TIMEOUT": "120",
        "VIRTUAL_ENV": VENV,
    }
    # What an ordinary environment has. Old packages import pkg_resources, which later setuptools dropped.
    named = set(map(name_of, [*packages.requirements, *packages.constraints]))
    requirements = [*packages.requirements, "pip", "setuptools" if "setuptools" in named else "setuptools<81"]
    lists = {"requirements.txt": "\n".join(requirements), "constraints.txt": "\n".join(packages.constraints)}
    lists["overrides.txt"] = "\n".join(f"{name}; sys_platform == 'none'" for name in packages.left_out)
    lists["tools.txt"] = OLD_BUILD_TOOLS * packages.old_build_tools
    command = f"{uv} venv -q --clear --python {shlex.quote(python)} {VENV}"
    command += f" && {uv} pip install --compile-bytecode -r requirements.txt -c constraints.txt"
    command += " --overrides overrides.txt" * bool(packages.left_out) + " -b tools.txt" * packages.old_build_tools
    command += f" --exclude-newer {packages.released_before}" if packages.released_before else ""
    what, seconds = "Installing the app's Python packages", phases.limits.install_seconds
    target = Mount(folder, "/deps", writable=True)
    downloads = Mount(phases.cache.folder("uv-downloads"), "/downloads", writable=True)

    with phases.downloading([target, downloads], registries) as container:
        container.unpack(FileSet({}).with_texts(lists))
        if registries.python_has_credentials or phases.hosted:
            container.must_run(what, f"{command} --no-build && {TRUST_THE_RELAY}", "/app", env, seconds)
            return
        if container.run(f"{command} --no-build && {TRUST_THE_RELAY}", "/app", env, seconds)[0] == 0:
            return
    # A package with no wheel runs its own build script, so it gets no cache that other installs read.
    with phases.downloading([target], registries) as container:
        container.unpack(FileSet({}).with_texts(lists))
        command += f" && rm -rf /deps/downloads && {TRUST_THE_RELAY}"
        container.must_run(what, command, "/app", {**env, "UV_CACHE_DIR": "/deps/downloads"}, seconds)
