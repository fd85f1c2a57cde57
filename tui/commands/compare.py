"""`benchtui compare`: what got better or worse between two runs, folders or machines."""

from argparse import Namespace

from benchtui.compare.comparison import Comparison, compare
from benchtui.compare.comparison_table import comparison_csv, comparison_document, comparison_frame
from benchtui.compare.sides import Selection
from benchtui.compare.verdicts import Why
from benchtui.errors import UsageError
from benchtui.tables import export
from benchtui.tables.view import View
from benchtui.text import joined
from benchtui.watch.roots import Root
from tui.commands.printing import read, show, summed_up, tell, tell_problems
from tui.request import formats_from, settings_from
from tui.wording.comparison import as_pull_request, summary_lines


def run(arguments: Namespace) -> int:
    settings, formats = settings_from(arguments), formats_from(arguments)
    base, new = (
        Selection.whole(read([Root.parse(path)], formats)[0]) for path in (arguments.base, arguments.new)
    )
    found = compare(base, new, settings.threshold)
    frame = comparison_frame(found)
    settings.check([frame])
    view = settings.view(frame)
    tell_problems(found.problems)
    if found.has_judged or arguments.format == "json":
        show(_render(found, view, arguments), arguments.format)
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
    return found.status


def _render(found: Comparison, view: View, arguments: Namespace) -> str:
    if arguments.format == "markdown":
        return as_pull_request(found, view, arguments.base, arguments.new)
    if arguments.format == "table":
        return summed_up(summary_lines(found), [("", view)], "table")
    if arguments.format == "csv":
        return comparison_csv(found, view.rows)
    return export.as_json(comparison_document(found, view.rows), found.problems)
