"""One table's rows, in columns. Rows are only appended, so frames can share the arrays."""

import marshal
import time
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchtui.catalog.frame import Frame, Vocabulary
from benchtui.formats.values import number
from benchtui.model import Column, Kind, Metric, Role, Table

Row = dict[str, Any]
"""Plain values by column, a metric as a plain tuple, and a unique `_id`. Absent and None are both blank."""

_BATCH_ROWS = 512  # Few enough to be in the processor's cache still when they are turned into columns.
_UNIT_LADDERS = {
    "s": (("ns", 1e-6), ("µs", 1e-3), ("ms", 1.0)),
    "B": (("B", 2.0**13), ("KiB", 2.0**20), ("MiB", 2.0**30), ("GiB", float("inf"))),
}
_NO_METRIC = (None,) * len(Metric._fields)
_TEXT_FIELDS = ("run", ".suspect")
_INTEGER_FIELDS = ("_id", "_digest", "_key")


class Store:
    def __init__(self, table: Table, *, track_changes: bool) -> None:
        self.table = table
        self.columns = {column.name: column for column in table.columns}
        self._track_changes = track_changes
        self._arrays: dict[str, NDArray[Any]] = {"_id": np.zeros(0, np.int64)}
        self._vocabularies: dict[str, Vocabulary] = {}
        self._alive = np.zeros(0, np.bool_)
        self._size = 0
        self._pending: list[Row] = []
        self._spans: dict[Hashable, tuple[int, int]] = {}
        self._frame: Frame | None = None

    @classmethod
    def frame_of(cls, table: Table, rows: list[Row]) -> Frame:
        """For a table that is worked out, and never updated."""
        store = cls(table, track_changes=False)
        store.replace(None, rows, is_news=False)
        return store.frame()

    def add_columns(self, columns: Iterable[Column]) -> None:
        for column in columns:
            self.columns.setdefault(column.name, column)

    def replace(self, owner: Hashable, rows: list[Row], *, is_news: bool) -> None:
        """Makes these the owner's rows. If they are news, those that differ get the time of their change."""
        if self._spans.get(owner, (0, 0))[1] > self._size:
            self._flush()
        start, stop = self._spans.get(owner, (0, 0))
        if self._track_changes and not self._stamp(rows, slice(start, stop), is_news):
            return
        self._alive[start:stop] = False
        self._frame = None
        self._spans.pop(owner, None)
        if rows:
            start = self._size + len(self._pending)
            self._spans[owner] = start, start + len(rows)
            self._pending += rows
            if len(self._pending) >= _BATCH_ROWS:
                self._flush()

    def frame(self) -> Frame:
        if self._frame is None:
            self._flush()
            arrays = {name: array[: self._size] for name, array in self._arrays.items()}
            rows = np.flatnonzero(self._alive[: self._size])
            columns = {
                name: _with_fitting_unit(column, arrays.get(name), rows)
                if column.shown_in == "auto"
                else column
                for name, column in self.columns.items()
            }
            self._frame = Frame(self.table, columns, arrays, dict(self._vocabularies), rows)
        return self._frame

    def _stamp(self, rows: list[Row], old: slice, is_news: bool) -> bool:
        """False if the rows are just what is stored."""
        # Not hash(): it gives -1.0 and -2.0 the same value. Marshal's version 2 is free of object identity.
        digests = [row.get("_digest") or hash(marshal.dumps(row, 2)) for row in rows]
        stored = self._arrays["_digest"][old].tolist() if old.stop else []
        if digests == stored:
            return False
        earlier = dict(zip(stored, self._arrays["_changed"][old].tolist(), strict=True)) if stored else {}
        now = time.monotonic() if is_news else None
        for row, digest in zip(rows, digests, strict=True):
            row["_digest"] = digest
            row["_changed"] = earlier.get(digest, now)
        return True

    def _flush(self) -> None:
        rows, self._pending = self._pending, []
        if not rows:
            return
        if self._size + len(rows) > len(self._alive):
            self._make_room(len(rows))
        target = slice(self._size, self._size + len(rows))
        for name in set().union(*rows):
            values: Sequence[Any] = [*map(dict.get, rows, repeat(name))]
            column = self.columns.get(name)
            if column is None or column.role is not Role.METRIC:
                self._fill(name, target, values)
                continue
            metrics = [metric if type(metric) is tuple else _NO_METRIC for metric in values]
            for part, values in zip(Metric._fields, zip(*metrics, strict=True), strict=True):
                self._fill(name if part == "value" else f"{name}.{part}", target, values)
        self._alive[target] = True
        self._size = target.stop
        if "_digest" in self._arrays and "_changed" not in self._arrays:
            self._create("_changed")

    def _fill(self, name: str, target: slice, values: Sequence[Any]) -> None:
        if values[0] is None and values.count(None) == len(values):
            return
        if name not in self._arrays:
            self._create(name)
        if name in self._vocabularies:
            values = self._vocabularies[name].encode(values)
        self._arrays[name][target] = _to_array(values, self._arrays[name].dtype)

    def _create(self, name: str) -> None:
        column = self.columns.get(name)
        dtype: type = np.float64
        if column.kind is Kind.TEXT if column else name.endswith(_TEXT_FIELDS):
            self._vocabularies[name] = Vocabulary(column.synonyms if column else ())
            dtype = np.int32
        elif name in _INTEGER_FIELDS:
            dtype = np.int64
        elif name.endswith((".samples", "_handle")):
            dtype = object
        self._arrays[name] = _blank(np.dtype(dtype), len(self._alive))

    def _make_room(self, extra: int) -> None:
        """Copies the live rows to new arrays, which leaves replaced rows and unused texts behind."""
        alive = self._alive[: self._size]
        kept = np.flatnonzero(alive)
        capacity = max(int((len(kept) + extra) * 1.5), 1024)
        for name, array in self._arrays.items():
            self._arrays[name] = _blank(array.dtype, capacity)
            self._arrays[name][: len(kept)] = array[kept]
        if len(kept) < self._size:
            dropped = np.concatenate(([0], np.cumsum(~alive))).tolist()
            for owner, (start, stop) in self._spans.items():
                shift = dropped[min(start, self._size)]
                self._spans[owner] = start - shift, stop - shift
            for name in self._vocabularies:
                self._forget_unused_words(name, len(kept))
        self._alive = np.arange(capacity) < len(kept)
        self._size = len(kept)

    def _forget_unused_words(self, name: str, size: int) -> None:
        codes, old = self._arrays[name][:size], self._vocabularies[name]
        used, positions = np.unique(codes, return_inverse=True)
        if len(old.words) > 2 * len(used) + 100:
            column = self.columns.get(name)
            fresh = self._vocabularies[name] = Vocabulary(column.synonyms if column else ())
            codes[:] = np.array(fresh.encode([old.words[code] for code in used.tolist()]), np.int32)[
                positions
            ]


def _with_fitting_unit(column: Column, array: NDArray[Any] | None, rows: NDArray[np.intp]) -> Column:
    values = np.zeros(0) if array is None else np.abs(array[rows])
    usual = float(np.median(values[values > 0])) if (values > 0).any() else 1.0
    ladder = _UNIT_LADDERS.get(column.unit, ())
    return replace(column, shown_in=next((unit for unit, below in ladder if usual < below), ""))


def _to_array(values: Sequence[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    if dtype.kind == "O":
        return np.fromiter(values, object)
    try:
        return np.array(values, dtype)
    except (ValueError, OverflowError):
        # A batch holds the rows of many files, and one file's odd value must not cost the others.
        return np.array([number(value) for value in values], dtype)


def _blank(dtype: np.dtype[Any], size: int) -> NDArray[Any]:
    return np.full(size, {"f": np.nan, "O": None}.get(dtype.kind, 0), dtype)
