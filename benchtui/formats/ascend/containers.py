"""Tells the three containers apart, and reads the header of a big dump."""

import os
from typing import Any

from benchtui.formats.ascend import legacy, nano, schema
from benchtui.formats.ascend.header import MAX_HEADER_BYTES, Entry, Header, entries_of
from benchtui.formats.base import UnreadableError

_FIRST_READ = 4096
_READ_ONLY = os.O_RDONLY | getattr(os, "O_BINARY", 0)
_LENGTH_BYTES = 8


def looks_like_dump(path: str) -> bool:
    """For a file whose name proves nothing. A header opens with its version, a short text such as `2.0`."""
    head = _read_start(path, 16)
    if head[8:12] == nano.MAGIC:
        return 8 <= int.from_bytes(head[:8], "little") <= MAX_HEADER_BYTES
    big = int.from_bytes(head[:8], "little") <= MAX_HEADER_BYTES
    version = head[8:] if big else head
    return version[:2] == b"\n\3" and version[2:3].isdigit() and version[3:4] == b"."


def read_header(path: str, size: int) -> Header:
    """Raises `UnreadableError` if there is no whole header, or not yet."""
    if size < _LENGTH_BYTES:
        raise UnreadableError(f"waiting for its header: the file has {size} bytes")
    head = _read_start(path, _FIRST_READ)
    length = int.from_bytes(head[:_LENGTH_BYTES], "little")
    start = _LENGTH_BYTES + length
    if length > MAX_HEADER_BYTES:
        if head[8:12] != nano.MAGIC and (found := legacy.read_header(path, size)):
            return found
        raise UnreadableError(
            f"not a dump, or damaged: it claims a header of {length:,} bytes, and the limit is 16 MiB"
        )
    if len(head) < start <= size:
        head = _read_start(path, start)
    if start > min(size, len(head)):
        raise UnreadableError(
            f"waiting for its header: the file has {size:,} of the {start:,} bytes it needs"
        )
    if not length:
        raise UnreadableError("not a dump, or damaged: its header is empty")
    if head[8:12] == nano.MAGIC:
        return nano.read_header(head[_LENGTH_BYTES:start], start, size)
    try:
        message = schema.parse("DumpData", head[_LENGTH_BYTES:start])
        entries = entries_of(message)
    except schema.MalformedError as error:
        raise UnreadableError("not a dump, or damaged: its header does not parse") from error
    end = start
    for entry in entries:
        end += entry[2].size
    return Header(
        entries, start, message, _without_nulls(message, entries, start, size) if end > size else None
    )


def _without_nulls(message: Any, entries: list[Entry], start: int, size: int) -> list[int | None] | None:
    """The writer leaves out the bytes of a tensor at address 0. Old headers have no addresses at all."""
    addresses = [tensor.address for tensor in (*message.input, *message.output)]
    if not any(addresses):
        return None
    nulls = {place for place, address in enumerate(addresses) if not address and entries[place][2].size}
    offsets: list[int | None] = []
    end = start
    for place, (_, _, claim, _) in enumerate(entries):
        offsets.append(None if place in nulls else end)
        end += 0 if place in nulls else claim.size
    if not nulls or end == size:
        return offsets if nulls else None
    # Until the length tells whether those bytes were left out, what follows them could be misread.
    return [*offsets[: min(nulls)], *[size] * (len(entries) - min(nulls))]


def _read_start(path: str, count: int) -> bytes:
    # A third of the cost of `open`, which counts in a folder of fifty thousand.
    descriptor = os.open(path, _READ_ONLY)
    try:
        return os.read(descriptor, count)
    finally:
        os.close(descriptor)
