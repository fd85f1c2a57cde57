"""Files that hold nothing but values, so that their type and shape must come from elsewhere."""

import math
import re
from functools import partial

from benchtui.tensors.storage.handles import Tensor, TensorError, shape_text
from benchtui.tensors.storage.number_types import NUMBER_TYPES
from benchtui.tensors.storage.payloads import checked_form, make_tensor, shape_fault
from benchtui.tensors.storage.sources import ListedFile
from benchtui.tensors.storage.strided import Shape

_SHAPE = re.compile(r"[0-9]{1,20}(?:[x×,][0-9]{1,20})*")
_SHORT_TYPE = re.compile(r"(fp?|bf|i|u)([0-9]+)")
_KINDS = {"f": "float", "fp": "float", "bf": "bfloat", "i": "int", "u": "uint"}


def parse_raw(text: str) -> tuple[str, Shape]:
    """The type and shape in `float32:1x10x16`. Raises `ValueError`."""
    dtype, _, lengths = text.lower().replace(" ", "").partition(":")
    if not _SHAPE.fullmatch(lengths):
        raise ValueError(f"{text!r} is not a type and a shape, as in float32:1x10x16")
    if short := _SHORT_TYPE.fullmatch(dtype):
        dtype = _KINDS[short[1]] + short[2]
    if dtype not in NUMBER_TYPES:
        raise ValueError(f"{dtype!r} is not a known type. These are: {', '.join(NUMBER_TYPES)}")
    shape = tuple(map(int, re.split("[x×,]", lengths)))
    if fault := shape_fault(shape):
        raise ValueError(fault)
    return dtype, shape


def untyped_tensor(file: ListedFile) -> Tensor:
    form = checked_form("raw", None, (file.size,), file.size)
    form = form._replace(note="raw bytes: --raw DTYPE:SHAPE says what they are")
    tensor = make_tensor("", "", form, file, 0, file.size)
    tensor.typed = partial(typed_tensor, file)
    return tensor


def typed_tensor(file: ListedFile, dtype: str, shape: Shape) -> Tensor:
    """Little-endian, in row-major order. Raises `TensorError` unless that takes just the file's bytes."""
    if (number := NUMBER_TYPES.get(dtype)) is None:
        raise TensorError(f"raw bytes cannot be read as {dtype or 'a tensor of no type'}", file.path)
    if (needed := number.bytes_for(math.prod(shape))) != file.size:
        raise TensorError(
            f"{dtype} {shape_text(shape)} takes {needed:,} bytes, and the file has {file.size:,}", file.path
        )
    return make_tensor("", "", checked_form(dtype, number, shape, needed), file, 0, file.size)
