"""`benchtui compare`: what got better or worse between two runs, folders or machines."""

import math
from argparse import Namespace
from collections.abc import Sequence

from benchtui.compare.comparison import Comparison, compare
from benchtui.compare.comparison_table import comparison_frame
from benchtui.compare.reasons import reason
from benchtui.compare.sides import Change, Selection
from benchtui.compare.verdicts import Why
from benchtui.model import Problem
from benchtui.tables import export
from benchtui.tables.printing import as_text
from benchtui.tables.view import View, build_view
from benchtui.text import joined
from benchtui.watch.roots import Root
from tui.commands.printing import read, show, tell, tell_problems
from tui.errors import UsageError
from tui.request import ViewRequest, formats_from
from tui.wording.comparison import as_pull_request, summary_lines


def run(arguments: Namespace) -> int:
    request, formats = ViewRequest.from_arguments(arguments), formats_from(arguments)
    snapshots = [read([Root.parse(path)], formats)[0] for path in (arguments.base, arguments.new)]
    base, new = (Selection(snapshot, [*snapshot.runs_by_id.values()]) for snapshot in snapshots)
    found = compare(base, new, formats, request.threshold)
    frame = comparison_frame(found)
    request.check_against([frame])
    view = build_view(frame, request.query(frame, merge=False))
    problems = [*dict.fromkeys((*snapshots[0].problems, *snapshots[1].problems))]
    tell_problems(problems)
    if found.has_judged or arguments.format == "json":
        show(_render(found, view, arguments, problems), arguments.format)
    if not found.has_judged:
        empty = next(
            (path for path, side in ((arguments.base, base), (arguments.new, new)) if not side.runs), None
        )
        raise UsageError(f"no runs in {empty}" if empty else "the two have no measurement or check in common")
    if unsure := found.totals["unsure"]:
        impossible = sum(change.judgement.why is Why.SUSPECT for change in found.changes)
        why = f"{impossible:,} with a figure that cannot be right" if impossible else ""
        remedy = f"--threshold PERCENT decides {'the others' if impossible else 'them'}"
        tell(joined("; ", f"benchtui: {unsure:,} unsure", why, remedy if impossible < unsure else ""))
    if arguments.format == "csv":
        for text in (*(f"now fails: {check}" for check in found.newly_failing), *found.warnings):
            tell(f"benchtui: {text}")
    if found.is_bad:
        return 1
    return 2 if problems else 0


def _render(found: Comparison, view: View, arguments: Namespace, problems: Sequence[Problem]) -> str:
    if arguments.format == "markdown":
        return as_pull_request(found, view, arguments.base, arguments.new)
    if arguments.format == "table":
        return "\n".join([*summary_lines(found), "", as_text(view) if len(view.rows) else ""])
    records = [_record(found.changes[row]) for row in view.rows.tolist()]
    if arguments.format == "csv":
        labels = [*dict.fromkeys(name for row in view.rows.tolist() for name in found.changes[row].labels)]
        fields = ("metric", "unit", "base", "new", "ratio", "p", "verdict", "reason")
        rows = [
            [r["table"], *map(found.changes[row].labels.get, labels), *map(r.get, fields)]
            for row, r in zip(view.rows.tolist(), records, strict=True)
        ]
        return export.csv_text([["table", *labels, *fields], *rows], line_end="\n")
    document = {
        "totals": found.totals,
        "geometric_means": [
            {"table": table, "metric": column.name, "ratio": mean, "rows": rows}
            for table, column, mean, rows in found.geometric_means()
        ],
        "environment": [
            {"name": n, "base": old or None, "new": new or None}
            for n, (old, new) in found.environment.items()
        ],
        "newly_failing": [*found.newly_failing],
        "warnings": [*found.warnings],
        "changes": records,
    }
    return export.as_json(document, problems)


def _record(change: Change) -> dict[str, object]:
    found = change.judgement
    figures = {"base": found.base, "new": found.new, "ratio": found.ratio, "p": found.p}
    return {
        "table": change.table,
        "labels": {name: export.finite(value) for name, value in change.labels.items()},
        "metric": change.column.name,
        **{name: value if math.isfinite(value) else None for name, value in figures.items()},
        "verdict": str(found.outcome),
        "unit": change.column.unit or None,
        "now_fails": found.why is Why.FAILS,
        "part": change.is_part,
        "reason": reason(found),
    }
