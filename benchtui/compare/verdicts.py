"""Better, worse or noise: the verdict on each metric of many comparisons, and the reason in words."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from benchtui.catalog.frame import Indices, Mask, Numbers
from benchtui.compare.evidence import Evidence, History, Side
from benchtui.compare.significance import Method, Tests, can_be_tested, holm, run_tests, usual_step
from benchtui.model import Better, Column, Role

ALPHA = 0.02
"""The chance of any false alarm within one pair of runs, before the minimum effect lowers it further."""
MINIMUM_EFFECT = 0.05
_SUGGESTIVE = 0.05
_USUAL_STEPS = 3


class Outcome(IntEnum):
    """Worst first."""

    WORSE = 0
    UNSURE = 1
    REMOVED = 2
    BETTER = 3
    ADDED = 4
    NOISE = 5
    SAME = 6
    ABSENT = 7

    def __str__(self) -> str:
        return self.name.lower()


class Why(IntEnum):
    TEST = 0
    SMALL = 1
    USUAL = 2
    THRESHOLD = 3
    SUSPECT = 4
    FAILS = 5
    MINOR = 6


@dataclass(frozen=True, eq=False)
class Comparisons:
    base: Side
    new: Side
    history: History
    families: Indices
    """Which pair of runs each belongs to. Tests are corrected within a family."""


class Judgement(NamedTuple):
    """One metric of one comparison."""

    outcome: Outcome
    base: float
    new: float
    p: float
    method: Method
    sizes: tuple[int, int]
    why: Why
    effect: float
    doubted: bool

    @property
    def ratio(self) -> float:
        return self.new / self.base if self.base else math.nan


@dataclass(frozen=True, eq=False)
class Verdicts:
    """One metric's arrays, by comparison."""

    column: Column
    base: Numbers
    new: Numbers
    tests: Tests
    outcome: Indices
    why: Indices
    effect: float

    @property
    def gain(self) -> Numbers:
        """The relative change, signed so that better is positive."""
        with np.errstate(all="ignore"):
            change = np.where(self.new == self.base, 0, (self.new - self.base) / np.abs(self.base))
        return change if self.column.better is Better.HIGHER else -change

    def at(self, comparison: int) -> Judgement:
        tests, at = self.tests, comparison
        sizes = int(tests.sizes[at, 0]), int(tests.sizes[at, 1])
        figures = float(self.base[at]), float(self.new[at]), float(tests.p[at])
        return Judgement(
            Outcome(self.outcome[at]),
            *figures,
            Method(tests.method[at]),
            sizes,
            Why(self.why[at]),
            self.effect,
            bool(tests.doubted[at]),
        )


def judged_columns(comparisons: Comparisons) -> list[Column]:
    """The most important first."""
    frames = comparisons.base.frame, comparisons.new.frame
    columns = {**frames[0].columns, **frames[1].columns}.values()
    judged = [
        c for c in columns if c.role is Role.METRIC and c.better and any(c.name in f.arrays for f in frames)
    ]
    return sorted(judged, key=lambda column: -column.importance)


def judge(tables: Sequence[Comparisons], threshold: float | None = None) -> list[list[Verdicts]]:
    """Each table's verdicts, by metric. `threshold` is a share: the minimum effect, which also decides the unsure."""
    with np.errstate(all="ignore"):
        work = [
            (
                at,
                column,
                Evidence(table.base, column.name),
                Evidence(table.new, column.name),
                table.history.values(column.name),
            )
            for at, table in enumerate(tables)
            for column in judged_columns(table)
        ]
        verdicts: list[list[Verdicts]] = [[] for _ in tables]
        if not work:
            return verdicts
        families = np.concatenate([tables[at].families for at, *_ in work])
        testable = np.concatenate(
            [can_be_tested(a, b, past) & (not column.noiseless) for _, column, a, b, past in work]
        )
        cuts = np.cumsum([tables[at].base.size for at, *_ in work])[:-1]
        levels = np.split(ALPHA / np.maximum(np.bincount(families, testable), 1)[families], cuts)
        tests = [
            run_tests(base, new, history, level)
            for (_, _, base, new, history), level in zip(work, levels, strict=True)
        ]
        p = np.where(testable, np.concatenate([found.p for found in tests]), np.nan)
        standing = np.split(holm(p, families, ALPHA), cuts)
        for (at, column, base, new, history), found, stands in zip(work, tests, standing, strict=True):
            verdicts[at].append(_decide(column, base, new, history, found, stands, threshold))
    return verdicts


def _decide(
    column: Column,
    base: Evidence,
    new: Evidence,
    history: Numbers,
    tests: Tests,
    stands: Mask,
    threshold: float | None,
) -> Verdicts:
    effect = MINIMUM_EFFECT if threshold is None else threshold
    size = len(base.mean)
    found = Verdicts(
        column,
        base.mean,
        new.mean,
        tests,
        np.full(size, Outcome.NOISE, np.intp),
        np.zeros(size, np.intp),
        effect,
    )
    outcome, why, gain = found.outcome, found.why, found.gain
    direction = np.where(gain > 0, Outcome.BETTER, Outcome.WORSE)
    is_large = np.abs(gain) > effect if threshold is not None else np.abs(gain) >= effect
    if column.noiseless:
        tests.method[:], tests.p[:] = Method.EXACT, np.nan
        outcome[:] = direction
    else:
        outcome[(tests.method == Method.NONE) | (is_large & (tests.p < _SUGGESTIVE))] = Outcome.UNSURE
        # An earlier real change widens the spread of a history, and must not pass the next one off as noise.
        masked = np.flatnonzero((tests.method == Method.HISTORY) & is_large)
        steps = _USUAL_STEPS * usual_step(history[masked])
        outcome[masked[np.abs(new.mean - base.mean)[masked] > steps]] = Outcome.UNSURE
        why[stands & ~is_large] = Why.SMALL
        alarms = np.flatnonzero(stands & is_large & ~tests.doubted)
        # Measurements within one run can agree closely, and still move as much from each run to the next.
        is_usual = np.abs(new.mean - base.mean)[alarms] <= _USUAL_STEPS * usual_step(history[alarms])
        is_usual &= (base.repeats[alarms] == 1) & (tests.method[alarms] != Method.HISTORY)
        outcome[alarms] = np.where(is_usual, Outcome.NOISE, direction[alarms])
        why[alarms[is_usual]] = Why.USUAL
    if threshold is not None:
        open_ = outcome == Outcome.UNSURE
        outcome[open_], why[open_] = np.where(is_large, direction, Outcome.NOISE)[open_], Why.THRESHOLD
    outcome[base.mean == new.mean] = Outcome.SAME
    has_base, has_new = base.repeats > 0, new.repeats > 0
    outcome[~has_base] = np.where(has_new, Outcome.ADDED, Outcome.ABSENT)[~has_base]
    outcome[has_base & ~has_new] = Outcome.REMOVED
    spoiled = (~has_base & base.is_suspect & has_new) | (~has_new & new.is_suspect & has_base)
    outcome[spoiled], why[spoiled] = Outcome.UNSURE, Why.SUSPECT
    return found


def percent(base: float, new: float) -> str:
    if not base or not math.isfinite(new - base):
        return ""
    if new == base:
        return "0%"
    change = (new - base) / abs(base) * 100
    return f"×{new / base:.3g}" if change >= 999.5 else f"{change:+.{0 if abs(change) >= 9.95 else 1}f}%"


def reason(found: Judgement) -> str:
    """One sentence on why the verdict is what it is."""
    outcome, (base_size, new_size) = found.outcome, found.sizes
    if found.why is Why.FAILS:
        return "It was measured before, and now fails."
    if found.why is Why.MINOR:
        return "It moves the whole run by too little to count."
    if found.why is Why.SUSPECT:
        return "One side's figure cannot be right, so nothing is judged."
    if outcome in (Outcome.ADDED, Outcome.REMOVED):
        return f"Only the {'new' if outcome is Outcome.ADDED else 'base'} side has it."
    if outcome is Outcome.SAME:
        return "The two values are equal."
    if found.method is Method.EXACT:
        return "This metric does not vary from run to run, so any change counts."
    if found.why is Why.THRESHOLD:
        side = "within" if outcome is Outcome.NOISE else "beyond"
        return f"No test can decide it, and the change is {side} the threshold of {found.effect * 100:g}%."
    if found.method is Method.NONE:
        return "A side has one measurement and no deviation, range or history; a threshold would decide it."
    test = {
        Method.RANKS: f"Mann-Whitney on {base_size} and {new_size} values",
        Method.WELCH: f"Welch's test on {base_size} and {new_size} measurements",
        Method.HISTORY: f"The spread of the last {base_size} runs",
        Method.RANGES: f"The ranges of {base_size} and {new_size} measurements",
    }[found.method] + f" {'give' if found.method is Method.RANGES else 'gives'} p = {found.p:.2g}"
    if found.why is Why.SMALL:
        return f"{test}, but the change is under the minimum effect of {found.effect * 100:g}%."
    if found.why is Why.USUAL:
        return f"{test}, but this row often moves as much from one run to the next."
    if outcome is Outcome.UNSURE:
        if found.doubted:
            return f"{test}, but the measurements overlap too much to trust that."
        return f"{test}, which is too weak to stand after correction."
    if outcome is Outcome.NOISE:
        return f"{test}; the change is within what the measurements vary."
    return f"{test}, which stands after correction for the other tests of these two runs."
