"""What `d` compares, and on which screen."""

import os
from typing import Any

from textual.app import App

from benchtui.catalog.live import LiveState
from benchtui.model import Run
from benchtui.tables import tensor_rows
from benchtui.tensors.pairing import Pair
from tui.main_screen.run_picker import pick_run
from tui.panes.table import TablePane
from tui.request import ViewRequest
from tui.screens.base import LiveScreen
from tui.screens.compare import CompareScreen, Contender
from tui.screens.diff import DiffScreen
from tui.screens.inspector.screen import InspectorScreen
from tui.screens.inspector.subject import Subject
from tui.wording.paths import short_path

_GOLDEN_WORDS = ("golden", "bench", "base", "ref")


def open_comparison(app: App[Any], state: LiveState, pane: TablePane, request: ViewRequest) -> None:
    """Two marked tensors, two marked runs, the only two runs, two roots, or this run and one that is picked."""
    sheet = pane.sheet
    if sheet is None or not len(sheet.row_ids):
        app.notify("No rows are in view to compare.")
        return
    frame, chosen = sheet.view.frame, sheet.view.rows[pane.table.chosen_rows]
    marked, listed = state.snapshot.runs_of(frame, chosen), state.snapshot.runs_of(frame, sheet.view.rows)
    if "_handle" in frame.arrays and pane.table.marks and len(chosen) == 2:
        golden, candidate = tensor_rows.entries(frame, chosen)
        pair = Pair(candidate.operator.name + candidate.tensor.slot, golden, candidate)
        app.push_screen(InspectorScreen(state, Subject.of_pair(pair, request.rule)))
    elif len(marked) == 2 or len(listed) == 2:
        app.push_screen(_two_runs(state, request, *(marked if len(marked) == 2 else listed)))
    elif not pane.table.marks and _are_of_two_roots(state, listed):
        app.push_screen(
            CompareScreen(state, [_whole_root(state, 0), _whole_root(state, 1)], request.threshold)
        )
    elif marked and (others := _comparable(state, marked[0], state.snapshot.runs_of(frame, frame.rows))):

        def picked(other: str | None) -> None:
            if other:
                app.push_screen(_two_runs(state, request, marked[0], state.snapshot.runs_by_id[other]))

        app.push_screen(pick_run("Compare this run with", others, like=marked[0]), picked)
    else:
        app.notify("A comparison needs two runs of one format.")


def _with_tensors(state: LiveState) -> set[object]:
    tensors = state.snapshot.tensors
    return {*tensors.values("run", tensors.rows)}


def _two_runs(state: LiveState, request: ViewRequest, *runs: Run) -> LiveScreen:
    base, new = sorted(runs, key=lambda run: _precedence(run, state))
    if {base.id, new.id} <= _with_tensors(state):
        return DiffScreen(state, base, new, request.rule)
    return CompareScreen(state, [Contender.of_run(base), Contender.of_run(new)], request.threshold)


def _are_of_two_roots(state: LiveState, runs: list[Run]) -> bool:
    """Dumps are compared run by run, never root by root."""
    if len(state.roots) != 2 or _with_tensors(state) & {run.id for run in runs}:
        return False
    return {_root_of(run, state) for run in runs} == {0, 1}


def _comparable(state: LiveState, run: Run, others: list[Run]) -> list[Run]:
    dumps = _with_tensors(state)
    return [
        other for other in others if other is not run and (other.format == run.format or other.id in dumps)
    ]


def _whole_root(state: LiveState, position: int) -> Contender:
    root = state.roots[position].root
    return Contender(root.source or short_path(root.path), lambda run: _root_of(run, state) == position)


def _root_of(run: Run, state: LiveState) -> int:
    """A run can lie above its root, as when one step of a dump is named."""
    path = os.path.join(run.path, "")
    tops = [os.path.join(root.real_path, "") for root in state.roots]
    return next((at for at, top in enumerate(tops) if path.startswith(top) or top.startswith(path)), 0)


def _precedence(run: Run, state: LiveState) -> tuple[int, bool, float, int]:
    """The base is the run from the first root, else one that is named like a reference, else the older."""
    return _root_of(run, state), not run.name.lower().startswith(_GOLDEN_WORDS), run.when or 0, run.sequence
