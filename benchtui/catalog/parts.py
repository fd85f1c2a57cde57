"""The parts of runs as frames, which can be filtered, paired and followed over time like any results."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from benchtui.catalog import rows
from benchtui.formats.base import UnreadableError
from benchtui.frames.frame import Frame
from benchtui.frames.store import Store
from benchtui.model import PartTable, Result, Role, Run, Table


def read_parts(run: Run) -> Sequence[PartTable]:
    try:
        return run.parts()
    except (OSError, UnreadableError):
        return ()  # Its file has gone or changed since the run was read.


def part_frames(owned: Iterable[tuple[Run, Sequence[PartTable]]]) -> dict[str, Frame]:
    """By table. A part is identified by its parent's labels and its own keys."""
    stores: dict[Table, Store] = {}
    runs = {}
    for run, tables in owned:
        runs[run.id] = run
        results: defaultdict[Table, list[Result]] = defaultdict(list)
        for _, table, parts, parent in tables:
            if table not in stores:
                stores[table] = Store(rows.with_run_columns(table), track_changes=False)
            keys = (
                [c for c in parent.table.columns if c.role in (Role.IDENTITY, Role.PLACE)] if parent else []
            )
            stores[table].add_columns(keys)
            inherited = {key.name: parent.labels.get(key.name) for key in keys} if parent else {}
            results[table] += [replace(part, labels={**inherited, **part.labels}) for part in parts]
        shared, _ = rows.shared_fields(replace(run, place={}))
        for table, own in results.items():
            stores[table].replace(run.id, rows.result_rows(run, own), shared, is_live=False)
    return {table.name: store.frame(runs.copy) for table, store in stores.items()}
