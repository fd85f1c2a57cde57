"""What the History tab and `benchtui history` both say."""

import numpy as np

from benchtui.analysis.compare.environment import word_versions
from benchtui.analysis.history.events import Event, History
from benchtui.analysis.history.steps import FEWEST_RUNS
from benchtui.render import wording
from benchtui.text import joined, plural, printable


def history_extent(history: History, events: int) -> str:
    sizes = np.concatenate(
        [np.zeros(0), *(np.diff(table.series.bounds) for table in history.tables.values())]
    )
    long, short = int((sizes >= FEWEST_RUNS).sum()), int((sizes < FEWEST_RUNS).sum())
    too_short = short and f"{short:,} {'more ' * bool(long)}under {FEWEST_RUNS} runs, too few to judge"
    return joined("; ", f"{plural(events, 'event') if events else 'No change'} in {long:,} series", too_short)


def event_line(event: Event) -> str:
    """As in `Aug 14, vulkan: Tokens/s -5% in 10 series; build b10405 → b10434`."""
    head = joined(", ", wording.moment(event.started, 10), event.place)
    return printable(joined("; ", f"{head}: {event.summary}", word_versions(event.versions)))
