"""Merges a console log and the XML report of the same tests into one run.

A console offers keys and a report seeks them, so that a report joins at most one of the consoles that name it.
"""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from benchtui.formats.base import Part, UnreadableError
from benchtui.formats.junit.causes import mentions_error, one_line
from benchtui.formats.junit.sessions import Session, Test
from benchtui.formats.junit.statuses import BAD, mark_failed, mark_stopped
from benchtui.model import Check, Run, Section, Status, Verdict
from benchtui.path_names import is_generic

_MINUTE = 60
_Detail = Callable[[], Sequence[Section]]


class _Console(NamedTuple):
    run: Run
    named: Sequence[Check]
    endings: Mapping[str, str]
    stopped: str
    failure: str


def console_part(run: Run, session: Session, tests: Sequence[Test]) -> Part:
    """A session that has not written its report yet offers no keys: any report beside it is stale."""
    named = [check for check, test in zip(run.checks, tests, strict=True) if test.is_named]
    endings = {test.name: test.ending for test in tests if test.ending}
    console = _Console(run, named, endings, session.stopped, session.failure)
    if not session.report and (not session.has_reached_end or (session.failure and not session.has_ended)):
        return Part(run.id, console)
    folder, fingerprint = os.path.dirname(run.path), _fingerprint(run)
    keys = [f"stem {os.path.splitext(run.path)[0]} {fingerprint}", f"folder {folder} {fingerprint}"]
    if session.report:
        # The files may have been moved since, so try every suffix of the path.
        steps = session.report.replace("\\", "/").split("/")
        ends = [os.path.join(*steps[at:]) for at in range(len(steps))]
        near = [os.path.join(start, end) for start in (folder, os.path.dirname(folder)) for end in ends]
        keys += [f"beside {os.path.join(folder, steps[-1])}", *(f"near {p}" for p in (session.report, *near))]
    minute = _minute(run)
    return Part(run.id, console, offers=(*keys, *(f"{k} {at}" for k in keys for at in (minute - 1, minute))))


def report_part(run: Run) -> Part:
    """If several consoles match, the one that ended when the report was written wins."""
    (folder, name), fingerprint, minute = os.path.split(run.path), _fingerprint(run), _minute(run)
    sure = (f"beside {run.path}", f"near {run.path}", f"stem {os.path.splitext(run.path)[0]} {fingerprint}")
    likely = [f"folder {each} {fingerprint}" for each in (folder, os.path.dirname(folder))]
    seeks = [key for each in sure for key in (f"{each} {minute}", each)]
    seeks += [f"{key} {minute}" for key in likely] + (likely if is_generic(name) else [])
    return Part(run.id, run, seeks=tuple(seeks))


def assemble(parts: Sequence[Part]) -> list[Run]:
    reports: list[Run] = [part.data for part in parts if isinstance(part.data, Run)]
    console = next((part.data for part in parts if isinstance(part.data, _Console)), None)
    if console is None:
        return [replace(report) for report in reports]
    fitting = (report for report in reports if _agree(console, report))
    own = min(fitting, key=partial(_distance, console.run), default=None)
    runs = [_join(console, report) if report is own else replace(report) for report in reports]
    return runs if own else [*runs, replace(console.run)]


def _minute(run: Run) -> int:
    return int((run.last_write or 0) // _MINUTE)


def _distance(console: Run, report: Run) -> tuple[bool, float]:
    is_elsewhere = os.path.dirname(console.path) != os.path.dirname(report.path)
    return is_elsewhere, abs((console.last_write or 0) - (report.last_write or 0))


def _fingerprint(run: Run) -> str:
    """A summary that even the quietest console output shares with its report."""
    bad = len({check.name for check in run.checks if check.verdict in BAD})
    return f"{run.labels['tool'] == 'ctest'} {bad} {bad or _passes(run)}"


def _passes(run: Run) -> int:
    return sum(check.verdict is Verdict.PASSED for check in run.checks)


def _short_name(check: Check) -> str:
    """Leaves out the suite, and a module's folders, which depend on where pytest was started."""
    is_module = check.labels["suite"] is None and check.labels["tool"] != "ctest"
    return check.name.rpartition(".")[2] if is_module else check.name


def _agree(console: _Console, report: Run) -> bool:
    """A console counts a test that fails in teardown as passed too."""
    bad = [_short_name(check) for check in report.checks if check.verdict in BAD]
    return (
        {*map(_short_name, console.named)} <= {*map(_short_name, report.checks)}
        and {_short_name(check) for check in console.named if check.verdict in BAD} <= {*bad}
        and bool(bad) == any(check.verdict in BAD for check in console.run.checks)
        and 0 <= _passes(console.run) - _passes(report) <= len(bad)
    )


def _join(console: _Console, report: Run) -> Run:
    """The report's run and checks, with what only the console knows."""
    notable = [check for check in reversed(console.named) if check.reruns or check.verdict in BAD]
    by_suite = {(check.labels["suite"], check.name): check for check in notable}
    suites = {check.labels["suite"] for check in report.checks}
    # Where the two spell a suite differently, the name has to do.
    by_name = {check.name: check for check in notable if check.labels["suite"] not in suites}
    checks = []
    for check in report.checks:
        printed = by_suite.get((check.labels["suite"], check.name)) or by_name.get(check.name)
        checks.append(_enrich(check, printed, console.endings.get(check.name, "")) if printed else check)
    run = replace(report, checks=checks, detail=partial(_chained, report.detail, console.run.detail))
    run.is_selection, run.variant = run.is_selection or console.run.is_selection, console.run.variant
    if console.failure:
        mark_failed(run, console.failure, console.run.path)
    elif console.stopped and run.status is Status.FINISHED:
        mark_stopped(run, console.stopped)
    return run


def _enrich(check: Check, printed: Check, ending: str) -> Check:
    if (printed.verdict in BAD) != (check.verdict in BAD):
        return check
    check = replace(check, reruns=max(check.reruns, printed.reruns))
    if printed.detail:
        check.detail = partial(_chained, check.detail, printed.detail) if check.detail else printed.detail
    if ending:  # Not every ctest writes it in its report.
        adds_cause = mentions_error(check.message) and ending not in check.message
        check.message = one_line(f"{ending}: {check.message}") if adds_cause else ending
    return check


def _chained(first: _Detail, second: _Detail) -> list[Section]:
    """Concatenates two details. The report's sections are still shown if the console log is gone."""
    sections = [*first()]
    try:
        return [*sections, *second()]
    except (OSError, UnreadableError):
        return sections
