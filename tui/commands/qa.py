"""`benchtui qa`: what passed, what broke, and what changed."""

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import dataclass

from rich.cells import cell_len

from benchtui.catalog.catalog import Snapshot
from benchtui.catalog.rows import CHECKS
from benchtui.checks import matrix as matrices
from benchtui.checks.junit import as_junit
from benchtui.checks.present import (
    BAD,
    FAILURES_FIRST,
    Present,
    Transition,
    change_counts,
    histories,
    present_state,
    totals,
)
from benchtui.formats.base import Format
from benchtui.model import Problem, Verdict
from benchtui.tables import export
from benchtui.tables.printing import as_markdown, as_text, escape_markdown, markdown_table, printed_slots
from benchtui.tables.query import find_column
from benchtui.tables.shortening import pad
from benchtui.tables.view import View, build_view
from benchtui.text import plural, printable
from benchtui.watch.roots import Root
from tui.commands.printing import read, show, tell, tell_problems
from tui.errors import UsageError
from tui.request import ViewRequest, formats_from, roots_from
from tui.wording import qa as qa_wording

_MOST_VANISHED = 20
_MOST_REMARKS = 12


@dataclass(frozen=True)
class _Answer:
    snapshot: Snapshot
    present: Present
    view: View
    problems: Sequence[Problem]
    matrices: Sequence[matrices.Matrix]

    @property
    def totals(self) -> dict[str, int]:
        return totals(self.view.frame, self.view.rows)

    def with_word(self, column: str, *words: str) -> View:
        return self.view.only(self.view.frame.has_word(column, self.view.rows, words))

    def vanished(self) -> View:
        gone = self.present.gone
        return (
            self.with_word("change", Transition.VANISHED)
            if gone is None
            else build_view(gone, self.view.query)
        )


def run(arguments: Namespace) -> int:
    request, formats = ViewRequest.from_arguments(arguments), formats_from(arguments)
    snapshot, _ = read(roots_from(arguments), formats)
    baseline = read([Root.parse(arguments.baseline)], formats)[0] if arguments.baseline else None
    if baseline is not None and not len(baseline.checks):
        raise UsageError(f"the baseline {arguments.baseline} holds no checks")
    present = present_state(snapshot, formats, baseline.checks if baseline else None)
    request.check_against([present.checks])
    view = build_view(present.checks, request.query(present.checks, merge=False, order=FAILURES_FIRST))
    problems = (*snapshot.problems, *(baseline.problems if baseline else ()))
    answer = _Answer(snapshot, present, view, problems, _matrices(view, formats, arguments.matrix))
    tell_problems(problems)
    show(_RENDERERS[arguments.format](answer), arguments.format)
    counts = answer.totals
    if any(counts[verdict] for verdict in BAD) or present.unfinished:
        return 1
    if not counts[Verdict.PASSED]:
        tell(f"benchtui: nothing was judged in {plural(len(snapshot.runs), 'run')}")
    return 0 if counts[Verdict.PASSED] and not problems else 2


def _matrices(view: View, formats: Sequence[Format], axes: str | None) -> list[matrices.Matrix]:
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


def _summary(answer: _Answer) -> list[str]:
    present = answer.present
    lines = ["   ".join(cell.text for cell in qa_wording.totals_line(answer.totals))]
    if changes := qa_wording.changes_line(change_counts(present, answer.view.rows)):
        lines.append(", ".join(cell.text for cell in changes))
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


def _lists(answer: _Answer) -> list[tuple[str, View]]:
    vanished = answer.vanished()
    title = (
        "Vanished"
        if len(vanished.rows) <= _MOST_VANISHED
        else f"Vanished: {_MOST_VANISHED} of {len(vanished.rows):,}"
    )
    lists = [
        ("Failures", answer.with_word("verdict", *BAD)),
        ("Fixed", answer.with_word("change", Transition.FIXED)),
        (title, vanished.first(_MOST_VANISHED)),
    ]
    return [(title, view) for title, view in lists if len(view.rows)]


def _text(answer: _Answer) -> str:
    blocks = ["\n".join(_summary(answer)) + "\n"]
    for grid in map(_grid, answer.matrices):
        widths = [max(map(cell_len, column)) for column in zip(*grid, strict=True)]
        blocks.append("".join("  ".join(map(pad, row, widths)).rstrip() + "\n" for row in grid))
    return "\n".join([*blocks, *(f"{title}\n\n{as_text(view)}" for title, view in _lists(answer))])


def _markdown(answer: _Answer) -> str:
    blocks = ["".join(f"- {escape_markdown(line)}\n" for line in _summary(answer))]
    blocks += [markdown_table(grid) for grid in map(_grid, answer.matrices)]
    blocks += [
        f"## {title}\n\n{as_markdown(view, printed_slots(view, lean=True))}" for title, view in _lists(answer)
    ]
    return "\n".join(blocks)


def _records(view: View) -> list[dict[str, object]]:
    frame, rows = view.frame, view.rows
    taken = {"change", "previous", *(column.name for column in CHECKS.columns)} - {"source"}
    labels = {name: frame.values(name, rows) for name in frame.columns if name not in taken}
    fields = {
        "run": "run",
        "name": "check",
        **{n: n for n in ("verdict", "message", "path", "line", "change", "previous")},
    }
    columns = {key: frame.values(name, rows) for key, name in fields.items()}
    return [
        {key: values[at] for key, values in columns.items()}
        | {"labels": {name: values[at] for name, values in labels.items() if values[at] is not None}}
        for at in range(len(rows))
    ]


def _json(answer: _Answer) -> str:
    checks = _records(answer.view)
    for record, history in zip(checks, histories(answer.snapshot.checks, answer.view.rows), strict=True):
        record["history"] = history
    document = {
        "totals": answer.totals,
        "changes": {
            name.replace(" ", "_"): n for name, n in change_counts(answer.present, answer.view.rows).items()
        },
        "unfinished": [*map(export.run_record, answer.present.unfinished)],
        "runs": [*map(export.run_record, answer.present.latest)],
        "checks": checks,
        "vanished": _records(answer.vanished()),
    }
    return export.as_json(document, answer.problems)


def _csv(answer: _Answer) -> str:
    for unfinished in answer.present.unfinished:
        tell(f"benchtui: unfinished, {qa_wording.unfinished_line(unfinished)}")
    return export.as_csv([answer.view], name_tables=False)


def _junit(answer: _Answer) -> str:
    return as_junit(answer.view.frame, answer.view.rows, answer.present.unfinished, answer.problems)


_RENDERERS = {"table": _text, "markdown": _markdown, "json": _json, "csv": _csv, "junit": _junit}
