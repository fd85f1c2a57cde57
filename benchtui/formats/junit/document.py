"""The elements of a JUnit file."""

import math
from dataclasses import dataclass, field
from typing import Any
from xml.etree.ElementTree import ParseError
from xml.parsers.expat import errors

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import DefusedXMLParser

from benchtui.formats.base import UnreadableError
from benchtui.formats.parsing.dates import instant
from benchtui.units import number

MAX_BYTES = 128 * 1024 * 1024
MAX_DEPTH = 100
_KEPT_AT_EACH_END = 10_000
_TRUNCATION_ERRORS = {
    errors.codes[message]
    for message in (
        errors.XML_ERROR_NO_ELEMENTS,
        errors.XML_ERROR_UNCLOSED_TOKEN,
        errors.XML_ERROR_UNCLOSED_CDATA_SECTION,
        errors.XML_ERROR_PARTIAL_CHAR,
    )
}
_SUITES = ("testsuites", "testsuite")


def shortened(text: str) -> str:
    """Keeps both ends, since a cause may be at either."""
    if len(text) <= 2 * _KEPT_AT_EACH_END:
        return text
    return f"{text[:_KEPT_AT_EACH_END]}\n[…]\n{text[-_KEPT_AT_EACH_END:]}"


@dataclass(slots=True, eq=False)
class Element:
    tag: str
    attributes: dict[str, str]
    line: int
    text: str = ""
    children: list["Element"] = field(default_factory=list)
    """Of a test case: all that is inside it, at any depth. Of the root: its own suites."""

    def get(self, name: str) -> str:
        return self.attributes.get(name, "")

    def find(self, *tags: str) -> list["Element"]:
        return [child for child in self.children if child.tag in tags]

    @property
    def seconds(self) -> float | None:
        whole, point, fraction = self.get("time").partition(".")
        # Surefire groups thousands, and some writers follow a locale with a decimal comma.
        found = number(whole.replace(",", "" if point else ".") + point + fraction)
        return found if found is not None and 0 <= found < math.inf else None


class XmlReport:
    """Collects cases while parsing, so that a truncated file keeps its complete ones."""

    def __init__(self, text: str) -> None:
        self.suites: list[Element] = []
        self.cases: dict[Element, Element] = {}
        """Each case and its suite. An error of the suite itself is given a case, with the suite's tag."""
        self.is_cut = False
        self.problem: str | None = None
        self._open: list[Element] = []
        self._case: Element | None = None
        self._case_depth = 0
        self._parser: Any = DefusedXMLParser(target=self)
        start = len(text) - len(text.lstrip())
        self._lines_before = text.count("\n", 0, start)
        try:
            self._parser.feed(text[start:])
            self._parser.close()
        except DefusedXmlException as error:
            raise UnreadableError("declares XML entities, which are never expanded") from error
        except ParseError as error:
            self.is_cut = error.code in _TRUNCATION_ERRORS
            self.problem = None if self.is_cut else f"not valid XML: {error}"

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if len(self._open) == MAX_DEPTH:
            raise UnreadableError(f"nested deeper than the limit of {MAX_DEPTH} elements")
        line = self._parser.parser.CurrentLineNumber + self._lines_before
        element = Element(tag.rpartition("}")[2], attributes, line)
        parent = self._open[-1] if self._open else None
        if self._case:
            self._case.children.append(element)
        elif element.tag in _SUITES:
            self.suites.append(element)
            if len(self._open) == 1:
                self._open[0].children.append(element)
        elif parent and element.tag == "testcase":
            self._case, self._case_depth = element, len(self._open)
        elif parent and parent.tag in _SUITES and element.tag in ("error", "failure"):
            name = parent.get("name")
            self._case = Element(
                parent.tag, {"classname": name, "name": name or "suite"}, line, "", [element]
            )
            self._case_depth = len(self._open)
        self._open.append(element)

    def data(self, text: str) -> None:
        if self._case:
            self._open[-1].text = shortened(self._open[-1].text + text)

    def end(self, tag: str) -> None:
        self._open.pop()
        if self._case and len(self._open) == self._case_depth:
            self.cases[self._case] = self._open[-1]
            self._case = None

    def first(self, attribute: str) -> str | None:
        return next(filter(None, (suite.get(attribute) for suite in self.suites)), None)

    @property
    def started(self) -> float | None:
        """Suites are not always listed in the order in which they ran."""
        starts = [instant(suite.get("timestamp")) for suite in self.suites]
        return starts[0] or min(filter(None, starts), default=None)

    @property
    def seconds(self) -> float | None:
        """The root may have no time, and its suites may have run in parallel."""
        root = self.suites[0]
        if root.seconds is not None:
            return root.seconds
        timed = [(instant(s.get("timestamp")), s.seconds) for s in root.children if s.seconds is not None]
        starts = [start for start, _ in timed if start]
        if len(starts) == len(timed) and len(set(starts)) > 1:
            return max((start or 0) - min(starts) + seconds for start, seconds in timed)
        times = [seconds for _, seconds in timed] or [c.seconds for c in self.cases if c.seconds is not None]
        return sum(times) if times else None

    @property
    def tool(self) -> str:
        if self.first("name") == "AllTests" or any("result" in case.attributes for case in self.cases):
            return "googletest"
        if any(case.get("status") and case.get("name") == case.get("classname") for case in self.cases):
            return "ctest"
        if any(case.get("timestamp") and case.get("file").endswith(".py") for case in self.cases):
            return "unittest"  # By unittest-xml-reporting.
        return "pytest" if any(suite.get("name") == "pytest" for suite in self.suites) else "junit"
