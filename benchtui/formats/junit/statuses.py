"""How a test run has ended."""

from benchtui.model import Run, Status, Verdict
from benchtui.text import joined, plural

BAD = (Verdict.FAILED, Verdict.CRASHED)


def summarise(run: Run) -> None:
    if bad := sum(check.verdict in BAD for check in run.checks):
        run.status, run.note = Status.FAILED, f"{bad:,} of {plural(len(run.checks), 'test')} failed"
    elif not run.checks:
        run.note = "no test was run"


def mark_stopped(run: Run, why: str) -> None:
    run.status, run.note = Status.INCOMPLETE, joined("; ", why, run.note)
