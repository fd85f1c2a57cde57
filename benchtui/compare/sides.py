"""Two runs, folders or machines, paired on identity."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from benchtui.catalog.catalog import Snapshot
from benchtui.catalog.frame import Frame, Indices
from benchtui.compare import identity
from benchtui.compare.evidence import History, Side
from benchtui.compare.verdicts import Comparisons, Judgement, Outcome, Why, judge
from benchtui.model import LIST_SEPARATOR, Column, Label, Role, Run
from benchtui.tables.matching import has_word
from benchtui.tables.view import key_hashes, newest_first


class Selection(NamedTuple):
    """One side: some runs of a snapshot."""

    snapshot: Snapshot
    runs: Sequence[Run]

    def of(self, frame: Frame) -> Frame:
        ids = {run.id for run in self.runs}
        return replace(frame, rows=frame.rows[has_word(frame, "run", frame.rows, ids)])

    @property
    def latest(self) -> Run | None:
        return max(self.runs, key=lambda run: (run.when or 0, run.sequence, run.id), default=None)


class Change(NamedTuple):
    table: str
    labels: Mapping[str, Label]
    column: Column
    judgement: Judgement
    gain: float
    is_part: bool = False
    """A share of another change, such as one layer's, which the totals leave out."""


@dataclass
class Paired:
    """The comparisons of one table. `heads` are each one's latest rows, -1 where a side has none."""

    name: str
    names: list[str]
    comparisons: Comparisons
    heads: tuple[Indices, Indices]
    labels: list[dict[str, Label]] = field(default_factory=list)


def pair_tables(base: Selection, new: Selection) -> list[Paired]:
    """Tables of different formats never pair. One that a side lacks is all added or all removed."""
    sides = [
        [frame for frame in map(side.of, side.snapshot.results.values()) if len(frame)]
        for side in (base, new)
    ]
    single_runs = len(base.runs) == len(new.runs) == 1
    paired = []
    for frame in sides[1]:
        namesakes = [other for other in sides[0] if other.table.name == frame.table.name]
        own = identity.with_role(Role.IDENTITY, frame)
        alike = [other for other in namesakes if identity.with_role(Role.IDENTITY, other) == own]
        partner = (
            alike or (namesakes if len(namesakes) == 1 else []) or [replace(frame, rows=frame.rows[:0])]
        )[0]
        sides[0] = [other for other in sides[0] if other is not partner]
        paired.append(pair_frames(partner, frame, single_runs=single_runs))
    return [*paired, *(pair_frames(frame, replace(frame, rows=frame.rows[:0])) for frame in sides[0])]


def pair_frames(base: Frame, new: Frame, *, single_runs: bool = False) -> Paired:
    shown = [
        name
        for name in {**new.columns, **base.columns}
        if name in identity.with_role(Role.IDENTITY, base, new)
    ]
    loose = _named_after_files(base, new) if single_runs else set()
    names = [name for name in sorted(shown) if name not in loose]
    ordered = [newest_first(frame, frame.rows) for frame in (base, new)]
    key_of = identity.series_keys if new.table.repeats_differ else key_hashes
    keys = [key_of(frame, rows, names) for frame, rows in zip((base, new), ordered, strict=True)]
    # Today's copy of a cache holds yesterday's runs too, and those are no evidence of what is new.
    measured = ["name", "started", *identity.with_role(Role.METRIC, base, new)]
    is_old = np.isin(
        key_hashes(new, ordered[1], measured) + keys[1], key_hashes(base, ordered[0], measured) + keys[0]
    )
    keep = ~is_old | ~np.isin(keys[1], keys[1][~is_old])
    ordered[1], keys[1] = ordered[1][keep], keys[1][keep]
    # In the order of the new side, then of what only the base has.
    distinct, first = np.unique(np.concatenate(keys[::-1]), return_index=True)
    distinct = distinct[np.argsort(first)]
    sides, heads = [], []
    for frame, rows, own in zip((base, new), ordered, keys, strict=True):
        owners, head = identity.look_up(own, distinct), np.append(rows, -1)[identity.look_up(distinct, own)]
        # Repeats pool only where they ran as the latest did.
        environment = identity.with_role(Role.ENVIRONMENT, frame)
        alike = key_hashes(frame, rows, environment) == key_hashes(frame, head[owners], environment)
        pooled = np.flatnonzero(alike)[np.argsort(owners[alike], kind="stable")]
        sides.append(Side(frame, rows[pooled], owners[pooled], len(distinct)))
        heads.append(head)
    history = _history(base, ordered[0], identity.look_up(keys[0], distinct), len(distinct))
    comparisons = Comparisons(sides[0], sides[1], history, np.zeros(len(distinct), np.intp))
    paired = Paired(new.table.name, shown, comparisons, (heads[0], heads[1]))
    columns = [
        [frame.values(name, head[head >= 0]) for name in shown]
        for frame, head in zip((base, new), heads, strict=True)
    ]
    paired.labels = [{} for _ in distinct]
    for head, values in zip(heads, columns, strict=True):
        for at, *labels in zip(np.flatnonzero(head >= 0).tolist(), *values, strict=True):
            paired.labels[at] = {
                name: label for name, label in zip(shown, labels, strict=True) if label is not None
            }
    return paired


def changes_of(tables: Sequence[Paired], threshold: float | None) -> list[Change]:
    changes = []
    for table, verdicts in zip(
        tables, judge([table.comparisons for table in tables], threshold), strict=True
    ):
        failed = np.zeros((2, len(table.labels)), np.bool_)
        for own, side, head in zip(
            failed, (table.comparisons.base, table.comparisons.new), table.heads, strict=True
        ):
            own[head >= 0] = identity.has_failed(side.frame, head[head >= 0])
        fails = failed[1] & ~failed[0]
        for found in verdicts:
            gains = found.gain
            for at in np.flatnonzero(found.outcome != Outcome.ABSENT).tolist():
                judgement, gain = found.at(at), float(gains[at])
                if fails[at] and math.isfinite(judgement.base):
                    judgement, gain = (
                        judgement._replace(outcome=Outcome.WORSE, new=math.nan, p=math.nan, why=Why.FAILS),
                        -math.inf,
                    )
                changes.append(Change(table.name, table.labels[at], found.column, judgement, gain))
    return changes


def environment_differences(
    base: Selection, new: Selection, tables: Sequence[Paired]
) -> dict[str, tuple[str, str]]:
    """By name: what the base had, and what the new side has."""
    facts: list[dict[str, dict[str, None]]] = [{}, {}]

    def add(side: int, name: str, value: Label) -> None:
        for item_name, item in _items(name, str(value)) if value is not None else ():
            facts[side].setdefault(item_name, {})[item] = None

    for table in tables:
        both = (table.heads[0] >= 0) & (table.heads[1] >= 0)
        for side, frame in enumerate((table.comparisons.base.frame, table.comparisons.new.frame)):
            for name in identity.with_role(Role.ENVIRONMENT, frame, without=("source",)):
                for value in dict.fromkeys(frame.values(name, table.heads[side][both])):
                    add(side, name, value)
    for side, run in enumerate((base.latest, new.latest)):
        for name, value in run.context.items() if run else ():
            add(side, name, value)
    names = dict.fromkeys((*facts[0], *facts[1]))
    values = {name: [", ".join(sorted(side.get(name, ()))) for side in facts] for name in names}
    return {name: (before, after) for name, (before, after) in values.items() if before != after}


def warnings_of(tables: Sequence[Paired]) -> Iterator[str]:
    """Where equal inputs must give equal outputs, and did not."""
    for table in tables:
        base, new = table.comparisons.base.frame, table.comparisons.new.frame
        for column in (column for column in new.columns.values() if column.determined_by):
            for old, row in zip(*table.heads, strict=True):
                given, before, after = (
                    new.text(column.determined_by, row),
                    base.text(column.name, old),
                    new.text(column.name, row),
                )
                same_input = min(old, row) >= 0 and given and given == base.text(column.determined_by, old)
                if same_input and before and after and before != after:
                    yield f"The same input ({given}) gives another {column.title}: {before}, and now {after}."


def _named_after_files(*frames: Frame) -> set[str]:
    marked = [(f, c) for f in frames for c in f.columns.values() if c.stands_in_for is not None]
    return {
        n for f, c in marked if f.filled(c.name, f.rows).any() for n in (c.name, *(c.stands_in_for or ()))
    }


def _history(frame: Frame, newest: Indices, owners: Indices, size: int) -> History:
    by_owner = np.argsort(owners, kind="stable")
    # A last row that stands for no row gives the comparisons that have no base a place to start.
    rows, series = np.append(newest[by_owner], -1), np.append(owners[by_owner], -1)
    return History.of(frame, rows, series, identity.look_up(np.arange(size), series[:-1]) % len(rows))


def _items(name: str, value: str) -> list[tuple[str, str]]:
    """A listing such as `Processor: X; OS: Y` is compared item by item."""
    items = [item.replace("==", ": ", 1).partition(": ") for item in value.split(LIST_SEPARATOR)]
    if name in ("system", "software") and all(colon for _, colon, _ in items):
        return [(item_name, item) for item_name, _, item in items]
    return [(name.lower().replace("_", " "), value)]
