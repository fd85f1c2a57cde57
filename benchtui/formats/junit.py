"""JUnit XML, as pytest, ctest and googletest write it. Cases are counted; the header's totals are not used."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple
from xml.etree.ElementTree import ParseError
from xml.parsers.expat import errors

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import DefusedXMLParser

from benchtui.files import Location
from benchtui.formats.base import File, Format, Reader, UnreadableError, Update, read_text
from benchtui.formats.columns import free_names, metric_column, time_column
from benchtui.formats.runs import mark_unclosed, new_run, note_failures
from benchtui.formats.values import instant, label, number
from benchtui.model import (
    Check,
    Column,
    Grid,
    Label,
    Metric,
    Prose,
    Result,
    Role,
    Section,
    Status,
    Table,
    Tier,
    Verdict,
)
from benchtui.text import strip_escapes

MAX_BYTES = 128 * 1024 * 1024
MAX_DEPTH = 100

_SUITE = Column("suite", "Suite", Role.IDENTITY, importance=70, aliases=("classname",))
_TEST = Column("test", "Test", Role.IDENTITY, importance=Tier.ALWAYS)
_DURATION = time_column("duration", "Took", None, 50)
TABLE = Table("junit", (_SUITE, _TEST, _DURATION), merge_keys=("suite",), named_by="test")

_ROOT = re.compile(
    r"\s*(?:(?:<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^[>]*(?:\[.*?\])?\s*>)\s*)*+<testsuites?[\s>/]", re.S
)
_CUT_SHORT = {
    errors.codes[message]
    for message in (
        errors.XML_ERROR_NO_ELEMENTS,
        errors.XML_ERROR_UNCLOSED_TOKEN,
        errors.XML_ERROR_UNCLOSED_CDATA_SECTION,
        errors.XML_ERROR_PARTIAL_CHAR,
    )
}
# ctest writes these as skipped, and counts them as failed.
_COULD_NOT_START = ("Unable to find executable", "Required Files Missing", "Fixture dependency failed")
_NO_REASON = "no reason given"
_MESSAGE_CHARACTERS = 400
_TEXT_CHARACTERS = 20_000
_FAILURES_IN_DETAIL = 50


class Junit(Format):
    name = "junit"
    tables = (TABLE,)
    looks_for = "JUnit XML from pytest, ctest or googletest"
    run_labels = ("tool", "suite")
    matrix = ("suite", "tool")

    def claim(self, file: File) -> Reader | None:
        return _ReportReader() if "<testsuite" in file.head and _ROOT.match(file.head) else None


@dataclass(slots=True)
class _Element:
    tag: str
    attributes: dict[str, str]
    line: int
    text: str = ""
    children: list["_Element"] = field(default_factory=list)
    """Of a test case: all that is inside it, at any depth. Of the root: its own suites."""

    def get(self, name: str) -> str:
        return self.attributes.get(name, "")

    def find(self, *tags: str) -> list["_Element"]:
        return [child for child in self.children if child.tag in tags]


class _Outcome(NamedTuple):
    verdict: Verdict
    message: str = ""


class _Report:
    """Collects cases as the parser meets them, so that a file that is cut short keeps the whole ones."""

    def __init__(self, text: str) -> None:
        self.suites: list[_Element] = []
        self.cases: list[_Element] = []
        self.is_cut = False
        self.problem: str | None = None
        self._open: list[_Element] = []
        self._case: _Element | None = None
        self._parser: Any = DefusedXMLParser(target=self)
        start = len(text) - len(text.lstrip())
        self._lines_before = text.count("\n", 0, start)
        try:
            self._parser.feed(text[start:])
            self._parser.close()
        except DefusedXmlException as error:
            raise UnreadableError("declares XML entities, which are never expanded") from error
        except ParseError as error:
            self.is_cut = error.code in _CUT_SHORT
            self.problem = None if self.is_cut else f"not valid XML: {error}"

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if len(self._open) == MAX_DEPTH:
            raise UnreadableError(f"nested deeper than the limit of {MAX_DEPTH} elements")
        line = self._parser.parser.CurrentLineNumber + self._lines_before
        element = _Element(tag.rpartition("}")[2], attributes, line)
        self._open.append(element)
        if self._case:
            self._case.children.append(element)
        elif element.tag == "testcase":
            self._case = element
        elif element.tag in ("testsuites", "testsuite"):
            self.suites.append(element)
            if len(self._open) == 2:
                self._open[0].children.append(element)

    def data(self, text: str) -> None:
        if self._case and len(self._open[-1].text) < _TEXT_CHARACTERS:
            self._open[-1].text += text[:_TEXT_CHARACTERS]

    def end(self, tag: str) -> None:
        if (element := self._open.pop()) is self._case:
            self.cases.append(element)
            self._case = None

    def first(self, attribute: str) -> str | None:
        return next(filter(None, (suite.get(attribute) for suite in self.suites)), None)

    @property
    def seconds(self) -> float | None:
        """The root need not state its time."""
        root = self.suites[0]
        if root.get("time"):
            return number(root.get("time"))
        times = [time for suite in root.children if (time := number(suite.get("time"))) is not None]
        return sum(times) if times else None

    @property
    def tool(self) -> str:
        if self.first("name") == "AllTests" or any("result" in case.attributes for case in self.cases):
            return "googletest"
        if any(case.get("status") and case.get("name") == case.get("classname") for case in self.cases):
            return "ctest"
        return "pytest" if any(suite.get("name") == "pytest" for suite in self.suites) else "junit"


class _ReportReader(Reader):
    def read(self, file: File) -> Iterator[Update]:
        report = _Report(file.read_text(MAX_BYTES))
        if not report.suites or (report.problem and not report.cases):
            raise UnreadableError(report.problem or "holds no test suite")
        run, tool = new_run(Junit.name, file), report.tool
        suites = [None if tool == "ctest" else label(case.get("classname")) for case in report.cases]
        run.checks = [
            _check(case, {"suite": suite, "tool": tool}, file.path)
            for case, suite in zip(report.cases, suites, strict=True)
        ]
        run.results = _results(report.cases, suites)
        run.labels = {"tool": tool, "suite": _shared_package(suites)}
        run.context = {"host": report.first("hostname")}
        run.started, run.seconds = instant(report.first("timestamp")), report.seconds
        run.detail = partial(_detail, file.location)
        note_failures(run, "test")
        if any(check.verdict is Verdict.FAILED for check in run.checks):
            run.status = Status.FAILED
        elif not run.checks:
            run.note = "no test was run"
        if report.is_cut:
            mark_unclosed(run)
        elif report.problem:
            run.status, run.note = Status.INCOMPLETE, report.problem
        yield Update({run.id: run}, whole=True, problem=report.problem)


def _check(case: _Element, labels: dict[str, Label], path: str) -> Check:
    verdict, message = _outcome(case)
    return Check(case.get("name"), verdict, labels, message, path, case.line)


def _shared_package(suites: list[str | None]) -> str | None:
    shared = []
    for names in zip(*(suite.split(".") for suite in set(suites) if suite), strict=False):
        if len(set(names)) > 1:
            break
        shared.append(names[0])
    return ".".join(shared) or None


def _outcome(case: _Element) -> _Outcome:
    output = "".join(child.text for child in case.find("system-out"))
    if failures := case.find("failure", "error"):
        return _Outcome(Verdict.FAILED, _one_line(_reasons(failures) or output) or _NO_REASON)
    if skips := case.find("skipped"):
        reason = _one_line(skips[0].get("message") or skips[0].text)
        if reason.startswith(_COULD_NOT_START) and case.get("status") == "notrun":
            return _Outcome(Verdict.FAILED, _one_line(output) or reason)
        is_expected = "xfail" in skips[0].get("type")
        return _Outcome(Verdict.SKIPPED, f"expected failure: {reason}" if is_expected else reason)
    if case.get("status") == "disabled" or case.get("result") == "suppressed":
        return _Outcome(Verdict.SKIPPED, "disabled")
    if case.get("status") == "notrun" or case.get("result") == "skipped":
        return _Outcome(Verdict.SKIPPED, "not run")
    if case.get("status") == "fail":
        return _Outcome(Verdict.FAILED, _one_line(output) or _NO_REASON)
    return _Outcome(Verdict.PASSED)


def _reasons(failures: list[_Element]) -> str:
    reasons = [failure.get("message") or failure.text for failure in failures]
    if reasons[0] == "collection failure":  # pytest gives the cause only at the end of the traceback.
        _, _, last_line = failures[0].text.strip().rpartition("\n")
        reasons[0] += ": " + last_line.removeprefix("E ")
    return "; ".join(filter(None, reasons))


def _readable(text: str) -> str:
    """pytest spells out the escape character."""
    return strip_escapes(text.replace("#x1B[", "\x1b["))


def _one_line(text: str) -> str:
    line = " ".join(_readable(text).split())
    return line if len(line) <= _MESSAGE_CHARACTERS else line[: _MESSAGE_CHARACTERS - 1] + "…"


def _results(cases: list[_Element], suites: list[str | None]) -> list[Result]:
    """Only cases that record numbers are results: the time that a test took is no benchmark."""
    recorded = [*map(_numeric_properties, cases)]
    names = free_names((key for found in recorded for key in found), [c.name for c in TABLE.columns])
    columns = tuple(metric_column(name, key, None, 60) for key, name in names.items())
    results = []
    for case, suite, found in zip(cases, suites, recorded, strict=True):
        if not found:
            continue
        metrics = {names[key]: Metric(value) for key, value in found.items()}
        if seconds := number(case.get("time")):
            metrics["duration"] = Metric(seconds)
        note = "the test failed" if _outcome(case).verdict is Verdict.FAILED else ""
        results.append(Result(TABLE, {"suite": suite, "test": case.get("name")}, metrics, note, columns))
    return results


def _numeric_properties(case: _Element) -> dict[str, float]:
    properties = ((each.get("name"), number(each.get("value"))) for each in case.find("property"))
    return {name: value for name, value in properties if value is not None}


def _detail(location: Location) -> list[Section]:
    cases = _Report(read_text(location, MAX_BYTES)).cases
    failed = [case for case in cases if _outcome(case).verdict is Verdict.FAILED]
    sections: list[Section] = []
    for case in failed[:_FAILURES_IN_DETAIL]:
        told = case.find("failure", "error", "system-out", "system-err")
        text = "\n".join(filter(None, (child.text.strip() or child.get("message") for child in told)))
        sections.append(Prose(case.get("name"), _readable(text) or _NO_REASON, alarming=True))
    rows: list[list[Label]] = [
        [case.get("classname"), case.get("name"), _outcome(case).verdict.value, number(case.get("time"))]
        for case in cases
    ]
    columns = (_SUITE, _TEST, Column("verdict", "Verdict", Role.INFO), _DURATION)
    return [*sections, Grid("Tests", columns, rows)]
