"""Mends the timers that fire once, which Textual lets skip a tick that is overdue, as it does repeating ones."""

from typing import Any

from textual import message_pump
from textual.timer import Timer


class _Timer(Timer):
    def __init__(self, *arguments: Any, repeat: int | None = None, **options: Any) -> None:
        super().__init__(*arguments, repeat=repeat, skip=repeat != 0, **options)


def fire_overdue_timers() -> None:
    """Else a timer is lost if another thread holds it up, and a notice that expires as it appears freezes the app."""
    vars(message_pump)["Timer"] = _Timer
