"""Bytes at a position of a file. Nothing is mapped: a file that is cut under a map kills the process."""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import NamedTuple, Protocol

from benchtui.tensors.handles import TensorError

ReadInto = Callable[[int, memoryview], None]
"""Fills the buffer with the bytes at a position, or raises `TensorError`."""

_CUT_SHORT = "the file was cut short since it was listed"


class Source(Protocol):
    @property
    def path(self) -> str: ...

    def opened(self) -> AbstractContextManager[ReadInto]: ...


class ListedFile(NamedTuple):
    """A file as it was when its header was read."""

    path: str
    size: int
    mtime: float
    inode: int
    growing: bool = False
    """It was short then, so bytes may be added to it."""

    @contextmanager
    def opened(self) -> Iterator[ReadInto]:
        try:
            with open(self.path, "rb", buffering=0) as stream:

                def read_into(position: int, buffer: memoryview) -> None:
                    stream.seek(position)
                    done = stream.readinto(buffer)
                    while done < len(buffer):
                        if not (more := stream.readinto(buffer[done:])):
                            raise TensorError(_CUT_SHORT, self.path)
                        done += more

                self._check(os.fstat(stream.fileno()))
                yield read_into
                self._check(os.fstat(stream.fileno()))
        except OSError as error:
            raise TensorError(f"the file cannot be read: {error.strerror or error}", self.path) from error

    def _check(self, now: os.stat_result) -> None:
        if now.st_size < self.size:
            raise TensorError(_CUT_SHORT, self.path)
        rewritten = not self.growing and (now.st_size, now.st_mtime) != (self.size, self.mtime)
        if rewritten or now.st_ino != self.inode:
            raise TensorError("the file was replaced since it was listed", self.path)


def read_bytes(source: Source, position: int, count: int) -> bytes:
    buffer = bytearray(count)
    with source.opened() as read_into:
        read_into(position, memoryview(buffer))
    return bytes(buffer)
