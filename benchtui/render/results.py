"""Rows as Markdown for a pull request."""

from collections.abc import Sequence
from dataclasses import replace

from benchtui.analysis.compare.changes import BASE, CHANGE, CHANGED_VERSIONS, ChangeColumn
from benchtui.frames.series import with_role
from benchtui.model import Role
from benchtui.query.view import View
from benchtui.render.cells import heading
from benchtui.render.printing import as_markdown, escape_markdown, printed_slots


def results_markdown(
    view: View, changes: ChangeColumn | None, names: Sequence[str] = (), *, lean: bool = True
) -> str:
    """The named columns, or else the usual ones. Results also get their baseline's figure and their versions."""
    if not view.frame.holds_results:
        return as_markdown(view, printed_slots(view, names, lean=lean), lean=lean)
    if changes is not None:
        view = replace(view, frame=changes.with_bases(view.frame, view.rows))
    frame = view.frame
    names = [*(names or (slot.name for slot in printed_slots(view, lean=lean)))]
    versions = [
        name
        for name in with_role(Role.VERSION, frame)
        if not frame.columns[name].listing and frame.columns[name].importance
    ]
    if changes is not None and CHANGE.name in names:
        names[names.index(CHANGE.name) : names.index(CHANGE.name) + 1] = (
            BASE.name,
            CHANGE.name,
            CHANGED_VERSIONS.name,
        )
    slots = printed_slots(view, [*dict.fromkeys((*names, *versions))], lean=lean)
    can_go = (slot for slot in slots if slot.name not in (frame.table.named_by, BASE.name, CHANGE.name))
    shared = [slot for slot in can_go if slot.cells.is_constant]
    said = " · ".join(
        f"{heading(slot.cells.column)}: {slot.cells.texts(view.rows[:1])[0]}" for slot in shared
    )
    table = as_markdown(view, [slot for slot in slots if slot not in shared], lean=lean)
    return f"All rows: {escape_markdown(said)}\n\n{table}" if said else table
