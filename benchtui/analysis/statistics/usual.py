"""A series' current level and its run-to-run variance, robust to earlier steps and to single outliers."""

from typing import NamedTuple

import numpy as np

from benchtui.frames.frame import Numbers

_BREAK_STEPS, _MIN_BREAK = 6, 0.05


class LevelEstimate(NamedTuple):
    """Arrays by comparison."""

    level: Numbers
    runs_at_level: Numbers
    squares: Numbers
    """The residual sum of squares, with each run measured from its own level."""
    degrees_of_freedom: Numbers


def median_step(history: Numbers) -> Numbers:
    """The median absolute difference between successive runs, which a few real changes do not affect."""
    return np.asarray(np.nanmedian(np.abs(np.diff(_nans_last(history), axis=1)), axis=1))


def estimate_level(history: Numbers, new: Numbers) -> LevelEstimate:
    """`history` has a row of several runs for each comparison, newest first."""
    values = _nans_last(history)
    moves = np.diff(np.column_stack((new, values)), axis=1)
    limits = np.maximum(_BREAK_STEPS * median_step(history), _MIN_BREAK * np.abs(values[:, 0]))
    breaks = np.abs(moves) > limits[:, None]
    # A one-run spike counts as noise, not as two steps. If it is the base, it is left out.
    spikes = breaks[:, :-1] & breaks[:, 1:] & (moves[:, :-1] * moves[:, 1:] < 0)
    breaks[:, :-1] &= ~spikes
    breaks[:, 1:] &= ~spikes
    values[spikes[:, 0], 0], breaks[:, 0] = np.nan, False
    is_known, size = np.isfinite(values), values.size
    firsts = np.arange(len(values)) * values.shape[1]
    levels = (firsts[:, None] + np.cumsum(breaks, axis=1))[is_known]
    counts = np.bincount(levels, minlength=size)
    means = np.bincount(levels, values[is_known], size) / counts
    squares_by_level = np.bincount(levels, (values[is_known] - means[levels]) ** 2, size)
    squares = squares_by_level.reshape(values.shape).sum(axis=1)
    freedom = np.maximum(counts - 1, 0).reshape(values.shape).sum(axis=1)
    return LevelEstimate(means[firsts], counts[firsts].astype(np.float64), squares, freedom)


def _nans_last(history: Numbers) -> Numbers:
    return np.take_along_axis(history, np.argsort(np.isnan(history), axis=1, kind="stable"), axis=1)
