"""The kernel statistics of rocprof v1 and v3, and the files in which RPP joins them."""

import io
import math
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from benchtui.formats.base import UnreadableError, not_understood
from benchtui.formats.parsing import delimited

NOT_KERNELS = "rocprof statistics of API calls, copies or domains, not of kernels"
NOT_KERNELS_NAME = re.compile(
    r"(?:^|[._])(?:(?:hip|hsa|marker|rccl|rocdecode|rocjpeg)_api|domain|hip|hsa|copy|roctx"
    r"|memory_allocation|scratch_memory)_stats\.csv$"
)

_NOT_A_KERNEL = re.compile(r"_*hip[A-Z]\w+|hsa_\w+|[A-Z_]+_API(?:_EXT)?|KERNEL_DISPATCH|MEMORY_[A-Z_]+")
_NAME_HEADINGS = ("name", "hipkernelname")
_TOTAL = "totaldurationns"
_COUNTS = ("calls", _TOTAL)
_WHOLE_NUMBER = re.compile(r"[0-9]{1,20}(?:\.0{1,2})?|[0-9](?:\.[0-9]+)?[eE]\+?[0-9]{1,2}")
_NANOSECONDS = 1e9


class Kernel(NamedTuple):
    """Times are in seconds."""

    name: str
    calls: int
    total: float
    average: float
    share: float | None
    min: float | None
    max: float | None
    sd: float | None
    group: str | None


def has_header(head: str) -> bool:
    return _TOTAL in head[:1024].lower()


def read_kernels(text: str) -> tuple[list[Kernel], str | None]:
    """The kernels, and what could not be read."""
    found = delimited.find_header(text, lambda cells: _TOTAL in map(_heading, cells))
    if found is None:
        raise UnreadableError("has no rocprof header with commas, semicolons, tabs or bars between its names")
    rows, bad_lines = _rows(text, *found)
    # Only the counts identify a totals row, since a spreadsheet may sum or average the other columns.
    counts = [{heading: row[heading] for heading in ("name", *_COUNTS)} for row in rows.values()]
    if delimited.ends_in_totals(counts):
        rows.popitem()
    kernels: list[Kernel] = []
    group = None
    for line, row in rows.items():
        try:
            kernel = _kernel(row, group)
        except ValueError:
            bad_lines.append(line)
            continue
        if kernel.calls:
            kernels.append(kernel)
        elif kernel.name != "0":
            group = kernel.name  # RPP heads each group with a row of zeros.
    if kernels and all(_NOT_A_KERNEL.fullmatch(kernel.name) for kernel in kernels):
        raise UnreadableError(NOT_KERNELS)
    if not bad_lines:
        return kernels, None
    problem = not_understood(len(bad_lines), "row", min(bad_lines))
    return kernels, f"{problem}: expected a name and a plain number under each other heading"


def _rows(text: str, skipped: int, separator: str) -> tuple[dict[int, dict[str, str]], list[int]]:
    """The rows by line, with decimal points, and the lines that do not fit the header."""
    header, *lines = io.StringIO(text, newline=None).readlines()[skipped:]
    headings = _headings(delimited.split(header, separator))
    if missing := {"name", *_COUNTS, "averagens"}.difference(headings):
        raise UnreadableError(f"the header at line {skipped + 1} lacks {', '.join(sorted(missing))}")
    rows, bad_lines = {}, []
    # Line by line, so that a quote that is never closed loses only one row.
    for number, line in enumerate(lines, skipped + 2):
        cells = delimited.split(line, separator)
        if not line.strip(f'{separator}" \t\n') or _headings(cells) == headings:
            continue
        if len(cells) < len(headings) or any(cells[len(headings) :]):
            bad_lines.append(number)
            continue
        rows[number] = {
            heading: cell if heading == "name" or separator == "," else cell.replace(",", ".")
            for heading, cell in zip(headings, cells, strict=False)
        }
    return rows, bad_lines


def _heading(cell: str) -> str:
    return cell.lower().replace(" ", "")


def _headings(cells: Sequence[str]) -> list[str]:
    headings = [*map(_heading, cells)]
    while headings and not headings[-1]:
        headings.pop()
    return ["name" if heading in _NAME_HEADINGS else heading for heading in headings]


def _kernel(row: Mapping[str, str], group: str | None) -> Kernel:
    def number(heading: str) -> float:
        value = float(row[heading])
        if not 0 <= value < math.inf:
            raise ValueError("not a duration or a share")
        return value

    def optional_seconds(heading: str) -> float | None:
        return number(heading) / _NANOSECONDS if row.get(heading) else None

    # In a count, `1.000` or `1,000` has a thousands separator, and must not read as 1.
    if not (row["name"] and all(_WHOLE_NUMBER.fullmatch(row[heading]) for heading in _COUNTS)):
        raise ValueError("not a whole number")
    return Kernel(
        row["name"],
        calls=int(number("calls")),
        total=number(_TOTAL) / _NANOSECONDS,
        average=number("averagens") / _NANOSECONDS,
        share=number("percentage") if row.get("percentage") else None,
        min=optional_seconds("minns"),
        max=optional_seconds("maxns"),
        sd=optional_seconds("stddev"),
        group=group,
    )
