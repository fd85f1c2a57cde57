"""The present state of the checks as a report."""

from collections.abc import Iterable

import numpy as np

from benchtui.analysis.checks import matrix as matrices
from benchtui.analysis.checks.configurations import order_warnings
from benchtui.analysis.checks.owed import qa_gate
from benchtui.analysis.checks.past import BAD
from benchtui.analysis.checks.present import (
    FAILURES_FIRST,
    FLAKY,
    Present,
    Transition,
    change_counts,
    histories,
    totals,
)
from benchtui.analysis.gate import Gate
from benchtui.catalog.rows import CHECKS
from benchtui.errors import UsageError
from benchtui.fields import Field, Key
from benchtui.formats.base import Format
from benchtui.model import Verdict
from benchtui.query.filter_syntax import parse_filter
from benchtui.query.query import column_names
from benchtui.query.settings import ViewSettings
from benchtui.query.view import View, build_view
from benchtui.render import records
from benchtui.render.report import Listing, Report
from benchtui.render.reports import check_summary
from benchtui.render.reports.gates import gate_document, gate_lines, gate_notes
from benchtui.text import joined, plural, printable

_FIELDS = ("verdict", "message", "path", "line", "change", "previous")
_MOST_VANISHED = 20
_MOST_REMARKS = 12


def vanished(present: Present, view: View) -> View:
    return build_view(present.vanished, view.query)


def checks_report(
    present: Present,
    settings: ViewSettings,
    axes: str | None,
    *,
    partial: bool,
    only_new: bool,
    max_age: float | None,
) -> Report:
    """`axes` names the two labels of the matrix, with a comma between."""
    snapshot = present.snapshot
    settings.check([present.checks])
    view = settings.view(present.checks, FAILURES_FIRST)
    grids = [*map(_grid, _matrices(view, snapshot.formats.values(), axes))]
    gate = qa_gate(present, parse_filter(settings.filter), only_new=only_new, max_age=max_age)
    notes = [
        *gate_notes(gate, partial=partial),
        *(f"benchtui: {text}" for text in order_warnings(snapshot)),
    ]
    if not gate.has_evidence:
        notes.append(f"benchtui: nothing was judged in {plural(len(snapshot.runs), 'run')}")
    return Report(
        lambda: [*grids, *_listings(present, view)],
        lambda: _document(present, view, gate),
        lambda: records.flat_rows([view]),
        present.problems,
        headline=_summary(present, view, gate),
        status=gate.status(partial=partial),
        checks=(view, gate),
        notes=notes,
        notes_beside_data=[f"benchtui: {check_summary.extent(present, view.rows)}"],
        notes_beside_csv=[f"benchtui: {line}" for line in gate_lines(gate)],
    )


def _document(present: Present, view: View, gate: Gate) -> dict[str, object]:
    rows = view.rows
    is_flaky = view.frame.filled(FLAKY.name, rows).tolist()
    earlier = [
        {"history": own, "flaky": flaky, "failing_since": present.failing_since.get(row)}
        for own, flaky, row in zip(histories(present, rows), is_flaky, rows.tolist(), strict=True)
    ]
    return {
        "totals": totals(view.frame, view.rows),
        **gate_document(gate),
        "changes": {name.replace(" ", "_"): n for name, n in change_counts(present, view.rows).items()},
        "unfinished": [*map(records.run_record, present.unfinished)],
        "runs": [*map(records.run_record, present.latest)],
        "withdrawn": int(np.isin(present.withdrawn, rows).sum()),
        "checks": [record | own for record, own in zip(_records(view), earlier, strict=True)],
        "vanished": _records(vanished(present, view)),
    }


def _records(view: View) -> list[dict[str, object]]:
    frame, rows = view.frame, view.rows
    taken = {*_FIELDS, *(column.name for column in CHECKS.columns)} - {"source"}
    labels = {
        name: frame.values(name, rows)
        for name, c in frame.columns.items()
        if name not in taken and c.exported
    }
    fields: dict[str, Key] = {"run": Field.RUN, "name": "check", **{name: name for name in _FIELDS}}
    columns = {key: frame.values(name, rows) for key, name in fields.items()}
    return [
        {key: values[at] for key, values in columns.items()}
        | {"labels": {name: values[at] for name, values in labels.items() if values[at] is not None}}
        for at in range(len(rows))
    ]


def _matrices(view: View, formats: Iterable[Format], axes: str | None) -> list[matrices.Matrix]:
    frame, rows = view.frame, view.rows
    if axes is not None:
        columns = column_names(frame.columns, axes.split(","))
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


def _summary(present: Present, view: View, gate: Gate) -> list[str]:
    counts = (cell.text for cell in check_summary.totals_line(totals(view.frame, view.rows), gate))
    lines = [joined("   ", *counts, f"({check_summary.extent(present, view.rows)})")]
    flaky = int(view.frame.filled(FLAKY.name, view.rows).sum())
    if changes := check_summary.changes_line(change_counts(present, view.rows) | {"flaky": flaky}):
        lines.append(", ".join(cell.text for cell in changes))
    lines += gate_lines(gate)
    sources = {run.source for run in view.frame.runs_of(view.rows)} or {run.source for run in present.latest}
    remarks = [
        f"{printable(run.name)}: {text}"
        for run in present.latest
        if not present.succession.is_broken(run) and run.source in sources
        for text in check_summary.run_remarks(run)
    ]
    lines += remarks[:_MOST_REMARKS]
    if len(remarks) > _MOST_REMARKS:
        lines.append(f"and {len(remarks) - _MOST_REMARKS:,} more notes on runs")
    return lines


def _grid(matrix: matrices.Matrix) -> list[list[str]]:
    header = [f"{matrix.down.title} × {matrix.across.title}", *map(matrices.axis_text, matrix.acrosses)]
    body = [[matrices.axis_text(d), *(matrix.cell(d, a).text for a in matrix.acrosses)] for d in matrix.downs]
    return [header, *body]


def _listings(present: Present, view: View) -> list[Listing]:
    gone = vanished(present, view)
    cut = f": {_MOST_VANISHED} of {len(gone.rows):,}" if len(gone.rows) > _MOST_VANISHED else ""
    flaky = view.only(view.frame.filled(FLAKY.name, view.rows))
    return [
        Listing("Failures", view.with_word("verdict", *BAD)),
        Listing("Flaky, and passing now", flaky.with_word("verdict", Verdict.PASSED)),
        Listing("Now skipped", view.with_word("change", Transition.NOW_SKIPPED)),
        Listing("Fixed", view.with_word("change", Transition.FIXED)),
        Listing(f"Vanished{cut}", gone.first(_MOST_VANISHED)),
    ]
