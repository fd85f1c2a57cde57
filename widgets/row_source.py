"""What `MergedTable` draws. It asks only for the rows that are on screen."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from widgets.tones import Toned


class Heading(NamedTuple):
    key: str
    text: str
    """Padded to the column's width, as every cell is."""
    frozen: bool
    """Frozen columns come first, and stay while the others scroll. In a merged table they are the key."""


class RowText(NamedTuple):
    cells: Sequence[Toned]
    flag: Toned = (" ", "")
    remark: Toned | None = None
    """Drawn in place of the cells from `remark_from` on."""
    remark_from: int = 0
    is_fresh: bool = False
    accent: Toned | None = None
    """A mark, and the tone that any cell has from that mark on."""


class RowSource(Protocol):
    headings: list[Heading]
    merged: bool
    keyed: bool
    """Its groups are named by their frozen columns. Otherwise they only gather like rows, and start folded."""
    row_ids: NDArray[np.int64]
    """In the order shown. A row keeps its id from one source to the next, as a group does."""
    group_ids: NDArray[np.int64]
    starts: NDArray[np.intp]
    """Each group's first row, and then the number of rows."""
    noted: NDArray[np.bool_]
    """Which groups have a note under their key."""

    def row(self, index: int, *, repeats: bool) -> RowText:
        """With `repeats`, the row above is in view, and what is the same in both may be left out."""

    def summary(self, group: int) -> RowText: ...

    def repeated_keys(self, group: int) -> int:
        """How many of its first keys need no repeating, if the group before it is in view."""

    def key_note(self, group: int, width: int) -> str: ...
