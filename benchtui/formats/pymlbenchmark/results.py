"""A result CSV: its rows, with times per call and speed-ups."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from benchtui.formats.base import UnreadableError
from benchtui.formats.columns import free_names, label_columns, plain
from benchtui.formats.metrics import doubted, from_samples
from benchtui.formats.parsing import delimited
from benchtui.formats.parsing.values import count, label
from benchtui.formats.pymlbenchmark import columns
from benchtui.formats.pymlbenchmark.columns import RowCells
from benchtui.formats.pymlbenchmark.validations import Validation, ValidationRow, row_note, validations_of
from benchtui.model import Label, Metric, Result, Role, Tier
from benchtui.units import number

IS_HEADER = delimited.has_all(*columns.STATISTICS)

_BAND_DEVIATIONS = 1.96
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+(?=>)")


@dataclass(slots=True)
class Measurements:
    results: list[Result]
    validations: list[Validation]
    is_cut: bool
    problem: str | None


def read_results(text: str, benchmark: str) -> Measurements:
    sheet = delimited.read_sheet(text, IS_HEADER, columns.SPELLINGS)
    numbered = _valid_rows(sheet)
    if not numbered:
        raise UnreadableError(sheet.problem or "has a header and no rows")
    rows = [row.cells for row in numbered]

    compared = "lib" if "lib" in sheet.headings else "test"
    parameters = columns.parameters_among(sheet.headings, rows, compared)
    others = [h for h in sheet.headings if columns.may_be_parameter(h) and h not in (*parameters, compared)]
    names = free_names([*parameters, *others], columns.TAKEN)
    parameter_names = {heading: names[heading] for heading in parameters}
    other_names = {heading: names[heading] for heading in others}

    labels = [_labels(row, names, benchmark, compared) for row in rows]
    metrics = [*map(_metrics, rows)]
    _add_speedups(labels, metrics, [*parameter_names.values()])
    table = columns.table(label_columns(parameter_names, labels, Role.IDENTITY, importance=Tier.HIDDEN))
    shown = label_columns(other_names, labels, Role.INFO, importance=Tier.LOW)
    results = [
        Result(table, row_labels, row_metrics, row_note(row, row_labels["lib"]), shown)
        for row, row_labels, row_metrics in zip(rows, labels, metrics, strict=True)
    ]
    validated = {heading: name for heading, name in parameter_names.items() if heading != "method"}
    validations = validations_of(numbered, validated, has_verdicts="error_c" in sheet.headings)
    return Measurements(results, validations, sheet.is_cut, sheet.problem)


def _valid_rows(sheet: delimited.TextTable) -> list[ValidationRow]:
    """Invalid rows are added to the sheet's bad lines."""
    rows = []
    for row in sheet.rows:
        if fault := _fault(row.cells):
            sheet.bad_lines[row.line] = fault
        else:
            rows.append(ValidationRow(row.line, {name: _label(cell) for name, cell in row.cells.items()}))
    return rows


def _fault(cells: Mapping[str, str]) -> str | None:
    if "mean" not in cells and "repeat" not in cells:
        return "it has no timings"
    for name in (*columns.STATISTICS, "number"):
        if name in cells and number(cells[name]) is None:
            return f"{name} is {cells[name][:40]!r}, which is not a number"
    return None if (number(cells.get("number", 1)) or 0) >= 1 else "number is less than 1"


def _label(cell: str) -> Label:
    """Without the address in a function's repr, which differs in each run."""
    return plain(_ADDRESS.sub("", cell))


def _labels(row: RowCells, names: Mapping[str, str], benchmark: str, compared: str) -> dict[str, Label]:
    return {
        **{name: row.get(heading) for heading, name in names.items()},
        **{name: row[heading] for heading, name in columns.SIZES.items() if heading in row},
        **{name: row.get(name) for name in ("repeat", "number")},
        "benchmark": benchmark,
        "lib": label(row.get(compared)),
    }


def _metrics(row: RowCells) -> dict[str, Metric]:
    calls = number(row.get("number")) or 1

    def per_call(name: str) -> float | None:
        value = number(row.get(name))
        return None if value is None else value / calls

    mean, median = per_call("mean"), per_call("median")
    if mean is None:
        return {}
    time = Metric(mean, median=median, min=per_call("min"), max=per_call("max"), n=count(row.get("repeat")))
    time = doubted(_with_deviation(time, per_call("lower"), per_call("upper")))
    metrics = {"time": time}
    if median is not None:
        metrics["median"] = doubted(Metric(median))
    if (size := number(row.get("N"))) and size > 0:
        metrics["time_per_row"] = Metric(mean / size, suspect=time.suspect)
    return metrics


def _with_deviation(time: Metric, lower: float | None, upper: float | None) -> Metric:
    """Files have no standard deviation. Derives it from up to three samples, or from the 1.96 sd band."""
    mean, median, low, high, n = time.value, time.median, time.min, time.max, time.n
    if n is None or n < 1 or median is None or low is None or high is None:
        return time
    if n <= 3:
        samples = {1: (median,), 2: (low, high), 3: (low, median, high)}[n]
        if not math.isclose(sum(samples) / n, mean, rel_tol=1e-3):
            return time
        return time._replace(sd=from_samples(samples).sd, samples=samples)
    # The band is clipped to the range, so only an unclipped edge gives the deviation.
    for edge, limit in ((upper, high), (lower, low)):
        if edge is not None and not math.isclose(edge, limit, rel_tol=1e-9):
            return time._replace(sd=abs(edge - mean) / _BAND_DEVIATIONS * math.sqrt(n / (n - 1)))
    return time


def _add_speedups(
    labels: list[dict[str, Label]], metrics: list[dict[str, Metric]], parameters: Sequence[str]
) -> None:
    libs = {str(row["lib"]) for row in labels if row["lib"] is not None}
    if len(libs) < 2:
        return
    baseline = columns.baseline_among(libs)
    # Runs may be joined in one file: the nth row of a runtime goes with the baseline's nth.
    groups: defaultdict[object, defaultdict[Label, list[int]]] = defaultdict(lambda: defaultdict(list))
    for place, row in enumerate(labels):
        groups[tuple(row[name] for name in parameters)][row["lib"]].append(place)
    for group in groups.values():
        for places in group.values():
            for place, base in zip(places, group.get(baseline, ()), strict=False):
                labels[place]["speedup_over"] = baseline
                metrics[place] |= _speedups(metrics[place], metrics[base])


def _speedups(own: Mapping[str, Metric], baseline: Mapping[str, Metric]) -> dict[str, Metric]:
    speedups = {}
    for name, figure in (("speedup", "time"), ("speedup_median", "median")):
        ours, theirs = own.get(figure), baseline.get(figure)
        if ours and theirs and not ours.suspect and not theirs.suspect:
            speedups[name] = Metric(theirs.value / ours.value)
    return speedups
