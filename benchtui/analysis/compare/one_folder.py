"""Two sides from one folder: one moment against what came before, or what two filters choose."""

import numpy as np

from benchtui.analysis.compare.sides import Selection
from benchtui.analysis.rulings import without_ignored
from benchtui.catalog.catalog import Snapshot
from benchtui.errors import UsageError
from benchtui.frames.frame import Frame, Indices
from benchtui.frames.keys import look_up
from benchtui.frames.series import Series
from benchtui.model import Run
from benchtui.query.filter_syntax import parse_filter
from benchtui.query.matching import applies_to, matching_rows
from benchtui.query.settings import ViewSettings


def at_moment(snapshot: Snapshot, table: str, row_id: int, *, before: bool) -> Selection:
    """The results that were measured together with one row; or, `before`, the earlier ones of their series."""
    if (frame := snapshot.results.get(table)) is None:
        return Selection(snapshot, [], {})
    series = Series.of(frame)
    points = np.isin(series.moments, series.moments[frame.ids[series.heads] == row_id])
    rows = series.members(np.flatnonzero(points))[0]
    return selection_of(snapshot, {table: _rest_of_series(frame, rows, earlier=True) if before else rows})


def chosen_sides(
    snapshot: Snapshot, base_filter: str | None, new_filter: str | None
) -> tuple[Selection, Selection]:
    """A side with no filter is the rest of the other's series: before the new side, or after the base."""
    snapshot = without_ignored(snapshot)
    frames = [frame for frame in snapshot.results.values() if len(frame)]
    for text in (base_filter, new_filter):
        ViewSettings(filter=text or "").check([*frames, snapshot.runs])
    base_rows, new_rows = {}, {}
    for name, frame in snapshot.results.items():
        base, new = (matching_rows(frame, parse_filter(text or "")) for text in (base_filter, new_filter))
        if base_filter is None:
            base = _rest_of_series(frame, new, earlier=True)
        base_rows[name] = np.setdiff1d(base, new) if base_filter is None else base
        new_rows[name] = (
            _rest_of_series(frame, base, earlier=False) if new_filter is None else np.setdiff1d(new, base)
        )
    sides = []
    for text, rows in ((base_filter, base_rows), (new_filter, new_rows)):
        terms = parse_filter(text or "")
        fits_runs = terms and all(applies_to(term, snapshot.runs) for term in terms)
        runs = snapshot.runs.runs_of(matching_rows(snapshot.runs, terms)) if fits_runs else []
        sides.append(selection_of(snapshot, rows, *runs))
        if not sides[-1].runs:
            raise UsageError(f"nothing matches {text!r}" if text else "nothing is left for the other side")
    return sides[0], sides[1]


def _rest_of_series(frame: Frame, chosen: Indices, *, earlier: bool) -> Indices:
    """Where the chosen rows are whole series, as those of one fork are, it is all the other rows."""
    series = Series(frame, with_failures=True)
    is_chosen = np.isin(series.heads, chosen)
    first = look_up(series.keys, series.keys[is_chosen])
    rest = ~is_chosen & (first >= 0)
    if not rest.any():
        return np.setdiff1d(frame.rows, chosen) if len(chosen) else chosen
    # Points lie newest first, so an earlier one comes after the latest that is chosen.
    is_earlier = np.arange(len(series)) > np.flatnonzero(is_chosen)[first]
    rest &= is_earlier if earlier or not (rest & ~is_earlier).any() else ~is_earlier
    return series.members(np.flatnonzero(rest))[0]


def selection_of(snapshot: Snapshot, rows: dict[str, Indices], *more: Run) -> Selection:
    runs = (run for name, own in rows.items() for run in snapshot.results[name].runs_of(own))
    return Selection(snapshot, [*{run.id: run for run in (*runs, *more)}.values()], rows)
