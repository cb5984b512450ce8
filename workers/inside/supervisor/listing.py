"""Lists the files under folders, and asks the kernel which folders need listing again."""

import contextlib
import ctypes
import functools
import os
import struct
import weakref
from collections.abc import Callable, Collection, Iterator

TREE = "/app"
TOOL_SCRATCH = ("tsx-", "node-compile-cache", "v8-compile-cache", "esbuild-")
# From inotify(7): modified, attributes, moved from and to, created, deleted, and the folder itself deleted or moved.
CHANGES = 0x2 | 0x4 | 0x40 | 0x80 | 0x100 | 0x200 | 0x400 | 0x800
RESHAPED = 0x400 | 0x800 | 0x4000 | 0x40000000
"""The folder itself went, the queue overflowed, or the event is about a folder within."""
EVENT = struct.Struct("iIII")

Found = dict[str, os.stat_result]
Content = tuple[Found, list[str]]

_libc = ctypes.CDLL(None)


def walk(roots: Collection[str], content: Callable[[str], Content]) -> Found:
    found: Found = {}
    folders = list(roots)
    while folders:
        files, within = content(folders.pop())
        found |= files
        folders += within
    return found


def listed(skipped: Collection[str], folder: str) -> Content:
    """A folder's files, and the folders within it that may hold state."""
    files, folders = {}, []
    with contextlib.suppress(FileNotFoundError, PermissionError), os.scandir(folder) as entries:
        # A runtime that lives under /tmp on the host is mounted here too, and is none of the app's state.
        for entry in (entry for entry in entries if entry.path not in _read_only_mounts()):
            if not entry.is_dir(follow_symlinks=False):
                with contextlib.suppress(FileNotFoundError):
                    files[entry.path] = entry.stat(follow_symlinks=False)
            elif not (
                entry.name in skipped
                or entry.path == f"{TREE}/node_modules"
                or entry.path.removeprefix("/tmp/").startswith(TOOL_SCRATCH)
            ):
                folders.append(entry.path)
    return files, folders


class Watcher:
    """Remembers folders that hold only the files that were `given`. Without inotify it remembers nothing.

    A folder with a file of the app's making is always listed: a write through a memory map raises no event.
    """

    def __init__(self, skipped: Collection[str], given: Collection[str]) -> None:
        self._skipped, self._given = skipped, given
        self._queue: int = _libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        if self._queue >= 0:
            weakref.finalize(self, os.close, self._queue)
        self._watched: dict[int, str] = {}
        self._kept: dict[str, Content] = {}

    def walk(self, roots: Collection[str]) -> Found:
        for watch, mask in self._events():
            if mask & RESHAPED:
                self._kept.clear()
            self._kept.pop(self._watched.get(watch, ""), None)
        return walk(roots, self._content)

    def _content(self, folder: str) -> Content:
        if folder in self._kept:
            return self._kept[folder]
        watch = _libc.inotify_add_watch(self._queue, os.fsencode(folder), CHANGES)
        content = listed(self._skipped, folder)
        if watch >= 0 and all(path in self._given and status.st_nlink == 1 for path, status in content[0].items()):
            self._watched[watch], self._kept[folder] = folder, content
        return content

    def _events(self) -> Iterator[tuple[int, int]]:
        with contextlib.suppress(OSError):
            while data := os.read(self._queue, 1 << 16):
                at = 0
                while at < len(data):
                    watch, mask, _, length = EVENT.unpack_from(data, at)
                    at += EVENT.size + length
                    yield watch, mask


@functools.cache
def _read_only_mounts() -> frozenset[str]:
    with contextlib.suppress(OSError), open("/proc/self/mounts") as table:
        rows = [line.split() for line in table]
        return frozenset(row[1].replace("\\040", " ") for row in rows if "ro" in row[3].split(","))
    return frozenset()
