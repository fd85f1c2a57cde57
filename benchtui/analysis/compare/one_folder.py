"""Two sides from one folder: the latest runs against their history, or what two filters choose."""

from dataclasses import replace

import numpy as np

from benchtui.analysis.checks.present import present_state
from benchtui.analysis.compare.comparison import Comparison, Stale, compare
from benchtui.analysis.compare.sides import Selection
from benchtui.analysis.curves import series_title
from benchtui.catalog.catalog import Snapshot
from benchtui.errors import UsageError
from benchtui.frames.frame import Frame, Indices, Mask
from benchtui.frames.keys import key_hashes, look_up, varies
from benchtui.frames.series import Series, has_figures, labels_of, present_points, times, with_role
from benchtui.model import Role, Run
from benchtui.query.filter_syntax import parse_filter
from benchtui.query.matching import applies_to, matching_rows
from benchtui.query.settings import ViewSettings

_STALE_SECONDS = 24 * 3600


def against_history(snapshot: Snapshot, threshold: float | None) -> Comparison:
    """Judges each series that ran within a day of its place's newest run."""
    base_rows, new_rows, stale = {}, {}, []
    for name, frame in snapshot.results.items():
        series = Series(frame, with_failures=True)
        points = present_points(series)
        heads = series.heads[points]
        when, is_fresh = times(frame, heads), _is_fresh(frame, heads, series.labels_with(Role.PLACE))
        new_rows[name] = series.members(points[is_fresh])[0]
        earlier = np.isin(series.keys, series.keys[points[is_fresh]]) & has_figures(frame, series.heads)
        earlier[points] = False
        base_rows[name] = series.members(np.flatnonzero(earlier))[0]
        labels = labels_of(frame, heads[~is_fresh], series.labels)
        telling = [n for n in series.labels if n == frame.table.named_by or varies(frame, heads, n)]
        titles = [series_title(frame, row, telling) for row in heads[~is_fresh].tolist()]
        stale += [Stale(name, *each) for each in zip(labels, when[~is_fresh].tolist(), titles, strict=True)]
    present = present_state(snapshot)
    checks = present.checks
    fresh = checks.rows[_is_fresh(checks, checks.rows, with_role(Role.PLACE, checks))]
    new = _selection(snapshot, new_rows, *checks.runs_of(fresh), *present.unfinished)
    latest = {run.id for run in new.runs}
    older = [run for run in snapshot.runs_by_id.values() if run.id not in latest]
    found = compare(Selection(snapshot, older, base_rows), new, threshold, against_history=True)
    # What the latest runs lack is stale, and what is new has no history yet.
    return replace(found, stale=stale, vanished=(), left_over=())


def at_moment(snapshot: Snapshot, table: str, row_id: int, *, before: bool) -> Selection:
    """The results that were measured together with one row; or, `before`, the earlier ones of their series."""
    if (frame := snapshot.results.get(table)) is None:
        return Selection(snapshot, [], {})
    series = Series.of(frame)
    points = np.isin(series.moments, series.moments[frame.ids[series.heads] == row_id])
    rows = series.members(np.flatnonzero(points))[0]
    return _selection(snapshot, {table: _rest_of_series(frame, rows, earlier=True) if before else rows})


def chosen_sides(
    snapshot: Snapshot, base_filter: str | None, new_filter: str | None
) -> tuple[Selection, Selection]:
    """A side with no filter is the rest of the other's series: before the new side, or after the base."""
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
        sides.append(_selection(snapshot, rows, *runs))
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


def _is_fresh(frame: Frame, rows: Indices, places: list[str]) -> Mask:
    """Which rows are within a day of the newest one in their place."""
    when = times(frame, rows)
    distinct, members = np.unique(key_hashes(frame, rows, places), return_inverse=True)
    newest = np.zeros(len(distinct))
    np.maximum.at(newest, members, when)
    return when >= newest[members] - _STALE_SECONDS


def _selection(snapshot: Snapshot, rows: dict[str, Indices], *more: Run) -> Selection:
    runs = (run for name, own in rows.items() for run in snapshot.results[name].runs_of(own))
    return Selection(snapshot, [*{run.id: run for run in (*runs, *more)}.values()], rows)
