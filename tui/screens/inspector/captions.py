"""What the inspector says in words."""

import math
from collections.abc import Mapping

from benchtui.marks import MARKS
from benchtui.model import Fields
from benchtui.render.reports.diff import METRIC_TITLES
from benchtui.tensors.diff.pairing import Pair
from benchtui.tensors.listing.naming import Entry
from benchtui.tensors.measure.statistics import Statistics
from benchtui.tensors.storage.handles import Recorded, Tensor, shape_text
from benchtui.text import joined, printable, short_path
from tui.screens.inspector.drawing import element_text
from tui.screens.inspector.subject import Subject
from widgets.tones import Toned


def description(tensor: Tensor, shape: tuple[int, ...], *, as_stored: bool) -> str:
    layout = f"from {tensor.layout}" if tensor.stored else tensor.layout
    if as_stored:
        layout = f"as stored {tensor.layout}"
    return printable(joined(" ", tensor.dtype, shape_text(shape), layout))


def unreadable(error: Exception) -> str:
    return printable(f"Cannot read it: {error}")


def statistics_lines(found: Statistics) -> tuple[list[Toned], list[Toned]]:
    figures = {"min": found.min, "max": found.max, "mean": found.mean, "sd": found.std, "norm": found.norm}
    counts = {"NaN": found.nan, "+Inf": found.posinf, "-Inf": found.neginf}
    second = [*_named({"elements": f"{found.count:,}", "zeros": f"{found.zeros:,}"})]
    for name, count in counts.items():
        second += [(f"{name} ", "bad" if count else "dim"), (f"{count:,}  ", "bad" if count else "")]
    return _named({name: element_text(value) for name, value in figures.items()}), second


def recorded_line(recorded: Recorded) -> list[Toned]:
    return _named(
        {name: element_text(value) for name, value in recorded._asdict().items() if value is not None}
    )


def pair_lines(pair: Pair) -> tuple[list[Toned], list[Toned]]:
    verdict, metrics = pair.verdict or "pending", pair.difference.metrics
    said = joined(": ", f"{MARKS[verdict].text} {verdict}", printable(pair.note))
    shown = {
        METRIC_TITLES[name].lower(): element_text(metrics[name], 6 if name == "cosine" else 3)
        for name in [*METRIC_TITLES][:4]
        if name in metrics
    }
    return [(said, MARKS[verdict].tone), (f" ({pair.origin})" if pair.origin else "", "")], _named(shown)


def info_sections(subject: Subject, facts: Mapping[str, str]) -> list[Fields]:
    sections = []
    if subject.pair is not None:
        found = subject.pair.difference
        pairs = [(METRIC_TITLES[name], element_text(value, 6)) for name, value in found.metrics.items()]
        for side, statistics in (("Golden", found.golden), ("Candidate", found.candidate)):
            if statistics.count:
                pairs.append(
                    (f"{side} mean, sd", f"{element_text(statistics.mean)}, {element_text(statistics.std)}")
                )
        sections.append(Fields(f"Difference, by the {subject.rule.name} rule", pairs))
    sections += [
        Fields(title.capitalize() or "Tensor", _metadata(entry)) for title, entry in subject.entries.items()
    ]
    return [*sections, Fields("Operator", [*facts.items()])]


def _metadata(entry: Entry) -> list[tuple[str, str]]:
    operator, tensor = entry
    known = {
        "Note": joined("; ", operator.warning, tensor.note),
        "Recorded": "".join(text for text, _ in recorded_line(tensor.recorded or Recorded())),
        "Operator": joined(" · ", operator.name, operator.type),
        "Step": operator.step,
        "Rank": operator.rank,
        "Type": tensor.dtype,
        "Shape": f"{shape_text(tensor.shape)} ({math.prod(tensor.shape):,} in all)",
        "Layout": tensor.layout,
        "Bytes": None if tensor.size is None else f"{tensor.size:,}",
        "File": short_path(tensor.path),
    }
    return [(name, str(value)) for name, value in known.items() if value not in (None, "")]


def _named(values: Mapping[str, str]) -> list[Toned]:
    return [piece for name, text in values.items() for piece in ((f"{name} ", "dim"), (f"{text}  ", ""))]
