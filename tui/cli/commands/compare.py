"""`benchtui compare`: what got better or worse between two runs, folders or machines."""

from argparse import Namespace
from collections.abc import Sequence

from benchtui.analysis.compare.comparison import Comparison, compare
from benchtui.analysis.compare.one_folder import against_history, chosen_sides
from benchtui.analysis.compare.sides import Selection
from benchtui.analysis.statistics.verdicts import Why
from benchtui.errors import UsageError
from benchtui.exit_status import ExitStatus
from benchtui.formats.base import Format
from benchtui.query.view import View
from benchtui.render import export
from benchtui.render.comparison import comparison_csv, comparison_document, comparison_frame
from benchtui.render.comparison_words import as_pull_request, summary_lines
from benchtui.text import joined
from benchtui.watch.roots import Root
from tui.cli.commands.printing import read, show, summed_up, tell_gaps, tell_problems
from tui.cli.request import formats_from, settings_from
from tui.output import tell


def run(arguments: Namespace) -> int:
    settings, formats = settings_from(arguments), formats_from(arguments)
    found, names = _answer(arguments, formats, settings.threshold)
    frame = comparison_frame(found)
    settings.check([frame])
    view = settings.view(frame)
    tell_problems(found.problems)
    status = found.status(partial=arguments.partial)
    if found.has_judged or found.results_compared[0] or arguments.format == "json":
        status = show(_render(found, view, arguments.format, names), arguments.format, status)
    tell_gaps(found.gaps, partial=arguments.partial)
    if not found.has_judged and status is not ExitStatus.BAD:
        if len(arguments.sides) == 1 and not (arguments.base or arguments.new):
            raise UsageError(
                f"no history to judge by in {arguments.sides[0]}: nothing in it has been measured twice"
            )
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


def _answer(
    arguments: Namespace, formats: Sequence[Format], threshold: float | None
) -> tuple[Comparison, tuple[str, str]]:
    """The comparison, and what to call its base and its new side."""
    paths, filters = arguments.sides, (arguments.base, arguments.new)
    if len(paths) > (1 if any(filters) else 2):
        raise UsageError(
            "compare takes BASE and NEW, or one PATH, in which --base and --new may choose the sides"
        )
    snapshots = [read([Root.parse(path)], formats)[0] for path in paths]
    empty = next(
        (path for path, snapshot in zip(paths, snapshots, strict=True) if not snapshot.runs_by_id), None
    )
    if empty and arguments.format != "json":  # A script still gets its document.
        tell_problems(problem for snapshot in snapshots for problem in snapshot.problems)
        raise UsageError(f"no runs in {empty}")
    if len(paths) == 2:
        return compare(Selection.whole(snapshots[0]), Selection.whole(snapshots[1]), threshold), (
            paths[0],
            paths[1],
        )
    if any(filters):
        return compare(*chosen_sides(snapshots[0], *filters), threshold), (
            filters[0] or "what came before",
            filters[1] or "the latest",
        )
    return against_history(snapshots[0], threshold), ("its history", paths[0])


def _render(found: Comparison, view: View, kind: str, names: tuple[str, str]) -> str:
    if kind == "markdown":
        return as_pull_request(found, view, *names)
    if kind == "table":
        return summed_up(summary_lines(found), [("", view)], "table")
    if kind == "csv":
        return comparison_csv(found, view.rows)
    return export.as_json(comparison_document(found, view.rows), found.problems)
