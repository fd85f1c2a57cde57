"""Keeps the candidate steps that explain a series better than white noise, autocorrelation or a drift do."""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np

from benchtui.analysis.history.levels import fit_levels
from benchtui.frames.frame import Indices, Mask, Numbers

FEWEST_RUNS = 4
SMALLEST_STEP = 0.024
_MIN_GAIN = 2.3
"""The log-likelihood that a step must gain, on top of a penalty of log(runs) for choosing its position."""
_MIN_GAIN_WITH_SIBLINGS = 0.0
_ROUNDING = 0.001
_BATCH_CELLS = 30_000
_MOST_STEPS = 40
# The AR(1) coefficients that are tried for the noise, and each one's log-likelihood penalty.
_AR_COEFFICIENTS, _AR_PENALTIES = np.array([0.0, 0.35, 0.65]), np.array([0.0, 1.5, 0.5])
_DRIFT_PENALTIES = np.array([0.0, 2.5, 8.0])
"""Log-likelihood penalties for no drift, for one over the whole series, and for one over a part of it."""
_SHORTEST_DRIFT = 6


class StepFit(NamedTuple):
    steps: list[int]
    """The first run of each new level."""
    tentative_steps: list[int]
    """Weaker steps, which count only if sibling series step at the same moment."""
    drift: tuple[int, int, float] | None
    """Its first and last run, and its whole change."""
    is_outlier: Mask
    """By run: whether it lies far from its level."""


def find_shapes(series: Sequence[Numbers]) -> list[StepFit]:
    """Each series holds logarithms, oldest first, and has `FEWEST_RUNS` or more."""
    by_length = defaultdict(list)
    for at, values in enumerate(series):
        by_length[math.ceil(1.25 ** math.ceil(math.log(len(values), 1.25)))].append(at)
    shapes = {}
    for length, members in by_length.items():
        for batch in np.array_split(members, math.ceil(len(members) * length / _BATCH_CELLS)):
            padded = np.full((len(batch), length + 1), np.nan)
            for line, at in zip(padded, batch, strict=True):
                line[: len(series[at])] = series[at] - np.median(series[at])
            levels, is_outlier = fit_levels(padded)
            for position, at in enumerate(batch.tolist()):
                own = np.s_[position, : len(series[at])]
                shapes[at] = _prune_steps(padded[own], levels[own], is_outlier[own])
    return [shapes[at] for at in range(len(series))]


def _prune_steps(values: Numbers, levels: Numbers, is_outlier: Mask) -> StepFit:
    is_outlier, runs = is_outlier.copy(), len(values)
    edges = [0, *(np.flatnonzero(np.diff(levels)) + 1).tolist(), runs]
    for start, stop in pairwise(edges):
        is_outlier[start:stop] |= stop - start < 2  # A level must be held for two runs.
    kept = np.flatnonzero(~is_outlier)
    places = np.flatnonzero(np.diff(levels[kept])) + 1
    if len(kept) < FEWEST_RUNS:
        return StepFit([], [], None, is_outlier)
    clean = values[kept]
    places = places[np.argsort(-np.abs(np.diff(levels[kept])[places - 1]), kind="stable")[:_MOST_STEPS]]
    places = np.sort(places)
    ramp = _best_ramp(clean)
    penalty = math.log(len(kept))
    while True:
        gains, drift = _gains(clean, places, ramp)
        if not len(places) or gains.min() - penalty >= _MIN_GAIN:
            break
        places = _refit_positions(clean, np.delete(places, gains.argmin()))
    bounds = [0, *places.tolist(), len(clean)]
    steps = [
        _first_at_new_level(values, kept, *span) for span in zip(bounds, bounds[1:], bounds[2:], strict=False)
    ]
    cuts = ((start, _best_cut(values[start:stop])) for start, stop in pairwise([0, *steps, runs]))
    missed = [start + cut for start, (cut, evidence) in cuts if evidence >= _MIN_GAIN_WITH_SIBLINGS]
    if drift:
        drift = int(kept[drift[0]]), int(kept[drift[1]]), drift[2]
    return StepFit(steps, missed, drift, is_outlier)


def _first_at_new_level(values: Numbers, kept: Indices, start: int, at: int, stop: int) -> int:
    """An outlier between two levels belongs to the nearer one."""
    first, old, new = int(kept[at]), values[kept[start:at]].mean(), values[kept[at:stop]].mean()
    while first - 1 > kept[at - 1] and abs(values[first - 1] - new) < abs(new - old) / 2:
        first -= 1
    return first


def _best_cut(values: Numbers) -> tuple[int, float]:
    """The best single change point, and its penalised log-likelihood ratio under white noise."""
    runs, offsets = len(values), values - values.mean()
    if not len(cuts := np.arange(2, runs - 1)):
        return 0, -math.inf
    fits = np.cumsum(offsets)[cuts - 1] ** 2 * runs / (cuts * (runs - cuts))
    explained = fits.max() / (offsets @ offsets + runs * _ROUNDING**2)
    return int(cuts[fits.argmax()]), -(runs - 1) / 2 * math.log(1 - explained) - math.log(runs)


def _gains(
    values: Numbers, places: Indices, ramp: tuple[int, int]
) -> tuple[Numbers, tuple[int, int, float] | None]:
    """Each step's log-likelihood ratio against the model without it; and the drift, if the best model has one.

    Each likelihood is summed over the noise and drift models, each fitted by generalised least squares.
    """
    runs, count = len(values), len(places)
    time = np.arange(runs)
    spans = (0, runs - 1), ramp
    ramps = [np.clip((time - start) / (stop - start), 0, 1) for start, stop in spans]
    columns = np.array([*(time >= places[:, None]), np.ones(runs), *ramps, values])
    phi = _AR_COEFFICIENTS[:, None, None]
    # The Prais-Winsten transform, which removes the autocorrelation.
    first, rest = columns[:, :1] * np.sqrt(1 - phi**2), columns[:, 1:] - phi * columns[:, :-1]
    whitened = np.concatenate((first, rest), axis=2)
    products = (whitened @ whitened.transpose(0, 2, 1))[:, None]
    # A large ridge penalty removes a drift term from the models that lack it.
    ridge = np.zeros((3, count + 3, count + 3))
    ridge[[0, 0, 1, 2], [-2, -1, -1, -2], [-2, -1, -1, -2]] = 1e9
    inverse = np.linalg.inv(products[..., :-1, :-1] + ridge + 1e-9 * np.eye(count + 3))
    sizes = (inverse @ products[..., :-1, -1:])[..., 0]
    explained = (sizes * products[..., :-1, -1]).sum(axis=-1)
    residual_squares = products[..., -1, -1] - explained + runs * _ROUNDING**2
    extra_squares = (sizes**2 / np.diagonal(inverse, axis1=-2, axis2=-1))[..., :count]
    penalties = (_AR_PENALTIES - np.log(1 - _AR_COEFFICIENTS**2) / 2)[:, None] + _DRIFT_PENALTIES
    half = max(runs - count - 1, 1) / 2
    with_all = -half * np.log(residual_squares) - penalties
    without = -half * np.log(residual_squares[..., None] + extra_squares) - penalties[..., None]
    gains = np.logaddexp.reduce(with_all.reshape(-1)) - np.logaddexp.reduce(without.reshape(9, -1), axis=0)
    noise_model, kind = np.unravel_index(with_all.argmax(), with_all.shape)
    drifts = kind and runs >= _SHORTEST_DRIFT and with_all.max() - with_all[:, 0].max() >= _MIN_GAIN
    return gains, (*spans[kind - 1], float(sizes[noise_model, kind, count + kind])) if drifts else None


def _refit_positions(values: Numbers, places: Indices) -> Indices:
    """Moves each step to its best position between its neighbours, after one step was removed."""
    edges = [0, *places.tolist(), len(values)]
    for at in range(1, len(edges) - 1):
        if cut := _best_cut(values[edges[at - 1] : edges[at + 1]])[0]:
            edges[at] = edges[at - 1] + cut
    return np.array(edges[1:-1], np.intp)


def _best_ramp(values: Numbers) -> tuple[int, int]:
    spans, ramps = _ramps(len(values))
    return spans[int(np.abs(ramps @ values).argmax())]


@lru_cache(maxsize=256)
def _ramps(runs: int) -> tuple[list[tuple[int, int]], Numbers]:
    marks = np.unique(np.linspace(0, runs - 1, 13).round().astype(int)).tolist()
    spans = [(a, b) for a, b in combinations(marks, 2) if b - a >= min(_SHORTEST_DRIFT, runs - 1)]
    ramps = np.array([np.clip((np.arange(runs) - a) / (b - a), 0, 1) for a, b in spans])
    ramps -= ramps.mean(axis=1, keepdims=True)
    return spans, ramps / np.linalg.norm(ramps, axis=1, keepdims=True)
