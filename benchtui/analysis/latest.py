"""The present of a table: one row for each series, with its trend, its age, and how long it has been failing."""

from dataclasses import replace

import numpy as np

from benchtui.analysis.compare.changes import CHANGE
from benchtui.analysis.statistics.evidence import Evidence, Side
from benchtui.fields import Aspect
from benchtui.frames.frame import Frame, Indices, Numbers
from benchtui.frames.series import NIGHT_SECONDS, Series, has_figures, present_points, times
from benchtui.model import Column, Look, Phrase, Role, Status, Tone, tag
from benchtui.render import wording
from benchtui.text import joined, plural

_TREND_RUNS = 12
_BARS = np.array([*"▁▂▃▄▅▆▇█"])
# No heading is given a name with a dot in it.
_TREND = Column(
    "series.trend", "Trend", Role.INFO, importance=92, look=Look.TAG, right_aligned=True, exported=False,
    wording=lambda bars: Phrase(bars, Tone.ACTIVE, tuple(bars[at:] for at in range(len(bars)))),
)  # fmt: skip
_AGE = Column(
    "series.age", "Stale", Role.INFO, importance=89, look=Look.TAG, exported=False, wording=tag({}, Tone.WARN)
)


def latest_only(frame: Frame) -> Frame:
    series = Series(frame, with_failures=True)
    points = present_points(series)
    heads, when = series.heads[points], times(frame, series.heads[points])
    behind = (when.max(initial=0) - when).tolist()
    trends = (
        sparklines(series.values(frame.main_metric)[series.earlier(points, _TREND_RUNS)])
        if frame.main_metric
        else []
    )
    frame = _with_failures_counted(_with_repeats_pooled(series, points), series, points)
    frame = frame.with_texts(
        _AGE, heads, [wording.nights(age) if age > NIGHT_SECONDS else None for age in behind], after="started"
    )
    # The stale ones say how old they are, so the date may give way.
    columns = {**frame.columns, "started": replace(frame.columns["started"], importance=50)}
    frame = replace(frame, columns=columns).only(heads)
    return (
        frame.with_texts(
            _TREND, heads, trends, after=CHANGE.name if CHANGE.name in columns else frame.main_metric
        )
        if trends
        else frame
    )


def with_pooled_repeats(frame: Frame) -> Frame:
    """In a table of one's own, each repeat gets a column with the mean and deviation of all of them."""
    if not (frame.table.is_guessed and frame.main_metric):
        return frame
    series, metric = Series.of(frame), frame.columns[frame.main_metric]
    if not len(points := np.flatnonzero(np.diff(series.starts) > 1)):
        return frame
    rows, owners = series.members(points)
    with np.errstate(all="ignore"):
        found = Evidence(Side(frame, rows, owners, len(points)), metric.name)
    column = replace(
        metric, name="series.mean", title="Mean", role=Role.INFO, importance=88, aliases=(), exported=False
    )
    frame = frame.with_column(column, rows, found.mean[owners], after=metric.name)
    return frame.with_numbers(Aspect.SD.of(column.name), rows, found.sd_of_repeats[owners])


def sparklines(values: Numbers) -> list[str]:
    """Each line of values is newest first. The scale spans at least a tenth of the value, so that noise stays flat."""
    low, high = (extreme.reduce(values, axis=1, keepdims=True) for extreme in (np.fmin, np.fmax))
    with np.errstate(invalid="ignore"):
        heights = 0.5 + (values - (low + high) / 2) / np.maximum(
            high - low, np.maximum(np.abs(low + high) / 20, 1e-300)
        )
    bars = np.where(np.isnan(values), " ", _BARS[np.nan_to_num(heights * 7).round().astype(int).clip(0, 7)])
    lines = ("".join(line[::-1]).lstrip() for line in bars.tolist())
    return [line if len(line) > 1 else "" for line in lines]


def _with_repeats_pooled(series: Series, points: Indices) -> Frame:
    """The row that stands for several repeats takes their mean and spread."""
    frame, points = series.frame, points[np.diff(series.starts)[points] > 1]
    side, arrays = Side(frame, *series.members(points), len(points)), dict(frame.arrays)
    for metric in frame.metrics if len(points) else ():
        with np.errstate(all="ignore"):
            found = Evidence(side, metric.name)
        pooled = {
            Aspect.SD: found.sd_of_repeats,
            Aspect.N: found.repeats,
            Aspect.MEDIAN: np.nan,
            Aspect.MIN: np.nan,
            Aspect.MAX: np.nan,
        }
        for key, values in (
            (metric.name, found.mean),
            *((aspect.of(metric.name), own) for aspect, own in pooled.items()),
        ):
            arrays[key] = frame.numbers(key, np.arange(len(frame.ids)))
            arrays[key][series.heads[points]] = values
    return replace(frame, arrays=arrays)


def _with_failures_counted(frame: Frame, series: Series, points: Indices) -> Frame:
    has_failed = ~has_figures(frame, series.heads) & ~frame.has_word(
        "status", series.heads, (Status.RUNNING,)
    )
    notes = frame.values("note", series.heads[points])
    for at in np.flatnonzero(has_failed[points]).tolist():
        own = has_failed[points[at] : series.bounds[series.bounds.searchsorted(points[at], "right")]]
        if (count := int(np.append(own, False).argmin())) > 1:
            when = times(frame, series.heads[points[at] : points[at] + count])
            noun = "night" if (np.diff(when) < -NIGHT_SECONDS / 2).all() else "run"
            notes[at] = joined(
                ": ", f"failing for {plural(count, noun)}, since {wording.moment(when[-1], 10)}", notes[at]
            )
    return frame.with_texts(frame.columns["note"], series.heads[points], notes)
