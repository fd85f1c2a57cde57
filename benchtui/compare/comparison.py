"""The whole answer to what changed between two sides."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import geometric_mean
from typing import NamedTuple

from benchtui.catalog.frame import Frame
from benchtui.checks.present import DECIDED, Transition, present_state
from benchtui.compare.breakdowns import breakdown_changes
from benchtui.compare.environment import changed_outputs, environment_differences
from benchtui.compare.sides import (
    Change,
    Selection,
    changes_of,
    pair_tables,
)
from benchtui.compare.verdicts import Outcome
from benchtui.formats.base import Format
from benchtui.model import Column, Role, Status
from benchtui.text import printable

_JUDGED = (Outcome.WORSE, Outcome.UNSURE, Outcome.BETTER, Outcome.NOISE, Outcome.SAME)
_UNFINISHED = (Status.RUNNING, Status.INCOMPLETE)


class GeometricMean(NamedTuple):
    table: str
    column: Column
    ratio: float
    """Of new over base."""
    rows: int


@dataclass(frozen=True, eq=False)
class Comparison:
    changes: Sequence[Change]
    """Worst first, and the parts of a run after the wholes."""
    environment: Mapping[str, tuple[str, str]]
    newly_failing: Sequence[str]
    warnings: Sequence[str]
    label_columns: Mapping[str, Column]
    checks_in_common: bool

    @property
    def totals(self) -> dict[str, int]:
        counts = Counter(change.judgement.outcome for change in self.changes if not change.is_part)
        return {str(outcome): counts[outcome] for outcome in Outcome if outcome is not Outcome.ABSENT}

    @property
    def is_bad(self) -> bool:
        return bool(self.newly_failing) or any(c.judgement.outcome is Outcome.WORSE for c in self.changes)

    @property
    def has_judged(self) -> bool:
        return self.checks_in_common or any(change.judgement.outcome in _JUDGED for change in self.changes)

    def geometric_means(self) -> list[GeometricMean]:
        """For each table and metric, the most important first."""
        ratios = defaultdict(list)
        for change in self.changes:
            if not change.is_part and 0 < change.judgement.ratio < math.inf:
                ratios[change.table, change.column].append(change.judgement.ratio)
        means = [GeometricMean(*key, geometric_mean(found), len(found)) for key, found in ratios.items()]
        return sorted(means, key=lambda mean: -mean.column.importance)


def compare(
    base: Selection, new: Selection, formats: Sequence[Format], threshold: float | None = None
) -> Comparison:
    tables = pair_tables(base, new)
    changes = changes_of(tables, threshold)
    if len(base.runs) == len(new.runs) == 1 and any(c.judgement.outcome in _JUDGED for c in changes):
        changes += breakdown_changes(base.runs[0], new.runs[0], threshold)
    columns = (
        column for table in tables for frame in (table.base, table.new) for column in frame.columns.values()
    )
    warnings = [*dict.fromkeys(text for table in tables for text in changed_outputs(table))]
    warnings += [f"{run.name} is {run.status}." for run in new.runs if run.status in _UNFINISHED]
    snapshot = replace(new.snapshot, checks=new.of(new.snapshot.checks))
    checks = present_state(snapshot, formats, base.of(base.snapshot.checks)).checks
    return Comparison(
        changes=sorted(changes, key=_worst_first),
        environment=environment_differences(base, new, tables),
        newly_failing=[
            _failure_text(checks, row) for row in checks.where("change", (Transition.NEWLY_FAILING,))
        ],
        warnings=[*map(printable, warnings)],
        label_columns={column.name: column for column in columns if column.role is Role.IDENTITY},
        checks_in_common=bool(checks.filled("previous", checks.where("verdict", DECIDED)).any()),
    )


def _worst_first(change: Change) -> tuple[bool, str, Outcome, float]:
    found = change.judgement
    if change.is_part:
        # Operators before layers, each by how much of the whole it moved.
        moved = abs(found.new - found.base)
        kind = "" if len(change.labels) == 1 else change.table
        return True, kind, Outcome.WORSE, 0 if math.isnan(moved) else -moved
    gain = 0 if math.isnan(change.gain) else change.gain
    return False, "", found.outcome, -gain if found.outcome is Outcome.BETTER else gain


def _failure_text(checks: Frame, row: int) -> str:
    what, check, message = (checks.text(name, row) for name in ("what", "check", "message"))
    return printable(f"{what}: {check} ({message})" if message else f"{what}: {check}")
