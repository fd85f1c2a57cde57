"""A label's values side by side, with their ratios."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from benchtui.fields import Aspect, Field, Key
from benchtui.frames.frame import Frame, Indices
from benchtui.frames.keys import count_distinct, key_hashes, varies
from benchtui.frames.series import NIGHT_SECONDS, Series, differing_places, series_labels, times, usable
from benchtui.frames.store import Row, Store
from benchtui.model import Column, Kind, Look, Metric, Role, Table, Tier, Tone, tag
from benchtui.query.settings import ViewSettings
from benchtui.query.view import View
from benchtui.render import wording
from benchtui.render.shortening import shorten_name, without_shared_start
from benchtui.text import unused_names

MOST_VALUES = 12
_WIDEST_TITLE, _WIDEST_BASE = 14, 9
# Importances: two figures and their ratio, then the labels that tell rows apart, then the rest.
_FIRST_FIGURES, _MOST_TELLING, _TELLING, _AGES, _FURTHER_FIGURES, _FURTHER_RATIOS = 99, 98, 97, 96, 94, 80
_IMPLIED = 45
_AGE = Column("age", "Age", Role.INFO, look=Look.TAG, wording=tag({}, Tone.WARN))


def pivot_choices(frame: Frame, rows: Indices) -> list[Column]:
    """The labels on which these rows differ."""
    labels = (
        c
        for c in frame.columns.values()
        if c.role in (Role.IDENTITY, Role.PLACE, Role.VERSION) and not c.listing
    )
    return [c for c in labels if varies(frame, rows[frame.filled(c.name, rows)], c.name)]


def pivot_metric(view: View, settings: ViewSettings) -> Column | None:
    """The first metric that the view sorts by or names, or else the table's main one."""
    wanted = [
        *(sort.column for sort in view.query.sort),
        *settings.columns_of(view.frame),
        view.frame.main_metric,
    ]
    return min(
        view.filled_metrics,
        key=lambda c: wanted.index(c.name) if c.name in wanted else len(wanted),
        default=None,
    )


def rows_with_a_ratio(frame: Frame, rows: Indices, label: str) -> int:
    """How many rows of a pivot on this label would hold more than one figure."""
    rows = rows[frame.filled(label, rows)]
    names = _row_labels(frame, rows, label)
    cells = np.unique(key_hashes(frame, rows, [*names, label]), return_index=True)[1]
    return int((np.unique(key_hashes(frame, rows[cells], names), return_counts=True)[1] > 1).sum())


def pivot(
    frame: Frame, rows: Indices, label: str, metric: str, first: str | None = None
) -> tuple[Frame, list[str]]:
    """The latest figures with their ratios to the value `first`, or else to the first in order; and all values."""
    rows = rows[usable(frame, metric, rows) & frame.filled(label, rows)]
    series = Series(frame, rows)
    newest = np.argsort(series.ages)
    rows, figures = series.heads[newest], series.values(metric)[newest]
    words = [frame.vocabulary(label).usual(str(value)) for value in frame.values(label, rows)]
    in_order = dict.fromkeys(words[at] for at in np.argsort(frame.ranks(label, rows), kind="stable"))
    # Of too many values, such as a year's versions, those measured last get the columns.
    recent = [*dict.fromkeys(words)][:MOST_VALUES]
    values = sorted(in_order, key=lambda value: value not in recent)
    shown = sorted(values, key=lambda value: value != first)[:MOST_VALUES]
    names = _row_labels(frame, rows, label)
    places = [shown.index(word) if word in shown else None for word in words]
    # A bare number would read as a quantity of the metric's unit.
    titles = [
        word if label in frame.vocabularies else f"{frame.columns[label].title}={word}" for word in shown
    ]
    # That an earlier version's figures are old is no news.
    ages = Tier.HIDDEN if frame.columns[label].role is Role.VERSION else _AGES
    columns = (*_ranked(frame, rows, names), *_figure_columns(frame.columns[metric], titles, ages))
    merge_keys = tuple(name for name in frame.table.merge_keys if name in names)
    table = Table(f"{frame.table.name}-by-{label}", columns, merge_keys, frame.table.named_by)
    sds = np.where(np.diff(series.starts)[newest] == 1, frame.numbers(Aspect.SD.of(metric), rows), np.nan)
    return Store.frame_of(table, _rows(frame, rows, places, names, [*map(Metric, figures, sds)])), values


def with_plain_names(frame: Frame, values: Sequence[str], first: str | None) -> Frame:
    """A pivot for export: its figures are named by their values, as in `int4` and `int4_ratio`."""
    shown = sorted(values, key=lambda value: value != first)[:MOST_VALUES]
    endings = {"value": "", "ratio": "_ratio", "age": "_age"}
    wanted = {
        f"{part}.{at}": value + ending for at, value in enumerate(shown) for part, ending in endings.items()
    }
    free = unused_names(wanted.values(), frame.columns)
    names = {old: free[new] for old, new in wanted.items()}

    def renamed(key: Key) -> Key:
        return (
            (names.get(key[0], key[0]), key[1])
            if isinstance(key, tuple)
            else names.get(key, key)
            if isinstance(key, str)
            else key
        )

    return replace(
        frame,
        columns={
            names.get(name, name): replace(column, name=names.get(name, name))
            for name, column in frame.columns.items()
        },
        arrays={renamed(key): array for key, array in frame.arrays.items()},
        vocabularies={renamed(key): words for key, words in frame.vocabularies.items()},
    )


def _row_labels(frame: Frame, rows: Indices, label: str) -> list[str]:
    """What tells a pivot's rows apart. Places set side by side may differ in other ways, as machines in their GPU."""
    labels = [name for name in series_labels(frame) if name != label]
    if frame.columns[label].role is not Role.PLACE:
        return labels
    places = differing_places([(frame, rows)], within=[label])
    return [name for name in labels if name in places or frame.columns[name].role is Role.IDENTITY]


def _ranked(frame: Frame, rows: Indices, names: Sequence[str]) -> list[Column]:
    """The fewest labels that tell the rows apart matter. What they imply, as a fork its backend, does not."""
    told = count_distinct(frame, rows, names)
    telling = sorted(names, key=lambda name: frame.columns[name].importance)
    for name in [*telling]:
        others = [other for other in telling if other != name]
        if name != frame.table.named_by and count_distinct(frame, rows, others) == told:
            telling = others
    foremost = [name for name in telling if name != frame.table.named_by][-1:]

    def importance(column: Column) -> int:
        if column.name not in telling:
            return min(column.importance, _IMPLIED)
        return max(column.importance, _MOST_TELLING if column.name in foremost else _TELLING)

    return [replace(frame.columns[name], importance=importance(frame.columns[name])) for name in names]


def _figure_columns(metric: Column, titles: Sequence[str], ages: int) -> Iterator[Column]:
    titles = without_shared_start(titles)
    short = [shorten_name(title, _WIDEST_TITLE) for title in titles]
    titles = short if len({*short}) == len(short) else titles
    base = titles[0] if titles and len(titles[0]) <= _WIDEST_BASE else "first"
    for at, title in enumerate(titles):
        importance = _FIRST_FIGURES if at < 2 else _FURTHER_FIGURES - at
        name, aliases = f"value.{at}", (f"value{at}",)
        yield replace(metric, name=name, title=title, aliases=aliases, importance=importance, hides_unit=True)
        yield replace(_AGE, name=f"age.{at}", importance=min(importance, ages), goes_with=name)
        if at:
            # A further ratio may be shown without its figure, so it says whose it is.
            title, rank = (f"{title} ÷ {base}", _FURTHER_RATIOS - at) if at > 1 else (f"÷ {base}", importance)
            yield Column(
                f"ratio.{at}", title, Role.INFO, Kind.NUMBER, importance=rank, aliases=(f"ratio{at}",)
            )


def _rows(
    frame: Frame, rows: Indices, places: Sequence[int | None], names: Sequence[str], figures: Sequence[Metric]
) -> list[Row]:
    """`places` says which of the figure columns each row goes in. The first row for a cell has it."""
    table: dict[int, Row] = {}
    labels, when = {name: frame.values(name, rows) for name in names}, times(frame, rows)
    last_night = when.max(initial=0) - NIGHT_SECONDS
    for at, (key, place) in enumerate(zip(key_hashes(frame, rows, names).tolist(), places, strict=True)):
        if place is not None and f"value.{place}" not in table.get(key, ()):
            row = table.setdefault(key, {Field.ID: key, **{name: labels[name][at] for name in names}})
            row[f"value.{place}"] = figures[at]
            row[f"age.{place}"] = wording.nights(when[0] - when[at]) if when[at] < last_night else None
    for row in table.values():
        if base := row.get("value.0", (0,))[0]:
            row |= {
                f"ratio.{at}": row[f"value.{at}"][0] / base
                for at in range(1, MOST_VALUES)
                if f"value.{at}" in row
            }
    return sorted(table.values(), key=lambda row: not any(f"ratio.{at}" in row for at in range(MOST_VALUES)))
