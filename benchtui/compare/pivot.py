"""A label's values side by side, with their ratios."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from benchtui.catalog.frame import Frame, Indices
from benchtui.catalog.store import Row, Store
from benchtui.compare.evidence import usable
from benchtui.compare.identity import key_columns
from benchtui.model import Column, Kind, Metric, Role, Table
from benchtui.tables.shortening import shorten_name
from benchtui.tables.view import key_hashes, newest_first, varies

MOST_VALUES = 12
_WIDEST_TITLE, _WIDEST_BASE = 14, 9
# Importances: two figures and their ratio, then the labels that tell rows apart, then the rest.
_FIRST_FIGURES, _TELLING, _FURTHER_FIGURES, _FURTHER_RATIOS = 99, 98, 94, 80
_IMPLIED = 45


def pivot_choices(frame: Frame, rows: Indices) -> list[Column]:
    """The labels on which these rows differ."""
    labels = (
        c for c in frame.columns.values() if c.role in (Role.IDENTITY, Role.ENVIRONMENT) and not c.listing
    )
    return [c for c in labels if varies(frame, rows[frame.filled(c.name, rows)], c.name)]


def rows_with_a_ratio(frame: Frame, rows: Indices, label: str) -> int:
    """How many rows of a pivot on this label would hold more than one figure."""
    rows = rows[frame.filled(label, rows)]
    names = [column.name for column in key_columns(frame, without=label)]
    cells = np.unique(key_hashes(frame, rows, [*names, label]), return_index=True)[1]
    return int((np.unique(key_hashes(frame, rows[cells], names), return_counts=True)[1] > 1).sum())


def pivot(
    frame: Frame, rows: Indices, label: str, metric: str, first: str | None = None
) -> tuple[Frame, list[str]]:
    """The latest figures with their ratios to the value `first`, or else to the first in order; and all values."""
    rows = newest_first(frame, rows[usable(frame, metric, rows) & frame.filled(label, rows)])
    words = [frame.vocabulary(label).usual(str(value)) for value in frame.values(label, rows)]
    values = [*dict.fromkeys(words[at] for at in np.argsort(frame.ranks(label, rows), kind="stable"))]
    shown = sorted(values, key=lambda value: value != first)[:MOST_VALUES]
    keys = key_columns(frame, without=label)
    names = [column.name for column in keys]
    places = [shown.index(word) if word in shown else None for word in words]
    # A bare number would read as a quantity of the metric's unit.
    titles = [
        word if label in frame.vocabularies else f"{frame.columns[label].title}={word}" for word in shown
    ]
    columns = (*_ranked(frame, rows, keys), *_figure_columns(frame.columns[metric], titles))
    merge_keys = tuple(name for name in frame.table.merge_keys if name in names)
    table = Table(f"{frame.table.name}-by-{label}", columns, merge_keys)
    return Store.frame_of(table, _rows(frame, rows, places, names, metric)), values


def _ranked(frame: Frame, rows: Indices, keys: Sequence[Column]) -> list[Column]:
    """A label matters if it tells apart rows that the more important ones do not."""
    telling: list[str] = []
    told = 1
    for column in sorted(keys, key=lambda column: -column.importance):
        distinct = len(np.unique(key_hashes(frame, rows, [*telling, column.name])))
        if distinct > told or column.names_row:
            telling, told = [*telling, column.name], distinct
    return [
        replace(
            c, importance=max(c.importance, _TELLING) if c.name in telling else min(c.importance, _IMPLIED)
        )
        for c in keys
    ]


def _figure_columns(metric: Column, titles: Sequence[str]) -> Iterator[Column]:
    short = [shorten_name(title, _WIDEST_TITLE) for title in titles]
    titles = short if len({*short}) == len(short) else titles
    base = titles[0] if titles and len(titles[0]) <= _WIDEST_BASE else "first"
    for at, title in enumerate(titles):
        importance = _FIRST_FIGURES if at < 2 else _FURTHER_FIGURES - at
        yield replace(metric, name=f"value{at}", title=title, aliases=(), importance=importance)
        if at == 1:
            yield Column("ratio1", f"÷ {base}", Role.INFO, Kind.NUMBER, importance=importance)
        elif at:
            # It may be shown without its figure, so it says whose it is.
            yield Column(
                f"ratio{at}", f"{title} ÷ {base}", Role.INFO, Kind.NUMBER, importance=_FURTHER_RATIOS - at
            )


def _rows(
    frame: Frame, rows: Indices, places: Sequence[int | None], names: Sequence[str], metric: str
) -> list[Row]:
    """`places` says which of the figure columns each row goes in. The first row for a cell has it."""
    table: dict[int, Row] = {}
    figures: dict[int, dict[int, Metric]] = {}
    values, sds = (frame.numbers(name, rows).tolist() for name in (metric, f"{metric}.sd"))
    labels = {name: frame.values(name, rows) for name in names}
    for at, (key, place) in enumerate(zip(key_hashes(frame, rows, names).tolist(), places, strict=True)):
        if place is None:
            continue
        if key not in table:
            table[key], figures[key] = {"_id": key, **{name: labels[name][at] for name in names}}, {}
        figures[key].setdefault(place, Metric(values[at], None if math.isnan(sds[at]) else sds[at]))
    with_ratios, others = [], []
    for key, row in table.items():
        own = figures[key]
        base = own[0].value if 0 in own else 0
        ratios = {f"ratio{place}": figure.value / base for place, figure in own.items() if place and base}
        row |= {f"value{place}": tuple(figure) for place, figure in own.items()} | ratios
        if ratios:
            with_ratios.append(row)
        else:
            others.append(row)
    return with_ratios + others
