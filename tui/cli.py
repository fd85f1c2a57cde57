"""Runs a command, and turns how it ends into an exit status."""

import importlib
import logging
import os
import sys
from collections.abc import Sequence

from benchtui.errors import UsageError
from tui.arguments import parse


def main(argv: Sequence[str] | None = None) -> int:
    try:
        arguments = parse(sys.argv[1:] if argv is None else argv)
        _log_to(arguments.debug)
        status: int = importlib.import_module(f"tui.commands.{arguments.command}").run(arguments)
        sys.stdout.flush()
    except UsageError as error:
        from benchtui.text import printable

        print(f"benchtui: {printable(str(error))}", file=sys.stderr)
        return 2
    except BrokenPipeError:
        # The reader has had enough, as `head` does. Python flushes once more at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except KeyboardInterrupt:
        return 130
    return status


def _log_to(path: str | None) -> None:
    """Without a file, nothing is logged: on stderr it would spoil the screen."""
    try:
        handler = logging.FileHandler(path, errors="backslashreplace") if path else logging.NullHandler()
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from error
    logging.basicConfig(handlers=[handler], format="%(asctime)s %(name)s: %(message)s", force=True)
