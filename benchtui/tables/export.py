"""Views as data: JSON and CSV, unrounded and in stored units."""

import csv
import io
import json
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import count
from typing import Any

import numpy as np

from benchtui.catalog.frame import Frame, Indices
from benchtui.model import Kind, Label, Problem, Role, Run
from benchtui.tables import wording
from benchtui.tables.view import View
from benchtui.text import printable_lines
from benchtui.whole_files import creating

_PARTS = ("sd", "median", "min", "max")
_RUN_COLUMNS = ("started", "status", "name", "note", "change")
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_PLAIN_NUMBER = re.compile(r"-|[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")


def real_rows(frame: Frame, rows: Indices) -> Indices:
    """Without the rows that only keep a run in view, or only withdraw a verdict."""
    return rows[~frame.filled("_placeholder", rows) & ~frame.filled("_silent", rows)]


def without_placeholders(view: View) -> View:
    return view.only(~view.frame.filled("_placeholder", view.rows))


def iso(instant: float | None) -> str | None:
    return None if instant is None else wording.local_time(instant).astimezone().isoformat()


def run_record(run: Run) -> dict[str, Any]:
    return {
        "id": run.id,
        "format": run.format,
        "name": run.name,
        "path": run.path,
        "started": iso(run.started),
        "status": run.status.value,
        "context": _known({"source": run.source, **run.labels, **run.context}),
        "note": run.note or None,
        "coverage": run.coverage or None,
        "last_write": iso(run.last_write),
        "stages": [
            {"name": stage.name, "status": stage.status or "not_started", "seconds": finite(stage.seconds)}
            for stage in run.stages
        ],
    }


def result_records(views: Iterable[View]) -> list[dict[str, Any]]:
    """Unmerged, the rows of one run are a group, as they are one row of lemonade's report."""
    records = []
    group_numbers = count(1)
    for view in map(without_placeholders, views):
        frame, rows = view.frame, view.rows
        groups = np.repeat(view.group_ids, np.diff(view.starts)) if view.merged else frame.codes("run", rows)
        names = {group: f"g{next(group_numbers)}" for group in dict.fromkeys(groups.tolist())}
        labels = [
            c.name for c in frame.columns.values() if c.role is not Role.METRIC and c.name not in _RUN_COLUMNS
        ]
        columns = zip(*(column_values(frame, name, rows) for name in labels), strict=True)
        table: list[dict[str, Any]] = [
            {
                "run": run,
                "table": frame.table.name,
                "group": names[group],
                "labels": dict(zip(labels, values, strict=True)),
                "metrics": {},
                "note": note,
            }
            for run, group, values, note in zip(
                frame.values("run", rows), groups.tolist(), columns, frame.values("note", rows), strict=True
            )
        ]
        for column in frame.columns.values():
            if column.role is Role.METRIC:
                _add_metric(table, frame, rows, column.name, column.unit)
        records += table
    return records


def plain_records(view: View) -> list[dict[str, Label]]:
    columns = flat_columns(view.frame, view.rows, keep_empty=True)
    values = zip(*(column_values(view.frame, name, view.rows) for name in columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in values]


def as_json(document: Mapping[str, Any], problems: Iterable[Problem]) -> str:
    """Each record is on a line of its own, for grep and diff."""
    encode = json.JSONEncoder(allow_nan=False).encode
    members = []
    for key, value in {**document, "problems": [problem._asdict() for problem in problems]}.items():
        listed = isinstance(value, list) and value
        text = "[\n  " + ",\n  ".join(map(encode, value)) + "\n ]" if listed else encode(value)
        members.append(f" {encode(key)}: {text}")
    return "{\n" + ",\n".join(members) + "\n}\n"


def flat_columns(frame: Frame, rows: Indices, *, keep_empty: bool = False) -> dict[str, str]:
    """Headings and their arrays, with a metric's parts beside it: `tps`, `tps_sd`."""
    columns = {"run": "run"} if "name" in frame.columns else {}
    for name, column in frame.columns.items():
        if keep_empty or frame.filled(name, rows).any():
            columns[name] = name
        if f"{name}.rank" in frame.arrays:
            columns[f"{name}_gain"] = f"{name}.rank"
        if column.role is Role.METRIC:
            parts = (part for part in (*_PARTS, "suspect") if frame.filled(f"{name}.{part}", rows).any())
            columns |= {f"{name}_{part}": f"{name}.{part}" for part in parts}
    return columns


def as_csv(views: Sequence[View], *, name_tables: bool) -> str:
    """One table, with the columns of all the views."""
    tables = []
    for view in map(without_placeholders, views):
        columns = flat_columns(view.frame, view.rows).items()
        table: dict[str, Sequence[Label]] = (
            {"table": [view.frame.table.name] * len(view.rows)} if name_tables else {}
        )
        table |= {heading: column_values(view.frame, name, view.rows) for heading, name in columns}
        tables.append((table, len(view.rows)))
    header = [*dict.fromkeys(heading for table, _ in tables for heading in table)]
    rows: list[Sequence[object]] = [header]
    for table, size in tables:
        rows += zip(*(table.get(heading, [None] * size) for heading in header), strict=True)
    return csv_text(rows, line_end="\n")


def csv_text(rows: Iterable[Sequence[object]], *, line_end: str) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator=line_end).writerows(map(_inert, row) for row in rows)
    return text.getvalue()


def write_whole(path: str, text: str) -> None:
    with creating(path) as file:
        file.write(text.encode("utf-8", "backslashreplace"))


def _inert(value: object) -> object:
    """A spreadsheet would run text that starts like a formula, and a terminal would obey escapes."""
    if not isinstance(value, str):
        return value
    text = printable_lines(value)
    return f"'{text}" if _FORMULA.match(text) and not _PLAIN_NUMBER.fullmatch(text) else text


def _add_metric(records: list[dict[str, Any]], frame: Frame, rows: Indices, name: str, unit: str) -> None:
    present = np.flatnonzero(frame.filled(name, rows) | frame.filled(f"{name}.suspect", rows))
    fields = {"value": name, **{part: f"{name}.{part}" for part in (*_PARTS, "n", "suspect")}}
    parts = zip(*(column_values(frame, array, rows[present]) for array in fields.values()), strict=True)
    for at, values in zip(present.tolist(), parts, strict=True):
        records[at]["metrics"][name] = dict(zip(fields, values, strict=True), unit=unit or None)


def column_values(frame: Frame, name: str, rows: Indices) -> list[Label]:
    values = frame.values(name, rows)
    column = frame.columns.get(name)
    if column is not None and column.kind is Kind.TIME:
        texts = {value: iso(value) for value in set(values) if isinstance(value, float)}
        return [texts.get(value) if isinstance(value, float) else None for value in values]
    has_infinity = name not in frame.vocabularies and np.isinf(frame.numbers(name, rows)).any()
    return [*map(finite, values)] if has_infinity else values


def finite(value: Label) -> Label:
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _known(values: Mapping[str, Label]) -> dict[str, Label]:
    return {name: finite(value) for name, value in values.items() if value not in (None, "")}
