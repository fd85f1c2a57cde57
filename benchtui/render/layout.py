"""Which columns a table shows, and how wide, in the room that it has."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from rich.cells import cell_len

from benchtui.frames.keys import count_distinct, varies
from benchtui.model import HARDWARE, VERSIONS, Kind, Look, Role, Tier
from benchtui.query.settings import ViewSettings
from benchtui.query.view import View
from benchtui.render.cells import ColumnCells
from benchtui.render.wording import BRIEF_MOMENT_WIDTH

GAP = 2
_NARROWEST_TEXT = 12
_NARROWEST_NAME = 16
_NARROWEST_RANGE = 7
_NARROWEST_BY_LOOK = {Look.CHANGE: 7, Look.STAGES: 6, Look.STATE: 100, Look.TAG: 13, Look.PROSE: 18}
_WIDEST_WHEN_SCROLLING = 60
_FIRST_ROWS = 20
_ASKED_FOR = 200
# Text columns grow in steps, each as important as a column of that importance.
_GROWTH = ((24, 57), (36, 43), (64, 25), (10_000, 1))
_NAME_GROWTH = ((24, 67), (36, 58), (48, 43), (10_000, 25))
_BARE_NAMES, _WIDEST_BARE_NAME = 85.5, 28
"""The importance and the width limit of showing a name in full without its publisher. It outranks minor keys."""
_DEVIATIONS, _CHANGING_VERSION, _DISTINGUISHING_DATE = 64, 61, 91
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

    names = [name for name in dict.fromkeys((*view.query.group, *frame.columns)) if isinstance(name, str)]
    slots = [
        Slot(cells(name), name in view.query.group)
        for name in names
        if name in frame.columns and (among is None or name in among)
    ]
    # The hardware and versions that benchtui adds to each row get a column only where they vary.
    slots = [
        s for s in slots if s.is_key or s.name not in (HARDWARE, VERSIONS) or varies(frame, view.rows, s.name)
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
    return cell_len(slot.cells.heading) + (1 if arrow else 0)


def fit_columns(
    view: View, room: int, choice: ViewSettings, among: Collection[str] | None = None
) -> list[Slot]:
    """Lean: the chosen columns, or what matters most, within `room`. Wide: all, with keys in half of it."""
    sorted_by, chosen = {str(sort.column) for sort in view.query.sort[:1]}, choice.columns_of(view.frame)
    asked_for = {*chosen, *sorted_by, *view.query.group}
    least = Tier.HIDDEN if choice.wide else Tier.HIDDEN + 1
    wanted = [
        name for name, column in view.frame.columns.items() if column.importance >= least or name in asked_for
    ]
    slots = candidates(view, among=among or (chosen if chosen and not choice.wide else wanted))
    if not choice.wide:
        _Widths(view, room, sorted_by).allot(slots, chosen if among else {*chosen, *sorted_by})
        slots.sort(key=lambda slot: chosen.index(slot.name) if chosen else 0)
        return _keys_first([slot for slot in slots if slot.width])
    keys = [slot for slot in slots if slot.is_key and not slot.cells.column.listing]
    _Widths(view, room // 2, sorted_by).allot(keys, ())
    for slot in slots:
        if not slot.width:
            slot.is_key = False
            slot.deviation_width = slot.cells.deviation_width
            natural = natural_width(slot, deviations=True, arrow=slot.name in sorted_by)
            slot.width = min(natural, _WIDEST_WHEN_SCROLLING, max(room // 2 - GAP, _NARROWEST_TEXT))
    return _keys_first(slots)


def _keys_first(slots: list[Slot]) -> list[Slot]:
    return sorted(slots, key=lambda slot: not slot.is_key)


def _importance(view: View, slot: Slot, asked_for: Collection[str]) -> float:
    column = slot.cells.column
    if slot.name in asked_for or (slot.is_key and slot.name not in view.frame.table.merge_keys):
        return _ASKED_FOR
    if column.listing:
        return 0
    if column.role is Role.VERSION and column.importance > Tier.HIDDEN and not slot.cells.is_constant:
        return max(column.importance, _CHANGING_VERSION)
    if column.kind is Kind.TIME and column.per_run and _repeats_a_series(view, slot.name):
        return max(column.importance, _DISTINGUISHING_DATE)
    # A column that is constant, or mostly blank on the first screen, ranks lower.
    is_verdict = column.look in (Look.CHANGE, Look.TAG)
    is_optional = slot.is_key or (column.role in (Role.INFO, Role.PLACE) and not is_verdict)
    is_uninformative = slot.cells.is_constant or (
        is_optional and view.frame.filled(slot.name, view.rows[:_FIRST_ROWS]).mean() < 1 / 4
    )
    keeps_rank = column.importance >= Tier.PROTECTED or column.kind is Kind.TIME or not is_uninformative
    return column.importance if keeps_rank else min(column.importance, 40 + column.importance / 10)


def _repeats_a_series(view: View, date: str) -> bool:
    """Whether the first screen has rows that only their date tells apart."""
    frame, rows = view.frame, view.rows[:_FIRST_ROWS]
    labels = [name for name, column in frame.columns.items() if column.role in (Role.IDENTITY, Role.PLACE)]
    return count_distinct(frame, rows, [*labels, date]) > count_distinct(frame, rows, labels)


class _Widths:
    """Adds columns, deviations and longer text in order of importance, until the width is used."""

    def __init__(self, view: View, room: int, sorted_by: Collection[str]) -> None:
        self._view = view
        self._room = room + GAP
        self._sorted_by = sorted_by
        self._slots: dict[str, Slot] = {}

    def allot(self, slots: list[Slot], asked_for: Collection[str]) -> None:
        self._slots = {slot.name: slot for slot in slots}
        steps = [
            step
            for slot in sorted(slots, key=lambda slot: slot.cells.column.role is not Role.METRIC)
            if (importance := _importance(self._view, slot, asked_for))
            for step in self._steps(slot, importance)
        ]
        for _, widen in sorted(steps, key=lambda step: -step[0]):
            self._room -= widen()

    def _steps(self, slot: Slot, importance: float) -> Iterator[tuple[float, Callable[[], int]]]:
        """Each step's importance, and a function that widens the column and returns the cells that it took."""
        column = slot.cells.column
        yield importance, partial(self._open, slot, must=importance >= Tier.ALWAYS)
        if column.kind is Kind.TEXT:
            if column.look is Look.NAME and column.name == self._view.frame.table.named_by:
                names = self._view.frame.values(column.name, self._view.rows[:_FIRST_ROWS])
                bare = max((cell_len(str(name).rpartition("/")[2]) for name in names), default=0)
                yield min(_BARE_NAMES, importance), partial(self._grow, slot, min(bare, _WIDEST_BARE_NAME))
            tie_break = min(importance, Tier.ALWAYS) / 1000
            for limit, rank in _NAME_GROWTH if column.name == self._view.frame.table.named_by else _GROWTH:
                yield min(rank + tie_break, importance), partial(self._grow, slot, limit)
        elif column.kind is Kind.TIME:
            for limit, rank in _DATE_GROWTH:
                yield min(rank, importance), partial(self._complete, slot, limit)
        elif slot.cells.deviation_width:
            yield min(_DEVIATIONS + importance / 1000, importance), partial(self._complete, slot)

    def _open(self, slot: Slot, *, must: bool) -> int:
        width = self._narrowest(slot)
        partner = self._slots.get(slot.cells.column.goes_with)
        if not must and (width + GAP > self._room or (partner and not partner.width)):
            return 0
        slot.width = width
        return width + GAP

    def _narrowest(self, slot: Slot) -> int:
        column = slot.cells.column
        if column.kind is Kind.TIME:
            return max(BRIEF_MOMENT_WIDTH, _heading_width(slot, slot.name in self._sorted_by))
        if column.kind is Kind.TEXT:
            usual = _NARROWEST_NAME if column.name == self._view.frame.table.named_by else _NARROWEST_TEXT
            brief = max(slot.cells.brief_width, _heading_width(slot, slot.name in self._sorted_by))
            return min(brief, _NARROWEST_BY_LOOK.get(column.look, usual))
        shows_ranges = column.role is Role.METRIC and self._view.merged
        return max(self._natural(slot), _NARROWEST_RANGE if shows_ranges else 0)

    def _complete(self, slot: Slot, limit: int = 100) -> int:
        """A deviation or a full date is shown whole or not at all."""
        extra = max(min(natural_width(slot, deviations=True), limit) - slot.width, 0)
        if not slot.width or extra > self._room:
            return 0
        slot.width, slot.deviation_width = slot.width + extra, slot.cells.deviation_width
        return extra

    def _grow(self, slot: Slot, limit: int) -> int:
        if not slot.width:
            return 0
        extra = max(min(min(self._natural(slot), limit) - slot.width, self._room), 0)
        slot.width += extra
        return extra

    def _natural(self, slot: Slot) -> int:
        return natural_width(slot, deviations=False, arrow=slot.name in self._sorted_by)


def printed_slots(view: View, names: Sequence[str] = (), *, lean: bool) -> list[Slot]:
    """The named columns in that order, or else all that matter."""
    slots = candidates(view, printed=True, among=names or None)
    if names:
        return sorted(slots, key=lambda slot: names.index(slot.name))
    sorted_by = {sort.column for sort in view.query.sort[:1]}

    def matters(slot: Slot) -> bool:
        column = slot.cells.column
        return (
            column.importance > Tier.HIDDEN or slot.is_key or bool(slot.name in sorted_by and column.better)
        )

    return [slot for slot in slots if matters(slot) and not (lean and slot.cells.column.listing)]
