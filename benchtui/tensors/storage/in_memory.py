"""Values that are small enough to hold whole."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchtui.tensors.storage.handles import TensorError, Window


@dataclass(frozen=True, slots=True, eq=False)
class InMemory:
    array: NDArray[Any]

    @property
    def shape(self) -> tuple[int, ...]:
        return self.array.shape

    @property
    def dtype(self) -> Any:
        return self.array.dtype

    @property
    def code_table(self) -> None:
        return None

    def read(self, window: Window) -> NDArray[Any]:
        return np.array(self.array[window])

    def read_codes(self, window: Window) -> NDArray[Any]:
        raise TensorError("these values have no codes")
