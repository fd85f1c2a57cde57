"""Bytes at a position of a file. No mmap: truncating a mapped file kills the process with SIGBUS."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import NamedTuple, Protocol

from benchtui.files import Location, Stamp
from benchtui.tensors.storage.handles import TensorError

ReadInto = Callable[[int, memoryview], None]
"""Fills the buffer with the bytes at a position, or raises `TensorError`."""

_CUT_SHORT = "the file was cut short since it was listed"


class Source(Protocol):
    @property
    def path(self) -> str: ...

    def opened(self) -> AbstractContextManager[ReadInto]: ...


class ListedFile(NamedTuple):
    """A file as it was when its header was read."""

    location: Location
    stamp: Stamp
    growing: bool = False
    """It was smaller than its header declared, so it may still grow."""

    @property
    def path(self) -> str:
        return self.location.path

    @property
    def size(self) -> int:
        return self.stamp.size

    @contextmanager
    def opened(self) -> Iterator[ReadInto]:
        try:
            with self.location.open() as stream:

                def read_into(position: int, buffer: memoryview) -> None:
                    stream.seek(position)
                    done = stream.readinto(buffer)
                    while done < len(buffer):
                        if not (more := stream.readinto(buffer[done:])):
                            raise TensorError(_CUT_SHORT, self.path)
                        done += more

                self._check(stream.stamp())
                yield read_into
                self._check(stream.stamp())
        except OSError as error:
            raise TensorError(f"the file cannot be read: {error.strerror or error}", self.path) from error

    def _check(self, now: Stamp) -> None:
        if now.size < self.size:
            raise TensorError(_CUT_SHORT, self.path)
        rewritten = not self.growing and (now.size, now.mtime) != (self.size, self.stamp.mtime)
        if rewritten or now.inode != self.stamp.inode:
            raise TensorError("the file was replaced since it was listed", self.path)


def read_bytes(source: Source, position: int, count: int) -> bytes:
    buffer = bytearray(count)
    with source.opened() as read_into:
        read_into(position, memoryview(buffer))
    return bytes(buffer)
