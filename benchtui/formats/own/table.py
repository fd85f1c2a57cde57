"""From columns of text to a run's results."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from benchtui.fields import Aspect, Field, Key
from benchtui.formats.columns import free_names, table_of
from benchtui.formats.metrics import NOT_FINITE
from benchtui.formats.own import OWN, points
from benchtui.formats.own.cells import RawColumn, RawColumns
from benchtui.formats.own.definition import Definition
from benchtui.formats.own.guess import ColumnRule, Use, column_of, completed, guess
from benchtui.formats.own.syntax import LEAD, Syntax
from benchtui.formats.own.unit_columns import unit_columns
from benchtui.formats.parsing import delimited
from benchtui.frames.frame import Numbers
from benchtui.frames.keys import row_hashes
from benchtui.model import Block, Coded, Column, ColumnValues, Kind, Role, Run, Table, Tier
from benchtui.units import conversion, parse_unit, scaled, stored_as, unit_of

_KEY_ROLES = (Role.IDENTITY, Role.PLACE, Role.VERSION)


class OwnTable:
    def __init__(self, raw_columns: RawColumns, syntax: Syntax, definition: Definition) -> None:
        self.size, self._raw = raw_columns
        self._syntax, self._definition = syntax, definition
        if LEAD in self._raw:
            # A prefix that is the same on every row comes from the logger, and is no label.
            name = "label" if "label" not in self._raw else "line_label"
            lead = self._raw.pop(LEAD)
            if not lead.is_constant:
                self._raw = {name: lead, **self._raw}
        self._deviations = definition.deviations(self._raw)
        self._unit_columns = unit_columns(self._raw)
        self._units_given = {column.heading: column.unit for column in self._unit_columns.values()}
        self.rules = {
            heading: rule
            for heading, raw in self._raw.items()
            # In a table that files share, an empty column must not settle what the column is.
            if not (definition.home and raw.is_empty)
            and heading not in self._deviations.values()
            and (rule := self._rule(heading, raw)).use is not Use.IGNORE
        }
        self._columns = {
            heading: column_of(name, heading, self.rules[heading], self._raw[heading])
            for heading, name in free_names(self.rules).items()
        }

    def _rule(self, heading: str, raw: RawColumn) -> ColumnRule:
        unit, declared = self._syntax.units.get(heading, ""), self._definition.rule(heading)
        if heading in self._units_given and not (declared and declared.use is Use.IGNORE):
            return ColumnRule(Use.INFO, is_text=True)
        unit = self._unit_columns[heading].unit if heading in self._unit_columns else unit
        rule = completed(declared, heading, raw, unit) if declared else guess(heading, raw, unit)
        if rule.use is Use.TIME and declared:
            return rule._replace(converts=self._definition.table != OWN)
        if rule.use is Use.METRIC and (declared is None or declared.guesses_direction):
            return rule._replace(better=self._syntax.directions.get(heading, rule.better))
        return rule

    def fill(self, run: Run) -> None:
        if not self.size:
            return
        values: dict[Key, ColumnValues] = {}
        notes: defaultdict[int, list[str]] = defaultdict(list)
        if self._ends_in_totals():
            # The row is kept, since it may be measured, like the total of a program's stages.
            notes[self.size - 1].append("the sum of the rows above")
        for heading, column in self._columns.items():
            raw = self._raw[heading]
            if column.role is Role.METRIC:
                values |= self._metric(heading, column.name)
                for row, text in raw.unconvertible(self.rules[heading].unit):
                    notes[row].append(f"{heading} is {text!r}")
            elif heading in self._units_given:
                values[column.name] = Coded([self._units_given[heading]], np.zeros(self.size, np.int32))
            elif column.kind is Kind.TEXT:
                values[column.name] = raw.texts()
            elif column.kind is Kind.NUMBER:
                values[column.name] = raw.numbers()
            else:
                times = points.row_times(raw)
                values[column.name] = np.full(self.size, np.nan) if isinstance(times, str) else times
        for row, note in self._syntax.notes.items():
            notes[row].append(note)
        if notes:
            values["note"] = _sparse({row: "; ".join(texts) for row, texts in notes.items()}, self.size)
        if (warm := points.warm_ups(self._raw, self.rules, self.size)).any():
            values[Field.WARMUP] = np.where(warm, 1.0, np.nan)
        self._date_rows(values, run)
        table = self._table()
        run.block = Block(table, self.size, values, self._definition.home or _home(table))

    def _table(self) -> Table:
        """The first column of text names the rows, and merges them."""
        columns = self._columns.values()
        key = next((c for c in columns if c.role is Role.IDENTITY and c.kind is Kind.TEXT), None)
        ranked = tuple(replace(c, importance=Tier.ALWAYS) if c is key else c for c in columns)
        merge_keys, named_by = ((key.name,), key.name) if key else ((), "")
        return table_of(self._definition.table, ranked, merge_keys, named_by, is_guessed=True)

    def _metric(self, heading: str, name: str) -> dict[Key, ColumnValues]:
        raw, rule = self._raw[heading], self.rules[heading]
        factor: float | Numbers = stored_as(rule.unit).size if rule.converts else 1
        if given := self._unit_columns.get(heading):
            factor *= given.factors * (conversion(given.unit, rule.unit) or np.nan)
        numbers = scaled(raw.numbers(rule.unit), factor)
        values: dict[Key, ColumnValues] = {name: numbers}
        if heading in self._deviations:
            values[Aspect.SD.of(name)] = scaled(self._raw[self._deviations[heading]].numbers(), factor)
        elif raw.has_deviations:
            values[Aspect.SD.of(name)] = scaled(raw.deviations(rule.unit), factor)
        if (infinite := np.isinf(numbers)).any():
            values[Aspect.SUSPECT.of(name)] = Coded(("", NOT_FINITE), infinite.astype(np.int32))
        return values

    def _used_as(self, use: Use) -> list[RawColumn]:
        """The columns with this use, those that a definition declares first."""
        headings = (heading for heading, rule in self.rules.items() if rule.use is use)
        return [self._raw[name] for name in sorted(headings, key=lambda h: not self.rules[h].is_declared)]

    def _date_rows(self, values: dict[Key, ColumnValues], run: Run) -> None:
        problem = ""
        for times in map(points.row_times, self._used_as(Use.TIME)):
            if isinstance(times, str):
                problem = problem or times
            elif not np.isnan(times).all():
                labels = (values[c.name] for c in self._columns.values() if c.role in _KEY_ROLES)
                counter = next((raw.numbers() for raw in self._used_as(Use.REPEAT)), None)
                values[Field.WHEN] = points.batch_times(times, row_hashes(labels, self.size), counter)
                return
        run.note = problem if self.size > 1 else ""

    def _ends_in_totals(self) -> bool:
        parts = {heading: raw.parts[-1] for heading, raw in self._raw.items()}
        last = {h: text for h, p in parts.items() if len(p.codes) and (text := p.words[p.codes[-1]])}
        if self.size < 2 or not delimited.is_named_total(last):
            return False
        above = {heading: str(np.nansum(self._raw[heading].numbers()[:-1])) for heading in last}
        return delimited.ends_in_totals([above, last])


def _home(table: Table) -> Table:
    """Files share a table if they differ only in the scale of a unit, or in words among a label's numbers."""
    shape = (
        Column(c.name, c.title, c.role, unit=parse_unit(unit_of(c)).base, better=c.better)
        for c in table.columns
    )
    return table_of(table.name, tuple(shape), (), "")


def _sparse(texts: Mapping[int, str], size: int) -> Coded:
    codes = np.zeros(size, np.int32)
    codes[[*texts]] = np.arange(1, len(texts) + 1)
    return Coded(["", *texts.values()], codes)
