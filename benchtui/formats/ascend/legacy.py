"""The legacy container: one message with the payloads inside it. The protobuf runtime gets it without them."""

from typing import Any, NamedTuple

from benchtui.files import Location
from benchtui.formats.ascend import schema
from benchtui.formats.ascend.header import Header, entries_of
from benchtui.tensors.storage.protobuf_fields import MalformedError, Walker, WireField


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


def read_header(location: Location, size: int) -> Header | None:
    """None if it is no legacy dump."""
    with location.open() as stream:
        try:
            return _read(Walker(stream, size), size)
        except MalformedError:
            return None


def _read(walker: Walker, size: int) -> Header | None:
    message = schema.message_class("DumpData")()
    offsets: dict[_Section, list[int | None]] = {section: [] for section in _SECTIONS.values()}
    others = []
    for field in walker.fields(0):
        section = _SECTIONS.get(field.number) if field.holds_bytes else None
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


def _tensor(walker: Walker, field: WireField, section: _Section) -> tuple[Any, int | None]:
    """Its message without the payload, and where that is."""
    inner = [*walker.fields(field.value_start, field.end)]
    payloads = {found for found in inner if found.holds_bytes and found.number == section.payload_field}
    tensor = schema.parse(section.message, b"".join(walker.copy(f) for f in inner if f not in payloads))
    if not payloads:
        return tensor, None
    payload = max(payloads, key=lambda found: found.start)
    tensor.size = min(payload.end - payload.value_start, 2**63)
    return tensor, payload.value_start
