"""Which columns a table shows, and how wide, in the room that it has."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from functools import partial

from rich.cells import cell_len

from benchtui.model import Kind, Role
from benchtui.tables.cells import ColumnCells, heading
from benchtui.tables.view import View
from benchtui.tables.wording import BRIEF_MOMENT_WIDTH

GAP = 2
_NARROWEST_TEXT = 12
_NARROWEST_CHANGE = 7
_NARROWEST_NAME = 16
_WIDEST_WHEN_SCROLLING = 60
_ASKED_FOR = 200
# Text columns grow in steps, each as important as a column of that importance.
_GROWTH = ((24, 57), (36, 43), (64, 25), (10_000, 1))
_NAME_GROWTH = ((24, 67), (36, 58), (48, 43), (10_000, 25))
_DEVIATIONS = 64
_DATE_GROWTH = ((12, 56), (16, 38))


@dataclass(slots=True)
class Slot:
    cells: ColumnCells
    is_key: bool
    width: int = 0
    deviation_width: int = 0

    @property
    def name(self) -> str:
        return self.cells.column.name


@dataclass(frozen=True, slots=True)
class Choice:
    """What the user said about columns."""

    shown: frozenset[str] = field(default_factory=frozenset)
    hidden: frozenset[str] = field(default_factory=frozenset)
    wide: bool = False


def candidates(view: View, *, printed: bool = False, among: Collection[str] | None = None) -> list[Slot]:
    """The columns that hold anything, keys first."""
    frame = view.frame

    def cells(name: str) -> ColumnCells:
        if printed or len(view.rows) < len(frame):
            return ColumnCells(frame, frame.columns[name], view.rows, printed=printed)
        # Of a copy, since a cycle would keep the arrays of old frames alive until the next collection.
        return frame.remembered(
            ("cells", name), lambda: ColumnCells(replace(frame), frame.columns[name], frame.rows)
        )

    names = [*dict.fromkeys((*view.query.group, *frame.columns))]
    slots = [
        Slot(cells(name), name in view.query.group)
        for name in names
        if name in frame.columns and (among is None or name in among)
    ]
    return sorted((slot for slot in slots if not slot.cells.is_empty), key=_place)


def _place(slot: Slot) -> int:
    """Figures come before the texts that are seldom wanted, and long listings come last."""
    column = slot.cells.column
    if column.listing:
        return 2
    return 1 if column.kind is Kind.TEXT and not column.importance and not slot.is_key else 0


def natural_width(slot: Slot, *, deviations: bool, arrow: bool = False) -> int:
    values = slot.cells.value_width
    if deviations and slot.cells.deviation_width:
        values += 1 + slot.cells.deviation_width
    return max(values, _heading_width(slot, arrow))


def _heading_width(slot: Slot, arrow: bool) -> int:
    return cell_len(heading(slot.cells.column)) + arrow


def fit_columns(view: View, room: int, choice: Choice) -> list[Slot]:
    """Lean: what matters most, within `room`. Wide: everything, with keys in at most half of it."""
    sorted_by = {sort.column for sort in view.query.sort[:1]}
    asked_for = {*choice.shown, *sorted_by, *view.query.group}
    wanted = [
        n for n, column in view.frame.columns.items() if choice.wide or column.importance or n in asked_for
    ]
    slots = candidates(view, among={*wanted} - choice.hidden)
    if not choice.wide:
        # Rows that are simply in their own order need no column to say so.
        _spend(view, slots, room, choice.shown | (sorted_by - {"order"}), sorted_by)
        return _keys_first([slot for slot in slots if slot.width])
    keys = [slot for slot in slots if slot.is_key and not slot.cells.column.listing]
    _spend(view, keys, room // 2, frozenset(), sorted_by)
    for slot in slots:
        if not slot.width:
            slot.is_key = False
            slot.deviation_width = slot.cells.deviation_width
            natural = natural_width(slot, deviations=True, arrow=slot.name in sorted_by)
            slot.width = min(natural, _WIDEST_WHEN_SCROLLING, max(room // 2 - GAP, _NARROWEST_TEXT))
    return _keys_first(slots)


def _keys_first(slots: list[Slot]) -> list[Slot]:
    return sorted(slots, key=lambda slot: not slot.is_key)


def _importance(view: View, slot: Slot, asked_for: frozenset[str]) -> float:
    column = slot.cells.column
    if slot.name in asked_for or (slot.is_key and slot.name not in view.frame.table.merge_keys):
        return _ASKED_FOR
    if column.listing:
        return 0
    # A column that says the same on every row gives way to those that tell rows apart.
    telling = column.importance >= 95 or column.kind is Kind.TIME or not slot.cells.is_constant
    return column.importance if telling else min(column.importance, 40 + column.importance / 10)


def _spend(view: View, slots: list[Slot], room: int, asked_for: frozenset[str], sorted_by: set[str]) -> None:
    """Buys columns, deviations and longer text, in order of importance, for as long as there is room."""
    room += GAP

    def open_column(slot: Slot, must: bool) -> int:
        width = natural_width(slot, deviations=False, arrow=slot.name in sorted_by)
        column = slot.cells.column
        if f"{slot.name}.rank" in view.frame.arrays and not column.right_aligned:
            width = min(width, _NARROWEST_CHANGE)
        elif column.kind is Kind.TEXT and slot.name not in ("status", "verdict", "change"):
            width = min(width, _NARROWEST_NAME if column.importance == 100 else _NARROWEST_TEXT)
        elif column.kind is Kind.TIME:
            width = max(BRIEF_MOMENT_WIDTH, _heading_width(slot, slot.name in sorted_by))
        elif column.role is Role.METRIC and view.merged:
            width = max(width, 7)  # A folded group shows a range.
        slot.width = width if must or width + GAP <= room else 0
        return slot.width and slot.width + GAP

    def complete(slot: Slot, limit: int = 100) -> int:
        """A deviation or a full date is shown whole or not at all."""
        extra = max(min(natural_width(slot, deviations=True), limit) - slot.width, 0)
        if not slot.width or extra > room:
            return 0
        slot.width, slot.deviation_width = slot.width + extra, slot.cells.deviation_width
        return extra

    def grow(slot: Slot, limit: int) -> int:
        natural = natural_width(slot, deviations=False, arrow=slot.name in sorted_by)
        extra = max(min(min(natural, limit) - slot.width, room), 0) if slot.width else 0
        slot.width += extra
        return extra

    purchases: list[tuple[float, Callable[[], int]]] = []
    for slot in slots:
        importance = _importance(view, slot, asked_for)
        if not importance:
            continue
        purchases.append((importance, partial(open_column, slot, importance >= 100)))
        if slot.cells.column.kind is Kind.TEXT:
            steps = _NAME_GROWTH if slot.cells.column.importance == 100 else _GROWTH
            tie_break = min(importance, 100) / 1000
            purchases += [(min(rank + tie_break, importance), partial(grow, slot, to)) for to, rank in steps]
        elif slot.cells.column.kind is Kind.TIME:
            purchases += [(min(rank, importance), partial(complete, slot, to)) for to, rank in _DATE_GROWTH]
        elif slot.cells.deviation_width:
            purchases.append((min(_DEVIATIONS + importance / 1000, importance), partial(complete, slot)))
    for _, buy in sorted(purchases, key=lambda purchase: -purchase[0]):
        room -= buy()
