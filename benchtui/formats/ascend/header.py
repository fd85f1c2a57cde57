"""What the three containers have in common: a name, and a list of tensors."""

from collections.abc import Container, Mapping, Sequence
from functools import lru_cache
from operator import attrgetter
from typing import Any, NamedTuple

from benchtui.formats.ascend import schema
from benchtui.formats.ascend.enums import UNBLOCKED_LAYOUTS, data_type_name, layout_name
from benchtui.formats.base import UnreadableError
from benchtui.tensors.storage.layouts import RESTORABLE, find_blocking
from benchtui.tensors.storage.number_types import NUMBER_TYPES
from benchtui.tensors.storage.payloads import Encoding, checked_form, shape_fault
from benchtui.tensors.storage.strided import Shape

MAX_HEADER_BYTES = 16 * 1024 * 1024
MAX_TENSORS = 16_384
MAX_AXES_READ = 64
"""More than any valid shape has, so that an oversized one is still detected."""

_fields_of = attrgetter("data_type", "format", "shape", "size", "original_shape", "sub_format")


class TensorSpec(NamedTuple):
    """What a header says of a tensor."""

    dtype: str
    layout: str
    shape: Shape
    size: int
    original_shape: Shape = ()
    original_layout: str = ""
    groups: int = 0


class HeaderEntry(NamedTuple):
    role: str
    number: int
    """Its index among the tensors of that role."""
    spec: TensorSpec
    form: Encoding

    @classmethod
    def of(cls, role: str, number: int, spec: TensorSpec) -> "HeaderEntry":
        return cls(role, number, spec, form_of(spec))


class Header(NamedTuple):
    container: str
    entries: Sequence[HeaderEntry]
    """In the order of a big dump's payloads: inputs, outputs, buffers, workspaces."""
    offsets: Sequence[int | None]
    """Where each payload is. None for one that is not written."""
    announced: int
    """The size of the complete file."""
    message: Any = None
    """The `DumpData`. A Nano file has none."""
    problem: str | None = None
    origins: Mapping[int, str] | None = None
    """Of a Nano file: what each output was before operators were fused."""


def consecutive_offsets(
    entries: Sequence[HeaderEntry], start: int, left_out: Container[int] = ()
) -> tuple[list[int | None], int]:
    """The offsets of payloads that follow each other, and where the last one ends."""
    offsets: list[int | None] = []
    end = start
    for place, entry in enumerate(entries):
        if place in left_out:
            offsets.append(None)
        else:
            offsets.append(end)
            end += entry.spec.size
    return offsets, end


def text(data: bytes) -> str:
    return data.decode(errors="replace")


def form_of(spec: TensorSpec) -> Encoding:
    dtype, layout, shape, size, original, original_layout, groups = spec
    if dtype == "undefined":
        return checked_form(dtype, NUMBER_TYPES[dtype], (size,), size, layout)
    form = checked_form(dtype, NUMBER_TYPES.get(dtype), shape, size, layout)
    if form.fault or form.number is None or 0 in shape:
        return form
    if layout in UNBLOCKED_LAYOUTS and original in ((), shape):
        return form
    if not original:
        why = "the header gives no original shape"
    elif fault := shape_fault(original):
        why = f"the original has an {fault}"
    elif layout not in RESTORABLE:
        why = f"{layout} is not converted to the original shape {list(original)}"
    elif groups > 1:
        why = f"the layout of {groups} groups is not converted"
    elif blocking := find_blocking(layout, shape, original, original_layout):
        return form._replace(blocking=blocking)
    else:
        why = f"the original shape {list(original)} does not fit it"
    return form._replace(note=f"shown in the device layout: {why}")


def check_tensor_count(count: int) -> None:
    if count > MAX_TENSORS:
        raise UnreadableError(f"its header lists {count:,} tensors, and the limit is {MAX_TENSORS:,}")


def entries_of(message: Any) -> list[HeaderEntry]:
    """Raises `MalformedError`."""
    inputs, outputs, buffers, spaces = message.input, message.output, message.buffer, message.space
    check_tensor_count(len(inputs) + len(outputs) + len(buffers) + len(spaces))
    # Slices, since iterating over a protobuf container ends in a costly IndexError.
    entries = [_entry("input", number, _fields_of(tensor), 0) for number, tensor in enumerate(inputs[:])]
    for number, tensor in enumerate(outputs[:]):
        original_layout = schema.parse("OriginalOp", origin).format if (origin := tensor.original_op) else 0
        entries.append(_entry("output", number, _fields_of(tensor), original_layout))
    if buffers or spaces:
        for role, memories in (("buffer", buffers), ("workspace", spaces)):
            specs = [TensorSpec("uint8", "", (memory.size,), memory.size) for memory in memories]
            entries += [HeaderEntry.of(role, number, spec) for number, spec in enumerate(specs)]
    return entries


@lru_cache(maxsize=4096)
def _entry(
    role: str, number: int, fields: tuple[int, int, bytes, int, bytes, int], original_layout: int
) -> HeaderEntry:
    """Cached, since a large dump has few distinct types and shapes."""
    dtype, layout, shape, size, original_shape, groups = fields
    spec = TensorSpec(
        data_type_name(dtype),
        layout_name(layout),
        _dims(shape),
        size,
        _dims(original_shape),
        layout_name(original_layout),
        groups,
    )
    return HeaderEntry.of(role, number, spec)


def _dims(shape: bytes) -> Shape:
    return tuple(schema.parse("Shape", shape).dim[:MAX_AXES_READ])
