"""Bytes at a position of a zip archive's member, which may be deflated."""

from __future__ import annotations

import struct
import zlib
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import NamedTuple

from benchtui.tensors.storage.handles import TensorError
from benchtui.tensors.storage.sources import ListedFile, ReadInto

_LOCAL_HEADER = struct.Struct("<4s22xHH")
_INPUT_BYTES = 64 * 1024
_OUTPUT_BYTES = 1024 * 1024
_MOST_CHECKPOINTS = 64


class ZipMember(NamedTuple):
    file: ListedFile
    header_offset: int
    packed_size: int
    size: int
    deflated: bool

    @property
    def path(self) -> str:
        return self.file.path

    @contextmanager
    def opened(self) -> Iterator[ReadInto]:
        with self.file.opened() as read_file:
            start = self._start(read_file)

            def read_packed(position: int, buffer: memoryview) -> None:
                read_file(start + position, buffer)

            if self.deflated:
                inflater = _Inflater(self, read_packed)
                yield inflater.read_into
                inflater.remember_position()
            else:
                yield read_packed

    def _start(self, read_file: ReadInto) -> int:
        header = bytearray(_LOCAL_HEADER.size)
        if 0 <= self.header_offset <= self.file.size - len(header):
            read_file(self.header_offset, memoryview(header))
        magic, name_length, extra_length = _LOCAL_HEADER.unpack(header)
        start: int = self.header_offset + len(header) + name_length + extra_length
        if magic != b"PK\3\4" or start + self.packed_size > self.file.size:
            raise TensorError("a member of the archive is not where its directory says", self.path)
        return start


class _Checkpoint(NamedTuple):
    """A state of the decompressor to resume from. It is copied for use, so threads can share it."""

    position: int
    consumed: int
    state: zlib._Decompress


class _SeekIndex(NamedTuple):
    checkpoints: dict[int, _Checkpoint]
    """Spread over the member, for random access."""
    recent: deque[_Checkpoint]
    """Where the last reads ended, for sequential access."""


@lru_cache(maxsize=8)
def _seek_index(member: ZipMember) -> _SeekIndex:
    return _SeekIndex({0: _Checkpoint(0, 0, zlib.decompressobj(-zlib.MAX_WBITS))}, deque(maxlen=4))


class _Inflater:
    def __init__(self, member: ZipMember, read_packed: ReadInto) -> None:
        self._member = member
        self._read_packed = read_packed
        self._seek_index = _seek_index(member)
        self._spacing = max(member.size // _MOST_CHECKPOINTS, _OUTPUT_BYTES)
        self._resume(self._seek_index.checkpoints[0])

    def read_into(self, position: int, buffer: memoryview) -> None:
        if not 0 <= position - self._position <= _INPUT_BYTES:
            known = (*self._seek_index.checkpoints.copy().values(), *self._seek_index.recent.copy())
            nearest = max((place for place in known if place.position <= position), key=lambda p: p.position)
            if not nearest.position <= self._position <= position:
                self._resume(nearest)
        while self._position < position:
            self._inflate(position - self._position)
        done = 0
        while done < len(buffer):
            piece = self._inflate(len(buffer) - done)
            buffer[done : done + len(piece)] = piece
            done += len(piece)

    def remember_position(self) -> None:
        self._seek_index.recent.append(self._checkpoint())

    def _checkpoint(self) -> _Checkpoint:
        return _Checkpoint(self._position, self._consumed, self._state.copy())

    def _resume(self, place: _Checkpoint) -> None:
        self._position, self._consumed, self._state = place.position, place.consumed, place.state.copy()

    def _inflate(self, wanted: int) -> bytes:
        packed: bytes | bytearray = self._state.unconsumed_tail
        if not packed:
            packed = bytearray(min(_INPUT_BYTES, self._member.packed_size - self._consumed))
            self._read_packed(self._consumed, memoryview(packed))
            self._consumed += len(packed)
        try:
            piece = self._state.decompress(packed, min(wanted, _OUTPUT_BYTES))
        except zlib.error as error:
            raise TensorError(f"the compressed data is damaged: {error}", self._member.path) from error
        if not piece and (self._state.eof or not packed):
            raise TensorError(
                "the compressed data ends before the size that the archive gives", self._member.path
            )
        self._position += len(piece)
        if (slot := self._position // self._spacing) not in self._seek_index.checkpoints:
            self._seek_index.checkpoints[slot] = self._checkpoint()
        return piece
