"""What each row is compared with: the run before it, a pinned run, or the rows with a label's value."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from benchtui.catalog.frame import Frame, Ids, Indices
from benchtui.compare import identity
from benchtui.compare.evidence import HISTORY_RUNS, History, Side
from benchtui.compare.verdicts import Comparisons
from benchtui.model import Role, Run
from benchtui.tables.matching import matching_rows
from benchtui.tables.query import QueryError, Term, Value, find_column
from benchtui.tables.view import key_hashes, newest_first

PREVIOUS = "previous"
_MIXER = np.int64(1_000_000_007)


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
            return frame.where("run", (self.run or "",))
        return matching_rows(frame, [Term((self.label[0],), "=", (Value(self.label[1]),))])


class Lineage:
    """The rows that have a base, each with its base, and with its family: the pair of runs that they are from."""

    def __init__(self, frame: Frame, baseline: Baseline) -> None:
        self.frame = frame
        ordered = newest_first(frame, frame.rows)
        ordered = ordered[identity.has_figures(frame, ordered)]
        names = ["source", *identity.with_role(Role.IDENTITY, frame)]
        series = identity.series_keys(frame, ordered, names)
        by_series = np.argsort(series, kind="stable")
        self._ordered, self._series = ordered[by_series], series[by_series]
        bases = _bases(frame, self._ordered, self._series, names, baseline, by_series)
        self._bases = bases[bases >= 0]
        self.rows, self.base_rows = self._ordered[bases >= 0], self._ordered[self._bases]
        runs = frame.codes("run", self.rows).astype(np.int64) << 32 | frame.codes("run", self.base_rows)
        self.families: Indices = np.unique(runs, return_inverse=True)[1]

    def comparisons(self, chosen: Indices) -> Comparisons:
        owners = np.arange(len(chosen))
        return Comparisons(
            Side(self.frame, self.base_rows[chosen], owners, len(chosen)),
            Side(self.frame, self.rows[chosen], owners, len(chosen)),
            History.of(self.frame, self._ordered, self._series, self._bases[chosen]),
            np.unique(self.families[chosen], return_inverse=True)[1],
        )

    def signatures(self) -> Ids:
        """Each changes with anything that its verdict rests on: the row, its history, and its family's."""
        digests = self.frame.arrays.get("_digest", self.frame.ids)
        own = digests[self.rows]
        last = len(self._ordered) - 1
        for back in range(HISTORY_RUNS):
            at = np.minimum(self._bases + back, last)
            own = own * _MIXER + digests[self._ordered[at]] * (self._series[at] == self._series[self._bases])
        whole = np.zeros(len(own), np.int64)
        np.add.at(whole, self.families, own)
        return np.asarray(own * _MIXER + whole[self.families])


def _bases(
    frame: Frame, ordered: Indices, series: Ids, names: list[str], baseline: Baseline, ages: Indices
) -> Indices:
    """For each of the ordered rows, the position of its base among them, or -1. `ages` ranks them newest first."""
    if baseline.run is None and baseline.label is None:
        return np.where(
            np.append(series[1:] == series[:-1], False)[: len(series)], np.arange(len(series)) + 1, -1
        )
    pinned = np.isin(ordered, baseline.rows_in(frame))
    column = find_column(frame.columns, baseline.label[0]) if baseline.label else None
    rest = [name for name in names if name != (column.name if column else "source")]
    candidates = np.flatnonzero(pinned)[np.argsort(ages[pinned])]
    bases = np.full(len(ordered), -1)
    # The latest pinned row will do, but one from the same run is better.
    for scope in (rest, [*rest, "run"]):
        keys = key_hashes(frame, ordered, scope) + identity.occurrences(
            key_hashes(frame, ordered, (*names, "run"))
        )
        found = identity.look_up(keys, keys[candidates])
        bases = np.where(found >= 0, np.append(candidates, -1)[found], bases)
    return np.where(pinned, -1, bases)
