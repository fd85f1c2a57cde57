"""What changed and when: findings, grouped into events."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from benchtui.analysis.compare.environment import changed_versions
from benchtui.analysis.history.findings import Finding, FindingKind, TableHistory
from benchtui.analysis.statistics.verdicts import judged_metrics
from benchtui.frames.frame import Frame, Indices
from benchtui.frames.keys import varies
from benchtui.frames.series import Series, differing_places, times
from benchtui.model import Label, Role
from benchtui.text import joined


@dataclass(eq=False)
class Event:
    """The findings of sibling series at one moment that point the same way."""

    table: str
    history: TableHistory
    findings: list[Finding]
    """Those of the main metric first, and the largest first."""

    @cached_property
    def rows(self) -> Indices:
        return self.history.series.heads[[finding.point for finding in self.findings]]

    @cached_property
    def started(self) -> float:
        return float(times(self.history.frame, self.rows).min())

    @cached_property
    def id(self) -> int:
        """Stays the same while more of the night's series join it."""
        frame, first = self.history.frame, self.findings[0]
        place = int(self.history.places(np.array([first.point]))[0])
        return hash((frame.table.name, place, self.started, first.kind, first.verdict))

    @property
    def place(self) -> str:
        """The labels that tell its place from the table's others."""
        frame = self.history.frame
        names = frame.remembered("places", lambda: differing_places([(frame, frame.rows)]))
        return joined(" ", *(frame.value(name, self.rows[0]) for name in names))

    def changed(self, finding: Finding) -> dict[str, tuple[Label, Label]]:
        series = self.history.series
        if finding.kind is FindingKind.DRIFT:
            return changed_versions(series.frame, *series.heads[[finding.first, finding.last]])
        return changed_versions(series.frame, *series.heads[[finding.point + 1, finding.point]])

    @property
    def versions(self) -> dict[str, tuple[Label, Label]]:
        """What changed for most of its series."""
        counts = Counter(tuple(self.changed(finding).items()) for finding in self.findings[:5])
        return dict(counts.most_common(1)[0][0])


class History:
    def __init__(self, frames: Mapping[str, Frame], earlier: "History | None" = None) -> None:
        known = earlier.tables if earlier else {}
        self.tables: dict[str, TableHistory] = {
            name: known[name]
            if name in known and known[name].frame is frame
            else TableHistory(frame, known.get(name))
            for name, frame in frames.items()
            if len(frame)
        }
        events = [event for name, table in self.tables.items() for event in _events(name, table)]
        self.events = sorted(events, key=lambda event: (-event.started, event.findings[0].verdict))


def telling_labels(series: Series) -> list[str]:
    """The identity labels that tell a table's series apart."""
    frame, names = series.frame, series.labels_with(Role.IDENTITY)
    return frame.remembered(
        "telling",
        lambda: [name for name in names if name == frame.table.named_by or varies(frame, series.heads, name)],
    )


def _events(name: str, table: TableHistory) -> list[Event]:
    groups = defaultdict(list)
    for moment, finding in zip(table.moments(table.findings), table.findings, strict=True):
        groups[moment, finding.kind, finding.verdict].append(finding)
    order = {metric.name: at for at, metric in enumerate(judged_metrics(table.frame))}
    return [
        Event(name, table, sorted(own, key=lambda f: (order[f.metric.name], -abs(f.ratio - 1))))
        for own in groups.values()
    ]
