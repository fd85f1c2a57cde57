"""What the QA screen and `benchtui qa` both say."""

from collections.abc import Mapping

import numpy as np

from benchtui.analysis.checks.past import BAD
from benchtui.analysis.checks.present import TRANSITION_TONES, Present, totals
from benchtui.frames.frame import Indices
from benchtui.marks import MARKS, Cell
from benchtui.model import Run, Status, Tone, Verdict
from benchtui.render import wording
from benchtui.text import plural, printable


def totals_line(counts: Mapping[str, int]) -> list[Cell]:
    """Passed and failed are always there; the other verdicts when there are any."""
    shown = [(v, count) for v, count in counts.items() if count or v in (Verdict.PASSED, Verdict.FAILED)]
    return [
        Cell(f"{MARKS[v].text} {count:,} {v}", MARKS[v].tone if count else Tone.DIM) for v, count in shown
    ]


def badge(present: Present) -> Cell:
    counts = totals(present.checks, present.checks.rows)
    if failed := sum(counts[verdict] for verdict in BAD):
        return Cell(f"{failed:,} failed", Tone.BAD)
    if present.unfinished:
        return Cell(f"{len(present.unfinished):,} unfinished", Tone.WARN)
    return Cell(f"{counts['passed']:,} passed" if counts["passed"] else "", Tone.GOOD)


def changes_line(changes: Mapping[str, int]) -> list[Cell]:
    return [
        Cell(f"{n:,} {change}", TRANSITION_TONES.get(change, Tone.PLAIN))
        for change, n in changes.items()
        if n
    ]


def extent(present: Present, rows: Indices) -> str:
    """How many checks and runs there are, and the age of the newest."""
    runs = [*present.checks.runs_of(rows), *present.unfinished]
    newest = max((max(run.when or 0, (run.started or 0) + (run.seconds or 0)) for run in runs), default=0)
    text = f"{plural(len(rows), 'check')} in {plural(len({run.id for run in runs}), 'run')}"
    if newest:
        text += f", {'the newest ' if len(runs) > 1 else ''}{wording.age(newest)} old"
    return text


def withdrawn_line(present: Present, rows: Indices) -> str:
    if not (count := int(np.isin(present.withdrawn, rows).sum())):
        return ""
    return f"{plural(count, 'failure')} withdrawn by a pass in another folder; --all-runs counts every run"


def unfinished_line(run: Run) -> str:
    if run.status is Status.INCOMPLETE and run.last_write:
        return printable(f"{run.status}, last write {wording.age(run.last_write)} ago: {run.name}")
    return printable(f"{run.status}: {run.name}")


def run_remarks(run: Run) -> list[str]:
    """What a run leaves unknown, and how much it covered."""
    return [printable(text) for text in (run.note, run.coverage) if text]
