"""`<name>.time.csv`, which despite its name describes the machine."""

from datetime import date
from typing import NamedTuple

from benchtui.files import Location
from benchtui.formats.base import read_text
from benchtui.formats.parsing import delimited
from benchtui.formats.parsing.dates import instant
from benchtui.model import Label

ENDING = ".time.csv"
_HEADINGS = ("name", "version", "value")
IS_HEADER = delimited.has_all(*_HEADINGS)

_MAX_BYTES = 1024 * 1024
# Too long to compare, or different on every run.
_NOT_CONTEXT = ("flags", "hz_actual", "hz_advertised")


class MachineInfo(NamedTuple):
    date: str = ""
    system: tuple[tuple[str, str], ...] = ()
    versions: tuple[tuple[str, str], ...] = ()

    @property
    def context(self) -> dict[str, Label]:
        return {name: value for name, value in (*self.system, *self.versions) if name not in _NOT_CONTEXT}

    def started(self, written: float) -> float | None:
        """Newer files give only the date. If the file was written that day, its mtime is more precise."""
        return None if self.date == date.fromtimestamp(written).isoformat() else instant(self.date)


def read_machine(location: Location) -> MachineInfo:
    sheet = delimited.read_sheet(read_text(location, _MAX_BYTES), IS_HEADER, _HEADINGS)
    day, system, versions = "", [], []
    for row in sheet.rows:
        name, version, value = (" ".join(row.cells.get(key, "").split()) for key in _HEADINGS)
        if name == "date":
            day = version or value
        elif version and version != "not-imported":
            versions.append((name, f"{version} ({value})" if value else version))
        elif value:
            system.append((name, value))
    return MachineInfo(day, tuple(system), tuple(versions))
