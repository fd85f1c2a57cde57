"""One tensor, or a golden one, its candidate and their difference, around one cursor."""

import math
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from textual import events
from textual.binding import Binding, BindingType
from textual.widget import Widget

from benchtui.catalog.live import LiveState
from benchtui.catalog.transfers import large_transfer
from benchtui.render import wording
from benchtui.render.shortening import cut_middle
from benchtui.tensors.diff.difference import Difference, first_differing, first_too_far
from benchtui.tensors.measure.planes import Plane
from benchtui.tensors.measure.statistics import Statistics, find_first, measure
from benchtui.tensors.storage.lazy import save_npy
from benchtui.tensors.storage.windows import Index, Progress, whole
from benchtui.text import printable
from tui.actions import Owner, bindings
from tui.drawing.sections import sections_content
from tui.panes.consent import Consent
from tui.screens.base import LiveScreen
from tui.screens.exporting import SaveAs
from tui.screens.inspector import captions, drawing
from tui.screens.inspector.pages import AxesPage, GridPage, HeatPage
from tui.screens.inspector.subject import Opened, Panel, Subject
from widgets.background import Job
from widgets.bar import Bar, Tab, TabBar
from widgets.canvas import Canvas, Lines
from widgets.dialogs import Picker, Prompt, ScrollingText
from widgets.tones import Toned

_PAGES = "Values", "Heat map", "Histogram", "Info", "Error by axis"
_VALUES, _HEAT, _HISTOGRAM, _INFO, _AXES = _PAGES
_NEED_VALUES = ("step", "type_slice", "jump", "choose_axes", "save", "logarithmic")
_WHEEL_ROWS = 3


class InspectorScreen(LiveScreen):
    DEFAULT_CSS = "InspectorScreen > ScrollingText { height: 1fr; padding: 0 1; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        *bindings(Owner.INSPECTOR),
        Binding("up,k", "move(-1, 0)"),
        Binding("down,j", "move(1, 0)"),
        Binding("left,h", "move(0, -1)"),
        Binding("right,l", "move(0, 1)"),
        Binding("pageup", "page(-1)"),
        Binding("pagedown", "page(1)"),
        Binding("home,g", f"move({-(10**18)}, {-(10**18)})"),
        Binding("end,G", f"move({10**18}, {10**18})"),
    ]

    def __init__(self, state: LiveState, subject: Subject) -> None:
        super().__init__(state)
        self.subject = subject
        self.plane: Plane | None = None
        self._panels: list[Panel] = []
        self._chosen = 0
        self._statistics: dict[int, Statistics] = {}
        self._page = _VALUES
        self._facts: dict[str, str] = {}
        self._stored = subject.entry.tensor.values is None and subject.has_stored_form
        self._is_logarithmic = self._is_outdated = False
        self._stamps = subject.file_stamps(state.snapshot)
        self._remark = ""
        self._consent = Consent()
        self._opening, self._measuring, self._searching = Job(self), Job(self), Job(self)
        self._grid, self._heat = GridPage(self, self._draw), HeatPage(self, self._draw)
        self._axes = AxesPage(self, self._draw)
        self._first, self._second, self._bottom, self._tab_bar = Bar(), Bar(), Bar(), TabBar()
        self._canvas, self._info = Canvas(self._picture, can_focus=True), ScrollingText()

    def body(self) -> Iterable[Widget]:
        return self._first, self._second, self._tab_bar, self._canvas, self._info, self._bottom

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        able = {
            **dict.fromkeys(_NEED_VALUES, self.plane is not None),
            **dict.fromkeys(("first_wrong", "worst"), self._difference is not None),
            "align": self.subject.pair is not None and self.subject.pair.alignment is not None,
            "next_panel": len(self._panels) > 1 or bool(self._panels and not self._statistics),
            "other_layout": self.subject.has_stored_form and self.subject.entry.tensor.values is not None,
        }
        return able.get(action, True)

    def on_mount(self) -> None:
        self.action_turn(0)
        if self.subject.pair is not None and self.subject.pair.verdict is None:
            self._with_consent(self._open, self.app.pop_screen)
        else:
            self._open()
        self.set_interval(0.2, self._draw_bars)

    def on_unmount(self) -> None:
        self._stop_work()

    def state_changed(self, before: LiveState) -> None:
        snapshot, subject = self.state.snapshot, self.subject
        if snapshot.tensors is not before.snapshot.tensors:
            self.subject = subject.in_snapshot(snapshot)
        if self.state.has_reconnected_since(before):
            self.subject = self.subject.to_read_again()
        if self.subject is not subject:
            self._is_outdated = False
            self._stamps = self.subject.file_stamps(snapshot)
            self._open()
        elif snapshot.files is not before.snapshot.files:
            self._is_outdated = Counter(subject.file_stamps(snapshot)) != Counter(self._stamps)

    def on_click(self, event: events.Click) -> None:
        area = self._canvas.content_region
        if self._page == _VALUES and self.plane is not None and area.contains_point(event.screen_offset):
            self.action_move(*self._grid.steps_to(self.plane, *event.screen_offset - area.offset))

    def on_mouse_scroll_up(self) -> None:
        self.action_move(-_WHEEL_ROWS, 0)

    def on_mouse_scroll_down(self) -> None:
        self.action_move(_WHEEL_ROWS, 0)

    def on_tab_bar_chosen(self, event: TabBar.Chosen) -> None:
        self.action_turn(_PAGES.index(event.key))

    def action_back(self) -> None:
        # Esc only cancels work that has run long enough to show progress. Otherwise it goes back.
        if not any(job.progress for job in self._jobs.values()):
            self.app.pop_screen()
        self._stop_work()
        self._remark = "Stopped; t reads the statistics again."

    def action_turn(self, position: int) -> None:
        page = self._pages[min(position, len(self._pages) - 1)]
        if page not in (_VALUES, _INFO) and self._large_transfer:
            self._with_consent(partial(self.action_turn, position))
            return
        self._page = page
        self._canvas.display, self._info.display = self._page != _INFO, self._page == _INFO
        self.set_focus(self._info if self._page == _INFO else self._canvas)
        if self._page == _INFO:
            sections = captions.info_sections(self.subject, self._facts)
            self._info.show(sections_content(sections, self.app.size.width - 3))
        self._draw()

    def action_turn_by(self, step: int) -> None:
        self.action_turn((_PAGES.index(self._page) + step) % len(self._pages))

    def action_move(self, down: int, across: int) -> None:
        if self.plane is not None:
            steps = self._heat.cell_steps if self._page == _HEAT else (1, 1)
            down, across = down * steps[0], across * steps[1]
            if self.plane.across is None:
                down += across
            self._go(self.plane.moved(self.plane.down, down).moved(self.plane.across, across))

    def action_page(self, direction: int) -> None:
        self.action_move(direction * self._grid.page_rows, 0)

    def action_step(self, steps: int) -> None:
        if self.plane is not None:
            self._go(self.plane.stepped(steps))

    def action_type_slice(self, problem: str = "", text: str | None = None) -> None:
        if (plane := self.plane) is None:
            return

        def typed(subscript: str | None) -> None:
            try:
                self._go(plane if subscript is None else plane.typed(subscript))
            except ValueError as error:
                self.action_type_slice(printable(f"{error}. "), subscript)

        how = f"{problem}The shape is {plane.shape}. As in NumPy: 0, :, 2:8 or ..., -1"
        self.app.push_screen(Prompt("Slice", how, text or str(plane).strip("[]")), typed)

    def action_choose_axes(self) -> None:
        if (plane := self.plane) is None or len(plane.shape) < 2:
            return

        def chosen(axes: list[str]) -> None:
            if axes:
                down, across = (int(axes[-2]), int(axes[-1])) if len(axes) > 1 else (int(axes[0]), None)
                self._go(replace(plane, down=down, across=across, limits=whole(plane.shape)))

        options = [(str(axis), f"axis {axis}, of {size:,}") for axis, size in enumerate(plane.shape)]
        Picker("Axes: choose the one down, then the one across", options, []).ask(self.app, chosen)

    def action_jump(self, target: str) -> None:
        found = self._statistics.get(self._chosen)
        if found is None:
            self._remark = "The statistics are not read yet." if self._panels else self._remark
            return
        wanted: Callable[[NDArray[Any]], NDArray[np.bool_]] = np.isnan if found.nan else np.isinf
        if target != "NaN":
            extreme = getattr(found, target)
            wanted = partial(np.equal, np.float64(np.nan if extreme is None else extreme))
        elif found.finite == found.count:
            self._remark = "All values are finite."
            return
        self._searching.start(partial(find_first, self._panels[self._chosen].values, wanted), self._found)

    def action_worst(self) -> None:
        if self._difference is not None:
            self._found(self._difference.worst)

    def action_first_wrong(self) -> None:
        if self._difference is not None:
            golden, candidate, _ = (panel.values for panel in self._panels)
            too_far = partial(first_too_far, golden, candidate, self.subject.rule, self._difference)

            def search(progress: Progress) -> Index | None:
                found = too_far(progress)
                return first_differing(golden, candidate, progress) if found is None else found

            done = partial(self._found, otherwise="No element differs.")
            self._with_consent(lambda: self._searching.start(search, done))

    def action_align(self) -> None:
        def align() -> None:
            self.subject = self.subject.realigned()
            self._open()

        self._with_consent(align)

    def action_next_panel(self) -> None:
        self._chosen = (self._chosen + 1) % len(self._panels)
        self._with_consent(self._measure)

    def action_other_layout(self) -> None:
        self._stored = not self._stored
        self._open()

    def action_logarithmic(self) -> None:
        self._is_logarithmic = not self._is_logarithmic
        self.action_turn(_PAGES.index(_HISTOGRAM))

    def action_save(self) -> None:
        title, values = self._panels[self._chosen]
        saving = SaveAs(
            self.app, self.roots, f"Save the {title or 'tensor'}", [".npy"], partial(save_npy, values)
        )
        self._with_consent(lambda: saving.start(f"{self.subject.name} {title}".strip()))

    @property
    def _large_transfer(self) -> int:
        """The bytes that reading all values would transfer, or 0 if that needs no further consent."""
        tensors = (entry.tensor for entry in self.subject.entries.values())
        return 0 if self._consent.is_given else large_transfer(self.state.roots, tensors)

    def _with_consent(self, go: Callable[[], object], refused: Callable[[], object] = lambda: None) -> None:
        was_held = bool(self._large_transfer)

        def agreed() -> None:
            go()
            if was_held:
                self._remark = ""
                self._measure()

        self._consent.ask(self.app, self._large_transfer, agreed, refused)

    @property
    def _difference(self) -> Difference | None:
        """Only while the panels are the two tensors that it was found on, and their difference."""
        pair = self.subject.pair
        return pair.difference if pair is not None and len(self._panels) == 3 and not self._stored else None

    @property
    def _pages(self) -> tuple[str, ...]:
        return _PAGES if len(self._panels) == 3 else _PAGES[:-1]

    @property
    def _jobs(self) -> dict[str, Job]:
        return {
            "comparing": self._opening,
            "searching": self._searching,
            "drawing": self._heat.job,
            "reading": self._grid.job,
            "summing": self._axes.job,
            "statistics": self._measuring,
        }

    def _stop_work(self) -> None:
        for job in self._jobs.values():
            job.cancel()

    def _open(self) -> None:
        self._stop_work()
        self._opening.start(partial(self.subject.open, self._stored), self._opened)

    def _opened(self, opened: Opened | Exception) -> None:
        self._remark = captions.unreadable(opened) if isinstance(opened, Exception) else ""
        self._panels, self._facts = ([], {}) if isinstance(opened, Exception) else opened
        self._statistics, self._chosen = {}, min(len(self._panels) - 1, 1)
        shape = self._panels[0].values.shape if self._panels else (0,)
        is_same_shape = self.plane is not None and self.plane.shape == shape
        self.plane = self.plane if is_same_shape else Plane.of(shape) if math.prod(shape) else None
        self._grid.forget()
        self._heat.forget()
        self._axes.forget()
        self.refresh_bindings()
        if not is_same_shape:
            self.action_worst()
        self._measure()
        self.action_turn(_PAGES.index(self._page if self.plane else _INFO))

    def _measure(self) -> None:
        chosen = self._chosen

        def done(found: Statistics | Exception) -> None:
            if isinstance(found, Exception):
                self._remark = captions.unreadable(found)
            else:
                self._statistics[chosen] = found
                self.refresh_bindings()
            self._draw()

        if self._panels and chosen not in self._statistics and not self._large_transfer:
            self._measuring.start(partial(measure, self._panels[chosen].values, histogram=True), done)
        self._draw()

    def _found(self, index: Index | Exception | None, otherwise: str = "") -> None:
        if isinstance(index, tuple) and self.plane is not None:
            self._go(self.plane.on(index))
        else:
            self._remark = captions.unreadable(index) if isinstance(index, Exception) else otherwise

    def _go(self, plane: Plane) -> None:
        self.plane, self._remark = plane, ""
        self._draw()

    def _picture(self, width: int, height: int) -> Lines:
        if self.plane is None:
            return []
        if self._page == _HISTOGRAM:
            found = self._statistics.get(self._chosen)
            return drawing.histogram(found, width, height, logarithmic=self._is_logarithmic) if found else []
        if self._page == _AXES:
            return self._axes.draw(self._panels[-1].values, width, height)
        # The grid also gives the value under the cursor.
        grid = self._grid.draw(self._panels, self.plane, width, height)
        return self._heat.draw(self._panels, self.plane, width, height) if self._page == _HEAT else grid

    def _draw(self) -> None:
        self._canvas.redraw()
        self._draw_bars()

    def _draw_bars(self) -> None:
        tensor, pair = self.subject.entry.tensor, self.subject.pair
        shape = self._panels[0].values.shape if self._panels else tensor.shape
        what = captions.description(tensor, shape, as_stored=self._stored)
        name = cut_middle(printable(self.subject.name), max(self.size.width - len(what) - 4, 20))
        self.top.show([(name, "strong")], [(what, "")])
        found = self._statistics.get(self._chosen)
        lines: tuple[list[Toned], list[Toned]] = [], [(printable(tensor.note), "warn")]
        if pair is not None and (found is None or self._page != _HISTOGRAM):
            lines = captions.pair_lines(pair)
        elif found is not None:
            lines = captions.statistics_lines(found)
        elif count := self._large_transfer:
            lines = [(f"t reads the statistics: {wording.size(count)} over ssh", "dim")], lines[1]
        elif tensor.recorded is not None:
            lines = captions.recorded_line(tensor.recorded), lines[1]
        if self._is_outdated:
            lines = [("Its file has changed or gone since this was read.", "bad")], lines[1]
        self._first.show(lines[0])
        self._second.show(lines[1])
        tabs = [Tab(page, [(f"{at} ", "key"), (page, "")]) for at, page in enumerate(self._pages, 1)]
        side = self._panels[self._chosen].title if len(self._panels) > 1 and self._page == _HISTOGRAM else ""
        self._tab_bar.show_tabs(tabs, self._page, right=[(side or str(self.plane or ""), "active")])
        busy = next(
            (f"{name} {job.progress:.0%} · esc stops" for name, job in self._jobs.items() if job.progress), ""
        )
        self._bottom.show(
            [(self._remark, "warn")] if self._remark else self._under_cursor(), [(busy, "active")]
        )

    def _under_cursor(self) -> list[Toned]:
        if self.plane is None or self._page not in (_VALUES, _HEAT):
            return []
        values = zip(self._panels, self._grid.under_cursor, strict=False)
        pieces = [
            piece for panel, text in values for piece in ((f" {panel.title or '='} ", "dim"), (text, ""))
        ]
        note = printable(self.subject.entry.tensor.note) if len(self._panels) == 1 else ""
        return [(str([*self.plane.cursor]), "strong"), *pieces, (f"  {note}", "warn")]
