"""A result CSV: its rows, with times per call and speed-ups, and a validation for each parameter set."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from benchtui.formats import delimited, shapes
from benchtui.formats.base import UnreadableError
from benchtui.formats.pymlbenchmark import columns, messages
from benchtui.formats.pymlbenchmark.dumps import timing_mark
from benchtui.formats.values import count, number
from benchtui.model import Label, Metric, Result, Role, Verdict

IS_HEADER = delimited.has_all(*columns.STATISTICS)

_MOST_ROWS_COMPARED = 10_000
_BAND_DEVIATIONS = 1.96
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+(?=>)")

Cells = Mapping[str, Label]


@dataclass(slots=True)
class Validation:
    parameters: dict[str, Label]
    """By the file's headings."""
    labels: dict[str, Label]
    verdict: Verdict
    message: str
    """As the file has it, for a failure."""
    line: int
    timings: frozenset[str]


@dataclass(slots=True)
class Measurements:
    results: list[Result]
    validations: list[Validation]
    is_cut: bool
    problem: str | None


def read_results(text: str, benchmark: str) -> Measurements:
    sheet = delimited.read_sheet(text, IS_HEADER, columns.SPELLINGS)
    lines, rows = [], []
    for row in sheet.rows:
        if fault := _fault(row.cells):
            sheet.bad_lines[row.line] = fault
        else:
            lines.append(row.line)
            rows.append({name: _label(cell) for name, cell in row.cells.items()})
    if not rows:
        raise UnreadableError(sheet.problem or "has a header and no rows")

    compared = "lib" if "lib" in sheet.headings else "test"
    parameters = columns.parameters_among(sheet.headings, rows, compared)
    others = [h for h in sheet.headings if columns.may_be_parameter(h) and h not in (*parameters, compared)]
    names = shapes.free_names([*parameters, *others], columns.TAKEN)
    labels: list[dict[str, Label]] = [
        {
            **{name: row.get(heading) for heading, name in names.items()},
            **{name: row[heading] for heading, name in columns.SIZES.items() if heading in row},
            **{name: row.get(name) for name in ("repeat", "number")},
            "benchmark": benchmark,
            "lib": None if row.get(compared) is None else str(row[compared]),
        }
        for row in rows
    ]
    table = columns.table(shapes.label_columns({h: names[h] for h in parameters}, labels, Role.IDENTITY, 0))
    shown = shapes.label_columns({heading: names[heading] for heading in others}, labels, Role.INFO, 32)
    metrics = [*map(_metrics, rows)]
    _add_speedups(labels, metrics, [names[heading] for heading in parameters])
    results = [
        Result(table, row_labels, row_metrics, _note(row, row_labels["lib"]), shown)
        for row, row_labels, row_metrics in zip(rows, labels, metrics, strict=True)
    ]
    validated = {heading: names[heading] for heading in parameters if heading != "method"}
    validations = _validations(rows, lines, validated, "error_c" in sheet.headings)
    return Measurements(results, validations, sheet.is_cut, sheet.problem)


def _fault(cells: Mapping[str, str]) -> str | None:
    if "mean" not in cells and "repeat" not in cells:
        return "it has no timings"
    for name in (*columns.STATISTICS, "number"):
        if name in cells and number(cells[name]) is None:
            return f"{name} is {cells[name][:40]!r}, which is not a number"
    return None if (number(cells.get("number", 1)) or 0) >= 1 else "number is less than 1"


def _label(cell: str) -> Label:
    """A function's address is another in each run."""
    return shapes.plain(_ADDRESS.sub("", cell))


def _metrics(row: Cells) -> dict[str, Metric]:
    calls = number(row.get("number")) or 1
    mean, median, low, high, lower, upper = (
        None if (value := number(row.get(name))) is None else value / calls
        for name in ("mean", "median", "min", "max", "lower", "upper")
    )
    if mean is None:
        return {}
    time = Metric(mean, None, median, low, high, count(row.get("repeat")))
    time = shapes.doubted(_with_spread(time, lower, upper))
    metrics = {"time": time}
    if median is not None:
        metrics["median"] = shapes.doubted(Metric(median))
    if (size := number(row.get("N"))) and size > 0:
        metrics["time_per_row"] = Metric(mean / size, suspect=time.suspect)
    return metrics


def _with_spread(time: Metric, lower: float | None, upper: float | None) -> Metric:
    """No file gives a deviation, but most give it away."""
    mean, _, median, low, high, n = time[:6]
    if n is None or n < 1 or median is None or low is None or high is None:
        return time
    if n <= 3:
        samples = ((median,), (low, high), (low, median, high))[n - 1]
        if not math.isclose(sum(samples) / n, mean, rel_tol=1e-3):
            return time
        return time._replace(sd=shapes.from_samples(samples).sd, samples=samples)
    # The band is clipped to the range, so only an edge that is not the range's own tells the deviation.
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
                for name, figure in (("speedup", "time"), ("speedup_median", "median")):
                    own, golden = metrics[place].get(figure), metrics[base].get(figure)
                    if own and golden and not own.suspect and not golden.suspect:
                        metrics[place][name] = Metric(golden.value / own.value)


def _failure(row: Cells) -> str | None:
    if row.get("error") is not None:
        return str(row["error"])
    return "validation failed" if number(row.get("error_c")) or number(row.get("error_int")) else None


def _note(row: Cells, lib: Label) -> str:
    """The whole parameter set is flagged, but only the runtime and method that are named are wrong."""
    failure = _failure(row)
    if failure is None:
        return "" if "mean" in row else "no timings"
    named = messages.discrepancy(failure)
    if named and (named.lib != lib or named.method not in (None, row.get("method", named.method))):
        return ""
    return messages.explained(failure)


def _validations(
    rows: Sequence[Cells], lines: Sequence[int], names: Mapping[str, str], has_verdicts: bool
) -> list[Validation]:
    sets: defaultdict[tuple[Label, ...], list[int]] = defaultdict(list)
    for place, row in enumerate(rows):
        sets[tuple(map(row.get, names))].append(place)
    validations = []
    for values, places in sets.items():
        failed = [place for place in places if _failure(rows[place])]
        blamed = (place for place in failed if _note(rows[place], rows[place].get("lib")))
        place = next(blamed, (failed or places)[0])
        verdict, message = _verdict(rows[place], has_verdicts)
        marks = (timing_mark(rows[at].get("min"), rows[at].get("max")) for at in failed)
        parameters, labels = (dict(zip(keys, values, strict=True)) for keys in (names, names.values()))
        timings = frozenset(filter(None, marks))
        validations.append(Validation(parameters, labels, verdict, message, lines[place], timings))
    return validations


def _verdict(row: Cells, has_verdicts: bool) -> tuple[Verdict, str]:
    if failure := _failure(row):
        return Verdict.FAILED, failure
    if row.get("error_c") is None and row.get("error_in") is None:
        # A custom check that returns values leaves `error_c` blank when it passes.
        return (Verdict.PASSED, "") if has_verdicts else (Verdict.UNCHECKED, "the file records no validation")
    if (number(row.get("N")) or 0) > _MOST_ROWS_COMPARED:
        return Verdict.UNCHECKED, f"pymlbenchmark compares no more than {_MOST_ROWS_COMPARED:,} rows"
    return Verdict.PASSED, ""
