"""Parses ctest's console output."""

import re

from benchtui.formats.junit import causes
from benchtui.formats.junit.sessions import Session, Test
from benchtui.model import Verdict
from benchtui.text import joined

OPENING = re.compile(r"(?:Test|Memory check) project (?:/|[A-Za-z]:[/\\]|\\\\)")
NO_FOLDER = re.compile('Failed to change working directory to ".*')
RESULT = re.compile(
    r" *(?:\d+/\d+ +)?(?:Test|MemCheck) +#(\d+): (.+?) \.*+(?:   (Passed) +\d|\*\*\*(\w.*))",
)
_START = re.compile(r" *Start +(\d+): (.+?)(?: \(run \d+/\d+\))?$")
_TOOK = re.compile(r"\d{1,9}\.\d\d sec$")
_TOTALS = re.compile(
    r"\d+% tests passed(?:, \d+ tests? failed)? out of \d+|No tests were found|Total Tests: \d"
)
_TOTAL_TIME = re.compile(r"Total Test time \(real\) = +(\d+(?:\.\d+)?) sec")
_LISTED = re.compile(r"\s+(\d+) - (.+?) \(([^()]+)\)(?:\s|$)")
_VERBOSE_OPENING = re.compile(r"test \d+$")
_OWN_ERROR = re.compile(rf"Errors while running CTest|CMake Error.*|{NO_FOLDER.pattern}")
_NOT_OUTPUT = ("Test command: ", "Working Directory: ", "Test timeout computed to be: ")
_SKIPS = {"Skipped": "skipped", "Not Run (Disabled)": "disabled"}
_OUTPUT_LINES = 40
_LINE_CHARACTERS = 1000


class CtestSession(Session):
    """A test's output lies before its result with -V, and after it with --output-on-failure."""

    tool = "ctest"

    def __init__(self) -> None:
        super().__init__()
        self._opening = ""
        self._tests: dict[str, Test] = {}
        self._started: dict[str, str] = {}
        """Both are keyed by test index, since names may repeat."""
        self._owner: str | None = None
        """The test that output belongs to: the last whose start or result ctest printed."""
        self._output: list[str] = []
        """The output since then, from the first line that mentions an error if any does."""
        self._has_cause = False
        self._first_line = self._last_line = 0
        self._lists_failures = False
        self._inner_runs = 0

    def is_whole(self, tail: str) -> bool:
        return tail.endswith(" sec") or bool(_TOTALS.match(tail))

    def is_test_output(self, opening: str) -> bool:
        return bool(self._owner) and opening != self._opening

    def feed(self, line: str, number: int) -> None:
        line = line.rstrip()
        if not self._owner and (error := _OWN_ERROR.match(line)):
            self._own_error(error[0])
        elif self.has_ended:
            self._epilogue(line, number)
        elif OPENING.match(line):
            self._inner_runs += bool(self._owner)
            self._opening = self._opening or line
        elif self._inner_runs:
            self._inner_runs -= bool(_TOTALS.match(line))
            self._printed(line, number)
        elif start := _START.match(line):
            self._switch_to(start[1], number)
            self._started[start[1]] = start[2]
        elif result := RESULT.match(line):
            self._result(result[1], result[2], result[3] or _TOOK.sub("", result[4]).strip(), number)
        elif _TOTALS.match(line):
            self._switch_to(None, number)
            self.has_ended = True
            # Tests keep their numbers when others are filtered out.
            self.is_selection = not self._tests.keys() <= {*map(str, range(1, len(self._tests) + 1))}
        elif not line.startswith(_NOT_OUTPUT) and not _VERBOSE_OPENING.match(line):
            self._printed(line, number)

    def tests(self) -> list[Test]:
        return [*{**self._tests, **self._with_output()}.values()]

    def running(self) -> list[str]:
        return [*self._started.values()]

    def _own_error(self, line: str) -> None:
        """Its last line is the same for failed tests. Other errors after its totals are the next command's."""
        is_explained = any(test.verdict is Verdict.FAILED for test in self._tests.values())
        if not is_explained and (line.startswith("Errors") or not self.has_ended):
            self.failure = self.failure or causes.one_line(line)

    def _result(self, index: str, name: str, status: str, number: int) -> None:
        if self._owner != index:
            self._switch_to(index, number)
        self._started.pop(index, None)
        self._last_line = number
        earlier = self._tests.get(index)  # With --repeat.
        reruns = earlier.reruns + (earlier.verdict is Verdict.FAILED) if earlier else 0
        if status == "Passed":
            self._tests[index] = Test(None, name, Verdict.PASSED, number, "", reruns)
        elif status in _SKIPS:
            self._tests[index] = Test(None, name, Verdict.SKIPPED, number, _SKIPS[status], reruns)
        else:
            words = causes.one_line(status.partition(" Regex=[")[0].removeprefix("Failed"))
            ending = "" if words == "Not Run" else words
            self._tests[index] = Test(None, name, Verdict.FAILED, number, words, reruns, ending=ending)

    def _printed(self, line: str, number: int) -> None:
        if not line.strip():
            return
        self._last_line = number
        if not self._has_cause and causes.mentions_error(line):
            self._output, self._has_cause = [], True
        if len(self._output) < _OUTPUT_LINES:
            self._output.append(line[:_LINE_CHARACTERS])

    def _switch_to(self, index: str | None, number: int) -> None:
        self._tests.update(self._with_output())
        self._owner, self._output, self._has_cause = index, [], False
        self._first_line = self._last_line = number

    def _with_output(self) -> dict[str, Test]:
        test = self._tests.get(self._owner or "")
        if not self._owner or not test or test.verdict is not Verdict.FAILED or self._owner in self._started:
            return {}
        output = "\n".join(self._output)
        cause = causes.in_output(output)
        message = joined(": ", test.ending, cause) or output or test.message
        printout = range(self._first_line, self._last_line + 1)
        return {self._owner: test._replace(message=causes.one_line(message), printout=printout)}

    def _epilogue(self, line: str, number: int) -> None:
        """The list of failures stands in for results that the log lacks, as when only its end was kept."""
        if took := _TOTAL_TIME.match(line):
            self.seconds = float(took[1])
        listed = _LISTED.match(line) if self._lists_failures else None
        self._lists_failures = bool(listed) or line.startswith("The following tests FAILED:")
        if listed and (listed[1] not in self._tests or self._tests[listed[1]].verdict is not Verdict.FAILED):
            self._tests[listed[1]] = Test(None, listed[2], Verdict.FAILED, number, listed[3])
