"""Tensors as arrays that are read only where they are indexed, and saving them."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchtui.tensors.storage.handles import Tensor, TensorError, Values
from benchtui.tensors.storage.windows import Progress, chunks, ignore_progress, whole
from benchtui.whole_files import creating


def open_values(tensor: Tensor) -> Values:
    if tensor.values is None:
        raise TensorError(tensor.note or "the dump holds no values for it")
    return tensor.values()


class LazyArray:
    """Index it with integers and slices, or pass it to `numpy.asarray`."""

    def __init__(self, tensor: Tensor) -> None:
        self._tensor = tensor
        self.shape = tensor.shape
        self.ndim = len(tensor.shape)
        self.size = math.prod(tensor.shape)

    @property
    def dtype(self) -> Any:
        return np.dtype(open_values(self._tensor).dtype)

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return f"LazyArray({self._tensor.dtype}, shape={self.shape})"

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self[...], dtype)

    def __getitem__(self, key: Any) -> Any:
        parts = key if isinstance(key, tuple) else (key,)
        values = open_values(self._tensor)
        if not all(map(_is_basic, parts)):
            return values.read(whole(self.shape))[key]
        by_axis = zip(self.shape, _one_for_each_axis(parts, self.ndim), strict=True)
        picks = [range(size)[part] for size, part in by_axis]
        if any(pick == range(0) for pick in picks):
            return np.empty([len(pick) for pick in picks if isinstance(pick, range)], values.dtype)
        block = values.read(tuple(map(_covering, picks)))
        return block[tuple(0 if isinstance(pick, int) else slice(None, None, pick.step) for pick in picks)]


def _is_basic(part: object) -> bool:
    """To NumPy, a bool is a mask and no number."""
    return part is ... or (isinstance(part, int | np.integer | slice) and not isinstance(part, bool))


def _one_for_each_axis(parts: tuple[Any, ...], axes: int) -> list[Any]:
    given = [part for part in parts if part is not ...]
    if len(given) > axes or len(parts) - len(given) > 1:
        raise IndexError(f"too many indices for {axes} axes")
    at = next((at for at, part in enumerate(parts) if part is ...), len(parts))
    return [*given[:at], *[slice(None)] * (axes - len(given)), *given[at:]]


def _covering(pick: int | range) -> slice:
    ends = (pick,) if isinstance(pick, int) else (pick[0], pick[-1])
    return slice(min(ends), max(ends) + 1)


def save_npy(values: Values, path: str, progress: Progress = ignore_progress) -> None:
    dtype = np.dtype(values.dtype)
    header = {"descr": dtype.str, "fortran_order": False, "shape": tuple(map(int, values.shape))}
    with creating(path) as file:
        np.lib.format.write_array_header_1_0(file, header)
        for window in chunks(whole(values.shape), progress):
            file.write(values.read(window).astype(dtype, copy=False).tobytes())
