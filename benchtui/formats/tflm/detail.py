"""What is shown when a run is opened: where its time and its memory go."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial

from benchtui.formats.tflm.boot import Boot
from benchtui.formats.tflm.inferences import Inference, Tagged, crc_text, ticks_by_tag
from benchtui.formats.tflm.printouts import NEVER_ENDED, Form, Line, unsigned
from benchtui.formats.tflm.timing import timings, warnings_of
from benchtui.model import Breakdown, Column, Fields, Grid, Kind, Label, Log, Prose, Role, Section, Tier
from benchtui.text import plural

_MAX_GROUPS = 8
_MAX_WARNINGS = 12

_text = partial(Column, role=Role.INFO)
_number = partial(Column, role=Role.INFO, kind=Kind.NUMBER)
_count = partial(_number, exact=True)
_OPERATOR = _text("operator", "Operator", importance=Tier.ALWAYS)
_TICKS = _count("ticks", "Ticks", unit="ticks", importance=90)
_TIME = _number("time", "Time", unit="s", shown_in="ms", importance=85)
_SHARE = _number("share", "Share", unit="%", importance=80)
_COUNT = _count("count", "Count", importance=70)
_LAYER = _count("layer", "Layer", importance=95)
_RANGE = (
    _count("min", "Min", unit="ticks", importance=40),
    _count("max", "Max", unit="ticks", importance=40),
)
_TENSOR = (_text("shape", "Output", importance=45), _text("tensor", "Tensor", importance=30))
_USED = _count("used", "Used", unit="B", importance=90)
_ALLOCATIONS = (
    _text("allocation", "Allocation", importance=Tier.ALWAYS),
    _USED,
    _count("requested", "Requested", unit="B"),
    _COUNT,
    _SHARE,
)


def describe(boot: Boot, path: str, tick_rate: float | None, trouble: str | None) -> list[Section]:
    groups = _groups(boot.inferences)
    shown = [*zip(_titles(groups), groups[:_MAX_GROUPS], strict=False)]
    layers = [_layers(f"Layers{title}", group, boot, tick_rate) for title, group in shown if group[0].tags]
    sections: list[Section] = [*_alarms(boot, trouble)]
    if layers:
        sections.append(_slowest_layer(layers[0]))
    sections += [_operators(f"Operators{title}", group, tick_rate) for title, group in shown]
    if len(groups) > _MAX_GROUPS:
        left_out = plural(len(groups) - _MAX_GROUPS, "rarer sequence")
        sections.append(Prose("Other inferences", f"{left_out} of operators not broken down here"))
    return [
        *sections,
        *_memory(boot),
        *layers,
        *_overheads(boot, tick_rate),
        *_provenance(boot),
        Log("Log", path, boot.line),
    ]


def _alarms(boot: Boot, trouble: str | None) -> Iterator[Section]:
    if trouble:
        lines = (trouble, *(f"line {error.line}: {error.text}" for error in boot.errors))
        yield Prose("Error" if boot.errors else "Unfinished", "\n".join(lines), alarming=True)
    if warnings := warnings_of(boot, timings(boot)):
        yield Prose("Warnings", "\n".join(warnings[:_MAX_WARNINGS]), alarming=True)


def _overheads(boot: Boot, tick_rate: float | None) -> Iterator[Section]:
    if decompression := [event for inference in boot.inferences for event in inference.decompression]:
        yield _by_tag("Decompression, already inside the operators", decompression, 1, tick_rate)
    if steps := [(step, unsigned(ticks)) for step, ticks in boot.startup]:
        yield _by_tag("Start-up", steps, 1, tick_rate, counted=False)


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


def _slowest_layer(layers: Grid) -> Prose:
    records = [dict(zip((column.name for column in layers.columns), row, strict=True)) for row in layers.rows]
    slowest = max(records, key=lambda record: float(record.get("share") or 0), default={})
    said = "layer {layer}, {operator}: {share:.1f}% of the inference"
    return Prose("Slowest layer", said.format(**slowest) if slowest.get("share") else "")


def _groups(inferences: list[Inference]) -> list[list[Inference]]:
    """Inferences that ran the same operators, the commonest first."""
    groups: dict[object, list[Inference]] = {}
    for inference in inferences:
        if tags := tuple(tag for tag, _ in _events(inference)):
            groups.setdefault((inference.case, bool(inference.tags), tags), []).append(inference)
    return sorted(groups.values(), key=len, reverse=True)


def _titles(groups: list[list[Inference]]) -> Iterator[str]:
    for group in groups:
        which = group[0].case or f"line {group[0].line}"
        mean = f", mean of {len(group):,} inferences" if len(group) > 1 else ""
        yield f" ({which}){mean}" if len(groups) > 1 else mean


def _events(inference: Inference) -> list[Tagged]:
    return [*inference.own_events()] or [(tag, unsigned(ticks)) for tag, ticks in inference.summary]


def _operators(title: str, group: list[Inference], tick_rate: float | None) -> Grid:
    events = [event for inference in group for event in _events(inference)]
    grid = _by_tag(title, events, len(group), tick_rate, counted=bool(group[0].tags))
    return grid._replace(breakdown=Breakdown("operator", ("operator",), "ticks"))


def _by_tag(
    title: str, events: list[Tagged], inferences: int, tick_rate: float | None, *, counted: bool = True
) -> Grid:
    counts = Counter(tag for tag, _ in events)
    sums = ticks_by_tag(events)
    total = sum(sums.values()) / inferences
    rows = []
    for tag in sorted(counts, key=lambda tag: -sums.get(tag, 0)):
        count = counts[tag] // inferences if counted else None
        mean = sums[tag] / inferences if tag in sums else None
        rows.append((tag, count, *_cost(mean, total, tick_rate)))
    return _grid(title, (_OPERATOR, _COUNT, _TICKS, _TIME, _SHARE), rows)


def _layers(title: str, group: list[Inference], boot: Boot, tick_rate: float | None) -> Grid:
    tags = group[0].own_tags
    samples = [
        [ticks for ticks in layer if ticks != NEVER_ENDED]
        for layer in zip(*(inference.own_ticks for inference in group), strict=True)
    ]
    means = [sum(layer) / len(layer) if layer else None for layer in samples]
    total = sum(filter(None, means))
    named = boot.build.layers
    if [layer.operator for layer in named[: len(tags)]] != tags:
        named = ()
    rows = []
    for index, (tag, layer, mean) in enumerate(zip(tags, samples, means, strict=True)):
        extremes = (min(layer), max(layer)) if len(layer) > 1 and total else (None, None)
        tensor = (named[index].shape, named[index].output) if named else (None, None)
        rows.append((index, tag, *_cost(mean, total, tick_rate), *extremes, *tensor))
    grid = _grid(title, (_LAYER, _OPERATOR, _TICKS, _TIME, _SHARE, *_RANGE, *_TENSOR), rows)
    return grid._replace(breakdown=Breakdown("layer", ("layer", "operator"), "ticks"))


def _cost(ticks: float | None, total: float, tick_rate: float | None) -> tuple[Label, Label, Label]:
    if ticks is None or not total:
        return None, None, None
    return round(ticks), ticks / tick_rate if tick_rate else None, 100 * ticks / total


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


def _allocation(line: Line, arena_used: int | None) -> tuple[Label, ...]:
    # A table's row starts with an Id, and the allocator may print the size alone.
    size, *rest = line.numbers[1:] if line.form is Form.TABLE_ROW else line.numbers
    requested, count = rest or (None, None)
    return line.text, size, requested, count, 100 * size / arena_used if arena_used else None


def _grid(title: str, columns: Sequence[Column], rows: Sequence[Sequence[Label]]) -> Grid:
    """Without its empty columns."""
    kept = [index for index in range(len(columns)) if any(row[index] not in (None, "") for row in rows)]
    shown = [columns[index] for index in kept]
    return Grid(
        title, shown, [[row[index] for index in kept] for row in rows], "share" if _SHARE in shown else None
    )
