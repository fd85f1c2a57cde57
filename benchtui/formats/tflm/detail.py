"""What is shown when a run is opened: where its time and its memory go."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from benchtui.formats.tflm.boot import Boot
from benchtui.formats.tflm.inferences import crc_text
from benchtui.formats.tflm.parts import COUNT, LAYERS, OPERATORS, SHARE, by_operator, part_tables
from benchtui.formats.tflm.printouts import Form, Printout, unsigned
from benchtui.formats.tflm.timing import timings, warnings_of
from benchtui.model import Column, Fields, Grid, Kind, Label, Log, PartTable, Prose, Role, Section, Tier
from benchtui.text import plural

_MAX_GROUPS = 8
_MAX_WARNINGS = 12

_RANGE = [Column(end, end.title(), Role.INFO, Kind.NUMBER, "ticks", exact=True) for end in ("min", "max")]
_ALLOCATIONS = (
    Column("allocation", "Allocation", Role.INFO, importance=Tier.ALWAYS),
    Column("used", "Used", Role.INFO, Kind.NUMBER, "B", importance=Tier.LEADING, exact=True),
    Column("requested", "Requested", Role.INFO, Kind.NUMBER, "B", exact=True),
    COUNT,
    SHARE,
)


def describe(boot: Boot, path: str, tick_rate: float | None, trouble: str | None) -> list[Section]:
    tables = [*part_tables(boot, tick_rate)]
    operators, layers = ([parts for parts in tables if parts.table is kind] for kind in (OPERATORS, LAYERS))
    sections = [*_errors_and_warnings(boot, trouble)]
    if layers:
        sections.append(_slowest_layer(layers[0]))
    sections += map(_parts_grid, operators[:_MAX_GROUPS])
    if len(operators) > _MAX_GROUPS:
        left_out = plural(len(operators) - _MAX_GROUPS, "rarer sequence")
        sections.append(Prose("Other inferences", f"{left_out} of operators not broken down here"))
    return [
        *sections,
        *_memory(boot),
        *map(_parts_grid, layers[:_MAX_GROUPS]),
        *_overheads(boot, tick_rate),
        *_provenance(boot),
        Log("Log", path, boot.line),
    ]


def _errors_and_warnings(boot: Boot, trouble: str | None) -> Iterator[Section]:
    if trouble:
        lines = (trouble, *(f"line {error.line}: {error.text}" for error in boot.errors))
        yield Prose("Error" if boot.errors else "Unfinished", "\n".join(lines), alarming=True)
    if warnings := warnings_of(boot, timings(boot)):
        yield Prose("Warnings", "\n".join(warnings[:_MAX_WARNINGS]), alarming=True)


def _overheads(boot: Boot, tick_rate: float | None) -> Iterator[Section]:
    if decompression := [event for inference in boot.inferences for event in inference.decompression]:
        rows = by_operator([decompression], tick_rate, counted=True)
        yield _parts_grid(PartTable("Decompression, already inside the operators", OPERATORS, rows))
    if steps := [(step, unsigned(ticks)) for step, ticks in boot.startup]:
        yield _parts_grid(PartTable("Start-up", OPERATORS, by_operator([steps], tick_rate, counted=False)))


def _slowest_layer(layers: PartTable) -> Prose:
    slowest = max(
        (row.labels for row in layers.rows), key=lambda labels: labels.get("share") or 0, default={}
    )
    said = "layer {layer}, {operator}: {share:.1f}% of the inference"
    return Prose("Slowest layer", said.format(**slowest) if slowest.get("share") else "")


def _parts_grid(parts: PartTable) -> Grid:
    columns = [replace(c, name="ticks") if c.role is Role.METRIC else c for c in parts.table.columns]
    if parts.table is LAYERS:
        after_share = columns.index(SHARE) + 1
        columns[after_share:after_share] = _RANGE
    rows = []
    for part in parts.rows:
        cells = {**part.labels}
        if ticks := part.metrics.get(parts.table.main_metric):
            cells["ticks"] = ticks.value
            if ticks.n != 1:
                cells |= {"min": ticks.min, "max": ticks.max}
        rows.append([cells.get(column.name) for column in columns])
    return _grid(parts.title, columns, rows)


def _provenance(boot: Boot) -> Iterator[Section]:
    crcs = [
        (crc_text(inference.input_crcs) or "not captured", crc_text(inference.output_crcs) or "not printed")
        for inference in boot.inferences
        if inference.input_crcs or inference.output_crcs
    ]
    if crcs:
        yield Fields("CRC32, input and output", crcs)
    if boot.build.facts:
        yield Fields("Build", [*boot.build.facts.items()])
    if boot.build.git_status:
        yield Prose("Git status", boot.build.git_status)


def _memory(boot: Boot) -> Iterator[Section]:
    used = boot.arena_used
    sizes = {"Configured": _size(boot.capacity), "Used": _size(used), "Headroom": _size(boot.headroom)}
    if used is not None:
        sizes["Non-persistent (head)"] = _size(boot.arena.head, whole=used)
        sizes["Persistent (tail)"] = _size(boot.arena.tail, whole=used)
    if pairs := [(name, size) for name, size in sizes.items() if size]:
        yield Fields("Arena", pairs)
    if boot.allocations and not boot.garbled:
        yield _grid("Allocations", _ALLOCATIONS, [_allocation(line, used) for line in boot.allocations])


def _size(size: int | None, whole: int | None = None) -> str | None:
    if size is None:
        return None
    return f"{size:,} B, {size / whole:.2%}" if whole else f"{size:,} B"


def _allocation(line: Printout, arena_used: int | None) -> tuple[Label, ...]:
    # A table's row starts with an Id, and the allocator may print the size alone.
    size, *rest = line.numbers[1:] if line.form is Form.TABLE_ROW else line.numbers
    requested, count = rest or (None, None)
    return line.text, size, requested, count, 100 * size / arena_used if arena_used else None


def _grid(title: str, columns: Sequence[Column], rows: Sequence[Sequence[Label]]) -> Grid:
    """Without its empty columns."""
    kept = [index for index in range(len(columns)) if any(row[index] not in (None, "") for row in rows)]
    shown = [columns[index] for index in kept]
    return Grid(
        title, shown, [[row[index] for index in kept] for row in rows], "share" if SHARE in shown else None
    )
