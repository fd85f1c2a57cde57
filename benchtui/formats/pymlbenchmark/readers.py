"""The readers of results, of a machine's description and of a dump."""

from collections.abc import Iterator
from contextlib import suppress

from benchtui.formats.base import File, Reader, UnreadableError, Update
from benchtui.formats.parsing import delimited
from benchtui.formats.pymlbenchmark import columns, dumps, machine, results, runs
from benchtui.formats.runs import new_run
from benchtui.model import HARDWARE, Fields


class ResultReader(Reader):
    def __init__(self, stem: str) -> None:
        self._stem = stem

    def depends_on(self, sibling: str) -> bool:
        return sibling == self._stem + machine.ENDING

    def read(self, file: File) -> Iterator[Update]:
        measurements = results.read_results(file.read_text(delimited.MAX_BYTES), self._stem)
        described = machine.MachineInfo()
        # Read from here, so that it also serves a result file that is named alone.
        if (sibling := self._stem + machine.ENDING) in file.folder.files:
            with suppress(UnreadableError, OSError):  # Its own reader names the problem.
                described = machine.read_machine(file.location.parent.child(sibling))
        run = new_run(columns.NAME, file)
        run.labels, run.context = {"benchmark": self._stem}, described.context
        run.started = described.started(file.stamp.mtime)
        run.place = {HARDWARE: run.context.get("brand_raw")}
        run.versions = {
            **dict(described.versions),
            **{name: run.context.get(name) for name in ("python", "OS")},
        }
        sections = Fields("System", described.system), Fields("Versions", described.versions)
        run.detail = [section for section in sections if section.pairs].copy
        part = runs.result_part(runs.ResultFile(run, measurements))
        yield Update({"": part}, whole=True, problem=measurements.problem)


class MachineReader(Reader):
    def read(self, file: File) -> Iterator[Update]:
        machine.read_machine(file.location)
        yield Update(problem="describes a machine; the timings are in the .perf.csv" if file.named else None)


class ErrorDumpReader(Reader):
    def __init__(self, test_class: str) -> None:
        self._test_class = test_class

    def read(self, file: File) -> Iterator[Update]:
        dump = dumps.read_dump(file, self._test_class)
        yield Update({"": runs.dump_part(dump)}, whole=True, problem=dump.problem)
