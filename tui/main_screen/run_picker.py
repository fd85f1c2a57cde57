"""Choosing one run from a list."""

from collections.abc import Iterable

from benchtui.model import Run
from benchtui.render import wording
from benchtui.render.shortening import shorten_name
from benchtui.text import printable
from widgets.dialogs import Menu

_MAX_RUNS = 300


def pick_run(title: str, runs: Iterable[Run], instead: str | None = None, like: Run | None = None) -> Menu:
    """Gives a run's id, or the empty text for `instead`. Runs of the same thing as `like` come first."""
    newest = sorted(runs, key=lambda run: run.recency, reverse=True)
    newest = sorted(newest, key=lambda run: like is not None and run.labels != like.labels)[:_MAX_RUNS]
    options = [("", instead)] if instead else []
    for run in newest:
        name = printable(f"{run.source}: {run.name}" if run.source else run.name)
        options.append(
            (run.id, f"{wording.moment(run.when) if run.when else '':<17}{shorten_name(name, 55)}")
        )
    return Menu(title, options)
