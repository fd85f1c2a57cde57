"""`benchtui diff`: where a candidate's tensors first part from the golden ones."""

from argparse import Namespace

from benchtui.analysis.compare.sides import Selection
from benchtui.errors import UsageError
from benchtui.query.view import View
from benchtui.render import export
from benchtui.tensors.diff.pairing import PairVerdict
from benchtui.tensors.diff.tensor_diff import TensorDiff, findings, pairs_frame
from benchtui.watch.roots import Root
from tui.cli.commands.printing import (
    progress_line,
    read,
    show,
    summed_up,
    tell_gaps,
    tell_problems,
    tell_transfer,
)
from tui.cli.request import formats_from, rule_from, settings_from
from tui.output import tell


def run(arguments: Namespace) -> int:
    settings, rule = settings_from(arguments), rule_from(arguments)
    settings.check([pairs_frame([])])
    paths, formats = (arguments.golden, arguments.new), formats_from(arguments, checks=False)
    golden, new = (Selection.whole(read([Root.parse(path)], formats)[0]) for path in paths)
    found = TensorDiff(golden, new, rule)
    tell_transfer(found.large_transfer)
    with progress_line("comparing") as progress:
        found.judge(progress)
    tell_problems(found.problems)
    text = _render(found, settings.view(pairs_frame(found.pairs)), arguments.format)
    status = show(text, arguments.format, found.status(partial=arguments.partial))
    tell_gaps(found.gaps, partial=arguments.partial)
    if not found.compared:
        empty = next((path for path, side in zip(paths, found.sides, strict=True) if not side), None)
        raise UsageError(
            f"no tensors in {empty}" if empty else "the two have no tensor in common that can be compared"
        )
    if unchecked := found.totals[PairVerdict.UNCHECKED]:
        tell(f"benchtui: {unchecked:,} of the pairs could not be compared")
    return status


def _render(found: TensorDiff, view: View, kind: str) -> str:
    if kind == "csv":
        return export.as_csv([view], name_tables=False)
    if kind == "json":
        return export.as_json(found.document(view.rows), found.problems)
    return summed_up([*(cell.text for cell in findings(found.pairs)), found.tally], [("", view)], kind)
