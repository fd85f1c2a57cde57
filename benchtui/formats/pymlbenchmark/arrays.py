"""The NumPy arrays and scalars in an interpreted pickle."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchtui.formats.arrays.pickled_numpy import array_parts, array_tensor, numeric_dtype
from benchtui.formats.arrays.pickles import PickledCall, Span, TextSpan
from benchtui.formats.base import UnreadableError
from benchtui.formats.parsing.values import mapping
from benchtui.tensors.storage.handles import Tensor
from benchtui.tensors.storage.in_memory import InMemory
from benchtui.tensors.storage.sources import ListedFile

_MAX_LISTED_VALUES = 2_000_000


class PickledArrays:
    """Of one file. Its tensors keep an offset into the file, not its bytes."""

    def __init__(self, file: ListedFile, data: bytes) -> None:
        self._file = file
        self._data = data

    def scalar(self, value: Any) -> Any:
        """A NumPy scalar as a Python one. Anything else is returned as it is."""
        match value:
            case PickledCall(name, [dtype, Span() as span]) if name.endswith("multiarray.scalar"):
                if (numeric := numeric_dtype(dtype)) is not None and numeric.itemsize == span.size:
                    return np.frombuffer(self._bytes(span), numeric).item()
        return value

    def tensor(self, value: Any, name: str) -> Tensor:
        """One that cannot be decoded has no values, and says why."""
        slot, file = f":{name}", self._file
        try:
            if isinstance(value, list):
                array = self._listed(value)
                values = partial(InMemory, array)
                return Tensor(slot, "output", array.dtype.name, array.shape, file.path, values=values)
            return replace(array_tensor(_array(value), file, file.size), slot=slot, role="output")
        except UnreadableError as error:
            return Tensor(slot, "output", "unknown", (), file.path, note=str(error))

    def differ(self, one: Any, other: Any) -> bool:
        try:
            return self._bytes(array_parts(_array(one))[3]) != self._bytes(array_parts(_array(other))[3])
        except UnreadableError:
            return False

    def _bytes(self, span: Span | TextSpan) -> bytes:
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


def _array(value: Any) -> PickledCall:
    # mlprodict wraps probabilities in an object that looks like a list of dicts.
    if isinstance(value, PickledCall) and "_mat" in mapping(value.state):
        value = value.state["_mat"]
    if not isinstance(value, PickledCall):
        raise UnreadableError("not a NumPy array")
    return value
