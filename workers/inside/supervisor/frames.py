"""The frames that the worker and the supervisor exchange over the container's stdio."""

import json
import struct
from typing import Any

CALL, REPLY, EVENT, OPEN, DATA, CLOSE, IDLE, NUDGE = range(8)
"""IDLE: the worker has dealt with a stream's first N frames. NUDGE: a request is waiting for its answer."""

HEADER = struct.Struct("!BII")
"""Kind, stream or call number, length. The worker opens odd streams and the supervisor even ones."""
COUNT = struct.Struct("!I")
MAX_PAYLOAD = 512 * 2**20


def frame(kind: int, number: int, payload: bytes = b"") -> bytes:
    return HEADER.pack(kind, number, len(payload)) + payload


def pack(message: Any, blob: bytes = b"") -> bytes:
    text = json.dumps(message, separators=(",", ":")).encode()
    return COUNT.pack(len(text)) + text + blob


def unpack(payload: bytes) -> tuple[Any, bytes]:
    """Raises ValueError unless `payload` came from `pack`."""
    end = COUNT.size + int.from_bytes(payload[: COUNT.size], "big")
    if end > len(payload):
        raise ValueError("a message was cut short")
    try:
        return json.loads(payload[COUNT.size : end]), payload[end:]
    except RecursionError as error:
        raise ValueError("a message is nested too deeply") from error


class Reader:
    def __init__(self) -> None:
        self._buffer = bytearray()

    def feed(self, data: bytes) -> list[tuple[int, int, bytes]]:
        """The frames that `data` completes. Raises ValueError on one that can't be ours."""
        buffer = self._buffer
        buffer += data
        frames = []
        while len(buffer) >= HEADER.size:
            kind, number, length = HEADER.unpack_from(buffer)
            if kind > NUDGE or length > MAX_PAYLOAD:
                raise ValueError("a frame is malformed")
            end = HEADER.size + length
            if len(buffer) < end:
                break
            frames.append((kind, number, bytes(buffer[HEADER.size : end])))
            del buffer[:end]
        return frames
