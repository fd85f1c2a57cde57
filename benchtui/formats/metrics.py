"""Building metrics from samples or from summary statistics."""

import math
from collections.abc import Mapping, Sequence
from statistics import median

from benchtui.formats.parsing.values import items
from benchtui.model import NOT_FINITE, Metric
from benchtui.units import number


def samples_of(value: object, scale: float = 1.0) -> tuple[float, ...]:
    return tuple(found * scale for found in map(number, items(value)) if found is not None)


def from_samples(samples: Sequence[float]) -> Metric:
    mean = sum(samples) / len(samples)
    if not math.isfinite(mean):
        return Metric(mean, n=len(samples), suspect=NOT_FINITE)
    sd = None
    if len(samples) > 1:
        sd = math.sqrt(sum((sample - mean) * (sample - mean) for sample in samples) / (len(samples) - 1))
    return Metric(mean, sd, median(samples), min(samples), max(samples), len(samples), (*samples,))


def from_statistics(statistics_by_name: Mapping[str, object]) -> Metric | None:
    """Reads the keys that most tools use. None without a mean."""
    mean, sd, median, low, high = (
        number(statistics_by_name.get(name)) for name in ("mean", "stddev", "median", "min", "max")
    )
    return None if mean is None else Metric(mean, sd, median, low, high)


def doubted(metric: Metric) -> Metric:
    """Marks an impossible time or rate as suspect, so that it never ranks best or is used as a divisor."""
    if 0 < metric.value < math.inf or metric.suspect:
        return metric
    if not math.isfinite(metric.value):
        return metric._replace(suspect=NOT_FINITE)
    return metric._replace(suspect="negative" if metric.value else "no time was measured")
