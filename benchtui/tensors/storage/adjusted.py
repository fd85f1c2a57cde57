"""Values that are transformed as they are read: negated, say, or dequantised."""

from collections.abc import Callable

import numpy as np

from benchtui.tensors.storage.handles import Values, Window
from benchtui.tensors.storage.number_types import Array
from benchtui.tensors.storage.views import TensorView

Opener = Callable[[], Values]
_FLOAT32 = np.dtype(np.float32)


def mapped(opener: Opener, function: Callable[[Array], Array]) -> Values:
    stored = opener()
    return TensorView(stored.shape, stored.dtype, lambda window: function(stored.read(window)))


def dequantised(opener: Opener, scale: float, zero_point: float) -> Values:
    stored = opener()
    return TensorView(stored.shape, _FLOAT32, lambda window: _scaled(stored.read(window), scale, zero_point))


def dequantised_by_channel(opener: Opener, scales: Opener, zero_points: Opener, axis: int) -> Values:
    stored = opener()

    def read(window: Window) -> Array:
        array = stored.read(window)
        along_axis = (-1, *[1] * (array.ndim - axis - 1))
        scale, zero_point = (own().read((window[axis],)).reshape(along_axis) for own in (scales, zero_points))
        return _scaled(array, scale, zero_point)

    return TensorView(stored.shape, _FLOAT32, read)


def _scaled(integers: Array, scale: float | Array, zero_point: float | Array) -> Array:
    return (integers.astype(np.float64) - zero_point) * np.asarray(scale, np.float32)
