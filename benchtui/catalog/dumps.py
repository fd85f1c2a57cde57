"""The tensors of all runs, a row each. A run may have fifty thousand files, so each is stored on its own."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import lru_cache

from benchtui.catalog.rows import TENSORS
from benchtui.fields import Field
from benchtui.frames.store import Row, Store
from benchtui.model import Dump, Run
from benchtui.tensors.storage.handles import shape_text
from benchtui.text import joined

_FIELDS = Field.ID, Field.RUN, Field.KEY, Field.ORDER, Field.DIGEST, Field.HANDLE
_ID, _RUN, _KEY, _ORDER, _DIGEST, _HANDLE = _FIELDS
_OF_OPERATOR = "name", "step", "rank", "operator", "type"
_OF_TENSOR = "tensor", "dtype", "shape", "layout", "size", "note", "path"
# Copying a dict that has all its keys is much quicker than building one.
_BLANK: Row = dict.fromkeys((*_FIELDS, *_OF_OPERATOR, *_OF_TENSOR))
_shape_text = lru_cache(maxsize=4096)(shape_text)


class DumpStore:
    def __init__(self, *, live: bool) -> None:
        self.store = Store(TENSORS, track_changes=live)
        self._run_ids: dict[Hashable, Sequence[str]] = {}
        self._users: Counter[str] = Counter()
        self._runs: dict[str, Run] = {}
        self._generation = 0

    def __contains__(self, unit: Hashable) -> bool:
        return unit in self._run_ids

    def replace(
        self, unit: Hashable, dumps: Sequence[Dump], source: str, *, is_live: bool
    ) -> dict[str, Run | None]:
        """Returns the runs that are new or now start earlier, and None for those that are gone."""
        changes: dict[str, Run | None] = {}
        before = self._run_ids.pop(unit, ())
        if dumps:
            self._run_ids[unit] = [run.id for run, _ in dumps]
        for run, _ in dumps:
            self._users[run.id] += 1
            known = self._runs.get(run.id)
            if known is None or (run.started or 0) < (known.started or 0):
                self._runs[run.id] = run
                changes[run.id] = replace(run)
        for run_id in before:
            self._users[run_id] -= 1
            if not self._users[run_id]:
                del self._users[run_id], self._runs[run_id]
                changes[run_id] = None
        self.store.replace(unit, self._rows(unit, dumps, source), is_live=is_live)
        return changes

    def _rows(self, unit: Hashable, dumps: Sequence[Dump], source: str) -> list[Row]:
        self._generation += 1
        rows: list[Row] = []
        for run, operators in dumps:
            occurrences: dict[object, int] = {}
            for operator in operators:
                key = operator.name, operator.step, operator.rank
                occurrence = occurrences[key] = occurrences.get(key, 0) + 1
                operator_id = hash((unit, run.id, key, occurrence))
                shared = _BLANK.copy()
                shared[_RUN], shared["name"] = run.id, source or run.name
                shared["operator"], shared["step"], shared["rank"] = key
                shared["type"], shared[_ORDER], shared[_KEY] = operator.type, operator.order, operator_id
                # The values may have changed behind an equal header.
                shared[_DIGEST] = self._generation
                warning = operator.warning
                for tensor in operator.tensors:
                    row = shared.copy()
                    row[_ID], row[_HANDLE] = hash((operator_id, tensor.slot)), (operator, tensor)
                    row["tensor"], row["shape"] = tensor.slot[1:], _shape_text(tensor.shape)
                    row["dtype"], row["layout"] = tensor.dtype, tensor.layout
                    row["size"], row["path"] = tensor.size, tensor.path
                    row["note"] = joined("; ", warning, tensor.note) if warning else tensor.note
                    rows.append(row)
        return rows
