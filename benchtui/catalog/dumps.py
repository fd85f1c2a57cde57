"""The tensors of all runs, a row each. A run may have fifty thousand files, so each is stored on its own."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import replace

from benchtui.catalog.rows import TENSORS
from benchtui.catalog.store import Row, Store
from benchtui.fields import Field
from benchtui.model import Dump, Run
from benchtui.tensors.handles import shape_text


class DumpStore:
    def __init__(self, *, live: bool) -> None:
        self.store = Store(TENSORS, track_changes=live)
        self._run_ids: dict[Hashable, tuple[str, ...]] = {}
        self._users: Counter[str] = Counter()
        self._runs: dict[str, Run] = {}
        self._generation = 0

    def __contains__(self, unit: Hashable) -> bool:
        return unit in self._run_ids

    def replace(
        self, unit: Hashable, dumps: Sequence[Dump], source: str, *, is_news: bool
    ) -> dict[str, Run | None]:
        """Gives the runs that are new or have an earlier start now, and None for those that are gone."""
        changes: dict[str, Run | None] = {}
        before = self._run_ids.pop(unit, ())
        if dumps:
            self._run_ids[unit] = tuple(dump.run.id for dump in dumps)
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
        self.store.replace(unit, self._rows(unit, dumps, source), is_news=is_news)
        return changes

    def _rows(self, unit: Hashable, dumps: Sequence[Dump], source: str) -> list[Row]:
        self._generation += 1
        rows: list[Row] = []
        for run, operators in dumps:
            occurrences: Counter[object] = Counter()
            for operator in operators:
                key = operator.name, operator.step, operator.rank
                occurrences[key] += 1
                operator_id = hash((unit, run.id, key, occurrences[key]))
                shared: Row = {
                    Field.RUN: run.id,
                    "name": source or run.name,
                    "step": operator.step,
                    "rank": operator.rank,
                    "operator": operator.name,
                    "type": operator.type,
                    Field.ORDER: operator.order,
                    Field.KEY: operator_id,
                    # The values may have changed behind an equal header.
                    Field.DIGEST: self._generation,
                }
                rows += [
                    {
                        **shared,
                        Field.ID: hash((operator_id, tensor.slot)),
                        Field.HANDLE: (operator, tensor),
                        "tensor": tensor.slot[1:],
                        "dtype": tensor.dtype,
                        "shape": shape_text(tensor.shape),
                        "layout": tensor.layout,
                        "size": tensor.size,
                        "note": "; ".join(filter(None, (operator.warning, tensor.note))),
                        "path": tensor.path,
                    }
                    for tensor in operator.tensors
                ]
        return rows
