"""What a file's name says, and what runs and their tests are called."""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import takewhile

from benchtui.model import Label

FORMAT_NAME = "junit"
PROGRAM = "test program"
CONSOLE_PHRASES = (
    "= test session starts =",
    "= short test summary info =",
    "ImportError while loading conftest '",
    "ERROR: usage: pytest",
    "Test session starts (platform: ",
    "Test project /",
    "[==========] ",
    "[ RUN      ] ",
    "-----\nRan ",
    "-----\r\nRan ",
    "FAILED (failures=",
    "FAILED (errors=",
    ") ... ok\ntest",
)

_WORD = r"(?:[jx]unit(?:xml)?|(?:py|c|g|google)?tests?|results?|reports?|detail|out(?:put)?|console|logs?)"
_WORDS = rf"{_WORD}(?:[-_. ]?{_WORD}){{0,3}}"
GENERIC_REPORT = re.compile(rf"{_WORDS}\.xml$", re.I)
_REPORT = re.compile(
    r"(?:TEST-.*|(?i:(?:.*[-_.])?(?:[jx]unit(?:xml)?|(?:py|c|g|google)test|tests?[-_.]?(?:results?|reports?|detail))"
    r"(?:[-_.\d].*)?|results?|reports?))\.(?i:xml)"
)


def is_report_name(name: str) -> bool:
    return bool(_REPORT.fullmatch(name))


def is_stand_in(tool: str, suite: str | None, name: str) -> bool:
    """Whether it is listed only when it does not pass: a module that cannot be imported, a fixture, a subtest."""
    if tool == "unittest":
        return " " in name or (suite or "").startswith("unittest.loader.")
    return not name or (tool == "pytest" and not suite)


@lru_cache(4096)
def check_labels(tool: str, suite: str | None) -> dict[str, Label]:
    """Shared by all the checks of a suite."""
    return {"suite": suite, "tool": tool}


def run_labels(tool: str, suites: Iterable[Label]) -> dict[str, Label]:
    """A run's suite is the package that all its tests share."""
    levels = zip(*(str(suite).split(".") for suite in set(suites) if suite), strict=False)
    shared = takewhile(lambda names: len(set(names)) == 1, levels)
    return {"tool": tool, "suite": ".".join(names[0] for names in shared) or None}
