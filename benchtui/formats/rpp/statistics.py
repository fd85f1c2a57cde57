"""One rocprof file, and what its path says about its run and variant."""

import os
import re
from dataclasses import dataclass
from typing import NamedTuple

from benchtui.formats.rpp import places
from benchtui.formats.rpp.cases import IMAGE
from benchtui.formats.rpp.places import ResultFolder
from benchtui.formats.rpp.rocprof import Kernel

_SUBFOLDER = re.compile(r"case_\d+|Tensor_P(?:KD|LN)\d|rpp_hip_p(?:kd|ln)\d_\w+")
_LAYOUT = re.compile(r"Tensor_(P(?:KD|LN)\d)")
_PER_CASE = re.compile(
    r"output_case(?P<case>\d{1,9})(?:_bitDepth(?P<depth>\d{1,9}))?(?:_oft(?P<toggle>\d)?)?"
    r"(?:_(?P<parameter>[A-Za-z]+)(?P<value>\d{1,9}))?"
)


class PerCase(NamedTuple):
    """What the name of a per-case file holds. Only the image suite gives more than the case."""

    case: int
    depth: int | None
    toggled: bool
    parameter: tuple[str, int] | None


@dataclass(slots=True)
class RppStatistics:
    path: str
    written: float
    kernels: list[Kernel]
    home: str
    """The folder of its run, or the file itself if it is not one of RPP's."""
    folder: ResultFolder | None
    layout: str | None
    consolidated: bool
    per_case: PerCase | None

    @property
    def suite(self) -> str | None:
        if self.folder:
            return self.folder.suite
        return IMAGE if self.per_case and self.per_case.depth is not None else None


def locate(path: str, written: float, kernels: list[Kernel]) -> RppStatistics:
    home, name = os.path.split(path)
    while _SUBFOLDER.fullmatch(os.path.basename(home)):
        home = os.path.dirname(home)
    folder = places.result_folder(os.path.basename(home))
    layout = match[1] if (match := _LAYOUT.search(path, len(home))) else None
    consolidated, per_case = name.startswith("consolidated_results"), _per_case(name)
    if not (folder or consolidated or per_case):
        home = path
    return RppStatistics(path, written, kernels, home, folder, layout, consolidated, per_case)


def _per_case(name: str) -> PerCase | None:
    match = _PER_CASE.match(name)
    if match is None:
        return None
    depth = int(match["depth"]) if match["depth"] else None
    parameter = (match["parameter"], int(match["value"])) if match["parameter"] else None
    return PerCase(int(match["case"]), depth, match["toggle"] == "1", parameter)
