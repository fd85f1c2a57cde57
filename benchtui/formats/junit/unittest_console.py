"""Parses unittest's console output. Tests are named as by unittest-xml-reporting."""

import re
from collections import Counter

from benchtui.formats.junit import causes, names
from benchtui.formats.junit.sessions import ENVIRONMENT, Key, SerialSession, Test, with_unnamed
from benchtui.model import Verdict

_FIXTURE = r"(?:setUp|tearDown)(?:Class|Module)"
_SURE_ID = (
    rf"(?:(?:test\w*|runTest) \(\w+\.[\w.<>]+\)|{_FIXTURE} \([\w.]+\)|[\w.]+ \(unittest\.loader\.[\w.]+\))"
)
_ID = r"(?P<name>[\w.]++) \((?P<suite>[A-Za-z_][\w.<>]*)\)"
_TITLE = r"(?P<word>FAIL|ERROR|UNEXPECTED SUCCESS)(?: \[[\d.]+s\])?: "
_RAN = re.compile(r"Ran (\d{1,18}) tests? in (\d+\.\d+)s\s*$")
OPENING = re.compile(rf"(?:  )?{_SURE_ID}(?: \.\.\.|\s*$)|{_TITLE}{_SURE_ID}|{_RAN.pattern}")
CLOSING = re.compile(r"(OK|PASSED|FAILED|NO TESTS RAN)(?: \((\w[\w ,]*=[\w ,=]+)\))?$")
_START = re.compile(rf"(?:^(?:  )?|(?<=\.\.\. )){_ID}(?= \.\.\.|$| [\[(])")
"""Before Python 3.11 a test whose subtests fail gets no verdict, and the next one starts on its line."""
_HEADING = re.compile(_TITLE + _ID)
_RESULT = re.compile(
    r"(ok|FAIL|ERROR|expected failure|unexpected success|(?<=\.\.\. )skip|skipped (['\"])(.*)\2)(?: \([\d.]+s\))?$"
)
_COUNT = re.compile(r"(\w[\w ]*)=(\d{1,18})")
_UNEXPECTED = "unexpected success"
_RULES = ("=" * 70, "-" * 70)


class UnittestSession(SerialSession):
    """Without -v only the tracebacks name tests. A subtest's failure is its test's."""

    tool = "unittest"

    def __init__(self) -> None:
        super().__init__()
        self._started: dict[Key, int] = {}
        self._headings: Counter[Key] = Counter()
        self._explained: Key | None = None
        """The test whose traceback is being read."""
        self._awaits_cause = False
        self._ran: int | None = None
        self._totals: dict[str, int] = {}

    def is_whole(self, tail: str) -> bool:
        return tail.endswith(" ... ") or (tail != "FAILED" and bool(CLOSING.match(tail)))

    def is_test_output(self, opening: str) -> bool:
        if self.has_ended or self.stopped or ENVIRONMENT.match(opening):
            return False
        return bool(self._explained or self._running or OPENING.match(opening))

    def feed(self, line: str, number: int) -> None:
        if self.has_ended:
            return
        line, self._last_line = line.rstrip(), number
        if ran := _RAN.match(line):
            self._ran, self.seconds, self._explained, self._running = int(ran[1]), float(ran[2]), None, None
        elif self._ran is not None and (closing := CLOSING.match(line)):
            self._totals = {word: int(count) for word, count in _COUNT.findall(closing[2] or "")}
            self.has_ended, self.stopped = True, ""
        elif heading := _HEADING.match(line):
            self._heading(_key(heading), heading["word"], number)
        elif self._explained:
            self._traceback(self._explained, line, number)
        elif self._ran is None:
            self._progress(line, number)

    def tests(self) -> list[Test]:
        if not self.has_ended:
            return [*self._tests.values(), *self._crashed()]
        failures = sum(self._totals.get(word, 0) for word in ("failures", "errors", "unexpected successes"))
        unexpected = {key for key, test in self._tests.items() if test.message == _UNEXPECTED}
        unexplained = max(failures - (self._headings | Counter(unexpected)).total(), 0)
        found = {**self._tests}
        for key, test in self._tests.items():
            is_listed = key in self._headings or key in unexpected
            if test.verdict is Verdict.FAILED and not (is_listed or unexplained):
                found[key] = test._replace(verdict=Verdict.PASSED)  # It only printed such a word.
        left = (self._ran or 0) - sum(suite is not None for suite, _ in {*found, *self._started})
        # More tests than the totals count are those of a run that was killed before this one.
        silent = Verdict.CRASHED if left < 0 else Verdict.PASSED
        found |= {key: Test(*key, silent, line) for key, line in self._started.items() if key not in found}
        named = Counter(test.verdict for test in found.values())
        failed = max(unexplained - named[Verdict.FAILED] + len({*self._headings, *unexpected}), 0)
        skips = self._totals.get("skipped", 0) + self._totals.get("expected failures", 0)
        skipped = max(min(skips - named[Verdict.SKIPPED], left - failed), 0)
        counts = {Verdict.FAILED: failed, Verdict.SKIPPED: skipped, Verdict.PASSED: left - failed - skipped}
        return with_unnamed([*found.values()], Counter(counts), self._last_line)

    def _progress(self, line: str, number: int) -> None:
        for start in _START.finditer(line) if "(" in line else ():
            if "." in start["suite"] or line.startswith(" ...", start.end()):
                self._start(_key(start), number)
                self._started[_key(start)] = number
        if self._running and (result := _RESULT.search(line)):
            self._result(self._running, result, number)
        self._detect_crash(line)

    def _result(self, key: Key, result: re.Match[str], number: int) -> None:
        """A word that follows other output on its line may be the test's own, so a later one replaces it."""
        word, is_sure = result[1], not result.start() or result.string.endswith("... ", 0, result.start())
        if word in ("FAIL", "ERROR", _UNEXPECTED):
            verdict, message = Verdict.FAILED, word if word == _UNEXPECTED else ""
        else:
            verdict, message = (Verdict.PASSED, "") if word == "ok" else (Verdict.SKIPPED, result[3] or word)
        if is_sure or verdict is not Verdict.FAILED:
            if key not in self._tests or self._tests[key].verdict is not Verdict.FAILED:
                self._tests[key] = _test(key, verdict, number, message)
            self._running, self.stopped = None if is_sure else key, ""

    def _heading(self, key: Key, word: str, number: int) -> None:
        self._running, self._explained, self._awaits_cause, self.stopped = None, key, False, ""
        self._headings[key] += 1
        if self._headings[key] == 1:
            message = _UNEXPECTED if word.lower() == _UNEXPECTED else ""
            self._tests[key] = _test(key, Verdict.FAILED, number, message)

    def _traceback(self, key: Key, line: str, number: int) -> None:
        test = self._tests[key]
        if line.startswith("Traceback"):
            self._awaits_cause = self._headings[key] == 1
        elif line[:1].strip() and line not in _RULES and (self._awaits_cause or not test.message):
            test, self._awaits_cause = test._replace(message=causes.one_line(line)), False
        if line and line not in _RULES:
            self._tests[key] = test._replace(printout=range(test.line, number + 1))


def _key(found: re.Match[str]) -> Key:
    """Since Python 3.11 the brackets repeat the name."""
    name, suite = found["name"], found["suite"]
    return (
        (None, f"{name} ({suite})")
        if re.fullmatch(_FIXTURE, name)
        else (suite.removesuffix(f".{name}"), name)
    )


def _test(key: Key, verdict: Verdict, line: int, message: str) -> Test:
    return Test(*key, verdict, line, message, is_nameless=names.is_stand_in(UnittestSession.tool, *key))
