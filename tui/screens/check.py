"""One check's own traceback and output."""

from collections.abc import Iterable, Sequence

import numpy as np
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Static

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
from widgets.dialogs import Reading

_FACTS = ("change", FLAKY.name, STRIP.name, SINCE.name)


class CheckScreen(OverScreen):
    DEFAULT_CSS = "CheckScreen > Reading { height: 1fr; padding: 0 0 0 1; overflow-y: scroll; }"
    BINDINGS = bindings(Owner.CHECK)

    def __init__(self, state: LiveState, frame: Frame, row: int, check: Check) -> None:
        super().__init__(state)
        self._check, self._run = check, frame.runs[frame.text(Field.RUN, row)]
        facts = {
            "Run": self._run.name,
            **{
                frame.columns[name].title: ColumnCells(frame, frame.columns[name], np.array([row])).whole(row)
                for name in _FACTS
            },
        }
        self._facts = Fields("", [(name, text) for name, text in facts.items() if text])
        self._sections: Sequence[Section] = ()
        self._text, self._drawn = Static(), Content()
        self._reading = Reading(self._text)

    def body(self) -> Iterable[Widget]:
        return [self._reading]

    def on_mount(self) -> None:
        self.set_focus(self._reading)
        self._read()

    def on_resize(self) -> None:
        self._draw()

    def state_changed(self, before: LiveState) -> None:
        if self.state.has_healed_since(before):
            self._read()
        self._draw()

    def action_open_run(self) -> None:
        self.app.push_screen(DetailScreen(self.state, self._run))

    def action_copy(self) -> None:
        self.app.copy_to_clipboard(self._drawn.plain)
        self.notify("Copied the failure. Y saves it as a file.")

    def _read(self) -> None:
        in_background(self, self._check.detail or tuple, self._arrived)

    def _arrived(self, sections: Sequence[Section] | Exception) -> None:
        self._sections = (
            [Prose("Could not read it", describe_failure(sections))]
            if isinstance(sections, Exception)
            else sections
        )
        self._draw()

    def _draw(self) -> None:
        now, mark = self.state.snapshot.runs_by_id.get(self._run.id), MARKS[self._check.verdict]
        is_current = now is not None and now.last_write == self._run.last_write
        verdict = (
            (f"{mark.text} {self._check.verdict}", mark.tone)
            if is_current
            else ("its file has changed or gone", Tone.WARN)
        )
        self.top.show([(printable(self._check.name), "strong")], [verdict])
        drawn = sections_content([self._facts, *self._sections], max(self.size.width - 3, 20))
        if not drawn.is_same(self._drawn):
            self._drawn = drawn
            self._text.update(drawn)
