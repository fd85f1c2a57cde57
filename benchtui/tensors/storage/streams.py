"""A source as a stream, for parsers that read a few bytes at a time."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from benchtui.tensors.storage.sources import ReadInto, Source


class SourceStream(io.RawIOBase):
    def __init__(self, read_into: ReadInto, size: int) -> None:
        self._read_into = read_into
        self._size = size
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        position = offset + (0, self._position, self._size)[whence]
        if position < 0:
            raise OSError("a position before the start of the file")
        self._position = position
        return position

    def readinto(self, buffer: Any, /) -> int:
        count = max(min(len(buffer), self._size - self._position), 0)
        if count:
            self._read_into(self._position, memoryview(buffer)[:count])
        self._position += count
        return count


@contextmanager
def streamed(source: Source, size: int) -> Iterator[io.BufferedReader]:
    """Buffered, since each read of another machine's file is a round trip."""
    with source.opened() as read_into:
        yield io.BufferedReader(SourceStream(read_into, size))
