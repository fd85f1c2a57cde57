"""A view as aligned text or as Markdown."""

import re
import textwrap
from collections.abc import Collection, Sequence
from functools import partial
from itertools import pairwise

import numpy as np
from rich.cells import cell_len

from benchtui.fields import Aspect
from benchtui.frames.frame import Indices
from benchtui.model import Tier
from benchtui.query.faults import faults
from benchtui.query.settings import ViewSettings
from benchtui.query.view import View
from benchtui.render.cells import heading
from benchtui.render.layout import GAP, Slot, candidates, fit_columns, natural_width
from benchtui.render.remarks import LookAlikes, other_metrics, row_remark
from benchtui.render.shortening import cut_end, pad
from benchtui.text import printable

_WIDEST = 100
_MARKDOWN_ACTIVE = re.compile(r"[\\|`*\[\]<>&~$]|(?<![^\W_])_|_(?![^\W_])|(?<![\w])[@#](?=\w)")


def printed_slots(view: View, names: Sequence[str] = (), *, lean: bool) -> list[Slot]:
    """The named columns in that order, or else all that matter."""
    slots = candidates(view, printed=True, among=names or None)
    if names:
        return sorted(slots, key=lambda slot: names.index(slot.name))
    sorted_by = {sort.column for sort in view.query.sort[:1]}
    slots = [
        s
        for s in slots
        if s.cells.column.importance > Tier.HIDDEN
        or s.is_key
        or (s.name in sorted_by and s.cells.column.better)
    ]
    return [slot for slot in slots if not (lean and slot.cells.column.listing)]


def as_text(view: View, names: Sequence[str] = (), *, lean: bool = False, room: int | None = None) -> str:
    """With `room`, columns give way as they do on screen, and remarks go under their rows."""
    slots = printed_slots(view, names, lean=lean)
    for slot in slots:
        slot.width, slot.deviation_width = (
            min(natural_width(slot, deviations=True), max(_WIDEST, len(slot.cells.column.title))),
            slot.cells.deviation_width,
        )
    if (
        room is None
        or sum(GAP + (len(heading(s.cells.column)) if s.cells.column.listing else s.width) for s in slots)
        - GAP
        <= room
    ):
        return _aligned(view, slots, lean, room)
    fitting = fit_columns(view, room, ViewSettings(), among=[slot.name for slot in slots])
    fitting = sorted(fitting, key=lambda slot: names.index(slot.name)) if names else fitting
    left_out = [slot.name for slot in slots if slot.name not in {kept.name for kept in fitting}]
    note = printable(f"No room for: {', '.join(left_out)}. --columns chooses.") if left_out else ""
    return _aligned(view, fitting, lean, room, said={slot.name for slot in slots}) + "".join(
        f"{line}\n" for line in textwrap.wrap(note, room)
    )


def _aligned(view: View, slots: list[Slot], lean: bool, room: int | None, said: Collection[str] = ()) -> str:
    """Long listings, such as a system's description, become numbered notes under the table."""
    firsts = np.zeros(len(view.rows), np.bool_)
    firsts[view.starts[:-1]] = True
    headings, columns, notes = [], [], []
    for slot in slots:
        title = heading(slot.cells.column)
        if slot.cells.column.listing:
            values = slot.cells.texts(view.rows)
            numbers = {value: f"[{at}]" for at, value in enumerate(filter(None, dict.fromkeys(values)), 1)}
            notes += [f"{title} {number}  {value}" for value, number in numbers.items()]
            width = max(len(title), len(f"[{len(numbers)}]"))
            texts = [numbers.get(value, "").ljust(width) for value in values]
        else:
            width, texts = slot.width, slot.cells.fitted_texts(view.rows, slot.width, slot.deviation_width)
        if slot.is_key:
            texts = [
                text if first else " " * width for text, first in zip(texts, firsts.tolist(), strict=True)
            ]
        headings.append(pad(cut_end(title, width), width, right=slot.cells.right_aligned))
        columns.append(texts)
    remarks, gap = _remarks(view, slots, lean=lean, said=said), " " * GAP
    below: list[str] = []
    if room is not None:
        wrap = partial(textwrap.fill, width=room, subsequent_indent="    ")
        notes = [*map(wrap, notes)]
        if sum(map(len, headings)) + GAP * len(headings) + max(map(len, remarks), default=0) > room:
            below, remarks = (
                [text and f"\n{wrap(text, initial_indent='    ')}" for text in remarks],
                [""] * len(remarks),
            )
    header = gap.join([*headings, "Note" if any(remarks) else ""]).rstrip()
    lines = [gap.join(cells).rstrip() for cells in zip(*columns, remarks, strict=True)]
    lines = [*map(str.__add__, lines, below)] if below else lines
    if view.merged:
        lines = ["\n".join(lines[start:stop]) + "\n" for start, stop in pairwise(view.starts.tolist())]
    table = "\n".join([header, "-" * cell_len(header), *lines]).rstrip()
    return "\n".join([table, *([""] if notes else []), *notes]) + "\n"


def as_markdown(view: View, slots: list[Slot] | None = None, *, lean: bool = True) -> str:
    """No cell is left blank for the one above, so that rows can be cut out of it."""
    slots = slots or printed_slots(view, lean=lean)
    columns = [[heading(slot.cells.column), *_with_deviations(slot, view.rows)] for slot in slots]
    if any(remarks := _remarks(view, slots, lean=lean)):
        columns.append(["Note", *remarks])
    right = {at for at, slot in enumerate(slots) if slot.cells.right_aligned}
    return markdown_table([*zip(*columns, strict=True)], right)


def markdown_table(rows: Sequence[Sequence[str]], right_aligned: Collection[int] = ()) -> str:
    """The first row is the header."""
    lines = [[*map(escape_markdown, row)] for row in rows]
    lines[1:1] = [["---:" if at in right_aligned else "---" for at in range(len(row))] for row in rows[:1]]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def escape_markdown(text: str) -> str:
    return _MARKDOWN_ACTIVE.sub(r"\\\g<0>", text)


def _with_deviations(slot: Slot, rows: Indices) -> list[str]:
    pairs = zip(slot.cells.texts(rows), slot.cells.deviations(rows), strict=True)
    return [f"{text} {deviation}".rstrip() for text, deviation in pairs]


def _remarks(view: View, slots: list[Slot], *, lean: bool, said: Collection[str] = ()) -> list[str]:
    """For tables of results: what the columns leave unsaid about each row."""
    frame, rows = view.frame, view.rows
    remarks: list[list[str]] = [[] for _ in rows]
    shown = [*said, *(slot.name for slot in slots)]
    if not frame.holds_results:
        return [""] * len(rows)
    for column in frame.metrics:
        suspect = Aspect.SUSPECT.of(column.name)
        for at in np.flatnonzero(frame.filled(suspect, rows)).tolist():
            if (why := frame.text(suspect, rows[at])) != frame.text("note", rows[at]):
                remarks[at].append(printable(f"{column.title}: {why}"))
    for at, text in enumerate(other_metrics(frame, rows, shown, lean=lean)):
        if text:
            remarks[at].append(text)
    for at in np.flatnonzero(faults(frame, rows) | frame.has_word("status", rows, ("running",))).tolist():
        remarks[at].append(row_remark(frame, rows[at]).text)
    alike = LookAlikes(view, [slot.name for slot in slots if slot.is_key])
    for group in np.flatnonzero(alike.groups).tolist():
        remarks[view.starts[group]].append(alike.difference(group))
    return ["; ".join(filter(None, said)) if said else "" for said in remarks]
