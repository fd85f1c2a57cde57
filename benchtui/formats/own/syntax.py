"""What every way of writing rows has in common."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Self

from benchtui.formats.parsing.delimited import TextRow, TextTable
from benchtui.model import Better, Run

LEAD = "label "
"""The words before the pairs of a line. No key has a space in it."""


class Syntax(ABC):
    """Turns lines into rows. What it remembers must be in plain attributes, lists, sets and dicts."""

    separator = ","
    """What divides the cells, which tells what a comma in a number can be."""

    def __init__(self) -> None:
        self.sheet = TextTable()
        """The headings that come first, and what could not be read. Rows are handed on, and not kept here."""
        self.units: dict[str, str] = {}
        self.directions: dict[str, Better] = {}
        self.notes: dict[int, str] = {}
        """By the position of a row."""

    @abstractmethod
    def rows(self, lines: Sequence[str], first_number: int) -> Iterable[TextRow]:
        """Takes whole lines, without their ends."""

    def last_rows(self, tail: str, number: int) -> Iterable[TextRow]:
        """What is left if the file ends here. `tail` is a last line without an end, or empty."""
        return self.rows([tail], number)

    def conclude(self, run: Run) -> None:  # noqa: B027
        """Adds what the lines say about the run itself."""

    def fork(self) -> Self:
        """A copy to end the file on, while the original waits for more."""
        twin = copy.copy(self)
        for name, value in vars(self).items():
            if isinstance(value, list | set | dict):
                setattr(twin, name, value.copy())
        twin.sheet = TextTable([*self.sheet.headings], bad_lines=dict(self.sheet.bad_lines))
        return twin
