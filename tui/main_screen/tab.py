"""What the tabs share. Each says how it is labelled, and shows a state when it is in front."""

from collections.abc import Callable, Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.containers import Vertical

from benchtui.catalog.live import LiveState
from benchtui.formats.base import Format
from benchtui.text import plural
from benchtui.watch.watcher import Mode
from tui.main_screen.notices import Announcement
from tui.panes.table import TablePane
from tui.request import ViewRequest
from tui.wording.guidance import nothing_found
from widgets.bar import Hint
from widgets.tones import Toned


def is_settled(state: LiveState) -> bool:
    return all(root.mode is not Mode.SCANNING for root in state.roots)


class MainTab(Vertical):
    TITLE: ClassVar[str]
    HINTS: ClassVar[Sequence[Hint]]
    _pane: TablePane

    def __init__(self, request: ViewRequest, formats: Sequence[Format]) -> None:
        super().__init__(id=self.TITLE.lower())
        self.request = request
        self.formats = formats
        self.changed: Callable[[], None] = lambda: None
        """For when what it shows has changed, though the state has not."""
        self.announce: Callable[[Announcement], None] = lambda notice: None

    @property
    def pane(self) -> TablePane:
        return self._pane

    def compose(self) -> ComposeResult:
        yield self.pane

    def count(self, state: LiveState) -> int:
        raise NotImplementedError

    def badge(self, state: LiveState) -> Toned:
        return f"{self.count(state):,}" if self.count(state) else "", "dim"

    def show(self, state: LiveState, *, force: bool = False) -> None:
        """With `force`, times and ages are worded afresh though nothing has changed."""
        raise NotImplementedError

    def explain(self, row_id: int) -> str:
        """How a row compares with its baseline."""
        return ""

    def take_focus(self) -> None:
        self.pane.take_focus()

    def nothing_yet(self, state: LiveState) -> str:
        if not is_settled(state):
            return "Reading…"
        absent = {
            root.root: f"{root.why}; waiting for it" for root in state.roots if root.mode is Mode.MISSING
        }
        text = nothing_found([root.root for root in state.roots], self.formats, state.advice, absent)
        if problems := state.snapshot.problems:
            return f"{plural(len(problems), 'file')} could not be read: Files says why.\n\n{text}"
        return text
