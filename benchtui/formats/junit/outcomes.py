"""From a report's cases to its tests and their verdicts."""

import re
from collections import Counter
from typing import NamedTuple

from benchtui.formats.junit import causes
from benchtui.formats.junit.causes import NO_REASON, one_line
from benchtui.formats.junit.document import Element, XmlReport
from benchtui.formats.parsing.values import count
from benchtui.model import Verdict

FAILURES = ("failure", "error")
FAILED_ATTEMPTS = ("flakyFailure", "flakyError", "rerunFailure", "rerunError")
"""Surefire and nextest: the flaky ones came before a pass, the others after a `failure` or an `error`."""
_COULD_NOT_START = ("Unable to find executable", "Required Files Missing", "Fixture dependency failed")
_PHASE = re.compile(r'failed on (setup|teardown) with "file ')


class Outcome(NamedTuple):
    case: Element
    verdict: Verdict
    message: str = ""
    reruns: int = 0


def is_interruption(case: Element) -> bool:
    """pytest names a case when its test ends, so the one that it was stopped in has no name."""
    return "name" not in case.attributes and "classname" not in case.attributes and not case.find(*FAILURES)


def outcomes(document: XmlReport) -> list[Outcome]:
    """pytest-rerunfailures writes a failed attempt as a case that seems to pass, and leaves it out of `tests`."""
    cases = {case: suite for case, suite in document.cases.items() if not is_interruption(case)}
    sizes = Counter(suite for case, suite in cases.items() if case.tag == "testcase")
    has_attempts = {suite: 0 < (count(suite.get("tests")) or 0) < size for suite, size in sizes.items()}
    found: dict[Element, Outcome] = {}
    latest: dict[tuple[Element, str, str], Outcome] = {}
    for case, suite in cases.items():
        outcome = Outcome(case, *_verdict(case), len(case.find(*FAILED_ATTEMPTS)))
        if has_attempts.get(suite) or suite.get("name") == "pytest":
            key = suite, case.get("classname"), case.get("name")
            if (earlier := latest.get(key)) and earlier.verdict is Verdict.PASSED:
                del found[earlier.case]
                if count(suite.get("tests")) != sizes[suite]:  # Or else it was simply asked for twice.
                    outcome = outcome._replace(reruns=earlier.reruns + 1)
            latest[key] = outcome
        found[case] = outcome
    return [*found.values()]


def _verdict(case: Element) -> tuple[Verdict, str]:
    status, result = case.get("status"), case.get("result")
    failures = case.find(*FAILURES) or case.find("rerunFailure", "rerunError")
    if failures or status in ("fail", "failed", "error"):
        reasons = "; ".join(dict.fromkeys(filter(None, map(_reason, failures))))
        if reasons in ("", "Failed"):  # All that ctest says of a program that returned an error.
            reasons = causes.in_output(output := _output(case)) or output or reasons
        return Verdict.FAILED, one_line(reasons) or NO_REASON
    if skips := case.find("skipped"):
        reason = one_line(skips[0].get("message") or skips[0].text)
        if status == "notrun" and _could_not_start(case, reason):
            return Verdict.FAILED, one_line(_output(case)) or reason
        return Verdict.SKIPPED, f"expected failure: {reason}" if "xfail" in skips[0].get("type") else reason
    if status == "disabled" or result == "suppressed":
        return Verdict.SKIPPED, "disabled"
    if status in ("notrun", "skipped") or result == "skipped":
        return Verdict.SKIPPED, "not run"
    return Verdict.PASSED, ""


def _could_not_start(case: Element, reason: str) -> bool:
    """ctest writes such a test as skipped, and counts it as failed. It names a class after its test."""
    if case.get("name") == case.get("classname"):
        return not reason.startswith(("SKIP_", "Disabled"))
    return reason.startswith(_COULD_NOT_START)


def _output(case: Element) -> str:
    return "".join(child.text for child in case.find("system-out")).strip()


def _reason(failure: Element) -> str:
    message = failure.get("message")
    if message == "collection failure":
        return causes.in_phase("collect", causes.in_traceback(failure.text).strip().rpartition("\n")[2])
    if phase := _PHASE.match(message):  # For a missing fixture, the message quotes the test.
        return causes.in_phase(phase[1], causes.in_traceback(failure.text))
    return message or causes.in_traceback(failure.text) or failure.get("type")
