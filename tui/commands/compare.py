"""`benchtui compare`: what got better or worse between two runs, folders or machines."""

from argparse import Namespace

from benchtui.compare.comparison import Comparison, compare
from benchtui.compare.comparison_table import comparison_csv, comparison_document, comparison_frame
from benchtui.compare.sides import Selection
from benchtui.compare.verdicts import Why
from benchtui.errors import UsageError
from benchtui.exit_status import ExitStatus
from benchtui.tables import export
from benchtui.tables.view import View
from benchtui.text import joined
from benchtui.watch.roots import Root
from tui.commands.printing import read, show, summed_up, tell_gaps, tell_problems
from tui.output import tell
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
    status = found.status(partial=arguments.partial)
    if found.has_judged or found.results_compared[0] or arguments.format == "json":
        status = show(_render(found, view, arguments), arguments.format, status)
    tell_gaps(found.gaps, partial=arguments.partial)
    if not found.has_judged and status is not ExitStatus.BAD:
        if empty := next(
            (path for path, side in ((arguments.base, base), (arguments.new, new)) if not side.runs), None
        ):
            raise UsageError(f"no runs in {empty}")
        said = (
            "nothing that the two share is judged."
            if found.results_compared[0]
            else "the two have no measurement or check in common."
        )
        raise UsageError(joined(" ", said, *found.left_over))
    if unsure := found.totals["unsure"]:
        impossible = sum(change.judgement.why is Why.SUSPECT for change in found.changes)
        why = f"{impossible:,} with a figure that cannot be right" if impossible else ""
        remedy = f"--threshold PERCENT decides {'the others' if impossible else 'them'}"
        tell(joined("; ", f"benchtui: {unsure:,} unsure", why, remedy if impossible < unsure else ""))
    if arguments.format == "csv":
        for text in (
            *(f"now fails: {check}" for check in found.newly_failing),
            *found.warnings,
            *found.left_over,
        ):
            tell(f"benchtui: {text}")
    return status


def _render(found: Comparison, view: View, arguments: Namespace) -> str:
    if arguments.format == "markdown":
        return as_pull_request(found, view, arguments.base, arguments.new)
    if arguments.format == "table":
        return summed_up(summary_lines(found), [("", view)], "table")
    if arguments.format == "csv":
        return comparison_csv(found, view.rows)
    return export.as_json(comparison_document(found, view.rows), found.problems)
