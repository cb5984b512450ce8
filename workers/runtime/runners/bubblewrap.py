"""Containers from bubblewrap, over this machine's own programs. One starts in about ten milliseconds."""

import functools
import glob
import os
import platform
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from packaging.specifiers import SpecifierSet
from uv import find_uv_bin

from workers.runtime.cache import Cache
from workers.runtime.limits import Limits
from workers.runtime.runners import cgroups
from workers.runtime.runners.base import KIT, NOBODY, SCRATCH, Invocation, Mount, Runner
from workers.runtime.runners.conda_python import conda_python
from workers.runtime.runners.kit import AUTHORITY

SYSTEM = (
    *("/bin", "/sbin", "/lib", "/lib32", "/lib64"),
    *(f"/usr/{name}" for name in ("bin", "sbin", "lib", "lib64", "libexec", "include", "share")),
    *(f"/usr/local/{name}" for name in ("bin", "lib", "include")),
    *(f"/etc/{name}" for name in ("alternatives", "ld.so.cache", "mime.types", "protocols", "services")),
)
PROCESSORS = "/sys/devices/system/cpu/possible"
CA_BUNDLES = ("/etc/ssl/certs/ca-certificates.crt", "/etc/ssl/cert.pem", "/etc/pki/tls/certs/ca-bundle.crt")
SERVERS = ("postgres", "redis-server", "mongod", "mariadbd")
PYTHON_HOMES = ("~/.pyenv/versions", "~/.asdf/installs/python", "~/.local/share/mise/installs/python")
"""Version managers, whose shims hide all but one interpreter from uv."""
POSTGRES_HOMES = ("/usr/lib/postgresql/*/bin/postgres", "/usr/pgsql-*/bin/postgres")


class Bubblewrap(Runner):
    def __init__(self, executable: str) -> None:
        self._executable = executable
        self._pythons: set[str] = set()
        self.starts_as_root = os.geteuid() == 0
        self.description = _output([executable, "--version"]).removesuffix(".0") or "bubblewrap"

    @property
    def limits_by_cgroup(self) -> bool:
        return cgroups.enforced()

    def obstacle(self) -> str | None:
        """What stops a container from starting, if anything does."""
        argv = [self._executable, *self._isolation(), *_system_mounts(), "--proc", "/proc", "/bin/true"]
        tried = subprocess.run(argv, capture_output=True, text=True, timeout=30, env={})
        return tried.stderr.strip() or "it failed" if tried.returncode else None

    def invocation(self, program: Sequence[str], mounts: Sequence[Mount], limits: Limits) -> Invocation:
        argv = [self._executable, *self._isolation(), *_system_mounts(), "--proc", "/proc", "--dev", "/dev"]
        argv += ["--dir", "/home"]
        for folder in SCRATCH:
            argv += ["--perms", "1777", "--size", str(limits.disk), "--tmpfs", folder]
        made = set(SCRATCH)
        for mount in [*self._program_mounts(), *mounts]:
            # Left to itself, bubblewrap makes parents that only their owner can enter.
            for parent in map(str, reversed(Path(mount.target).parents[:-1])):
                argv += [] if parent in made else ["--dir", parent]
                made.add(parent)
            if mount.writable and self.starts_as_root:
                os.chown(mount.source, NOBODY, NOBODY)
            argv += ["--bind" if mount.writable else "--ro-bind", str(mount.source), mount.target]
        for name in ("passwd", "group", "hosts", "resolv.conf", "nsswitch.conf"):
            argv += ["--symlink", f"{KIT}/etc/{name}", f"/etc/{name}"]
        for bundle in CA_BUNDLES:
            argv += [word for parent in Path(bundle).parents[-2::-1] for word in ("--dir", str(parent))]
            argv += ["--symlink", AUTHORITY, bundle]
        argv += ["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", "/", *program]
        return cgroups.limited(Invocation(argv, env={}), limits)

    def find(self, program: str) -> str | None:
        return _locate(program, os.environ.get("PATH", ""))

    def identity(self, program: str) -> str:
        path = program if program.startswith("/") else self.require(program)
        status = os.stat(path)
        return f"{path} {status.st_size} {status.st_mtime}"

    def python_for(self, requirement: str) -> str | None:
        if platform.python_version() in SpecifierSet(requirement):
            return self.find("python3")
        search = [find_uv_bin(), "python", "find", "--system", "--no-project", "--no-config", f"{requirement},>=3.9"]
        homes = sorted(path for home in PYTHON_HOMES for path in glob.glob(os.path.expanduser(f"{home}/3.*/bin")))
        if found := _output(search, {**os.environ, "PATH": ":".join([*homes, os.environ.get("PATH", "")])}):
            self._pythons.add(found := os.path.realpath(found))
        return found or None

    def add_python(self, requirement: str, cache: Cache) -> str | None:
        if found := conda_python(requirement, cache):
            self._pythons.add(found)
        return found

    def _isolation(self) -> list[str]:
        flags = ["--unshare-ipc", "--unshare-pid", "--unshare-net", "--unshare-uts", "--unshare-cgroup-try"]
        flags += ["--hostname", "twinproof", "--as-pid-1", "--die-with-parent", "--new-session", "--cap-drop", "ALL"]
        # The supervisor opens the low ports, and then drops these before anything else runs.
        if self.starts_as_root:
            kept = ["NET_BIND_SERVICE", "SETUID", "SETGID"]
        else:
            flags += ["--unshare-user", "--uid", "0", "--gid", "0"]
            kept = ["NET_BIND_SERVICE", "SETFCAP"]
        return flags + [word for capability in kept for word in ("--cap-add", f"CAP_{capability}")]

    def _program_mounts(self) -> list[Mount]:
        """What the programs outside the system's folders need, and not the rest of the home they may be in."""
        paths: set[Path] = set()
        for program in filter(None, [*map(self.find, ("python3", "node", *SERVERS)), *self._pythons]):
            prefix = Path(program).parents[1]
            whole = program.endswith("/postgres") or (prefix / "conda-meta").is_dir()
            paths |= {prefix / "lib", prefix / "include"}
            paths |= {prefix / "bin", prefix / "share"} if whole else {Path(program)}
        paths |= {Path(program) for program in map(self.find, ("uv",)) if program}
        if npm := self.find("npm"):
            paths.add(Path(npm).parents[1])
        outside = [path for path in paths if path.exists() and not any(map(path.is_relative_to, SYSTEM))]
        return [Mount(path, str(path)) for path in sorted(outside) if not paths.intersection(path.parents)]


@functools.cache
def _system_mounts() -> list[str]:
    argv = ["--dir", "/usr", "--dir", "/usr/local", "--dir", "/etc"]
    for path in filter(os.path.exists, SYSTEM):
        is_link = os.path.islink(path) and not path.startswith("/etc")
        argv += ["--symlink", os.readlink(path), path] if is_link else ["--ro-bind", path, path]
    # MongoDB's allocator aborts without the count of processors.
    for parent in Path(PROCESSORS).parents[-2::-1]:
        argv += ["--dir", str(parent)]
    return [*argv, "--ro-bind-try", PROCESSORS, PROCESSORS]


@functools.cache
def _locate(program: str, search_path: str) -> str | None:
    if program == "python3":
        return os.path.realpath(getattr(sys, "_base_executable", sys.executable))
    if program == "uv":
        return os.path.realpath(find_uv_bin())
    if program == "npm" and (node := _locate("node", search_path)):
        bundled = Path(node).parents[1] / "lib/node_modules/npm/bin/npm-cli.js"
        if bundled.exists():
            return str(bundled)
    # scripts/setup puts MongoDB beside Twinproof's own packages.
    found = shutil.which(program, path=f"{search_path}:/usr/sbin:{sys.prefix}/mongodb/bin")
    if not found and program == "postgres":
        found = max((path for home in POSTGRES_HOMES for path in glob.glob(home)), default=None)
    if found and program == "node" and _is_shim(found):
        found = _output([found, "-p", "process.execPath"])
    if found and program == "redis-server":
        # Debian's is a link to a program that acts on the name it was called by.
        return os.path.join(os.path.realpath(os.path.dirname(found)), program)
    return os.path.realpath(found) if found else None


def _is_shim(path: str) -> bool:
    with open(path, "rb") as file:
        return file.read(2) == b"#!" or not os.path.realpath(path).endswith("/node")


def _output(argv: list[str], env: dict[str, str] | None = None) -> str:
    done = subprocess.run(argv, capture_output=True, text=True, timeout=30, cwd="/", env=env)
    return done.stdout.strip() if done.returncode == 0 else ""
