"""Shows a build's scores, which are a separate result, in the row of its timings."""

from dataclasses import replace

import numpy as np

from benchtui.fields import Field
from benchtui.model import Column, Look, Role, Tier
from benchtui.query.faults import faults
from benchtui.query.settings import ViewSettings
from benchtui.query.view import View
from benchtui.render.cells import ColumnCells, heading
from benchtui.render.remarks import other_metrics

SCORES = Column("run_scores", "Scores", Role.INFO, importance=Tier.HIGH, look=Look.TAG, exported=False)
_MOST_ROWS = 50_000
"""In a larger view, the work would be felt in every sort."""


def scores_beside_timings(view: View, choice: ViewSettings) -> View:
    """The view with each run's scores in a cell of its first timed row.

    Scores keep their row if they are at fault or asked for by column, or if their run has no timings.
    """
    frame = view.frame
    if len(view.rows) > _MOST_ROWS or choice.wide or choice.columns or Field.RUN not in frame.arrays:
        return view
    timings = [column.name for column in frame.table.columns if column.role is Role.METRIC]
    own = {column.name: column for column in frame.metrics if column.name not in timings}
    scores = [name for name, column in own.items() if column.importance]
    if not scores or not timings or any(sort.column in own for sort in view.query.sort):
        return view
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
        return view
    column, texts = SCORES, other_metrics(frame, sources, (), lean=True)
    given = [own[name] for name in scores if frame.filled(name, sources).any()]
    if len(given) == 1:  # Its name moves to the heading, which leaves a column that fits 80 cells.
        column = replace(SCORES, title=heading(given[0]), right_aligned=True)
        texts = ColumnCells(frame, given[0], sources).texts(sources)
    return replace(view.only(~movable), frame=frame.with_texts(column, targets, texts, after=timings[-1]))
