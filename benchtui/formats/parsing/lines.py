"""Incremental reading of a growing file, line by line."""

import zlib
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from typing import NamedTuple, Protocol, Self

import webencodings

from benchtui.files import Location, OpenFile, Stamp
from benchtui.formats.base import File, Part, Reader, Update
from benchtui.formats.parsing.long_lines import abridged, both_ends
from benchtui.model import Run

MAX_LINE_CHARACTERS = 1_000_000
"""A longer line is abridged."""
_MAX_BUFFERED_CHARACTERS = 32_000_000
"""How much is kept of each end of a line that has no newline yet."""
_CHUNK_BYTES = 512 * 1024
VERIFIED_BYTES = 1024 * 1024
"""Up to this size, each change re-checks all bytes read. Above it, both ends at once and the rest later."""
_BLOCK_BYTES = 2 * 1024 * 1024
_EDGE_BYTES = 1024


Pieces = Mapping[str, Run | Part | None]


class Tail(NamedTuple):
    """A last line that has no newline yet. Its text is empty if there is none, or if it was fed."""

    text: str
    number: int

    @property
    def is_cut(self) -> bool:
        return bool(self.text.strip())

    @property
    def is_whole_file(self) -> bool:
        """The file is one unterminated line, because its lines end in CR alone."""
        return self.number == 1 and "\r" in self.text


class LineParser(Protocol):
    """The result must not depend on how the lines are split between calls of `feed`."""

    def feed(self, lines: list[str], first_number: int) -> None:
        """Takes complete lines, without line endings. Lines are numbered from 1."""

    def take_settled(self, file: File) -> Pieces:
        """The pieces completed since the last call."""

    def is_whole(self, tail: str) -> bool:
        """Whether a line that has no newline yet is already complete."""

    def fork(self) -> Self:
        """A copy that can be fed and finished, and leaves this parser as it is."""

    def finish(self, tail: Tail, file: File) -> Update:
        """Called on a fork: the remaining pieces, and the file's problem, if the file ends here."""


class _Consumed:
    """Checksums of the bytes read so far, to detect a rewrite."""

    def __init__(self) -> None:
        self.size = 0
        self.blocks_to_verify = 0
        self._checksums = [0]
        self._next_block = 0
        self._first = self._last = b""

    def add(self, chunk: bytes) -> None:
        room = len(self._checksums) * _BLOCK_BYTES - self.size
        self._checksums[-1] = zlib.crc32(chunk[:room], self._checksums[-1])
        if len(chunk) > room:
            self._checksums.append(zlib.crc32(chunk[room:]))
        self.size += len(chunk)
        self._first += chunk[: _EDGE_BYTES - len(self._first)]
        self._last = (self._last + chunk[-_EDGE_BYTES:])[-_EDGE_BYTES:]

    def is_prefix_of(self, stream: OpenFile) -> bool:
        """Whether the file still starts with the bytes read. Takes at most two reads."""
        if self.size <= VERIFIED_BYTES:
            return zlib.crc32(stream.read(self.size)) == self._checksums[0]
        self.blocks_to_verify = len(self._checksums)
        first = stream.read(_EDGE_BYTES)
        stream.seek(self.size - _EDGE_BYTES)
        return first == self._first and stream.read(_EDGE_BYTES) == self._last

    def verify_next_block(self, location: Location) -> bool:
        """Round-robin, so that every block is checked even in a log that never stops growing."""
        block = self._next_block % len(self._checksums)
        start = block * _BLOCK_BYTES
        found = location.digest(start, min(_BLOCK_BYTES, self.size - start))
        self._next_block, self.blocks_to_verify = block + 1, self.blocks_to_verify - 1
        return found.checksum == self._checksums[block]


class _PartialLine:
    """Buffers a line that has no newline yet."""

    def __init__(self, text: str = "") -> None:
        self._pieces, self.length = [text], len(text)

    def add(self, text: str) -> None:
        self._pieces.append(text)
        self.length += len(text)
        if self.length > 3 * _MAX_BUFFERED_CHARACTERS:
            self._pieces = [self._buffered()]
            self.length = len(self._pieces[0])

    @property
    def text(self) -> str:
        return abridged(self._buffered(), MAX_LINE_CHARACTERS)

    def _buffered(self) -> str:
        return both_ends("".join(self._pieces), 2 * _MAX_BUFFERED_CHARACTERS)


class LineReader(Reader):
    """Starts again, with a new parser, when the file is truncated, rewritten or replaced.

    Only a fork of the parser sees the unfinished last line. What the fork gave is withdrawn at the next read.
    """

    keeps_last_good = False

    def __init__(self) -> None:
        self._parser: LineParser | None = None
        self._restart()

    def _restart(self) -> None:
        self._decoder = webencodings.IncrementalDecoder(webencodings.UTF8)
        self._stamp = Stamp(0, 0, 0, 0)
        self._consumed = _Consumed()
        self._verified: Stamp | None = None
        """The stamp at which `still_owns` just verified the file, so that `read` need not."""
        self._line_count = 0
        self._partial_line = _PartialLine()
        self._first_abridged: int | None = None
        self._provisional_keys: list[str] = []

    @abstractmethod
    def new_parser(self, file: File) -> LineParser: ...

    def prepare(self, text: str) -> str:
        """Cleans complete lines, or a tail, without changing the number of lines."""
        return text

    def still_owns(self, file: File) -> bool:
        with file.location.open() as stream:
            now = stream.stamp()
            self._verified = now if self._only_grew(stream, now) else None
        return self._verified is not None

    @property
    def has_unverified_bytes(self) -> bool:
        return self._consumed.blocks_to_verify > 0

    def verify_some(self, location: Location) -> bool:
        if not self._consumed.verify_next_block(location):
            self._parser = None
            self._restart()
        return self._parser is not None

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
                if len(chunk) < _CHUNK_BYTES:
                    break
                yield Update(self._take_settled(parser, file), whole)
                whole = False
        settled = self._take_settled(parser, file)
        last = self._finish(parser.fork(), file)
        pieces = {**dict.fromkeys(self._provisional_keys), **settled, **last.pieces}
        self._provisional_keys = [*last.pieces]
        yield Update(pieces, whole or last.whole, last.problem, self._remark())

    def _take_settled(self, parser: LineParser, file: File) -> Pieces:
        settled = parser.take_settled(file)
        self._provisional_keys = [key for key in self._provisional_keys if key not in settled]
        return settled

    def _finish(self, fork: LineParser, file: File) -> Update:
        tail = Tail(self.prepare(self._partial_line.text).rstrip("\r"), self._line_count + 1)
        if tail.is_cut and not tail.is_whole_file and fork.is_whole(tail.text):
            fork.feed([tail.text], tail.number)
            tail = Tail("", tail.number + 1)
        last = fork.finish(tail, file)
        if tail.is_whole_file and (self._first_abridged or (last.problem and not last.whole)):
            last.problem = "its lines end in CR alone: convert them to LF or CR LF"
        return last

    def _only_grew(self, stream: OpenFile, now: Stamp) -> bool:
        if self._parser is None or now.inode != self._stamp.inode or now.size < self._consumed.size:
            return False
        if now.size == self._consumed.size and now.mtime != self._stamp.mtime:
            return False  # Modified but the same size: rewritten in place.
        return self._consumed.is_prefix_of(stream)

    def _consume(self, chunk: bytes, parser: LineParser) -> None:
        self._consumed.add(chunk)
        # A chunk is shorter than the limit, so only the line that it continues can pass it.
        rest_of_line, newline, text = self._decoder.decode(chunk).partition("\n")
        is_first = not self._line_count and not self._partial_line.length
        self._partial_line.add(rest_of_line.lstrip("\0") if is_first else rest_of_line)
        if self._partial_line.length > MAX_LINE_CHARACTERS:
            self._first_abridged = self._first_abridged or self._line_count + 1
        if newline:
            ended, _, tail = f"{self._partial_line.text}\n{text}".rpartition("\n")
            self._partial_line = _PartialLine(tail)
            lines = _split_lines(self.prepare(ended))
            parser.feed(lines, self._line_count + 1)
            self._line_count += len(lines)

    def _remark(self) -> str | None:
        if self._first_abridged is None:
            return None
        return f"line {self._first_abridged} has over {MAX_LINE_CHARACTERS:,} characters, and was abridged"


def _split_lines(text: str) -> list[str]:
    """Not `splitlines`, since only a line feed ends a line. Carriage returns before it go too."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").rstrip("\r")
    lines = text.split("\n")
    return [line.rstrip("\r") for line in lines] if "\r" in text else lines
