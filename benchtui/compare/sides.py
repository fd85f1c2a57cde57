"""Two runs, folders or machines, paired on identity."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from benchtui.catalog.catalog import Snapshot
from benchtui.catalog.frame import Frame, Ids, Indices, Mask
from benchtui.compare import identity
from benchtui.compare.evidence import History, Side
from benchtui.compare.verdicts import Comparisons, Judgement, Outcome, Why, judge
from benchtui.model import Column, Label, Role, Run
from benchtui.tables.view import key_hashes, newest_first


class Selection(NamedTuple):
    """One side: some runs of a snapshot."""

    snapshot: Snapshot
    runs: Sequence[Run]

    def of(self, frame: Frame) -> Frame:
        return frame.only(frame.where("run", {run.id for run in self.runs}))

    def result_frames(self) -> list[Frame]:
        return [frame for frame in map(self.of, self.snapshot.results.values()) if len(frame)]

    @property
    def latest(self) -> Run | None:
        return max(self.runs, key=lambda run: run.recency, default=None)


class Change(NamedTuple):
    table: str
    labels: Mapping[str, Label]
    column: Column
    judgement: Judgement
    gain: float
    is_part: bool = False
    """A share of another change, such as one layer's, which the totals leave out."""


@dataclass(frozen=True, eq=False)
class Paired:
    """The comparisons of one table."""

    name: str
    comparisons: Comparisons
    base_heads: Indices
    new_heads: Indices
    """Each comparison's latest row on a side, or -1 where the side has none."""
    labels: list[dict[str, Label]]

    @property
    def on_both_sides(self) -> Mask:
        return (self.base_heads >= 0) & (self.new_heads >= 0)

    @property
    def base(self) -> Frame:
        return self.comparisons.base.frame

    @property
    def new(self) -> Frame:
        return self.comparisons.new.frame


class _Keyed(NamedTuple):
    """One side's rows, newest first, and what each is paired on."""

    frame: Frame
    rows: Indices
    keys: Ids


def pair_tables(base: Selection, new: Selection) -> list[Paired]:
    """Tables of different formats never pair. One that a side lacks is all added or all removed."""
    unpaired = base.result_frames()
    single_runs = len(base.runs) == len(new.runs) == 1
    paired = []
    for frame in new.result_frames():
        partner = _partner(frame, unpaired)
        unpaired = [other for other in unpaired if other is not partner]
        paired.append(pair_frames(partner, frame, single_runs=single_runs))
    return [*paired, *(pair_frames(frame, _emptied(frame)) for frame in unpaired)]


def pair_frames(base: Frame, new: Frame, *, single_runs: bool = False) -> Paired:
    identities = identity.with_role(Role.IDENTITY, base, new)
    loose = _named_after_files(base, new) if single_runs else set()
    names = [name for name in identities if name not in loose]
    before, after = (_keyed(frame, names, in_order=new.table.repeats_differ) for frame in (base, new))
    after = _without_old_rows(after, before)
    # In the order of the new side, then of what only the base has.
    distinct, first = np.unique(np.concatenate((after.keys, before.keys)), return_index=True)
    distinct = distinct[np.argsort(first)]
    (base_side, base_heads), (new_side, new_heads) = _pooled(before, distinct), _pooled(after, distinct)
    history = _history(base, before.rows, identity.look_up(before.keys, distinct), len(distinct))
    comparisons = Comparisons(base_side, new_side, history, np.zeros(len(distinct), np.intp))
    shown = [name for name in {**new.columns, **base.columns} if name in identities]
    labels = _labels(base, base_heads, shown) | _labels(new, new_heads, shown)
    return Paired(
        new.table.name, comparisons, base_heads, new_heads, [labels[at] for at in range(len(distinct))]
    )


def changes_of(tables: Sequence[Paired], threshold: float | None) -> list[Change]:
    changes = []
    for table, verdicts in zip(
        tables, judge([table.comparisons for table in tables], threshold), strict=True
    ):
        now_fails = _has_failed(table.new, table.new_heads) & ~_has_failed(table.base, table.base_heads)
        for found in verdicts:
            gains = found.gain
            for at in np.flatnonzero(found.outcome != Outcome.ABSENT).tolist():
                judgement, gain = found.at(at), float(gains[at])
                if now_fails[at] and math.isfinite(judgement.base):
                    judgement = judgement._replace(
                        outcome=Outcome.WORSE, new=math.nan, p=math.nan, why=Why.FAILS
                    )
                    gain = -math.inf
                changes.append(Change(table.name, table.labels[at], found.column, judgement, gain))
    return changes


def _emptied(frame: Frame) -> Frame:
    return frame.only(frame.rows[:0])


def _partner(frame: Frame, others: Sequence[Frame]) -> Frame:
    """The table of the same name and labels, or else the only one of that name."""
    namesakes = [other for other in others if other.table.name == frame.table.name]
    for other in namesakes:
        if identity.with_role(Role.IDENTITY, other) == identity.with_role(Role.IDENTITY, frame):
            return other
    return namesakes[0] if len(namesakes) == 1 else _emptied(frame)


def _keyed(frame: Frame, names: Sequence[str], *, in_order: bool) -> _Keyed:
    rows = newest_first(frame, frame.rows)
    return _Keyed(frame, rows, (identity.series_keys if in_order else key_hashes)(frame, rows, names))


def _without_old_rows(new: _Keyed, base: _Keyed) -> _Keyed:
    """Today's copy of a cache holds yesterday's runs too, and those are no evidence of what is new."""
    measured = ["name", "started", *identity.with_role(Role.METRIC, base.frame, new.frame)]
    is_old = np.isin(
        key_hashes(new.frame, new.rows, measured) + new.keys,
        key_hashes(base.frame, base.rows, measured) + base.keys,
    )
    keep = ~is_old | ~np.isin(new.keys, new.keys[~is_old])
    return _Keyed(new.frame, new.rows[keep], new.keys[keep])


def _pooled(side: _Keyed, distinct: Ids) -> tuple[Side, Indices]:
    """Each key's repeats, and its latest row. Repeats pool only where they ran as the latest did."""
    frame, rows, keys = side
    owners, heads = identity.look_up(keys, distinct), np.append(rows, -1)[identity.look_up(distinct, keys)]
    environment = identity.with_role(Role.ENVIRONMENT, frame)
    alike = key_hashes(frame, rows, environment) == key_hashes(frame, heads[owners], environment)
    pooled = np.flatnonzero(alike)[np.argsort(owners[alike], kind="stable")]
    return Side(frame, rows[pooled], owners[pooled], len(distinct)), heads


def _labels(frame: Frame, heads: Indices, names: Sequence[str]) -> dict[int, dict[str, Label]]:
    """By comparison, for those that this side has."""
    present = np.flatnonzero(heads >= 0)
    columns = [frame.values(name, heads[present]) for name in names]
    return {
        at: {name: label for name, label in zip(names, labels, strict=True) if label is not None}
        for at, *labels in zip(present.tolist(), *columns, strict=True)
    }


def _has_failed(frame: Frame, heads: Indices) -> Mask:
    failed = np.zeros(len(heads), np.bool_)
    failed[heads >= 0] = identity.has_failed(frame, heads[heads >= 0])
    return failed


def _named_after_files(*frames: Frame) -> set[str]:
    names = set()
    for frame in frames:
        for column in frame.columns.values():
            if column.stands_in_for is not None and frame.filled(column.name, frame.rows).any():
                names |= {column.name, *column.stands_in_for}
    return names


def _history(frame: Frame, newest: Indices, owners: Indices, size: int) -> History:
    by_owner = np.argsort(owners, kind="stable")
    # A last row that stands for no row gives the comparisons that have no base a place to start.
    rows, series = np.append(newest[by_owner], -1), np.append(owners[by_owner], -1)
    return History.of(frame, rows, series, identity.look_up(np.arange(size), series[:-1]) % len(rows))
