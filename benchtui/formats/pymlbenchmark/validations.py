"""Whether each parameter set of a result CSV passed pymlbenchmark's validation."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from benchtui.formats.pymlbenchmark import messages
from benchtui.formats.pymlbenchmark.columns import RowCells
from benchtui.formats.pymlbenchmark.dumps import timing_fingerprint
from benchtui.model import Label, Verdict
from benchtui.units import number

_MAX_ROWS_COMPARED = 10_000


class ValidationRow(NamedTuple):
    line: int
    cells: RowCells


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


def validations_of(
    rows: Sequence[ValidationRow], names: Mapping[str, str], *, has_verdicts: bool
) -> list[Validation]:
    """`names` gives the column name for the heading of each parameter."""
    sets: defaultdict[tuple[Label, ...], list[ValidationRow]] = defaultdict(list)
    for row in rows:
        sets[tuple(map(row.cells.get, names))].append(row)
    return [_validation(of_set, names, has_verdicts) for of_set in sets.values()]


def row_note(cells: RowCells, lib: Label) -> str:
    """The whole parameter set is flagged, but only the runtime and method that are named are wrong."""
    failure = _failure(cells)
    if failure is None:
        return "" if "mean" in cells else "no timings"
    named = messages.discrepancy(failure)
    if named and (named.lib != lib or named.method not in (None, cells.get("method", named.method))):
        return ""
    return messages.explained(failure)


def _validation(rows: Sequence[ValidationRow], names: Mapping[str, str], has_verdicts: bool) -> Validation:
    failed = [row for row in rows if _failure(row.cells)]
    blamed = [row for row in failed if row_note(row.cells, row.cells.get("lib"))]
    representative = (blamed or failed or rows)[0]
    verdict, message = _verdict(representative.cells, has_verdicts)
    parameters = {heading: rows[0].cells.get(heading) for heading in names}
    labels = {names[heading]: value for heading, value in parameters.items()}
    fingerprints = (timing_fingerprint(row.cells.get("min"), row.cells.get("max")) for row in failed)
    return Validation(
        parameters, labels, verdict, message, representative.line, frozenset(filter(None, fingerprints))
    )


def _failure(cells: RowCells) -> str | None:
    if cells.get("error") is not None:
        return str(cells["error"])
    return "validation failed" if number(cells.get("error_c")) or number(cells.get("error_int")) else None


def _verdict(cells: RowCells, has_verdicts: bool) -> tuple[Verdict, str]:
    if failure := _failure(cells):
        return Verdict.FAILED, failure
    if cells.get("error_c") is None and cells.get("error_in") is None:
        # A custom check that returns values leaves `error_c` blank when it passes.
        return (Verdict.PASSED, "") if has_verdicts else (Verdict.UNCHECKED, "the file records no validation")
    if (number(cells.get("N")) or 0) > _MAX_ROWS_COMPARED:
        return Verdict.UNCHECKED, f"pymlbenchmark compares no more than {_MAX_ROWS_COMPARED:,} rows"
    return Verdict.PASSED, ""
