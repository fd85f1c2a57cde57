"""Reading a file that grows, from where the last read stopped."""

import zlib
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from typing import Protocol

import webencodings

from benchtui.files import OpenFile, Stamp
from benchtui.formats.base import File, Part, Reader, Update
from benchtui.model import Run

MAX_LINE_CHARACTERS = 1_000_000
_CHUNK_BYTES = 512 * 1024
VERIFIED_BYTES = 1024 * 1024
"""Up to this size, all that was read is checked again at each change. Past it, only both ends are."""
_LANDMARK_BYTES = 1024


class LineParser(Protocol):
    """However a file is cut into calls of `feed`, the pieces must come out the same."""

    def feed(self, lines: list[str], first_number: int) -> None:
        """Takes whole lines, without their ends. Lines are numbered from 1."""

    def take_changes(self, tail: str, file: File) -> Mapping[str, Run | Part | None]:
        """The pieces that changed since the last call.

        `tail` is the last line, if it has no end yet. It will be fed once it has one, so it may count
        for now only where it is plainly whole, and must leave no trace in the parser.
        """

    def problem(self) -> str | None:
        """What could not be read so far, or why there is nothing to show."""


class _Consumed:
    """What has been read of a file, in enough detail to tell in two reads at most whether it is still there."""

    def __init__(self) -> None:
        self.size = self._checksum = 0
        self._first = self._last = b""

    def add(self, chunk: bytes) -> None:
        self.size += len(chunk)
        if self.size <= VERIFIED_BYTES:
            self._checksum = zlib.crc32(chunk, self._checksum)
        self._first += chunk[: _LANDMARK_BYTES - len(self._first)]
        self._last = (self._last + chunk[-_LANDMARK_BYTES:])[-_LANDMARK_BYTES:]

    def starts(self, stream: OpenFile) -> bool:
        if self.size <= VERIFIED_BYTES:
            return zlib.crc32(stream.read(self.size)) == self._checksum
        first = stream.read(_LANDMARK_BYTES)
        stream.seek(self.size - _LANDMARK_BYTES)
        return first == self._first and stream.read(_LANDMARK_BYTES) == self._last


class LineReader(Reader):
    """Starts again, with a new parser, when the file is truncated, rewritten or replaced."""

    keeps_last_good = False

    def __init__(self) -> None:
        self._parser: LineParser | None = None
        self._restart()

    def _restart(self) -> None:
        self._decoder = webencodings.IncrementalDecoder(webencodings.UTF8)
        self._stamp = Stamp(0, 0, 0, 0)
        self._consumed = _Consumed()
        self._verified: Stamp | None = None
        """The state in which `still_owns` has just checked the file, so that `read` need not."""
        self._line_count = 0
        self._tail = ""
        self._overlong = False
        self._first_overlong: int | None = None

    @abstractmethod
    def new_parser(self, file: File) -> LineParser: ...

    def prepare(self, text: str) -> str:
        """Cleans a run of whole lines, or a tail, and keeps their number."""
        return text

    def still_owns(self, file: File) -> bool:
        with file.location.open() as stream:
            now = stream.stamp()
            self._verified = now if self._only_grew(stream, now) else None
        return self._verified is not None

    def read(self, file: File) -> Iterator[Update]:
        with file.location.open() as stream:
            now, verified, self._verified = stream.stamp(), self._verified, None
            parser = self._parser if now == verified or self._only_grew(stream, now) else None
            whole = parser is None
            if parser is None:
                self._restart()
                parser = self._parser = self.new_parser(file)
            stream.seek(self._consumed.size)
            while True:
                chunk = stream.read(_CHUNK_BYTES)
                self._stamp = stream.stamp()
                self._consume(chunk, parser)
                at_end = len(chunk) < _CHUNK_BYTES
                tail = self.prepare(self._tail).rstrip("\r") if at_end and not self._overlong else ""
                pieces = parser.take_changes(tail, file)
                yield Update(pieces, whole, self._problem(parser) if at_end else None)
                if at_end:
                    return
                whole = False

    def _only_grew(self, stream: OpenFile, now: Stamp) -> bool:
        if self._parser is None or now.inode != self._stamp.inode or now.size < self._consumed.size:
            return False
        if now.size == self._consumed.size and now.mtime != self._stamp.mtime:
            return False  # Written to, yet no longer: rewritten in place.
        return self._consumed.starts(stream)

    def _consume(self, chunk: bytes, parser: LineParser) -> None:
        self._consumed.add(chunk)
        text = self._without_overlong_line(self._tail + self._decoder.decode(chunk))
        ended, newline, self._tail = text.rpartition("\n")
        if newline:
            lines = _split_lines(self.prepare(ended))
            parser.feed(lines, self._line_count + 1)
            self._line_count += len(lines)

    def _without_overlong_line(self, text: str) -> str:
        # A chunk is shorter than the limit, so only the line that it continues can pass it.
        first_end = text.find("\n")
        first_length = len(text) if first_end < 0 else first_end
        if not self._overlong and first_length <= MAX_LINE_CHARACTERS:
            return text
        self._first_overlong = self._first_overlong or self._line_count + 1
        self._overlong = first_end < 0
        return text[first_length:]

    def _problem(self, parser: LineParser) -> str | None:
        if self._first_overlong is not None:
            return (
                f"line {self._first_overlong} is longer than the limit of {MAX_LINE_CHARACTERS:,} characters"
            )
        problem = parser.problem()
        if problem and not self._line_count and "\r" in self._tail.rstrip("\r"):
            return "its lines end in CR alone: convert them to LF or CR LF"
        return problem


def _split_lines(text: str) -> list[str]:
    """Not `splitlines`, since only a line feed ends a line. Carriage returns before it go too."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").rstrip("\r")
    lines = text.split("\n")
    return [line.rstrip("\r") for line in lines] if "\r" in text else lines
