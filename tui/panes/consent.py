"""Asks for confirmation before a large transfer from another machine."""

from collections.abc import Callable
from typing import Any

from textual.app import App

from benchtui.render import wording
from widgets.dialogs import Confirm


class Consent:
    """Once it is given, it holds for the screen that asked."""

    def __init__(self) -> None:
        self.is_given = False

    def ask(
        self,
        app: App[Any],
        count: int,
        go: Callable[[], object],
        refused: Callable[[], object] = lambda: None,
    ) -> None:
        """`count` is 0 for a transfer too small to ask about."""

        def answered(is_yes: bool | None) -> None:
            self.is_given = bool(is_yes)
            (go if is_yes else refused)()

        if count and not self.is_given:
            question = f"This moves up to {wording.size(count)} over ssh. Go on?"
            app.push_screen(Confirm("Large transfer", question), answered)
        else:
            go()
