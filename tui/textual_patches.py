"""Every change that benchtui makes to Textual's own modules. Textual has no setting for either."""

import codecs
import sys
from functools import partial
from types import ModuleType
from typing import Any

from textual import message_pump
from textual.timer import Timer


class _NeverSkippingTimer(Timer):
    """Textual skips a one-shot timer that is overdue. It is then lost, and an expired notice freezes the app."""

    def __init__(self, *arguments: Any, repeat: int | None = None, **options: Any) -> None:
        super().__init__(*arguments, repeat=repeat, skip=repeat != 0, **options)


def _lenient_decoder(encoding: str) -> object:
    """Textual's own ends the app on a byte that is not UTF-8, as from a Latin-1 keyboard."""
    return partial(codecs.getincrementaldecoder(encoding), errors="replace")


def patch_textual() -> None:
    _replace(message_pump, "Timer", Timer, _NeverSkippingTimer)
    if sys.platform != "win32":
        from textual.drivers import linux_driver

        _replace(linux_driver, "getincrementaldecoder", codecs.getincrementaldecoder, _lenient_decoder)


def _replace(module: ModuleType, name: str, expected: object, patched: object) -> None:
    if getattr(module, name, None) not in (expected, patched):
        raise RuntimeError(f"this version of Textual has changed {module.__name__}.{name}")
    setattr(module, name, patched)
