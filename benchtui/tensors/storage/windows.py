"""Cutting a tensor into windows that fit in memory."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, pairwise, product
from typing import TypeVar

import numpy as np

from benchtui.tensors.storage.handles import Window

CHUNK_ELEMENTS = 1 << 17
"""Few enough that the arrays worked on stay in the processor's cache."""

T = TypeVar("T")
Index = tuple[int, ...]
Progress = Callable[[float], None]
"""Called with the fraction that is done. It may raise, to cancel the work."""


def ignore_progress(_: float) -> None:
    pass


def part_of(progress: Progress, position: float, parts: float) -> Progress:
    return lambda share: progress((position + share) / parts)


def in_turn(
    items: Sequence[T], size: Callable[[T], int | None], progress: Progress
) -> Iterator[tuple[T, Progress]]:
    """Each item with its own part of the progress, which is as large as its share of the bytes."""
    ends = [0, *accumulate(size(item) or 1 for item in items)]
    for item, (start, stop) in zip(items, pairwise(ends), strict=True):
        progress(start / ends[-1])
        yield item, part_of(progress, start / (stop - start), ends[-1] / (stop - start))


def whole(shape: tuple[int, ...]) -> Window:
    return tuple(slice(0, size) for size in shape)


def chunks(within: Window, progress: Progress = ignore_progress, *, times: int = 1) -> Iterator[Window]:
    """Windows of bounded size that cover a window, in row-major order."""
    sizes = [axis.stop - axis.start for axis in within]
    total, limit = math.prod(sizes), CHUNK_ELEMENTS * times
    if total <= limit:
        if total:
            yield within
        return
    cut = next(axis for axis in range(len(sizes)) if math.prod(sizes[axis + 1 :]) <= limit)
    inner = math.prod(sizes[cut + 1 :])
    step, done = limit // inner, 0
    for outer in product(*(range(axis.start, axis.stop) for axis in within[:cut])):
        for start in range(within[cut].start, within[cut].stop, step):
            progress(done / total)
            stop = min(start + step, within[cut].stop)
            yield (*(slice(at, at + 1) for at in outer), slice(start, stop), *within[cut + 1 :])
            done += (stop - start) * inner


def index_in(window: Window, position: int) -> Index:
    """The index in the tensor of a window's element, counted in row-major order."""
    inner = np.unravel_index(position, [axis.stop - axis.start for axis in window])
    return tuple(axis.start + int(at) for axis, at in zip(window, inner, strict=True))


def subscript(window: Window, shape: tuple[int, ...]) -> str:
    """As in NumPy: `[:, 3, 1984:2048]`."""

    def part(axis: slice, size: int) -> str:
        length = axis.stop - axis.start
        return ":" if length == size else str(axis.start) if length == 1 else f"{axis.start}:{axis.stop}"

    return f"[{', '.join(map(part, window, shape))}]"
