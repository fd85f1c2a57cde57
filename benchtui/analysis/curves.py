"""A metric as lines to plot: each series over time, or its latest figures against a numeric label."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from benchtui.fields import STARTED
from benchtui.frames.frame import Frame, Indices, Numbers
from benchtui.frames.keys import key_hashes, look_up, varies
from benchtui.frames.series import Series, times, usable
from benchtui.model import Column, Kind, Role
from benchtui.text import label_text


class Curve(NamedTuple):
    name: str
    x: Numbers
    y: Numbers
    rows: Indices
    """The row behind each point."""


def x_choices(frame: Frame, rows: Indices, metric: str) -> list[Column]:
    """Time if anything was measured twice, and the numeric labels that vary."""
    rows = rows[usable(frame, metric, rows)]
    labels = [c for c in frame.columns.values() if c.role is Role.IDENTITY and c.kind is Kind.NUMBER]
    choices = [c for c in labels if varies(frame, rows[frame.filled(c.name, rows)], c.name)]
    series = Series(frame, rows)
    return [frame.columns[STARTED], *choices] if len(series.bounds) <= len(series) else choices


def find_curves(
    frame: Frame, rows: Indices, metric: str, x: str | None, most: int, first: int = -1, skip: int = 0
) -> tuple[list[Curve], int]:
    """Up to `most`, in the order of the rows, from `skip` after the one with the row `first`; and how many there are.

    With no `x`, each curve is a series' latest figure alone.
    """
    rows = rows[usable(frame, metric, rows) & (frame.filled(x, rows) if x else True)]
    series = Series(frame, rows)
    names = [name for name in series.labels if name != x]
    points = np.arange(len(series))[::-1] if x == STARTED else series.bounds[:-1]
    heads, values = series.heads[points], series.values(metric)[points]
    keys = key_hashes(frame, heads, names) if x and x != STARTED else series.keys[points]
    point = series.starts.searchsorted(np.flatnonzero(series.rows == first), "right") - 1
    places = look_up(heads, rows)
    chosen = [*dict.fromkeys(keys[np.argsort(places)].tolist())]
    own_key = keys[np.isin(series.keys[points], series.keys[point])][:1].tolist()
    start = (skip + (chosen.index(own_key[0]) if own_key else 0)) % (len(chosen) or 1)
    chosen = chosen[start:] + chosen[:start]
    xs = times(frame, heads) if x == STARTED else frame.numbers(x or metric, heads)
    telling = [name for name in names if varies(frame, frame.rows, name)]
    found = []
    for key in chosen[:most]:
        own = np.flatnonzero(keys == key)
        own = own[np.argsort(xs[own], kind="stable")]
        title = series_title(frame, int(heads[own[0]]), telling)
        found.append(Curve(title, xs[own], values[own], heads[own]))
    return found, len(chosen)


def series_title(frame: Frame, row: int, names: Sequence[str]) -> str:
    words = []
    for name in names or filter(None, [frame.table.named_by]):
        value = frame.value(name, row)
        if isinstance(value, str):
            words.append(value.rpartition("/")[2] if name == "model" else value)
        elif value is not None:
            words.append(f"{frame.columns[name].title.lower()} {label_text(value)}")
    return " ".join(words) or frame.table.name
