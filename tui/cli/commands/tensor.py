"""`benchtui tensor`: list tensors with their statistics."""

import os
from argparse import Namespace
from collections.abc import Collection

from benchtui.catalog.transfers import large_transfer
from benchtui.errors import UsageError
from benchtui.model import Problem
from benchtui.query.view import View
from benchtui.render.reports.tensors import tensors_report
from benchtui.tensors.listing.selection import ChosenTensors, save_tensors
from benchtui.text import plural
from tui.cli.commands.printing import print_report, progress_line, read, tell_transfer
from tui.cli.request import formats_from, roots_from, settings_from
from tui.output import tell


def run(arguments: Namespace) -> int:
    settings = settings_from(arguments)
    snapshot, _ = read(roots_from(arguments), formats_from(arguments, checks=False))
    chosen = ChosenTensors(snapshot.tensors, settings)
    tell_transfer(large_transfer(snapshot.roots, chosen.tensors * (2 if arguments.save else 1)))
    with progress_line("reading") as progress:
        view, unread = chosen.measure(progress)
    problems = [*{problem.path: problem for problem in (*unread, *snapshot.problems)}.values()]
    if arguments.save:
        sources = {os.path.realpath(tensor.path) for tensor in chosen.tensors}
        problems += _save(view, os.path.expanduser(arguments.save), sources)
    return print_report(tensors_report(view, problems), arguments.format)


def _save(view: View, folder: str, sources: Collection[str]) -> list[Problem]:
    try:
        os.makedirs(folder, exist_ok=True)
        with progress_line("saving") as progress:
            saved, problems = save_tensors(
                view, folder, lambda path: os.path.realpath(path) in sources, progress
            )
    except OSError as error:
        raise UsageError(f"cannot save in {folder}: {error.strerror}") from error
    tell(f"Saved {saved:,} of {plural(len(view.rows), 'tensor')} in {folder}")
    return problems
