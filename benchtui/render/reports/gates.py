"""A gate's answer in words and in JSON, the same for `qa`, `compare`, `diff` and their screens."""

from collections.abc import Iterable

from benchtui.analysis.gate import Gate, GateEntry, Owed
from benchtui.marks import Cell
from benchtui.model import Tone
from benchtui.render.shortening import cut_end
from benchtui.text import joined, plural

MOST_LINES = 20
_LONGEST_LINE = 240
_IN_TABLES = (Owed.CHECK, Owed.RESULT, Owed.TENSOR)
"""Bad entries of these kinds are rows of the answer's own table."""


def said(entry: GateEntry) -> str:
    return f"{entry.what}: {entry.why}"


def counts(gate: Gate) -> list[Cell]:
    """What the table's totals leave out."""
    runs, steps = (sum(entry.kind is kind for entry in gate.bad) for kind in (Owed.RUN, Owed.STEP))
    cells = (
        (runs, Cell(f"{plural(runs, 'run')} bad", Tone.BAD)),
        (steps, Cell(f"{plural(steps, 'step')} for the worse", Tone.BAD)),
        (len(named_open(gate)), Cell(f"{len(named_open(gate)):,} open", Tone.WARN)),
        (len(gate.accepted), Cell(f"{len(gate.accepted):,} accepted", Tone.DIM)),
    )
    return [cell for count, cell in cells if count]


def named_open(gate: Gate) -> list[GateEntry]:
    return [entry for entry in gate.open if entry.kind is not Owed.EVIDENCE]


def alarms(gate: Gate) -> list[Cell]:
    """The bad entries that no table shows, then the open ones."""
    bad = [Cell(f"Bad: {said(entry)}", Tone.BAD) for entry in gate.bad if entry.kind not in _IN_TABLES]
    return [*bad, *(Cell(f"Open: {said(entry)}", Tone.WARN) for entry in named_open(gate))]


def gate_lines(gate: Gate) -> list[str]:
    accepted = (joined("; ", said(entry), ruling.why) for entry, ruling in gate.accepted)
    return [
        *listed("Bad", (said(entry) for entry in gate.bad if entry.kind not in _IN_TABLES)),
        *listed("Open", map(said, named_open(gate))),
        *listed("Accepted", accepted),
    ]


def listed(title: str, texts: Iterable[str]) -> list[str]:
    texts = [*texts]
    lines = [f"{title}: {cut_end(text, _LONGEST_LINE)}" for text in texts[:MOST_LINES]]
    return [*lines, f"{title}: and {len(texts) - MOST_LINES:,} more"] if len(texts) > MOST_LINES else lines


def gate_document(gate: Gate) -> dict[str, object]:
    return {
        "bad": [{"what": entry.what, "why": entry.why} for entry in gate.bad],
        "open": [{"what": entry.what, "why": entry.why} for entry in gate.open],
        "accepted": [{"what": e.what, "why": e.why, "reason": ruling.why} for e, ruling in gate.accepted],
    }


def gate_notes(gate: Gate, *, partial: bool) -> list[str]:
    """For stderr, so that a job's log says why the status is 2."""
    if gate.bad or not (entries := [entry for entry in named_open(gate) if entry.kind is not Owed.FILE]):
        return []
    more = f", and {len(entries) - 1:,} more" if len(entries) > 1 else ""
    return [
        f"benchtui: open: {said(entries[0])}{more}{'' if partial else '; --partial judges what there is'}"
    ]
