"""Detects the container format (big dump, legacy or Nano), and reads the header of a big dump."""

import re
from functools import lru_cache
from typing import Any

from benchtui.files import Location
from benchtui.formats.ascend import legacy, nano, schema
from benchtui.formats.ascend.header import (
    MAX_HEADER_BYTES,
    Header,
    HeaderEntry,
    consecutive_offsets,
    entries_of,
)
from benchtui.formats.base import UnreadableError
from benchtui.tensors.storage.protobuf_fields import MalformedError

_FIRST_READ = 4096
_LENGTH_BYTES = 8
# The first field of a header is its version, a short text such as `2.0`.
_VERSION_FIELD = re.compile(rb"\x0a\x03[0-9]\.")


def looks_like_dump(file: Location) -> bool:
    """Checks the first bytes, for a file whose name is not conclusive."""
    head = file.read(0, 2 * _LENGTH_BYTES)
    length = int.from_bytes(head[:_LENGTH_BYTES], "little")
    if head.startswith(nano.MAGIC, _LENGTH_BYTES):
        return nano.PREAMBLE_BYTES <= length <= MAX_HEADER_BYTES
    # A legacy dump has no length before its message.
    return _VERSION_FIELD.match(head, _LENGTH_BYTES if length <= MAX_HEADER_BYTES else 0) is not None


def read_header(file: Location, size: int) -> Header:
    """Raises `UnreadableError` if there is no whole header, or not yet."""
    if size < _LENGTH_BYTES:
        raise UnreadableError(f"waiting for its header: the file has {size} bytes")
    head = file.read(0, _FIRST_READ)
    length = int.from_bytes(head[:_LENGTH_BYTES], "little")
    start = _LENGTH_BYTES + length
    is_nano = head.startswith(nano.MAGIC, _LENGTH_BYTES)
    if length > MAX_HEADER_BYTES:
        if not is_nano and (found := legacy.read_header(file, size)):
            return found
        raise UnreadableError(
            f"not a dump, or damaged: it claims a header of {length:,} bytes, and the limit is 16 MiB"
        )
    if len(head) < start <= size:
        head = file.read(0, start)
    if start > min(size, len(head)):
        raise UnreadableError(
            f"waiting for its header: the file has {size:,} of the {start:,} bytes it needs"
        )
    if not length:
        raise UnreadableError("not a dump, or damaged: its header is empty")
    return (nano.read_header if is_nano else _read_big)(head[_LENGTH_BYTES:start], start, size)


def _read_big(header: bytes, start: int, size: int) -> Header:
    try:
        message = schema.parse("DumpData", header)
        entries = _outlined(schema.outline_of(header)) if start <= _FIRST_READ else entries_of(message)
    except MalformedError as error:
        raise UnreadableError("not a dump, or damaged: its header does not parse") from error
    offsets, end = consecutive_offsets(entries, start)
    if end > size and (nulls := _at_null_addresses(message, entries)):
        # The writer leaves out the bytes of such tensors.
        offsets_without, end_without = consecutive_offsets(entries, start, left_out=nulls)
        if end_without == size:
            offsets, end = offsets_without, end_without
        else:
            # Until the file size shows whether it did, the later offsets are unknown.
            offsets[min(nulls) :] = [size] * (len(entries) - min(nulls))
    return Header("big dump", entries, offsets, end, message)


@lru_cache(maxsize=1024)
def _outlined(outline: bytes) -> list[HeaderEntry]:
    """Cached by outline, since protobuf strips a header faster than Python can loop over its tensors."""
    return entries_of(schema.parse("DumpData", outline))


def _at_null_addresses(message: Any, entries: list[HeaderEntry]) -> set[int]:
    addresses = [tensor.address for tensor in (*message.input, *message.output)]
    if not any(addresses):
        return set()  # Old headers have no addresses at all.
    return {place for place, address in enumerate(addresses) if not address and entries[place].spec.size}
