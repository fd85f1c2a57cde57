"""The Nano container, whose header is packed structs and tag-length-value fields."""

import struct
from collections.abc import Iterator

from benchtui.formats.ascend.enums import NANO_DATA_TYPES, data_type_name, layout_name
from benchtui.formats.ascend.header import (
    MAX_AXES_READ,
    Header,
    HeaderEntry,
    TensorSpec,
    check_tensor_count,
    consecutive_offsets,
    text,
)
from benchtui.formats.base import UnreadableError
from benchtui.tensors.storage.strided import Shape

MAGIC = b"\x5a" * 4
PREAMBLE_BYTES = 8

_TAG = struct.Struct("<II")
_COUNT = struct.Struct("<I")
_RECORDS = {"input": struct.Struct("<ii20xQI"), "output": struct.Struct("<ii4xi4xi16xQI")}
_ROLE_TAGS = {"input": 4, "output": 5}
_SHAPE, _ORIGINAL_SHAPE, _ORIGINAL_NAME = range(3)
_MAX_TAGS = 64


def read_header(header: bytes, start: int, size: int) -> Header:
    entries: list[HeaderEntry] = []
    origins = {}
    try:
        sections = _tagged(memoryview(header)[PREAMBLE_BYTES:])
        for role, tag in _ROLE_TAGS.items():
            for index, (spec, origin) in enumerate(_records(role, sections[tag]) if tag in sections else ()):
                entries.append(HeaderEntry.of(role, index, spec))
                if origin:
                    origins[index] = origin
    except struct.error as error:
        raise UnreadableError("damaged: a part of its Nano header runs past the end of the header") from error
    offsets, end = consecutive_offsets(entries, start)
    excess = size - end
    problem = f"the file is {excess:,} bytes longer than its Nano header announces" if excess > 0 else None
    return Header("Nano", entries, offsets, end, problem=problem, origins=origins)


def _records(role: str, data: memoryview) -> Iterator[tuple[TensorSpec, str]]:
    """Each tensor, and what it was before operators were fused."""
    record, position = _RECORDS[role], _COUNT.size
    (count,) = _COUNT.unpack_from(data)
    check_tensor_count(count)
    for _ in range(count):
        dtype, layout, *of_output, size, length = record.unpack_from(data, position)
        tags = _tagged(_take(data, position + record.size, length))
        position += record.size + length
        shape, original = _dims(tags.get(_SHAPE)), _dims(tags.get(_ORIGINAL_SHAPE))
        spec = TensorSpec(data_type_name(dtype, NANO_DATA_TYPES), layout_name(layout), shape, size, original)
        origin = ""
        if of_output:
            original_index, original_layout = of_output
            spec = spec._replace(original_layout=layout_name(original_layout))
            if name := text(bytes(tags.get(_ORIGINAL_NAME, b""))).rstrip("\0"):
                origin = f"{name}:{original_index}"
        yield spec, origin


def _tagged(data: memoryview) -> dict[int, memoryview]:
    values: dict[int, memoryview] = {}
    position = 0
    for _ in range(_MAX_TAGS):
        if position == len(data):
            return values
        tag, length = _TAG.unpack_from(data, position)
        values[tag] = _take(data, position + _TAG.size, length)
        position += _TAG.size + length
    raise UnreadableError(f"damaged: its Nano header has more than {_MAX_TAGS} tags in one place")


def _take(data: memoryview, start: int, length: int) -> memoryview:
    if start + length > len(data):
        raise struct.error
    return data[start : start + length]


def _dims(data: memoryview | None) -> Shape:
    return tuple(dim for (dim,) in struct.iter_unpack("<Q", data[: 8 * MAX_AXES_READ])) if data else ()
