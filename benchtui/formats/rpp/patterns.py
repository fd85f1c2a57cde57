"""The lines that RPP's runners and drivers print."""

import re
import sys
from functools import lru_cache

from benchtui.formats.rpp.names import CACHED_NAMES
from benchtui.formats.rpp.transcript import CaseTiming, OutputPhase, Running
from benchtui.model import Verdict

_NAME = r"[A-Za-z][A-Za-z0-9_.+-]{0,250}"
_COUNT = r"([0-9]{1,15})"
_NUMBER = r"([0-9]{1,15}(?:\.[0-9]+)?(?:e[-+]?[0-9]{1,2})?)"

ECHO = re.compile(r"(?:rocprof.*? )?\./(?P<driver>Tensor_\w+)")
FIRST_ARGUMENT = re.compile(r"(?<= )[0-9]+(?: |$)")
UNIMPLEMENTED = re.compile(rf"The functionality (?:(?P<name>{_NAME}) )?doesn't yet exist")
BANNER_STAGES = {
    "Results of QA Test": OutputPhase.VERDICT_LIST,
    "Summary of QA Test": OutputPhase.SUMMARY,
    "requested but not run": OutputPhase.NOT_RUN_LIST,
}
BANNER = re.compile(rf"(?P<title>{'|'.join(BANNER_STAGES)}) - (?P<driver>\w+)")
FOOTER_FIELDS = {"REQUESTED": "requested", "PASSED": "passed", "supported in Tensor test suite": "supported"}
FOOTER = re.compile(rf"({'|'.join(FOOTER_FIELDS)}) = {_COUNT}$")
SPEEDUP = re.compile(rf"\| *{_NAME} *\| *({_NAME}) *\| *(-?[0-9.]+) *\| *(PASSED|FAILED) *\|")
BAD_EXIT = re.compile(rf"({_NAME}) - Returned non-zero exit status : *(-?[0-9]{{1,15}})")
NOT_EXECUTED = re.compile(rf"{_COUNT} functionality variants requested by (\w+)")
CTEST_START = re.compile(r"(?:Start +[0-9]+|[0-9]+/[0-9]+ Test): (?P<test>\S+)")
CTEST_END = re.compile(r"[0-9]+/[0-9]+ Test +#[0-9]+: (?P<test>\S+)")
PLAINLY_WHOLE = re.compile(
    r"(?:: PASSED|: FAILED|PASSED!|reference outputs|,[0-9]+\.[0-9]{6}|in RPP\.?|[A-Z] ?\)|ED *\|"
    r"|PASSED = [0-9]+|layout|Toggle = 0|specified|\.bin| sec|---|log\.txt)$"
)
"""Endings that show a line to be complete before its newline is written."""

VERDICTS = {"PASSED": Verdict.PASSED, "FAILED": Verdict.FAILED}

_RUNNING = re.compile(rf"Running ({_NAME}) {_COUNT} times \(each time with a batch size of {_COUNT}[ )]")
_RESULTS_FOR = re.compile(rf"Results for (?:Test case: ({_NAME})|({_NAME}) ?:)")
_LISTED = re.compile(rf"({_NAME}): +(PASSED|FAILED)")
_EXIT_REASON = re.compile(r"\( *((?:SIG|RPP_)\w+) *\)$")
_TIMING = re.compile(rf"max,min,avg (wall times in ms/batch )?= *{_NUMBER}, ?{_NUMBER}, ?{_NUMBER}(?![\d.])")
_UNIMPLEMENTED_START = "The functionality"
_DECIMALS = 6


@lru_cache(CACHED_NAMES)
def running(line: str) -> Running | None:
    match = _RUNNING.match(line)
    return Running(match[1], int(match[2]), int(match[3])) if match else None


@lru_cache(CACHED_NAMES)
def judged_name(line: str) -> str | None:
    match = _RESULTS_FOR.fullmatch(line)
    return sys.intern(match[1] or match[2]) if match else None


@lru_cache(CACHED_NAMES)
def listed_verdict(line: str) -> tuple[str, Verdict] | None:
    match = _LISTED.fullmatch(line)
    return (sys.intern(match[1]), VERDICTS[match[2]]) if match else None


def exit_reason(line: str) -> str | None:
    match = _EXIT_REASON.search(line)
    return match[1] if match else None


def is_garbled(line: str) -> bool:
    """Whether it may be a damaged timing line, or a damaged "doesn't yet exist in RPP" line."""
    remains = "\ufffd" in line or "\0" in line or "min,avg" in line or "exist in RPP" in line
    return (
        remains
        or "max,".startswith(line)
        or _UNIMPLEMENTED_START.startswith(line[: len(_UNIMPLEMENTED_START)])
    )


def timing(line: str) -> CaseTiming | None:
    """The first on the line, since ROCm 6.3 prints a voxel timing twice."""
    match = _TIMING.match(line)
    if match is None:
        return None
    in_milliseconds, slowest, fastest, average = match.groups()
    if _decimals(slowest) == _decimals(fastest) == _DECIMALS > _decimals(average):
        return None  # The line was cut inside its last number.
    per_second = 1000 if in_milliseconds else 1
    return CaseTiming(float(slowest) / per_second, float(fastest) / per_second, float(average) / per_second)


def _decimals(number: str) -> int:
    return len(number.partition(".")[2])
