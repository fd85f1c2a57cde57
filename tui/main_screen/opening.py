"""Which screen Enter leads to."""

import os
from dataclasses import replace

from benchtui.catalog.frame import Frame
from benchtui.catalog.listing import PASSED_OVER
from benchtui.catalog.live import LiveState
from benchtui.catalog.rows import CHECKS
from benchtui.model import Log
from benchtui.tensors.handles import Operator
from benchtui.tensors.naming import Entry
from benchtui.tensors.pairing import Pair
from tui.request import ViewRequest
from tui.screens.base import LiveScreen
from tui.screens.detail import DetailScreen
from tui.screens.inspector.screen import InspectorScreen
from tui.screens.inspector.subject import Subject
from tui.wording.paths import short_path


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
    check = None if evidence is None else run.checks[int(evidence)]
    if check is not None and check.tensors:
        operator = Operator(check.name, "", 0, check.tensors)
        golden, candidate = (Entry(operator, tensor) for tensor in check.tensors)
        pair = Pair(check.name, golden, candidate)
        return InspectorScreen(state, Subject.of_pair(pair, replace(request.rule, name=check.rule)))
    if frame.table is CHECKS and path:
        line = frame.number("line", row)
        return DetailScreen(state, run, Log(os.path.basename(path), path, int(line) if line else None))
    return DetailScreen(state, run, None, change)
