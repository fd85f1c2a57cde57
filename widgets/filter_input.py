"""The line on which a filter or a search is typed."""

import asyncio
from collections.abc import Callable
from typing import Any, ClassVar
from weakref import WeakKeyDictionary

from textual.app import App
from textual.binding import Binding, BindingType
from textual.suggester import Suggester
from textual.widgets import Input

_HISTORY: WeakKeyDictionary[App[Any], list[str]] = WeakKeyDictionary()
"""What was entered on any such line of an app, oldest first."""


class _Completer(Suggester):
    def __init__(self, complete: Callable[[str], str | None]) -> None:
        super().__init__(use_cache=False, case_sensitive=True)
        self._complete = complete

    async def get_suggestion(self, value: str) -> str | None:
        return self._complete(value)


class FilterInput(Input):
    """Focus moves in and out within one key press, so keys that arrive in a burst reach the right widget."""

    DEFAULT_CSS = "FilterInput { display: none; padding: 0 1; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "finish(True)", priority=True),
        Binding("up", "recall(-1)"),
        Binding("down", "recall(1)"),
        Binding("tab", "complete"),
        Binding("escape", "finish(False)", priority=True),
    ]

    def __init__(
        self,
        placeholder: str,
        finished: Callable[[str | None], bool],
        complete: Callable[[str], str | None] = lambda text: None,
    ) -> None:
        """`finished` gets the text, or None on Esc, and says whether typing may end."""
        super().__init__(
            placeholder=placeholder, compact=True, select_on_focus=False, suggester=_Completer(complete)
        )
        self._complete = complete
        self._recalled: list[str] = []
        self._place = 0
        self.cursor_blink = False  # A blink is a repaint.
        self._finished = finished

    def begin(self, text: str) -> None:
        self.display = True
        self._recalled = [*(earlier for earlier in _HISTORY.get(self.app, ()) if earlier != text), text]
        self._place = len(self._recalled) - 1
        self._show(text)
        self.screen.set_focus(self)

    def action_recall(self, step: int) -> None:
        self._recalled[self._place] = self.value
        self._place = max(min(self._place + step, len(self._recalled) - 1), 0)
        self._show(self._recalled[self._place])

    def action_complete(self) -> None:
        self._show(self._complete(self.value) or self.value)

    def _show(self, text: str) -> None:
        self.value, self.cursor_position = text, len(text)

    async def action_finish(self, accepted: bool) -> None:
        # Characters typed just before may still wait in this widget's queue.
        typed = asyncio.Event()
        self.call_later(typed.set)
        await typed.wait()
        if self._finished(self.value if accepted else None):
            self.display = False
            if accepted and self.value.strip():
                earlier = (text for text in _HISTORY.get(self.app, ()) if text != self.value)
                _HISTORY[self.app] = [*earlier, self.value]
