"""The result of listing an array file of any kind."""

from typing import NamedTuple

from benchtui.formats.base import UnreadableError
from benchtui.tensors.storage.handles import Tensor

MAX_ARRAYS = 50_000


class Contents(NamedTuple):
    arrays: list[tuple[str, Tensor]]
    """With their keys, in the order of the file. The key of a lone array is empty."""
    problem: str | None = None

    @property
    def first(self) -> Tensor:
        _, tensor = self.arrays[0]
        return tensor


def unreadable_array(path: str, why: str) -> Tensor:
    return Tensor(slot="", role="", dtype="", shape=(), path=path, note=why, incomplete=True)


def lone_array(tensor: Tensor) -> Contents:
    return Contents([("", tensor)], tensor.note if tensor.incomplete else None)


def check_array_count(count: int) -> None:
    if count > MAX_ARRAYS:
        raise UnreadableError(f"it lists {count:,} arrays, and the limit is {MAX_ARRAYS:,}")


def first_problem(arrays: list[tuple[str, Tensor]]) -> str | None:
    notes = (f"{key}: {tensor.note}" if key else tensor.note for key, tensor in arrays if tensor.incomplete)
    return next(notes, None)
