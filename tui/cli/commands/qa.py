"""`benchtui qa`: what passed, what broke, and what changed."""

from argparse import Namespace

from benchtui.analysis.checks.present import present_state
from benchtui.errors import UsageError
from benchtui.render.reports.checks import checks_report
from benchtui.watch.roots import Root
from tui.cli.commands.printing import print_report, read
from tui.cli.request import formats_from, roots_from, settings_from


def run(arguments: Namespace) -> int:
    settings, formats = settings_from(arguments), formats_from(arguments)
    snapshot, _ = read(roots_from(arguments), formats)
    baseline = read([Root.parse(arguments.baseline)], formats)[0] if arguments.baseline else None
    if baseline is not None and not len(baseline.checks):
        raise UsageError(f"the baseline {arguments.baseline} holds no checks")
    present = present_state(snapshot, baseline, all_runs=arguments.all_runs)
    report = checks_report(
        present,
        settings,
        arguments.matrix,
        partial=arguments.partial,
        only_new=arguments.only_new,
        max_age=arguments.max_age,
    )
    return print_report(report, arguments.format)
