"""The tabs of the main screen. Each says how it is labelled, and shows a state when it is in front."""

from collections.abc import Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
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
from tui.screens.table_pane import TablePane
from widgets.bar import Bar, Tab, TabBar
from widgets.tones import Toned

Hints = Sequence[tuple[str, str]]


def is_settled(state: LiveState) -> bool:
    return all(root.mode is not Mode.SCANNING for root in state.roots)


class MainTab(Vertical):
    TITLE: ClassVar[str]
    HINTS: ClassVar[Hints]

    def __init__(self, request: ViewRequest, formats: Sequence[Format]) -> None:
        super().__init__(id=self.TITLE.lower())
        self.request = request
        self.formats = formats

    @property
    def pane(self) -> TablePane:
        raise NotImplementedError

    def count(self, state: LiveState) -> int:
        raise NotImplementedError

    def badge(self, state: LiveState) -> Toned:
        return f"{self.count(state):,}" if self.count(state) else "", "dim"

    def show(self, state: LiveState, *, force: bool = False) -> None:
        """With `force`, times and ages are worded afresh though nothing has changed."""
        raise NotImplementedError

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


class ResultsTab(MainTab):
    """A pane for each table, so that each keeps its own filter, sort and cursor."""

    TITLE = "Results"
    HINTS = (("enter", "open"), ("/", "filter"), ("s", "sort"), ("z", "fold"), ("m", "merge"), ("w", "wide"),
             ("c", "columns"), ("f", "failures"), ("i", "whole row"),
             ("y", "copy"), ("e", "export"), ("P", "pause"))  # fmt: skip
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("right_square_bracket", "step(1)", "Next table", priority=True),
        Binding("left_square_bracket", "step(-1)", "Previous table", priority=True),
    ]

    def __init__(self, request: ViewRequest, formats: Sequence[Format], state: LiveState) -> None:
        super().__init__(request, formats)
        self._state = state
        self._panes: dict[str, TablePane] = {}
        self._current = request.table or next(iter(state.snapshot.results))
        self._was_chosen = request.table is not None

    @property
    def pane(self) -> TablePane:
        return self._panes[self._current]

    def compose(self) -> ComposeResult:
        yield self._new_pane()

    def count(self, state: LiveState) -> int:
        return sum(map(len, state.snapshot.results.values()))

    def show(self, state: LiveState, *, force: bool = False) -> None:
        self._state = state
        frames = state.snapshot.results
        if not len(frames[self._current]) and not self._was_chosen and self.count(state):
            self._switch(next(name for name, frame in frames.items() if len(frame)))
        if self.count(state) or not state.snapshot.runs_by_id:
            when_empty = f"No {self._current} results yet." if self.count(state) else self.nothing_yet(state)
        else:
            when_empty = (
                "No run has measured anything yet. Timings and scores will appear here; 2 lists the runs."
            )
        self.pane.show(frames[self._current], when_empty=when_empty, settled=is_settled(state), force=force)
        names = self._present()
        tabs = [Tab(name, [(name, ""), (f" {len(frames[name]):,}", "dim")]) for name in names]
        self.pane.show_tabs(tabs if self.count(state) else (), self._current if len(tabs) > 1 else None)

    def on_tab_bar_chosen(self, event: TabBar.Chosen) -> None:
        event.stop()
        self._choose(event.key)

    def action_step(self, step: int) -> None:
        names = self._present()
        self._choose(names[(names.index(self._current) + step) % len(names)])

    def _present(self) -> list[str]:
        return [
            name
            for name, frame in self._state.snapshot.results.items()
            if len(frame) or name == self._current
        ]

    def _choose(self, name: str) -> None:
        self._switch(name)
        self.show(self._state)

    def _switch(self, name: str) -> None:
        self.pane.display = False
        self._current = name
        if name not in self._panes:
            self.mount(self._new_pane())
        self.pane.display = True
        self.take_focus()

    def _new_pane(self) -> TablePane:
        frame = self.request.expecting(self._state.snapshot.results[self._current], self.formats)
        self._panes[self._current] = TablePane(self.request.query(frame, merge=True), self.request.filter)
        return self.pane


class RunsTab(MainTab):
    TITLE = "Runs"
    HINTS = (("enter", "open"), ("/", "filter"), ("s", "sort"), ("f", "failures"), ("n", "next failure"),
             ("w", "wide"), ("c", "columns"), ("m", "merge"), ("y", "copy"), ("e", "export"))  # fmt: skip

    def __init__(self, request: ViewRequest, formats: Sequence[Format], state: LiveState) -> None:
        super().__init__(request, formats)
        terms = parse_filter(request.filter)
        fits = all(applies_to(term, state.snapshot.runs) for term in terms)
        self._pane = TablePane(Query(terms), request.filter) if fits else TablePane(Query())

    @property
    def pane(self) -> TablePane:
        return self._pane

    def compose(self) -> ComposeResult:
        yield self._pane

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

    @property
    def pane(self) -> TablePane:
        return self._pane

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
