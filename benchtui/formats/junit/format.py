"""Recognises the reports and console logs of test runs."""

from collections.abc import Sequence

from benchtui.formats.base import File, Format, Options, Part, Reader
from benchtui.formats.junit import names
from benchtui.formats.junit.columns import TABLE
from benchtui.formats.rpp.format import Rpp
from benchtui.formats.tflm.format import Tflm
from benchtui.model import Label, Run, Status


class Junit(Format):
    name = names.FORMAT_NAME
    tables = (TABLE,)
    looks_for = "JUnit XML from pytest, ctest or googletest, and the console logs of pytest and ctest"
    run_labels = ("tool", "suite")
    matrix = ("suite", "tool")
    siblings = names.GENERIC_REPORT
    phrases = names.CONSOLE_PHRASES

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        # These programs are often run as tests, and their own lines say more than the test tool's.
        self._run_as_tests = (Rpp(options), Tflm(options))

    def claim(self, file: File) -> Reader | None:
        from benchtui.formats.junit.consoles import ConsoleReader, is_console
        from benchtui.formats.junit.reports import ReportReader, is_report

        if is_report(file):
            return ReportReader()
        is_ours = is_console(file) and not self._is_other_format(file)
        return ConsoleReader(self._is_other_format) if is_ours else None

    def assemble(self, parts: Sequence[Part]) -> list[Run]:
        from benchtui.formats.junit import joining

        return joining.assemble(parts)

    def repeated_by(self, run: Run) -> list[dict[str, Label]]:
        """A run that stopped early shows only its first suites, so a full rerun may name any parent package."""
        steps = str(run.labels["suite"] or "").split(".")
        fewest = 1 if run.status is Status.INCOMPLETE else len(steps)
        suites = (".".join(steps[:count]) for count in range(fewest, len(steps) + 1))
        return [{**run.labels, "suite": suite} for suite in suites if suite]

    def _is_other_format(self, file: File) -> bool:
        return any(known.claim(file) for known in self._run_as_tests)
