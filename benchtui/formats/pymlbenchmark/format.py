"""Which files are pymlbenchmark's."""

import re
from collections.abc import Sequence

from benchtui.formats.base import File, Format, Part, Reader
from benchtui.formats.parsing import delimited
from benchtui.formats.pymlbenchmark import columns, machine
from benchtui.model import Dump, Run

_DUMP = re.compile(r"BENCH-ERROR-(?P<test>.+)-\d+\.pkl?")
_ENDINGS = re.compile(r"(?:\.perf)?\.(?:csv|tsv|txt)$", re.IGNORECASE)


class Pymlbenchmark(Format):
    name = columns.NAME
    brings_tables = True
    siblings = re.compile(f".*{re.escape(machine.ENDING)}")
    looks_for = "pymlbenchmark's result CSVs and BENCH-ERROR dumps"
    run_labels = ("benchmark",)
    matrix = ("benchmark", "N")

    def claim(self, file: File) -> Reader | None:
        dump = _DUMP.fullmatch(file.name)
        if not dump and not file.named and not _ENDINGS.search(file.name):
            return None
        from benchtui.formats.pymlbenchmark.readers import ErrorDumpReader, MachineReader, ResultReader
        from benchtui.formats.pymlbenchmark.results import IS_HEADER

        if dump:
            return ErrorDumpReader(dump["test"])
        if "median" in file.head.lower() and delimited.find_header(file.head, IS_HEADER):
            return ResultReader(_ENDINGS.sub("", file.name))
        if file.name.endswith(machine.ENDING) and delimited.find_header(file.head, machine.IS_HEADER):
            return MachineReader()
        return None

    def assemble(self, parts: Sequence[Part]) -> list[Run | Dump]:
        from benchtui.formats.pymlbenchmark import runs

        return runs.assemble(parts)
