"""The lines that pytest prints, and the names that its JUnit report would give to its tests."""

import re
from functools import lru_cache

from benchtui.model import Verdict

WORDS = {
    "PASSED": Verdict.PASSED,
    "XPASS": Verdict.PASSED,
    "FAILED": Verdict.FAILED,
    "SUBFAILED": Verdict.FAILED,
    "SUBFAIL": Verdict.FAILED,
    "ERROR": Verdict.FAILED,
    "SKIPPED": Verdict.SKIPPED,
    "XFAIL": Verdict.SKIPPED,
}
LETTERS = {".": "PASSED", "X": "XPASS", "F": "FAILED", "E": "ERROR", "s": "SKIPPED", "x": "XFAIL"}
COUNTED = {
    **dict.fromkeys(("passed", "xpassed"), Verdict.PASSED),
    **dict.fromkeys(("failed", "error", "errors"), Verdict.FAILED),
    **dict.fromkeys(("skipped", "xfailed"), Verdict.SKIPPED),
}

_WORD = rf"(?P<word>{'|'.join(WORDS)}|RERUN)"
# pytest 9 describes a subtest after the word, and pytest-subtests before it.
_SUBTEST = r"(?:(?:(?<=SUBFAILED)|(?<=SUBFAIL))(?:\[.*?\](?: \(.*?\))?|\(.*?\)))?"
_DESCRIBED = r"(?:[\[(].*?[\])] (?=SUBFAIL))?"
# Parameters may hold anything, spaces and `::` included.
_PARAMETERS = r"(?:\[(?:[^\[\]]++|\[[^\[\]]*+\])*+\]|\[.*?\])"
_INSIDE_FILE = rf"::[^\s\[]++(?:{_PARAMETERS}(?:@\S+)?)?"
_ID = rf"(?P<id>[^\s:][^:]*?\.\w++{_INSIDE_FILE})"
_DEFINED_IN = r"(?: <- \S+)?"
_PROGRESS = r"\[ *\d+(?:%|/\d+)\]"
_MARKS = r"(?P<marks>[.FEsxXRuy,-]*)"
_FATAL = "Segmentation fault|Aborted|Killed|Terminated|Bus error|Illegal instruction|Floating point exception"

OPENING = re.compile(r"=+ test session starts =+\s*$")
OPENING_AFTER_KILL = re.compile(r".*= test session starts =+\s*$")
"""A killed run leaves its last line unterminated, so the next header starts mid-line."""
QUIET_OPENING = re.compile(rf"[.FEsxXRuy,][.FEsxXRuy,-]*(?: +{_PROGRESS}\s*$|Fatal Python error: )")
MARKS = re.compile(
    rf"(?:(?P<file>[^\s:][^:]*?\.\w+) )?{_MARKS}(?P<progress> *{_PROGRESS}| +[\d.]+[mu]?s)?"
    rf"\s*+(?:$|Fatal Python|{_FATAL}|\+\+\+)"
)
RESULT = re.compile(rf"{_ID}{_DEFINED_IN} {_DESCRIBED}{_WORD}(?: \((?P<reason>.*)\))?")
WORKER_RESULT = re.compile(
    rf"\[gw\d+\] (?:{_PROGRESS} |[\d.]+[mu]?s )?{_DESCRIBED}{_WORD}{_SUBTEST} {_ID}{_DEFINED_IN}\s*$"
)
START = re.compile(rf"(?P<id>[^\s:]+\.\w++{_INSIDE_FILE})(?: |$)")
LATE_RESULT = re.compile(
    rf"(?<!SUB)(?<!SUBX){_WORD}(?:(?: \((?P<reason>.{{0,500}})\))?\s*+(?:{_PROGRESS}\s*)?$|(?<=^PASSED|^FAILED)(?=\w))"
)
"""With -s or live logs, what the test prints comes between its name and its verdict."""
SUMMARY = re.compile(
    rf"{_DESCRIBED}{_WORD}{_SUBTEST} (?:at \w+ of )?(?!\[\d+\] )"
    rf"(?P<id>[^\s:][^:]*?\.\w++{_INSIDE_FILE}|(?<=^ERROR )[^\s:]+)(?: - (?P<reason>.*)|\s*)$"
)
PART = re.compile(
    r"=+ (ERRORS|X?FAILURES|X?PASSES|warnings summary.*|\w+ test summary info|slowest .*durations) =+\s*$"
)
TRACEBACKS = re.compile(r"={30,} (?:ERRORS|FAILURES) ={30,}\s*$")
SUBTEST_HEADING = re.compile(r"(.+?) [\[(].*[\])]")
HEADING = re.compile(r"_+ (?!_ _)(?:ERROR (?:at (setup|teardown|call) of|(collect)ing) )?(.+) _+\s*$")
CAPTURED = re.compile(r"-+ Captured .* -+\s*$")
REPORT = re.compile(r"-+ generated xml file: (.+) -+\s*$")
STOP = re.compile(r"!+ ((?:KeyboardInterrupt|Interrupted: |[\w.]*\bExit: ).*?) !+\s*$")
MAXFAIL = re.compile(r"!+ .*stopping after \d+ failures")
LAST_PROGRESS = re.compile(r"\[ *(?:100%|(\d+)/\1)\]")
NO_START = re.compile(r"ImportError while loading conftest '.*|ERROR: usage: .*\[file_or_dir\]")
USAGE_ERROR = re.compile(
    r"ERROR: ((?:file or directory )?not found: .*|found no collectors .*|Wrong expression .*|Unknown config .*"
    r"|Missing required plugins.*|module or package not found.*)|(?:\S+|\S+ -m pytest): error: (.*)"
)
LOW_COVERAGE = re.compile(r"(?:ERROR: )?Coverage failure: total of .*|FAIL Required test coverage of .*")
SELECTION = re.compile(
    r"collect.* deselected\b|run-last-failure: rerun previous (?!.* first)|stepwise: skipping"
)
PYTHON = re.compile(r"(?:platform \S+ --|Test session starts \(platform: \S+) (Python \d+\.\d+)")
UNITTEST_FRAME = re.compile(r'  File ".*[/\\]unittest[/\\]runner\.py", line \d+ in ')
TOTALS = re.compile(
    r"(?P<frame>=+ )?(?P<counts>(?:no tests (?:ran|collected)|\d+(?:/\d+)? "
    rf"(?:{'|'.join(COUNTED)}|deselected|warnings?|tests? collected|subtests \w+))[\w ,()]*?)"
    r" in (?P<seconds>\d+\.\d+)(?:s| seconds)(?: \([\w :,]+\))?(?(frame) =+)\s*$"
)
COUNT = re.compile(rf"(\d{{1,18}}) ({'|'.join(COUNTED)})\b")
CRASH = re.compile(
    rf"(?:Fatal Python error|Windows fatal exception): (.+)|\+\+\+ (Timeout) \+\+\+|({_FATAL})(?: +\(core dumped|$|  )"
)
OWN_FRAME = re.compile(r'  File ".*[/\\]_pytest[/\\][^"]*", line \d+ in ')
"""A pytest frame in a crash's stack dump: the only trace of a -q run that crashed before any verdict."""
TEST_FRAME = re.compile(r' +File "(.*[/\\](?:test[^/\\]*|[^/\\]*_test)\.py)", line \d+,? in (test\w*)')
COLLECTED = re.compile(r"(?:collecting ... )?collected (?:.* / (?=\d+ selected))?(\d{1,18}) ")
ROOT = re.compile(r"rootdir: ([^,]+)")


def split_id(node_id: str) -> tuple[str, list[str]]:
    """The file, and the classes and the function with its parameters."""
    plain, bracket, parameters = node_id.partition("[")
    path, *names = plain.split("::")
    if not names:
        return node_id, []
    return path, [*names[:-1], names[-1] + bracket + parameters]


@lru_cache(4096)
def module(path: str) -> str:
    """The console gives a path from the working directory, and the report from the root above it."""
    return ".".join(step for step in re.split(r"[/\\]", path.removesuffix(".py")) if step not in ("..", "."))
