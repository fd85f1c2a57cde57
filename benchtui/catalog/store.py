"""One table's rows, in columns. Rows are only appended, so frames can share the arrays."""

import marshal
import time
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchtui.blocks import Block, Coded, Values, row_hashes
from benchtui.catalog.frame import Frame, Vocabulary
from benchtui.fields import Aspect, Field, Key
from benchtui.formats.values import number
from benchtui.model import Column, Kind, Metric, Role, Run, Table, Tier

Row = dict[Any, Any]
"""Plain values by `Key`, a metric as a plain tuple, and a unique `Field.ID`. Absent and None are both blank."""

_BATCH_ROWS = 512  # Few enough to be in the processor's cache still when they are turned into columns.
_UNIT_LADDERS = {
    "s": (("ns", 1e-6), ("µs", 1e-3), ("ms", 1.0)),
    "B": (("B", 2.0**13), ("KiB", 2.0**20), ("MiB", 2.0**30), ("GiB", float("inf"))),
}
_NO_METRIC = (None,) * len(Metric._fields)
_FIELD_TYPES: dict[Key, type] = {Field.RUN: str, Field.HANDLE: object}
_FIELD_TYPES |= dict.fromkeys((Field.ID, Field.DIGEST, Field.KEY), np.int64)
_ASPECT_TYPES: dict[Aspect, type] = {Aspect.SUSPECT: str, Aspect.SAMPLES: object}


class Store:
    def __init__(self, table: Table, *, track_changes: bool) -> None:
        self.table = table
        self.columns = {column.name: column for column in table.columns}
        self._track_changes = track_changes
        self._arrays: dict[Key, NDArray[Any]] = {Field.ID: np.zeros(0, np.int64)}
        self._vocabularies: dict[Key, Vocabulary] = {}
        self._alive = np.zeros(0, np.bool_)
        self._size = 0
        self._has_lost_rows = False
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

    def has_room_for(self, columns: Iterable[Column], limit: int) -> bool:
        """Whether the columns that rows have brought would stay within the limit. Unused ones make way."""
        new = sum(column.name not in self.columns for column in columns)
        if new and len(self.columns) - len(self.table.columns) + new > limit and self._has_lost_rows:
            self._has_lost_rows, frame = False, self.frame()
            for name in self.columns.keys() - {column.name for column in self.table.columns}:
                if not frame.filled(name, frame.rows).any():
                    del self.columns[name]
                    for key in (name, *(aspect.of(name) for aspect in Aspect)):
                        self._arrays.pop(key, None)
                        self._vocabularies.pop(key, None)
        return not new or len(self.columns) - len(self.table.columns) + new <= limit

    def replace(self, owner: Hashable, rows: list[Row], *, is_news: bool) -> None:
        """Makes these the owner's rows. If they are news, those that differ get the time of their change."""
        if self._spans.get(owner, (0, 0))[1] > self._size:
            self._flush()
        start, stop = self._spans.get(owner, (0, 0))
        if self._track_changes and not self._stamp(rows, slice(start, stop), is_news):
            return
        self._alive[start:stop] = False
        self._has_lost_rows |= stop > start
        self._frame = None
        self._spans.pop(owner, None)
        if rows:
            start = self._size + len(self._pending)
            self._spans[owner] = start, start + len(rows)
            self._pending += rows
            if len(self._pending) >= _BATCH_ROWS:
                self._flush()

    def replace_by_block(
        self, owner: Hashable, block: Block, ids: NDArray[np.int64], shared: Row, *, is_news: bool
    ) -> None:
        """As `replace`. `shared` holds what is the same in every row."""
        self._flush()
        old = slice(*self._spans.pop(owner, (0, 0)))
        stamps = self._block_stamps(block, old, is_news) if self._track_changes else {}
        self._alive[old] = False
        self._has_lost_rows |= old.stop > old.start
        self._frame = None
        if self._size + block.size > len(self._alive):
            self._make_room(block.size)
        target = slice(self._size, self._size + block.size)
        for name, value in shared.items():
            self._fill(name, target, [value])
        for name, values in {**block.values, **stamps, Field.ID: ids}.items():
            self._fill_column(name, target, values)
        self._alive[target] = True
        self._spans[owner], self._size = (target.start, target.stop), target.stop

    def set_table(self, table: Table) -> None:
        """For a table that has gained columns, or whose column of numbers has become one of text."""
        self._flush()
        self.table, self.columns = table, {column.name: column for column in table.columns}
        self._frame = None
        for name, column in self.columns.items():
            if column.kind is Kind.TEXT and name in self._arrays and name not in self._vocabularies:
                self._fill_column(name, slice(None), self._arrays.pop(name))

    def _block_stamps(self, block: Block, old: slice, is_news: bool) -> dict[Key, NDArray[Any]]:
        """A row that is as it was, and where it was, keeps the time of its last change."""
        digests = row_hashes(block.values.values(), block.size)
        changed = np.full(block.size, time.monotonic() if is_news else np.nan)
        if kept := min(old.stop - old.start, block.size):
            is_same = self._arrays[Field.DIGEST][old][:kept] == digests[:kept]
            changed[:kept][is_same] = self._arrays[Field.CHANGED][old][:kept][is_same]
        return {Field.DIGEST: digests, Field.CHANGED: changed}

    def _fill_column(self, name: Key, target: slice, values: Values | NDArray[Any]) -> None:
        if name not in self._arrays:
            self._create(name)
        vocabulary = self._vocabularies.get(name)
        if vocabulary is not None and not isinstance(values, Coded):
            distinct, codes = np.unique(values, return_inverse=True)
            words = ["" if np.isnan(value) else str(value).removesuffix(".0") for value in distinct.tolist()]
            values = Coded(words, codes.astype(np.int32))
        if isinstance(values, Coded):
            by_word = [*map(number, values.words)] if vocabulary is None else vocabulary.encode(values.words)
            values = np.array(by_word, self._arrays[name].dtype)[values.codes]
        self._arrays[name][target] = values

    def frame(self, runs: Callable[[], Mapping[str, Run]] = dict) -> Frame:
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
            for column, key in _statistics([*columns.values()], arrays):
                if column.name not in columns:
                    columns[column.name], arrays[column.name] = column, arrays[key]
            self._frame = Frame(self.table, columns, arrays, dict(self._vocabularies), rows, runs())
        return self._frame

    def _stamp(self, rows: list[Row], old: slice, is_news: bool) -> bool:
        """False if the rows are just what is stored."""
        # Not hash(): it gives -1.0 and -2.0 the same value. Marshal's version 2 is free of object identity.
        digests = [row.get(Field.DIGEST) or hash((marshal.dumps([*row.values()], 2), *row)) for row in rows]
        stored = self._arrays[Field.DIGEST][old].tolist() if old.stop else []
        if digests == stored:
            return False
        earlier = dict(zip(stored, self._arrays[Field.CHANGED][old].tolist(), strict=True)) if stored else {}
        now = time.monotonic() if is_news else None
        for row, digest in zip(rows, digests, strict=True):
            row[Field.DIGEST] = digest
            row[Field.CHANGED] = earlier.get(digest, now)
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
            keys = name, *(aspect.of(name) for aspect in Aspect)
            for key, values in zip(keys, zip(*metrics, strict=True), strict=False):
                self._fill(key, target, values)
        self._alive[target] = True
        self._size = target.stop
        if Field.DIGEST in self._arrays and Field.CHANGED not in self._arrays:
            self._create(Field.CHANGED)

    def _fill(self, name: Key, target: slice, values: Sequence[Any]) -> None:
        if values[0] is None and values.count(None) == len(values):
            return
        if name not in self._arrays:
            self._create(name)
        if name in self._vocabularies:
            values = self._vocabularies[name].encode(values)
        self._arrays[name][target] = _to_array(values, self._arrays[name].dtype)

    def _create(self, name: Key) -> None:
        column = self.columns.get(name) if isinstance(name, str) else None
        dtype = (
            _ASPECT_TYPES.get(name[1], float) if isinstance(name, tuple) else _FIELD_TYPES.get(name, float)
        )
        if dtype is str or (column and column.kind is Kind.TEXT):
            self._vocabularies[name], dtype = Vocabulary(column), np.int32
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

    def _forget_unused_words(self, name: Key, size: int) -> None:
        codes, old = self._arrays[name][:size], self._vocabularies[name]
        used, positions = np.unique(codes, return_inverse=True)
        if len(old.words) > 2 * len(used) + 100:
            fresh = self._vocabularies[name] = Vocabulary(old.column)
            codes[:] = np.array(fresh.encode([old.values[code] for code in used.tolist()]))[positions]


def _statistics(columns: Iterable[Column], arrays: Collection[Key]) -> Iterator[tuple[Column, Key]]:
    """A metric's median, minimum and maximum, as columns under the names that they have in CSV."""
    for column in (column for column in columns if column.role is Role.METRIC):
        for aspect in (Aspect.MEDIAN, Aspect.MIN, Aspect.MAX):
            if aspect.of(column.name) in arrays:
                name, title = (
                    f"{stem}{aspect.name.lower()}" for stem in (f"{column.name}_", f"{column.title} ")
                )
                shown = replace(
                    column, role=Role.INFO, importance=Tier.ON_REQUEST, aliases=(), exported=False
                )
                yield replace(shown, name=name, title=title), aspect.of(column.name)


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
