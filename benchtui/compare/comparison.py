"""The whole answer to "what changed between these two?", as data, as a table and in words."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import geometric_mean

from benchtui.catalog.frame import Frame
from benchtui.catalog.store import Store
from benchtui.checks.present import present_state
from benchtui.compare.breakdowns import breakdown_changes
from benchtui.compare.sides import (
    Change,
    Selection,
    changes_of,
    environment_differences,
    pair_tables,
    warnings_of,
)
from benchtui.compare.verdicts import Outcome, Why, percent, reason
from benchtui.formats.base import Format
from benchtui.model import Better, Column, Kind, Role, Status, Table
from benchtui.tables import units
from benchtui.tables.cells import Cell, value_text
from benchtui.tables.matching import has_word
from benchtui.text import plural, printable

_JUDGED = (Outcome.WORSE, Outcome.UNSURE, Outcome.BETTER, Outcome.NOISE, Outcome.SAME)
_TONES = {Outcome.WORSE: "bad", Outcome.BETTER: "good", Outcome.UNSURE: "warn"}
_COLUMNS = (
    Column("verdict", "Verdict", Role.INFO, importance=98),
    Column("what", "What", Role.IDENTITY, importance=100),
    Column("metric", "Metric", Role.IDENTITY, importance=96),
    Column("base", "Base", Role.INFO, importance=70, right_aligned=True),
    Column("new", "New", Role.INFO, importance=72, right_aligned=True),
    Column("change", "Change", Role.INFO, importance=95, right_aligned=True),
    Column("p", "p", Role.INFO, Kind.NUMBER, importance=40),
    Column("ratio", "Ratio", Role.INFO, Kind.NUMBER, importance=0),
    Column("table", "Table", Role.INFO, importance=0),
    Column("note", "Why", Role.INFO, importance=0),
    Column("order", "#", Role.INFO, Kind.NUMBER, importance=0, exact=True),
)


@dataclass(frozen=True, eq=False)
class Comparison:
    changes: Sequence[Change]
    """Worst first, and the parts of a run after the wholes."""
    environment: Mapping[str, tuple[str, str]]
    newly_failing: Sequence[str]
    warnings: Sequence[str]
    label_columns: Sequence[Column]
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

    def geometric_means(self) -> list[tuple[str, Column, float, int]]:
        """For each table and metric: the mean of new over base, and of how many rows."""
        ratios = defaultdict(list)
        for change in self.changes:
            if not change.is_part and 0 < change.judgement.ratio < math.inf:
                ratios[change.table, change.column].append(change.judgement.ratio)
        means = [(*key, geometric_mean(found), len(found)) for key, found in ratios.items()]
        return sorted(means, key=lambda mean: -mean[1].importance)

    def totals_line(self) -> list[Cell]:
        counts = [(Outcome[name.upper()], count) for name, count in self.totals.items() if count]
        cells = [Cell(f"{count:,} {outcome!s}", _TONES.get(outcome, "")) for outcome, count in counts]
        return [Cell(f"{plural(len(self.newly_failing), 'check')} newly failing", "bad")] * bool(
            self.newly_failing
        ) + cells

    def means_line(self) -> str:
        means = self.geometric_means()
        moved = [mean for mean in means if not math.isclose(mean[2], 1)]
        said = [
            f"{column.title} {percent(1, mean)} ({'higher' if column.better is Better.HIGHER else 'lower'} is better)"
            if position == 0
            else f"{column.title} {percent(1, mean)}"
            for position, (_, column, mean, _) in enumerate([*(moved or means)][:4])
        ]
        return printable("Geometric mean: " + ", ".join(said)) if said else ""

    def environment_lines(self) -> list[str]:
        return [
            printable(f"{name}: {old or 'none'} → {new or 'none'}")
            for name, (old, new) in self.environment.items()
        ]

    def frame(self) -> Frame:
        """A change's row is its place in the list. Labels that all rows share are left out of `what`."""
        wholes = [change.labels for change in self.changes if not change.is_part]
        columns = {column.name: column for column in self.label_columns}
        telling = {
            n
            for n, c in columns.items()
            if c.importance == 100 or len({found.get(n) for found in wholes}) > 1
        }
        rows = []
        for order, change in enumerate(self.changes, 1):
            found, column = change.judgement, change.column
            shown = {n: v for n, v in change.labels.items() if n in telling or change.is_part}
            words = [
                str(v) if isinstance(v, str) else f"{columns[n].title.lower() if n in columns else n} {v:g}"
                for n, v in shown.items()
            ]
            rows.append(
                {
                    **{name: value for name, value in change.labels.items() if name in columns},
                    "_id": hash((change.table, column.name, *change.labels.items())),
                    "order": order,
                    "verdict": str(found.outcome),
                    "what": ("· " * change.is_part) + (" ".join(words) or change.table),
                    "metric": f"{column.title} {units.shown_unit(column)}".rstrip(),
                    **{
                        side: value_text(column, value)
                        for side, value in (("base", found.base), ("new", found.new))
                        if value == value
                    },
                    "change": "now fails" if found.why is Why.FAILS else percent(found.base, found.new),
                    "change.rank": max(min(change.gain, 1e300), -1e300)
                    if change.gain == change.gain
                    else None,
                    "p": found.p,
                    "ratio": found.ratio,
                    "table": change.table,
                    "note": reason(found),
                }
            )
        return Store.frame_of(
            Table("changes", (*_COLUMNS, *(replace(column, importance=0) for column in self.label_columns))),
            rows,
        )


def compare(
    base: Selection, new: Selection, formats: Sequence[Format], threshold: float | None = None
) -> Comparison:
    tables = pair_tables(base, new)
    changes = changes_of(tables, threshold)
    if len(base.runs) == len(new.runs) == 1 and any(
        change.judgement.outcome in _JUDGED for change in changes
    ):
        changes += breakdown_changes(base.runs[0], new.runs[0], threshold)
    changes.sort(key=_worst_first)
    taken = {column.name for column in _COLUMNS}
    frames = [side.frame for table in tables for side in (table.comparisons.base, table.comparisons.new)]
    labels = {
        n: c for f in frames for n, c in f.columns.items() if c.role is Role.IDENTITY and n not in taken
    }
    warnings = [*dict.fromkeys(warnings_of(tables))]
    unfinished = (run for run in new.runs if run.status in (Status.RUNNING, Status.INCOMPLETE))
    warnings += [f"{run.name} is {run.status}." for run in unfinished]
    failing, in_common = _newly_failing(base, new, formats)
    hidden = [*labels.values()]
    return Comparison(
        changes,
        environment_differences(base, new, tables),
        failing,
        [*map(printable, warnings)],
        hidden,
        in_common,
    )


def _worst_first(change: Change) -> tuple[bool, str, Outcome, float]:
    found = change.judgement
    if change.is_part:
        moved = found.new - found.base
        # Operators before layers, each by how much of the whole it moved.
        return (
            True,
            "" if len(change.labels) == 1 else change.table,
            Outcome.WORSE,
            -abs(moved) if moved == moved else 0,
        )
    gain = change.gain if change.gain == change.gain else 0
    return False, "", found.outcome, -gain if found.outcome is Outcome.BETTER else gain


def _newly_failing(base: Selection, new: Selection, formats: Sequence[Format]) -> tuple[list[str], bool]:
    snapshot = replace(new.snapshot, checks=new.of(new.snapshot.checks))
    checks = present_state(snapshot, formats, base.of(base.snapshot.checks)).checks
    previous = has_word(checks, "previous", checks.rows, ("passed",))
    rows = checks.rows[previous & has_word(checks, "verdict", checks.rows, ("failed", "crashed"))]
    texts = [[checks.text(name, row) for name in ("what", "check", "message")] for row in rows.tolist()]
    in_common = checks.filled("previous", checks.rows) & has_word(
        checks, "verdict", checks.rows, ("passed", "failed", "crashed")
    )
    return [
        printable(f"{what}: {check}" + f" ({message})" * bool(message)) for what, check, message in texts
    ], bool(in_common.any())
