"""A label's values side by side, with their ratios."""

from dataclasses import replace
from typing import Any

import numpy as np

from benchtui.catalog.frame import Frame, Indices
from benchtui.catalog.store import Row, Store
from benchtui.compare.evidence import usable
from benchtui.model import Column, Kind, Metric, Role, Table
from benchtui.tables.view import key_hashes, newest_first

MOST_VALUES = 12


def pivot_choices(frame: Frame, rows: Indices) -> list[Column]:
    """The labels on which these rows differ."""
    labels = (
        c for c in frame.columns.values() if c.role in (Role.IDENTITY, Role.ENVIRONMENT) and not c.listing
    )
    return [
        c
        for c in labels
        if len(np.unique(key_hashes(frame, rows[frame.filled(c.name, rows)], (c.name,)))) > 1
    ]


def pivot(
    frame: Frame, rows: Indices, label: str, metric: str, first: str | None = None
) -> tuple[Frame, list[str]]:
    """The latest figures with their ratios to the value `first`, or else to the first in order; and all values."""
    rows = newest_first(frame, rows[usable(frame, metric, rows) & frame.filled(label, rows)])
    vocabulary = frame.vocabulary(label)
    order = (
        vocabulary.ranks()[frame.codes(label, rows)]
        if label in frame.vocabularies
        else frame.numbers(label, rows)
    )
    words = [vocabulary.usual(str(value)) for value in frame.values(label, rows)]
    values = [*dict.fromkeys(words[at] for at in np.argsort(order, kind="stable"))]
    shown = sorted(values, key=lambda value: value != first)[:MOST_VALUES]
    keys = [
        c
        for c in frame.columns.values()
        if (c.role is Role.IDENTITY or c.name == "source") and c.name != label
    ]
    names = [column.name for column in keys]
    table: dict[int, Row] = {}
    columns: list[list[Any]] = [frame.numbers(name, rows).tolist() for name in (metric, f"{metric}.sd")]
    columns += [frame.values(name, rows) for name in names]
    for key, word, value, sd, *labels in zip(
        key_hashes(frame, rows, names).tolist(), words, *columns, strict=True
    ):
        if word in shown:
            row = table.setdefault(key, {"_id": key, **dict(zip(names, labels, strict=True))})
            row.setdefault(f"value{shown.index(word)}", tuple(Metric(value, None if sd != sd else sd)))
    for row in table.values():
        base = row.get("value0", (0,))[0]
        row |= {
            f"ratio{at}": row[f"value{at}"][0] / base
            for at in range(1, len(shown))
            if base and f"value{at}" in row
        }
    varied = {column.name for column in pivot_choices(frame, rows)}
    keys = [replace(c, importance=max(c.importance, 97)) if c.name in varied else c for c in keys]
    # A bare number would read as a quantity of the metric's unit.
    titles = [
        word if label in frame.vocabularies else f"{frame.columns[label].title}={word}" for word in shown
    ]
    figures = []
    for at, word in enumerate(titles):
        # Two figures and their ratio come before any label; further ones after the labels that vary.
        importance = 99 if at < 2 else 94 - at
        figures.append(
            replace(frame.columns[metric], name=f"value{at}", title=word, aliases=(), importance=importance)
        )
        figures += [Column(f"ratio{at}", f"÷ {titles[0]}", Role.INFO, Kind.NUMBER, importance=importance)] * (
            at > 0
        )
    merge_keys = tuple(name for name in frame.table.merge_keys if name in names)
    # Rows that have a ratio are what a pivot is for.
    ordered = sorted(table.values(), key=lambda row: not any(name.startswith("ratio") for name in row))
    return Store.frame_of(
        Table(f"{frame.table.name}-by-{label}", (*keys, *figures), merge_keys), ordered
    ), values
