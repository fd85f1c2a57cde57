"""Checks as JUnit XML, for CI systems."""

from benchtui.analysis.gate import Owed
from benchtui.model import Verdict
from benchtui.render.report import Report
from benchtui.text import joined, printable

_TAGS = {
    Verdict.FAILED: "failure",
    Verdict.CRASHED: "error",
    Verdict.SKIPPED: "skipped",
    Verdict.UNCHECKED: "skipped",
}
_COUNTED = {"failures": "failure", "errors": "error", "skipped": "skipped"}


def render(report: Report, room: int | None = None) -> str:
    """What is bad or open beside the checks is an error too, so that no CI page looks green over them."""
    from xml.etree.ElementTree import Element, SubElement, indent, tostring

    assert report.checks is not None
    view, gate = report.checks
    accepted = {e.subject.row: ruling for e, ruling in gate.accepted if e.subject and e.kind is Owed.CHECK}
    frame = view.frame
    root = Element("testsuites", name="benchtui")
    suites: dict[str, Element] = {}

    def add(suite: str, name: str, tag: str | None, message: str, **where: str) -> None:
        suite = _clean(suite)
        if suite not in suites:
            suites[suite] = SubElement(root, "testsuite", name=suite)
        case = SubElement(suites[suite], "testcase", {"classname": suite, "name": _clean(name), **where})
        if tag is not None:
            SubElement(case, tag, message=_clean(message))

    for row in view.rows.tolist():
        verdict = Verdict(frame.text("verdict", row))
        suite = joined(" ", *(frame.text(name, row) for name in ("source", "format", "what")))
        where = {"file": _clean(frame.text("path", row)), "line": f"{frame.number('line', row) or 0:.0f}"}
        known = {key: value for key, value in where.items() if value not in ("", "0")}
        message = joined(": ", verdict, frame.text("message", row))
        if ruling := accepted.get(row):
            verdict, message = Verdict.SKIPPED, joined(": ", "accepted", ruling.why, message)
        add(suite, frame.text("check", row), _TAGS.get(verdict), message, **known)
    for entry in gate.bad:
        if entry.kind is not Owed.CHECK:
            add("unfinished runs", entry.what, "error", entry.why)
    for entry in gate.open:
        if entry.kind is not Owed.FILE:
            add("open", entry.what, "error", entry.why)
    for problem in report.problems:
        add("unreadable files", problem.path, "error", problem.reason)
    for element in (root, *suites.values()):
        element.set("tests", str(len([*element.iter("testcase")])))
        for attribute, tag in _COUNTED.items():
            element.set(attribute, str(len([*element.iter(tag)])))
    indent(root)
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + str(tostring(root, "us-ascii"), "ascii") + "\n"


def _clean(text: str) -> str:
    # XML 1.0 cannot hold control characters or these two, even escaped.
    return printable(text).replace("\ufffe", "?").replace("\uffff", "?")
