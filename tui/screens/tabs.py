"""The tabs of the main screen. Each says how it is labelled, and shows a state when it is in front."""

from collections.abc import Callable, Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.containers import Vertical

from benchtui.catalog.live import LiveState
from benchtui.formats.base import Format
from benchtui.tables.filter_syntax import parse_filter
from benchtui.tables.matching import applies_to
from benchtui.tables.query import Query
from benchtui.text import plural, printable
from benchtui.watch.watcher import Mode
from tui.guidance import nothing_found, short_path
from tui.request import ViewRequest
from tui.screens.notices import Notice
from tui.screens.table_pane import TablePane
from widgets.bar import Bar
from widgets.tones import Toned

Hints = Sequence[tuple[str, str]]


def is_settled(state: LiveState) -> bool:
    return all(root.mode is not Mode.SCANNING for root in state.roots)


class MainTab(Vertical):
    TITLE: ClassVar[str]
    HINTS: ClassVar[Hints]
    _pane: TablePane

    def __init__(self, request: ViewRequest, formats: Sequence[Format]) -> None:
        super().__init__(id=self.TITLE.lower())
        self.request = request
        self.formats = formats
        self.changed: Callable[[], None] = lambda: None
        """For when what it shows has changed, though the state has not."""
        self.announce: Callable[[Notice], None] = lambda notice: None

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
