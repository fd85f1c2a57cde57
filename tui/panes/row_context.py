"""The whole of what the cursor is on, which the table may have cut."""

from collections.abc import Callable

import numpy as np
from rich.cells import cell_len
from textual.content import Content

from benchtui.catalog.frame import Frame
from benchtui.model import LIST_SEPARATOR
from benchtui.tables.cells import ColumnCells
from benchtui.tables.remarks import row_remark
from benchtui.text import printable
from tui.panes.sheet import Sheet
from tui.wording.paths import short_path
from widgets.merged_table import MergedTable
from widgets.tones import Toned, content

Explain = Callable[[int], str]

_SEPARATOR: Toned = (" · ", "dim")


def context_line(sheet: Sheet, table: MergedTable, explain: Explain) -> list[Toned]:
    rows = table.cursor_rows
    slot = next((slot for slot in sheet.slots if slot.name == table.cursor_key), None)
    if not rows or slot is None or rows[-1] >= len(sheet.row_ids):
        return []
    frame, row = sheet.view.frame, int(sheet.view.rows[rows[0]])
    if (
        slot.name == "change"
        and len(rows) == 1
        and (sentences := explain(int(frame.ids[row])).split("\n")[1:])
    ):
        about = next(
            (text for text in sentences if frame.text("change", row).startswith(text.split(" ")[0])),
            sentences[0],
        )
        return [(about.partition(". ")[2], "dim")]
    said: list[Toned] = []
    if (len(rows) == 1 or slot.is_key) and (text := slot.cells.whole(row)):
        said.append((f"{printable(slot.cells.column.title)}: {short_path(text)}", "dim"))
    if len(rows) == 1 and sheet.has_metrics:
        said.append(row_remark(frame, row))
    elif len(rows) == 1 and slot.name not in ("note", "message"):
        said.append((printable(frame.text("message", row) or frame.text("note", row)), ""))
    cut = (s for s in sheet.slots if s.cells.column.names_row and s is not slot)
    name = next((text for s in cut if cell_len(text := s.cells.whole(row)) > s.width), "")
    group = int(sheet.starts.searchsorted(rows[0], "right")) - 1
    said += [(name, "dim"), (sheet.difference(group), "dim")]
    return [piece for part in said if part[0] for piece in (_SEPARATOR, part)][1:]


def whole_row(frame: Frame, row: int, explain: Explain) -> Content:
    fields = [
        (printable(column.title), text.replace(LIST_SEPARATOR, "\n") if column.listing else text)
        for column in frame.columns.values()
        if (text := ColumnCells(frame, column, np.array([row]), printed=True).whole(row))
    ]
    fields += [("Why", change)] if (change := explain(int(frame.ids[row]))) else []
    width = max(len(title) for title, _ in fields) + 2
    lines = [
        content([(title.ljust(width), "dim"), (text.replace("\n", "\n" + " " * width), "")])
        for title, text in fields
    ]
    return Content("\n").join(lines)
