"""What the three containers have in common: a name, and a list of tensors."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from benchtui.formats.ascend import schema
from benchtui.formats.ascend.enums import UNBLOCKED_LAYOUTS, data_type_name, layout_name
from benchtui.formats.base import UnreadableError
from benchtui.tensors.layouts import RESTORABLE, find_blocking
from benchtui.tensors.number_types import NUMBER_TYPES
from benchtui.tensors.payloads import Form, checked_form, shape_fault
from benchtui.tensors.strided import Shape

MAX_HEADER_BYTES = 16 * 1024 * 1024
MAX_TENSORS = 16_384


class Claim(NamedTuple):
    """What a header says of a tensor."""

    dtype: str
    layout: str
    shape: Shape
    size: int
    original_shape: Shape = ()
    original_layout: str = ""
    groups: int = 0


Entry = tuple[str, int, Claim, Form]
"""A tensor's role, its index among those of that role, what is said of it, and how to read it."""


class Header(NamedTuple):
    entries: Sequence[Entry]
    """In the order of a big dump's payloads: inputs, outputs, buffers, workspaces."""
    start: int
    """Where the first payload is."""
    message: Any = None
    """The `DumpData`. A Nano file has none."""
    offsets: Sequence[int | None] | None = None
    """Where each payload is, if they do not simply follow each other. None for one that is not written."""
    problem: str | None = None
    origins: Mapping[int, str] | None = None
    """Of a Nano file: what each output was before operators were fused."""


def text(data: bytes) -> str:
    return data.decode(errors="replace")


def form_of(claim: Claim) -> Form:
    dtype, layout, shape, size, original, original_layout, groups = claim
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


def entries_of(message: Any) -> list[Entry]:
    """Raises `MalformedError`."""
    inputs, outputs, buffers, spaces = message.input, message.output, message.buffer, message.space
    check_tensor_count(len(inputs) + len(outputs) + len(buffers) + len(spaces))
    # Slices, since iterating over a protobuf container ends in a costly IndexError.
    entries = [
        _entry("input", index, t.data_type, t.format, t.shape, t.size, t.original_shape, t.sub_format, 0)
        for index, t in enumerate(inputs[:])
    ]
    for index, t in enumerate(outputs[:]):
        before = schema.parse("OriginalOp", origin).format if (origin := t.original_op) else 0
        entries.append(
            _entry(
                "output",
                index,
                t.data_type,
                t.format,
                t.shape,
                t.size,
                t.original_shape,
                t.sub_format,
                before,
            )
        )
    if buffers or spaces:
        for role, memories in (("buffer", buffers), ("workspace", spaces)):
            claims = [Claim("uint8", "", (memory.size,), memory.size) for memory in memories]
            entries += [(role, index, claim, form_of(claim)) for index, claim in enumerate(claims)]
    return entries


@lru_cache(maxsize=4096)
def _entry(
    role: str,
    index: int,
    dtype: int,
    layout: int,
    shape: bytes,
    size: int,
    original: bytes,
    groups: int,
    was: int,
) -> Entry:
    claim = Claim(
        data_type_name(dtype),
        layout_name(layout),
        _dims(shape),
        size,
        _dims(original),
        layout_name(was),
        groups,
    )
    return role, index, claim, form_of(claim)


def _dims(shape: bytes) -> Shape:
    # Enough to know that there are too many.
    return tuple(schema.parse("Shape", shape).dim[:1000])
