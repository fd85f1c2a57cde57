"""What the printing commands share: reading once, and speaking on stdout and stderr."""

import gc
import io
import sys
from collections.abc import Iterable, Sequence

from benchtui.catalog.catalog import Snapshot
from benchtui.catalog.once import read_once
from benchtui.formats.base import Format
from benchtui.model import Problem
from benchtui.text import printable, printable_lines
from benchtui.watch.roots import Root
from tui.errors import UsageError


def read(roots: Sequence[Root], formats: Sequence[Format], *, checks: bool) -> tuple[Snapshot, list[str]]:
    gc.disable()  # A command ends soon and makes no cycles, and looking for them takes a fifth of its time.
    try:
        return read_once(roots, formats, checks=checks)
    except OSError as error:
        raise UsageError(f"cannot read {error.filename}: {error.strerror}") from error


def show(text: str) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    sys.stdout.write(text)


def tell(message: str) -> None:
    print(printable_lines(message), file=sys.stderr)


def tell_problems(problems: Iterable[Problem]) -> None:
    for problem in problems:
        tell(printable(f"benchtui: {problem.path}: {problem.reason}"))
