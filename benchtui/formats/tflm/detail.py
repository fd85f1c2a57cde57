"""What is shown when a run is opened: where its time and its memory go."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial

from benchtui.formats.tflm.boot import Boot
from benchtui.formats.tflm.inferences import Inference, Tagged
from benchtui.formats.tflm.printouts import NEVER_ENDED, Form, unsigned
from benchtui.formats.tflm.timing import own_events, timings
from benchtui.model import Breakdown, Column, Fields, Grid, Kind, Label, Log, Prose, Role, Section
from benchtui.text import plural

_MAX_GROUPS = 8
_MAX_WARNINGS = 12

_text = partial(Column, role=Role.INFO)
_number = partial(Column, role=Role.INFO, kind=Kind.NUMBER)
_count = partial(_number, exact=True)
_OPERATOR = _text("operator", "Operator", importance=100)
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
    _text("allocation", "Allocation", importance=100),
    _USED,
    _count("requested", "Requested", unit="B"),
    _COUNT,
    _SHARE,
)


def crcs(values: Sequence[int]) -> str | None:
    return " ".join(f"0x{value:08X}" for value in values) or None


def memory_warnings(boot: Boot) -> list[str]:
    if boot.garbled:
        return ["garbled memory tables (uninitialised padding): their numbers are not used"]
    if boot.has_bad_arena:
        return ["the arena's parts do not add up to its total: its numbers are not used"]
    return []


def describe(boot: Boot, path: str, tick_rate: float | None, *outcome: str) -> list[Section]:
    measured = timings(boot)
    warnings = dict.fromkeys((*memory_warnings(boot), *(w for timing in measured for w in timing.warnings)))
    sections: list[Section] = []
    if outcome:
        lines = (*outcome, *(f"line {error.line}: {error.text}" for error in boot.errors))
        sections.append(Prose("Error" if boot.errors else "Unfinished", "\n".join(lines), alarming=True))
    if warnings:
        sections.append(Prose("Warnings", "\n".join([*warnings][:_MAX_WARNINGS]), alarming=True))

    groups = _groups(boot.inferences)
    shown = [*zip(_titles(groups), groups[:_MAX_GROUPS], strict=False)]
    layers = [_layers(f"Layers{title}", group, boot, tick_rate) for title, group in shown if group[0].tags]
    sections += [_slowest_layer(layers[0])] if layers else []
    sections += [_operators(f"Operators{title}", group, tick_rate) for title, group in shown]
    if len(groups) > _MAX_GROUPS:
        left_out = plural(len(groups) - _MAX_GROUPS, "rarer sequence")
        sections.append(Prose("Other inferences", f"{left_out} of operators not broken down here"))
    sections += _memory(boot)
    sections += layers
    if decompression := [event for inference in boot.inferences for event in inference.decompression]:
        sections.append(_by_tag("Decompression, already inside the operators", decompression, 1, tick_rate))
    if boot.startup:
        steps = [(step, unsigned(ticks)) for step, ticks in boot.startup]
        sections.append(_by_tag("Start-up", steps, 1, tick_rate, counted=False))
    if pairs := [*_crc_pairs(boot.inferences)]:
        sections.append(Fields("CRC32, input and output", pairs))
    if boot.build.facts:
        sections.append(Fields("Build", [*boot.build.facts.items()]))
    if boot.build.git_status:
        sections.append(Prose("Git status", boot.build.git_status))
    return [*sections, Log("Log", path, boot.line)]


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
    return own_events(inference) or [(tag, unsigned(ticks)) for tag, ticks in inference.summary]


def _operators(title: str, group: list[Inference], tick_rate: float | None) -> Grid:
    events = [event for inference in group for event in _events(inference)]
    grid = _by_tag(title, events, len(group), tick_rate, counted=bool(group[0].tags))
    return grid._replace(breakdown=Breakdown("operator", ("operator",), "ticks"))


def _by_tag(
    title: str, events: list[Tagged], inferences: int, tick_rate: float | None, *, counted: bool = True
) -> Grid:
    counts = Counter(tag for tag, _ in events)
    sums: Counter[str] = Counter()
    for tag, ticks in events:
        if ticks != NEVER_ENDED:
            sums[tag] += ticks
    total = sums.total() / inferences
    rows = [
        (
            tag,
            counts[tag] // inferences if counted else None,
            *_cost(sums[tag] / inferences if tag in sums else None, total, tick_rate),
        )
        for tag in sorted(counts, key=lambda tag: -sums[tag])
    ]
    return _grid(title, (_OPERATOR, _COUNT, _TICKS, _TIME, _SHARE), rows)


def _layers(title: str, group: list[Inference], boot: Boot, tick_rate: float | None) -> Grid:
    tags = group[0].tags[group[0].reprinted :]
    samples = [
        [ticks for ticks in layer if ticks != NEVER_ENDED]
        for layer in zip(*(inference.ticks[inference.reprinted :] for inference in group), strict=True)
    ]
    means = [sum(layer) / len(layer) if layer else None for layer in samples]
    total = sum(filter(None, means))
    named = boot.build.layers
    if [layer.operator for layer in named[: len(tags)]] != tags:
        named = ()
    rows = [
        (
            index,
            tag,
            *_cost(mean, total, tick_rate),
            *((min(layer), max(layer)) if len(layer) > 1 and total else (None, None)),
            *((named[index].shape, named[index].output) if named else (None, None)),
        )
        for index, (tag, layer, mean) in enumerate(zip(tags, samples, means, strict=True))
    ]
    grid = _grid(title, (_LAYER, _OPERATOR, _TICKS, _TIME, _SHARE, *_RANGE, *_TENSOR), rows)
    return grid._replace(breakdown=Breakdown("layer", ("layer", "operator"), "ticks"))


def _cost(ticks: float | None, total: float, tick_rate: float | None) -> tuple[Label, Label, Label]:
    if ticks is None or not total:
        return None, None, None
    return round(ticks), ticks / tick_rate if tick_rate else None, 100 * ticks / total


def _memory(boot: Boot) -> Iterator[Section]:
    used = boot.arena_used
    sizes = {"Configured": boot.capacity}
    if used is not None:
        sizes |= {"Used": used, "Headroom": None if boot.capacity is None else boot.capacity - used}
        sizes |= {"Non-persistent (head)": boot.arena.head, "Persistent (tail)": boot.arena.tail}
    if pairs := [
        (name, _size(size, used if "(" in name else None)) for name, size in sizes.items() if size is not None
    ]:
        yield Fields("Arena", pairs)
    rows = []
    for line in () if boot.garbled else boot.allocations:
        numbers = line.numbers[1:] if line.form is Form.TABLE_ROW else line.numbers  # A table adds an Id.
        size, requested, count = (*numbers, None, None)[:3]
        rows.append((line.text, size, requested, count, 100 * numbers[0] / used if used else None))
    if rows:
        yield _grid("Allocations", _ALLOCATIONS, rows)


def _size(size: int, whole: int | None) -> str:
    return f"{size:,} B, {size / whole:.2%}" if whole else f"{size:,} B"


def _crc_pairs(inferences: list[Inference]) -> Iterator[tuple[str, str]]:
    for inference in inferences:
        if inference.input_crcs or inference.output_crcs:
            yield crcs(inference.input_crcs) or "not captured", crcs(inference.output_crcs) or "not printed"


def _grid(title: str, columns: Sequence[Column], rows: Sequence[Sequence[Label]]) -> Grid:
    """Without its empty columns."""
    kept = [index for index in range(len(columns)) if any(row[index] not in (None, "") for row in rows)]
    shown = [columns[index] for index in kept]
    return Grid(
        title, shown, [[row[index] for index in kept] for row in rows], "share" if _SHARE in shown else None
    )
