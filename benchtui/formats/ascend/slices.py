"""FFTS+ runs one operator as several slices, and dumps each to a file that says which part it holds."""

import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from benchtui.formats.ascend.header import Header, HeaderEntry, TensorSpec, text
from benchtui.formats.ascend.names import DumpName, slot_of
from benchtui.formats.base import UnreadableError
from benchtui.formats.parsing.values import count, items, mapping
from benchtui.tensors.storage.strided import Shape

MAX_SLICES = 4096

_ATTRIBUTE = b"_sgt_json_info"
_MANUAL_SUFFIX = re.compile(r"_lxslice([0-9]{1,9})$")


class Cut(NamedTuple):
    """How a tensor is split among the slices."""

    axes: tuple[int, ...]
    spec: TensorSpec
    """With the shape of this slice."""
    whole: Shape | None
    """The shape of all slices together, if the header gives it."""


class Slice(NamedTuple):
    position: int
    total: int
    auto: bool
    cuts: Mapping[str, Cut]
    """By slot."""


def without_slice_number(name: str) -> str:
    return _MANUAL_SUFFIX.sub("", name) or name


def read_slice(header: Header, name: DumpName) -> tuple[Header, Slice | None]:
    """The header with the shapes of this slice, and its place among the others, if it is a slice."""
    value = next((attr.value for attr in header.message.attr if attr.name == _ATTRIBUTE), None)
    if value is None:
        return header, None
    try:
        info = mapping(json.loads(text(value).rstrip("\0")))
    except (ValueError, RecursionError) as error:
        raise UnreadableError("damaged: the description of its FFTS+ slices is not valid JSON") from error
    total, auto = count(info.get("slice_instance_num")) or 0, bool(info.get("threadMode"))
    if not 0 <= total <= MAX_SLICES:
        raise UnreadableError(f"it claims {total:,} FFTS+ slices, and the limit is {MAX_SLICES:,}")
    position = name.thread if auto else _manual_position(header, name)
    if position is None or not total:
        return header, None
    entries, cuts = [], {}
    for entry in header.entries:
        cut = cuts[slot_of(entry.role, entry.number)] = _cut(info, entry, position if auto else None)
        entries.append(HeaderEntry.of(entry.role, entry.number, cut.spec))
    return header._replace(entries=entries), Slice(position, total, auto, cuts)


def _manual_position(header: Header, name: DumpName) -> int | None:
    suffix = _MANUAL_SUFFIX.search(text(header.message.op_name)) or _MANUAL_SUFFIX.search(name.operator)
    return int(suffix[1]) if suffix else None


def _cut(info: Mapping[str, Any], entry: HeaderEntry, thread: int | None) -> Cut:
    """`thread` is set in auto mode, where the header has the full shape and `info` that of the slice."""
    spec = entry.spec
    pieces = items(_at(info.get(f"{entry.role}CutList"), entry.number))
    axes = tuple(axis for axis, number in enumerate(pieces) if number != 1)
    threads = items(info.get(f"{entry.role}_tensor_slice"))
    own = [] if thread is None else _ranges(_at(_at(threads, thread), entry.number))
    if not own:
        return Cut(axes, spec, None)
    first, last = (_ranges(_at(of_thread, entry.number)) or own for of_thread in (threads[0], threads[-1]))
    ends = [*zip(first, last, strict=False)]
    axes = axes or tuple(axis for axis, (of_first, of_last) in enumerate(ends) if of_first != of_last)
    shape = tuple(higher - lower for lower, higher in own)
    whole = tuple(higher - lower for (lower, _), (_, higher) in ends)
    # The header's original shape is that of the whole, and says nothing where it only repeats the shape.
    original = () if spec.original_shape in (spec.shape, whole) else spec.original_shape
    return Cut(axes, spec._replace(shape=shape, original_shape=original), whole)


def _at(values: object, index: int) -> Any:
    return values[index] if isinstance(values, list) and index < len(values) else None


def _ranges(dims: object) -> list[tuple[int, int]]:
    return [
        (count(dim.get("lower")) or 0, count(dim.get("higher")) or 0) for dim in map(mapping, items(dims))
    ]
