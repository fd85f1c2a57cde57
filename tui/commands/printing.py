"""What the printing commands share: reading once, and speaking on stdout and stderr."""

import gc
import io
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate

from benchtui.catalog.catalog import Snapshot
from benchtui.catalog.once import read_once
from benchtui.formats.base import Format
from benchtui.model import Problem
from benchtui.tables.ascii import to_ascii
from benchtui.text import printable, printable_lines
from benchtui.watch.roots import Root
from tui.errors import UsageError
from tui.terminal import has_only_ascii


def read(roots: Sequence[Root], formats: Sequence[Format]) -> tuple[Snapshot, list[str]]:
    gc.disable()  # A command ends soon and makes no cycles, and looking for them takes a fifth of its time.
    try:
        found = read_once(roots, formats)
    except OSError as error:
        raise UsageError(f"cannot read {error.filename}: {error.strerror}") from error
    gc.freeze()  # Python collects once more as it exits, even so.
    return found


def show(text: str, kind: str) -> None:
    """Only a table is for the eye alone, so only a table may lose characters."""
    if kind == "table" and has_only_ascii():
        text = to_ascii(text)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    sys.stdout.write(text)


def tell(message: str) -> None:
    print(printable_lines(message), file=sys.stderr)


def tell_problems(problems: Iterable[Problem]) -> None:
    for problem in problems:
        tell(printable(f"benchtui: {problem.path}: {problem.reason}"))


class ProgressLine:
    """Says on stderr how far long work has come: in place on a terminal, else now and then."""

    def __init__(self, verb: str, weights: Sequence[int]) -> None:
        self._verb = verb
        self._starts = [0, *accumulate(weights)]
        self._in_place = sys.stderr.isatty()
        self._pause = 0.2 if self._in_place else 5.0
        self._due = time.monotonic() + max(self._pause, 1)
        self._was_shown = False

    def __enter__(self) -> "ProgressLine":
        return self

    def __exit__(self, *_: object) -> None:
        if self._was_shown and self._in_place:
            print("\r" + " " * (len(self._verb) + 5), end="\r", file=sys.stderr)

    def part(self, position: int) -> Callable[[float], None]:
        def progress(share: float) -> None:
            if time.monotonic() >= self._due:
                start, stop = self._starts[position : position + 2]
                done = (start + share * (stop - start)) / self._starts[-1]
                print(
                    f"{self._verb} {done:.0%}",
                    end="\r" if self._in_place else "\n",
                    file=sys.stderr,
                    flush=True,
                )
                self._due, self._was_shown = time.monotonic() + self._pause, True

        progress(0)
        return progress
