"""A build's scores are a result of their own, which on screen need no row of their own."""

from dataclasses import replace

import numpy as np

from benchtui.fields import Field
from benchtui.model import Column, Role
from benchtui.tables.faults import faults
from benchtui.tables.remarks import other_metrics
from benchtui.tables.view import View

SCORES = Column("run_scores", "Scores", Role.INFO, importance=79, exported=False)
_MOST_ROWS = 50_000
"""In a larger view, the work would be felt in every sort."""


def scores_beside_timings(view: View) -> View | None:
    """The view with each run's scores in a cell of its first timed row, or None if there are none to move.

    Scores that are at fault, or whose run has no timings, keep their row.
    """
    frame = view.frame
    if len(view.rows) > _MOST_ROWS:
        return None
    timings = [column.name for column in frame.table.columns if column.role is Role.METRIC]
    scores = [column.name for column in frame.metrics if column.name not in timings and column.importance]
    if not scores or not timings or Field.RUN not in frame.arrays or SCORES.name in frame.columns:
        return None
    is_timed, is_scored = (
        np.any([frame.filled(name, view.rows) for name in names], axis=0) for names in (timings, scores)
    )
    timed = view.rows[is_timed]
    runs, firsts = np.unique(frame.codes(Field.RUN, timed), return_index=True)
    movable = (
        is_scored & ~is_timed & ~faults(frame, view.rows) & np.isin(frame.codes(Field.RUN, view.rows), runs)
    )
    sources = view.rows[movable]
    targets = timed[firsts[runs.searchsorted(frame.codes(Field.RUN, sources))]]
    if not len(sources) or len({*targets.tolist()}) < len(targets):
        return None
    texts = other_metrics(frame, sources, (), lean=True)
    return replace(view.only(~movable), frame=frame.with_texts(SCORES, targets, texts, after=timings[-1]))
