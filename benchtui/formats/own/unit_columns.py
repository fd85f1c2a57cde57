"""Columns that give each row's unit, as in `name,latency,unit`."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from benchtui.formats.own import headings
from benchtui.formats.own.cells import Strip
from benchtui.formats.own.guess import Use, guess
from benchtui.frames.frame import Numbers
from benchtui.units import SECONDS, conversion, lone_unit, parse_unit

_UNIT_HEADING = re.compile(r"(?:(.+) )?units?")


class UnitColumn(NamedTuple):
    heading: str
    unit: str
    """The first that it names. The figures are brought to this one."""
    factors: Numbers


def unit_columns(strips: Mapping[str, Strip]) -> dict[str, UnitColumn]:
    """By the heading of each column of figures that has one. Units that do not convert stay a label of their rows."""
    found: dict[str, UnitColumn] = {}
    for heading, strip in strips.items():
        named = _UNIT_HEADING.fullmatch(headings.words_of(heading))
        if named and (column := _read(heading, strip)):
            found |= dict.fromkeys(_measured_in(column, named[1], strips), column)
    return found


def _read(heading: str, strip: Strip) -> UnitColumn | None:
    words = [*dict.fromkeys(word for part in strip.parts for word in part.words if word)]
    if not words or not all(lone_unit(word) and conversion(word, words[0]) for word in words):
        return None
    factors = {"": 1.0, **{word: conversion(word, words[0]) for word in words}}
    return UnitColumn(heading, words[0], strip.by_row(lambda cells: [*map(factors.get, cells.words)]))


def _measured_in(column: UnitColumn, subject: str | None, strips: Mapping[str, Strip]) -> list[str]:
    """Those named like its `subject`, or else the metric nearest to it; and the statistics beside them."""
    order = [*strips]
    words = {
        heading: headings.words_of(heading)
        for heading, strip in strips.items()
        if strip.figures
        and not strip.unit
        and not headings.unit_in(heading)
        and guess(heading, strip).use is Use.METRIC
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
