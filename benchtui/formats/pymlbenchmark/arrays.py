"""The NumPy arrays and scalars in a parsed pickle."""

import math
import os
import re
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchtui.formats.pymlbenchmark.pickles import Instance, Span
from benchtui.formats.values import mapping
from benchtui.tensors.handles import Tensor, TensorError
from benchtui.tensors.in_memory import InMemory

_NUMERIC = re.compile(r"b1|[iu][1248]|f[248]")
_MOST_AXES = 32
_MOST_LISTED_VALUES = 2_000_000


class _Stored(NamedTuple):
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    is_fortran: bool
    span: Span


class Arrays:
    """Of one file. Its tensors keep a place in the file, and none of its bytes."""

    def __init__(self, path: str, data: bytes, written: float) -> None:
        self._path = path
        self._data = data
        self._stamp = written, len(data)

    def scalar(self, value: Any) -> Any:
        """A NumPy scalar as a Python one. Anything else is returned as it is."""
        match value:
            case Instance(name, [dtype, Span() as span]) if name.endswith("multiarray.scalar"):
                try:
                    return np.frombuffer(self._bytes(span), _dtype(dtype)).item()
                except (TensorError, ValueError):
                    return value
        return value

    def tensor(self, value: Any, name: str) -> Tensor:
        """One that cannot be decoded has no values, and says why."""
        tensor = Tensor(f":{name}", "output", "unknown", (), self._path)
        try:
            if isinstance(value, list):
                array = self._listed(value)
                tensor.dtype, tensor.shape = array.dtype.name, array.shape
                tensor.values = partial(InMemory, array)
            else:
                stored = _stored(value)
                tensor.dtype, tensor.shape, tensor.size = stored.dtype.name, stored.shape, stored.span.size
                tensor.values = partial(_load, self._path, self._stamp, stored)
        except TensorError as error:
            tensor.note = str(error)
        return tensor

    def differ(self, one: Any, other: Any) -> bool:
        try:
            return self._bytes(_stored(one).span) != self._bytes(_stored(other).span)
        except TensorError:
            return False

    def _bytes(self, span: Span) -> bytes:
        return self._data[span.offset : span.offset + span.size]

    def _listed(self, rows: list[Any]) -> NDArray[Any]:
        """Probabilities come as a dict by class for each row."""
        classes = [*mapping(rows[0])] if rows else []
        if len(rows) * len(classes) > _MOST_LISTED_VALUES:
            raise TensorError(f"a list of more than {_MOST_LISTED_VALUES:,} values")
        flat = [mapping(row).get(key) for row in rows for key in classes] if classes else rows
        values = [*map(self.scalar, flat)]
        if not all(type(value) is float or (type(value) is int and abs(value) < 2**63) for value in values):
            raise TensorError("a list of something other than numbers")
        return np.array(values).reshape((len(rows), len(classes)) if classes else len(rows))


def _dtype(value: Any) -> np.dtype[Any]:
    match value:
        case Instance(arguments=[str(code), *_], state=[_, str(order), *_]):
            if not _NUMERIC.fullmatch(code):
                raise TensorError(f"holds no plain numbers (NumPy type {code[:20]})")
            return np.dtype((">" if order == ">" else "<") + code)
    raise TensorError("has no NumPy type")


def _stored(value: Any) -> _Stored:
    # mlprodict wraps probabilities in an object that looks like a list of dicts.
    if isinstance(value, Instance) and "_mat" in mapping(value.state):
        value = value.state["_mat"]
    match value:
        case Instance(name, state=[_, list(shape), dtype, fortran, span]) if name.endswith("._reconstruct"):
            is_fortran = bool(fortran)
        case Instance(name, [span, dtype, list(shape), "C" | "F" as order]) if name.endswith("._frombuffer"):
            is_fortran = order == "F"
        case _:
            raise TensorError("not a NumPy array")
    decoded = _dtype(dtype)
    if not isinstance(span, Span):
        raise TensorError("pickled with a protocol before 3")
    is_shape = len(shape) <= _MOST_AXES and all(type(axis) is int and 0 <= axis < 2**31 for axis in shape)
    if not is_shape or math.prod(shape) * decoded.itemsize != span.size:
        raise TensorError(f"its {span.size:,} bytes do not fit its shape")
    return _Stored(tuple(shape), decoded, is_fortran, span)


def _load(path: str, stamp: tuple[float, int], stored: _Stored) -> InMemory:
    try:
        with open(path, "rb") as stream:
            stream.seek(stored.span.offset)
            data = stream.read(stored.span.size)
            status = os.fstat(stream.fileno())
        if (status.st_mtime, status.st_size) != stamp:
            raise TensorError("the dump has changed since it was read")
        array = np.frombuffer(data, stored.dtype).reshape(
            stored.shape, order="F" if stored.is_fortran else "C"
        )
    except (OSError, ValueError) as error:
        raise TensorError(str(error)) from error
    return InMemory(array.astype(stored.dtype.newbyteorder("="), order="C"))
