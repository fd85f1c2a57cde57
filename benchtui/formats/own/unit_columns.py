"""Columns that give each row's unit, as in `name,latency,unit`."""

import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from benchtui.formats.own import headings
from benchtui.formats.own.cells import Cells, RawColumn
from benchtui.formats.own.guess import Use, guess
from benchtui.frames.frame import Numbers
from benchtui.model import Coded
from benchtui.units import SECONDS, conversion, lone_unit, parse_unit

_UNIT_HEADING = re.compile(r"(?:(.+) )?units?")


class UnitColumn(NamedTuple):
    heading: str
    units: Coded
    """Each row's unit: the first in the file that its own converts to."""
    factors: Numbers

    @property
    def unit(self) -> str:
        """Empty if the rows measure different things. Their units then tell them apart, as a label."""
        named = {*self.units.words} - {""}
        return named.pop() if len(named) == 1 else ""


def unit_columns(columns: Mapping[str, RawColumn]) -> dict[str, UnitColumn]:
    """By the heading of each column of figures that has one."""
    found: dict[str, UnitColumn] = {}
    for heading, raw in columns.items():
        if named := _UNIT_HEADING.fullmatch(headings.words_of(heading)):
            texts = raw.texts()
            if any(map(lone_unit, texts.words)):
                column = _in_first_units(heading, texts)
                found |= dict.fromkeys(_measured_in(column, named[1], columns), column)
    return found


def units_in_cells(heading: str, raw: RawColumn) -> UnitColumn | None:
    """For figures whose own units do not all convert, as `100 tok/s` above `50 img/s`."""
    units = raw.units
    if all(conversion(unit, units[0]) for unit in units):
        return None

    def positions(cells: Cells) -> Numbers:
        found = np.zeros(len(cells.numbers))
        for unit in filter(None, cells.units):
            found[cells.units[unit]] = units.index(unit)
        return found

    return _in_first_units(f"{heading} unit", Coded(units, raw.by_row(positions).astype(np.int32)))


def _in_first_units(heading: str, written: Coded) -> UnitColumn:
    firsts: dict[str, str] = {}
    units = [word and firsts.setdefault(parse_unit(word).base, word) for word in written.words]
    factors = np.array([*map(conversion, written.words, units)], float)
    return UnitColumn(heading, Coded(units, written.codes), factors[written.codes])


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
