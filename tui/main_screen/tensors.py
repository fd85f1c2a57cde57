"""The Tensors tab: operators in order of execution, with statistics that fill in."""

import time

from benchtui.catalog.live import LiveState
from benchtui.catalog.transfers import large_transfer
from benchtui.frames.frame import Frame
from benchtui.query.settings import ViewSettings
from benchtui.render import wording
from benchtui.tabs import TabName
from benchtui.tensors.listing import tensor_rows
from benchtui.tensors.listing.tensor_figures import FigureReader
from tui.actions import Owner, bindings
from tui.guidance import no_tensors
from tui.main_screen.tab import MainTab
from tui.panes.consent import Consent
from tui.panes.table import TablePane

_TICK_SECONDS = 0.15


class TensorsTab(MainTab):
    NAME = TabName.TENSORS
    BINDINGS = bindings(Owner.TENSORS)

    def prepare(self) -> None:
        self.pane = TablePane(ViewSettings(merge=True), open="inspect", only_faults="only NaN")
        self._reader, self._last_state = FigureReader(), self.state
        self._numbered: tuple[Frame, Frame] | None = None
        self._drawn_with, self._next_draw = -1, 0.0
        self._is_stopped = False
        self._consent, self._large_transfer = Consent(), 0

    def count(self, state: LiveState) -> int:
        return len(state.snapshot.tensors)

    def show(self, state: LiveState, *, force: bool = False) -> None:
        if state.has_reconnected_since(self._last_state):
            self._reader.retry_unreadable()
            self._drawn_with = -1
        self.state = self._last_state = state
        frame = state.snapshot.tensors
        if self._numbered is None or self._numbered[0] is not frame:
            self._numbered = frame, tensor_rows.numbered(frame)
            self._reader.follow(frame)
            self._large_transfer = large_transfer(state.roots, self._reader.waiting)
            self._is_stopped |= bool(self._large_transfer) and not self._consent.is_given
            self._draw(self._numbered[1])
        self._tick()

    def on_mount(self) -> None:
        self.set_interval(_TICK_SECONDS, self._tick)

    def on_unmount(self) -> None:
        self._reader.rest()

    def action_stop(self) -> None:
        def switch() -> None:
            self._is_stopped = not self._is_stopped
            self._tick()

        self._consent.ask(self.app, self._large_transfer if self._is_stopped else 0, switch)

    def _draw(self, frame: Frame) -> None:
        started = time.monotonic()
        self._drawn_with = self._reader.done
        self.pane.show(
            self._reader.fill(frame),
            when_empty=no_tensors(self.state.snapshot.formats.values()),
            settled=self.state.is_settled,
        )
        self._next_draw = time.monotonic() + 5 * (time.monotonic() - started)

    def _tick(self) -> None:
        reader, sheet = self._reader, self.pane.sheet
        if self._numbered is None or sheet is None or not (self.display and self.screen.is_current):
            reader.rest()
            return
        total = len(self._numbered[0])
        # Reading values would slow the first walk down severalfold.
        if self._is_stopped or not self.state.is_settled:
            reader.rest()
        elif reader.done < total:
            visible = self.pane.table.visible_rows
            rows = sheet.view.rows[visible.start : visible.stop][:200]
            reader.want([entry.tensor for entry in tensor_rows.entries(sheet.view.frame, rows)])
        if reader.done != self._drawn_with and time.monotonic() >= self._next_draw:
            self._draw(self._numbered[1])
        doing = "stopped (x resumes)" if self._is_stopped else f"reading {reader.current_share:.0%}"
        if not self.state.is_settled:
            doing = "waiting until all is listed"
        elif self._large_transfer and not self._consent.is_given:
            doing = f"x reads {wording.size(self._large_transfer)} over ssh"
        waiting = self._drawn_with < total
        self.pane.say([(f"statistics of {reader.done:,} of {total:,}; {doing}", "active")] if waiting else [])
