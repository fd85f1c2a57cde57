"""What `benchtui.load` returns."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from benchtui.catalog.frame import Frame
from benchtui.catalog.once import read_once
from benchtui.formats import default_cache
from benchtui.model import Kind, Problem
from benchtui.tables.export import flat_columns, real_rows
from benchtui.tables.query import Query, oldest_first
from benchtui.tables.tensor_rows import entries, unique_names
from benchtui.tables.view import build_view
from benchtui.tensors.lazy import LazyArray
from benchtui.watch.roots import Root


@dataclass(frozen=True, eq=False)
class Loaded:
    """Times are in seconds, sizes in bytes, instants in UTC. A missing value is NaN, never 0."""

    runs: pd.DataFrame
    results: pd.DataFrame
    checks: pd.DataFrame
    problems: pd.DataFrame
    tensors: Mapping[str, LazyArray]
    """By name, in order of execution. With several runs, a name starts with its run's."""


def load_frames(paths: Sequence[str | os.PathLike[str]]) -> Loaded:
    snapshot, _ = read_once([Root.parse(os.fspath(path)) for path in paths or [default_cache()]])
    tables = [_to_pandas(frame, table=name) for name, frame in snapshot.results.items()]
    filled = [table for table in tables if len(table)]
    rows, names = unique_names(snapshot.tensors)
    return Loaded(
        runs=_to_pandas(snapshot.runs).rename(columns={"run": "id"}),
        results=pd.concat(filled, ignore_index=True) if filled else tables[0],
        checks=_to_pandas(snapshot.checks).rename(columns={"check": "name", "name": "run_name"}),
        problems=pd.DataFrame(list(snapshot.problems), columns=list(Problem._fields)),
        tensors={
            name: LazyArray(entry.tensor)
            for name, entry in zip(names, entries(snapshot.tensors, rows), strict=True)
        },
    )


def _to_pandas(frame: Frame, **constants: str) -> pd.DataFrame:
    rows = real_rows(frame, build_view(frame, Query(sort=oldest_first(frame.table))).rows)
    data: dict[str, Any] = {name: [value] * len(rows) for name, value in constants.items()}
    for heading, name in flat_columns(frame, rows, keep_empty=True).items():
        column = frame.columns.get(name)
        if name in frame.vocabularies or (column is not None and column.kind is Kind.TEXT):
            data[heading] = frame.values(name, rows)
        elif column is not None and column.kind is Kind.TIME:
            data[heading] = pd.to_datetime(frame.numbers(name, rows), unit="s", utc=True).round("us")
        else:
            data[heading] = frame.numbers(name, rows)
    return pd.DataFrame(data)
