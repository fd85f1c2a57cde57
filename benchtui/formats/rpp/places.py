"""What the names of folders, files and drivers say about a run."""

import re
from enum import StrEnum
from typing import NamedTuple

from benchtui.formats.parsing.dates import instant
from benchtui.formats.rpp.cases import IMAGE, Generation


class Purpose(StrEnum):
    QA = "qa"
    PERFORMANCE = "performance"
    UNIT = "unit"  # writes pictures, and compares nothing


class ResultFolder(NamedTuple):
    name: str
    purpose: Purpose
    suite: str
    backend: str
    started: float | None


class Driver(NamedTuple):
    suite: str
    backend: str
    generation: Generation | None = None
    """Only the image driver shows it: it was renamed after ROCm 6.3."""
    single_image: bool = False
    """It calls RPP for one image at a time, under the names that the batch driver uses."""


_SINGLE_IMAGE = "single_image"
_PURPOSES = {"QA_RESULTS": Purpose.QA, "OUTPUT_PERFORMANCE": Purpose.PERFORMANCE}
_GENERATIONS = {None: Generation.ROCM_6_3, IMAGE: Generation.OF_2025, _SINGLE_IMAGE: Generation.OF_2026}
"""By the suite in the driver's name."""
_FOLDER = re.compile(
    r"(?P<purpose>QA_RESULTS|OUTPUT_PERFORMANCE|OUTPUT(?=_IMAGES|_VOXEL))"
    r"(?:_IMAGES|_(?P<suite>AUDIO|MISC|VOXEL))?(?:_LOGS)?_(?P<backend>HOST|HIP)(?:_(?P<late_suite>VOXEL))?"
    r"(?:_(?P<date>\d{4}-\d\d-\d\d)_(?P<time>\d\d-\d\d-\d\d))?"
)
_DRIVER = re.compile(
    r"(?:[Tt]ensor|BatchPD|test_suite)_(?:(image|single_image|voxel|audio|misc)_)?(host|hip)(?![a-z])"
)
_RAW_LOG = re.compile(r"(?:Tensor|BatchPD)_\w+?(?:_(pkd3|pln3|pln1))?_raw_performance_log\.txt")


def result_folder(text: str) -> ResultFolder | None:
    """The last result folder named in a file name, a path or a command line."""
    matches = [*_FOLDER.finditer(text)]
    if not matches:
        return None
    match = matches[-1]
    suite = (match["suite"] or match["late_suite"] or IMAGE).lower()
    started = instant(f"{match['date']} {match['time'].replace('-', ':')}") if match["date"] else None
    purpose = _PURPOSES.get(match["purpose"], Purpose.UNIT)
    return ResultFolder(match[0], purpose, suite, match["backend"], started)


def driver(text: str) -> Driver | None:
    match = _DRIVER.search(text)
    if match is None:
        return None
    suite, backend = match.groups()
    generation = _GENERATIONS.get(suite) if match[0].startswith("Tensor") else None
    single_image = suite == _SINGLE_IMAGE
    return Driver(IMAGE if single_image else suite or IMAGE, backend.upper(), generation, single_image)


def is_raw_log(name: str) -> bool:
    return _RAW_LOG.fullmatch(name) is not None


def layout_of_raw_log(name: str) -> str | None:
    match = _RAW_LOG.fullmatch(name)
    return match[1].upper() if match and match[1] else None
