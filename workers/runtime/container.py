"""The worker's end of one container: calls to its supervisor, and byte streams in both directions."""

import contextlib
import dataclasses
import itertools
import json
import math
import queue
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

from app.errors import Cancelled
from app.progress import Progress
from app.proof.ports import CannotRun
from workers.inside.supervisor import frames
from workers.runtime.fileset import FileSet
from workers.runtime.limits import Limits
from workers.runtime.outputs import gist, without_colours
from workers.runtime.runners.base import KIT, Mount, Runner

MAX_UNREAD = 64 * 2**20
MAX_STREAMS = 512
NONSENSE = (ValueError, KeyError, TypeError, OverflowError)
"""What a frame that no supervisor wrote can raise."""


class Stream:
    """One TCP connection within the container."""

    def __init__(self, container: "Container", number: int) -> None:
        self._container, self.number = container, number
        self._inbox: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._outbound = number % 2 == 0
        self._frames_taken = 1
        self._delivered = self._taken = 0
        self._ended = False

    def deliver(self, data: bytes) -> None:
        self._delivered += len(data)
        self._inbox.put(data if self._delivered - self._taken < MAX_UNREAD else b"")

    def read(self, timeout: float | None = None) -> bytes:
        """Empty at the end. Raises TimeoutError."""
        if self._ended:
            return b""
        if self._outbound and self._inbox.empty():
            self._container.send(frames.IDLE, self.number, frames.COUNT.pack(self._frames_taken))
        try:
            data = self._inbox.get(timeout=timeout)
        except queue.Empty:
            raise TimeoutError from None
        self._frames_taken += 1
        self._taken += len(data)
        self._ended = not data
        return data

    def write(self, data: bytes) -> None:
        if data:
            self._container.send(frames.DATA, self.number, data)

    def close(self) -> None:
        if self._container.streams.pop(self.number, None):
            self._container.send(frames.CLOSE, self.number)
            self._inbox.put(b"")


class Container:
    """Nothing that comes out of a container is trusted: the app may have taken over its supervisor."""

    def __init__(
        self,
        runner: Runner,
        mounts: Sequence[Mount],
        limits: Limits,
        progress: Progress,
        on_stream: Callable[[str, str, Stream], None] = lambda service, host, stream: None,
        on_unreachable: Callable[[str], None] = lambda address: None,
    ) -> None:
        self.limits, self.progress = limits, progress
        self.streams: dict[int, Stream] = {}
        self.clock_offset = 0.0
        self.failure: CannotRun | None = None
        self.on_output: Callable[[bytes], None] | None = None
        self._on_stream, self._on_unreachable = on_stream, on_unreachable
        self._numbers = itertools.count(1, 2)
        self._replies: dict[int, queue.SimpleQueue[bytes]] = {}
        self._write_lock = threading.Lock()
        self._gone = threading.Event()
        self._closing = False
        settings = {
            "limits": dataclasses.asdict(limits),
            "become_nobody": runner.starts_as_root,
            "writable": [mount.target for mount in mounts if mount.writable],
        }
        program = [runner.require("python3"), "-I", "-S", f"{KIT}/supervise.py", json.dumps(settings)]
        self._invocation = runner.invocation(program, mounts, limits)
        spawned: queue.SimpleQueue[subprocess.Popen[bytes] | OSError] = queue.SimpleQueue()
        # A container dies with the thread that started it, so that thread must be one that lasts as long.
        threading.Thread(target=self._live, args=(spawned,), name="container", daemon=True).start()
        process = spawned.get()
        if isinstance(process, OSError):
            raise _no_container(str(process))
        self._process = process

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def call(self, op: str, blob: bytes | FileSet = b"", /, **arguments: Any) -> Any:
        return self.call_for_blob(op, blob, **arguments)[0]

    def call_for_blob(self, op: str, blob: bytes | FileSet = b"", /, **arguments: Any) -> tuple[Any, bytes]:
        number = next(self._numbers)
        inbox = self._replies[number] = queue.SimpleQueue()
        deadline = time.monotonic() + self.limits.seconds
        try:
            self.send(frames.CALL, number, frames.pack({"op": op, **arguments}), blob)
            while True:
                self.progress.check()
                if self._gone.is_set() and inbox.empty():
                    raise self.failure or _no_container("")
                if time.monotonic() > deadline:
                    raise self.limits.passed("seconds", "", "")
                with contextlib.suppress(queue.Empty):
                    if payload := inbox.get(timeout=0.1):
                        break
        finally:
            del self._replies[number]
        return self._result(op, payload)

    def _result(self, op: str, payload: bytes) -> tuple[Any, bytes]:
        try:
            reply, blob = frames.unpack(payload)
        except ValueError as error:
            raise _no_container(f"The container sent nonsense: {error}") from error
        if not isinstance(reply, dict):
            raise _no_container("The container sent nonsense: a reply is not an object")
        if isinstance(stop := reply.get("stopped"), list) and len(stop) == 3:
            self.failure = self.failure or self.limits.passed(*map(str, stop))
        if "result" not in reply:
            cause = f"The container could not {op.replace('_', ' ')}: {reply.get('error')}."
            raise self.failure or CannotRun(cause=cause, next_step="Run it again.", app_at_fault=False)
        return reply["result"], blob

    def unpack(self, source: FileSet) -> None:
        self.call("unpack", source, entries=source.entries)

    def run(self, command: str, directory: str, env: Mapping[str, str], seconds: float) -> tuple[int | None, str]:
        """The command's exit status, or None if it took too long, and the end of its output."""
        result = self.call(
            "run", command=command, directory=directory, env=dict(env), seconds=seconds, echo=bool(self.on_output)
        )
        return result["status"], without_colours(str(result["output"]))

    def must_run(self, what: str, command: str, directory: str, env: Mapping[str, str], seconds: float) -> str:
        started = time.monotonic()
        try:
            status, output = self.run(command, directory, env, seconds)
        except Cancelled as error:
            cause = f"{error.cause} {what} had run for {time.monotonic() - started:.0f} s."
            raise Cancelled(cause=cause, next_step=error.next_step) from None
        if status != 0:
            outcome = f"did not end within {seconds:.0f} s" if status is None else f"failed{gist(output)}"
            raise CannotRun(cause=f"{what} {outcome}.", next_step="Read its output, and fix the cause.", output=output)
        return output

    def connect(self, port: int, source: str = "") -> Stream:
        number = next(self._numbers)
        stream = self.streams[number] = Stream(self, number)
        self.send(frames.OPEN, number, f"{port} {source}".encode())
        if self._gone.is_set():
            stream.deliver(b"")
        return stream

    def send(self, kind: int, number: int, payload: bytes = b"", blob: bytes | FileSet = b"") -> None:
        size = len(blob) if isinstance(blob, bytes) else sum(file.size for file in blob.files.values())
        # A container that has gone is reported by whoever waits for its answer.
        with self._write_lock, contextlib.suppress(OSError, ValueError):
            assert self._process.stdin
            self._process.stdin.write(frames.HEADER.pack(kind, number, len(payload) + size) + payload)
            self._process.stdin.writelines([blob] if isinstance(blob, bytes) else blob.chunks())
            self._process.stdin.flush()

    def pause(self, seconds: float) -> None:
        """Sleep, but no longer than the container lives."""
        self._gone.wait(seconds)

    def close(self) -> None:
        self._closing = True
        if self._write_lock.acquire(timeout=1):
            with contextlib.suppress(OSError):
                assert self._process.stdin
                self._process.stdin.close()
            self._write_lock.release()
        if not self._gone.wait(2):
            self._invocation.kill()
            self._process.kill()
            self._gone.wait(10)

    def _live(self, spawned: "queue.SimpleQueue[subprocess.Popen[bytes] | OSError]") -> None:
        pipe = subprocess.PIPE
        try:
            process = subprocess.Popen(
                self._invocation.argv, stdin=pipe, stdout=pipe, stderr=pipe, env=self._invocation.env, process_group=0
            )
        except OSError as error:
            self._invocation.clean_up()
            spawned.put(error)
            return
        spawned.put(process)
        assert process.stdout and process.stderr
        complaint = ""
        try:
            reader = frames.Reader()
            while data := process.stdout.read1(1 << 20):  # type: ignore[attr-defined]
                for frame in reader.feed(data):
                    self._receive(*frame)
        except NONSENSE as error:
            complaint = f"The container sent nonsense: {error}"
            self._invocation.kill()
            process.kill()
        finally:
            with process.stdout, process.stderr:
                complaint += process.stderr.read(8192).decode(errors="replace")
            process.wait()
            self._invocation.clean_up()
            self.failure = self.failure or _no_container("It was closed." if self._closing else complaint)
            self._gone.set()
            for inbox in list(self._replies.values()):
                inbox.put(b"")
            for stream in list(self.streams.values()):
                stream.deliver(b"")

    def _receive(self, kind: int, number: int, payload: bytes) -> None:
        if kind == frames.REPLY:
            if inbox := self._replies.get(number):
                inbox.put(payload)
        elif kind == frames.EVENT:
            self._note(frames.unpack(payload)[0])
        elif kind == frames.OPEN:
            if len(self.streams) > MAX_STREAMS:
                raise ValueError("too many connections")
            if number % 2 or number in self.streams:
                raise ValueError("a connection's number is not the supervisor's to give")
            opening = frames.unpack(payload)[0]
            stream = self.streams[number] = Stream(self, number)
            arguments = (str(opening["service"]), str(opening["host"]), stream)
            threading.Thread(target=self._serve, args=arguments, name="relay", daemon=True).start()
        elif known := self.streams.get(number):
            known.deliver(payload)

    def _serve(self, service: str, host: str, stream: Stream) -> None:
        with contextlib.closing(stream):
            self._on_stream(service, host, stream)

    def _note(self, event: dict[str, Any]) -> None:
        if event["event"] == "clock":
            if not math.isfinite(offset := float(event["offset"])):
                raise ValueError("the clock is not at a time")
            self.clock_offset = offset
        elif event["event"] == "unreachable":
            self._on_unreachable(str(event["address"]))
        elif event["event"] == "output" and self.on_output:
            self.on_output(str(event["text"]).encode("latin-1"))
        elif event["event"] == "stopped":
            self.failure = self.limits.passed(str(event["kind"]), str(event["detail"]), str(event["output"]))


def _no_container(output: str) -> CannotRun:
    return CannotRun(
        cause="The container ended unexpectedly.",
        next_step="Run `twinproof doctor` to check this machine's container.",
        output=output,
        app_at_fault=False,
    )
