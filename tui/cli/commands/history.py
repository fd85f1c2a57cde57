"""`benchtui history`: what changed, since when, and with which version."""

from argparse import Namespace
from dataclasses import replace
from typing import Any

from benchtui.analysis.compare.environment import word_versions
from benchtui.analysis.history.events import History, finding_records
from benchtui.query.settings import ViewSettings
from benchtui.render import export
from benchtui.render.history import events_frame, findings_frame, narrowed
from benchtui.render.history_words import history_extent
from benchtui.text import unused_names
from tui.cli.commands.printing import read, show, summed_up, tell_problems
from tui.cli.request import check_settings, chosen_tables, formats_from, roots_from, settings_from

_CSV_FIELDS = ("metric", "run", "started", "before", "after", "ratio", "verdict")


def run(arguments: Namespace) -> int:
    settings, kind = settings_from(arguments), arguments.format
    snapshot, _ = read(roots_from(arguments), formats_from(arguments, checks=False))
    check_settings(ViewSettings(table=settings.table), snapshot)
    chosen = chosen_tables(settings, snapshot)
    history = History(
        {name: frame for name, frame in snapshot.results.items() if any(frame is own for own in chosen)}
    )
    if arguments.view:  # Its order and columns are those of another table.
        settings = ViewSettings(filter=settings.filter)
    settings.check([findings_frame([]), events_frame([]), *chosen])
    events = narrowed(history.events, settings)
    tell_problems(snapshot.problems)
    if kind == "json":
        return show(export.as_json({"findings": finding_records(events)}, snapshot.problems), kind)
    if kind == "csv":
        return show(_csv(finding_records(events)), kind)
    view = replace(settings, filter="").view(events_frame(events))
    return show(summed_up([history_extent(history, len(events))], [("", view)], kind), kind)


def _csv(records: list[dict[str, Any]]) -> str:
    first = ("kind", "event", "table")
    labels = unused_names(
        (name for record in records for name in record["labels"]), (*first, *_CSV_FIELDS, "changed")
    )
    rows = (
        [
            *map(record.get, first),
            *map(record["labels"].get, labels),
            *map(record.get, _CSV_FIELDS),
            word_versions(record["changed"]),
        ]
        for record in records
    )
    return export.csv_text([[*first, *labels.values(), *_CSV_FIELDS, "changed"], *rows], line_end="\n")
