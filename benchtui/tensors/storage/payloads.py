"""From what a header says of a tensor to a handle on it. Nothing that it claims is trusted."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from benchtui.tensors.storage.handles import Tensor
from benchtui.tensors.storage.layouts import Blocked, Blocking
from benchtui.tensors.storage.number_types import BYTE, NumberType
from benchtui.tensors.storage.sources import Source
from benchtui.tensors.storage.strided import CodedValues, Shape, Strided

MAX_AXES = 32
MAX_ELEMENTS = 2**40
MAX_BYTES = 2**40


class Encoding(NamedTuple):
    """How a payload is to be read. Many tensors share one."""

    dtype: str
    number: NumberType | None
    """None if the type cannot be decoded."""
    shape: Shape
    """As stored."""
    size: int
    layout: str = ""
    strides: Shape | None = None
    blocking: Blocking | None = None
    note: str = ""
    fault: str = ""
    """Why the header cannot be right."""

    @property
    def original_shape(self) -> Shape:
        return self.blocking.shape if self.blocking else self.shape


def as_shape(value: object) -> Shape | None:
    if isinstance(value, list | tuple) and all(type(length) is int for length in value):
        return tuple(value)
    return None


def shape_fault(shape: Shape) -> str:
    if len(shape) > MAX_AXES:
        return f"absurd shape: more than {MAX_AXES} axes"
    if any(length < 0 for length in shape):
        return "absurd shape: an axis has a negative length"
    if any(length > MAX_ELEMENTS for length in shape) or math.prod(filter(None, shape)) > MAX_ELEMENTS:
        return "absurd shape: more than 2^40 elements"
    return ""


def checked_form(
    dtype: str, number: NumberType | None, shape: Shape, size: int, layout: str = ""
) -> Encoding:
    """`size` is the room that the header gives the tensor, which may be more than it needs."""
    if fault := shape_fault(shape):
        # The absurd shape and size are dropped, so that no display code has to handle them.
        return Encoding(dtype, number, (), size if 0 <= size <= MAX_BYTES else 0, layout, fault=fault)
    if not 0 <= size <= MAX_BYTES:
        fault = "absurd size: the header claims more than 1 TiB"
        return Encoding(dtype, number, shape, 0, layout, fault=fault)
    if number is None:
        note = f"{dtype} cannot be decoded: only its bytes are shown"
        return Encoding(dtype, None, shape, size, layout, note=note)
    needed = number.bytes_for(math.prod(shape))
    fault = f"its shape needs {needed:,} bytes, and the header gives it {size:,}" if needed > size else ""
    return Encoding(dtype, number, shape, size, layout, fault=fault)


@dataclass(slots=True)
class Payload:
    """Calling it opens the values. A listing makes one for each tensor, so it is one small object."""

    form: Encoding
    source: Source
    offset: int

    def __call__(self) -> CodedValues:
        blocking = self.form.blocking
        return Blocked(self.as_stored(blocking.device_shape), blocking) if blocking else self.as_stored()

    def as_stored(self, shape: Shape | None = None) -> CodedValues:
        form = self.form
        if form.number is None:
            return Strided(self.source, self.offset, BYTE, (form.size,))
        return Strided(self.source, self.offset, form.number, shape or form.shape, form.strides)


def make_tensor(slot: str, role: str, form: Encoding, source: Source, offset: int, available: int) -> Tensor:
    """`available` is how many bytes the source holds."""
    dtype, number, shape, size, layout, _, blocking, note, fault = form
    tensor = Tensor(slot, role, dtype, blocking.shape if blocking else shape, source.path, layout, size)
    if fault:
        tensor.note, tensor.incomplete = fault, True
    elif offset + size > available and (number is None or 0 not in shape):
        tensor.note = f"waiting for its data: {max(available - offset, 0):,} of {size:,} bytes are written"
        tensor.incomplete = True
    else:
        tensor.note = note
        payload = Payload(form, source, offset)
        if number is not None:
            tensor.values = payload
        if number is None or blocking:
            tensor.stored = payload.as_stored
    return tensor


def shortfall(size: int, announced: int) -> str:
    return f"the file has {size:,} of the {announced:,} bytes that its header announces; waiting for the rest"
