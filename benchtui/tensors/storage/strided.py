"""Windows of an array in a file, in any order of axes, with few reads and little memory."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from benchtui.tensors.storage.handles import Window
from benchtui.tensors.storage.number_types import Array, NumberType
from benchtui.tensors.storage.sources import ReadInto, Source

Shape = tuple[int, ...]

_BUFFER_BYTES = 4 * 1024 * 1024
_GAP_BYTES = 16 * 1024
"""Reading through a gap up to this size costs less than another system call."""


def row_major_strides(shape: Sequence[int]) -> Shape:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


class CodedValues(ABC):
    """Elements are moved about as they are stored, and decoded last."""

    def __init__(self, number: NumberType, shape: Shape) -> None:
        self.number = number
        self.shape = shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.number.dtype

    @property
    def code_table(self) -> Array | None:
        return self.number.code_table

    def read(self, window: Window) -> Array:
        return self.number.decode(self.read_stored(window))

    def read_codes(self, window: Window) -> Array:
        stored = self.read_stored(window)
        return self.number.decode(stored) if self.code_table is None else self.number.codes(stored)

    def read_stored(self, window: Window) -> Array:
        spans = [range(length)[part] for length, part in zip(self.shape, window, strict=True)]
        out = np.empty([len(span) for span in spans], self.number.stored)
        if out.size:
            self.fill(out, [span.start for span in spans])
        return out

    @abstractmethod
    def fill(self, out: Array, corner: Sequence[int]) -> None:
        """Reads the box that starts at `corner` into `out`, which may be any view but an empty one."""


class Strided(CodedValues):
    def __init__(
        self, source: Source, offset: int, number: NumberType, shape: Shape, strides: Shape | None = None
    ) -> None:
        """`offset` is in bytes, and `strides` are in elements."""
        super().__init__(number, shape)
        self._source = source
        self._offset = offset
        self._strides = strides or row_major_strides(shape)

    def fill(self, out: Array, corner: Sequence[int]) -> None:
        first = sum(index * stride for index, stride in zip(corner, self._strides, strict=True))
        strides = [stride for stride, length in zip(self._strides, out.shape, strict=True) if length > 1]
        file_order = sorted(range(len(strides)), key=lambda axis: -strides[axis])
        with self._source.opened() as read_into:
            gatherer = _Gatherer(read_into, self._offset, self.number)
            gatherer.gather(out.squeeze().transpose(file_order), first, tuple(sorted(strides, reverse=True)))


class _Gatherer:
    def __init__(self, read_into: ReadInto, offset: int, number: NumberType) -> None:
        self._read_into = read_into
        self._offset = offset
        self._number = number
        self._width = number.stored.itemsize
        self._buffer_elements = _BUFFER_BYTES // self._width

    def gather(self, out: Array, first: int, strides: Shape) -> None:
        """The axes of `out` come in order of falling stride."""
        if out.flags.c_contiguous and strides == row_major_strides(out.shape):
            self._read_runs(out.reshape(1, -1), range(first, first + 1))
            return
        outer, run = self._split(out.shape, strides)
        if outer == 0:
            out[...] = self._read_boxes(range(first, first + 1), run, out.shape, strides)[0]
        elif outer > 1:
            for index in range(len(out)):
                self.gather(out[index], first + index * strides[0], strides[1:])
        elif self._is_worth_reading_through(strides[0] - run):
            step = (self._buffer_elements - run) // strides[0] + 1
            for index in range(0, len(out), step):
                self.gather(out[index : index + step], first + index * strides[0], strides)
        else:
            starts = range(first, first + len(out) * strides[0], strides[0])
            step = self._buffer_elements // run
            for index in range(0, len(out), step):
                batch = slice(index, index + step)
                out[batch] = self._read_boxes(starts[batch], run, out.shape[1:], strides[1:])

    def _split(self, shape: Shape, strides: Shape) -> tuple[int, int]:
        """How many outer axes to walk, and how many elements one read takes to cover the inner ones."""
        run = 1
        for axis in reversed(range(len(shape))):
            longer = run + (shape[axis] - 1) * strides[axis]
            skips_too_much = longer > run and not self._is_worth_reading_through(strides[axis] - run)
            if longer > self._buffer_elements or skips_too_much:
                return axis + 1, run
            run = longer
        return 0, run

    def _is_worth_reading_through(self, gap: int) -> bool:
        return gap * self._width <= _GAP_BYTES

    def _read_boxes(self, starts: range, run: int, shape: Shape, strides: Shape) -> Array:
        runs = np.empty((len(starts), run), self._number.stored)
        self._read_runs(runs, starts)
        steps = [stride * self._width for stride in (run, *strides)]
        return np.ndarray((len(starts), *shape), runs.dtype, runs, strides=steps)

    def _read_runs(self, runs: Array, starts: range) -> None:
        number, read_into, offset, width = self._number, self._read_into, self._offset, self._width
        if number.bits >= 8:
            buffer, length = runs.reshape(-1).view(np.uint8).data, runs.shape[1] * width
            for place, start in zip(range(0, len(buffer), length), starts, strict=True):
                read_into(offset + start * width, buffer[place : place + length])
            return
        for row, start in zip(runs, starts, strict=True):
            byte, skipped = divmod(start, 8 // number.bits)
            packed = np.empty(number.bytes_for(skipped + len(row)), np.uint8)
            read_into(offset + byte, packed.data)
            row[:] = number.unpack(packed)[skipped : skipped + len(row)]
