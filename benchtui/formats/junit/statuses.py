"""How a test run has ended."""

from benchtui.model import Run, Status, Verdict
from benchtui.text import joined, plural

BAD = (Verdict.FAILED, Verdict.CRASHED)


def summarise(run: Run) -> None:
    if bad := sum(check.verdict in BAD for check in run.checks):
        run.status, run.note = Status.FAILED, f"{bad:,} of {plural(len(run.checks), 'test')} failed"
    elif not run.checks:
        run.note = "no test was run"
    decided = [check for check in run.checks if check.verdict is not Verdict.SKIPPED]
    if decided and all(check.is_nameless for check in decided):
        # It never got to its tests, so it neither shows which they are nor speaks for them.
        run.has_unnamed_checks = run.is_selection = True


def mark_failed(run: Run, why: str, path: str) -> None:
    """The runner itself failed, whatever its tests did."""
    run.status, run.failed_in, run.may_continue = Status.FAILED, path, False
    run.note = joined("; ", why, run.note)


def mark_stopped(run: Run, why: str) -> None:
    run.status, run.note = Status.INCOMPLETE, joined("; ", why, run.note)
