"""Runs for formats that keep a whole run in one file."""

import os

from benchtui.formats.base import File
from benchtui.model import Run, Status, Verdict
from benchtui.text import joined, plural

UNCLOSED = "the file ends before the run does"


def new_run(format_name: str, file: File, sequence: int = 0) -> Run:
    """A finished run that is the whole file, or one of several in it."""
    run_id = f"{file.path}#{sequence + 1}" if sequence else file.path
    name = os.path.basename(run_id)
    written = file.stamp.mtime
    return Run(
        run_id, format_name, name, file.path, None, Status.FINISHED, last_write=written, sequence=sequence
    )


def note_failures(run: Run, noun: str) -> None:
    """Notes how many checks failed. The run itself fails only if all of them did."""
    if failed := sum(check.verdict is Verdict.FAILED for check in run.checks):
        run.note = f"{failed:,} of {plural(len(run.checks), noun)} failed"
        if failed == len(run.checks):
            run.status = Status.FAILED


def mark_unclosed(run: Run) -> None:
    run.status, run.may_continue = Status.INCOMPLETE, True
    run.note = joined("; ", run.note, UNCLOSED)
