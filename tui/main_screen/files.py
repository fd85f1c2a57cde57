"""The Files tab: how each root is watched, and what became of each file."""

from textual.app import ComposeResult

from benchtui.catalog.live import OFFLINE, LiveState
from benchtui.query.settings import ViewSettings
from benchtui.tabs import TabName
from benchtui.text import joined, plural, printable, short_path
from benchtui.watch.portable.watcher import Mode
from tui.main_screen.status import link_state
from tui.main_screen.tab import MainTab
from tui.panes.table import TablePane
from widgets.bar import Bar
from widgets.tones import Toned


class FilesTab(MainTab):
    NAME = TabName.FILES
    _MAX_ROOTS = 5

    def prepare(self) -> None:
        self.pane = TablePane(ViewSettings(), open="view", only_faults="problems")
        self._root_lines = [Bar() for _ in range(min(len(self.state.roots), self._MAX_ROOTS))]

    def compose(self) -> ComposeResult:
        yield from (*self._root_lines, self.pane)

    def count(self, state: LiveState) -> int:
        return len(state.snapshot.problems)

    def badge(self, state: LiveState) -> Toned:
        return plural(self.count(state), "problem") if self.count(state) else "", "bad"

    def show(self, state: LiveState, *, force: bool = False) -> None:
        # With more roots than lines, those that are not simply watched come first.
        roots = sorted(state.roots.items(), key=lambda entry: entry[1].mode is Mode.EVENTS)
        for line, (root, how) in zip(self._root_lines, roots, strict=False):
            name = root.argument if root.is_remote else joined("=", root.source, short_path(root.path))
            left = [(printable(name), "strong")]
            if how.mode in OFFLINE:
                line.show([*left, (f"  {joined(': ', link_state(how), how.why)}", "warn")])
            elif how.mode is Mode.EVENTS:
                line.show(left, [("watched by events", "dim")])
            else:
                tone = "warn" if how.mode in (Mode.MISSING, Mode.STOPPED) else "dim"
                line.show(left, [(printable(f"{how.mode} {how.why}").strip(), tone)])
        when_empty = "No files yet. Each file will be listed here, with how it was read or why it was not."
        self.pane.show(state.snapshot.files, when_empty=when_empty, settled=state.is_settled, force=force)
