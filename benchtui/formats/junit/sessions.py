"""What a console says of one run of a test tool."""

from abc import ABC, abstractmethod
from copy import copy
from typing import NamedTuple, Self

from benchtui.model import Verdict

MAX_TESTS = 1_000_000
TOO_MANY = f"a run has more than the limit of {MAX_TESTS:,} tests"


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

    def fork(self) -> Self:
        clone = copy(self)
        vars(clone).update({name: copy(value) for name, value in vars(self).items()})
        return clone
