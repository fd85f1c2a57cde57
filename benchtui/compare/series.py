"""A metric as lines to plot: over time, or against a numeric label."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from benchtui.catalog.frame import Frame, Indices, Numbers
from benchtui.compare import identity
from benchtui.compare.evidence import usable
from benchtui.model import Column, Kind, Role
from benchtui.tables.view import key_hashes, newest_first, varies

TIME = "started"


class Series(NamedTuple):
    name: str
    x: Numbers
    y: Numbers


def x_choices(frame: Frame, rows: Indices, metric: str) -> list[Column]:
    """Time if anything was measured twice, and the numeric labels that vary."""
    rows = rows[usable(frame, metric, rows)]
    labels = [c for c in frame.columns.values() if c.role is Role.IDENTITY and c.kind is Kind.NUMBER]
    choices = [c for c in labels if varies(frame, rows[frame.filled(c.name, rows)], c.name)]
    keys = identity.series_keys(frame, rows, [column.name for column in identity.key_columns(frame)])
    has_repeats = len(np.unique(keys)) < len(keys)
    return [frame.columns[TIME], *choices] if has_repeats else choices


def find_series(
    frame: Frame, rows: Indices, metric: str, x: str | None, most: int, first: int = -1
) -> tuple[list[Series], int]:
    """Up to `most`, in the order of the rows, after the one with the row `first`; and how many there are.

    Against a label, each point is the latest figure. With no `x`, each series is its latest figure alone.
    """
    rows = rows[usable(frame, metric, rows) & (frame.filled(x, rows) if x else True)]
    names = [column.name for column in identity.key_columns(frame, without=x)]
    keys = key_hashes(frame, rows, names)
    starts = np.sort(np.unique(keys, return_index=True)[1])
    own = keys[rows == first].tolist()
    chosen = sorted(starts.tolist(), key=lambda at: keys[at] not in own)[:most]
    telling = [name for name in names if varies(frame, rows, name)]
    found = []
    for at in chosen:
        points = _points(frame, rows[keys == keys[at]], x)
        title = _title(frame, int(rows[at]), telling)
        found.append(Series(title, frame.numbers(x or metric, points), frame.numbers(metric, points)))
    return found, len(starts)


def _points(frame: Frame, members: Indices, x: str | None) -> Indices:
    """The rows to draw, from left to right."""
    members = newest_first(frame, members)
    if x is None:
        return members[:1]
    if x == TIME:
        return members[::-1]
    return members[np.unique(frame.numbers(x, members), return_index=True)[1]]


def _title(frame: Frame, row: int, names: Sequence[str]) -> str:
    names = names or [name for name, column in frame.columns.items() if column.names_row]
    labels = [(frame.columns[name], frame.value(name, row)) for name in names]
    words = [
        v.rpartition("/")[2] if isinstance(v, str) else f"{c.title.lower()} {v:g}"
        for c, v in labels
        if v is not None
    ]
    return " ".join(words) or frame.table.name
