"""`benchtui diff`: where a candidate's tensors first diverge from the golden ones."""

from argparse import Namespace

from benchtui.analysis.compare.sides import Selection
from benchtui.errors import UsageError
from benchtui.render.reports.diff import diff_report, pairs_frame
from benchtui.tensors.diff.tensor_diff import TensorDiff
from benchtui.watch.roots import Root
from tui.cli.commands.printing import print_report, progress_line, read, tell_transfer
from tui.cli.request import formats_from, rule_from, settings_from


def run(arguments: Namespace) -> int:
    settings, rule = settings_from(arguments), rule_from(arguments)
    settings.check([pairs_frame([])])
    paths, formats = (arguments.golden, arguments.new), formats_from(arguments, checks=False)
    golden, new = (Selection.whole(read([Root.parse(path)], formats)[0]) for path in paths)
    found = TensorDiff(golden, new, rule)
    tell_transfer(found.large_transfer)
    with progress_line("comparing") as progress:
        found.judge(progress)
    status = print_report(diff_report(found, settings, partial=arguments.partial), arguments.format)
    if not found.compared:
        empty = next((path for path, side in zip(paths, found.sides, strict=True) if not side), None)
        raise UsageError(
            f"no tensors in {empty}" if empty else "the two have no tensor in common that can be compared"
        )
    if not found.gate.has_evidence:
        raise UsageError("nothing finite was compared: the tensors hold only NaN or infinity")
    return status
