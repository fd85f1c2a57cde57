"""Which screen Enter and `d` lead to."""

import os
from dataclasses import replace
from typing import Any

from textual.app import App

from benchtui.catalog.frame import Frame
from benchtui.catalog.listing import PASSED_OVER
from benchtui.catalog.live import LiveState
from benchtui.model import Log, Run
from benchtui.tables import tensor_rows
from benchtui.tensors.handles import Operator
from benchtui.tensors.naming import Entry
from benchtui.tensors.pairing import Pair
from tui.main_screen.run_picker import pick_run
from tui.panes.table import TablePane
from tui.request import ViewRequest
from tui.screens.base import LiveScreen
from tui.screens.compare import CompareScreen, Contender
from tui.screens.detail import DetailScreen
from tui.screens.diff import DiffScreen
from tui.screens.inspector.screen import InspectorScreen
from tui.screens.inspector.subject import Subject
from tui.wording.paths import short_path

_GOLDEN_WORDS = ("golden", "bench", "base", "ref")


def open_row(
    state: LiveState, frame: Frame, row: int, request: ViewRequest, change: str
) -> LiveScreen | None:
    if "_handle" in frame.arrays:
        return InspectorScreen(state, Subject.of(Entry(*frame.arrays["_handle"][row])))
    run, path = state.snapshot.runs_by_id.get(frame.text("run", row)), frame.text("path", row)
    if run is None:
        readable = frame.text("state", row) != PASSED_OVER and frame.number("size", row) is not None
        return DetailScreen(state, None, Log(short_path(path), path, 1)) if readable else None
    evidence = frame.number("_evidence", row)
    if evidence is not None and (tensors := run.checks[int(evidence)].tensors):
        operator = Operator(frame.text("check", row), "", 0, tensors)
        pair = Pair(operator.name, Entry(operator, tensors[0]), Entry(operator, tensors[1]))
        return InspectorScreen(
            state, Subject.of_pair(pair, replace(request.rule, name=run.checks[int(evidence)].rule))
        )
    line = frame.number("line", row)
    log = (
        Log(os.path.basename(path), path, int(line) if line else None)
        if "verdict" in frame.columns and path
        else None
    )
    return DetailScreen(state, run, log, change)


def open_comparison(app: App[Any], state: LiveState, pane: TablePane, request: ViewRequest) -> None:
    """Two marked tensors, two marked runs, the only two runs, two roots, or this run and one that is picked."""
    sheet, snapshot = pane.sheet, state.snapshot
    if sheet is None or not len(sheet.row_ids):
        app.notify("No rows are in view to compare.")
        return
    frame, chosen = sheet.view.frame, sheet.view.rows[pane.table.chosen_rows]
    if "_handle" in frame.arrays and pane.table.marks and len(chosen) == 2:
        golden, candidate = tensor_rows.entries(frame, chosen)
        pair = Pair(candidate.operator.name + candidate.tensor.slot, golden, candidate)
        app.push_screen(InspectorScreen(state, Subject.of_pair(pair, request.rule)))
        return
    with_tensors = {*snapshot.tensors.values("run", snapshot.tensors.rows)}

    def runs_of(rows: Any) -> list[Run]:
        return [snapshot.runs_by_id[str(run)] for run in dict.fromkeys(frame.values("run", rows)) if run]

    def compare(*runs: Run) -> None:
        base, new = sorted(runs, key=lambda run: _precedence(run, state))
        if {base.id, new.id} <= with_tensors:
            app.push_screen(DiffScreen(state, base, new, request.rule))
        else:
            app.push_screen(CompareScreen(state, [*map(Contender.of_run, (base, new))], request.threshold))

    marked, listed = runs_of(chosen), runs_of(sheet.view.rows)
    by_root = [
        [run for run in listed if _root_of(run, state) == position] for position in range(len(state.roots))
    ]
    if len(marked) == 2 or (len(listed) == 2 and len(marked) < 2):
        compare(*(marked if len(marked) == 2 else listed))
    elif (
        not pane.table.marks
        and len(by_root) == 2
        and all(by_root)
        and not with_tensors & {r.id for r in listed}
    ):
        app.push_screen(
            CompareScreen(state, [_whole_root(state, 0), _whole_root(state, 1)], request.threshold)
        )
    elif marked and (
        others := [
            run
            for run in runs_of(frame.rows)
            if run is not marked[0] and (run.format == marked[0].format or run.id in with_tensors)
        ]
    ):
        picker = pick_run("Compare this run with", others)
        app.push_screen(
            picker, lambda other: compare(marked[0], snapshot.runs_by_id[other]) if other else None
        )
    else:
        app.notify("A comparison needs two runs of one format.")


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
