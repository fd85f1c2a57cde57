"""Runs for formats that keep a whole run in one file."""

import os

from benchtui.formats.base import File
from benchtui.model import Run, Status, Verdict
from benchtui.path_names import is_generic
from benchtui.text import joined, plural

UNCLOSED = "the file ends before the run does"


def new_run(format_name: str, file: File, sequence: int = 0) -> Run:
    """A finished run that is the whole file, or one of several in it."""
    number = f"#{sequence + 1}" if sequence else ""
    run_id, name = file.path + file.run_suffix + number, run_name(file) + number
    written = file.stamp.mtime
    return Run(
        run_id, format_name, name, file.path, None, Status.FINISHED, last_write=written, sequence=sequence
    )


def run_name(file: File) -> str:
    """A file with a generic name is called by the nearest folder with a distinctive one."""
    if not is_generic(file.name):
        return file.name
    extension = os.path.splitext(file.name)[1]
    if any(name != file.name and name.endswith(extension) and is_generic(name) for name in file.folder.files):
        return file.name  # Their folder would not tell them apart.
    folders = reversed(file.folder.path.split(os.sep)[1:])
    return next((name for name in folders if name in ("pytest", "ctest") or not is_generic(name)), file.name)


def note_failures(run: Run, noun: str) -> None:
    """Notes how many checks failed. The run itself fails only if all of them did."""
    if failed := sum(check.verdict is Verdict.FAILED for check in run.checks):
        run.note = f"{failed:,} of {plural(len(run.checks), noun)} failed"
        if failed == len(run.checks):
            run.status = Status.FAILED


def mark_unclosed(run: Run) -> None:
    run.status, run.may_continue = Status.INCOMPLETE, True
    run.note = joined("; ", run.note, UNCLOSED)
