"""Recognises the reports and console logs of test runs."""

from collections.abc import Sequence

from benchtui.formats.base import File, Format, Options, Part, Reader
from benchtui.formats.junit import names
from benchtui.formats.junit.columns import TABLE
from benchtui.formats.rpp.format import Rpp
from benchtui.formats.tflm.format import Tflm
from benchtui.model import Run, Status


class Junit(Format):
    name = names.FORMAT_NAME
    tables = (TABLE,)
    looks_for = "JUnit XML, and the console logs of pytest, unittest, googletest and ctest"
    run_labels = ("tool", "suite")
    runs_checks = True
    matrix = ("suite", "tool")
    siblings = names.GENERIC_REPORT
    phrases = names.CONSOLE_PHRASES

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        # These programs are often run as tests, and their own lines say more than the test tool's.
        self._run_as_tests = (Rpp(options), Tflm(options))

    def claim(self, file: File) -> Reader | None:
        from benchtui.formats.junit.consoles import ConsoleReader
        from benchtui.formats.junit.openings import is_console
        from benchtui.formats.junit.reports import ReportReader, is_report

        if is_report(file):
            return ReportReader()
        is_ours = is_console(file) and not self._is_other_format(file)
        return ConsoleReader(self._is_other_format) if is_ours else None

    def second_reader(self, file: File) -> Reader | None:
        from benchtui.formats.junit.consoles import ConsoleReader
        from benchtui.formats.junit.openings import is_console

        return ConsoleReader(lambda _: False) if is_console(file) else None

    def assemble(self, parts: Sequence[Part]) -> list[Run]:
        from benchtui.formats.junit import joining

        return joining.assemble(parts)

    def repeats(self, later: Run, run: Run, *, is_later_night: bool) -> bool:
        """A run that stopped early shows only its first suites, so a full rerun may name any parent package."""
        program = run.context.get(names.PROGRAM)
        if run.path == later.path and program not in (None, later.context.get(names.PROGRAM)):
            return False
        own, other = (f"{each.labels['suite'] or ''}." for each in (run, later))
        is_unknown = other == "." or (
            own == "." and (run.has_unnamed_checks or not run.size or run.status is not Status.FAILED)
        )
        tools = {run.labels["tool"], later.labels["tool"]}
        is_same_tool = len(tools) == 1 or (
            run.path.endswith(".xml") != later.path.endswith(".xml") and "ctest" not in tools
        )
        return is_same_tool and (own.startswith(other) or is_unknown or is_later_night)

    def _is_other_format(self, file: File) -> bool:
        return any(known.claim(file) for known in self._run_as_tests)
