"""Results as columns, for a file with too many rows to make an object of each."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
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


def cell_hashes(key: Key, bits: NDArray[np.int64]) -> NDArray[np.int64]:
    """Zero for zero, so that their sum over a row does not depend on the columns that it leaves blank."""
    hashes = bits.view(np.uint64)
    hashes = (hashes ^ hashes >> np.uint64(32)) * np.uint64(hash(repr(key)) % 2**64 | 1)
    return (hashes ^ hashes >> np.uint64(29)).view(np.int64)


def occurrences(keys: NDArray[np.int64]) -> NDArray[np.intp]:
    """How many equal keys come before each."""
    order = np.argsort(keys, kind="stable")
    counted = np.empty(len(keys), np.intp)
    counted[order] = np.arange(len(keys)) - keys[order].searchsorted(keys[order])
    return counted
