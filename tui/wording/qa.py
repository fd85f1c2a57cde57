"""What the QA screen and `benchtui qa` both say."""

from collections.abc import Mapping

from benchtui.checks.present import BAD, Present, totals
from benchtui.model import Run, Status, Tone, Verdict
from benchtui.tables import wording
from benchtui.tables.marks import MARKS, Cell
from benchtui.text import printable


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
    tones = {"newly failing": Tone.BAD, "fixed": Tone.GOOD}
    return [
        Cell(f"{count:,} {change}", tones.get(change, Tone.PLAIN))
        for change, count in changes.items()
        if count
    ]


def unfinished_line(run: Run) -> str:
    since = (
        f", last write {wording.age(run.last_write)} ago"
        if run.status is Status.INCOMPLETE and run.last_write
        else ""
    )
    return printable(f"{run.status}{since}: {run.name}")


def run_remarks(run: Run) -> list[str]:
    """What a run leaves unknown, and how much it covered."""
    return [printable(text) for text in (run.note, run.coverage) if text]
