"""One check's own traceback and output."""

from collections.abc import Iterable, Sequence

import numpy as np
from textual.widget import Widget

from benchtui.analysis.checks.past import STRIP
from benchtui.analysis.checks.present import FLAKY, SINCE
from benchtui.catalog.ingest import describe_failure
from benchtui.catalog.live import LiveState
from benchtui.fields import Field
from benchtui.frames.frame import Frame
from benchtui.marks import MARKS
from benchtui.model import Check, Fields, Prose, Section, Tone
from benchtui.render.cells import ColumnCells
from benchtui.text import printable
from tui.actions import Owner, bindings
from tui.drawing.sections import sections_content
from tui.screens.base import OverScreen
from tui.screens.detail import DetailScreen
from widgets.background import in_background
from widgets.dialogs import ScrollingText

_FACTS = ("change", FLAKY.name, STRIP.name, SINCE.name)


class CheckScreen(OverScreen):
    DEFAULT_CSS = "CheckScreen > ScrollingText { height: 1fr; padding: 0 0 0 1; overflow-y: scroll; }"
    BINDINGS = bindings(Owner.CHECK)

    def __init__(self, state: LiveState, frame: Frame, row: int, check: Check) -> None:
        super().__init__(state)
        self._check, self._run = check, frame.runs[frame.text(Field.RUN, row)]
        facts = {"Run": self._run.name}
        for column in (frame.columns[name] for name in _FACTS):
            facts[column.title] = ColumnCells(frame, column, np.array([row])).whole(row)
        self._facts = Fields("", [(name, text) for name, text in facts.items() if text])
        self._sections: Sequence[Section] = ()
        self._details = ScrollingText()

    def body(self) -> Iterable[Widget]:
        return [self._details]

    def on_mount(self) -> None:
        self.set_focus(self._details)
        self._read()

    def on_resize(self) -> None:
        self._draw()

    def state_changed(self, before: LiveState) -> None:
        if self.state.has_reconnected_since(before):
            self._read()
        self._draw()

    def action_open_run(self) -> None:
        self.app.push_screen(DetailScreen(self.state, self._run))

    def action_copy(self) -> None:
        self.app.copy_to_clipboard(self._details.text.plain)
        self.notify("Copied the failure. Y saves it as a file.")

    def _read(self) -> None:
        in_background(self, self._check.detail or tuple, self._arrived)

    def _arrived(self, sections: Sequence[Section] | Exception) -> None:
        if isinstance(sections, Exception):
            sections = [Prose("Could not read it", describe_failure(sections))]
        self._sections = sections
        self._draw()

    def _draw(self) -> None:
        now, mark = self.state.snapshot.runs_by_id.get(self._run.id), MARKS[self._check.verdict]
        if now is not None and now.last_write == self._run.last_write:
            verdict = f"{mark.text} {self._check.verdict}", mark.tone
        else:
            verdict = "its file has changed or gone", Tone.WARN
        self.top.show([(printable(self._check.name), "strong")], [verdict])
        self._details.show(sections_content([self._facts, *self._sections], max(self.size.width - 3, 20)))
