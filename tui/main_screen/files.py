"""The Files tab: how each root is watched, and what became of each file."""

from collections.abc import Sequence

from textual.app import ComposeResult

from benchtui.catalog.live import LiveState
from benchtui.formats.base import Format
from benchtui.tables.query import Query
from benchtui.text import plural, printable
from benchtui.watch.watcher import Mode
from tui.main_screen.tab import MainTab, is_settled
from tui.panes.table import TablePane
from tui.request import ViewRequest
from tui.wording.paths import short_path
from widgets.bar import Bar
from widgets.tones import Toned


class FilesTab(MainTab):
    TITLE = "Files"
    HINTS = (
        ("enter", "view"),
        ("/", "filter"),
        ("f", "problems"),
        ("i", "whole row"),
        ("s", "sort"),
        ("w", "wide"),
    )
    _MOST_ROOTS = 5

    def __init__(self, request: ViewRequest, formats: Sequence[Format], state: LiveState) -> None:
        super().__init__(request, formats)
        self._pane = TablePane(Query())
        self._root_lines = [Bar() for _ in state.roots[: self._MOST_ROOTS]]

    def compose(self) -> ComposeResult:
        yield from (*self._root_lines, self._pane)

    def count(self, state: LiveState) -> int:
        return len(state.snapshot.problems)

    def badge(self, state: LiveState) -> Toned:
        return plural(self.count(state), "problem") if self.count(state) else "", "bad"

    def show(self, state: LiveState, *, force: bool = False) -> None:
        # With more roots than lines, those that are not simply watched come first.
        roots = sorted(state.roots, key=lambda root: root.mode is Mode.EVENTS)
        for line, root in zip(self._root_lines, roots, strict=False):
            name = printable(
                (f"{root.root.source}=" if root.root.source else "") + short_path(root.root.path)
            )
            how = (
                "watched by events"
                if root.mode is Mode.EVENTS
                else printable(f"{root.mode} {root.why}").strip()
            )
            line.show(
                [(name, "strong")], [(how, "warn" if root.mode in (Mode.MISSING, Mode.STOPPED) else "dim")]
            )
        when_empty = "No files yet. Each file will be listed here, with how it was read or why it was not."
        self._pane.show(state.snapshot.files, when_empty=when_empty, settled=is_settled(state), force=force)
