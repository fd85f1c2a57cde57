"""Saving a view from the app: ask where, never replace without asking, never write where we watch."""

import os
import tempfile
from collections.abc import Sequence
from functools import partial
from typing import Any

from textual.app import App

from benchtui.catalog.catalog import Snapshot
from benchtui.tables import export
from benchtui.tables.printing import as_markdown, printed_slots
from benchtui.tables.view import View
from benchtui.text import plural, printable
from benchtui.watch.roots import Root
from tui.guidance import short_path
from widgets.background import in_background
from widgets.dialogs import Confirm, Prompt

_KINDS = (".csv", ".md", ".json")


def render(view: View, snapshot: Snapshot, kind: str) -> str:
    frame = view.frame
    is_results = frame.table.name in snapshot.results
    if kind == ".md":
        return as_markdown(view, printed_slots(view, lean=True))
    if kind == ".csv":
        return export.as_csv([view], name_tables=is_results)
    if not is_results and frame is not snapshot.runs:
        return export.as_json({frame.table.name: export.plain_records(view)}, snapshot.problems)
    runs = [snapshot.runs_by_id[str(run)] for run in dict.fromkeys(frame.values("run", view.rows))]
    results = export.result_records([view] if is_results else [])
    return export.as_json({"runs": [*map(export.run_record, runs)], "results": results}, snapshot.problems)


class Export:
    def __init__(self, app: App[Any], view: View, snapshot: Snapshot, roots: Sequence[Root]) -> None:
        self._app = app
        self._view = view
        self._snapshot = snapshot
        self._watched = [os.path.realpath(root.path) for root in roots]

    def start(self) -> None:
        name = f"benchtui-{self._view.frame.table.name}.csv"
        places = (
            name,
            *(os.path.join(folder, name) for folder in (os.path.expanduser("~"), tempfile.gettempdir())),
        )
        default = next((place for place in places if not self._is_watched(place)), name)
        self._ask(short_path(default), "End the name with .csv, .md or .json.")

    def _ask(self, path: str, explanation: str) -> None:
        title = f"Export {plural(len(self._view.rows), 'row')}"
        self._app.push_screen(Prompt(title, explanation, path), self._named)

    def _named(self, typed: str | None) -> None:
        if not typed:
            return
        path = os.path.abspath(os.path.expanduser(typed.strip()))
        if os.path.splitext(path)[1].lower() not in _KINDS:
            self._ask(typed, "That ending is not known. End the name with .csv, .md or .json.")
        elif self._is_watched(path):
            self._ask(typed, "That is inside a watched folder, which benchtui only reads. Choose another.")
        elif os.path.lexists(path):
            question = Confirm("Replace the file?", printable(f"{short_path(path)} exists."))
            self._app.push_screen(question, lambda agreed: self._write(path) if agreed else None)
        else:
            self._write(path)

    def _write(self, path: str) -> None:
        def work() -> None:
            export.write_whole(path, render(self._view, self._snapshot, os.path.splitext(path)[1].lower()))

        in_background(self._app, work, partial(self._written, printable(short_path(path))))

    def _written(self, path: str, error: Exception | None) -> None:
        if error is None:
            self._app.notify(f"Saved {path}", markup=False)
        else:
            reason = getattr(error, "strerror", None) or error
            self._app.notify(f"Could not save {path}: {reason}", severity="error", markup=False)

    def _is_watched(self, path: str) -> bool:
        inside = os.path.join(os.path.realpath(path), "")
        return any(inside.startswith(os.path.join(root, "")) for root in self._watched)
