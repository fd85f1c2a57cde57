"""The Runs tab: every run of every format."""

from collections.abc import Sequence

from benchtui.catalog.live import LiveState
from benchtui.formats.base import Format
from benchtui.tables.filter_syntax import parse_filter
from benchtui.tables.matching import applies_to
from benchtui.tables.query import Query
from tui.main_screen.tab import MainTab, is_settled
from tui.panes.table import TablePane
from tui.request import ViewRequest


class RunsTab(MainTab):
    TITLE = "Runs"
    HINTS = (("enter", "open"), ("/", "filter"), ("s", "sort"), ("d", "compare"), ("space", "mark"), ("f", "failures"),
             ("w", "wide"), ("c", "columns"), ("m", "merge"), ("y", "copy"), ("e", "export"))  # fmt: skip

    def __init__(self, request: ViewRequest, formats: Sequence[Format], state: LiveState) -> None:
        super().__init__(request, formats)
        terms = parse_filter(request.filter)
        fits = all(applies_to(term, state.snapshot.runs) for term in terms)
        self._pane = TablePane(Query(terms), request.filter) if fits else TablePane(Query())

    def count(self, state: LiveState) -> int:
        return len(state.snapshot.runs)

    def show(self, state: LiveState, *, force: bool = False) -> None:
        when_empty = "" if self.count(state) else self.nothing_yet(state)
        self._pane.show(state.snapshot.runs, when_empty=when_empty, settled=is_settled(state), force=force)
