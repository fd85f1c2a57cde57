"""Candidate change points, by a robust piecewise-constant fit of many series at once. It errs towards too many."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchtui.frames.frame import Mask, Numbers

_MIN_NOISE = 0.005
"""Floor on the noise estimate. Without it, every wobble in a very steady series would be a step."""
_MAX_LEVELS = 64
_FIRST_PENALTY, _PENALTY = 5.5, 2.0
"""Log-likelihood penalty per step, on top of log(runs): in the pass that estimates the noise, and in the last."""
_MAX_COST = 5.0
"""Cap on one run's loss, which makes the fit robust to outliers."""
_OUTLIER_SIGMAS = 3.0
"""Beyond this many standard deviations, a run is an outlier or belongs to a second mode."""


def fit_levels(values: Numbers) -> tuple[Numbers, Mask]:
    """Each run's fitted level, and whether it is an outlier. `values` has a row for each series, padded with NaN."""
    counts = (~np.isnan(values)).sum(axis=1, keepdims=True)
    quantiles = np.linspace(0, 1, min(values.shape[1], _MAX_LEVELS))
    ranks = np.rint(quantiles * (counts - 1)).astype(int)
    candidates = np.take_along_axis(np.sort(values, axis=1), ranks, axis=1).astype(np.float32)
    offsets = values.astype(np.float32)[:, :, None] - candidates[:, None, :]
    noise = _robust_sd(np.diff(values, axis=1)) / np.sqrt(2)
    costs = np.minimum((offsets / noise[:, :, None].astype(np.float32)) ** 2 / 2, _MAX_COST)
    levels = _viterbi(costs, candidates, np.log(counts) + _FIRST_PENALTY)
    residuals = values - levels
    noise = np.sqrt((noise**2 + _robust_sd(residuals) ** 2) / 2)
    costs = np.minimum((offsets / noise[:, :, None].astype(np.float32)) ** 2 / 2, _MAX_COST)
    for side in (1, -1):
        # Recurring outliers get a mixture component of their own, so that a few in a row are no step.
        is_outlier = side * residuals > _OUTLIER_SIGMAS * noise
        count = is_outlier.sum(axis=1, keepdims=True)
        if len(common := np.flatnonzero(count[:, 0] >= 2)):
            count, own = count[common], np.where(is_outlier, residuals, np.nan)[common]
            centre = np.nanmean(own, axis=1, keepdims=True)
            width = np.maximum(np.nanstd(own, axis=1, keepdims=True), noise[common]) * (1 + 1 / count)
            rarity = np.log(counts[common] / count * width / noise[common])
            centre, width, rarity = (part[:, :, None].astype(np.float32) for part in (centre, width, rarity))
            costs[common] = np.minimum(costs[common], rarity + ((offsets[common] - centre) / width) ** 2 / 2)
    levels = _viterbi(costs, candidates, np.log(counts) + _PENALTY)
    return levels, np.abs(values - levels) > _OUTLIER_SIGMAS * noise


def _robust_sd(offsets: Numbers) -> Numbers:
    """Each row's standard deviation about zero: from the median absolute deviation, then by sigma clipping."""
    sizes = np.sort(np.abs(offsets), axis=1)
    counts = (~np.isnan(sizes)).sum(axis=1, keepdims=True)
    deviation = np.maximum(np.take_along_axis(sizes, counts // 2, axis=1) / 0.6745, _MIN_NOISE)
    for _ in range(3):
        inside = sizes <= 2.5 * deviation
        squares = np.where(inside, sizes**2, 0).sum(axis=1, keepdims=True)
        clipped = np.sqrt(squares / inside.sum(axis=1, keepdims=True))
        # A normal distribution that is truncated at 2.5 sigma keeps this share of its standard deviation.
        deviation = np.maximum(clipped / 0.955, _MIN_NOISE)
    return np.asarray(deviation)


def _viterbi(costs: Numbers, candidates: NDArray[Any], penalty: Numbers) -> Numbers:
    """The sequence of levels with the least total cost, given a penalty for each step."""
    series, runs, _ = costs.shape
    penalty = penalty.astype(np.float32)
    costs = np.nan_to_num(costs, copy=False)
    total, every = costs[:, 0].copy(), np.arange(series)
    steps, sources = np.zeros(costs.shape, np.bool_), np.zeros((series, runs), np.intp)
    for run in range(1, runs):
        sources[:, run] = total.argmin(axis=1)
        by_step = total[every, sources[:, run]][:, None] + penalty
        steps[:, run] = by_step < total
        total = np.minimum(total, by_step) + costs[:, run]
    chosen, path = total.argmin(axis=1), np.zeros((series, runs), np.intp)
    for run in reversed(range(runs)):
        path[:, run] = chosen
        chosen = np.where(steps[every, run, chosen], sources[:, run], chosen)
    return np.take_along_axis(candidates, path, axis=1).astype(np.float64)
