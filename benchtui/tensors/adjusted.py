"""Values that a file stores with a step still to take: a sign to flip, or a scale to apply."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from benchtui.tensors.handles import Values, Window
from benchtui.tensors.number_types import Array

Opener = Callable[[], Values]


@dataclass(frozen=True, slots=True, eq=False)
class _Adjusted:
    stored: Values
    dtype: Any
    adjust: Callable[[Array, Window], Array]
    code_table: None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return self.stored.shape

    def read(self, window: Window) -> Array:
        with np.errstate(all="ignore"):
            return np.asarray(self.adjust(self.stored.read(window), window), self.dtype)

    def read_codes(self, window: Window) -> Array:
        return self.read(window)


def mapped(opener: Opener, function: Callable[[Array], Array]) -> Values:
    stored = opener()
    return _Adjusted(stored, stored.dtype, lambda array, _: function(array))


def dequantised(opener: Opener, scale: float, zero_point: float) -> Values:
    return _Adjusted(opener(), np.dtype(np.float32), lambda array, _: _scaled(array, scale, zero_point))


def dequantised_by_channel(opener: Opener, scales: Opener, zero_points: Opener, axis: int) -> Values:
    def adjust(array: Array, window: Window) -> Array:
        along_axis = (-1, *[1] * (array.ndim - axis - 1))
        scale, zero_point = (own().read((window[axis],)).reshape(along_axis) for own in (scales, zero_points))
        return _scaled(array, scale, zero_point)

    return _Adjusted(opener(), np.dtype(np.float32), adjust)


def _scaled(integers: Array, scale: float | Array, zero_point: float | Array) -> Array:
    return (integers.astype(np.float64) - zero_point) * np.asarray(scale, np.float32)
