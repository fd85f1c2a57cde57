"""Google Benchmark's CSV, put in the shape of its JSON."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from benchtui.formats.parsing import delimited
from benchtui.formats.parsing.dates import instant
from benchtui.formats.parsing.documents import Document, Record
from benchtui.units import number

_TEXTS = ("name", "time_unit", "label", "error_occurred", "error_message")
_HEADINGS = (*_TEXTS, "iterations", "real_time", "cpu_time", "bytes_per_second", "items_per_second")
_MACHINE = re.compile(r"Run on \((?P<num_cpus>\d+) X (?P<mhz_per_cpu>[\d.]+) MHz")
_OWN_CONTEXT = re.compile(r"([\w.-]+): (.+)")


def is_header(cells: Sequence[str]) -> bool:
    """User counters come after the standard columns. A table that starts with another column is not ours."""
    names = [cell.replace(" ", "_") for cell in cells if cell]
    return {*names} >= {*_HEADINGS} - {"error_message"} and names[0] in _HEADINGS


def read_reports(text: str) -> tuple[list[Document], str | None]:
    """A report for each header, and what could not be read."""
    sheet = delimited.read_sheet(text, is_header, _HEADINGS)
    lines = re.split(r"\r\n?|\n", text)
    rows = []
    for row in sheet.rows:
        if "error_occurred" in row.cells or number(row.cells.get("cpu_time")) is not None:
            rows.append(row)
        elif row.cells.get("iterations", "").isdigit():  # The rest is stderr, or the next run's preamble.
            sheet.bad_lines[row.line] = "it has no cpu_time"
    reports, end = [], 0
    for _, group in groupby(rows, lambda row: row.section):
        section = [*group]
        context = _context(lines[end : section[0].line - 1])
        reports.append({"context": context, "benchmarks": [*_entries([row.cells for row in section])]})
        end = section[-1].line
    rest = _context(lines[end:])
    # A preamble with no rows after it is a run that has only just started.
    if has_begun_another := not reports or "num_cpus" in rest:
        reports.append({"context": rest})
    *earlier, last = reports
    documents = [Document(report, is_closed=True) for report in earlier]
    return [*documents, Document(last, is_closed=not (sheet.is_cut or has_begun_another))], sheet.problem


def _context(preamble: Sequence[str]) -> dict[str, str]:
    context: dict[str, str] = {}
    for line in (line.strip(' \t",;') for line in preamble):
        if line.startswith("Running "):
            context["executable"] = line.removeprefix("Running ")
        elif machine := _MACHINE.match(line):
            context |= machine.groupdict()
        elif "Library was built as DEBUG" in line:
            context["library_build_type"] = "debug"
        elif own := _OWN_CONTEXT.fullmatch(line):
            context[own[1]] = own[2]
        elif instant(line):
            context["date"] = line
    return context


def _entries(rows: Sequence[Mapping[str, str]]) -> Iterator[Record]:
    # Only its name marks an aggregate, and `reduce_mean` may be a benchmark. Aggregates come as a set, with
    # the number of repetitions for their iterations.
    suffixes: defaultdict[tuple[str, str | None], set[str]] = defaultdict(set)
    for cells in rows:
        base, _, suffix = cells.get("name", "").rpartition("_")
        suffixes[base, cells.get("iterations")].add(suffix)
    for cells in rows:
        name = cells.get("name", "")
        base, _, suffix = name.rpartition("_")
        entry: dict[str, object] = {key: c if key in _TEXTS else number(c) for key, c in cells.items()}
        entry["run_name"] = name
        if "error_occurred" in cells:
            # A skipped benchmark has `false` there, and one that ran has nothing.
            failed, message = cells["error_occurred"].lower() == "true", cells.get("error_message")
            entry |= {
                "error_occurred": failed,
                "skipped": not failed and bool(message),
                "skip_message": message,
            }
        elif "iterations" not in cells and suffix == "BigO":
            entry |= {"run_name": base, "big_o": cells.get("time_unit", "")}
        elif "iterations" not in cells and suffix == "RMS":
            continue  # The CSV scales it as if it were a time.
        elif {"mean", "stddev"} <= suffixes[base, cells.get("iterations")]:
            entry |= {"run_name": base, "aggregate_name": suffix}
        yield entry
