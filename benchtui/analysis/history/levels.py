"""Proposes where the level of a series may step. It works on many series at once, and errs towards too many."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchtui.frames.frame import Mask, Numbers

_LEAST_NOISE = 0.005
"""Runs that agree more closely than this would make a level of every wobble."""
_MOST_LEVELS = 64
_FIRST_PRICE, _PRICE = 5.5, 2.0
"""What a step must gain in log-likelihood, beyond its place's price: while the noise is learnt, and after."""
_WILD = 5.0
"""The most that one run can cost, however far off it is."""
_OFF_LEVEL = 3.0
"""From this many deviations on, a run is taken for a bad night, or for a second mode."""


def propose(values: Numbers) -> tuple[Numbers, Mask]:
    """Each run's level, and whether it lies far from it. `values` has a line for each series, which NaN fills up."""
    is_there = ~np.isnan(values)
    ordered, counts = np.sort(values, axis=1), is_there.sum(axis=1, keepdims=True)
    shares = np.linspace(0, 1, min(values.shape[1], _MOST_LEVELS))
    candidates = np.take_along_axis(ordered, np.rint(shares * (counts - 1)).astype(int), axis=1).astype(
        np.float32
    )
    offsets = values.astype(np.float32)[:, :, None] - candidates[:, None, :]
    noise = _core_deviation(np.diff(values, axis=1)) / np.sqrt(2)
    costs = np.minimum((offsets / noise[:, :, None].astype(np.float32)) ** 2 / 2, _WILD)
    levels = _cheapest(costs, candidates, np.log(counts) + _FIRST_PRICE)
    residuals = values - levels
    noise = np.sqrt((noise**2 + _core_deviation(residuals) ** 2) / 2)
    costs = np.minimum((offsets / noise[:, :, None].astype(np.float32)) ** 2 / 2, _WILD)
    for side in (1, -1):
        # Where slow runs are common, a few in a row are no step.
        is_off = side * residuals > _OFF_LEVEL * noise
        count = is_off.sum(axis=1, keepdims=True)
        if len(common := np.flatnonzero(count[:, 0] >= 2)):
            count, own = count[common], np.where(is_off, residuals, np.nan)[common]
            centre = np.nanmean(own, axis=1, keepdims=True)
            width = np.maximum(np.nanstd(own, axis=1, keepdims=True), noise[common]) * (1 + 1 / count)
            rarity = np.log(counts[common] / count * width / noise[common])
            centre, width, rarity = (part[:, :, None].astype(np.float32) for part in (centre, width, rarity))
            costs[common] = np.minimum(costs[common], rarity + ((offsets[common] - centre) / width) ** 2 / 2)
    levels = _cheapest(costs, candidates, np.log(counts) + _PRICE)
    return levels, np.abs(values - levels) > _OFF_LEVEL * noise


def _core_deviation(offsets: Numbers) -> Numbers:
    """The deviation of the bulk of each line, whatever lies far from it."""
    sizes = np.sort(np.abs(offsets), axis=1)
    counts = (~np.isnan(sizes)).sum(axis=1, keepdims=True)
    deviation = np.maximum(np.take_along_axis(sizes, counts // 2, axis=1) / 0.6745, _LEAST_NOISE)
    for _ in range(3):
        inside = sizes <= 2.5 * deviation
        # Cutting a normal distribution there leaves it this share of its deviation.
        found = (
            np.sqrt(
                np.where(inside, sizes**2, 0).sum(axis=1, keepdims=True) / inside.sum(axis=1, keepdims=True)
            )
            / 0.955
        )
        deviation = np.maximum(found, _LEAST_NOISE)
    return np.asarray(deviation)


def _cheapest(costs: Numbers, candidates: NDArray[Any], price: Numbers) -> Numbers:
    """The level at each run that costs least in all, with a price for each step: Viterbi's algorithm."""
    series, runs, _ = costs.shape
    price = price.astype(np.float32)
    costs = np.nan_to_num(costs, copy=False)
    total, every = costs[:, 0].copy(), np.arange(series)
    steps, sources = np.zeros(costs.shape, np.bool_), np.zeros((series, runs), np.intp)
    for run in range(1, runs):
        sources[:, run] = total.argmin(axis=1)
        by_step = total[every, sources[:, run]][:, None] + price
        steps[:, run] = by_step < total
        total = np.minimum(total, by_step) + costs[:, run]
    chosen, path = total.argmin(axis=1), np.zeros((series, runs), np.intp)
    for run in reversed(range(runs)):
        path[:, run] = chosen
        chosen = np.where(steps[every, run, chosen], sources[:, run], chosen)
    return np.take_along_axis(candidates, path, axis=1).astype(np.float64)
