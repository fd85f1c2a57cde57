"""A build's scores are a result of their own, which on screen need no row of their own."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from benchtui.fields import Aspect, Field
from benchtui.tables.faults import faults
from benchtui.tables.view import View


def scores_beside_timings(view: View, shown: Collection[str]) -> View | None:
    """The view with each run's scores on its first timed row, or None if there are none to move.

    Scores that are at fault, or have no column on show, keep their row.
    """
    frame = view.frame
    declared = {column.name for column in frame.table.columns}
    scores = [column.name for column in frame.metrics if column.name not in declared and column.name in shown]
    if not scores or Field.RUN not in frame.arrays:
        return None
    is_timed, is_scored = (
        np.any([frame.filled(name, view.rows) for name in names], axis=0)
        for names in ([column.name for column in frame.metrics if column.name in declared], scores)
    )
    timed = view.rows[is_timed & ~is_scored]
    runs, firsts = np.unique(frame.codes(Field.RUN, timed), return_index=True)
    movable = (
        is_scored & ~is_timed & ~faults(frame, view.rows) & np.isin(frame.codes(Field.RUN, view.rows), runs)
    )
    sources = view.rows[movable]
    targets = timed[firsts[runs.searchsorted(frame.codes(Field.RUN, sources))]]
    if not len(sources) or len(np.unique(targets)) < len(targets):
        return None
    arrays = dict(frame.arrays)
    moved = [column.name for column in frame.metrics if column.name not in declared]
    for key in (key for name in moved for key in (name, Aspect.SD.of(name)) if key in arrays):
        arrays[key] = arrays[key].copy()
        arrays[key][targets] = arrays[key][sources]
    return replace(view.only(~movable), frame=replace(frame, arrays=arrays))
