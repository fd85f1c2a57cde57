"""What the dumps of one folder share: their run, step and rank, and `mapping.csv`."""

import re
from contextlib import suppress
from pathlib import PurePath
from typing import NamedTuple

from benchtui.files import Location, Stamp
from benchtui.formats.ascend.names import OVERFLOW_PREFIX
from benchtui.formats.base import File, UnreadableError, read_text
from benchtui.model import Run, Status
from benchtui.text import joined

FORMAT_NAME = "ascend"
MAPPING = "mapping.csv"
MAPPED_NAME = re.compile(r"\.[0-9]+\.[0-9]{13}")

_MAPPING_ROW = re.compile(r'[ \t"]*(?P<digits>[0-9]+)[ "]*[,;\t][ "]*(?P<name>[^",;\t .]+\.[^"]*)')
_MAX_MAPPING_BYTES = 64 * 1024 * 1024
_MODEL = r"/(?:(?P<model>[^/]+)/)??(?P<model_id>[0-9]+)/(?P<iteration>[0-9]{1,15})"
_DEVICE = r"(?:rank_|device_?)?(?P<device>[0-9]{1,6})"
_DATED = re.compile(rf"(?:^|/)(?:(?P<step>[0-9]{{1,9}})/)?(?P<date>[0-9]{{14}})/{_DEVICE}(?:{_MODEL})?$")
_UNDATED = re.compile(rf"/{_DEVICE}{_MODEL}$")


class DumpPlace(NamedTuple):
    root: str
    name: str
    step: int | None = None
    rank: int | None = None
    model: str = ""


def locate(folder: str) -> DumpPlace:
    """Reads `<root>/[<step>/]<date>/<device>/[<model>/]<model id>/<iteration>`, or as much of it as is there."""
    path = PurePath(folder)
    match = _DATED.search(path.as_posix()) or _UNDATED.search(path.as_posix())
    if match is None:
        return DumpPlace(folder, path.name or folder)
    found = match.groupdict()
    folders_matched = match[0].strip("/").split("/")
    root = path.parents[len(folders_matched) - 1]
    name = root.name
    if found.get("date") and not found["step"]:
        # Each execution makes a dated folder of its own, and those are what gets compared.
        root, name = root / found["date"], f"{name} {found['date']}"
    steps = [int(step) for step in (found["iteration"], found.get("step")) if step]
    # The step folder counts where the iteration is 0 or absent.
    step = next(filter(None, steps), 0) if steps else None
    model = joined("/", found["model"], found["model_id"])
    return DumpPlace(str(root), name or str(root), step, int(found["device"]), model)


class DumpFolder:
    def __init__(self, file: File) -> None:
        self.folder, self._location = file.folder, file.location.parent
        self.place = locate(file.folder.path)
        self._run: Run | None = None
        self._real_names: dict[str, str] = {}
        self._mapping_stamp: Stamp | None = None
        self._has_overflow_records = False
        self._newest_searched = ""

    def run(self, started: float) -> Run:
        if self._run is None or started < (self._run.started or 0):
            self._run = finished_run(self.place.root, self.place.name, started)
        return self._run

    def real_name(self, digits: str) -> str | None:
        """The name that was too long for a file."""
        stamp = self.folder.stamp(MAPPING) if MAPPING in self.folder.files else None
        if stamp != self._mapping_stamp:
            self._mapping_stamp, self._real_names = stamp, {}
            # The file's own reader reports why it cannot be read.
            with suppress(OSError, UnreadableError):
                self._real_names, _ = read_mapping(self._location.child(MAPPING))
        return self._real_names.get(digits)

    def has_overflow_records(self) -> bool:
        """Called for every dump, so the result is cached until the folder gains a file."""
        if not self._has_overflow_records:
            newest = next(reversed(self.folder.files), "")
            if newest != self._newest_searched:
                self._newest_searched = newest
                self._has_overflow_records = any(n.startswith(OVERFLOW_PREFIX) for n in self.folder.files)
        return self._has_overflow_records


def finished_run(path: str, name: str, started: float) -> Run:
    return Run(f"{path}#{FORMAT_NAME}", FORMAT_NAME, name, path, started, Status.FINISHED)


def read_mapping(location: Location) -> tuple[dict[str, str], str | None]:
    """The real names by number, and what is wrong with the file."""
    names, problem = {}, None
    for number, line in enumerate(read_text(location, _MAX_MAPPING_BYTES).splitlines(), 1):
        if row := _MAPPING_ROW.match(line):
            names[row["digits"]] = row["name"].rstrip(" ,;\t")
        elif problem is None and MAPPED_NAME.search(line):
            problem = f"line {number} does not start with the digits of a file's name"
    return names, problem
