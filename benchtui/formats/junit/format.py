"""Which files tell of a test run."""

from benchtui.formats.base import File, Format, Reader
from benchtui.formats.junit import names
from benchtui.formats.junit.reports import TABLE, ReportReader, is_report


class Junit(Format):
    name = names.FORMAT_NAME
    tables = (TABLE,)
    looks_for = "JUnit XML from pytest, ctest or googletest"
    run_labels = ("tool", "suite")
    matrix = ("suite", "tool")
    siblings = names.GENERIC_REPORT

    def claim(self, file: File) -> Reader | None:
        return ReportReader() if is_report(file) else None
