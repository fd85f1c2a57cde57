"""The Change column: each row against the run before it, a pinned run, or the rows with a label's value."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from benchtui.catalog.frame import Frame, Ids, Indices
from benchtui.compare import identity
from benchtui.compare.evidence import History, Side
from benchtui.compare.verdicts import Comparisons, Outcome, Verdicts, judge, percent, reason
from benchtui.model import Column, Role, Run
from benchtui.tables import wording
from benchtui.tables.cells import value_text, with_unit
from benchtui.tables.export import finite
from benchtui.tables.matching import has_word, matching_rows
from benchtui.tables.query import QueryError, Term, Value, find_column
from benchtui.tables.view import key_hashes, newest_first
from benchtui.text import printable

CHANGE = Column("change", "Change", Role.INFO, importance=87)
PREVIOUS = "previous"


@dataclass(frozen=True)
class Baseline:
    """The previous run, unless a run or a label is pinned."""

    run: str | None = None
    label: tuple[str, str] | None = None
    title: str = "previous run"

    @classmethod
    def of_run(cls, run: Run) -> "Baseline":
        return cls(run=run.id, title=run.name)

    @classmethod
    def parse(cls, text: str, frames: Sequence[Frame], runs: Mapping[str, Run]) -> "Baseline":
        """`previous`, `LABEL:VALUE`, or a run's name, path or id."""
        if text == PREVIOUS:
            return cls()
        real = os.path.realpath(os.path.expanduser(text))
        named = [run for run in runs.values() if text in (run.id, run.name) or run.path == real]
        if len(named) > 1:
            raise QueryError(
                f"the baseline {text!r} fits {len(named)} runs; give one's id, such as {named[0].id}"
            )
        if named:
            return cls.of_run(named[0])
        name, colon, value = text.partition(":")
        pinned = cls(label=(name, value), title=text)
        if not (colon and any(len(pinned.rows_in(frame)) for frame in frames)):
            raise QueryError(f"the baseline {text!r} is no run, and no row has it as LABEL:VALUE")
        return pinned

    def rows_in(self, frame: Frame) -> Indices:
        if self.label is None:
            return frame.rows[has_word(frame, "run", frame.rows, (self.run or "",))]
        return matching_rows(frame, [Term((self.label[0],), "=", (Value(self.label[1]),))])


@dataclass(frozen=True, eq=False)
class Changes:
    frame: Frame
    """With the column `change`."""
    rows: Indices
    base_rows: Indices
    verdicts: Sequence[Verdicts]

    def explain(self, row_id: int, metric: str | None = None) -> str:
        """A sentence for each judged metric of a row, or for just this one."""
        said = []
        for at in np.flatnonzero(self.frame.ids[self.rows] == row_id)[:1].tolist():
            base = self.base_rows[at]
            when = wording.moment(self.frame.number("started", base) or 0)
            said += [] if metric else [printable(f"Against {self.frame.text('name', base)} ({when}):")]
            for found in (found for found in self.verdicts if metric in (None, found.column.name)):
                judgement, column = found.at(at), found.column
                if judgement.outcome not in (Outcome.ABSENT, Outcome.ADDED, Outcome.REMOVED):
                    was = f" from {with_unit(column, value_text(column, judgement.base))}" * (
                        judgement.base == judgement.base
                    )
                    change = f"{percent(judgement.base, judgement.new)}{was}"
                    said.append(
                        printable(f"{column.title} {change}: {judgement.outcome!s}. {reason(judgement)}")
                    )
        return "\n".join(said)

    def records(self, rows: Indices) -> list[dict[str, object] | None]:
        """For JSON: each row's baseline and verdicts."""
        place = dict(zip(self.rows.tolist(), range(len(self.rows)), strict=True))

        def record(at: int) -> dict[str, object]:
            judgements = {found.column.name: found.at(at) for found in self.verdicts}
            metrics = {
                name: {"ratio": finite(found.ratio), "p": finite(found.p), "verdict": str(found.outcome)}
                for name, found in judgements.items()
                if found.outcome is not Outcome.ABSENT
            }
            return {"run": self.frame.text("run", self.base_rows[at]), "metrics": metrics}

        return [record(place[row]) if row in place else None for row in rows.tolist()]


def find_changes(frame: Frame, baseline: Baseline, threshold: float | None = None) -> Changes:
    ordered = newest_first(frame, frame.rows)
    ordered = ordered[identity.has_figures(frame, ordered)]
    names = ["source", *identity.with_role(Role.IDENTITY, frame)]
    series = identity.series_keys(frame, ordered, names)
    by_series = np.argsort(series, kind="stable")
    ordered, series = ordered[by_series], series[by_series]
    bases = _bases(frame, ordered, series, names, baseline, np.argsort(by_series))
    compared = np.flatnonzero(bases >= 0)
    rows, base_rows, owners = ordered[compared], ordered[bases[compared]], np.arange(len(compared))
    runs = frame.codes("run", rows).astype(np.int64) << 32 | frame.codes("run", base_rows)
    comparisons = Comparisons(
        Side(frame, base_rows, owners, len(rows)),
        Side(frame, rows, owners, len(rows)),
        History.of(frame, ordered, series, bases[compared]),
        np.unique(runs, return_inverse=True)[1],
    )
    verdicts = judge([comparisons], threshold)[0] if len(rows) else []
    return Changes(_with_column(frame, rows, verdicts), rows, base_rows, verdicts)


def without_changes(frame: Frame) -> Frame:
    """The column, empty, so that filters can name it before the verdicts are in."""
    return _with_column(frame, frame.rows[:0], [])


def carried_over(frame: Frame, earlier: Frame) -> Frame:
    """The verdicts of an earlier frame on the rows that it had too, until new ones are in."""
    at = identity.look_up(frame.ids[frame.rows], earlier.ids[earlier.rows])
    rows, old = frame.rows[at >= 0], earlier.rows[at[at >= 0]]
    carried = without_changes(frame)
    for name in ("change.rank", "_worse"):
        carried = carried.with_numbers(name, rows, earlier.numbers(name, old))
    carried.arrays[CHANGE.name][rows] = earlier.codes(CHANGE.name, old)
    return replace(
        carried, vocabularies={**carried.vocabularies, CHANGE.name: earlier.vocabulary(CHANGE.name)}
    )


def _bases(
    frame: Frame, ordered: Indices, series: Ids, names: list[str], baseline: Baseline, by_age: Indices
) -> Indices:
    """For each of the ordered rows, the position of its base among them, or -1. `by_age` lists them newest first."""
    if baseline.run is None and baseline.label is None:
        return np.where(
            np.append(series[1:] == series[:-1], False)[: len(series)], np.arange(len(series)) + 1, -1
        )
    pinned = np.isin(ordered, baseline.rows_in(frame))
    column = find_column(frame.columns, baseline.label[0]) if baseline.label else None
    rest = [name for name in names if name != (column.name if column else "source")]
    candidates = by_age[pinned[by_age]]
    bases = np.full(len(ordered), -1)
    # The latest pinned row will do, but one from the same run is better.
    for scope in (rest, [*rest, "run"]):
        keys = key_hashes(frame, ordered, scope) + identity.occurrences(
            key_hashes(frame, ordered, (*names, "run"))
        )
        found = identity.look_up(keys, keys[candidates])
        bases = np.where(found >= 0, np.append(candidates, -1)[found], bases)
    return np.where(pinned, -1, bases)


def _with_column(frame: Frame, rows: Indices, verdicts: Sequence[Verdicts]) -> Frame:
    """Each row shows its main metric, unless another is worse, or is better while that one did not change."""
    texts: list[str | None] = [None] * len(rows)
    gains, chosen = np.full(len(rows), np.nan), np.full(len(rows), Outcome.ABSENT, np.intp)
    if verdicts:
        outcomes = np.array([found.outcome for found in verdicts])
        urgency = np.select(
            [outcomes == Outcome.WORSE, outcomes == Outcome.BETTER, ~np.isnan([v.gain for v in verdicts])],
            [0, 1, 2],
            3,
        )
        picks, main = urgency.argmin(axis=0), (urgency < 3).argmax(axis=0)
        for position, found in enumerate(verdicts):
            own = np.flatnonzero((picks == position) & (urgency[position] < 3))
            gains[own], chosen[own] = found.gain[own], found.outcome[own]
            columns = (array[own].tolist() for array in (found.base, found.new, found.outcome, main))
            for at, base, new, outcome, usual in zip(own.tolist(), *columns, strict=True):
                text = (
                    "same"
                    if outcome == Outcome.SAME
                    else f"{percent(base, new)} {Outcome(outcome)!s}".strip()
                )
                texts[at] = text if usual == position else f"{found.column.title} {text}"
    judged = [c for c in frame.columns.values() if c.role is Role.METRIC and c.better and c.importance >= 80]
    decisive = bool(np.isin(chosen, (Outcome.WORSE, Outcome.BETTER)).any())
    column = CHANGE if decisive else replace(CHANGE, importance=55)
    frame = frame.with_texts(column, rows, texts, after=judged[-1].name if judged else "")
    frame = frame.with_numbers("change.rank", rows, gains.clip(-1e300, 1e300))
    return frame.with_numbers("_worse", rows, np.where(chosen == Outcome.WORSE, 1, np.nan))
