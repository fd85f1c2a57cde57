"""The wire protocol: each frame is a JSON list and a binary body, in one compressed stream."""

import json
import os
import struct
import threading
import zlib
from collections.abc import Callable
from typing import Any

MAX_READ_BYTES = 256 * 1024
"""Limit of one reply, so that a small one never waits long behind a large one."""
BATCHES_IN_FLIGHT = 16
_MAX_FRAME_BYTES = 32 * 1024 * 1024
_SIZES = struct.Struct("!II")


class FrameWriter:
    """Thread-safe."""

    def __init__(self, write: Callable[[bytes], object]) -> None:
        self._write = write
        self._packer = zlib.compressobj(1)
        self._lock = threading.Lock()

    def send(self, message: list[Any], body: bytes = b"") -> None:
        # In the encoding of file names, so that a name arrives as the bytes that it is.
        text = os.fsencode(json.dumps(message, ensure_ascii=False, separators=(",", ":")))
        with self._lock:
            packed = self._packer.compress(_SIZES.pack(len(text), len(body)) + text + body)
            self._write(packed + self._packer.flush(zlib.Z_SYNC_FLUSH))


class FrameReader:
    def __init__(self, read: Callable[[], bytes]) -> None:
        """`read` blocks until it has some bytes, and returns none at EOF."""
        self._read = read
        self._unpacker = zlib.decompressobj()

    def receive(self) -> tuple[Any, bytes]:
        """Raises `EOFError` at the end, and `ValueError` or `zlib.error` for a malformed frame."""
        text_size, body_size = _SIZES.unpack(self._take(_SIZES.size))
        if text_size + body_size > _MAX_FRAME_BYTES:
            raise ValueError("a message is too large")
        return json.loads(os.fsdecode(self._take(text_size))), self._take(body_size)

    def _take(self, count: int) -> bytes:
        parts, waiting = [], self._unpacker.unconsumed_tail
        while count:
            part = self._unpacker.decompress(waiting, count)
            if self._unpacker.eof:
                raise ValueError("the stream was ended")
            parts.append(part)
            count -= len(part)
            waiting = self._unpacker.unconsumed_tail
            if not part and not waiting:
                waiting = self._read()
                if not waiting:
                    raise EOFError
        return b"".join(parts)
