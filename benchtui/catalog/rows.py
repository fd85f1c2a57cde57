"""The tables that every format shares, and how the model's objects become their rows."""

from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from itertools import count

import numpy as np
from numpy.typing import NDArray

from benchtui.fields import STARTED, STATUS, Aspect, Field
from benchtui.frames.keys import occurrences, row_hashes
from benchtui.frames.store import Row
from benchtui.marks import STAGE_MARKS
from benchtui.model import (
    HARDWARE,
    LIST_SEPARATOR,
    VERSIONS,
    Block,
    Check,
    Column,
    Kind,
    Look,
    Phrase,
    Result,
    Role,
    Run,
    Status,
    Table,
    TableKind,
    Tier,
    Tone,
    tag,
)
from benchtui.units import conversion, scaled, unit_of

_SOURCE = Column("source", "Source", Role.PLACE, importance=Tier.PROTECTED)
_HARDWARE = Column(HARDWARE, "Hardware", Role.PLACE, importance=Tier.HIGH, exported=False)
_VERSIONS = Column(VERSIONS, "Versions", Role.VERSION, importance=Tier.HIDDEN, exported=False, listing=True)
_STARTED_COLUMN = Column(STARTED, "Started", Role.INFO, Kind.TIME, importance=Tier.MAJOR, per_run=True)
_RUN_NAME = Column("name", "Run", Role.INFO, importance=Tier.HIDDEN, per_run=True)
_STATUS_COLUMN = Column(
    STATUS, "Status", Role.INFO, importance=Tier.PROTECTED, look=Look.STATE, flags_faults=True
)
_NOTE = Column("note", "Note", Role.INFO, look=Look.PROSE)
_PATH = Column("path", "Path", Role.INFO, importance=Tier.HIDDEN, look=Look.PATH)

_ALERTS = tag({"limit": Tone.WARN, "overflow": Tone.WARN, "waiting": Tone.DIM}, Tone.BAD)


def _word_stages(stages: tuple[tuple[str, str | None], ...]) -> Phrase:
    """Shorter forms drop stage names and keep the marks. The first unfinished stage keeps its name longest."""
    marks = [STAGE_MARKS[Status(status) if status else None] for _, status in stages]
    words = [f"{name} {mark}" for (name, _), mark in zip(stages, marks, strict=True)]
    telling = next((at for at, stage in enumerate(stages) if stage[1] != Status.FINISHED), len(stages) - 1)
    # A bare mark would seem to belong to the next name.
    forms = (
        " ".join(word if at == telling or at > cut else f"…{marks[at]}" for at, word in enumerate(words))
        for cut in range(min(len(stages), 20))
    )
    return Phrase("  ".join(words), briefer=(*forms, " ".join(marks)))


RUNS = Table(
    "runs",
    (
        _SOURCE,
        Column("what", "What", Role.IDENTITY, importance=Tier.ALWAYS),
        Column(STARTED, "Started", Role.INFO, Kind.TIME, importance=Tier.LEADING),
        _STATUS_COLUMN,
        Column("duration", "Took", Role.INFO, Kind.NUMBER, "s", "clock", importance=Tier.USEFUL),
        Column("format", "Format", Role.INFO, importance=Tier.LOW),
        Column("stages", "Stages", Role.INFO, importance=Tier.USEFUL, look=Look.STAGES, wording=_word_stages),
        replace(_NOTE, importance=Tier.NORMAL),
        Column("name", "Run", Role.INFO, importance=Tier.MINOR),
        Column("last_write", "Last write", Role.INFO, Kind.TIME, importance=Tier.HIDDEN),
        _PATH,
        _HARDWARE,
    ),
    named_by="what",
    kind=TableKind.RUNS,
)

CHECKS = Table(
    "checks",
    (
        _SOURCE,
        Column(
            "verdict", "Verdict", Role.INFO, importance=Tier.PROTECTED, look=Look.STATE, flags_faults=True
        ),
        Column("check", "Check", Role.IDENTITY, importance=Tier.ALWAYS, look=Look.WHOLE_NAME),
        Column("what", "In", Role.INFO),
        Column("message", "Message", Role.INFO, importance=Tier.USEFUL, look=Look.PROSE),
        Column(STARTED, "Started", Role.INFO, Kind.TIME, importance=Tier.LOW),
        Column("format", "Format", Role.INFO, importance=Tier.HIDDEN),
        Column("name", "Run", Role.INFO, importance=Tier.HIDDEN),
        Column(STATUS, "Run status", Role.INFO, importance=Tier.HIDDEN, look=Look.STATE),
        _PATH,
        Column("line", "Line", Role.INFO, Kind.NUMBER, importance=Tier.HIDDEN, exact=True),
        replace(_HARDWARE, importance=Tier.NORMAL),
    ),
    named_by="check",
    kind=TableKind.CHECKS,
)

TENSORS = Table(
    "tensors",
    (
        Column("name", "Run", Role.PLACE, importance=Tier.MAJOR, look=Look.RUN_NAME),
        Column("step", "Step", Role.IDENTITY, Kind.NUMBER, importance=Tier.MAJOR, exact=True),
        Column("rank", "Rank", Role.IDENTITY, Kind.NUMBER, importance=Tier.MAJOR, exact=True),
        Column("operator", "Operator", Role.IDENTITY, importance=Tier.ALWAYS, look=Look.WHOLE_NAME),
        Column("type", "Kind", Role.INFO, importance=Tier.LOW),
        Column("tensor", "Tensor", Role.IDENTITY, importance=Tier.PROTECTED),
        Column("dtype", "Type", Role.INFO, importance=Tier.HIGH),
        Column("shape", "Shape", Role.INFO, importance=Tier.MAJOR),
        Column("layout", "Layout", Role.INFO),
        Column("size", "Size", Role.INFO, Kind.NUMBER, "B", importance=Tier.LOW, look=Look.SIZE),
        Column("min", "Min", Role.INFO, Kind.NUMBER, importance=Tier.HIGH),
        Column("max", "Max", Role.INFO, Kind.NUMBER, importance=Tier.HIGH),
        Column("mean", "Mean", Role.INFO, Kind.NUMBER),
        Column("std", "Deviation", Role.INFO, Kind.NUMBER, importance=Tier.LOW),
        Column(
            "alert",
            "Alert",
            Role.INFO,
            importance=Tier.PROTECTED,
            look=Look.TAG,
            wording=_ALERTS,
            flags_faults=True,
        ),
        replace(_NOTE, importance=Tier.LOW),
        *(
            Column(n, n, Role.INFO, Kind.NUMBER, importance=Tier.HIDDEN, exact=True)
            for n in ("nan", "posinf", "neginf")
        ),
        _PATH,
    ),
    merge_keys=("name", "step", "rank", "operator", Field.KEY),
    named_by="operator",
    kind=TableKind.TENSORS,
)

FILES = Table(
    "files",
    (
        Column("state", "State", Role.INFO, importance=Tier.PROTECTED, look=Look.STATE, flags_faults=True),
        Column("path", "Path", Role.IDENTITY, importance=Tier.ALWAYS, look=Look.PATH),
        Column("format", "Format", Role.INFO, importance=Tier.USEFUL),
        replace(_NOTE, title="Why", importance=Tier.LEADING),
        Column("size", "Size", Role.INFO, Kind.NUMBER, "B", importance=Tier.LOW, look=Look.SIZE),
        Column("modified", "Modified", Role.INFO, Kind.TIME, importance=Tier.LOW),
    ),
    named_by="path",
    kind=TableKind.FILES,
    order=(Field.ORDER, "path"),
)


def with_run_columns(table: Table) -> Table:
    """A format's table, and the columns that say which run each row is from."""
    keys = [column for column in table.columns if column.name in table.merge_keys]
    others = [column for column in table.columns if column not in keys]
    status = replace(_STATUS_COLUMN, importance=Tier.HIDDEN, per_run=True)
    note = replace(_NOTE, importance=Tier.HIDDEN)
    columns = (_SOURCE, *keys, _STARTED_COLUMN, *others, _HARDWARE, _VERSIONS, status, _RUN_NAME, note)
    return replace(table, columns=columns, merge_keys=("source", *table.merge_keys), kind=TableKind.RESULTS)


def label_column(name: str, like: Column | None) -> Column:
    """The column for a run's or check's label: a copy of the result column of that name, or else text."""
    column = like or Column(name, name.replace("_", " ").capitalize(), Role.IDENTITY)
    return replace(
        column,
        role=Role.PLACE if column.role is Role.PLACE else Role.IDENTITY,
        importance=Tier.HIDDEN,
        per_run=False,
    )


def run_row(run: Run) -> Row:
    return {
        **run.labels,
        Field.ID: hash(run.id),
        "duration": run.seconds,
        "stages": tuple([stage[:2] for stage in run.stages]) or None,
        "note": run.note,
        "last_write": run.last_write,
        "path": run.path,
    }


def result_rows(run: Run, results: Iterable[Result]) -> list[Row]:
    seen: dict[object, int] = {}
    rows = []
    for result in results:
        key = result.key or tuple(map(result.labels.get, _identity(result.table)))
        occurrence = seen[key] = seen.get(key, -1) + 1
        row: Row = {
            **result.labels,
            "note": result.note,
            Field.ID: hash((run.id, key, occurrence)),
            **result.metrics,
        }
        if result.placeholder or result.warmup or result.when:
            row[Field.PLACEHOLDER], row[Field.WARMUP] = result.placeholder or None, result.warmup or None
            row[Field.WHEN] = result.when
        rows.append(row)
    return rows


def block_ids(run: Run, block: Block) -> NDArray[np.int64]:
    keys = row_hashes((block.values[name] for name in _identity(block.table)), block.size, hash(run.id))
    return keys + occurrences(keys)


def shared_fields(run: Run) -> tuple[Row, Row]:
    """The fields shared by a run's results, and those shared by its checks and its own row."""
    of_results: Row = {
        **run.place,
        Field.PLACE_UNKNOWN: run.place_unknown or None,
        Field.RUN: run.id,
        "name": run.name,
        "source": run.source,
        STARTED: run.when,
        Field.UNDATED: run.started is None or None,
        Field.SEQUENCE: run.sequence or None,
        STATUS: run.status,
        Field.QUIET_SINCE: run.last_write if run.status is Status.INCOMPLETE else None,
    }
    of_others = {**of_results, "format": run.format, "what": run.title}
    versions = (f"{name}: {version}" for name, version in run.versions.items() if version)
    return {**of_results, VERSIONS: LIST_SEPARATOR.join(versions) or None}, of_others


def widened(table: Table, other: Table) -> Table:
    """A table with the columns of both. Where they differ, a metric stays one, text wins over numbers,
    and a finer unit over a coarser.
    """

    def breadth(column: Column) -> tuple[int, bool]:
        return (Kind.NUMBER, Kind.TIME, Kind.TEXT).index(column.kind), column.role is Role.METRIC

    columns, position = [*table.columns], 0
    for column in other.columns:
        at = next((at for at, known in enumerate(columns) if known.name == column.name), None)
        if at is None:
            columns.insert(at := position, column)
        elif columns[at].role is not Role.METRIC and breadth(column) > breadth(columns[at]):
            columns[at] = column
        elif column.role is Role.METRIC and (conversion(unit_of(column), unit_of(columns[at])) or 1) < 1:
            columns[at] = replace(columns[at], unit=column.unit, unit_in_title=column.unit_in_title)
        position = at + 1
    named = table if table.named_by else other
    is_same = tuple(columns) == table.columns and named.named_by == table.named_by
    return table if is_same else replace(named, columns=tuple(columns))


def in_units_of(table: Table, block: Block) -> tuple[Block, str | None]:
    """Converts the block to the table's units. A metric that does not convert is left out and reported."""
    values, fault = dict(block.values), None
    known = {column.name: unit_of(column) for column in table.columns}
    for column in block.table.columns:
        own, wanted = unit_of(column), known[column.name]
        if column.role is Role.METRIC and own != wanted:
            factor = conversion(own, wanted)
            if factor is None:
                fault = f"{column.title} is left out: its unit is {own or 'none'}, and the table's {wanted or 'none'}"
            for key in values.keys() & {column.name, Aspect.SD.of(column.name)}:
                values[key] = scaled(np.asarray(values[key]), factor or np.nan)
    return replace(block, values=values), fault


def check_rows(run: Run, checks: Iterable[Check]) -> list[Row]:
    """A check's key leaves out its place, so that two places can be compared."""
    seen: dict[int, int] = {}
    with_evidence = count()
    rows = []
    for check in checks:
        labels = {**check.labels, **dict.fromkeys(run.place)} if run.place else check.labels
        identity = hash((run.format, check.key) if check.key else (run.format, check.name, *labels.values()))
        occurrence = seen[identity] = seen.get(identity, -1) + 1
        row: Row = {
            **check.labels,
            "check": check.name,
            "verdict": check.verdict,
            Field.ID: hash((run.id, identity, occurrence)),
            Field.KEY: hash((identity, occurrence)),
            "message": check.message,
            "path": check.path,
            "line": check.line,
        }
        if check.silent:
            row[Field.SILENT] = 1
        if check.is_nameless:
            row[Field.NAMELESS] = 1
        if check.reruns:
            row[Field.RERUNS] = check.reruns
        if check.tensors or check.detail:
            row[Field.EVIDENCE] = next(with_evidence)
        rows.append(row)
    return rows


@lru_cache(maxsize=64)
def _identity(table: Table) -> tuple[str, ...]:
    return tuple(column.name for column in table.columns if column.role is Role.IDENTITY)
