"""Adapts a matrix of checks to what the table widget draws."""

import numpy as np
from rich.cells import cell_len

from benchtui.analysis.checks.matrix import Matrix, axis_text
from benchtui.marks import MARKS, Cell
from benchtui.model import Label, Tone
from benchtui.render.shortening import pad, shorten_name
from widgets.row_source import Heading, RowText

_WIDEST_LABEL = 28


class MatrixSheet:
    merged = keyed = False

    def __init__(self, matrix: Matrix) -> None:
        self.matrix = matrix
        self.row_ids = self.group_ids = np.array([hash(label) for label in matrix.downs], np.int64)
        self.starts = np.arange(len(matrix.downs) + 1)
        self.noted = np.zeros(len(matrix.downs), np.bool_)
        titles = [matrix.down.title, *map(axis_text, matrix.acrosses)]
        needs = {across: cell_len(axis_text(across)) for across in matrix.acrosses}
        for down, across in matrix.counts:
            if across in needs:
                needs[across] = max(needs[across], len(matrix.cell(down, across).text))
        first = max(map(cell_len, (titles[0], *map(axis_text, matrix.downs))))
        self._widths = [min(width, _WIDEST_LABEL) for width in (first, *needs.values())]
        self._across_by_key = {f"={across!r}": across for across in matrix.acrosses}
        keys = ["", *self._across_by_key]
        self.headings = [
            Heading(k, self._fit(t, w), not k) for k, t, w in zip(keys, titles, self._widths, strict=True)
        ]

    def first_key(self) -> str:
        """The column of the first row's first failure, or else of its first checks."""
        cells = {
            key: self.matrix.cell(self.matrix.downs[0], across) for key, across in self._across_by_key.items()
        }
        return min(cells, key=lambda key: (cells[key].tone != Tone.BAD, not cells[key].text))

    def cells_at(self, row: int, key: str | None) -> list[tuple[Label, Label]]:
        """One cell or, from the first column, all of a row."""
        acrosses = [self._across_by_key[key]] if key in self._across_by_key else self.matrix.acrosses
        return [(self.matrix.downs[row], across) for across in acrosses]

    def row(self, index: int, *, repeats: bool) -> RowText:
        down = self.matrix.downs[index]
        cells = [Cell(axis_text(down)), *(self.matrix.cell(down, across) for across in self.matrix.acrosses)]
        fitted = [
            (self._fit(text, width), tone) for (text, tone), width in zip(cells, self._widths, strict=True)
        ]
        return RowText(fitted, accent=MARKS["passed"])

    def repeated_keys(self, group: int) -> int:
        return 0

    def summary(self, group: int) -> RowText:
        return self.row(group, repeats=False)

    def key_note(self, group: int, width: int) -> str:
        return ""

    @staticmethod
    def _fit(text: str, width: int) -> str:
        return pad(shorten_name(text, width), width)
