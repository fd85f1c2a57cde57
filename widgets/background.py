"""Work that reads files, away from the UI thread."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from textual.message_pump import MessagePump

T = TypeVar("T")
_LONGEST_REST_SECONDS = 3.0
AFTER_FRAME_SECONDS = 0.15
"""Work that started at once would compete for the GIL with the frame that is being drawn."""


def in_background(owner: MessagePump, work: Callable[[], T], done: Callable[[T | Exception], object]) -> None:
    """`done` runs on the UI thread. Unlike a Textual worker, a read that hangs does not hold up quitting."""

    def run() -> None:
        outcome: T | Exception
        try:
            outcome = work()
        except Exception as error:
            if not isinstance(error, _CancelledError):
                logging.getLogger(__name__).exception("background work failed")
            outcome = error
        with suppress(RuntimeError):  # The app has ended.
            owner.call_later(done, outcome)

    threading.Thread(target=run, daemon=True).start()


class _CancelledError(Exception):
    pass


class Job:
    """One piece of long work at a time: starting another cancels the one before."""

    def __init__(self, owner: MessagePump) -> None:
        self.progress: float | None = None
        """The share that is done, or None when there is no work."""
        self._owner = owner
        self._number = 0

    def start(
        self, work: Callable[[Callable[[float], None]], T], done: Callable[[T | Exception], object]
    ) -> None:
        """`work` gets a progress callback, which raises once the job is cancelled."""
        self._number += 1
        number, self.progress = self._number, 0.0

        def report(share: float) -> None:
            if number != self._number:
                raise _CancelledError
            self.progress = share

        def finish(outcome: T | Exception) -> None:
            if number == self._number:
                self.progress = None
                done(outcome)

        in_background(self._owner, lambda: work(report), finish)

    def cancel(self) -> None:
        self._number += 1
        self.progress = None


class Latest:
    """Work that cannot be cancelled, one piece at a time. Of the requests meanwhile, only the last is run."""

    def __init__(self, owner: MessagePump, delay: float = 0) -> None:
        self._owner = owner
        self._delay = delay
        self._next: Callable[[], None] | None = None
        self._is_busy = False
        self._question: object = None

    def forget(self) -> None:
        self._question = None

    def ask(self, question: object, work: Callable[[], T], done: Callable[[T | Exception], object]) -> None:
        """`question` is the cache key: all that the answer depends on. If it equals the last, nothing is done."""
        if question == self._question:
            return
        self._question = question

        def start() -> None:
            started = time.monotonic()

            def finish(outcome: T | Exception) -> None:
                done(outcome)
                # However often it is asked, it works for a quarter of the time at most.
                self._start_in(max(self._delay, min(3 * (time.monotonic() - started), _LONGEST_REST_SECONDS)))

            in_background(self._owner, work, finish)

        self._next = start
        if not self._is_busy:
            self._is_busy = True
            self._start_in(self._delay)

    def _start_in(self, seconds: float) -> None:
        self._owner.set_timer(max(seconds, 0.001), self._start_next)

    def _start_next(self) -> None:
        start, self._next = self._next, None
        self._is_busy = start is not None
        if start is not None:
            start()
