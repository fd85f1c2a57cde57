"""Tensors as arrays that are read only where they are indexed, and saving them."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchtui.tensors.handles import Tensor, TensorError, Values
from benchtui.tensors.windows import Progress, chunks, ignore_progress, whole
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
        parts = [*key] if isinstance(key, tuple) else [key]
        values = open_values(self._tensor)
        if not all(part is ... or type(part) in (int, slice) for part in parts):
            return values.read(whole(self.shape))[key]
        at = parts.index(...) if ... in parts else len(parts)
        parts[at : at + 1] = [slice(None)] * (self.ndim - len(parts) + (... in parts))
        if len(parts) != self.ndim:
            raise IndexError(f"too many indices for {self.ndim} axes")
        picks = [range(size)[part] for size, part in zip(self.shape, parts, strict=True)]
        spans = [range(pick, pick + 1) if isinstance(pick, int) else pick for pick in picks]
        if not all(spans):
            return np.empty([len(pick) for pick in picks if isinstance(pick, range)], values.dtype)
        block = values.read(
            tuple(slice(min(span[0], span[-1]), max(span[0], span[-1]) + 1) for span in spans)
        )
        return block[tuple(0 if isinstance(pick, int) else slice(None, None, pick.step) for pick in picks)]


def save_npy(values: Values, path: str, progress: Progress = ignore_progress) -> None:
    dtype = np.dtype(values.dtype)
    header = {"descr": dtype.str, "fortran_order": False, "shape": tuple(map(int, values.shape))}
    with creating(path) as file:
        np.lib.format.write_array_header_1_0(file, header)
        for window in chunks(whole(values.shape), progress):
            file.write(values.read(window).astype(dtype, copy=False).tobytes())
