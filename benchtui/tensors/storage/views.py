"""One tensor's values seen in another shape or scale, still read a window at a time."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from benchtui.tensors.storage.handles import Values, Window
from benchtui.tensors.storage.number_types import Array
from benchtui.tensors.storage.strided import row_major_strides
from benchtui.tensors.storage.windows import CHUNK_ELEMENTS, whole

_LONGEST_SPAN = 8 * CHUNK_ELEMENTS


@dataclass(frozen=True, slots=True, eq=False)
class TensorView:
    shape: tuple[int, ...]
    dtype: Any
    reader: Callable[[Window], Array]
    code_table: None = None

    def read(self, window: Window) -> Array:
        with np.errstate(all="ignore"):
            return np.asarray(self.reader(window), self.dtype)

    def read_codes(self, window: Window) -> Array:
        return self.read(window)


def permuted(values: Values, axes: tuple[int, ...]) -> Values:
    def read(window: Window) -> Array:
        return values.read(tuple(window[axes.index(axis)] for axis in range(len(axes)))).transpose(axes)

    return TensorView(tuple(values.shape[axis] for axis in axes), values.dtype, read)


def cropped(values: Values, kept: Window) -> Values:
    def read(window: Window) -> Array:
        parts = zip(kept, window, strict=True)
        return values.read(tuple(slice(k.start + w.start, k.start + w.stop) for k, w in parts))

    return TensorView(tuple(axis.stop - axis.start for axis in kept), values.dtype, read)


def reshaped(values: Values, shape: tuple[int, ...]) -> Values:
    strides = row_major_strides(shape)

    def read(window: Window) -> Array:
        sizes = [axis.stop - axis.start for axis in window]
        start = sum(axis.start * stride for axis, stride in zip(window, strides, strict=True))
        span = 1 + sum((size - 1) * stride for size, stride in zip(sizes, strides, strict=True))
        if 0 in sizes:
            return np.empty(sizes)
        if span <= max(_LONGEST_SPAN, math.prod(sizes)):
            flat = np.concatenate(_flat_parts(values, start, start + span, ()))
            steps = [stride * flat.itemsize for stride in strides]
            return np.lib.stride_tricks.as_strided(flat, sizes, steps).copy()
        cut = next(axis for axis, size in enumerate(sizes) if size > 1)
        middle = window[cut].start + sizes[cut] // 2
        halves = slice(window[cut].start, middle), slice(middle, window[cut].stop)
        return np.concatenate([read((*window[:cut], half, *window[cut + 1 :])) for half in halves], cut)

    return TensorView(shape, values.dtype, read)


def _flat_parts(values: Values, start: int, stop: int, outer: Window) -> list[Array]:
    """Elements `start` to `stop`, in row-major order, of the part that `outer` picks."""
    shape = values.shape[len(outer) :]
    if not shape:
        return [values.read(outer).reshape(-1)]
    inner = math.prod(shape[1:])
    first, last = -(-start // inner), stop // inner

    def within(row: int, begin: int, end: int) -> list[Array]:
        part = (*outer, slice(row, row + 1))
        return _flat_parts(values, begin - row * inner, end - row * inner, part) if begin < end else []

    if first > last:
        return within(last, start, stop)
    rows = (*outer, slice(first, last), *whole(shape[1:]))
    middle = [values.read(rows).reshape(-1)] if first < last else []
    return [*within(first - 1, start, first * inner), *middle, *within(last, last * inner, stop)]
