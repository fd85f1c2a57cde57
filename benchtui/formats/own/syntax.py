"""The base class of the row parsers: CSV, Markdown, JSON, `key=value` and patterns."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Self

from benchtui.formats.parsing.delimited import TextRow, TextTable
from benchtui.model import Better, Run

LEAD = "label "
"""The heading for the words before a line's pairs. Its space keeps it apart from any real key."""


class Syntax(ABC):
    """Turns lines into rows. For `fork` to copy it, state must be in plain attributes, lists, sets and dicts."""

    separator = ","
    """The cell separator, which decides what a comma in a number can mean."""

    def __init__(self) -> None:
        self.sheet = TextTable()
        """The headings that come first, and what could not be read. Rows are handed on, and not kept here."""
        self.units: dict[str, str] = {}
        self.directions: dict[str, Better] = {}
        self.notes: dict[int, str] = {}
        """By the position of a row."""

    @abstractmethod
    def rows(self, lines: Sequence[str], first_number: int) -> Iterable[TextRow]:
        """Takes complete lines, without line endings."""

    def last_rows(self, tail: str, number: int) -> Iterable[TextRow]:
        """The remaining rows if the file ends here. `tail` is an unterminated last line, or empty."""
        return self.rows([tail], number)

    def conclude(self, run: Run) -> None:  # noqa: B027
        """Adds what the lines say about the run itself."""

    def fork(self) -> Self:
        """A copy on which to call `last_rows`, so that the original can still take more lines."""
        clone = copy.copy(self)
        for name, value in vars(self).items():
            if isinstance(value, list | set | dict):
                setattr(clone, name, value.copy())
        clone.sheet = TextTable([*self.sheet.headings], bad_lines=dict(self.sheet.bad_lines))
        return clone
