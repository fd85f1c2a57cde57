"""Work that reads files, away from the UI thread."""

import threading
from collections.abc import Callable
from typing import TypeVar

from textual.message_pump import MessagePump

T = TypeVar("T")


def in_background(owner: MessagePump, work: Callable[[], T], done: Callable[[T | Exception], object]) -> None:
    """`done` runs on the UI thread. Unlike a Textual worker, a read that hangs does not hold up quitting."""

    def run() -> None:
        outcome: T | Exception
        try:
            outcome = work()
        except Exception as error:
            outcome = error
        try:
            owner.call_later(done, outcome)
        except RuntimeError:
            return  # The app has ended.

    threading.Thread(target=run, daemon=True).start()
