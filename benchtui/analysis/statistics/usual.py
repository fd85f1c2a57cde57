"""A series' present level and its spread from run to run, which neither an earlier step nor one odd run may spoil."""

from typing import NamedTuple

import numpy as np

from benchtui.frames.frame import Numbers

_BREAK_STEPS, _LEAST_BREAK = 6, 0.05


class Usual(NamedTuple):
    """Arrays by comparison."""

    level: Numbers
    runs_at_level: Numbers
    squares: Numbers
    """Of each run's distance from its own level, summed over all levels."""
    freedom: Numbers


def usual_step(history: Numbers) -> Numbers:
    """How far a value moves from one run to the next, unmoved by a few real changes."""
    return np.asarray(np.nanmedian(np.abs(np.diff(_closed_up(history), axis=1)), axis=1))


def usual(history: Numbers, new: Numbers) -> Usual:
    """`history` has a line of several runs for each comparison, newest first."""
    values = _closed_up(history)
    moves = np.diff(np.column_stack((new, values)), axis=1)
    breaks = (
        np.abs(moves)
        > np.maximum(_BREAK_STEPS * usual_step(history), _LEAST_BREAK * np.abs(values[:, 0]))[:, None]
    )
    # A run that leaves the level and is followed by a return is noise. If it is the base, it is only left out.
    spikes = breaks[:, :-1] & breaks[:, 1:] & (moves[:, :-1] * moves[:, 1:] < 0)
    breaks[:, :-1] &= ~spikes
    breaks[:, 1:] &= ~spikes
    values[spikes[:, 0], 0], breaks[:, 0] = np.nan, False
    is_there, size = np.isfinite(values), values.size
    firsts = np.arange(len(values)) * values.shape[1]
    levels = (firsts[:, None] + np.cumsum(breaks, axis=1))[is_there]
    counts = np.bincount(levels, minlength=size)
    means = np.bincount(levels, values[is_there], size) / counts
    squares = (
        np.bincount(levels, (values[is_there] - means[levels]) ** 2, size).reshape(values.shape).sum(axis=1)
    )
    freedom = np.maximum(counts - 1, 0).reshape(values.shape).sum(axis=1)
    return Usual(means[firsts], counts[firsts].astype(np.float64), squares, freedom)


def _closed_up(history: Numbers) -> Numbers:
    return np.take_along_axis(history, np.argsort(np.isnan(history), axis=1, kind="stable"), axis=1)
