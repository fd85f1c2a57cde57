"""Values that are small enough to hold whole."""

import numpy as np

from benchtui.tensors.storage.number_types import Array
from benchtui.tensors.storage.views import TensorView


class InMemory(TensorView):
    def __init__(self, array: Array) -> None:
        super().__init__(array.shape, array.dtype, lambda window: np.array(array[window]))
