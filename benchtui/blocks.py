"""Results as columns, for a file with too many rows to make an object of each."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchtui.fields import Key
from benchtui.model import Table

_MIXER = np.uint64(0x9E3779B97F4A7C15)


class Coded(NamedTuple):
    """A column of text: each row is a position in `words`. A word may be listed twice; an empty one is blank."""

    words: Sequence[str]
    codes: NDArray[np.int32]


Values = NDArray[np.float64] | Coded


@dataclass(frozen=True, slots=True, eq=False)
class Block:
    table: Table
    size: int
    values: Mapping[Key, Values]
    """By column, aspect or field. NaN is blank."""
    home: Table
    """Blocks with the same home are rows of one table, which has the columns of them all."""


def row_hashes(columns: Iterable[Values], size: int, seed: int = 0) -> NDArray[np.int64]:
    """Equal for the rows that are equal in these columns."""
    hashes = np.full(size, seed, np.int64).view(np.uint64)
    for values in columns:
        if isinstance(values, Coded):
            hashes ^= np.fromiter(map(hash, values.words), np.int64).view(np.uint64)[values.codes]
        else:
            hashes ^= values.view(np.uint64)
        # Whole numbers differ only in their high bits, which a product alone would push out.
        hashes ^= hashes >> np.uint64(32)
        hashes *= _MIXER
        hashes ^= hashes >> np.uint64(29)
    return hashes.view(np.int64)


def sparse_row_hashes(columns: Mapping[Key, NDArray[np.int64]]) -> NDArray[np.int64]:
    """As `row_hashes`, but the order of the columns does not count, and nor does a cell that is zero."""
    hashes = np.array([*columns.values()]).view(np.uint64)
    hashes ^= hashes >> np.uint64(32)
    hashes *= np.array([[_odd_factor(key)] for key in columns]).view(np.uint64)
    hashes ^= hashes >> np.uint64(29)
    return np.asarray(hashes.sum(axis=0)).view(np.int64)


@lru_cache(maxsize=4096)
def _odd_factor(key: Key) -> int:
    # A field's own hash is a small number, which would mix nothing.
    return hash(repr(key)) | 1


def occurrences(keys: NDArray[np.int64]) -> NDArray[np.intp]:
    """How many equal keys come before each."""
    order = np.argsort(keys, kind="stable")
    counted = np.empty(len(keys), np.intp)
    counted[order] = np.arange(len(keys)) - keys[order].searchsorted(keys[order])
    return counted
