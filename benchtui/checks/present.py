"""The present state of the checks: each one's latest verdict from each source, and how it came to be."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from benchtui.catalog.catalog import Snapshot
from benchtui.catalog.frame import Frame, Ids, Indices
from benchtui.exit_status import ExitStatus
from benchtui.fields import Field
from benchtui.model import Column, Look, Problem, Role, Run, Status, Tone, Verdict, tag
from benchtui.series import differing_places, look_up, series_keys, with_role
from benchtui.tables.query import Sort
from benchtui.tables.view import newest_first

BAD = (Verdict.FAILED, Verdict.CRASHED)
FAILURES_FIRST = (Sort(Field.ORDER),)

DECIDED = (Verdict.PASSED, *BAD)
_ENDED = (Status.FINISHED, Status.FAILED)
_CHANGE = Column(
    "change",
    "Change",
    Role.INFO,
    importance=90,
    look=Look.TAG,
    wording=tag({"newly failing": Tone.BAD, "fixed": Tone.GOOD}),
)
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
    problems: Sequence[Problem]
    """What could not be looked at."""

    def status(self, rows: Indices) -> ExitStatus:
        counts = totals(self.checks, rows)
        is_bad = any(counts[verdict] for verdict in BAD) or bool(self.unfinished)
        return ExitStatus.of(is_bad=is_bad, is_whole=counts[Verdict.PASSED] > 0 and not self.problems)


def present_state(snapshot: Snapshot, base: Snapshot | None = None) -> Present:
    """Changes are against the checks of `base` or, without it, each check's last known verdict in its place."""
    frame, baseline = snapshot.checks, base.checks if base else None
    ordered = newest_first(frame, frame.rows)
    keys = _keys(frame, ordered)
    is_latest = np.zeros(len(ordered), np.bool_)
    is_latest[np.unique(keys, return_index=True)[1]] = True
    listed = is_latest & ~frame.filled(Field.SILENT, ordered)
    rows = ordered[listed]
    if baseline is None:
        previous = _verdicts_for(keys[listed], frame, ordered[~is_latest], keys[~is_latest])
    else:
        places = differing_places([(frame, frame.rows), (baseline, baseline.rows)], within=["source"])
        earlier = newest_first(baseline, baseline.rows)
        earlier_keys, own_keys = _keys(baseline, earlier, places), _keys(frame, ordered, places)
        previous = _verdicts_for(own_keys[listed], baseline, earlier, earlier_keys)

    series = _Succession(snapshot)
    is_elsewhere = baseline is not None and baseline.arrays is not frame.arrays
    verdicts = [str(verdict) for verdict in frame.values("verdict", rows)]
    changes = [
        _change(verdict, before, not is_elsewhere and run in series.superseded)
        for verdict, before, run in zip(verdicts, previous, frame.values(Field.RUN, rows), strict=True)
    ]
    checks = frame.only(rows).with_texts(_CHANGE, rows, changes, after="check")
    checks = checks.with_texts(_PREVIOUS, rows, previous).with_numbers(
        Field.ORDER, rows, np.array([*map(_urgency, verdicts, changes)])
    )
    # A check is one row to the cursor, whichever run its latest verdict is from.
    ids = frame.ids.copy()
    ids[rows] = keys[listed]
    checks = replace(checks, arrays={**checks.arrays, Field.ID: ids})
    with_checks = set(frame.values(Field.RUN, rows))
    latest = [run for run in series.latest if run.id in with_checks or run.coverage]
    gone = (
        _only_in(baseline, earlier, earlier_keys, own_keys) if baseline is not None and is_elsewhere else None
    )
    problems = [*dict.fromkeys((*snapshot.problems, *(base.problems if base else ())))]
    return Present(checks, series.unfinished, latest, gone, problems)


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
    keys = _keys(frame, ordered)
    keep = ~frame.filled(Field.SILENT, ordered) & ~np.isin(ordered, rows)
    earlier = defaultdict(list)
    columns = (
        keys[keep].tolist(),
        frame.values(Field.RUN, ordered[keep]),
        frame.values("verdict", ordered[keep]),
    )
    for key, run, verdict in zip(*columns, strict=True):
        earlier[key].append({"run": run, "verdict": verdict})
    return [[*earlier.get(key, ())] for key in keys[look_up(rows, ordered)].tolist()]


class _Succession:
    """Which runs are the latest of their kind in their place, and which a later one has made obsolete."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.unfinished: list[Run] = []
        self.latest: list[Run] = []
        self.superseded: set[str] = set()
        """Runs whose checks a later run, now ended, should have made again."""
        seen: set[int] = set()
        ended: set[int] = set()
        frame, formats = snapshot.runs, snapshot.formats
        rows = newest_first(frame, frame.rows)
        runs = frame.runs_of(rows)
        kinds = (
            [hash((run.format, *run.labels.items())) for run in runs],
            [
                hash((run.format, *map(run.labels.get, formats[run.format].retried_by or run.labels)))
                for run in runs
            ],
        )
        keys = (
            series_keys(frame, rows, with_role(Role.PLACE, frame), np.array(k, np.int64)).tolist()
            for k in kinds
        )
        for run, exact, series in zip(runs, *keys, strict=True):
            known = formats[run.format]
            if exact not in seen:
                self.latest.append(run)
            if known.repeats_its_checks and exact in ended:
                self.superseded.add(run.id)
            if run.status in _ENDED:
                ended |= {exact, series}
            elif series not in ended or run.status is Status.RUNNING:
                self.unfinished.append(run)
            seen.add(exact)


def _keys(frame: Frame, rows: Indices, places: Sequence[str] | None = None) -> Ids:
    """Equal for the rows of one check in one place, or in places that agree on these labels."""
    checks = frame.codes(Field.KEY, rows)
    return series_keys(frame, rows, with_role(Role.PLACE, frame) if places is None else places, checks)


def _verdicts_for(wanted: Ids, frame: Frame, newest: Indices, keys: Ids) -> list[str | None]:
    decided = frame.has_word("verdict", newest, DECIDED)
    verdicts = [*map(str, frame.values("verdict", newest[decided])), None]
    return [verdicts[at] for at in look_up(wanted, keys[decided]).tolist()]


def _only_in(baseline: Frame, newest: Indices, keys: Ids, others: Ids) -> Frame:
    distinct, first = np.unique(keys, return_index=True)
    rows = newest[first[~np.isin(distinct, others)]]
    return baseline.only(
        rows[baseline.has_word("verdict", rows, DECIDED) & ~baseline.filled(Field.SILENT, rows)]
    )


def _change(verdict: str, previous: str | None, is_superseded: bool) -> str | None:
    if verdict in BAD and previous == Verdict.PASSED:
        return Transition.NEWLY_FAILING.value
    if verdict == Verdict.PASSED and previous in BAD:
        return Transition.FIXED.value
    return Transition.VANISHED.value if is_superseded and verdict in DECIDED else None


def _urgency(verdict: str, change: str | None) -> int:
    return _MOST_URGENT_FIRST.index(change if change in _MOST_URGENT_FIRST else verdict)
