"""Values of varying width, such as text or varints, read as if each had a fixed place."""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from threading import Lock

from benchtui.tensors.storage.handles import TensorError
from benchtui.tensors.storage.sources import ReadInto, Source

PIECE_BYTES = 64 * 1024

Transcode = Callable[[bytes, bool], tuple[int, bytes]]
"""Given a piece and whether it is the last: how many of its bytes are whole values, and those at a fixed width.

Raises `ValueError` for a piece that is damaged.
"""


class Transcoded:
    """A source. It remembers where each piece starts, so only the first read of a place walks up to it."""

    def __init__(self, source: Source, offset: int, size: int, transcode: Transcode) -> None:
        self._source = source
        self._end = offset + size
        self._transcode = transcode
        self._lock = Lock()
        self._starts_in_source = [offset]
        self._starts = [0]

    @property
    def path(self) -> str:
        return self._source.path

    @contextmanager
    def opened(self) -> Iterator[ReadInto]:
        with self._source.opened() as read_source:
            piece_at = lru_cache(maxsize=1)(partial(self._piece, read_source))

            def read_into(position: int, buffer: memoryview) -> None:
                while len(buffer):
                    number = bisect_right(self._starts, position) - 1
                    skipped = position - self._starts[number]
                    wanted = piece_at(number)[skipped : skipped + len(buffer)]
                    buffer[: len(wanted)] = wanted
                    position, buffer = position + len(wanted), buffer[len(wanted) :]

            yield read_into

    def _piece(self, read_source: ReadInto, number: int) -> bytes:
        start = self._starts_in_source[number]
        encoded = bytearray(min(PIECE_BYTES, self._end - start))
        if not encoded:
            raise TensorError("it has fewer values than its shape needs", self.path)
        read_source(start, memoryview(encoded))
        try:
            used, piece = self._transcode(bytes(encoded), start + len(encoded) == self._end)
            if not used:
                raise ValueError("a value has no end")
        except ValueError as error:
            raise TensorError(f"its values are damaged: {str(error)[:100]}", self.path) from error
        with self._lock:
            if number + 1 == len(self._starts):
                self._starts_in_source.append(start + used)
                self._starts.append(self._starts[number] + len(piece))
        return piece
