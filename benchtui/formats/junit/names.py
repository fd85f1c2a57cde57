"""What a file's name says, and what runs and their tests are called."""

import os
import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import takewhile

from benchtui.formats.base import File
from benchtui.model import Label

FORMAT_NAME = "junit"
CONSOLE_PHRASES = ("= test session starts =", "= short test summary info =", "Test project /")

_WORD = r"(?:[jx]unit(?:xml)?|(?:py|c|g|google)?tests?|results?|reports?|detail|out(?:put)?|console|logs?)"
_WORDS = rf"{_WORD}(?:[-_. ]?{_WORD}){{0,3}}"
GENERIC_REPORT = re.compile(rf"{_WORDS}\.xml$", re.I)
_GENERIC = re.compile(rf"(?:{_WORDS}|build|target|artifacts|stdout)(?:\.(?:xml|log|txt|out))?", re.I)
_REPORT = re.compile(
    r"(?:TEST-.*|(?i:(?:.*[-_.])?(?:[jx]unit(?:xml)?|(?:py|c|g|google)test|tests?[-_.]?(?:results?|reports?|detail))"
    r"(?:[-_.\d].*)?|results?|reports?))\.(?i:xml)"
)


def is_report_name(name: str) -> bool:
    return bool(_REPORT.fullmatch(name))


def is_generic(name: str) -> bool:
    """Whether the name is too common to identify a run, like `results.xml` or `build`."""
    return bool(_GENERIC.fullmatch(name))


def run_name(file: File) -> str:
    """A file with a generic name is named after the nearest folder with a distinctive one."""
    if not is_generic(file.name):
        return file.name
    if GENERIC_REPORT.match(file.name) and len([*filter(GENERIC_REPORT.match, file.folder.files)]) > 1:
        return file.name  # Their folder would not tell them apart.
    folders = reversed(file.folder.path.split(os.sep)[1:])
    return next((name for name in folders if _is_distinctive(name)), file.name)


def _is_distinctive(folder: str) -> bool:
    return bool(folder) and (folder in ("pytest", "ctest") or not is_generic(folder))


@lru_cache(4096)
def check_labels(tool: str, suite: str | None) -> dict[str, Label]:
    """Shared by all the checks of a suite."""
    return {"suite": suite, "tool": tool}


def run_labels(tool: str, suites: Iterable[Label]) -> dict[str, Label]:
    """A run's suite is the package that all its tests share."""
    levels = zip(*(str(suite).split(".") for suite in set(suites) if suite), strict=False)
    shared = takewhile(lambda names: len(set(names)) == 1, levels)
    return {"tool": tool, "suite": ".".join(names[0] for names in shared) or None}
