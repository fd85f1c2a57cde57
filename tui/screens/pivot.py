"""A label's values side by side."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from textual.widget import Widget

from benchtui.analysis.pivot import MOST_VALUES, Pivot, pivot_metric
from benchtui.catalog.live import LiveState
from benchtui.model import Column, Role
from benchtui.query.query import best_first
from benchtui.query.settings import ViewSettings
from benchtui.query.view import View
from benchtui.render.cells import heading
from benchtui.render.pivot import pivot_frame
from benchtui.text import joined, printable
from tui.actions import Owner, bindings
from tui.panes.table import TablePane
from tui.screens.base import OverScreen


class PivotScreen(OverScreen):
    SHOWS_A_VIEW = True
    BINDINGS = bindings(Owner.PIVOT)

    def __init__(
        self, state: LiveState, view: Callable[[], View], label: Column, metric: Column, first: str | None
    ) -> None:
        """`view` gives the table behind this screen as it is now."""
        super().__init__(state)
        self._view = view
        self._label, self._metric, self._first = label, metric, first
        self._values: list[str] = []
        self.pane = TablePane(ViewSettings(merge=True), open="whole row")

    def body(self) -> Iterable[Widget]:
        return [self.pane]

    def on_mount(self) -> None:
        self.pane.take_focus()
        self._draw()

    def state_changed(self, before: LiveState) -> None:
        if self.state.snapshot is not before.snapshot:
            self._draw()

    def on_merged_table_cursor_moved(self) -> None:
        self._draw_title()  # It is also posted when the columns are laid out afresh.

    def on_table_pane_row_opened(self) -> None:
        self.pane.action_inspect()

    def as_view(self, behind: ViewSettings) -> ViewSettings:
        """The view of the table behind, with this pivot on it. A view's pivot is of the metric that it sorts by."""
        is_main = pivot_metric(self._view(), behind) == self._metric
        baseline = f"{self._label.name}:{self._first}" if self._first else behind.baseline
        return replace(
            behind,
            pivot=self._label.name,
            baseline=baseline,
            sort=behind.sort if is_main else (best_first(self._metric),),
        )

    def action_next_base(self) -> None:
        if self._values:
            at = self._values.index(self._first) if self._first in self._values else 0
            self._first = self._values[(at + 1) % len(self._values)]
            self._draw()

    def _draw(self) -> None:
        pivot = Pivot(self._view(), self._label, self._metric, self._first)
        self._values = pivot.values
        self.pane.show(pivot_frame(pivot), when_empty="No row has both this label and this figure.")
        self._draw_title()

    def _draw_title(self) -> None:
        slots = self.pane.sheet.slots if self.pane.sheet else ()
        shown = sum(slot.cells.column.role is Role.METRIC for slot in slots)
        cut = f"{shown} of {len(self._values)} values" if shown < len(self._values) else ""
        if shown < min(len(self._values), MOST_VALUES):
            cut += "; w for more"
        way = self._metric.better and f"{self._metric.better} is better"
        title = f"{heading(self._metric)} by {printable(self._label.title)}"
        self.top.show([(title, "strong")], [(joined(" · ", way, cut or "latest figures"), "dim")])
