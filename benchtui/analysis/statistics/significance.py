"""How likely each difference would be if nothing had changed, by the best evidence that there is."""

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from benchtui.analysis.statistics.evidence import Evidence
from benchtui.analysis.statistics.usual import usual
from benchtui.frames.frame import Indices, Mask, Numbers

_T = TypeVar("_T")
_Both = tuple[_T, _T]
"""Of the base, and of the new side."""

SHORTEST_HISTORY = 4
_LARGEST_EXACT = 30
_FEWEST_REPEATS = 3
_LIKELY_NIGHT_NOISE, _WEIGHT_OF_SAMPLES = 0.015, 3
"""A short history is eked out with so many runs that vary as the samples do, and by this share from run to run."""


class Method(IntEnum):
    NONE = 0
    EXACT = 1
    RANKS = 2
    WELCH = 3
    HISTORY = 4
    RANGES = 5


@dataclass(frozen=True, eq=False)
class Tests:
    """Arrays by comparison."""

    method: Indices
    p: Numbers
    sizes: Numbers
    """How many measurements were used, on each side."""
    doubted: Mask
    """Other evidence speaks against the test: ranges that overlap, or ranks that point the other way."""
    level: Numbers
    """What the history leads one to expect, where it was used."""


def can_be_tested(base: Evidence, new: Evidence, history: Numbers) -> Mask:
    has_history = np.isfinite(history).sum(axis=1) >= SHORTEST_HISTORY
    return np.asarray(
        (base.repeats > 0) & (new.repeats > 0) & (((base.count > 1) & (new.count > 1)) | has_history)
    )


def run_tests(
    base: Evidence, new: Evidence, history: Numbers, levels: Numbers, *, repeats_are_runs: bool
) -> Tests:
    """Each comparison gets the first test that it has the evidence for.

    `levels` is the p that each test must be able to reach, to count after correction.
    """
    tester = _Tester(new.mean - base.mean, levels)
    repeats = base.repeats.astype(np.float64), new.repeats.astype(np.float64)
    fewest_repeats = np.minimum(*repeats)
    between_runs = (base.sd_of_repeats, new.sd_of_repeats), repeats
    counts = base.count, new.count
    # Only whole runs show what varies from night to night, so nothing but several of them outranks a history.
    tester.against_history(history, base, new, (fewest_repeats < _FEWEST_REPEATS) | (not repeats_are_runs))
    # Repeats come before the samples within them, since they also show what varies from run to run.
    tester.ranks(repeats, (base.repeat_values, new.repeat_values))
    tester.ranks((base.sample_count, new.sample_count), (base.samples, new.samples))
    tester.welch(Method.WELCH, fewest_repeats >= _FEWEST_REPEATS, *between_runs)
    tester.welch(Method.WELCH, np.isfinite(base.sd) & np.isfinite(new.sd), (base.sd, new.sd), counts)
    tester.welch(Method.WELCH, fewest_repeats > 1, *between_runs)
    has_ranges = (
        np.isfinite(base.high - base.low) & np.isfinite(new.high - new.low) & (np.minimum(*counts) > 1)
    )
    ranged = tester.welch(Method.RANGES, has_ranges, (_sd_from_range(base), _sd_from_range(new)), counts)
    tester.tests.doubted[ranged] = (_lies_within(base, new) | _lies_within(new, base))[ranged]
    return tester.tests


def holm(p: Numbers, families: Indices, alpha: float) -> Mask:
    """Which tests stand, so that the chance of any false one within a family is at most `alpha`."""
    tested = np.flatnonzero(np.isfinite(p))
    order = tested[np.lexsort((p[tested], families[tested]))]
    _, starts, members, sizes = np.unique(
        families[order], return_index=True, return_inverse=True, return_counts=True
    )
    fails = p[order] > alpha / (sizes[members] - (np.arange(len(order)) - starts[members]))
    failures = np.cumsum(fails)
    stands = np.zeros(len(p), np.bool_)
    stands[order] = failures == (failures - fails)[starts][members]
    return stands


class _Tester:
    """Fills in `tests`. Each method takes only the comparisons that no earlier one has."""

    def __init__(self, gap: Numbers, levels: Numbers) -> None:
        size = len(gap)
        self.tests = Tests(
            np.zeros(size, np.intp),
            np.full(size, np.nan),
            np.ones((size, 2)),
            np.zeros(size, np.bool_),
            np.full(size, np.nan),
        )
        self._gap = gap
        self._levels = levels

    def ranks(self, counts: _Both[Numbers], values: _Both[Callable[[int], Numbers]]) -> None:
        """Mann-Whitney, where the most extreme order of the values would be rare enough to count."""
        by_size = defaultdict(list)
        for comparison in self._untested(np.minimum(*counts) > 1).tolist():
            sizes = int(counts[0][comparison]), int(counts[1][comparison])
            if _least_p_of_ranks(*sizes) <= self._levels[comparison]:
                by_size[sizes].append(comparison)
        for sizes, members in by_size.items():
            from scipy.stats import mannwhitneyu

            base, new = (np.array([*map(side, members)]) for side in values)
            found = mannwhitneyu(
                new, base, axis=1, method="exact" if max(sizes) <= _LARGEST_EXACT else "asymptotic"
            )
            chosen = np.array(members)
            self._record(Method.RANKS, chosen, np.asarray(found.pvalue), sizes)
            leaning = np.asarray(found.statistic) - sizes[0] * sizes[1] / 2
            self.tests.doubted[chosen] = leaning * self._gap[chosen] < 0

    def welch(self, method: Method, able: Mask, sds: _Both[Numbers], counts: _Both[Numbers]) -> Indices:
        chosen = self._untested(able)
        n_a, n_b = counts[0][chosen], counts[1][chosen]
        a, b = sds[0][chosen] ** 2 / n_a, sds[1][chosen] ** 2 / n_b
        freedom = np.nan_to_num((a + b) ** 2 / (a**2 / (n_a - 1) + b**2 / (n_b - 1)), nan=1)
        self._record(method, chosen, _t_test(self._gap[chosen], np.sqrt(a + b), freedom), (n_a, n_b))
        return chosen

    def against_history(self, history: Numbers, base: Evidence, new: Evidence, able: Mask) -> None:
        runs = np.isfinite(history).sum(axis=1)
        if not len(chosen := self._untested(able & (runs >= SHORTEST_HISTORY))):
            return
        level, runs_at_level, squares, freedom = usual(history[chosen], new.mean[chosen])
        theirs, ours = (_variance_of_mean(side)[chosen] for side in (base, new))
        within = (np.where(np.isnan(theirs), ours, theirs) + np.where(np.isnan(ours), theirs, ours)) / 2
        weight = np.where(np.isnan(within), 0, _WEIGHT_OF_SAMPLES)
        freedom = np.maximum(freedom + weight, 1)
        variance = (squares + weight * np.nan_to_num(within + (_LIKELY_NIGHT_NOISE * level) ** 2)) / freedom
        gap = new.mean[chosen] - level
        # A run whose own samples scatter widely proves less.
        error = np.sqrt(np.fmax(variance, ours / 2) + variance / runs_at_level)
        self._record(Method.HISTORY, chosen, _t_test(gap, error, freedom), (runs[chosen], new.count[chosen]))
        self.tests.level[chosen], self.tests.doubted[chosen] = level, gap * self._gap[chosen] < 0

    def _untested(self, able: Mask) -> Indices:
        return np.flatnonzero((self.tests.method == Method.NONE) & np.isfinite(self._gap) & able)

    def _record(self, method: Method, chosen: Indices, p: Numbers, sizes: _Both[ArrayLike]) -> None:
        self.tests.method[chosen], self.tests.p[chosen] = method, p
        self.tests.sizes[chosen, 0], self.tests.sizes[chosen, 1] = sizes


def _t_test(gap: Numbers, error: Numbers, freedom: Numbers) -> Numbers:
    if not len(gap):
        return gap
    from scipy.special import stdtr

    return np.asarray(np.where(gap == 0, 1.0, 2 * stdtr(freedom, -np.abs(gap) / error)))


def _least_p_of_ranks(base_size: int, new_size: int) -> float:
    base_size, new_size = min(base_size, 100), min(new_size, 100)  # More can only make it smaller still.
    return 2 / math.comb(base_size + new_size, base_size)


def _sd_from_range(side: Evidence) -> Numbers:
    """By Blom's approximation of the range that so many normal values have."""
    if not (side.count > 1).any():
        return np.full(len(side.count), np.nan)
    from scipy.special import ndtri

    return np.asarray((side.high - side.low) / (2 * ndtri((side.count - 0.375) / (side.count + 0.25))))


def _variance_of_mean(side: Evidence) -> Numbers:
    deviation = np.where(np.isnan(side.sd), _sd_from_range(side), side.sd)
    return np.asarray(np.where(np.isfinite(deviation), deviation**2 / side.count, np.nan))


def _lies_within(one: Evidence, other: Evidence) -> Mask:
    return (one.mean >= other.low) & (one.mean <= other.high)
