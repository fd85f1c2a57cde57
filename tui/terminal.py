"""What the user's terminal can do."""

import codecs
import os
import sys
from functools import partial


def has_only_ascii() -> bool:
    """Whether the locale is set, and not to UTF-8."""
    # In the C locale Python turns its UTF-8 mode on and overwrites LC_CTYPE, which then says nothing.
    names = ("LC_ALL", "LANG") if sys.flags.utf8_mode else ("LC_ALL", "LC_CTYPE", "LANG")
    locale = next(filter(None, map(os.environ.get, names)), "UTF-8")
    return "utf8" not in locale.lower().replace("-", "")


def forgive_bad_input() -> None:
    """Textual ends the app on a byte that is not UTF-8, as from a Latin-1 keyboard, and has no setting for it."""
    if sys.platform != "win32":
        from textual.drivers import linux_driver

        def lenient(encoding: str) -> object:
            return partial(codecs.getincrementaldecoder(encoding), errors="replace")

        vars(linux_driver)["getincrementaldecoder"] = lenient


def has_hung_up() -> bool:
    """A terminal that has gone is no terminal any more, even where the signal for it is ignored."""
    return not os.isatty(0)
