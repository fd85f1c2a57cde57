"""The line on which a filter or a search is typed."""

import asyncio
from collections.abc import Callable
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.widgets import Input


class FilterInput(Input):
    """Focus moves in and out within one key press, so keys that arrive in a burst reach the right widget."""

    DEFAULT_CSS = "FilterInput { display: none; padding: 0 1; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter,down", "finish(True)", priority=True),
        Binding("escape", "finish(False)", priority=True),
    ]

    def __init__(self, placeholder: str, finished: Callable[[str | None], bool]) -> None:
        """`finished` gets the text, or None on Esc, and says whether typing may end."""
        super().__init__(placeholder=placeholder, compact=True, select_on_focus=False)
        self.cursor_blink = False  # A blink is a repaint.
        self._finished = finished

    def begin(self, text: str) -> None:
        self.display = True
        self.value, self.cursor_position = text, len(text)
        self.screen.set_focus(self)

    async def action_finish(self, accepted: bool) -> None:
        # Characters typed just before may still wait in this widget's queue.
        typed = asyncio.Event()
        self.call_later(typed.set)
        await typed.wait()
        if self._finished(self.value if accepted else None):
            self.display = False
