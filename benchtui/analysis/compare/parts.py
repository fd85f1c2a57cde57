"""Where within two runs the change lies: operator by operator, and layer by layer."""

import math
from collections.abc import Collection, Iterator
from dataclasses import replace

from benchtui.analysis.compare.sides import MetricChange, changes_of, pair_frames
from benchtui.analysis.statistics.verdicts import ChangeVerdict, Why
from benchtui.fields import Field
from benchtui.formats.base import UnreadableError
from benchtui.frames.frame import Frame
from benchtui.frames.store import Row, Store
from benchtui.model import Better, Breakdown, Grid, Metric, Role, Run, Table

SMALLEST_SHARE = 0.01
"""A part that moves the whole by less is noise, however much it changed itself."""


def breakdown_changes(
    base: Run, new: Run, threshold: float | None, of_whole: Collection[ChangeVerdict]
) -> Iterator[MetricChange]:
    """`of_whole` holds the verdicts on the runs themselves."""
    before, after = _grids(base), _grids(new)
    for breakdown, grid in after.items():
        if breakdown not in before:
            continue
        frames = [_frame(new.format, breakdown, side) for side in (before[breakdown], grid)]
        changes = changes_of([pair_frames(*frames)], threshold)
        total = sum(change.judgement.base for change in changes if math.isfinite(change.judgement.base))
        for change in changes:
            found = change.judgement
            if 0 < abs(found.new - found.base) < SMALLEST_SHARE * total:
                found = found._replace(verdict=ChangeVerdict.NOISE, why=Why.MINOR)
            elif found.why is Why.SIZE and found.verdict not in (*of_whole, ChangeVerdict.NOISE):
                # One interrupt doubles a short layer, so its size alone proves nothing.
                found = found._replace(verdict=ChangeVerdict.UNSURE, why=Why.TEST)
            yield change._replace(judgement=found, is_part=True)


def _grids(run: Run) -> dict[Breakdown, Grid]:
    """The first grid of each kind, which is that of the commonest inference."""
    try:
        sections = run.detail()
    except (OSError, UnreadableError):
        return {}
    grids: dict[Breakdown, Grid] = {}
    for grid in sections:
        if isinstance(grid, Grid) and grid.breakdown is not None:
            grids.setdefault(grid.breakdown, grid)
    return grids


def _frame(format_name: str, breakdown: Breakdown, grid: Grid) -> Frame:
    columns = {column.name: column for column in grid.columns}
    records = [dict(zip(columns, row, strict=True)) for row in grid.rows]
    keys = [replace(columns[name], role=Role.IDENTITY) for name in breakdown.keys]
    metric = f"{breakdown.part}_{breakdown.metric}"
    measured = []
    if breakdown.metric in columns:
        measured.append(
            replace(columns[breakdown.metric], name=metric, role=Role.METRIC, better=Better.LOWER)
        )
    rows = []
    for position, record in enumerate(records):
        row: Row = {Field.ID: position, **{name: record[name] for name in breakdown.keys}}
        if (value := record.get(breakdown.metric)) is not None:
            row[metric] = Metric(float(value))
        rows.append(row)
    return Store.frame_of(Table(f"{format_name}-{breakdown.part}s", (*keys, *measured)), rows)
