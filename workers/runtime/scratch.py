"""One temporary folder for all of a process's jobs, which another process removes if this one is killed."""

import fcntl
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE

_PREFIX = "twinproof-w-"
_PARENT = Path(tempfile.gettempdir())


@contextmanager
def own_folder() -> Iterator[None]:
    """Make `tempfile` use a folder that stays locked for as long as this process or a fork of it lives."""
    sweep()
    folder = tempfile.mkdtemp(prefix=_PREFIX, dir=_PARENT)
    os.chmod(folder, 0o711)  # Containers that run as another user must get through to their mounts.
    lock = os.open(folder, os.O_RDONLY)
    fcntl.flock(lock, fcntl.LOCK_EX)
    # Its input ends when this process and its forks do, however they end. After a power cut, `sweep` is left.
    undertaker = subprocess.Popen(
        ["/bin/sh", "-c", 'read -r _; exec rm -rf "$0"', folder],
        stdin=PIPE,
        stdout=DEVNULL,
        stderr=DEVNULL,
        cwd="/",
        start_new_session=True,
    )
    previous, tempfile.tempdir = tempfile.tempdir, folder
    owner = os.getpid()
    try:
        yield
    finally:
        if os.getpid() == owner:
            tempfile.tempdir = previous
            shutil.rmtree(folder, ignore_errors=True)
            os.close(lock)
            undertaker.kill()
            undertaker.communicate()


def sweep() -> None:
    for folder in _PARENT.glob(f"{_PREFIX}*"):
        with suppress(OSError):
            status = folder.lstat()
            # One that was made this very moment is not locked yet.
            if status.st_uid != os.getuid() or time.time() - status.st_ctime < 2:
                continue
            lock = os.open(folder, os.O_RDONLY | os.O_NOFOLLOW)
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                shutil.rmtree(folder, ignore_errors=True)
            finally:
                os.close(lock)
