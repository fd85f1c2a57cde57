"""The inspector's pages. Each reads what it needs in the background, and draws the last that it got."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from textual.message_pump import MessagePump

from benchtui.tensors.diff.places import axis_errors
from benchtui.tensors.measure.pictures import read_patch, scale_down
from benchtui.tensors.measure.planes import Plane
from benchtui.tensors.storage.handles import Values
from benchtui.tensors.storage.windows import Progress, part_of
from tui.screens.inspector import captions, drawing
from tui.screens.inspector.drawing import DrawnLine, element_text
from tui.screens.inspector.subject import Panel
from widgets.background import Job


class Page:
    def __init__(self, owner: MessagePump, arrived: Callable[[], None]) -> None:
        self.job = Job(owner)
        self._arrived = arrived
        self._asked: Hashable = None
        self._got: tuple[Hashable, list[NDArray[Any]] | Exception] | None = None

    def forget(self) -> None:
        self.job.cancel()
        self._asked = self._got = None

    def _arrays(
        self, key: Hashable, read: Callable[[Progress], list[NDArray[Any]]]
    ) -> list[NDArray[Any]] | str:
        """The arrays for this key or, until they are there, what to say instead."""

        def done(outcome: list[NDArray[Any]] | Exception) -> None:
            self._got = key, outcome
            self._arrived()

        if key != self._asked:
            self._asked = key
            self.job.start(read, done)
        if self._got is None or self._got[0] != key:
            return "Stopped." if self.job.progress is None else ""
        outcome = self._got[1]
        return captions.unreadable(outcome) if isinstance(outcome, Exception) else outcome


class GridPage(Page):
    def __init__(self, owner: MessagePump, arrived: Callable[[], None]) -> None:
        super().__init__(owner, arrived)
        self.page_rows = 1
        self.under_cursor: list[str] = []
        self._lines: list[DrawnLine] = []
        self._shown = range(0), range(0)
        self._margin, self._cell = 0, 1

    def steps_to(self, plane: Plane, x: int, y: int) -> tuple[int, int]:
        """From the cursor to the value that is drawn at this point, down and across."""
        rows, cols = self._shown
        row = y % (len(rows) + 1) - 1  # Each panel has a line of headings.
        column = (x - self._margin) // self._cell if plane.across is not None else 0
        if row < 0 or not 0 <= column < len(cols):
            return 0, 0
        return rows[row] - plane.at(plane.down), cols[column] - plane.at(plane.across)

    def draw(self, panels: Sequence[Panel], plane: Plane, width: int, height: int) -> list[DrawnLine]:
        cell = drawing.cell_width([panel.values.dtype for panel in panels])
        margin = max(len(str(plane.extent(plane.down)[-1])), *(len(panel.title) for panel in panels))
        # Columns of numbers sit side by side; planes one above the other.
        stacked = plane.across is not None
        self.page_rows = max(height // (len(panels) if stacked else 1) - 1, 1)
        rows = _in_view(plane, plane.down, self._shown[0].start, self.page_rows)
        cols = _in_view(plane, plane.across, self._shown[1].start, max((width - margin) // cell, 1))
        self._shown, self._margin, self._cell = (rows, cols), margin, cell
        key = str(plane), plane.down, rows, cols
        patches = self._arrays(
            key, lambda _: [read_patch(panel.values, plane, rows, cols) for panel in panels]
        )
        if isinstance(patches, str):
            return [[(patches, "warn")]] if patches else self._lines
        at = plane.at(plane.down) - rows.start, plane.at(plane.across) - cols.start
        self.under_cursor = [element_text(patch[at], 8) for patch in patches]
        blocks = [
            drawing.grid(panel.title, patch, rows, cols, plane, margin, cell)
            for panel, patch in zip(panels, patches, strict=True)
        ]
        if stacked:
            self._lines = [line for block in blocks for line in block]
        else:
            self._lines = drawing.side_by_side(blocks, margin + cell + 3)
        return self._lines


class HeatPage(Page):
    def __init__(self, owner: MessagePump, arrived: Callable[[], None]) -> None:
        super().__init__(owner, arrived)
        self.cell_steps = 1, 1
        """How many elements one cell of the map stands for, down and across."""

    def draw(self, panels: Sequence[Panel], plane: Plane, width: int, height: int) -> list[DrawnLine]:
        if plane.across is None:
            # A vector lies across, where there is more room.
            plane = replace(plane, down=None, across=plane.down)
        margin = 0 if plane.down is None else len(str(plane.extent(plane.down)[-1])) + 1
        room = max(height - 4, 1), max(width // len(panels) - (len(panels) > 1) - margin, 1)

        def read(progress: Progress) -> list[NDArray[Any]]:
            return [
                scale_down(panel.values, plane, *room, part_of(progress, at, len(panels)))
                for at, panel in enumerate(panels)
            ]

        pictures = self._arrays((str(plane), plane.down, room), read)
        if isinstance(pictures, str):
            return [[(pictures, "warn")]]
        sizes = len(plane.extent(plane.down)), len(plane.extent(plane.across))
        self.cell_steps = -(-sizes[0] // room[0]), -(-sizes[1] // room[1])
        down, across = self.cell_steps
        scale = f"each cell: the most unusual of up to {down}×{across}" if down * across > 1 else ""
        titles, scales = [panel.title or scale for panel in panels], pictures
        if len(pictures) == 3:
            # The two sides share their shades, and the larger an error the brighter, whatever its sign.
            pictures = [*pictures[:2], np.abs(pictures[2])]
            titles[2], scales = "|difference|", [np.array(pictures[:2])] * 2 + [np.append(pictures[2], 0)]
        blocks = [
            drawing.heat_map(*parts, plane, (room[1], room[0]), margin)
            for parts in zip(titles, pictures, scales, strict=True)
        ]
        return drawing.side_by_side(blocks, margin + room[1] + 1)


class AxesPage(Page):
    def draw(self, errors: Values, width: int, height: int) -> list[DrawnLine]:
        squares = self._arrays("all", lambda progress: [a.squares for a in axis_errors(errors, progress)])
        if isinstance(squares, str):
            return [[(squares, "warn")]]
        axes = [axis for axis, size in enumerate(errors.shape) if size > 1]
        each = max(height // (len(axes) or 1), 3)
        charts = (drawing.axis_error(axis, squares[axis], errors.shape, width, each) for axis in axes)
        return [line for chart in charts for line in chart] or [[("It has one element.", "dim")]]


def _in_view(plane: Plane, axis: int | None, first: int, room: int) -> range:
    """It scrolls as little as it can, and centres a cursor that has jumped."""
    extent, cursor = plane.extent(axis), plane.at(axis)
    if not first - 1 <= cursor <= first + room:
        first = cursor - room // 2
    first = max(min(first, cursor, extent.stop - room), cursor - room + 1, extent.start)
    return range(first, min(first + room, extent.stop))
