"""A plane of a tensor: the values around a place, or all of it scaled down."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchtui.tensors.measure.planes import Plane
from benchtui.tensors.measure.statistics import real
from benchtui.tensors.storage.handles import Values, Window
from benchtui.tensors.storage.windows import Progress, chunks, ignore_progress


def read_patch(values: Values, plane: Plane, rows: range, columns: range) -> NDArray[Any]:
    window = [*plane.window]
    for axis, extent in ((plane.down, rows), (plane.across, columns)):
        if axis is not None:
            window[axis] = slice(extent.start, extent.stop)
    return _as_picture(values.read(tuple(window)), plane, tuple(window))


def cell_of(position: Any, extent: range, cells: int) -> Any:
    """Which of the cells that an axis is scaled down to holds a position, or each of an array of them."""
    return (position - extent.start) * cells // len(extent)


def scale_down(
    values: Values, plane: Plane, height: int, width: int, progress: Progress = ignore_progress
) -> NDArray[np.float64]:
    """Each cell gets its most unusual value, so that one NaN, infinity or outlier shows at any scale."""
    extents = plane.extent(plane.down), plane.extent(plane.across)
    size = min(height, len(extents[0])), min(width, len(extents[1]))
    highest, lowest = np.full(size, -np.inf), np.full(size, np.inf)
    with np.errstate(all="ignore"):
        for window in chunks(plane.window, progress):
            high = low = _as_picture(real(values.read(window)), plane, window)
            target = []
            for side, axis in enumerate((plane.down, plane.across)):
                cells = cell_of(_positions(window, axis), extents[side], size[side])
                starts = np.flatnonzero(np.diff(cells, prepend=-1))
                # Unlike fmax and fmin, these let a NaN through.
                high, low = np.maximum.reduceat(high, starts, side), np.minimum.reduceat(low, starts, side)
                target.append(slice(cells[0], cells[-1] + 1))
            part = tuple(target)
            highest[part], lowest[part] = np.maximum(highest[part], high), np.minimum(lowest[part], low)
        middles = (highest / 2 + lowest / 2)[np.isfinite(highest) & np.isfinite(lowest)]
        usual = np.median(middles) if len(middles) else 0.0
        return np.where(np.abs(lowest - usual) > np.abs(highest - usual), lowest, highest)


def _positions(window: Window, axis: int | None) -> NDArray[np.intp]:
    return np.arange(1) if axis is None else np.arange(window[axis].start, window[axis].stop)


def _as_picture(array: NDArray[Any], plane: Plane, window: Window) -> NDArray[Any]:
    height, width = len(_positions(window, plane.down)), len(_positions(window, plane.across))
    if plane.down is not None and plane.across is not None and plane.down > plane.across:
        return array.reshape(width, height).T
    return array.reshape(height, width)
