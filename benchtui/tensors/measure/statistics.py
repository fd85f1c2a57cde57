"""Statistics of a tensor of any size, over its finite values. Complex values count by magnitude."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchtui.tensors.storage.handles import Values
from benchtui.tensors.storage.windows import (
    Index,
    Progress,
    chunks,
    ignore_progress,
    index_in,
    part_of,
    whole,
)

HISTOGRAM_BINS = 720
FLOAT16_LIMIT = 65504.0


@dataclass(slots=True)
class Statistics:
    count: int = 0
    nan: int = 0
    posinf: int = 0
    neginf: int = 0
    zeros: int = 0
    finite: int = 0
    min: float | None = None
    max: float | None = None
    mean: float | None = None
    _squares: float = field(default=0.0, repr=False)
    """The sum of squared distances from the mean."""
    histogram: NDArray[np.int64] | None = None
    """Equal bins from `min` to `max`."""

    @property
    def std(self) -> float | None:
        return math.sqrt(self._squares / self.finite) if self.finite else None

    @property
    def norm(self) -> float | None:
        return None if self.mean is None else math.sqrt(self._squares + self.finite * self.mean * self.mean)

    def add(self, values: NDArray[Any], weights: NDArray[np.int64] | None = None) -> None:
        """Flat real values, each counted once or as often as its weight says."""

        def number_of(mask: NDArray[np.bool_]) -> int:
            return int(np.count_nonzero(mask) if weights is None else weights[mask].sum())

        self.count += len(values) if weights is None else int(weights.sum())
        low, high = float(values.min()), float(values.max())
        if not (math.isfinite(low) and math.isfinite(high)):
            self.nan += number_of(np.isnan(values))
            self.posinf += number_of(values == np.inf)
            self.neginf += number_of(values == -np.inf)
            keep = np.isfinite(values)
            values, weights = values[keep], None if weights is None else weights[keep]
            if not len(values):
                return
            low, high = float(values.min()), float(values.max())
        self.zeros += number_of(values == 0)
        self.min = low if self.min is None else min(self.min, low)
        self.max = high if self.max is None else max(self.max, high)
        self._add_moments(values, weights)

    def _add_moments(self, values: NDArray[Any], weights: NDArray[np.int64] | None) -> None:
        size = len(values) if weights is None else int(weights.sum())
        distances = values.astype(np.float64)
        mean = float(distances.sum() if weights is None else distances @ weights) / size
        distances -= mean
        # Not a matrix product, which would wake a thread on every core of the machine being measured.
        squares = float(np.einsum("i,i", distances, distances if weights is None else distances * weights))
        # Chan's update, which stays exact where the mean is large beside the deviation.
        shift, total = mean - (self.mean or 0.0), self.finite + size
        self._squares += squares + (shift * shift * self.finite * size / total if self.finite else 0)
        self.mean, self.finite = (self.mean or 0.0) + shift * size / total, total


def real(array: NDArray[Any]) -> NDArray[Any]:
    if array.dtype.kind == "c":
        return np.where(np.isnan(array), np.nan, np.abs(array))
    # NumPy works on float16 one element at a time.
    return array.astype(np.float32) if array.dtype == np.float16 or array.dtype.kind == "b" else array


def measure(values: Values, progress: Progress = ignore_progress, *, histogram: bool = False) -> Statistics:
    table = values.code_table
    with np.errstate(all="ignore"):
        if table is not None and math.prod(values.shape) > len(table):
            return _measure_codes(values, table, progress, histogram)
        return _measure_values(values, progress, histogram)


def _measure_codes(values: Values, table: NDArray[Any], progress: Progress, histogram: bool) -> Statistics:
    counts = np.zeros(len(table), np.int64)
    for window in chunks(whole(values.shape), progress, times=4):  # Each chunk costs a whole table of counts.
        counts += np.bincount(values.read_codes(window).reshape(-1), minlength=len(table))
    used, weights = real(table)[counts > 0], counts[counts > 0]
    found = Statistics()
    found.add(used, weights)
    if histogram and found.finite:
        found.histogram = _bins(used, found, weights)
    return found


def _measure_values(values: Values, progress: Progress, histogram: bool) -> Statistics:
    """The bins depend on the extremes, so a histogram takes a second pass."""
    found, everything, passes = Statistics(), whole(values.shape), 2 if histogram else 1
    for window in chunks(everything, part_of(progress, 0, passes)):
        found.add(real(values.read(window)).reshape(-1))
    if histogram and found.finite:
        found.histogram = np.zeros(HISTOGRAM_BINS, np.int64)
        for window in chunks(everything, part_of(progress, 1, passes)):
            found.histogram += _bins(real(values.read(window)).reshape(-1), found)
    return found


def find_first(
    values: Values, wanted: Callable[[NDArray[Any]], NDArray[np.bool_]], progress: Progress = ignore_progress
) -> Index | None:
    for window in chunks(whole(values.shape), progress):
        matches = wanted(real(values.read(window))).reshape(-1)
        if matches.any():
            return index_in(window, int(matches.argmax()))
    return None


def alert(dtype: str, nan: int | None, infinite: int | None, extremes: tuple[float | None, ...]) -> str:
    """The worst that can be said of a tensor, if anything. Counts are None where a dump has none."""
    known = [value for value in extremes if value is not None]
    if nan or (nan is None and any(map(math.isnan, known))):
        return "NaN"
    if infinite or any(map(math.isinf, known)):
        return "Inf"
    return "limit" if dtype == "float16" and any(abs(value) >= FLOAT16_LIMIT for value in known) else ""


def _bins(
    values: NDArray[Any], found: Statistics, weights: NDArray[np.int64] | None = None
) -> NDArray[np.int64]:
    if found.finite < found.count:
        keep = np.isfinite(values)
        values, weights = values[keep], None if weights is None else weights[keep]
    low, high = found.min or 0.0, found.max or 0.0
    # Halved, so that the distance between the extremes of float64 is finite.
    places = np.multiply(values, 0.5, dtype=np.float64)
    places -= low / 2
    places *= HISTOGRAM_BINS / (high / 2 - low / 2) if high / 2 > low / 2 else 0
    bins = np.clip(places.astype(np.intp), 0, HISTOGRAM_BINS - 1)
    return np.bincount(bins, weights, HISTOGRAM_BINS).astype(np.int64)
