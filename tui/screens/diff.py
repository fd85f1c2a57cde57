"""The diff of two runs' tensors. It opens on the first divergence, and follows dumps that still grow."""

import time
from typing import ClassVar

import numpy as np
from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from benchtui.catalog.live import LiveState
from benchtui.compare.tensor_diff import findings, outcome_counts, pairs_frame
from benchtui.model import Look, Run
from benchtui.tables import tensor_rows
from benchtui.tables.looks import abbreviator
from benchtui.tables.query import Query
from benchtui.tables.shortening import cut_middle
from benchtui.tensors.difference import Rule
from benchtui.tensors.naming import Entry
from benchtui.tensors.pairing import Pair, first_divergence, judge, pair_up, trace_origins
from benchtui.tensors.windows import Progress, part_of
from benchtui.text import printable
from tui.drawing.error_plot import error_plot
from tui.panes.table import TablePane
from tui.screens.base import ALWAYS_HINTED, LiveScreen
from tui.screens.inspector.screen import InspectorScreen
from tui.screens.inspector.subject import Subject
from widgets.background import Job
from widgets.bar import Bar, KeyHints
from widgets.canvas import Canvas, Lines

_HINTS = (
    ("enter", "inspect"),
    ("esc", "back"),
    ("n", "next"),
    ("f", "only diverged"),
    ("x", "swap"),
    ("/", "filter"),
    ("w", "wide"),
)


class DiffScreen(LiveScreen):
    DEFAULT_CSS = "DiffScreen > Canvas { height: 22%; min-height: 3; max-height: 9; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "app.pop_screen", "Back"),
        Binding("x", "swap", "Swap golden and candidate"),
    ]

    def __init__(self, state: LiveState, golden: Run, candidate: Run, rule: Rule) -> None:
        super().__init__(state)
        self.pairs: list[Pair] = []
        self.pane = TablePane(Query())
        self._runs = golden, candidate
        self._rule = rule
        self._job = Job(self)
        self._drawn_with, self._next_draw = -1, 0.0
        self._listed: list[Pair] = []
        self._has_jumped = self._opens_when_known = False
        self._top, self._findings, self._plot = Bar(id="top"), (Bar(), Bar()), Canvas(self._draw_plot)

    def compose(self) -> ComposeResult:
        yield from (self._top, *self._findings, self._plot, self.pane, KeyHints([*_HINTS, *ALWAYS_HINTED]))

    def on_mount(self) -> None:
        self.pane.take_focus()
        self._pair_up()
        self.set_interval(0.2, self._draw)

    def on_unmount(self) -> None:
        self._job.cancel()

    def state_changed(self, before: LiveState) -> None:
        if self.state.snapshot.tensors is not before.snapshot.tensors:
            self._pair_up()

    def on_merged_table_cursor_moved(self) -> None:
        self._plot.redraw()

    def on_table_pane_row_opened(self) -> None:
        # An Enter that was typed ahead means the first divergence, not the row that the cursor starts on.
        self._opens_when_known = self._job.progress is not None and not self.pane.table.was_moved
        if not self._opens_when_known and (row := self.pane.cursor_row) is not None:
            self.app.push_screen(InspectorScreen(self.state, Subject.of_pair(self._listed[row], self._rule)))

    def action_swap(self) -> None:
        self._runs = self._runs[1], self._runs[0]
        self._pair_up()

    def _entries(self, run: Run) -> list[Entry]:
        frame = self.state.snapshot.tensors
        rows = frame.where("run", (run.id,))
        return tensor_rows.entries(frame, tensor_rows.in_order(frame, rows))

    def _pair_up(self) -> None:
        judged = {(pair.name, pair.golden, pair.candidate): pair for pair in self.pairs if pair.outcome}
        sides = [*map(self._entries, self._runs)]
        single_files = all(len({entry.tensor.path for entry in side}) == 1 for side in sides)
        fresh = pair_up(*sides, single_files=single_files)
        pairs = [judged.get((pair.name, pair.golden, pair.candidate), pair) for pair in fresh]
        if [(p.golden, p.candidate) for p in pairs] == [
            (p.golden, p.candidate) for p in self.pairs
        ] and pairs:
            return
        self.pairs, self._drawn_with = pairs, -1

        def work(progress: Progress) -> None:
            for at, pair in enumerate(pairs):
                progress(at / len(pairs))
                if pair.outcome is None:
                    judge(pair, self._rule, part_of(progress, at, len(pairs)))

        self._job.start(work, self._ended)
        self._draw()

    def _ended(self, error: Exception | None) -> None:
        if error is not None:
            self.notify(printable(f"The diff stopped: {error}"), severity="error", markup=False)
        self._drawn_with, self._next_draw = -1, 0
        self._draw()

    def _draw(self) -> None:
        progress = self._job.progress
        full = [printable(run.source or run.name) for run in self._runs]
        names = [
            cut_middle(name, max(self.size.width // 4, 8))
            for name in map(abbreviator(Look.RUN_NAME, full), full)
        ]
        doing = f"{self._rule.name} rule" if progress is None else f"comparing {progress:.0%} · esc stops"
        self._top.show(
            [("Diff  ", "key"), (names[1], "strong"), (" against ", "dim"), (names[0], "strong")],
            [(doing, "dim")],
        )
        done = (
            sum(pair.outcome is not None for pair in self.pairs) if progress is not None else len(self.pairs)
        )
        if done == self._drawn_with or time.monotonic() < self._next_draw:
            return
        started, self._drawn_with = time.monotonic(), done
        trace_origins(self.pairs)
        first = first_divergence(self.pairs)
        said = findings(self.pairs) if first or progress is None else []
        for at, bar in enumerate(self._findings):
            bar.show(said[at : at + 1])
        counts = ", ".join(
            f"{count:,} {outcome}" for outcome, count in outcome_counts(self.pairs).items() if count
        )
        self.pane.say([(counts, "")])
        self._listed = self.pairs
        self.pane.show(pairs_frame(self.pairs), when_empty="These runs hold no tensors.")
        if first and not self._has_jumped and not self.pane.table.was_moved and self.pane.sheet:
            self._has_jumped = True
            for position in np.flatnonzero(self.pane.sheet.view.rows == self.pairs.index(first)).tolist():
                self.pane.table.go_to_row(position, centred=True)
        self._plot.redraw()
        if self._opens_when_known and (first or progress is None) and self.is_current:
            self.on_table_pane_row_opened()
        self._next_draw = time.monotonic() + 5 * (time.monotonic() - started)

    def _draw_plot(self, width: int, height: int) -> Lines:
        return error_plot(self.pairs, self.pane.cursor_row or 0, width, height)
