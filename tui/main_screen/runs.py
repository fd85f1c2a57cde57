"""The Runs tab: every run of every format."""

from benchtui.catalog.live import LiveState
from benchtui.query.filter_syntax import parse_filter
from benchtui.query.matching import applies_to
from benchtui.query.settings import ViewSettings
from benchtui.tabs import TabName
from tui.main_screen.tab import MainTab
from tui.panes.table import TablePane


class RunsTab(MainTab):
    NAME = TabName.RUNS

    def prepare(self) -> None:
        fits = all(applies_to(term, self.state.snapshot.runs) for term in parse_filter(self.settings.filter))
        self.pane = TablePane(
            ViewSettings(filter=self.settings.filter if fits and self.settings.tab == TabName.RESULTS else "")
        )

    def count(self, state: LiveState) -> int:
        return len(state.snapshot.runs)

    def show(self, state: LiveState, *, force: bool = False) -> None:
        when_empty = "" if self.count(state) else self.nothing_yet(state)
        self.pane.show(state.snapshot.runs, when_empty=when_empty, settled=state.is_settled, force=force)
