"""Which lines of a log start a session, and of which tool."""

import re

from benchtui.formats.base import File
from benchtui.formats.junit import ctest_console, googletest_console, names, sugar_console, unittest_console
from benchtui.formats.junit import pytest_lines as lines
from benchtui.formats.junit.ctest_console import CtestSession
from benchtui.formats.junit.pytest_console import PytestSession
from benchtui.formats.junit.sessions import Session
from benchtui.formats.parsing.logs import strip_decoration
from benchtui.watch.portable.content import HEAD_BYTES

_HINTS = (
    *("est session starts", " project ", " #", "%]", "Fatal Python error", " passed", " failed", " error"),
    *(
        "=====",
        "[ RUN ",
        "Running main()",
        "Ran ",
        ") ...",
        "✓",
        "⨯",
        "ERROR",
        "conftest",
        "no tests ran",
        "Failed to change",
    ),
)
_DOCUMENT = re.compile(r'\s*(?:(?:\[\s*)?\{\s*"|<[?!\w])')
_OPENINGS: tuple[tuple[re.Pattern[str], type[Session]], ...] = (
    (lines.OPENING, PytestSession),
    (ctest_console.OPENING, CtestSession),
    (sugar_console.OPENING, sugar_console.SugarSession),
    (googletest_console.OPENING, googletest_console.GoogletestSession),
    (unittest_console.OPENING, unittest_console.UnittestSession),
)


def is_console(file: File) -> bool:
    """JSON and XML may quote console output, but are not console logs."""
    if not file.head or _DOCUMENT.match(file.head):
        return False
    head = strip_decoration(file.head).splitlines() if any(hint in file.head for hint in _HINTS) else ()
    # Any program may print a title such as ERRORS.
    if any(opened_by(line, None) and not lines.TRACEBACKS.match(line) for line in head):
        return True
    # A job's log may hold much else before its tests.
    return file.stamp.size > HEAD_BYTES and file.mentions(*names.CONSOLE_PHRASES)


def opened_by(line: str, current: Session | None) -> type[Session] | None:
    """The kind of session that a line starts. With -q, or if only the log's end was kept, it has no header."""
    for opening, kind in _OPENINGS:
        if opening.match(line):
            return kind
    if current and not current.has_reached_end:
        if "session starts" in line and lines.OPENING_AFTER_KILL.match(line):
            return PytestSession
        return PytestSession if current.stopped and lines.QUIET_OPENING.match(line) else None
    if ctest_console.RESULT.match(line) or ctest_console.NO_FOLDER.match(line):
        return CtestSession
    if lines.QUIET_OPENING.match(line) or lines.NO_START.match(line):
        return PytestSession
    return PytestSession if not isinstance(current, PytestSession) and _is_surely_pytest(line) else None


def _is_surely_pytest(line: str) -> bool:
    if totals := lines.TOTALS.match(line):
        # Any program may count its errors.
        return bool(totals["frame"]) or any(word in line for word in (" passed", "no tests", " deselected"))
    if "%]" in line:
        return bool(lines.RESULT.match(line))
    if line.startswith("="):
        return "= short test summary info =" in line or bool(lines.TRACEBACKS.match(line))
    return line.startswith(("INTERNALERROR>", "ERROR: Coverage failure")) or bool(lines.OWN_FRAME.match(line))
