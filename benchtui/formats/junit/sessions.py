"""What a console says of one run of a test tool."""

import re
from abc import ABC, abstractmethod
from collections import Counter
from copy import copy
from typing import NamedTuple, Self

from benchtui.formats.base import UnreadableError
from benchtui.formats.junit.pytest_lines import CRASH
from benchtui.model import Verdict

MAX_TESTS = 1_000_000
TOO_MANY = f"a run has more than the limit of {MAX_TESTS:,} tests"
UNNAMED = "unnamed test"
ENVIRONMENT = re.compile(r"([\w.-]+)(?::| run-test:) commands\[\d+\](?:>| \|) ")
"""tox 4 and tox 3 announce each command with the name of its environment."""
Key = tuple[str | None, str]
"""A test's suite and name."""


class Test(NamedTuple):
    suite: str | None
    name: str
    verdict: Verdict
    line: int
    message: str = ""
    reruns: int = 0
    printout: range | None = None
    """The numbers of the lines that hold its traceback or its output."""
    is_named: bool = True
    """False if the console only counts it."""
    ending: str = ""
    """ctest's words for a failure that was more than an exit code, such as `Timeout`."""
    is_nameless: bool = False
    """It stands for tests that could not be run, and is not listed once they can."""


def with_unnamed(tests: list[Test], counts: Counter[Verdict], line: int, after: int = 0) -> list[Test]:
    """Adds the tests that only the totals show."""
    if len(tests) + (+counts).total() > MAX_TESTS:
        raise UnreadableError(TOO_MANY)
    verdicts = enumerate(counts.elements(), (after or len(tests)) + 1)
    return [*tests, *(Test(None, f"{UNNAMED} {at}", each, line, is_named=False) for at, each in verdicts)]


class Session(ABC):
    """Its containers hold only immutable values, so `fork` needs only shallow copies."""

    tool: str

    def __init__(self) -> None:
        self.has_ended = False
        """The tool has printed its totals."""
        self.stopped = ""
        """Why it stopped early, if that is known."""
        self.seconds: float | None = None
        self.report: str | None = None
        """Where it says that it wrote JUnit XML."""
        self.failure = ""
        """How the runner itself failed, apart from any test."""
        self.is_selection = False
        self.is_run = True
        """False if the tool was only asked to list its tests."""
        self.python = self.environment = ""

    @property
    def has_reached_end(self) -> bool:
        """It has ended, or it is too quiet to print totals and has nothing left to run."""
        return self.has_ended

    @abstractmethod
    def feed(self, line: str, number: int) -> None: ...

    @abstractmethod
    def is_whole(self, tail: str) -> bool:
        """Whether a line that has no newline yet is complete enough to parse."""

    @abstractmethod
    def is_test_output(self, opening: str) -> bool:
        """Whether a line that would open another session is only the output of one of its tests."""

    @abstractmethod
    def tests(self) -> list[Test]: ...

    @abstractmethod
    def running(self) -> list[str]:
        """The names of the tests that have started and have no verdict."""

    def running_suite(self) -> str | None:
        return None

    def program(self, tests: list[Test]) -> str | None:
        """What tells it from the other test programs that a script runs into one log."""
        return None

    def fork(self) -> Self:
        clone = copy(self)
        vars(clone).update({name: copy(value) for name, value in vars(self).items()})
        return clone


class SerialSession(Session):
    """Of a test program that runs one test at a time in its own process, and dies with it."""

    def __init__(self) -> None:
        super().__init__()
        self._tests: dict[Key, Test] = {}
        self._running: Key | None = None
        self._first_suite: str | None = None
        self._start_line = self._last_line = 0

    def is_test_output(self, opening: str) -> bool:
        return bool(self._running) and not (self.stopped or ENVIRONMENT.match(opening))

    def running(self) -> list[str]:
        return [self._running[1]] if self._running else []

    def running_suite(self) -> str | None:
        return self._running[0] if self._running else None

    def program(self, tests: list[Test]) -> str | None:
        if self._first_suite or not self.has_ended or not tests or any(test.is_nameless for test in tests):
            return self._first_suite and f"starts with {self._first_suite}"
        return f"has {len(tests)} tests"

    def _start(self, key: Key, number: int) -> None:
        self._running, self._start_line, self.stopped = key, number, ""
        if not (key[0] or "").startswith("unittest.loader"):
            self._first_suite = self._first_suite or key[0]

    def _detect_crash(self, line: str) -> None:
        """A later verdict withdraws it, since it was then a child process that died."""
        if not self.stopped and (crash := CRASH.search(line)):
            self.stopped = f"crashed: {crash[1] or crash[2] or crash[3]}"

    def _crashed(self, *, is_over: bool = False) -> list[Test]:
        if (
            not self._running
            or self._running in self._tests
            or not (is_over or self.stopped or self.has_ended)
        ):
            return []
        cause, printout = self.stopped.removeprefix("crashed: "), range(self._start_line, self._last_line + 1)
        return [Test(*self._running, Verdict.CRASHED, self._start_line, cause, printout=printout)]
