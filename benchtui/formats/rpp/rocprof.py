"""The kernel statistics of rocprof v1 and v3, and the files in which RPP joins them."""

import csv
import math
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from benchtui.formats.base import UnreadableError
from benchtui.formats.rpp import places
from benchtui.formats.rpp.cases import IMAGE
from benchtui.formats.rpp.places import ResultFolder
from benchtui.text import plural

HEADER_WORD = "totaldurationns"
NOT_KERNELS = "rocprof statistics of API calls, copies or domains, not of kernels"
NOT_KERNELS_NAME = re.compile(
    r"(?:^|[._])(?:(?:hip|hsa|marker|rccl|rocdecode|rocjpeg)_api|domain|hip|hsa|copy|roctx"
    r"|memory_allocation|scratch_memory)_stats\.csv$"
)

_NOT_A_KERNEL = re.compile(r"_*hip[A-Z]\w+|hsa_\w+|[A-Z_]+_API(?:_EXT)?|KERNEL_DISPATCH|MEMORY_[A-Z_]+")
_NAME_HEADINGS = ("name", "hipkernelname")
_SEPARATOR = re.compile(r"[,;\t|]")
_WHOLE_NUMBER = re.compile(r"[0-9]{1,20}(?:[.,]0{1,2})?|[0-9](?:[.,][0-9]+)?[eE]\+?[0-9]{1,2}")
_SUBFOLDER = re.compile(r"case_\d+|Tensor_P(?:KD|LN)\d|rpp_hip_p(?:kd|ln)\d_\w+")
_LAYOUT = re.compile(r"Tensor_(P(?:KD|LN)\d)")
_PER_CASE = re.compile(
    r"output_case(?P<case>\d{1,9})(?:_bitDepth(?P<depth>\d{1,9}))?(?:_oft(?P<toggle>\d)?)?"
    r"(?:_(?P<parameter>[A-Za-z]+)(?P<value>\d{1,9}))?"
)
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


@dataclass(slots=True)
class Statistics:
    path: str
    written: float
    kernels: list[Kernel]
    home: str
    """The folder of its run, or the file itself if it is not one of RPP's."""
    folder: ResultFolder | None
    layout: str | None
    consolidated: bool
    per_case: re.Match[str] | None

    @property
    def suite(self) -> str | None:
        if self.folder:
            return self.folder.suite
        return IMAGE if self.per_case and self.per_case["depth"] else None


def locate(path: str, written: float, kernels: list[Kernel]) -> Statistics:
    home, name = os.path.split(path)
    while _SUBFOLDER.fullmatch(os.path.basename(home)):
        home = os.path.dirname(home)
    folder = places.result_folder(os.path.basename(home))
    layout = _LAYOUT.search(path, len(home))
    consolidated, per_case = name.startswith("consolidated_results"), _PER_CASE.match(name)
    if not (folder or consolidated or per_case):
        home = path
    return Statistics(path, written, kernels, home, folder, layout and layout[1], consolidated, per_case)


def read_kernels(text: str) -> tuple[list[Kernel], str | None]:
    """The kernels, and what could not be read."""
    lines = enumerate(text.replace("\r\n", "\n").replace("\r", "\n").split("\n"), 1)
    headings, separator = _header(lines)
    kernels: list[Kernel] = []
    bad_lines = []
    group = None
    for number, line in lines:
        try:
            # Line by line, so that a quote that is never closed costs one row.
            cells = _cells(line, separator)
            if not any(cells) or _headings(cells) == headings:
                continue
            if len(cells) < len(headings) or any(cells[len(headings) :]):
                raise ValueError("not as many cells as headings")
            kernel = _kernel(dict(zip(headings, cells, strict=False)), separator, group)
        except (ValueError, csv.Error):
            bad_lines.append(number)
            continue
        if kernel.calls:
            kernels.append(kernel)
        elif kernel.name != "0":
            group = kernel.name  # RPP heads each group with a row of zeros.
    if kernels and all(_NOT_A_KERNEL.fullmatch(kernel.name) for kernel in kernels):
        raise UnreadableError(NOT_KERNELS)
    if not bad_lines:
        return kernels, None
    return kernels, (
        f"{plural(len(bad_lines), 'row')} not understood, the first at line {bad_lines[0]}: "
        "expected a name and a plain number under each other heading"
    )


def _header(lines: Iterator[tuple[int, str]]) -> tuple[list[str], str]:
    for number, line in lines:
        if HEADER_WORD in line.lower() and (separator := _SEPARATOR.search(line)):
            headings = _headings(_cells(line, separator[0]))
            if missing := {"name", "calls", HEADER_WORD, "averagens"}.difference(headings):
                raise UnreadableError(f"the header at line {number} lacks {', '.join(sorted(missing))}")
            return headings, separator[0]
    raise UnreadableError("has no rocprof header with commas, semicolons, tabs or bars between its names")


def _cells(line: str, separator: str) -> list[str]:
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]


def _headings(cells: list[str]) -> list[str]:
    headings = [cell.lower().replace(" ", "") for cell in cells]
    while headings and not headings[-1]:
        headings.pop()
    return ["name" if heading in _NAME_HEADINGS else heading for heading in headings]


def _kernel(row: dict[str, str], separator: str, group: str | None) -> Kernel:
    def number(heading: str) -> float:
        value = float(row[heading] if separator == "," else row[heading].replace(",", "."))
        if not 0 <= value < math.inf:
            raise ValueError("not a duration or a share")
        return value

    def optional(heading: str, divisor: float = _NANOSECONDS) -> float | None:
        return number(heading) / divisor if row.get(heading) else None

    # These two are counts, so `1.000` or `1,000` is a spreadsheet's grouping, which must not read as 1.
    if not (row["name"] and all(_WHOLE_NUMBER.fullmatch(row[count]) for count in ("calls", HEADER_WORD))):
        raise ValueError("not a whole number")
    total, average = number(HEADER_WORD) / _NANOSECONDS, number("averagens") / _NANOSECONDS
    spread = optional("minns"), optional("maxns"), optional("stddev")
    return Kernel(
        row["name"], int(number("calls")), total, average, optional("percentage", 1), *spread, group
    )
