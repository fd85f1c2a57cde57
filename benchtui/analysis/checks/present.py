"""The present state of the checks: each one's latest verdict from each source, and how it came to be."""

import operator
import os
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import compress

import numpy as np

from benchtui.analysis.checks.past import BAD, DECIDED, STRIP, Past, same_cause
from benchtui.catalog.catalog import Snapshot
from benchtui.exit_status import ExitStatus
from benchtui.fields import STARTED, Field
from benchtui.formats.base import RepeatsRuns
from benchtui.frames.frame import Frame, Ids, Indices
from benchtui.frames.keys import key_hashes, look_up, newest_first
from benchtui.frames.series import differing_places, series_keys, with_role
from benchtui.model import Column, Kind, Label, Look, Problem, Role, Run, Status, Tier, Tone, Verdict, tag
from benchtui.query.query import Sort

FAILURES_FIRST = (Sort(Field.ORDER),)
_FEWEST_FOLDED = 3
_ENDED = (Status.FINISHED, Status.FAILED)


class Transition(StrEnum):
    NEWLY_FAILING = "newly failing"
    FAILS_DIFFERENTLY = "fails differently"
    FIXED = "fixed"
    NOW_SKIPPED = "now skipped"
    VANISHED = "vanished"


TRANSITION_TONES: dict[str, Tone] = {
    Transition.NEWLY_FAILING: Tone.BAD,
    Transition.FAILS_DIFFERENTLY: Tone.WARN,
    Transition.FIXED: Tone.GOOD,
    Transition.NOW_SKIPPED: Tone.WARN,
}
_CHANGE = Column(
    "change", "Change", Role.INFO, importance=Tier.LEADING, look=Look.TAG, wording=tag(TRANSITION_TONES)
)
_PREVIOUS = Column("previous", "Was", Role.INFO, importance=Tier.HIDDEN)
# No label has a dot in its name.
FLAKY = Column(
    "check.flaky",
    "Flaky",
    Role.INFO,
    importance=Tier.USEFUL,
    look=Look.TAG,
    exported=False,
    wording=tag({}, Tone.WARN),
)
SINCE = Column(
    "check.since",
    "Since",
    Role.INFO,
    Kind.TIME,
    importance=Tier.LOW,
    exported=False,
    aliases=("failing_since",),
)
_MOST_URGENT_FIRST = (
    Transition.NEWLY_FAILING,
    Transition.FAILS_DIFFERENTLY,
    Verdict.CRASHED,
    Verdict.FAILED,
    Transition.NOW_SKIPPED,
    Transition.FIXED,
    Verdict.PASSED,
    Verdict.UNCHECKED,
    Verdict.SKIPPED,
)


@dataclass(frozen=True, eq=False)
class Present:
    checks: Frame
    """Each check once, with what its past says of it."""
    unfinished: Sequence[Run]
    latest: Sequence[Run]
    """The last run of each series that has checks."""
    gone: Frame | None
    """The checks that only a baseline from elsewhere has."""
    problems: Sequence[Problem]
    """What could not be read."""
    withdrawn: Indices
    """The checks whose pass has withdrawn a failure in another folder."""
    failing_since: Mapping[int, str]
    """By row: the run in which it began to fail."""

    def new_failures(self, rows: Indices) -> Indices:
        """Those that passed before, and those of which nothing was known."""
        return rows[self.checks.has_word("verdict", rows, BAD) & ~self.checks.has_word("previous", rows, BAD)]

    def status(self, rows: Indices, *, partial: bool = False, only_new: bool = False) -> ExitStatus:
        failures = self.new_failures(rows) if only_new else rows[self.checks.has_word("verdict", rows, BAD)]
        has_judged = bool(self.checks.has_word("verdict", rows, DECIDED).any())
        is_bad = bool(len(failures) or self.unfinished)
        return ExitStatus.of(is_bad=is_bad, has_judged=has_judged, gaps=self.problems, partial=partial)


def present_state(snapshot: Snapshot, base: Snapshot | None = None, *, all_runs: bool = False) -> Present:
    """Changes are against the checks of `base` or, without it, each check's last known verdict in its place."""
    frame, earlier = snapshot.checks, (base or snapshot).checks
    ordered = newest_first(frame, frame.rows)
    past = Past(frame, ordered, _keys(frame, ordered))
    standing = past.standing(all_runs=all_runs)
    succession = _Succession(snapshot)
    is_outdated = frame.has_word(Field.RUN, standing, () if all_runs else succession.outdated)
    listed = ~frame.filled(Field.SILENT, standing) & ~(is_outdated & (standing == past.latest))
    rows, gone = standing[listed], None
    if base is None:
        before = past.first(past.is_decided & past.older_than(standing))[listed]
    else:
        before, gone = _against(frame, ordered, rows, earlier)
    superseded = succession.superseded if gone is None else ()
    is_superseded = frame.has_word(Field.RUN, rows, superseded) & (standing == past.latest)[listed]
    verdicts, previous = frame.values("verdict", rows), _values_or_none(earlier, "verdict", before)
    changes = [*map(_transition, verdicts, previous, is_superseded.tolist())]
    for at in np.flatnonzero(frame.has_word("verdict", rows, BAD)).tolist():
        if previous[at] in BAD and not same_cause(
            frame.text("message", rows[at]), earlier.text("message", before[at])
        ):
            changes[at] = changes[at] or Transition.FAILS_DIFFERENTLY
    since = past.failing_since()[listed]
    failing, began = rows[since >= 0], since[since >= 0]
    flaky, is_ongoing = rows[past.flaky()[listed]], failing != began
    checks = (
        frame.only(rows)
        .with_texts(STRIP, rows, [*compress(past.strips(), listed)], after="check")
        .with_texts(FLAKY, flaky, ["flaky"] * len(flaky), after="check")
        .with_texts(_CHANGE, rows, [change.value if change else None for change in changes], after="check")
        .with_texts(_PREVIOUS, rows, previous)
        .with_column(SINCE, failing[is_ongoing], frame.numbers(STARTED, began[is_ongoing]), after="past")
        .with_numbers(Field.ORDER, rows, np.array([*map(_urgency, verdicts, changes)]))
    )
    # A check is one row to the cursor, whichever run its latest verdict is from.
    ids = frame.ids.copy()
    ids[rows] = past.keys[listed]
    causes = _shared_causes(checks, rows, ids)
    table = replace(checks.table, merge_keys=(Field.CAUSE,) if (causes != ids).any() else ())
    checks = replace(checks, table=table, arrays={**checks.arrays, Field.ID: ids, Field.CAUSE: causes})
    with_checks = set(frame.values(Field.RUN, rows))
    return Present(
        checks,
        succession.unfinished,
        [run for run in succession.latest if run.id in with_checks or run.coverage],
        gone,
        [*dict.fromkeys((*snapshot.problems, *(base.problems if base else ())))],
        _withdrawn(past, standing),
        dict(zip(failing.tolist(), map(str, frame.values(Field.RUN, began)), strict=True)),
    )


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
    runs, verdicts = frame.values(Field.RUN, ordered[keep]), frame.values("verdict", ordered[keep])
    for key, run, verdict in zip(keys[keep].tolist(), runs, verdicts, strict=True):
        earlier[key].append({"run": run, "verdict": verdict})
    return [[*earlier.get(key, ())] for key in keys[look_up(rows, ordered)].tolist()]


class _Succession:
    """Which runs are the latest of their kind in their place, and which a later one has made obsolete."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.unfinished: list[Run] = []
        self.latest: list[Run] = []
        self.superseded: set[str] = set()
        """Runs whose checks a later run, now ended, should have made again."""
        self.outdated: set[str] = set()
        """Runs that a later one has repeated, where one of the two does not name all its checks."""
        repeats: dict[tuple[object, ...], bool] = {}
        seen: set[int] = set()
        ended: set[int] = set()
        frame, formats = snapshot.runs, snapshot.formats
        repeating = {name: known for name, known in formats.items() if isinstance(known, RepeatsRuns)}
        rows = newest_first(frame, frame.rows)
        runs = frame.runs_of(rows)
        kinds = (
            [hash((run.format, *run.labels.items())) for run in runs],
            [
                hash((run.format, *map(run.labels.get, formats[run.format].retried_by or run.labels)))
                for run in runs
            ],
            [hash(run.format) for run in runs],
        )
        keys = (
            series_keys(frame, rows, with_role(Role.PLACE, frame), np.array(k, np.int64)).tolist()
            for k in kinds
        )
        for run, exact, series, place in zip(runs, *keys, strict=True):
            known = formats[run.format]
            wanted = repeating[run.format].repeated_by(run) if run.format in repeating else ()
            later = [repeats[key] for labels in wanted if (key := (place, *labels.items())) in repeats]
            if later and (run.has_unnamed_checks or any(later)):
                self.outdated.add(run.id)
            if exact not in seen:
                self.latest.append(run)
            if known.repeats_its_checks and exact in ended:
                self.superseded.add(run.id)
            if run.status in _ENDED:
                ended |= {exact, series}
                key = (place, *run.labels.items())
                repeats[key] = repeats.get(key, False) or run.has_unnamed_checks
            elif (series not in ended and not later) or run.status is Status.RUNNING:
                self.unfinished.append(run)
            seen.add(exact)


def _keys(frame: Frame, rows: Indices, places: Sequence[str] | None = None) -> Ids:
    """Equal for the rows of one check in one place, or in places that agree on these labels."""
    checks = frame.codes(Field.KEY, rows)
    return series_keys(frame, rows, with_role(Role.PLACE, frame) if places is None else places, checks)


def _against(frame: Frame, ordered: Indices, rows: Indices, baseline: Frame) -> tuple[Indices, Frame | None]:
    """Each row's last decided verdict in the baseline, or -1; and what only a baseline from elsewhere has."""
    places = differing_places([(frame, frame.rows), (baseline, baseline.rows)], within=["source"])
    newest, keys = newest_first(baseline, baseline.rows), _keys(frame, ordered, places)
    past = Past(baseline, newest, _keys(baseline, newest, places))
    decided = past.first(past.is_decided)
    before = np.append(decided, -1)[look_up(keys[look_up(rows, ordered)], past.keys)]
    if baseline.arrays is frame.arrays and np.isin(baseline.rows, frame.rows).any():
        return before, None
    missing = newest[np.isin(newest, past.latest[~np.isin(past.keys, keys)])]
    return before, baseline.only(
        missing[baseline.has_word("verdict", missing, DECIDED) & ~baseline.filled(Field.SILENT, missing)]
    )


def _shared_causes(checks: Frame, rows: Indices, ids: Ids) -> Ids:
    """Each row's id, but one number for the failures that have the same message, if they are several."""
    failures = rows[checks.has_word("verdict", rows, BAD) & checks.filled("message", rows)]
    keys = key_hashes(checks, failures, ("format", "message", "change"))
    _, members, counts = np.unique(keys, return_inverse=True, return_counts=True)
    causes, is_shared = ids.copy(), counts[members] >= _FEWEST_FOLDED
    causes[failures[is_shared]] = keys[is_shared]
    return causes


def _withdrawn(past: Past, standing: Indices) -> Indices:
    frame = past.frame
    failures = past.first(past.is_bad)
    hidden = (
        (failures >= 0) & ~frame.has_word("verdict", standing, BAD) & ~frame.filled(Field.SILENT, standing)
    )

    def folders(rows: Indices) -> list[str]:
        runs = (frame.runs[str(run)] for run in frame.values(Field.RUN, rows))
        # Such a run may be a folder itself, and then holds the files of its checks.
        paths = zip(runs, frame.values("path", rows), strict=True)
        return [
            run.path if str(path).startswith(run.path + os.sep) else os.path.dirname(run.path)
            for run, path in paths
        ]

    differ = [*map(operator.ne, folders(standing[hidden]), folders(failures[hidden]))]
    return standing[hidden][np.array(differ, np.bool_)]


def _values_or_none(frame: Frame, name: str, rows: Indices) -> list[Label]:
    found = iter(frame.values(name, rows[rows >= 0]))
    return [next(found) if row >= 0 else None for row in rows.tolist()]


def _transition(verdict: Label, previous: Label, is_superseded: bool) -> Transition | None:
    if verdict in BAD and previous == Verdict.PASSED:
        return Transition.NEWLY_FAILING
    if verdict == Verdict.PASSED and previous in BAD:
        return Transition.FIXED
    if verdict == Verdict.SKIPPED and previous:
        return Transition.NOW_SKIPPED
    return Transition.VANISHED if is_superseded and verdict in DECIDED else None


def _urgency(verdict: Label, change: Label) -> int:
    return _MOST_URGENT_FIRST.index(change if change in _MOST_URGENT_FIRST else verdict)
