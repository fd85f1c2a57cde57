"""A widget that shows whatever lines a function draws for its size."""

from collections.abc import Callable, Sequence

from textual.content import Content
from textual.widget import Widget

from widgets.tones import Toned, content

Lines = Sequence[Sequence[Toned]]

_EIGHTHS = " ▁▂▃▄▅▆▇█"


class Canvas(Widget):
    DEFAULT_CSS = "Canvas { height: 1fr; padding: 0 1; text-wrap: nowrap; text-overflow: clip; }"

    def __init__(self, draw: Callable[[int, int], Lines], *, can_focus: bool = False) -> None:
        super().__init__()
        self.can_focus = can_focus
        self._draw = draw
        self._lines: Lines = ()

    def redraw(self) -> None:
        lines = self._draw(self.size.width, self.size.height) if self.size.area else ()
        if lines != self._lines:
            self._lines = lines
            self.refresh()

    def on_resize(self) -> None:
        self.redraw()

    def render(self) -> Content:
        return Content("\n").join(map(content, self._lines))


def columns(heights: Sequence[float], rows: int) -> list[str]:
    """Bars for heights from 0 to 1, top line first. No height above 0 is rounded away."""
    eighths = [max(round(height * rows * 8), height > 0) for height in heights]
    return ["".join(_EIGHTHS[max(min(e - 8 * row, 8), 0)] for e in eighths) for row in reversed(range(rows))]
