"""Parses the console of googletest, and of the frameworks that imitate it: TFLite Micro's and absltest."""

import re
from collections import Counter

from benchtui.formats.junit import causes, unittest_console
from benchtui.formats.junit.sessions import SerialSession, Test, with_unnamed
from benchtui.model import Verdict

_NAME = r"(?P<suite>[^\s.:]+)\.(?P<name>[^\s,]+)"
_MAIN = r"Running main\(\) from \S*g(?:test|mock)_main\.cc"
_HEADER = r"Note: (?:Google Test filter = |This is test shard )|\[={10}\] Running (?:\d+ tests? from|tests\.)"
_RAN = r"\[={10}\] \d+ tests? (?:from \d+ test \w+ )?ran\."
_PLACE = r"(?:[^\s:]:\d+|unknown file)"
OPENING = re.compile(
    rf"{_MAIN}|{_HEADER}|{_RAN}|\[ RUN      \] [^\s.]+\.\S|\[  FAILED  \] \S+\.\S.* \(\d+ ms\)"
    rf"|\S*{_PLACE}: Failure\s*$"
)
_VERDICTS = {"OK": Verdict.PASSED, "PASSED": Verdict.PASSED, "FAILED": Verdict.FAILED}
# A test's output may lack its last newline, so these start anywhere in a line.
_EVENT = re.compile(rf"\[ +(?P<word>RUN|OK|FAILED|SKIPPED|DISABLED) +\] {_NAME}")
_REMARK = re.compile(rf"{_PLACE}: (Failure|Skipped)$|\(\d+\): error: ")
_COUNT = re.compile(r"\[  (PASSED|SKIPPED|FAILED) +\] (\d{1,18}) tests?\b")
_TOOK = re.compile(rf"{_RAN}(?: \((\d{{1,18}}) ms total\))?")
_SELECTION = re.compile(r"Note: Google Test filter = (?!\*$)")
_LISTED_SUITE = re.compile(r"[\w/]+\.(?:  # .*)?$")
_REASON_CHARACTERS = 1000


class GoogletestSession(SerialSession):
    """--gtest_brief prints only failures and totals. With --gtest_repeat one failure fails the test."""

    tool = "googletest"

    def __init__(self) -> None:
        super().__init__()
        self._totals: Counter[Verdict] = Counter()
        self._main_line = self._reason_line = 0
        self._has_header = self._is_repeating = self._is_summary = self._has_failed = False
        self._reason = ""

    def is_whole(self, tail: str) -> bool:
        return tail.endswith(" ms)") or (tail.endswith(".") and bool(_COUNT.match(tail)))

    def is_test_output(self, opening: str) -> bool:
        if re.match(_HEADER, opening):
            is_preamble = not (self._has_header or self._tests or self.has_ended or self._running)
            return is_preamble or self._is_repeating
        if re.match(_MAIN, opening):  # The child process of a death test prints it too.
            return not (self.has_ended or self.stopped)
        if OPENING.match(opening):  # --gtest_brief does not announce a repetition.
            return not self.has_ended or (self._main_line > 0 and not self._has_header)
        if not (self._has_header or self.has_ended) and unittest_console.OPENING.match(opening):
            return True
        return super().is_test_output(opening)

    def feed(self, line: str, number: int) -> None:
        line, self._last_line = line.rstrip(), number
        if "] " in line and (event := _EVENT.search(line)):
            self._event(event["word"], (event["suite"], event["name"]), number)
        elif "[=====" in line and (took := _TOOK.search(line)):
            self._outside_tests()
            self._is_summary, self.stopped = True, ""
            self.seconds = (self.seconds or 0) + int(took[1]) / 1000 if took[1] else None
        elif self._is_summary and (count := _COUNT.match(line)):
            self._totals[_VERDICTS.get(count[1], Verdict.SKIPPED)] = int(count[2])
            self.has_ended = True
            if count[1] == "FAILED" and count[2] == "0":
                self.failure = self.failure or "it failed outside any test"
        elif line.startswith("Repeating all tests"):
            self._is_repeating, self._is_summary, self.has_ended = True, False, False
        elif remark := _REMARK.search(line):
            self._remark(line.removesuffix(f": {remark[1]}"), number, is_skip=remark[1] == "Skipped")
        elif not self.has_ended:
            self._other(line, number)
        elif self._reason:
            self._add_reason(f" {line}")

    def tests(self) -> list[Test]:
        tests = [*self._tests.values(), *self._crashed()]
        if self._has_header:
            return tests
        return with_unnamed(tests, self._totals - Counter(test.verdict for test in tests), self._last_line)

    def running(self) -> list[str]:
        return [".".join(map(str, self._running))] if self._running else []

    def _event(self, word: str, key: tuple[str, str], number: int) -> None:
        earlier = self._tests.get(key)
        if word == "RUN":
            self._outside_tests()
            self._tests.update({(test.suite, test.name): test for test in self._crashed(is_over=True)})
            self._start(key, number)
        elif word == "DISABLED":
            self._tests[key] = Test(*key, Verdict.SKIPPED, number, "disabled")
        elif not (self._running and self._running != key):
            verdict = _VERDICTS.get(word, Verdict.SKIPPED)
            if not earlier or (earlier.verdict is not Verdict.FAILED and not self._is_summary):
                start = self._start_line if self._running else self._reason_line or number
                message = "" if word == "OK" else causes.one_line(self._reason.removeprefix("; "))
                printout = range(start, number + 1) if verdict is Verdict.FAILED else None
                self._tests[key] = Test(*key, verdict, number, message, printout=printout)
            self._running, self.stopped = None, ""
            self._forget_reason()

    def _remark(self, place: str, number: int, *, is_skip: bool) -> None:
        if not self._running and (is_skip or not self._has_failed):
            self._outside_tests()  # With --gtest_brief no verdict closes a skip.
        self._has_failed |= not is_skip
        self._is_summary, self._reason_line = False, self._reason_line or number
        self._add_reason(f"; {place}")

    def _other(self, line: str, number: int) -> None:
        if line.startswith("[==========] Running"):
            self._has_header, self._is_repeating = True, False
        elif re.match(_MAIN, line):
            self._main_line = self._main_line or number
        elif self._main_line and number == self._main_line + 1 and _LISTED_SUITE.match(line):
            self.has_ended, self.is_run = True, False  # --gtest_list_tests
        elif not self._has_header and (closing := unittest_console.CLOSING.match(line)):
            self.has_ended = True  # absltest
            if closing[1] == "FAILED" and all(t.verdict is not Verdict.FAILED for t in self._tests.values()):
                self.failure = line
        elif self._reason and not line.startswith("[-----"):
            self._add_reason(f" {line}")
        self.is_selection |= bool(_SELECTION.match(line))
        self._detect_crash(line)

    def _outside_tests(self) -> None:
        """A failure that no test's verdict follows is one of `SetUpTestSuite` or of a global environment."""
        if self._has_failed and not self._running:
            self.failure = causes.one_line(f"it failed outside any test: {self._reason.removeprefix('; ')}")
        self._forget_reason()

    def _add_reason(self, text: str) -> None:
        self._reason = (self._reason + text)[:_REASON_CHARACTERS]

    def _forget_reason(self) -> None:
        self._reason, self._reason_line, self._has_failed = "", 0, False
