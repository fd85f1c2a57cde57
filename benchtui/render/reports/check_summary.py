"""What the QA screen and `benchtui qa` both say."""

from collections.abc import Mapping

from benchtui.analysis.checks.present import TRANSITION_TONES, Present
from benchtui.analysis.gate import Gate, Owed
from benchtui.frames.frame import Indices
from benchtui.marks import MARKS, Cell
from benchtui.model import Run, Tone, Verdict
from benchtui.render import wording
from benchtui.render.reports import gates
from benchtui.text import plural, printable


def totals_line(counts: Mapping[str, int], gate: Gate) -> list[Cell]:
    """Passed and failed are always there; the other verdicts when there are any."""
    shown = [(v, count) for v, count in counts.items() if count or v in (Verdict.PASSED, Verdict.FAILED)]
    return [
        Cell(f"{MARKS[v].text} {count:,} {v}", MARKS[v].tone if count else Tone.DIM) for v, count in shown
    ] + gates.counts(gate)


def badge(gate: Gate) -> Cell:
    if failed := sum(entry.kind is not Owed.UNFINISHED for entry in gate.bad):
        return Cell(f"{failed:,} failed", Tone.BAD)
    if gate.bad:
        return Cell(f"{len(gate.bad):,} unfinished", Tone.WARN)
    if still_open := [
        entry for entry in gates.named_open(gate) if gate.has_evidence or entry.kind is not Owed.FILE
    ]:
        return Cell(f"{len(still_open):,} open", Tone.WARN)
    return Cell(f"{gate.fine:,} passed" if gate.fine else "", Tone.GOOD)


def changes_line(changes: Mapping[str, int]) -> list[Cell]:
    return [
        Cell(f"{n:,} {change}", TRANSITION_TONES.get(change, Tone.PLAIN))
        for change, n in changes.items()
        if n
    ]


def extent(present: Present, rows: Indices) -> str:
    """How many checks and runs there are, and the age of the newest."""
    others = present.succession.troubles if len(present.checks) else present.succession.latest
    runs = [*present.checks.runs_of(rows), *others]
    newest = max((max(run.when or 0, (run.started or 0) + (run.seconds or 0)) for run in runs), default=0)
    text = f"{plural(len(rows), 'check')} in {plural(len({run.id for run in runs}), 'run')}"
    if newest:
        text += f", {'the newest ' if len(runs) > 1 else ''}{wording.age(newest)} old"
    if present.snapshot.ignored:
        text += f"; {plural(present.snapshot.ignored, 'run')} ignored"
    return text


def run_remarks(run: Run) -> list[str]:
    """What a run leaves unknown, and how much it covered."""
    return [printable(text) for text in (run.note, run.coverage) if text]
