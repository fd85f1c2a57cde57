"""Device layouts, which cut axes into padded blocks, read in the original shape."""

import itertools
import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from benchtui.tensors.storage.number_types import Array
from benchtui.tensors.storage.strided import CodedValues, Shape

# A header seldom says in which order the original axes are. The first that fits is taken.
_ORDERS = {
    "NC1HWC0": ("NCHW", "NHWC", "HWCN", "CHWN", "C", "NC", "CHW", "HWC", "NCH"),
    "NDC1HWC0": ("NCDHW", "NDHWC", "DHWCN", "DHWNC"),
    "FRACTAL_Z": ("NCHW", "HWCN", "NHWC", "CHWN"),
}
RESTORABLE = frozenset({*_ORDERS, "FRACTAL_NZ"})


class Blocking(NamedTuple):
    shape: Shape
    device_shape: Shape
    """The device shape, with merged axes split again, as FRACTAL_Z's first into C1, H and W."""
    axes: tuple[tuple[int, ...], ...]
    """For each original axis, the device axis that holds it, or two: the block index and the offset in the block."""

    def fits(self) -> bool:
        for length, held_by in zip(self.shape, self.axes, strict=True):
            room = math.prod(self.device_shape[axis] for axis in held_by)
            if room < length or (room > length and len(held_by) == 1):
                return False
        return True


def find_blocking(layout: str, device: Shape, original: Shape, order_hint: str = "") -> Blocking | None:
    """None if the shapes do not fit the layout."""
    if 0 in device:
        return None
    if layout == "FRACTAL_NZ":
        candidates = [_fractal_nz(device, original)]
    else:
        orders = sorted(_ORDERS[layout], key=lambda order: order != order_hint)
        orders = [order for order in orders if len(order) == len(original)]
        build = _fractal_z if layout == "FRACTAL_Z" else partial(_channel_blocks, layout)
        candidates = [build(device, original, order) for order in orders]
    return next((found for found in candidates if found and found.fits()), None)


def _places(letters: str) -> dict[str, tuple[int, ...]]:
    """The device axes of each original axis, from a letter for each device axis."""
    return {letter: tuple(i for i, other in enumerate(letters) if other == letter) for letter in letters}


def _channel_blocks(layout: str, device: Shape, original: Shape, order: str) -> Blocking | None:
    letters = layout.replace("C1", "C").replace("C0", "C")
    if len(device) != len(letters):
        return None
    places = _places(letters)
    if any(device[held_by[0]] != 1 for letter, held_by in places.items() if letter not in order):
        return None
    return Blocking(original, device, tuple(places[letter] for letter in order))


def _fractal_z(device: Shape, original: Shape, order: str) -> Blocking | None:
    if len(device) != 4:
        return None
    length = dict(zip(order, original, strict=True))
    merged, n1, n0, c0 = device
    outer = (math.ceil(length["C"] / c0), length["H"], length["W"])
    if math.prod(outer) != merged or math.ceil(length["N"] / n0) != n1:
        return None
    places = _places("CHWNNC")
    return Blocking(original, (*outer, n1, n0, c0), tuple(places[letter] for letter in order))


def _fractal_nz(device: Shape, original: Shape) -> Blocking | None:
    batch = original[:-2]
    if len(device) < 4 or math.prod(device[:-4]) != math.prod(batch):
        return None
    if len(device) - 4 == len(batch) and device[:-4] != batch:
        return None
    n1, m1, m0, n0 = range(len(batch), len(batch) + 4)
    axes = (*((axis,) for axis in range(len(batch))), (m1, m0), (n1, n0))
    return Blocking(original, batch + device[-4:], axes[-len(original) :])


class _Stretch(NamedTuple):
    """A range of an original axis that one rectangular slice of the device layout holds."""

    within: slice
    starts: Shape
    lengths: Shape


def _stretches(start: int, length: int, block: int | None) -> Iterator[_Stretch]:
    """The rest of the first block, the whole blocks, and the start of the last."""
    if block is None:
        yield _Stretch(slice(None), (start,), (length,))
        return
    done = 0
    while left := length - done:
        outer, inner = divmod(start + done, block)
        lengths = (1, min(block - inner, left)) if inner or left < block else (left // block, block)
        yield _Stretch(slice(done, done + math.prod(lengths)), (outer, inner), lengths)
        done += math.prod(lengths)


class Blocked(CodedValues):
    def __init__(self, device: CodedValues, blocking: Blocking) -> None:
        super().__init__(device.number, blocking.shape)
        self._device = device
        self._blocks = [device.shape[axes[1]] if len(axes) == 2 else None for axes in blocking.axes]
        used = [axis for axes in blocking.axes for axis in axes]
        # Device axes that the original lacks are read at index 0.
        unused = [axis for axis in range(len(device.shape)) if axis not in used]
        self._unused_count = len(unused)
        self._device_order = [[*used, *unused].index(axis) for axis in range(len(device.shape))]

    def fill(self, out: Array, corner: Sequence[int]) -> None:
        for box in itertools.product(*map(_stretches, corner, out.shape, self._blocks)):
            starts = [start for stretch in box for start in stretch.starts] + [0] * self._unused_count
            lengths = [length for stretch in box for length in stretch.lengths] + [1] * self._unused_count
            # Splitting axes never makes NumPy copy, so this stays a view of `out`.
            target = out[tuple(stretch.within for stretch in box)].reshape(lengths)
            self._device.fill(target.transpose(self._device_order), [starts[i] for i in self._device_order])
