"""Starts the container's processes, keeps their output, and holds them to the limits."""

import contextlib
import os
import re
import signal
import time
from collections.abc import Collection, Mapping

from .loop import Loop, announce

KEPT_OUTPUT = 16384
SCRATCH = ("/app", "/tmp", "/data", "/home/app", "/run")
PAGE = os.sysconf("SC_PAGE_SIZE")


def read_proc(path: str) -> bytes:
    """Empty if the process has gone."""
    try:
        fd = os.open(path, os.O_RDONLY)
    except OSError:
        return b""
    try:
        return os.read(fd, 4096)
    except OSError:
        return b""
    finally:
        os.close(fd)


def pids() -> list[str]:
    return [name for name in os.listdir("/proc") if name.isdigit() and int(name) != os.getpid()]


def tasks() -> list[str]:
    found = []
    for pid in pids():
        try:
            found += [f"/proc/{pid}/task/{task}" for task in os.listdir(f"/proc/{pid}/task")]
        except OSError:
            found.append(f"/proc/{pid}")
    return found


def _resident(pid: str) -> int:
    """Bytes that no file backs."""
    size = read_proc(f"/proc/{pid}/statm").split()
    return (int(size[1]) - int(size[2])) * PAGE if size else 0


def _own_share(pid: str) -> int:
    """The same, with each page that forked processes still share divided among them."""
    found = re.search(rb"Pss_Anon: +(\d+) kB", read_proc(f"/proc/{pid}/smaps_rollup"))
    return int(found[1]) * 1024 if found else _resident(pid)


class Processes:
    def __init__(self, loop: Loop, limits: Mapping[str, int], writable: Collection[str]) -> None:
        self.loop, self.limits, self.writable = loop, limits, writable
        self._downloaded: int | None = None
        self.output = bytearray()
        self.statuses: dict[int, int | None] = {}
        self.vital: dict[int, str] = {}
        """Processes whose exit stops the app, with their names."""
        self.echo = False
        self._printed = 0
        self._started = self._folders_measured = time.monotonic()
        self._output_pipe, self._their_end = os.pipe()
        os.set_blocking(self._output_pipe, False)
        loop.watch(self._output_pipe, lambda _: self._read_output())
        loop.watchdog = self.check_limits
        signals, wakeup = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        signal.set_wakeup_fd(wakeup, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        # The first process of a namespace gets no signal from within that it has no handler for.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        loop.watch(signals, lambda _: self._reap(signals))

    def spawn(self, command: str, directory: str, env: Mapping[str, str]) -> int:
        os.chdir(directory)
        pid = os.posix_spawn(
            "/bin/sh",
            ["sh", "-c", command],
            env,
            file_actions=[
                (os.POSIX_SPAWN_OPEN, 0, "/dev/null", os.O_RDONLY, 0),
                (os.POSIX_SPAWN_DUP2, self._their_end, 1),
                (os.POSIX_SPAWN_DUP2, self._their_end, 2),
            ],
            setsigdef=(signal.SIGPIPE, signal.SIGXFSZ),
        )
        self.statuses[pid] = None
        return pid

    def tail(self) -> str:
        self._read_output()
        return self.output.decode(errors="replace")

    def stop(self, kind: str, detail: str) -> None:
        if self.loop.stopped:
            return
        self.loop.stopped = (kind, detail)
        if kind != "exit" and os.getpid() == 1:
            with contextlib.suppress(OSError):
                os.kill(-1, signal.SIGKILL)
        announce("stopped", kind=kind, detail=detail, output=self.tail())

    def kill_all_but(self, kept: Collection[int]) -> None:
        """Spares the children of `kept` too."""
        self.vital = {pid: name for pid, name in self.vital.items() if pid in kept}
        while doomed := [int(pid) for pid in pids() if int(pid) not in kept and _parent(pid) not in kept]:
            for pid in doomed:
                with contextlib.suppress(OSError):
                    os.kill(pid, signal.SIGKILL)
            self.loop.pump(0.005)

    def check_limits(self) -> None:
        if limit := self._passed_limit():
            self.stop(limit, "")

    def _passed_limit(self) -> str | None:
        if len(tasks()) >= self.limits["tasks"]:
            return "tasks"
        # Shares are slow to read, and never come to more.
        if all(sum(map(measure, pids())) > self.limits["memory"] for measure in (_resident, _own_share)):
            return "memory"
        if any(usage.f_bavail < 16 or (usage.f_files and not usage.f_favail) for usage in map(os.statvfs, SCRATCH)):
            return "disk"
        if self.writable and (started := time.monotonic()) > self._folders_measured + 5:
            folders = {folder: _folder_size(folder) for folder in self.writable}
            # Earlier installs filled the shared cache, so only its growth counts.
            if self._downloaded is None:
                self._downloaded = folders.get("/downloads", 0)
            used = sum(folders.values()) - self._downloaded
            # A large cache takes seconds to measure, in which no download moves.
            self._folders_measured = time.monotonic() + 30 * (time.monotonic() - started)
            if used > self.limits["install_disk"]:
                return "install_disk"
        return "seconds" if time.monotonic() > self._started + self.limits["seconds"] else None

    def _read_output(self) -> None:
        try:
            data = os.read(self._output_pipe, 1 << 18)
        except BlockingIOError:
            return
        self._printed += len(data)
        if self.echo:
            announce("output", text=data.decode("latin-1"))
        self.output += data
        del self.output[:-KEPT_OUTPUT]
        if self._printed > self.limits["output"]:
            self.stop("output", "")

    def _reap(self, signals: int) -> None:
        os.read(signals, 4096)
        with contextlib.suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                pid, status = ended[0], os.waitstatus_to_exitcode(ended[1])
                if pid in self.statuses:
                    self.statuses[pid] = status
                if name := self.vital.pop(pid, None):
                    self.check_limits()
                    self.stop("exit", f"{name} exited with status {status if status >= 0 else 128 - status}")


def _parent(pid: str) -> int:
    fields = read_proc(f"/proc/{pid}/stat").rpartition(b")")[2].split()
    return int(fields[1]) if fields else 0


def _folder_size(folder: str) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with contextlib.suppress(OSError):
                total += max(os.lstat(f"{parent}/{name}").st_size, 4096)
    return total
