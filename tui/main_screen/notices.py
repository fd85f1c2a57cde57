"""Notifications, and their rate limit."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from textual.app import App
from textual.message import Message

from benchtui.catalog.catalog import Snapshot
from benchtui.fields import STATUS, Field
from benchtui.model import Run, Status
from benchtui.render.shortening import cut_end, shorten_name
from benchtui.text import plural, printable

_MAX_NOTICES = 3
_BROKEN = (Status.FAILED, Status.KILLED)


@dataclass
class Announcement(Message):
    text: str
    severity: Literal["information", "warning", "error"]


def ended_runs(before: Snapshot, after: Snapshot) -> Iterator[Announcement]:
    """Runs that were running and are not any more, and others that have failed since."""
    stopped = (after.runs_by_id.get(run.id) for run in before.running)
    ended = [run for run in stopped if run is not None and run.status is not Status.RUNNING]
    if after.runs is not before.runs:
        runs = after.runs
        known = {*before.runs.values(Field.RUN, before.runs.where(STATUS, (*_BROKEN, Status.RUNNING)))}
        ended += [run for run in runs.runs_of(runs.where(STATUS, _BROKEN)) if run.id not in known]
    yield from map(_notice, ended[:_MAX_NOTICES])
    if len(ended) > _MAX_NOTICES:
        yield Announcement(f"{len(ended) - _MAX_NOTICES:,} more runs have ended.", "information")


def _notice(run: Run) -> Announcement:
    name = shorten_name(printable(run.title), 40)
    if run.status is Status.INCOMPLETE:
        return Announcement(f"{name} has gone quiet without finishing.", "warning")
    said = f"{name} was killed." if run.status is Status.KILLED else f"{name} {run.status}."
    return Announcement(said, "error" if run.status in _BROKEN else "information")


class Announcer:
    """Shows a few notices at a time, and counts the rest. Each is a widget, and a flood of them fills the memory."""

    def __init__(self, app: App[Any], *, rings: bool) -> None:
        self._app, self._rings = app, rings
        self._shown = 0
        self._held: list[Announcement] = []

    def announce(self, notice: Announcement) -> None:
        if self._shown > _MAX_NOTICES:
            self._held.append(notice)
            return
        if not self._shown:
            self._app.set_timer(self._app.NOTIFICATION_TIMEOUT, self._release)
        self._shown += 1
        self._app.notify(
            cut_end(notice.text, self._app.size.width - 6), severity=notice.severity, markup=False
        )
        if self._rings:
            self._app.bell()

    def _release(self) -> None:
        held, self._held, self._shown = self._held, [], 0
        if held:
            worst = max(reversed(held), key=lambda notice: notice.severity == "error")
            more = f" (and {plural(len(held) - 1, 'more notice')})" if len(held) > 1 else ""
            self.announce(Announcement(worst.text + more, worst.severity))
            if len(held) > _MAX_NOTICES:  # In a flood, one at a time is enough.
                self._shown += _MAX_NOTICES
