"""Columns that give each row's unit, as in `name,latency,unit`."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from benchtui.formats.own import headings
from benchtui.formats.own.cells import RawColumn
from benchtui.formats.own.guess import Use, guess
from benchtui.frames.frame import Numbers
from benchtui.units import SECONDS, conversion, lone_unit, parse_unit

_UNIT_HEADING = re.compile(r"(?:(.+) )?units?")


class UnitColumn(NamedTuple):
    heading: str
    unit: str
    """The first unit that it names. All values are converted to it."""
    factors: Numbers


def unit_columns(raw_columns: Mapping[str, RawColumn]) -> dict[str, UnitColumn]:
    """Maps each numeric column's heading to its unit column. Incompatible units stay a label of their rows."""
    found: dict[str, UnitColumn] = {}
    for heading, raw in raw_columns.items():
        named = _UNIT_HEADING.fullmatch(headings.words_of(heading))
        if named and (column := _read(heading, raw)):
            found |= dict.fromkeys(_measured_in(column, named[1], raw_columns), column)
    return found


def _read(heading: str, raw: RawColumn) -> UnitColumn | None:
    words = [*dict.fromkeys(word for part in raw.parts for word in part.words if word)]
    if not words or not all(lone_unit(word) and conversion(word, words[0]) for word in words):
        return None
    factors = {"": 1.0, **{word: conversion(word, words[0]) for word in words}}
    return UnitColumn(heading, words[0], raw.by_row(lambda cells: [*map(factors.get, cells.words)]))


def _measured_in(column: UnitColumn, subject: str | None, raw_columns: Mapping[str, RawColumn]) -> list[str]:
    """The metrics in this unit: those named like `subject`, or else the nearest and the statistics beside it."""
    order = [*raw_columns]
    words = {
        heading: headings.words_of(heading)
        for heading, raw in raw_columns.items()
        if raw.number_count
        and not raw.unit
        and not headings.unit_in(heading)
        and guess(heading, raw).use is Use.METRIC
    }
    wanted = headings.direction("", column.unit)
    fitting = [h for h in words if wanted is None or headings.direction(words[h]) in (None, wanted)]
    if named := [heading for heading in fitting if subject and subject in words[heading]]:
        return named
    position = order.index(column.heading) - 0.5
    nearest = sorted(fitting, key=lambda heading: abs(order.index(heading) - position))[:1]
    is_time = parse_unit(column.unit).base == SECONDS
    return [
        h
        for h in fitting
        if h in nearest or headings.is_statistic(words[h]) or (is_time and headings.is_time(words[h]))
    ]
