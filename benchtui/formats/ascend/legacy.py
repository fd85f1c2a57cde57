"""The legacy container: one message with the payloads inside it.

The protobuf runtime would load them all and tell no positions, so the fields are walked here, and it gets
the message without them.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

from benchtui.files import Location, OpenFile
from benchtui.formats.ascend import schema
from benchtui.formats.ascend.header import MAX_HEADER_BYTES, Header, entries_of

_MAX_FIELDS = 200_000
_VARINT, _BYTES = 0, 2
_FIXED_WIDTHS = {1: 8, 5: 4}


class _Section(NamedTuple):
    name: str
    message: str
    payload_field: int


# By field of `DumpData`, in the order of `entries_of`.
_SECTIONS = {
    4: _Section("input", "Input", payload_field=4),
    3: _Section("output", "Output", payload_field=5),
    5: _Section("buffer", "Memory", payload_field=2),
    8: _Section("space", "Memory", payload_field=2),
}


class _Field(NamedTuple):
    number: int
    """0 unless it holds bytes."""
    start: int
    value_start: int
    end: int


class _Walker:
    def __init__(self, stream: OpenFile, size: int) -> None:
        self._stream = stream
        self._size = size
        self._fields_left = _MAX_FIELDS
        self._bytes_left = MAX_HEADER_BYTES
        self.announced = size
        """The furthest end of any field, which is beyond the end of a short file."""

    def fields(self, position: int, end: int | None = None) -> Iterator[_Field]:
        while position < min(end or self._size, self._size):
            try:
                field = self._field_at(position)
            except EOFError:
                self.announced = max(self.announced, self._size + 1)
                return
            self._fields_left -= 1
            if self._fields_left < 0 or (end is not None and field.end > end):
                raise schema.MalformedError
            self.announced = max(self.announced, field.end)
            yield field
            position = field.end

    def copy(self, field: _Field) -> bytes:
        if field.end > self._size:
            return b""
        self._bytes_left -= field.end - field.start
        if self._bytes_left < 0:
            raise schema.MalformedError
        self._stream.seek(field.start)
        return self._stream.read(field.end - field.start)

    def _field_at(self, position: int) -> _Field:
        self._stream.seek(position)
        number, kind = divmod(self._varint(), 8)
        if not number or kind not in (_VARINT, _BYTES, *_FIXED_WIDTHS):
            raise schema.MalformedError
        length = _FIXED_WIDTHS.get(kind) or self._varint()
        here = self._stream.tell()
        end = here if kind == _VARINT else here + length
        return _Field(number if kind == _BYTES else 0, position, here, end)

    def _varint(self) -> int:
        value = 0
        for shift in range(0, 70, 7):
            if not (byte := self._stream.read(1)):
                raise EOFError
            value |= (byte[0] & 0x7F) << shift
            if byte[0] < 0x80:
                return value
        raise schema.MalformedError


def read_header(location: Location, size: int) -> Header | None:
    """None if it is no legacy dump."""
    with location.open() as stream:
        try:
            return _read(_Walker(stream, size), size)
        except schema.MalformedError:
            return None


def _read(walker: _Walker, size: int) -> Header | None:
    message = schema.message_class("DumpData")()
    offsets: dict[_Section, list[int | None]] = {section: [] for section in _SECTIONS.values()}
    others = []
    for field in walker.fields(0):
        section = _SECTIONS.get(field.number)
        if section is None:
            others.append(walker.copy(field))
            continue
        tensor, offset = _tensor(walker, field, section)
        # The original shape follows the payload, so a tensor is whole only with all its fields.
        if field.end > size:
            if offset is None:
                break
            offset = size
        getattr(message, section.name).append(tensor)
        offsets[section].append(offset)
    in_order = [offset for found in offsets.values() for offset in found]
    if not any(in_order):
        return None
    message.MergeFrom(schema.parse("DumpData", b"".join(others)))
    return Header("legacy", entries_of(message), in_order, walker.announced, message)


def _tensor(walker: _Walker, field: _Field, section: _Section) -> tuple[Any, int | None]:
    """Its message without the payload, and where that is."""
    inner = [*walker.fields(field.value_start, field.end)]
    described = b"".join(walker.copy(found) for found in inner if found.number != section.payload_field)
    tensor = schema.parse(section.message, described)
    payload = next((found for found in reversed(inner) if found.number == section.payload_field), None)
    if payload is None:
        return tensor, None
    tensor.size = min(payload.end - payload.value_start, 2**63)
    return tensor, payload.value_start
