"""Runs a command, and turns how it ends into an exit status."""

import gc
import importlib
import logging
import sys
from collections.abc import Sequence
from types import ModuleType

from benchtui.errors import UsageError
from benchtui.text import printable
from tui.cli.arguments import parse
from tui.output import tell


def main(argv: Sequence[str] | None = None) -> int:
    # Imports and commands make no cycles, and looking for them takes a fifth of the time. The app turns it on again.
    gc.disable()
    try:
        arguments = parse(sys.argv[1:] if argv is None else argv)
        _log_to(arguments.debug)
        status: int = _command(arguments.command).run(arguments)
    except UsageError as error:
        tell(f"benchtui: {printable(str(error))}")
        return 2
    except KeyboardInterrupt:
        return 130
    return int(status)


def _command(name: str) -> ModuleType:
    """Where PyYAML is installed, ryaml would import all of it, only to derive its errors from PyYAML's."""
    modules: dict[str, ModuleType | None] = vars(sys)["modules"]
    is_hidden = modules.setdefault("yaml", None) is None
    try:
        return importlib.import_module(f"tui.cli.commands.{name}")
    finally:
        if is_hidden:
            del modules["yaml"]


def _log_to(path: str | None) -> None:
    """Without a file, nothing is logged: on stderr it would spoil the screen."""
    try:
        handler = logging.FileHandler(path, errors="backslashreplace") if path else logging.NullHandler()
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from error
    logging.basicConfig(handlers=[handler], format="%(asctime)s %(name)s: %(message)s", force=True)
