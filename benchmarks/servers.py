"""Starts servers for a benchmark, and reads what they use."""

import os
import socket
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from deploy.local_stack import CHECKOUT, TWINPROOF, Service, Stack, free_port

SERVE = [*TWINPROOF, "serve", "--port"]


class Started(NamedTuple):
    port: int
    pid: int


@contextmanager
def scratch_stack() -> Iterator[Stack]:
    with tempfile.TemporaryDirectory(prefix="twinproof-bench-") as folder, Stack(Path(folder)) as stack:
        # Python keeps bytecode, as it does in an installed copy.
        stack.settings["PYTHONDONTWRITEBYTECODE"] = ""
        yield stack


def start(stack: Stack, name: str, command: list[str], folder: Path = CHECKOUT, port: int = 0) -> Started:
    """The port is the command's last argument."""
    port = port or free_port()
    service = stack.services[name] = Service(
        [*command, str(port)],
        stack.folder / f"{name}.log",
        lambda: socket.create_connection(("127.0.0.1", port)).close(),
        options={"env": stack.environment, "cwd": folder},
    )
    process = service.start().process
    assert process
    return Started(port, process.pid)


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def resident_megabytes(pid: int) -> float:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6
