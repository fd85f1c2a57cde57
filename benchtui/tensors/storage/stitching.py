"""Slices of one tensor, read as the whole."""

from collections.abc import Sequence

from benchtui.tensors.storage.number_types import Array
from benchtui.tensors.storage.strided import CodedValues, Shape


def stitched_shape(shapes: Sequence[Shape], axis: int) -> Shape | None:
    """None unless the slices agree in every other axis."""
    before, after = shapes[0][:axis], shapes[0][axis + 1 :]
    if not all(
        axis < len(shape) and (shape[:axis], shape[axis + 1 :]) == (before, after) for shape in shapes
    ):
        return None
    return (*before, sum(shape[axis] for shape in shapes), *after)


class Stitched(CodedValues):
    def __init__(self, slices: Sequence[CodedValues], axis: int, shape: Shape) -> None:
        super().__init__(slices[0].number, shape)
        self._slices = slices
        self._axis = axis

    def fill(self, out: Array, corner: Sequence[int]) -> None:
        axis, wanted, start = self._axis, corner[self._axis], 0
        for piece in self._slices:
            low, high = max(start, wanted), min(start + piece.shape[axis], wanted + out.shape[axis])
            if low < high:
                target = out[(*[slice(None)] * axis, slice(low - wanted, high - wanted))]
                piece.fill(target, (*corner[:axis], low - start, *corner[axis + 1 :]))
            start += piece.shape[axis]
