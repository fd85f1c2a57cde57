"""What `d` compares, and on which screen."""

import os
from collections.abc import Sequence
from typing import Any

from textual.app import App

from benchtui.catalog.live import LiveState
from benchtui.fields import Field
from benchtui.model import Run, TableKind
from benchtui.tensors.diff.pairing import Pair
from benchtui.tensors.diff.rules import Rule
from benchtui.tensors.listing import tensor_rows
from benchtui.text import short_path
from tui.main_screen.run_picker import pick_run
from tui.panes.table import TablePane
from tui.screens.compare import CompareScreen, SideSelector
from tui.screens.diff import DiffScreen
from tui.screens.inspector.screen import InspectorScreen
from tui.screens.inspector.subject import Subject

_GOLDEN_WORDS = ("golden", "bench", "base", "ref")


def open_comparison(
    app: App[Any], state: LiveState, pane: TablePane, rule: Rule, threshold: float | None
) -> None:
    """Two marked tensors, two marked runs, the only two runs, two roots, or this run and one that is picked."""
    sheet = pane.sheet
    assert sheet is not None

    def compare(sides: Sequence[SideSelector], runs: Sequence[Run]) -> None:
        are_dumps = {run.id for run in runs} <= _with_tensors(state)
        screen = DiffScreen(state, sides, rule) if are_dumps else CompareScreen(state, sides, threshold)
        app.push_screen(screen)

    def compare_runs(*runs: Run) -> None:
        compare([*map(SideSelector.of_run, sorted(runs, key=lambda run: _precedence(run, state)))], runs)

    frame, chosen = sheet.view.frame, sheet.view.rows[pane.table.chosen_rows]
    marked, listed = frame.runs_of(chosen), frame.runs_of(sheet.view.rows)
    if frame.table.kind is TableKind.TENSORS and pane.table.marks and len(chosen) == 2:
        golden, candidate = tensor_rows.entries(frame, chosen)
        pair = Pair(candidate.operator.name + candidate.tensor.slot, golden, candidate)
        app.push_screen(InspectorScreen(state, Subject.of_pair(pair, rule)))
    elif len(marked) == 2 or len(listed) == 2:
        compare_runs(*(marked if len(marked) == 2 else listed))
    elif (
        not pane.table.marks and len(state.roots) == 2 and {_root_of(run, state) for run in listed} == {0, 1}
    ):
        compare([_whole_root(state, 0), _whole_root(state, 1)], listed)
    elif marked and (others := _comparable(state, marked[0], frame.runs_of(frame.rows))):
        menu = pick_run("Compare this run with", others, like=marked[0])
        menu.ask(app, lambda other: compare_runs(marked[0], frame.runs[other]))
    else:
        app.notify("A comparison needs two runs of one format.")


def _with_tensors(state: LiveState) -> set[object]:
    tensors = state.snapshot.tensors
    return {*tensors.values(Field.RUN, tensors.rows)}


def _comparable(state: LiveState, run: Run, others: list[Run]) -> list[Run]:
    dumps = _with_tensors(state)
    return [
        other for other in others if other is not run and (other.format == run.format or other.id in dumps)
    ]


def _whole_root(state: LiveState, position: int) -> SideSelector:
    root = [*state.roots][position]
    return SideSelector.of_runs(
        root.argument if root.is_remote else root.source or short_path(root.path),
        lambda run: _root_of(run, state) == position,
    )


def _root_of(run: Run, state: LiveState) -> int:
    """A run can lie above its root, as when one step of a dump is named."""
    path = os.path.join(run.path, "")
    tops = [os.path.join(root.real_path, "") for root in state.roots.values()]
    return next((at for at, top in enumerate(tops) if path.startswith(top) or top.startswith(path)), 0)


def _precedence(run: Run, state: LiveState) -> tuple[int, bool, float, int]:
    """The base is the run from the first root, else one that is named like a reference, else the older."""
    return _root_of(run, state), not run.name.lower().startswith(_GOLDEN_WORDS), run.when or 0, run.sequence
