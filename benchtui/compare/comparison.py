"""The whole answer to what changed between two sides."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from statistics import geometric_mean
from typing import NamedTuple

from benchtui.catalog.frame import Frame
from benchtui.checks.present import DECIDED, Transition, present_state
from benchtui.compare.breakdowns import breakdown_changes
from benchtui.compare.environment import changed_outputs, environment_differences
from benchtui.compare.sides import (
    MetricChange,
    Selection,
    changes_of,
    pair_tables,
)
from benchtui.compare.verdicts import ChangeVerdict
from benchtui.exit_status import ExitStatus
from benchtui.model import Column, Problem, Role, Status
from benchtui.text import printable

_JUDGED = (
    ChangeVerdict.WORSE,
    ChangeVerdict.UNSURE,
    ChangeVerdict.BETTER,
    ChangeVerdict.NOISE,
    ChangeVerdict.SAME,
)
_UNFINISHED = (Status.RUNNING, Status.INCOMPLETE)


class GeometricMean(NamedTuple):
    table: str
    column: Column
    ratio: float
    """Of new over base."""
    rows: int


@dataclass(frozen=True, eq=False)
class Comparison:
    changes: Sequence[MetricChange]
    """Worst first, and the parts of a run after the wholes."""
    environment: Mapping[str, tuple[str, str]]
    newly_failing: Sequence[str]
    warnings: Sequence[str]
    label_columns: Mapping[str, Column]
    named_by: Collection[str]
    checks_in_common: bool
    problems: Sequence[Problem]
    """What could not be looked at."""

    @property
    def totals(self) -> dict[str, int]:
        counts = Counter(change.judgement.verdict for change in self.changes if not change.is_part)
        return {
            str(verdict): counts[verdict] for verdict in ChangeVerdict if verdict is not ChangeVerdict.ABSENT
        }

    @property
    def status(self) -> ExitStatus:
        is_worse = any(change.judgement.verdict is ChangeVerdict.WORSE for change in self.changes)
        return ExitStatus.of(
            is_bad=is_worse or bool(self.newly_failing), is_whole=self.has_judged and not self.problems
        )

    @property
    def has_judged(self) -> bool:
        return self.checks_in_common or any(change.judgement.verdict in _JUDGED for change in self.changes)

    def geometric_means(self) -> list[GeometricMean]:
        """For each table and metric, the most important first."""
        ratios = defaultdict(list)
        for change in self.changes:
            if not change.is_part and 0 < change.judgement.ratio < math.inf:
                ratios[change.table, change.column].append(change.judgement.ratio)
        means = [GeometricMean(*key, geometric_mean(found), len(found)) for key, found in ratios.items()]
        return sorted(means, key=lambda mean: -mean.column.importance)


def compare(base: Selection, new: Selection, threshold: float | None = None) -> Comparison:
    tables = pair_tables(base, new)
    changes = changes_of(tables, threshold)
    if len(base.runs) == len(new.runs) == 1 and any(c.judgement.verdict in _JUDGED for c in changes):
        changes += breakdown_changes(base.runs[0], new.runs[0], threshold)
    columns = (
        column for table in tables for frame in (table.base, table.new) for column in frame.columns.values()
    )
    warnings = [*dict.fromkeys(text for table in tables for text in changed_outputs(table))]
    warnings += [f"{run.name} is {run.status}." for run in new.runs if run.status in _UNFINISHED]
    present = present_state(new.narrowed(), base.narrowed())
    checks = present.checks
    return Comparison(
        changes=sorted(changes, key=_worst_first),
        environment=environment_differences(base, new, tables),
        newly_failing=[
            _failure_text(checks, row) for row in checks.where("change", (Transition.NEWLY_FAILING,))
        ],
        warnings=[*map(printable, warnings)],
        label_columns={
            column.name: column for column in columns if column.role in (Role.IDENTITY, Role.PLACE)
        },
        problems=present.problems,
        named_by={table.new.table.named_by for table in tables},
        checks_in_common=bool(checks.filled("previous", checks.where("verdict", DECIDED)).any()),
    )


def _worst_first(change: MetricChange) -> tuple[bool, str, ChangeVerdict, float]:
    found = change.judgement
    if change.is_part:
        # Operators before layers, each by how much of the whole it moved.
        moved = abs(found.new - found.base)
        kind = "" if len(change.labels) == 1 else change.table
        return True, kind, ChangeVerdict.WORSE, 0 if math.isnan(moved) else -moved
    gain = 0 if math.isnan(change.gain) else change.gain
    return False, "", found.verdict, -gain if found.verdict is ChangeVerdict.BETTER else gain


def _failure_text(checks: Frame, row: int) -> str:
    what, check, message = (checks.text(name, row) for name in ("what", "check", "message"))
    return printable(f"{what}: {check} ({message})" if message else f"{what}: {check}")
