"""How likely each difference would be if nothing had changed, by the best evidence that there is."""

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np

from benchtui.catalog.frame import Indices, Mask, Numbers
from benchtui.compare.evidence import Evidence

SHORTEST_HISTORY = 4
_LARGEST_EXACT = 30
_FEWEST_REPEATS = 3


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


def can_be_tested(base: Evidence, new: Evidence, history: Numbers) -> Mask:
    has_history = np.isfinite(history).sum(axis=1) >= SHORTEST_HISTORY
    return np.asarray(
        (base.repeats > 0) & (new.repeats > 0) & (((base.count > 1) & (new.count > 1)) | has_history)
    )


def run_tests(base: Evidence, new: Evidence, history: Numbers, levels: Numbers) -> Tests:
    """`levels` is the p that each test must be able to reach, to count after correction."""
    size = len(base.mean)
    tests = Tests(
        np.zeros(size, np.intp), np.full(size, np.nan), np.ones((size, 2)), np.zeros(size, np.bool_)
    )
    gap = new.mean - base.mean

    def left(*conditions: Mask) -> Indices:
        return np.flatnonzero(np.all([tests.method == Method.NONE, np.isfinite(gap), *conditions], axis=0))

    def welch(method: Method, chosen: Indices, *sides: tuple[Numbers, Numbers]) -> None:
        (sd_a, n_a), (sd_b, n_b) = ((sd[chosen], n[chosen]) for sd, n in sides)
        a, b = sd_a**2 / n_a, sd_b**2 / n_b
        freedom = np.nan_to_num((a + b) ** 2 / (a**2 / (n_a - 1) + b**2 / (n_b - 1)), nan=1)
        _record(tests, method, chosen, _t_test(gap[chosen], np.sqrt(a + b), freedom), n_a, n_b)

    # Repeats come before the samples within them, since they also show what varies from run to run.
    repeats = base.repeats.astype(np.float64), new.repeats.astype(np.float64)
    _ranks(
        tests,
        left(base.repeats > 1, new.repeats > 1),
        repeats,
        (base.repeat_values, new.repeat_values),
        levels,
        gap,
    )
    counts = base.sample_count, new.sample_count
    _ranks(tests, left(counts[0] > 1, counts[1] > 1), counts, (base.samples, new.samples), levels, gap)
    by_repeats = (base.sd_of_repeats, repeats[0]), (new.sd_of_repeats, repeats[1])
    welch(Method.WELCH, left(base.repeats >= _FEWEST_REPEATS, new.repeats >= _FEWEST_REPEATS), *by_repeats)
    within = (base.sd, base.count), (new.sd, new.count)
    welch(Method.WELCH, left(np.isfinite(base.sd), np.isfinite(new.sd)), *within)
    welch(Method.WELCH, left(base.repeats > 1, new.repeats > 1), *by_repeats)

    runs = np.isfinite(history).sum(axis=1)
    chosen = left(runs >= SHORTEST_HISTORY)
    error = np.nanstd(history[chosen], axis=1, ddof=1) * np.sqrt(
        1 / repeats[0][chosen] + 1 / repeats[1][chosen]
    )
    _record(
        tests,
        Method.HISTORY,
        chosen,
        _t_test(gap[chosen], error, runs[chosen] - 1.0),
        runs[chosen],
        repeats[1][chosen],
    )

    ranged = left(
        np.isfinite(base.high - base.low), np.isfinite(new.high - new.low), base.count > 1, new.count > 1
    )
    welch(
        Method.RANGES,
        ranged,
        *(((side.high - side.low) / _expected_range(side.count), side.count) for side in (base, new)),
    )
    inside = [(one.mean >= other.low) & (one.mean <= other.high) for one, other in ((base, new), (new, base))]
    tests.doubted[ranged] = (inside[0] | inside[1])[ranged]
    return tests


def usual_step(history: Numbers) -> Numbers:
    """How far a value moves from one run to the next, unmoved by a few real changes. NaN for a short history."""
    steps = np.abs(np.diff(history, axis=1))
    enough = np.isfinite(steps).sum(axis=1) >= SHORTEST_HISTORY
    usual = np.full(len(history), np.nan)
    usual[enough] = np.nanmedian(steps[enough], axis=1)
    return usual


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


def _record(tests: Tests, method: Method, chosen: Indices, p: Numbers, base_size: Any, new_size: Any) -> None:
    tests.method[chosen], tests.p[chosen] = method, p
    tests.sizes[chosen, 0], tests.sizes[chosen, 1] = base_size, new_size


def _t_test(gap: Numbers, error: Numbers, freedom: Numbers) -> Numbers:
    if not len(gap):
        return gap
    from scipy.special import stdtr

    return np.asarray(np.where(gap == 0, 1.0, 2 * stdtr(freedom, -np.abs(gap) / error)))


def _expected_range(count: Numbers) -> Numbers:
    """Of so many normal values, in deviations: Blom's approximation."""
    if not (count > 1).any():
        return count
    from scipy.special import ndtri

    return np.asarray(2 * ndtri((count - 0.375) / (count + 0.25)))


def _ranks(
    tests: Tests,
    candidates: Indices,
    counts: tuple[Numbers, Numbers],
    values: tuple[Callable[[int], Numbers], Callable[[int], Numbers]],
    levels: Numbers,
    gap: Numbers,
) -> None:
    """Mann-Whitney, where the most extreme order of the values would be rare enough to count."""
    by_size = defaultdict(list)
    for comparison in candidates.tolist():
        sizes = int(counts[0][comparison]), int(counts[1][comparison])
        if 2 / math.comb(min(sizes[0], 100) + min(sizes[1], 100), min(sizes[0], 100)) <= levels[comparison]:
            by_size[sizes].append(comparison)
    for sizes, members in by_size.items():
        from scipy.stats import mannwhitneyu

        base, new = (np.array([*map(side, members)]) for side in values)
        found = mannwhitneyu(
            new, base, axis=1, method="exact" if max(sizes) <= _LARGEST_EXACT else "asymptotic"
        )
        chosen = np.array(members)
        _record(tests, Method.RANKS, chosen, np.asarray(found.pvalue), *sizes)
        tests.doubted[chosen] = (np.asarray(found.statistic) - sizes[0] * sizes[1] / 2) * gap[chosen] < 0
