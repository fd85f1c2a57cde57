"""Two axes of a tensor to look at, and a cursor in it."""

import math
from dataclasses import dataclass, replace

import numpy as np

from benchtui.tensors.storage.handles import Window
from benchtui.tensors.storage.windows import Index, whole


@dataclass(frozen=True)
class Plane:
    """Two axes of a tensor, at one place along all the others, with a cursor on one element."""

    shape: tuple[int, ...]
    cursor: Index
    down: int | None
    across: int | None
    limits: Window

    @classmethod
    def of(cls, shape: tuple[int, ...]) -> "Plane":
        """The last two axes that have more than one element."""
        down, across = _down_and_across([axis for axis, size in enumerate(shape) if size > 1])
        return cls(shape, (0,) * len(shape), down, across, whole(shape))

    @property
    def window(self) -> Window:
        free = self.down, self.across
        return tuple(
            self.limits[axis] if axis in free else slice(at, at + 1) for axis, at in enumerate(self.cursor)
        )

    @property
    def outer_axes(self) -> list[int]:
        return [
            axis for axis, size in enumerate(self.shape) if size > 1 and axis not in (self.down, self.across)
        ]

    def extent(self, axis: int | None) -> range:
        return range(1) if axis is None else range(self.limits[axis].start, self.limits[axis].stop)

    def at(self, axis: int | None) -> int:
        return 0 if axis is None else self.cursor[axis]

    def moved(self, axis: int | None, steps: int) -> "Plane":
        if axis is None:
            return self
        extent = self.extent(axis)
        at = max(min(self.cursor[axis] + steps, extent[-1]), extent[0])
        return replace(self, cursor=(*self.cursor[:axis], at, *self.cursor[axis + 1 :]))

    def stepped(self, steps: int) -> "Plane":
        """The next plane, counting through the outer axes as an odometer does."""
        axes = self.outer_axes
        sizes = [self.shape[axis] for axis in axes]
        position = int(np.ravel_multi_index([self.cursor[axis] for axis in axes], sizes)) if axes else 0
        cursor = [*self.cursor]
        place = np.unravel_index((position + steps) % math.prod(sizes), sizes)
        for axis, at in zip(axes, place, strict=True):
            cursor[axis] = int(at)
        return replace(self, cursor=tuple(cursor))

    def on(self, index: Index) -> "Plane":
        inside = all(axis.start <= at < axis.stop for axis, at in zip(self.limits, index, strict=True))
        return replace(self, cursor=index, limits=self.limits if inside else whole(self.shape))

    def __str__(self) -> str:
        parts = []
        for axis, window in enumerate(self.window):
            is_whole = window == slice(0, self.shape[axis])
            free = ":" if is_whole else f"{window.start}:{window.stop}"
            parts.append(free if axis in (self.down, self.across) else str(window.start))
        return f"[{', '.join(parts)}]"

    def typed(self, text: str) -> "Plane":
        """From a subscript as in NumPy, such as `0, 2:8, :` or `..., -1`. Raises `ValueError`."""
        parts = [part.strip() for part in text.strip().strip("[]").split(",") if part.strip()]
        if "..." not in parts:
            parts.append("...")
        if parts.count("...") > 1 or len(parts) - 1 > len(self.shape):
            raise ValueError(f"this tensor has {len(self.shape)} axes")
        at = parts.index("...")
        parts[at : at + 1] = [":"] * (len(self.shape) - len(parts) + 1)
        windows = [_parse_axis(part, size) for part, size in zip(parts, self.shape, strict=True)]
        cursor = tuple(window.start for window in windows)
        free = [axis for axis, part in enumerate(parts) if ":" in part and self.shape[axis] > 1][-2:]
        if not free:
            return self.on(cursor)
        limits = tuple(
            windows[axis] if axis in free else slice(0, size) for axis, size in enumerate(self.shape)
        )
        return Plane(self.shape, cursor, *_down_and_across(free), limits)


def _down_and_across(axes: list[int]) -> tuple[int | None, int | None]:
    match axes:
        case [*_, down, across]:
            return down, across
        case [down]:
            return down, None
    return None, None


def _parse_axis(text: str, size: int) -> slice:
    try:
        numbers = [int(part) if part.strip() else None for part in text.split(":")]
    except ValueError:
        raise ValueError(f"{text!r} is neither a number nor a range") from None
    match numbers:
        case [int(at)] if -size <= at < size:
            return slice(at % size, at % size + 1)
        case [_]:
            raise ValueError(f"{text} is outside an axis of {size}")
        case [first, end] | [first, end, None | 1]:
            start, stop, _ = slice(first, end).indices(size)
            if start >= stop:
                raise ValueError(f"{text} is empty on an axis of {size}")
            return slice(start, stop)
    raise ValueError(f"{text} has a step, which is not supported")
