"""The present state of the checks: each one's latest verdict from each source, and how it came to be."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from benchtui.catalog.catalog import Snapshot
from benchtui.catalog.frame import Frame, Ids, Indices
from benchtui.formats.base import Format
from benchtui.model import Column, Look, Role, Run, Status, Verdict
from benchtui.tables.query import Sort
from benchtui.tables.view import key_hashes, newest_first

BAD = (Verdict.FAILED, Verdict.CRASHED)
FAILURES_FIRST = (Sort("_urgency"),)

DECIDED = (Verdict.PASSED, *BAD)
_ENDED = (Status.FINISHED, Status.FAILED)
_CHANGE = Column("change", "Change", Role.INFO, importance=90, look=Look.TAG)
_PREVIOUS = Column("previous", "Was", Role.INFO, importance=0)


class Transition(StrEnum):
    NEWLY_FAILING = "newly failing"
    FIXED = "fixed"
    VANISHED = "vanished"


_MOST_URGENT_FIRST = (
    Transition.NEWLY_FAILING,
    Verdict.CRASHED,
    Verdict.FAILED,
    Transition.FIXED,
    Verdict.PASSED,
    Verdict.UNCHECKED,
    Verdict.SKIPPED,
)


@dataclass(frozen=True, eq=False)
class Present:
    checks: Frame
    """With the columns `change` and `previous`."""
    unfinished: Sequence[Run]
    latest: Sequence[Run]
    """The last run of each series that has checks."""
    gone: Frame | None
    """The checks that only a baseline from elsewhere has."""


def present_state(snapshot: Snapshot, formats: Sequence[Format], baseline: Frame | None = None) -> Present:
    """Changes are against the baseline's checks or, without one, each check's last known verdict."""
    frame = snapshot.checks
    ordered = newest_first(frame, frame.rows)
    keys = _keys(frame, ordered, by_source=True)
    is_latest = np.zeros(len(ordered), np.bool_)
    is_latest[np.unique(keys, return_index=True)[1]] = True
    listed = is_latest & ~frame.filled("_silent", ordered)
    rows = ordered[listed]
    if baseline is None:
        previous = _verdicts_for(keys[listed], frame, ordered[~is_latest], by_source=True)
    else:
        earlier = newest_first(baseline, baseline.rows)
        previous = _verdicts_for(_keys(frame, rows, by_source=False), baseline, earlier, by_source=False)

    series = _Series(snapshot.runs_by_id.values(), formats)
    is_elsewhere = baseline is not None and baseline.arrays is not frame.arrays
    verdicts = [str(verdict) for verdict in frame.values("verdict", rows)]
    changes = [
        _change(verdict, before, not is_elsewhere and run in series.superseded)
        for verdict, before, run in zip(verdicts, previous, frame.values("run", rows), strict=True)
    ]
    checks = frame.only(rows).with_texts(_CHANGE, rows, changes, after="check")
    checks = checks.with_texts(_PREVIOUS, rows, previous).with_numbers(
        "_urgency", rows, np.array([*map(_urgency, verdicts, changes)])
    )
    # A check is one row to the cursor, whichever run its latest verdict is from.
    ids = frame.ids.copy()
    ids[rows] = keys[listed]
    checks = replace(checks, arrays={**checks.arrays, "_id": ids})
    with_checks = set(frame.values("run", rows))
    latest = [run for run in series.latest if run.id in with_checks or run.coverage]
    gone = _only_in(baseline, frame) if baseline is not None and is_elsewhere else None
    return Present(checks, series.unfinished, latest, gone)


def totals(frame: Frame, rows: Indices) -> dict[str, int]:
    counts = Counter(frame.values("verdict", rows))
    return {verdict.value: counts[verdict] for verdict in Verdict}


def change_counts(present: Present, rows: Indices) -> dict[str, int]:
    counts = Counter(present.checks.values("change", rows))
    counts[Transition.VANISHED] += len(present.gone or ())
    return {change.value: counts[change] for change in Transition}


def histories(frame: Frame, rows: Indices) -> list[list[dict[str, object]]]:
    """For each of these rows, the earlier verdicts of its check, newest first."""
    ordered = newest_first(frame, frame.rows)
    ordered = ordered[~frame.filled("_silent", ordered) & ~np.isin(ordered, rows)]
    earlier = defaultdict(list)
    columns = _keys(frame, ordered, by_source=True).tolist(), frame.values("run", ordered)
    for key, run, verdict in zip(*columns, frame.values("verdict", ordered), strict=True):
        earlier[key].append({"run": run, "verdict": verdict})
    return [[*earlier.get(key, ())] for key in _keys(frame, rows, by_source=True).tolist()]


class _Series:
    """Runs of the same thing from the same source, each of which succeeds the one before."""

    def __init__(self, runs: Iterable[Run], formats: Sequence[Format]) -> None:
        by_name = {known.name: known for known in formats}
        self.unfinished: list[Run] = []
        self.latest: list[Run] = []
        self.superseded: set[str] = set()
        """Runs whose checks a later run, now ended, should have made again."""
        seen: set[Hashable] = set()
        ended: set[Hashable] = set()
        for run in sorted(runs, key=lambda run: (-(run.when or 0), -run.sequence, run.id)):
            known = by_name[run.format]
            exact = run.format, run.source, *run.labels.items()
            series = (
                exact
                if known.series is None
                else (run.format, run.source, *map(run.labels.get, known.series))
            )
            if exact not in seen:
                self.latest.append(run)
            if known.repeats_its_checks and exact in ended:
                self.superseded.add(run.id)
            if run.status in _ENDED:
                ended |= {exact, series}
            elif series not in ended or run.status is Status.RUNNING:
                self.unfinished.append(run)
            seen.add(exact)


def _keys(frame: Frame, rows: Indices, *, by_source: bool) -> Ids:
    keys: Ids = frame.arrays["_key"][rows] if len(rows) else np.zeros(0, np.int64)
    return keys ^ key_hashes(frame, rows, ("source",)) if by_source else keys


def _verdicts_for(wanted: Ids, frame: Frame, newest: Indices, *, by_source: bool) -> list[str | None]:
    known = newest[frame.has_word("verdict", newest, DECIDED)]
    keys, first = np.unique(_keys(frame, known, by_source=by_source), return_index=True)
    verdicts = dict(zip(keys.tolist(), map(str, frame.values("verdict", known[first])), strict=True))
    return [*map(verdicts.get, wanted.tolist())]


def _only_in(baseline: Frame, frame: Frame) -> Frame:
    rows = newest_first(baseline, baseline.rows)
    rows = rows[np.unique(_keys(baseline, rows, by_source=False), return_index=True)[1]]
    missing = ~np.isin(_keys(baseline, rows, by_source=False), _keys(frame, frame.rows, by_source=False))
    was_decided = baseline.has_word("verdict", rows, DECIDED) & ~baseline.filled("_silent", rows)
    return baseline.only(rows[missing & was_decided])


def _change(verdict: str, previous: str | None, is_superseded: bool) -> str | None:
    if verdict in BAD and previous == Verdict.PASSED:
        return Transition.NEWLY_FAILING.value
    if verdict == Verdict.PASSED and previous in BAD:
        return Transition.FIXED.value
    return Transition.VANISHED.value if is_superseded and verdict in DECIDED else None


def _urgency(verdict: str, change: str | None) -> int:
    return _MOST_URGENT_FIRST.index(change if change in _MOST_URGENT_FIRST else verdict)
