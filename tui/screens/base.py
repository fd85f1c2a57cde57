"""What every full screen shares."""

from textual.screen import Screen

from benchtui.catalog.live import LiveState
from benchtui.watch.roots import Root
from tui.panes.table import TablePane
from tui.screens.exporting import export_view

ALWAYS_HINTED = (("?", "help"), ("q", "quit"))


class LiveScreen(Screen[None]):
    AUTO_FOCUS = ""
    DEFAULT_CSS = "LiveScreen > #top { background: $panel; }"

    def __init__(self, state: LiveState) -> None:
        super().__init__()
        self.state = state

    @property
    def shown(self) -> LiveState:
        """What is on screen, which is older than `state` during a pause."""
        return self.state

    @property
    def roots(self) -> list[Root]:
        return [root.root for root in self.state.roots]

    def on_table_pane_export_requested(self, event: TablePane.ExportRequested) -> None:
        export_view(self.app, event.view, self.shown.snapshot, self.roots)

    def show(self, state: LiveState) -> None:
        before, self.state = self.state, state
        if self.is_mounted:
            self.state_changed(before)

    def state_changed(self, before: LiveState) -> None:
        pass
