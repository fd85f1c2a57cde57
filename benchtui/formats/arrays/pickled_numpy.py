"""The NumPy arrays and scalars in an interpreted pickle."""

import math
import re
from typing import Any

import numpy as np

from benchtui.formats.arrays.npy import array_form
from benchtui.formats.arrays.pickles import Global, PickledCall, Span, TextSpan
from benchtui.formats.base import UnreadableError
from benchtui.tensors.storage.handles import Tensor
from benchtui.tensors.storage.number_types import NUMBER_TYPES
from benchtui.tensors.storage.payloads import (
    MAX_AXES,
    Encoding,
    as_shape,
    checked_form,
    make_tensor,
    shape_fault,
)
from benchtui.tensors.storage.sources import Source
from benchtui.tensors.storage.strided import Shape, row_major_strides
from benchtui.tensors.storage.transcoded import Transcoded

_CONSTRUCTORS = re.compile(r"numpy\._?core\.(?:multiarray\.(?:_reconstruct|scalar)|numeric\._frombuffer)")
_NUMERIC = re.compile(r"b1|[iu][1248]|f[248]|c8|c16")
_UTF8_LEAD_BYTE = 0xC0


def is_array(call: PickledCall) -> bool:
    """An array of objects is a container, whose state lists them."""
    match call.state:
        case [_, _, _, _, list()]:
            return False
    return _CONSTRUCTORS.fullmatch(call.name) is not None


def array_tensor(call: PickledCall, pickle: Source, size: int) -> Tensor:
    """`size` is that of the pickle's source. Raises `UnreadableError`."""
    dtype, shape, axes, data = array_parts(call)
    form = _form(dtype, shape, data.size)
    if form.number is None:
        return Tensor("", "", form.dtype, shape, pickle.path, note="it holds no plain numbers")
    # As text, a byte takes one byte or two.
    if not form.size <= data.size <= form.size * (2 if isinstance(data, TextSpan) else 1):
        raise UnreadableError(f"its {data.size:,} bytes do not fit its shape")
    if axes != sorted(axes):
        strides = row_major_strides([shape[axis] for axis in axes])
        form = form._replace(strides=tuple(strides[axes.index(axis)] for axis in range(len(axes))))
    if isinstance(data, TextSpan):
        return make_tensor("", "", form, Transcoded(pickle, data.offset, data.size, _from_text), 0, form.size)
    return make_tensor("", "", form, pickle, data.offset, size)


def array_parts(call: PickledCall) -> tuple[Any, Shape, list[int], Span | TextSpan]:
    """Its type, its shape, its axes from the outermost in the file, and its bytes."""
    order: Any = "C"
    match call:
        case PickledCall(state=[_, list(sizes), dtype, is_fortran, data]):
            order = "F" if is_fortran else "C"
        case PickledCall(arguments=[data, dtype, list(sizes), "C" | "F" as order, *_]):
            pass
        case PickledCall(arguments=[data, dtype, list(sizes), "K", list(order)]):
            pass
        case PickledCall(arguments=[dtype, data]):
            sizes = []
        case _:
            raise UnreadableError("its pickle does not describe an array as NumPy does")
    if (shape := as_shape(sizes[: MAX_AXES + 1])) is None or shape_fault(shape):
        raise UnreadableError("its pickle gives it no valid shape")
    axes = [*range(len(shape))]
    if isinstance(order, list):
        # Only here is the shape given as it is stored.
        if len(order) != len(axes) or sorted(as_shape(order) or ()) != axes:
            raise UnreadableError("its pickle gives it no valid order of axes")
        shape, axes = tuple(shape[axis] for axis in order), [order.index(axis) for axis in axes]
    elif order == "F":
        axes.reverse()
    return dtype, shape, axes, data if isinstance(data, Span | TextSpan) else Span(0, 0)


def numeric_dtype(dtype: Any) -> np.dtype[Any] | None:
    match dtype:
        case PickledCall(arguments=[str(code), *_], state=[_, str(order), *_]) if _NUMERIC.fullmatch(code):
            return np.dtype((">" if order == ">" else "<") + code)
    return None


def _form(dtype: Any, shape: Shape, size: int) -> Encoding:
    if (numeric := numeric_dtype(dtype)) is not None:
        return array_form(numeric, shape, is_fortran=False)
    match dtype:
        case PickledCall(arguments=[Global(name), *_]):
            name = name.removeprefix("ml_dtypes.")
            # Types of less than a byte are not packed here.
            if (number := NUMBER_TYPES.get(name)) and number.bits >= 8:
                return checked_form(name, number, shape, number.bytes_for(math.prod(shape)))
        case PickledCall(arguments=[str(name), *_]):
            pass
        case _:
            raise UnreadableError("its pickle gives it no NumPy type")
    return checked_form(name[:40], None, shape, size)


def _from_text(piece: bytes, _is_last: bool) -> tuple[int, bytes]:
    """A character that is cut at the end is left for the next piece."""
    used = len(piece) - 1 if piece[-1] >= _UTF8_LEAD_BYTE else len(piece)
    return used, piece[:used].decode().encode("latin-1")
