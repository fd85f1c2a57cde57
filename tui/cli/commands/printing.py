"""What the printing commands share: reading once, and speaking on stdout and stderr."""

import gc
import shutil
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from benchtui.catalog.catalog import Snapshot
from benchtui.catalog.once import read_once
from benchtui.errors import UsageError
from benchtui.exit_status import ExitStatus
from benchtui.formats.base import Format
from benchtui.model import Problem
from benchtui.query.view import View
from benchtui.render import wording
from benchtui.render.ascii import to_ascii
from benchtui.render.printing import as_markdown, as_text, escape_markdown
from benchtui.tensors.storage.windows import Progress
from benchtui.text import printable
from benchtui.watch.roots import Root
from tui.output import tell, write
from tui.terminal import has_only_ascii


def read(roots: Sequence[Root], formats: Sequence[Format]) -> tuple[Snapshot, list[str]]:
    try:
        found = read_once(roots, formats)
    except OSError as error:
        raise UsageError(f"cannot read {error.filename}: {error.strerror}") from error
    gc.freeze()  # Python collects once more as it exits, even so.
    return found


def show(text: str, kind: str, status: ExitStatus = ExitStatus.FINE) -> ExitStatus:
    """Gives the status to end with. A reader that has had enough changes none; a full disk spoils only a 0."""
    # Only a table is for the eye alone, so only a table may lose characters.
    failure = write(sys.stdout, to_ascii(text) if kind == "table" and has_only_ascii() else text)
    if failure is None or isinstance(failure, BrokenPipeError):
        return status
    tell(f"benchtui: cannot write the output: {failure.strerror}")
    return status or ExitStatus.NO_ANSWER


def tell_gaps(gaps: Iterable[str], *, partial: bool) -> None:
    for gap in gaps:
        tell(printable(f"benchtui: {gap}{'' if partial else '; --partial judges what there is'}"))


def tell_transfer(count: int) -> None:
    if count:
        tell(f"benchtui: this moves up to {wording.size(count)} over ssh")


def tell_problems(problems: Iterable[Problem]) -> None:
    for problem in problems:
        tell(printable(f"benchtui: {problem.path}: {problem.reason}"))


@contextmanager
def progress_line(verb: str) -> Iterator[Progress]:
    """Says on stderr how far long work has come: in place on a terminal, else now and then."""
    in_place = sys.stderr.isatty()
    first = due = time.monotonic() + (1 if in_place else 5)

    def progress(share: float) -> None:
        nonlocal due
        if time.monotonic() >= due:
            tell(f"{verb} {share:.0%}", end="\r" if in_place else "\n")
            due = time.monotonic() + (0.2 if in_place else 5)

    yield progress
    if in_place and due != first:
        tell(" " * (len(verb) + 5), end="\r")


def terminal_width() -> int | None:
    """None unless the output goes to a terminal, since a file or a pipe has room for all."""
    return max(shutil.get_terminal_size().columns, 20) if sys.stdout and sys.stdout.isatty() else None


def summed_up(lines: Sequence[str], tables: Sequence[tuple[str, View]], kind: str) -> str:
    """Some lines, then the tables that have rows, as text or as Markdown. A table may have no title."""
    is_markdown = kind == "markdown"
    blocks = ["".join(f"- {escape_markdown(line)}\n" if is_markdown else f"{line}\n" for line in lines)]
    for title, view in tables:
        if len(view.rows):
            blocks += [
                f"{'## ' * is_markdown}{title}\n" if title else "",
                as_markdown(view) if is_markdown else as_text(view, room=terminal_width()),
            ]
    return "\n".join(filter(None, blocks))
