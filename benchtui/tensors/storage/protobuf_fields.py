"""Where the fields of a protobuf message are. The runtime would load every payload, and tell no positions."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np

from benchtui.tensors.storage.number_types import Array

_MAX_FIELDS = 200_000
_MAX_COPIED_BYTES = 16 * 1024 * 1024
_VARINT, _BYTES = 0, 2
_FIXED_WIDTHS = {1: 8, 5: 4}


class MalformedError(Exception):
    """The bytes are not the message that they should be."""


class _Stream(Protocol):
    def read(self, count: int, /) -> bytes: ...

    def seek(self, position: int, /) -> int: ...

    def tell(self) -> int: ...


class WireField(NamedTuple):
    number: int
    holds_bytes: bool
    start: int
    value_start: int
    end: int


class Walker:
    def __init__(self, stream: _Stream, size: int) -> None:
        self._stream = stream
        self._size = size
        self._fields_left = _MAX_FIELDS
        self._bytes_left = _MAX_COPIED_BYTES
        self.announced = size
        """The furthest end of any field, which is beyond the end of a short file."""

    def fields(self, position: int, end: int | None = None) -> Iterator[WireField]:
        while position < min(end or self._size, self._size):
            try:
                field = self._field_at(position)
            except EOFError:
                self.announced = max(self.announced, self._size + 1)
                return
            self._fields_left -= 1
            if self._fields_left < 0 or (end is not None and field.end > end):
                raise MalformedError
            self.announced = max(self.announced, field.end)
            yield field
            position = field.end

    def copy(self, field: WireField, *, value_only: bool = False) -> bytes:
        """Nothing for a field that is not whole."""
        if field.end > self._size:
            return b""
        start = field.value_start if value_only else field.start
        self._bytes_left -= field.end - start
        if self._bytes_left < 0:
            raise MalformedError
        self._stream.seek(start)
        return self._stream.read(field.end - start)

    def _field_at(self, position: int) -> WireField:
        self._stream.seek(position)
        number, kind = divmod(self._varint(), 8)
        if not number or kind not in (_VARINT, _BYTES, *_FIXED_WIDTHS):
            raise MalformedError
        after_tag = self._stream.tell()
        length = _FIXED_WIDTHS.get(kind) or self._varint()
        here = self._stream.tell()
        if kind == _VARINT:
            return WireField(number, False, position, after_tag, here)
        return WireField(number, kind == _BYTES, position, here, here + length)

    def _varint(self) -> int:
        value = 0
        for shift in range(0, 70, 7):
            if not (byte := self._stream.read(1)):
                raise EOFError
            value |= (byte[0] & 0x7F) << shift
            if byte[0] < 0x80:
                return value
        raise MalformedError


def varints(data: bytes) -> tuple[int, Array]:
    """How many bytes are whole varints, and their values as `uint64`."""
    codes = np.frombuffer(data, np.uint8)
    ends = np.flatnonzero(codes < 0x80) + 1
    if not len(ends):
        return 0, np.zeros(0, np.uint64)
    used, lengths = int(ends[-1]), np.diff(ends, prepend=0)
    starts = ends - lengths
    shifts = (7 * (np.arange(used) - np.repeat(starts, lengths))).astype(np.uint64)
    return used, np.add.reduceat((codes[:used] & 0x7F).astype(np.uint64) << shifts, starts)
