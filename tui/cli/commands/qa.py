"""`benchtui qa`: what passed, what broke, and what changed."""

from argparse import Namespace
from collections.abc import Iterable

from rich.cells import cell_len

from benchtui.analysis.checks import matrix as matrices
from benchtui.analysis.checks.past import BAD, DECIDED
from benchtui.analysis.checks.present import (
    FAILURES_FIRST,
    FLAKY,
    Present,
    Transition,
    change_counts,
    present_state,
    totals,
)
from benchtui.errors import UsageError
from benchtui.exit_status import ExitStatus
from benchtui.formats.base import Format
from benchtui.model import Verdict
from benchtui.query.query import find_column
from benchtui.query.view import View
from benchtui.render import check_words as qa_wording
from benchtui.render import export
from benchtui.render.checks import qa_document, vanished
from benchtui.render.junit import as_junit
from benchtui.render.printing import markdown_table
from benchtui.render.shortening import pad
from benchtui.text import joined, plural, printable
from benchtui.watch.roots import Root
from tui.cli.commands.printing import read, show, summed_up, tell_problems
from tui.cli.request import formats_from, roots_from, settings_from
from tui.output import tell

_MOST_VANISHED = 20
_MOST_REMARKS = 12


def run(arguments: Namespace) -> int:
    settings, formats, kind = settings_from(arguments), formats_from(arguments), arguments.format
    snapshot, _ = read(roots_from(arguments), formats)
    baseline = read([Root.parse(arguments.baseline)], formats)[0] if arguments.baseline else None
    if baseline is not None and not len(baseline.checks):
        raise UsageError(f"the baseline {arguments.baseline} holds no checks")
    present = present_state(snapshot, baseline, all_runs=arguments.all_runs)
    settings.check([present.checks])
    view = settings.view(present.checks, FAILURES_FIRST)
    grids = [*map(_grid, _matrices(view, snapshot.formats.values(), arguments.matrix))]
    tell_problems(present.problems)
    if kind == "json":
        text = export.as_json(qa_document(snapshot, present, view), present.problems)
    elif kind == "junit":
        text = as_junit(view.frame, view.rows, present.unfinished, present.problems)
    elif kind == "csv":
        text = export.as_csv([view], name_tables=False)
        for unfinished in present.unfinished:
            tell(f"benchtui: unfinished, {qa_wording.unfinished_line(unfinished)}")
    else:
        drawn = map(markdown_table if kind == "markdown" else _aligned, grids)
        blocks = (
            summed_up(_summary(present, view), (), kind),
            *drawn,
            summed_up((), _lists(present, view), kind),
        )
        text = "\n".join(filter(None, blocks))
    status = show(
        text, kind, present.status(view.rows, partial=arguments.partial, only_new=arguments.only_new)
    )
    if kind not in ("table", "markdown"):
        for line in filter(
            None, (qa_wording.extent(present, view.rows), qa_wording.withdrawn_line(present, view.rows))
        ):
            tell(f"benchtui: {line}")
    if status is ExitStatus.NO_ANSWER and not len(view.with_word("verdict", *DECIDED).rows):
        tell(f"benchtui: nothing was judged in {plural(len(snapshot.runs), 'run')}")
    return status


def _matrices(view: View, formats: Iterable[Format], axes: str | None) -> list[matrices.Matrix]:
    frame, rows = view.frame, view.rows
    if axes is not None:
        columns = [column.name for name in axes.split(",") if (column := find_column(frame.columns, name))]
        if len(columns) != 2 or axes.count(",") != 1:
            known = ", ".join(column.name for column in matrices.axis_choices(frame, rows))
            raise UsageError(f"--matrix takes two of these, with a comma between: {known}")
        return [matrices.build_matrix(frame, rows, *columns)]
    shares = [(f, rows[frame.has_word("format", rows, (f.name,))]) for f in formats]
    return [
        matrices.build_matrix(frame, own, *matrices.usual_axes(frame, own, f))
        for f, own in shares
        if len(own)
    ]


def _summary(present: Present, view: View) -> list[str]:
    counts = (cell.text for cell in qa_wording.totals_line(totals(view.frame, view.rows)))
    lines = [joined("   ", *counts, f"({qa_wording.extent(present, view.rows)})")]
    changes = change_counts(present, view.rows) | {
        "flaky": int(view.frame.filled(FLAKY.name, view.rows).sum())
    }
    lines += filter(
        None,
        [
            ", ".join(cell.text for cell in qa_wording.changes_line(changes)),
            qa_wording.withdrawn_line(present, view.rows),
        ],
    )
    lines += [f"Unfinished, {qa_wording.unfinished_line(run)}" for run in present.unfinished]
    remarks = [
        f"{printable(run.name)}: {text}" for run in present.latest for text in qa_wording.run_remarks(run)
    ]
    more = (
        [f"and {len(remarks) - _MOST_REMARKS:,} more notes on runs"] if len(remarks) > _MOST_REMARKS else []
    )
    return [*lines, *remarks[:_MOST_REMARKS], *more]


def _grid(matrix: matrices.Matrix) -> list[list[str]]:
    header = [f"{matrix.down.title} × {matrix.across.title}", *map(matrices.label_text, matrix.acrosses)]
    body = [
        [matrices.label_text(d), *(matrix.cell(d, a).text for a in matrix.acrosses)] for d in matrix.downs
    ]
    return [header, *body]


def _aligned(grid: list[list[str]]) -> str:
    widths = [max(map(cell_len, column)) for column in zip(*grid, strict=True)]
    return "".join("  ".join(map(pad, row, widths)).rstrip() + "\n" for row in grid)


def _lists(present: Present, view: View) -> list[tuple[str, View]]:
    gone = vanished(present, view)
    cut = f": {_MOST_VANISHED} of {len(gone.rows):,}" if len(gone.rows) > _MOST_VANISHED else ""
    return [
        ("Failures", view.with_word("verdict", *BAD)),
        (
            "Flaky, and passing now",
            view.only(view.frame.filled(FLAKY.name, view.rows)).with_word("verdict", Verdict.PASSED),
        ),
        ("Now skipped", view.with_word("change", Transition.NOW_SKIPPED)),
        ("Fixed", view.with_word("change", Transition.FIXED)),
        (f"Vanished{cut}", gone.first(_MOST_VANISHED)),
    ]
