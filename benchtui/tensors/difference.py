"""How far a candidate tensor is from a golden one, and whether a rule calls that a divergence."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchtui.tensors.handles import Values, Window
from benchtui.tensors.metrics import ErrorSums, alike, kl_divergence
from benchtui.tensors.statistics import Statistics
from benchtui.tensors.windows import Index, Progress, chunks, ignore_progress, index_in, whole

_ALLCLOSE_LIMIT = 1e-8
# pymlbenchmark computes its limit so, which is one step above the literal 1.5e-4.
_PYMLBENCHMARK_LIMIT = 1.5 * 10.0**-4
_FORGIVEN_LABELS = 2
_MOST_BROADCAST_ELEMENTS = 100_000_000
_FIRST_PASS_SHARE = 0.7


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


class _Flattened:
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
        return _subtract(*(side.read(window) for side in self._sides))

    read_codes = read


def _subtract(golden: NDArray[Any], candidate: NDArray[Any]) -> NDArray[Any]:
    dtype = np.result_type(golden.dtype, candidate.dtype, np.float64)
    golden, candidate = golden.astype(dtype), candidate.astype(dtype)
    with np.errstate(all="ignore"):
        return np.where(alike(golden, candidate), 0, candidate - golden)


def aligned(golden: Values, candidate: Values, rule: Rule) -> Values:
    flattens = rule.name == "pymlbenchmark" and (len(golden.shape), len(candidate.shape)) == (1, 2)
    return _Flattened(candidate) if flattens else candidate


def compare_values(
    golden: Values, candidate: Values, rule: Rule, progress: Progress = ignore_progress
) -> Difference:
    other = aligned(golden, candidate, rule)
    if golden.shape != other.shape:
        forgiven = rule.name == "pymlbenchmark" and _forgiven_by_broadcast(golden, other)
        return Difference("" if forgiven else f"the shapes differ: {golden.shape} and {candidate.shape}")
    sums, too_far = ErrorSums(), 0
    with np.errstate(all="ignore"):
        for window in chunks(whole(golden.shape), lambda done: progress(done * _FIRST_PASS_SHARE)):
            theirs, ours = golden.read(window).reshape(-1), other.read(window).reshape(-1)
            sums.add(window, theirs, ours)
            if rule.name != "similarity":
                too_far += int(np.count_nonzero(~_are_close(theirs, ours, rule)))
        metrics = sums.metrics()
        if sums.count:
            metrics["kl_divergence"] = kl_divergence(
                golden, other, sums, lambda done: progress(_FIRST_PASS_SHARE + done * (1 - _FIRST_PASS_SHARE))
            )
    found = Difference("", metrics, sums.worst, sums.golden, sums.candidate, sums.unlike_nonfinite)
    forgivable = _FORGIVEN_LABELS if rule.name == "pymlbenchmark" and _are_labels(golden, other) else 0
    if rule.name == "similarity":
        found.reason = _why_dissimilar(found, rule)
    elif too_far > forgivable:
        found.reason = f"{too_far:,} of {found.golden.count:,} elements are too far apart"
    return found


def _why_dissimilar(found: Difference, rule: Rule) -> str:
    if found.unlike_nonfinite:
        return f"NaN or infinity differs in {found.unlike_nonfinite:,} of {found.golden.count:,} elements"
    cosine, distance = found.metrics.get("cosine"), found.metrics.get("relative_distance")
    if cosine is not None and cosine < rule.min_cosine:
        return f"cosine {cosine:.4f} is below {rule.min_cosine:g}"
    # Written so that a distance that overflowed to NaN is no match.
    if distance is not None and not distance <= rule.max_distance:
        return f"relative distance {distance:.3g} is above {rule.max_distance:g}"
    return ""


def first_too_far(
    golden: Values, candidate: Values, rule: Rule, found: Difference, progress: Progress = ignore_progress
) -> Index | None:
    """The first element that is wrong. The two have one shape, and `found` is their difference.

    Similarity judges the whole, so there it is one whose error would pass the limit of distance if all had it.
    """
    typical = (found.golden.norm or 0) / math.sqrt(found.golden.finite or 1)
    with np.errstate(all="ignore"):
        for window in chunks(whole(golden.shape), progress):
            theirs, ours = golden.read(window).reshape(-1), candidate.read(window).reshape(-1)
            if rule.name == "similarity":
                errors = np.abs(_subtract(theirs, ours))
                close = errors <= rule.max_distance * typical
            else:
                close = _are_close(theirs, ours, rule)
            if not close.all():
                return index_in(window, int(close.argmin()))
    return None


def _are_close(golden: NDArray[Any], candidate: NDArray[Any], rule: Rule) -> NDArray[np.bool_]:
    """For the rules that judge each element."""
    if rule.name == "allclose":
        limit = _ALLCLOSE_LIMIT if rule.atol is None else rule.atol
        return np.asarray(np.isclose(candidate, golden, rule.rtol, limit))
    limit = _PYMLBENCHMARK_LIMIT if rule.atol is None else rule.atol
    # In the arrays' own type, so two float32 arrays are compared in float32.
    common = np.result_type(golden.dtype, candidate.dtype, 1.0)
    errors = np.abs(candidate.astype(common) - golden.astype(common))
    return np.asarray((errors < limit) | alike(golden, candidate))


def _are_labels(golden: Values, candidate: Values) -> bool:
    return bool(np.dtype(golden.dtype) == np.dtype(candidate.dtype) == np.int64)


def _forgiven_by_broadcast(golden: Values, candidate: Values) -> bool:
    """After a failure on shapes, pymlbenchmark still counts differing labels, and that count broadcasts."""
    try:
        shape = np.broadcast_shapes(golden.shape, candidate.shape)
    except ValueError:
        return False
    if not _are_labels(golden, candidate) or math.prod(shape) > _MOST_BROADCAST_ELEMENTS:
        return False
    unequal = golden.read(whole(golden.shape)) != candidate.read(whole(candidate.shape))
    return int(np.count_nonzero(unequal)) <= _FORGIVEN_LABELS
