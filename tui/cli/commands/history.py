"""`benchtui history`: what changed, since when, and with which version."""

from argparse import Namespace

from benchtui.analysis.rulings import without_ignored
from benchtui.query.settings import ViewSettings
from benchtui.render.reports.history import history_report
from tui.cli.commands.printing import print_report, read, unless_unreached
from tui.cli.request import formats_from, roots_from, settings_from


def run(arguments: Namespace) -> int:
    settings = settings_from(arguments)
    snapshot, _ = read(roots_from(arguments), formats_from(arguments, checks=False))
    if arguments.view:  # Its order and columns are those of another table.
        settings = ViewSettings(table=settings.table, filter=settings.filter)
    return unless_unreached(
        snapshot, print_report(history_report(without_ignored(snapshot), settings), arguments.format)
    )
