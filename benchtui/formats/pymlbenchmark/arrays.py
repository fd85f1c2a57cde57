"""The NumPy arrays and scalars in an interpreted pickle."""

import math
import re
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchtui.formats.arrays.npy import array_form
from benchtui.formats.arrays.pickles import PickledCall, Span
from benchtui.formats.base import UnreadableError
from benchtui.formats.parsing.values import mapping
from benchtui.tensors.storage.handles import Tensor
from benchtui.tensors.storage.in_memory import InMemory
from benchtui.tensors.storage.payloads import MAX_AXES, Encoding, as_shape, make_tensor, shape_fault
from benchtui.tensors.storage.sources import ListedFile

_NUMERIC = re.compile(r"b1|[iu][1248]|f[248]")
_MAX_LISTED_VALUES = 2_000_000


class _Stored(NamedTuple):
    form: Encoding
    span: Span


class PickledArrays:
    """Of one file. Its tensors keep an offset into the file, not its bytes."""

    def __init__(self, file: ListedFile, data: bytes) -> None:
        self._file = file
        self._data = data

    def scalar(self, value: Any) -> Any:
        """A NumPy scalar as a Python one. Anything else is returned as it is."""
        match value:
            case PickledCall(name, [dtype, Span() as span]) if name.endswith("multiarray.scalar"):
                try:
                    return np.frombuffer(self._bytes(span), _dtype(dtype)).item()
                except (UnreadableError, ValueError):
                    return value
        return value

    def tensor(self, value: Any, name: str) -> Tensor:
        """One that cannot be decoded has no values, and says why."""
        slot, file = f":{name}", self._file
        try:
            if isinstance(value, list):
                array = self._listed(value)
                values = partial(InMemory, array)
                return Tensor(slot, "output", array.dtype.name, array.shape, file.path, values=values)
            stored = _stored(value)
        except UnreadableError as error:
            return Tensor(slot, "output", "unknown", (), file.path, note=str(error))
        return make_tensor(slot, "output", stored.form, file, stored.span.offset, file.size)

    def differ(self, one: Any, other: Any) -> bool:
        try:
            return self._bytes(_stored(one).span) != self._bytes(_stored(other).span)
        except UnreadableError:
            return False

    def _bytes(self, span: Span) -> bytes:
        return self._data[span.offset : span.offset + span.size]

    def _listed(self, rows: list[Any]) -> NDArray[Any]:
        """Probabilities come as a dict by class for each row."""
        classes = [*mapping(rows[0])] if rows else []
        if len(rows) * len(classes) > _MAX_LISTED_VALUES:
            raise UnreadableError(f"a list of more than {_MAX_LISTED_VALUES:,} values")
        flat = [mapping(row).get(key) for row in rows for key in classes] if classes else rows
        values = [*map(self.scalar, flat)]
        if not all(type(value) is float or (type(value) is int and abs(value) < 2**63) for value in values):
            raise UnreadableError("a list of something other than numbers")
        return np.array(values).reshape((len(rows), len(classes)) if classes else len(rows))


def _dtype(value: Any) -> np.dtype[Any]:
    match value:
        case PickledCall(arguments=[str(code), *_], state=[_, str(order), *_]):
            if not _NUMERIC.fullmatch(code):
                raise UnreadableError(f"holds no plain numbers (NumPy type {code[:20]})")
            return np.dtype((">" if order == ">" else "<") + code)
    raise UnreadableError("has no NumPy type")


def _stored(value: Any) -> _Stored:
    # mlprodict wraps probabilities in an object that looks like a list of dicts.
    if isinstance(value, PickledCall) and "_mat" in mapping(value.state):
        value = value.state["_mat"]
    match value:
        case PickledCall(name, state=[_, list(sizes), dtype, fortran, span]) if name.endswith(
            "._reconstruct"
        ):
            is_fortran = bool(fortran)
        case PickledCall(name, [span, dtype, list(sizes), "C" | "F" as order]) if name.endswith(
            "._frombuffer"
        ):
            is_fortran = order == "F"
        case _:
            raise UnreadableError("not a NumPy array")
    decoded = _dtype(dtype)
    if not isinstance(span, Span):
        raise UnreadableError("pickled with a protocol before 3")
    shape = as_shape(sizes[: MAX_AXES + 1])
    if shape is None or shape_fault(shape) or math.prod(shape) * decoded.itemsize != span.size:
        raise UnreadableError(f"its {span.size:,} bytes do not fit its shape")
    return _Stored(array_form(decoded, shape, is_fortran=is_fortran), span)
