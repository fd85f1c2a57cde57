"""A plot of one metric, over the rows that the table behind it shows."""

from collections.abc import Callable, Iterable

from textual.widget import Widget

from benchtui.catalog.live import LiveState
from benchtui.compare.lines import TIME, find_curves, x_choices
from benchtui.model import Column
from benchtui.tables.cells import heading
from benchtui.tables.view import View
from benchtui.text import joined, printable
from tui.actions import Owner, bindings
from tui.screens.base import OverScreen
from widgets.canvas import Canvas, Lines


def _against(x: Column | None) -> str:
    if x is None:
        return "latest figures"
    return "over time" if x.name == TIME else f"against {heading(x)}"


class PlotScreen(OverScreen):
    BINDINGS = bindings(Owner.PLOT)

    def __init__(
        self, state: LiveState, view: Callable[[], View], metric: Column, row_id: int, filter_text: str
    ) -> None:
        """The series of the row with `row_id` is always among those drawn."""
        super().__init__(state)
        self._view, self._metric, self._row_id = view, metric, row_id
        self._filter_text = filter_text
        self._x = self._axes()[0]
        self._logarithmic = [False, False]
        self._canvas = Canvas(self._draw, can_focus=True)

    def body(self) -> Iterable[Widget]:
        return [self._canvas]

    def on_mount(self) -> None:
        self.set_focus(self._canvas)

    def state_changed(self, before: LiveState) -> None:
        if self.state.snapshot is not before.snapshot:
            self._canvas.redraw()

    def action_next_x(self) -> None:
        axes = self._axes()
        self._x = axes[(axes.index(self._x) + 1) % len(axes)] if self._x in axes else axes[0]
        self._canvas.redraw()

    def action_next_metric(self) -> None:
        metrics = self._view().filled_metrics
        names = [column.name for column in metrics]
        if self._metric.name in names:
            self._metric = metrics[(names.index(self._metric.name) + 1) % len(metrics)]
            self._canvas.redraw()

    def action_logarithmic(self, axis: int) -> None:
        self._logarithmic[axis] ^= True
        self._canvas.redraw()

    def _axes(self) -> list[Column | None]:
        """None stands for bars."""
        view = self._view()
        return [*x_choices(view.frame, view.rows, self._metric.name), None]

    def _draw(self, width: int, height: int) -> Lines:
        from tui.drawing import plots  # Its library is not needed before the first plot.

        view, x, y = self._view(), self._x, self._metric
        own = view.rows[view.frame.ids[view.rows] == self._row_id]
        most = len(plots.MARKERS) if x else max(height, 1)
        series, total = find_curves(
            view.frame, view.rows, y.name, x.name if x else None, most, int(own[0]) if len(own) and x else -1
        )
        log_x, log_y = self._logarithmic[0] and x is not None and x.name != TIME, self._logarithmic[1]
        title = joined(" ", heading(y), log_y and "(log)", _against(x), log_x and "(log)")
        filtered = self._filter_text and f"/ {printable(self._filter_text)}"
        cut = total > len(series) and f"{len(series)} of {total:,} series"
        way = f"  {y.better} is better" if y.better else ""
        self.top.show([(title, "strong"), (way, "dim")], [(joined(" · ", filtered, cut), "active")])
        if not series:
            return [[("No row in view has this figure.", "dim")]]
        if x is None:
            return plots.bars(series, y, width, logarithmic=log_y)
        return plots.chart(series, x, y, (width, height), (log_x, log_y))
