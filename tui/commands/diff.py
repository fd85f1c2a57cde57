"""`benchtui diff`: where a candidate's tensors first part from the golden ones."""

import os
from argparse import Namespace
from collections.abc import Sequence

from benchtui.catalog.catalog import Snapshot
from benchtui.compare.tensor_diff import METRIC_TITLES, findings, outcome_counts, pairs_frame
from benchtui.model import Problem
from benchtui.tables import export, tensor_rows
from benchtui.tables.printing import as_markdown, as_text, escape_markdown, printed_slots
from benchtui.tables.view import View, build_view
from benchtui.tensors.difference import Rule
from benchtui.tensors.naming import Entry
from benchtui.tensors.pairing import (
    Outcome,
    Pair,
    first_divergence,
    first_nonfinite,
    judge,
    pair_up,
    trace_origins,
)
from benchtui.watch.roots import Root
from tui.commands.printing import ProgressLine, read, show, tell, tell_problems
from tui.errors import UsageError
from tui.request import ViewRequest, formats_from


def run(arguments: Namespace) -> int:
    request = ViewRequest.from_arguments(arguments)
    request.check_against([pairs_frame([])])
    roots = [Root.parse(path) for path in (arguments.golden, arguments.new)]
    sides = [read([root], formats_from(arguments, checks=False))[0] for root in roots]
    pairs = pair_up(*map(_entries, sides), single_files=all(os.path.isfile(root.path) for root in roots))
    _judge_all(pairs, request.rule)
    unread = (Problem(pair.unreadable, pair.note) for pair in pairs if pair.unreadable)
    problems = [*{p.path: p for p in (*unread, *sides[0].problems, *sides[1].problems)}.values()]
    frame = pairs_frame(pairs)
    view = build_view(frame, request.query(frame, merge=False))
    tell_problems(problems)
    show(_render(pairs, view, arguments.format, problems), arguments.format)
    counts = outcome_counts(pairs)
    if counts[Outcome.DIVERGED]:
        return 1
    if not counts[Outcome.MATCH]:
        empty = next(
            (root.path for root, side in zip(roots, sides, strict=True) if not len(side.tensors)), None
        )
        raise UsageError(
            f"no tensors in {empty}" if empty else "the two have no tensor in common that can be compared"
        )
    if counts[Outcome.UNCHECKED]:
        tell(f"benchtui: {counts[Outcome.UNCHECKED]:,} of the pairs could not be compared")
    return 2 if problems else 0


def _entries(snapshot: Snapshot) -> list[Entry]:
    return tensor_rows.entries(snapshot.tensors, tensor_rows.in_order(snapshot.tensors))


def _judge_all(pairs: Sequence[Pair], rule: Rule) -> None:
    with ProgressLine("comparing", [pair.entry.tensor.size or 1 for pair in pairs]) as line:
        for at, pair in enumerate(pairs):
            judge(pair, rule, line.part(at))
    trace_origins(pairs)


def _render(pairs: Sequence[Pair], view: View, kind: str, problems: Sequence[Problem]) -> str:
    if kind == "csv":
        return export.as_csv([view], name_tables=False)
    if kind == "json":
        first, nonfinite = first_divergence(pairs), first_nonfinite(pairs)
        document = {
            "first_divergence": first.name if first else None,
            "first_nonfinite": nonfinite.name if nonfinite else None,
            "totals": outcome_counts(pairs),
            "pairs": [_record(pairs[row]) for row in view.rows.tolist()],
        }
        return export.as_json(document, problems)
    counts = ", ".join(f"{count:,} {outcome}" for outcome, count in outcome_counts(pairs).items() if count)
    lines = [*(cell.text for cell in findings(pairs)), counts]
    if not len(view.rows):
        return "\n".join(lines) + "\n"
    if kind == "markdown":
        return (
            "".join(f"- {escape_markdown(line)}\n" for line in lines)
            + "\n"
            + as_markdown(view, printed_slots(view, lean=True))
        )
    return "\n".join([*lines, "", as_text(view)])


def _record(pair: Pair) -> dict[str, object]:
    found = pair.difference
    spreads = {
        f"{side}_{name}": getattr(statistics, name)
        for side, statistics in (("golden", found.golden), ("new", found.candidate))
        for name in ("mean", "std")
    }
    return {
        "name": pair.name,
        "step": pair.entry.operator.step,
        "rank": pair.entry.operator.rank,
        "verdict": pair.outcome,
        **{name: export.finite(found.metrics.get(name)) for name in METRIC_TITLES},
        **{name: export.finite(value) for name, value in spreads.items()},
        "origin": pair.origin or None,
        "nonfinite": pair.nonfinite or None,
        "worst": found.worst,
        "statistics_only": pair.statistics_only,
        "note": pair.note or None,
    }
