"""Events and their findings as tables."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from benchtui.analysis.compare.environment import word_versions
from benchtui.analysis.curves import series_title
from benchtui.analysis.history.events import Event, telling_labels
from benchtui.analysis.history.findings import Finding
from benchtui.fields import Aspect, Field
from benchtui.frames.frame import Frame
from benchtui.frames.series import labels_of
from benchtui.frames.store import Row, Store
from benchtui.marks import MARKS
from benchtui.model import Column, Kind, Label, Look, Phrase, Role, Table, Tier
from benchtui.query.filter_syntax import parse_filter
from benchtui.query.matching import matching_rows
from benchtui.query.settings import ViewSettings
from benchtui.render.cells import heading, value_text
from benchtui.render.reasons import percent
from benchtui.render.shortening import without_shared_start
from benchtui.text import unused_names

_SINCE = Column("started", "Since", Role.INFO, Kind.TIME, importance=Tier.ALWAYS)
_VERDICT = Column("verdict", "Verdict", Role.INFO, importance=30, look=Look.STATE, flags_faults=True)


def _word_kind(stored: tuple[str, str]) -> Phrase:
    kind, (mark, tone) = stored[0], MARKS[stored[1]]
    return Phrase(f"{mark} {kind}", tone)


_KIND = Column("kind", "Kind", Role.INFO, importance=96, look=Look.TAG, wording=_word_kind)
_VERSIONS = Column(
    "message", "Versions that changed", Role.INFO, importance=56, look=Look.PROSE, aliases=("changed",)
)
_TABLE = Column("table", "Table", Role.INFO, importance=Tier.HIDDEN)
_EVENTS = Table(
    "events",
    (
        _SINCE,
        _KIND,
        Column("place", "Where", Role.INFO, importance=Tier.PROTECTED, look=Look.WHOLE_NAME),
        Column("what", "What", Role.INFO, importance=Tier.ALWAYS, look=Look.PROSE),
        _VERSIONS,
        _VERDICT,
        _TABLE,
    ),
    named_by="what",
    order=(Field.ORDER,),
)
_FINDINGS = (
    _KIND,
    Column("what", "What", Role.IDENTITY, importance=Tier.ALWAYS),
    Column("metric", "Metric", Role.IDENTITY, importance=96),
    Column("before", "Before", Role.INFO, importance=70, right_aligned=True),
    Column("after", "After", Role.INFO, importance=72, right_aligned=True),
    Column("change", "Change", Role.INFO, importance=95, right_aligned=True),
    replace(_SINCE, importance=50),
    _VERDICT,
    replace(_VERSIONS, importance=40),
    Column("metric_name", "Name", Role.INFO, importance=Tier.ON_REQUEST),
    _TABLE,
)


def events_frame(events: Sequence[Event]) -> Frame:
    """An event's row is its place in the list."""
    places = without_shared_start([event.place for event in events])
    rows = [
        {
            **_shared(event, event.findings[0], event.versions),
            Field.ID: event.id,
            Field.ORDER: order,
            "place": place,
            "what": event.summary,
        }
        for order, (event, place) in enumerate(zip(events, places, strict=True))
    ]
    return Store.frame_of(_EVENTS, rows)


def findings_frame(events: Sequence[Event]) -> Frame:
    """The findings of one event after another. Their labels are columns too, for filters."""
    columns = {
        name: event.history.frame.columns[name] for event in events for name in event.history.series.labels
    }
    free = unused_names(columns, [column.name for column in _FINDINGS])
    rows: list[Row] = []
    for event in events:
        frame, series = event.history.frame, event.history.series
        for finding, row, labels in zip(
            event.findings, event.rows.tolist(), labels_of(frame, event.rows, series.labels), strict=True
        ):
            metric = finding.metric
            rows.append(
                {
                    **{free[name]: value for name, value in labels.items()},
                    **_shared(event, finding, event.changed(finding)),
                    Field.ID: hash((int(frame.ids[row]), metric.name, finding.kind)),
                    Field.ORDER: len(rows),
                    "what": series_title(frame, row, telling_labels(series)),
                    "metric": heading(metric) + ", best" * finding.of_best,
                    "metric_name": metric.name,
                    "before": value_text(metric, finding.before),
                    "after": value_text(metric, finding.after),
                    "change": percent(finding.before, finding.after),
                    Aspect.RANK.of("change"): finding.ratio,
                }
            )
    labelled = (replace(column, name=free[name], importance=Tier.HIDDEN) for name, column in columns.items())
    return Store.frame_of(
        Table("findings", (*_FINDINGS, *labelled), named_by="what", order=(Field.ORDER,)), rows
    )


def narrowed(events: Sequence[Event], settings: ViewSettings) -> list[Event]:
    """The events with only those findings that the filter keeps."""
    if not settings.filter:
        return [*events]
    frame = findings_frame(events)
    keep = iter(np.isin(frame.rows, matching_rows(frame, parse_filter(settings.filter))).tolist())
    kept = (
        replace(event, findings=[finding for finding in event.findings if next(keep)]) for event in events
    )
    return [event for event in kept if event.findings]


def _shared(event: Event, finding: Finding, versions: Mapping[str, tuple[Label, Label]]) -> Row:
    return {
        "started": event.started,
        "verdict": str(finding.verdict),
        "kind": (finding.kind.value, str(finding.verdict)),
        "message": word_versions(versions),
        "table": event.table,
    }
