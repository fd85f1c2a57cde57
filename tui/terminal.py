"""What the user's terminal can do."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress

if sys.platform != "win32":
    import termios

_PATIENCE_SECONDS = 5
"""How long a slow link may take to accept the last of the screen."""


def has_only_ascii() -> bool:
    """Whether the locale is set, and not to UTF-8."""
    # In the C locale Python turns its UTF-8 mode on and overwrites LC_CTYPE, which then says nothing.
    names = ("LC_ALL", "LANG") if sys.flags.utf8_mode else ("LC_ALL", "LC_CTYPE", "LANG")
    locale = next(filter(None, map(os.environ.get, names)), "UTF-8")
    return "utf8" not in locale.lower().replace("-", "")


class ShutdownGuard:
    """Makes sure that the process exits once it is asked to, or has lost its terminal.

    Textual blocks on its output, forever if the terminal has gone, so this cannot be left to its event loop.
    """

    def __init__(self, clean_up: Callable[[], object]) -> None:
        """`clean_up` runs before a forced exit."""
        self.ask_app: Callable[[], object] = lambda: None
        self._clean_up = clean_up
        self._was_asked = threading.Event()
        self._modes = None if sys.platform == "win32" else termios.tcgetattr(0)
        for name in ("SIGTERM", "SIGHUP"):
            if hasattr(signal, name):
                signal.signal(getattr(signal, name), lambda *_: self._was_asked.set())
        threading.Thread(target=self._watch, name="ending", daemon=True).start()

    def begin(self) -> None:
        self._was_asked.set()

    def _watch(self) -> None:
        # `isatty` turns false after a hangup, even where SIGHUP is ignored.
        while not self._was_asked.wait(1) and os.isatty(0):
            pass
        self.ask_app()
        time.sleep(_PATIENCE_SECONDS if os.isatty(0) else 1)
        with suppress(Exception):
            self._clean_up()
            if self._modes:
                termios.tcsetattr(0, termios.TCSANOW, self._modes)
        os._exit(0)
