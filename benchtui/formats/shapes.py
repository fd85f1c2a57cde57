"""Columns, tables and metrics for formats whose files bring names of their own."""

import math
import re
import statistics
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache

from benchtui.formats.base import UnreadableError
from benchtui.formats.values import items, number
from benchtui.model import Better, Column, Kind, Label, Metric, Role, Table

MAX_COLUMNS = 200
NOT_FINITE = "not a finite number"

_CATALOG_NAMES = frozenset(
    {"source", "started", "status", "name", "note", "run", "format", "path", "line"}
    | {"check", "verdict", "message", "change", "table"}
)
# Not float(): it also takes `1_000`, `nan` and `infinity`, which as labels are words.
_NUMBER = re.compile(r"[-+]?(?:[0-9]{1,15}(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]{1,2})?")
_TRUTHS = {"true": "True", "false": "False"}


def free_names(names: Iterable[str], taken: Collection[str] = ()) -> dict[str, str]:
    """A column name for each of a file's own names. One that is in use gains an underscore."""
    chosen: dict[str, str] = {}
    used = {*_CATALOG_NAMES, *taken}
    for name in dict.fromkeys(names):
        if len(chosen) == MAX_COLUMNS:
            raise UnreadableError(f"more than the limit of {MAX_COLUMNS} columns")
        free = re.sub(r"[.\s]+", "_", name).lstrip("_") or "unnamed"
        while free in used:
            free += "_"
        used.add(free)
        chosen[name] = free
    return chosen


def plain(value: object) -> Label:
    """One spelling for a label: `3`, `"3"` and `"3.0"` are all 3."""
    if value is None or value == "":
        return None
    text = str(value)
    if not _NUMBER.fullmatch(text):
        return _TRUTHS.get(text.lower(), text)
    found = float(text)
    return int(found) if found.is_integer() and abs(found) < 2**53 else found


def label_columns(
    names: Mapping[str, str], rows: Sequence[Mapping[str, Label]], role: Role, importance: int
) -> tuple[Column, ...]:
    """For what `free_names` gave, and rows that use its names. A column with any text in it is text."""
    columns = []
    for title, name in names.items():
        kind = Kind.TEXT if any(isinstance(row.get(name), str) for row in rows) else Kind.NUMBER
        columns.append(Column(name, title, role, kind, importance=importance, exact=kind is Kind.NUMBER))
    return tuple(columns)


def own_labels(
    records: Sequence[Mapping[str, object]], taken: Iterable[Column], role: Role, importance: int
) -> tuple[list[dict[str, Label]], tuple[Column, ...]]:
    """The records as labels, and the columns for them in order of name."""
    names = free_names(sorted({key for record in records for key in record}), [c.name for c in taken])
    rows = [{names[key]: plain(value) for key, value in record.items()} for record in records]
    return rows, label_columns(names, rows, role, importance)


@lru_cache(maxsize=1024)
def table_of(name: str, columns: tuple[Column, ...], merge_keys: tuple[str, ...]) -> Table:
    """The same object for the same definition, so that files of one shape share a table."""
    return Table(name, columns, merge_keys)


def count_column(name: str, title: str, role: Role, importance: int, *aliases: str) -> Column:
    return Column(name, title, role, Kind.NUMBER, importance=importance, aliases=aliases, exact=True)


def metric_column(name: str, title: str, better: Better | None, importance: int, unit: str = "") -> Column:
    return Column(name, title, Role.METRIC, Kind.NUMBER, unit, better=better, importance=importance)


def time_column(name: str, title: str, better: Better | None, importance: int, *aliases: str) -> Column:
    return Column(name, title, Role.METRIC, Kind.NUMBER, "s", "auto", better, importance, aliases)


def samples_of(value: object, scale: float = 1.0) -> tuple[float, ...]:
    return tuple(found * scale for found in map(number, items(value)) if found is not None)


def from_samples(samples: Sequence[float]) -> Metric:
    mean = sum(samples) / len(samples)
    if not math.isfinite(mean):
        return Metric(mean, n=len(samples), suspect=NOT_FINITE)
    sd = None
    if len(samples) > 1:
        sd = math.sqrt(sum((sample - mean) * (sample - mean) for sample in samples) / (len(samples) - 1))
    return Metric(mean, sd, statistics.median(samples), min(samples), max(samples), len(samples), (*samples,))


def from_statistics(statistics_by_name: Mapping[str, object]) -> Metric | None:
    """For the names that most tools use. None without a mean."""
    mean, sd, median, low, high = (
        number(statistics_by_name.get(name)) for name in ("mean", "stddev", "median", "min", "max")
    )
    return None if mean is None else Metric(mean, sd, median, low, high)


def doubted(metric: Metric) -> Metric:
    """Flags a time or a rate that cannot have been measured, so that it is neither best nor a divisor."""
    if 0 < metric.value < math.inf or metric.suspect:
        return metric
    if not math.isfinite(metric.value):
        return metric._replace(suspect=NOT_FINITE)
    return metric._replace(suspect="negative" if metric.value else "no time was measured")
