"""A log of any size, read a screenful at a time. A `place` is the byte offset of a line's start."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import webencodings

from benchtui.files import Location, OpenFile
from benchtui.text import printable_with_colours, strip_escapes

_LONGEST_LINE_BYTES = 16 * 1024
"""A longer line is shown in pieces."""
_BLOCK_BYTES = 1024 * 1024


class LogLine(NamedTuple):
    start: int
    text: str
    """With colours as its only escapes."""


class LogPage(NamedTuple):
    lines: list[LogLine]
    end: int
    size: int


class _Open:
    def __init__(self, stream: OpenFile) -> None:
        self._stream = stream
        self.size = stream.stamp().size
        self._codec = webencodings.decode(stream.read(4), webencodings.UTF8)[1].codec_info
        self.newline = self._codec.encode("\n")[0]

    def read(self, start: int, length: int) -> bytes:
        self._stream.seek(start)
        return self._stream.read(max(min(length, self.size - start), 0))

    def decode(self, data: bytes) -> str:
        return self._codec.decode(data, "replace")[0].removeprefix("\ufeff")

    def line_after(self, start: int) -> bytes:
        data = self.read(start, _LONGEST_LINE_BYTES)
        end = data.find(self.newline)
        while end > 0 and end % len(self.newline):
            end = data.find(self.newline, end + 1)
        return data if end < 0 else data[: end + len(self.newline)]

    def start_before(self, place: int) -> int:
        """Where the line starts that ends at, or runs through, this place."""
        step = len(self.newline)
        place -= place % step
        start = max(place - _LONGEST_LINE_BYTES, 0)
        data = self.read(start, place - step - start)
        found = data.rfind(self.newline)
        while found > 0 and found % step:
            found = data.rfind(self.newline, 0, found + step - 1)
        return start if found < 0 else start + found + step


class LogFile:
    """Opens the path afresh for each call, so it follows a log that is truncated or replaced."""

    def __init__(self, location: Location) -> None:
        self._location = location

    def page(self, place: int | None, height: int, shift: int = 0) -> LogPage:
        """`height` lines from `shift` lines after a place, or the last ones. It never runs past the end."""
        with self._open() as log:
            start = log.size if place is None else min(place, log.size)
            for _ in range(-shift):
                start = log.start_before(start)
            for _ in range(shift):
                start += len(log.line_after(start))
            starts: list[tuple[int, bytes]] = []
            end = start
            while len(starts) < height and (line := log.line_after(end)):
                starts.append((end, line))
                end += len(line)
            while len(starts) < height and start > 0:
                earlier = log.start_before(start)
                starts.insert(0, (earlier, log.read(earlier, start - earlier)))
                start = earlier
            lines = [
                LogLine(at, printable_with_colours(log.decode(data).removesuffix("\n")))
                for at, data in starts
            ]
            return LogPage(lines, end, log.size)

    def place_of_line(self, number: int, progress: Callable[[float], object] = float) -> int | None:
        """Lines count from 1. None if there are not that many. `progress` may raise, to end it."""
        with self._open() as log:
            place, left = 0, number - 1
            while block := log.read(place, _BLOCK_BYTES):
                progress(place / log.size)
                ends = block.count(log.newline)
                if ends >= left:
                    return place + len(block) - len(block.split(log.newline, left)[-1])
                place, left = place + len(block), left - ends
        return None

    def find(
        self,
        wanted: Callable[[str], object],
        place: int,
        *,
        backwards: bool,
        progress: Callable[[float], object] = float,
    ) -> int | None:
        """The nearest line that is `wanted`: from a place on, or before it. `wanted` also gets whole blocks."""
        with self._open() as log:
            for start, block in _blocks(log, min(place, log.size), backwards):
                progress(abs(start - place) / (place if backwards else log.size - place))
                if not wanted(strip_escapes(log.decode(block))):
                    continue
                found = None
                for line in block.split(log.newline):
                    if wanted(strip_escapes(log.decode(line))):
                        found = start
                        if not backwards:
                            break
                    start += len(line) + len(log.newline)
                if found is not None:
                    return found
        return None

    @contextmanager
    def _open(self) -> Iterator[_Open]:
        with self._location.open() as stream:
            yield _Open(stream)


def _blocks(log: _Open, place: int, backwards: bool) -> Iterator[tuple[int, bytes]]:
    """Blocks of whole lines, each with its offset."""
    while place > 0 if backwards else place < log.size:
        if backwards:
            start, stop = log.start_before(max(place - _BLOCK_BYTES, 0)), place
        else:
            start, stop = place, log.start_before(place + _BLOCK_BYTES)
            stop = log.size if place + _BLOCK_BYTES >= log.size else stop
        yield start, log.read(start, stop - start)
        place = start if backwards else stop
