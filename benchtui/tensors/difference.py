"""How far a candidate tensor is from a golden one, and whether a rule calls that a divergence."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchtui.tensors.handles import Recorded, Values, Window
from benchtui.tensors.statistics import Statistics, real
from benchtui.tensors.windows import Index, Progress, chunks, ignore_progress, index_in, whole

_TINY = 2.2e-16
_SMALLEST_SHARE = 1.19e-7
# pymlbenchmark computes its limit so, which is one step above the literal 1.5e-4.
_PYMLBENCHMARK_LIMIT = 1.5 * 10.0**-4
_FORGIVEN_LABELS = 2


@dataclass(frozen=True, slots=True)
class Rule:
    name: str = "similarity"
    min_cosine: float = 0.99
    max_distance: float = 0.1
    rtol: float = 1e-5
    atol: float | None = None
    statistics_tolerance: float = 0.1


@dataclass(slots=True)
class Difference:
    """Metrics are over the elements that are finite on both sides, and None where there are none."""

    reason: str = ""
    """Why it diverged; empty if it did not."""
    metrics: dict[str, float | None] = field(default_factory=dict)
    worst: Index | None = None
    """The first element that is not finite on one side only, else the one with the largest error."""
    golden: Statistics = field(default_factory=Statistics)
    candidate: Statistics = field(default_factory=Statistics)
    unlike_nonfinite: int = 0


class Reshaped:
    """A 2-D tensor as its row-major flattening."""

    code_table = None

    def __init__(self, values: Values) -> None:
        self._values = values
        self.shape = (math.prod(values.shape),)
        self.dtype = values.dtype

    def read(self, window: Window) -> NDArray[Any]:
        (span,), width = window, self._values.shape[1]
        first, last = span.start // width, (span.stop - 1) // width
        if first == last:
            part = slice(span.start % width, span.stop - first * width)
            return self._values.read((slice(first, last + 1), part)).reshape(-1)
        rows = self._values.read((slice(first, last + 1), slice(0, width)))
        return rows.reshape(-1)[span.start - first * width : span.stop - first * width]

    read_codes = read


class Subtracted:
    """Candidate less golden."""

    code_table = None

    def __init__(self, golden: Values, candidate: Values) -> None:
        self._sides = golden, candidate
        self.shape = golden.shape
        self.dtype = np.result_type(golden.dtype, candidate.dtype, np.float64)

    def read(self, window: Window) -> NDArray[Any]:
        golden, candidate = (side.read(window).astype(self.dtype) for side in self._sides)
        with np.errstate(all="ignore"):
            return np.where(_alike(golden, candidate), 0, candidate - golden)

    read_codes = read


def aligned(golden: Values, candidate: Values, rule: Rule) -> Values:
    flattens = rule.name == "pymlbenchmark" and (len(golden.shape), len(candidate.shape)) == (1, 2)
    return Reshaped(candidate) if flattens else candidate


def compare_values(
    golden: Values, candidate: Values, rule: Rule, progress: Progress = ignore_progress
) -> Difference:
    other = aligned(golden, candidate, rule)
    if golden.shape != other.shape:
        forgiven = rule.name == "pymlbenchmark" and _forgiven_by_broadcast(golden, other)
        return Difference("" if forgiven else f"the shapes differ: {golden.shape} and {candidate.shape}")
    sums = _Sums(rule)
    with np.errstate(all="ignore"):
        for window in chunks(whole(golden.shape), lambda done: progress(done * 0.7)):
            sums.add(window, golden.read(window).reshape(-1), other.read(window).reshape(-1))
        found = sums.difference
        found.metrics = sums.metrics()
        if sums.count:
            found.metrics["kl_divergence"] = _kl_divergence(
                golden, other, found, lambda done: progress(0.7 + done * 0.3)
            )
    found.reason = sums.reason(labels=_are_labels(golden, other))
    return found


def compare_recorded(golden: Recorded, candidate: Recorded, rule: Rule) -> str | None:
    """Why they differ, nothing if they do not, or None if they have no statistic in common."""
    pairs = [
        (name, getattr(golden, name), getattr(candidate, name)) for name in ("max", "min", "mean", "norm")
    ]
    pairs = [(name, theirs, ours) for name, theirs, ours in pairs if theirs is not None and ours is not None]
    for name, theirs, ours in pairs:
        if math.isfinite(theirs) != math.isfinite(ours) or abs(
            ours - theirs
        ) > rule.statistics_tolerance * abs(theirs):
            return f"{name} is {ours:.4g}, against {theirs:.4g}"
    for name in ("nan", "posinf", "neginf"):
        theirs, ours = getattr(golden, name), getattr(candidate, name)
        if theirs is not None and ours is not None and bool(theirs) != bool(ours):
            return f"{name} count is {ours}, against {theirs}"
    return "" if pairs else None


def recorded_gap(golden: Recorded, candidate: Recorded) -> float:
    """The largest difference between their statistics, as a share of the golden one."""
    pairs = [
        (a, b) for a, b in zip(golden[:4], candidate[:4], strict=True) if a is not None and b is not None
    ]
    gaps = [
        abs(b - a) / abs(a) if a and math.isfinite(b - a) else math.inf for a, b in pairs if str(a) != str(b)
    ]
    return max(gaps, default=0.0)


class _Sums:
    def __init__(self, rule: Rule) -> None:
        self.difference = Difference()
        self.count = 0
        self._rule = rule
        self._outside = 0
        self._product = self._golden = self._candidate = self._squares = self._errors = self._relatives = 0.0
        self._largest_error = self._largest_relative = -1.0

    def add(self, window: Window, golden: NDArray[Any], candidate: NDArray[Any]) -> None:
        found = self.difference
        self._outside += self._count_outside(golden, candidate)
        wide = np.result_type(golden.dtype, candidate.dtype, np.float64)
        y, x = golden.astype(wide), candidate.astype(wide)
        found.golden.add(real(y))
        found.candidate.add(real(x))
        finite = np.isfinite(x) & np.isfinite(y)
        if not finite.all():
            unlike = ~finite & ~_alike(y, x)
            if unlike.any() and not found.unlike_nonfinite:
                found.worst = index_in(window, int(unlike.argmax()))
            found.unlike_nonfinite += int(unlike.sum())
            # Zeros on both sides add nothing to any sum.
            x, y = np.where(finite, x, 0), np.where(finite, y, 0)
        errors, sizes = np.abs(x - y), np.abs(y)
        relatives = np.divide(errors, sizes, out=np.zeros_like(errors), where=sizes > _TINY)
        at = int(errors.argmax())
        if errors[at] > self._largest_error:
            self._largest_error = float(errors[at])
            found.worst = found.worst if found.unlike_nonfinite else index_in(window, at)
        self.count += int(np.count_nonzero(finite))
        self._product += _dot(x, y)
        self._golden += _dot(y, y)
        self._candidate += _dot(x, x)
        self._squares += _dot(errors, errors)
        self._errors += float(errors.sum())
        self._relatives += float(relatives.sum())
        self._largest_relative = max(self._largest_relative, float(relatives.max()))

    def metrics(self) -> dict[str, float | None]:
        if not self.count:
            return {}
        lengths = math.sqrt(self._golden) * math.sqrt(self._candidate)
        cosine = max(min(self._product / lengths, 1), -1) if lengths else None
        distance = math.sqrt(self._squares / self._golden) if self._golden else math.inf
        if not self._squares and self._largest_error:
            # Values so small that their squares are 0 are compared by the largest error.
            golden = self.difference.golden
            distance = self._largest_error / (max(abs(golden.min or 0), abs(golden.max or 0)) or math.ulp(0))
        return {
            "cosine": cosine if self._largest_error else 1.0,
            "relative_distance": distance if self._largest_error else 0.0,
            "max_abs_error": self._largest_error,
            "mean_abs_error": self._errors / self.count,
            "rmse": math.sqrt(self._squares / self.count),
            "max_relative_error": self._largest_relative,
            "mean_relative_error": self._relatives / self.count,
            "accumulated_relative_error": self._relatives,
        }

    def reason(self, *, labels: bool) -> str:
        rule, found = self._rule, self.difference
        if rule.name != "similarity":
            forgiven = _FORGIVEN_LABELS if labels and rule.name == "pymlbenchmark" else 0
            return (
                f"{self._outside:,} of {found.golden.count:,} elements are too far apart"
                if self._outside > forgiven
                else ""
            )
        if found.unlike_nonfinite:
            return f"NaN or infinity differs in {found.unlike_nonfinite:,} of {found.golden.count:,} elements"
        cosine, distance = found.metrics.get("cosine"), found.metrics.get("relative_distance")
        if cosine is not None and cosine < rule.min_cosine:
            return f"cosine {cosine:.4f} is below {rule.min_cosine:g}"
        # Written so that a distance that overflowed to NaN is no match.
        if distance is not None and not distance <= rule.max_distance:
            return f"relative distance {distance:.3g} is above {rule.max_distance:g}"
        return ""

    def _count_outside(self, golden: NDArray[Any], candidate: NDArray[Any]) -> int:
        rule = self._rule
        if rule.name == "similarity":
            return 0
        if rule.name == "allclose":
            close = np.isclose(candidate, golden, rule.rtol, 1e-8 if rule.atol is None else rule.atol)
        else:
            # In the arrays' own type, so two float32 arrays are compared in float32.
            wide = np.result_type(golden.dtype, candidate.dtype, 1.0)
            gap = np.abs(candidate.astype(wide) - golden.astype(wide))
            close = (gap < (_PYMLBENCHMARK_LIMIT if rule.atol is None else rule.atol)) | _alike(
                golden, candidate
            )
        return len(close) - int(np.count_nonzero(close))


def _alike(golden: NDArray[Any], candidate: NDArray[Any]) -> NDArray[np.bool_]:
    return np.asarray((golden == candidate) | (np.isnan(golden) & np.isnan(candidate)))


def _dot(left: NDArray[Any], right: NDArray[Any]) -> float:
    return float(np.einsum("i,i", left, right.conj()).real)


def _are_labels(golden: Values, candidate: Values) -> bool:
    return bool(np.dtype(golden.dtype) == np.dtype(candidate.dtype) == np.int64)


def _forgiven_by_broadcast(golden: Values, candidate: Values) -> bool:
    """After a failure on shapes, pymlbenchmark still counts differing labels, and that count broadcasts."""
    try:
        shape = np.broadcast_shapes(golden.shape, candidate.shape)
    except ValueError:
        return False
    if not _are_labels(golden, candidate) or math.prod(shape) > 100_000_000:
        return False
    unequal = golden.read(whole(golden.shape)) != candidate.read(whole(candidate.shape))
    return int(np.count_nonzero(unequal)) <= _FORGIVEN_LABELS


def _kl_divergence(golden: Values, candidate: Values, found: Difference, progress: Progress) -> float | None:
    """As msaccucmp: each side is scaled to [0, 1] and then to a sum of 1, which needs its extremes first."""

    def scaled(values: NDArray[Any], statistics: Statistics) -> NDArray[Any]:
        low, high = statistics.min or 0.0, statistics.max or 0.0
        return np.asarray(((values - low) / (high - low) if high > low else values).clip(_SMALLEST_SHARE))

    weighted = ours = theirs = 0.0
    for window in chunks(whole(golden.shape), progress):
        y, x = (real(side.read(window)).reshape(-1).astype(np.float64) for side in (golden, candidate))
        if found.golden.finite < found.golden.count or found.candidate.finite < found.candidate.count:
            finite = np.isfinite(x) & np.isfinite(y)
            x, y = x[finite], y[finite]
        p, q = scaled(x, found.candidate), scaled(y, found.golden)
        weighted += _dot(p, np.log(p / q))
        ours, theirs = ours + float(p.sum()), theirs + float(q.sum())
    return max(weighted / ours + math.log(theirs / ours), 0.0) if ours > 0 and theirs > 0 else None
