"""Passes all that is drawn through a function, as for terminals that have only ASCII."""

from collections.abc import Callable

from rich.segment import Segment
from textual.color import Color
from textual.filter import LineFilter


class TextFilter(LineFilter):
    def __init__(self, convert: Callable[[str], str]) -> None:
        """`convert` must keep the width of a text."""
        super().__init__()
        self._convert = convert

    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [Segment(self._convert(text), style, control) for text, style, control in segments]
