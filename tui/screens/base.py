"""What every full screen shares."""

from textual.screen import Screen

from benchtui.catalog.live import LiveState

ALWAYS_HINTED = (("?", "help"), ("q", "quit"))


class LiveScreen(Screen[None]):
    def __init__(self, state: LiveState) -> None:
        super().__init__()
        self.state = state

    def show(self, state: LiveState) -> None:
        before, self.state = self.state, state
        if self.is_mounted:
            self.state_changed(before)

    def state_changed(self, before: LiveState) -> None:
        raise NotImplementedError
