"""`compare PATH`: each series that ran lately, against its own history."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from functools import partial

import numpy as np

from benchtui.analysis.checks.owed import order_warning
from benchtui.analysis.checks.present import present_state
from benchtui.analysis.compare.comparison import Comparison, Stale, compare
from benchtui.analysis.compare.one_folder import selection_of
from benchtui.analysis.compare.owed import series_name
from benchtui.analysis.compare.sides import Selection
from benchtui.analysis.gate import GateEntry, Owed, Standing
from benchtui.analysis.history.findings import Finding, FindingKind, TableHistory
from benchtui.analysis.history.nights import RECENT_NIGHTS, attendance
from benchtui.analysis.rulings import Subject, without_ignored
from benchtui.analysis.statistics.verdicts import MINIMUM_EFFECT, ChangeVerdict
from benchtui.catalog.catalog import Snapshot
from benchtui.fields import Aspect
from benchtui.frames.frame import Frame, Indices
from benchtui.frames.series import Series, has_figures, labels_of, present_points, times
from benchtui.model import Better

_RECENT_RUNS = 10
_DAY_SECONDS = 24 * 3600


def against_history(snapshot: Snapshot, threshold: float | None) -> Comparison:
    snapshot = without_ignored(snapshot)
    tables = {
        name: Series(frame, with_failures=True) for name, frame in snapshot.results.items() if len(frame)
    }
    successors = {name: _successor(series.frame, snapshot) for name, series in tables.items()}
    base_rows, new_rows, stale = {}, {}, []
    entries: list[GateEntry] = []
    for name, (is_recent, is_missing) in attendance(tables).items():
        series, frame = tables[name], tables[name].frame
        latest = series.bounds[:-1]
        is_present = np.isin(latest, present_points(series))
        points = latest[is_recent & is_present]
        earlier = np.isin(series.keys, series.keys[points]) & has_figures(frame, series.heads)
        if successor := successors[name]:
            # The script writes more columns now. Until those have a history, this table is theirs.
            if len(tables[successor]) == len(tables[successor].bounds) - 1:
                base_rows[name] = series.members(np.flatnonzero(earlier))[0]
            continue
        earlier[points] = False
        base_rows[name], new_rows[name] = (
            series.members(own)[0] for own in (np.flatnonzero(earlier), points)
        )
        old = series.heads[latest[~is_recent & is_present]]
        labels, when = labels_of(frame, old, series.labels), times(frame, old).tolist()
        stale += [
            Stale(name, *each)
            for each in zip(labels, when, map(partial(series_name, frame), old), strict=True)
        ]
        entries += _missing_entries(frame, series.heads[latest[is_missing & is_present]])
        entries += _step_entries(frame, new_rows[name], MINIMUM_EFFECT if threshold is None else threshold)
    present = present_state(snapshot)
    newest = max((run.when or 0 for run in snapshot.runs_by_id.values()), default=0)
    others = (*present.checks.runs_of(present.checks.rows), *present.succession.troubles)
    lately = (run for run in others if newest - (run.when or 0) < RECENT_NIGHTS * _DAY_SECONDS)
    new = selection_of(snapshot, new_rows, *lately)
    latest_runs = {run.id for run in new.runs}
    older = [run for run in snapshot.runs_by_id.values() if run.id not in latest_runs]
    found = compare(Selection(snapshot, older, base_rows), new, threshold, against_history=True)
    found.gate.owe(entry for entry in entries if entry.standing is not Standing.FINE)
    older_steps = [entry for entry in entries if entry.standing is Standing.FINE]
    warnings = [*found.warnings, *filter(None, [order_warning(present)])]
    return replace(found, stale=stale, older_steps=older_steps, vanished=(), left_over=(), warnings=warnings)


def _successor(frame: Frame, snapshot: Snapshot) -> str | None:
    """A table of the user's own that began after this one's last row, with all its columns."""
    for name, other in snapshot.results.items() if frame.table.is_guessed else ():
        is_wider = (
            len(other)
            and other.table.name == frame.table.name
            and frame.columns.keys() < other.columns.keys()
        )
        if is_wider and times(other, other.rows).min() > times(frame, frame.rows).max():
            return name
    return None


def _missing_entries(frame: Frame, rows: Indices) -> Iterator[GateEntry]:
    if any(column.better for column in frame.metrics):
        for row, when in zip(rows.tolist(), times(frame, rows).tolist(), strict=True):
            why = f"it ran every night until {date.fromtimestamp(when)}, and is missing from the newest"
            yield GateEntry(Owed.RESULT, series_name(frame, row), why, subject=Subject(frame, row, when))


def _step_entries(frame: Frame, judged_rows: Indices, effect: float) -> Iterator[GateEntry]:
    """The steps for the worse that have not been undone. One that is older than ten runs is fine."""
    history = TableHistory(frame)
    series = history.series
    steps = [f for f in history.findings if f.kind is FindingKind.STEP and f.verdict is ChangeVerdict.WORSE]
    judged = {*judged_rows.tolist()}
    for step in steps:
        latest = int(series.bounds[series.bounds.searchsorted(step.point, "right") - 1])
        if series.heads[latest] in judged and _still_stands(step, series, latest, effect):
            row = series.heads[[step.point]]
            since = float(times(frame, row)[0])
            change = f"{step.ratio - 1:+.0%}"
            standing = Standing.BAD if step.point - latest < _RECENT_RUNS else Standing.FINE
            what, why = (
                f"{series_name(frame, row[0])}: {step.metric.title}",
                f"{change} since {date.fromtimestamp(since)}",
            )
            yield GateEntry(Owed.STEP, what, why, standing, Subject(frame, int(row[0]), since))


def _still_stands(step: Finding, series: Series, latest: int, effect: float) -> bool:
    """It was large enough, and the latest run has not come back even half the way that would count."""
    sign = 1 if step.metric.better is Better.LOWER else -1
    best = Aspect.MIN if sign > 0 else Aspect.MAX
    values = series.values(step.metric.name, best if step.of_best else None)[latest : step.point + 1]
    values = values[np.isfinite(values)]
    # Once the level has changed again, it is the latest runs that say where it stands.
    level = step.after if step.last == latest else float(np.median(values[:3]))
    first, now, last = (
        sign * (value - step.before) / (abs(step.before) or 1) for value in (step.after, level, values[0])
    )
    return bool(min(first, now) >= effect and last >= effect / 2)
