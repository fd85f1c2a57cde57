"""The inspector's pictures as lines of text: a grid of values, a heat map and a histogram."""

import math
from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchtui.tensors.diff.places import AxisError, narrowest
from benchtui.tensors.measure.pictures import cell_of
from benchtui.tensors.measure.planes import Plane
from benchtui.tensors.measure.statistics import Statistics
from widgets.canvas import columns
from widgets.tones import Toned, width_of

DrawnLine = list[Toned]

# Denser and brighter is higher, so the map can be read without colour.
_SHADES = (("·", "#3b528b"), ("░", "#2c728e"), ("▒", "#21918c"), ("▓", "#5ec962"), ("█", "#d8e219"))
_NAN = "N", "bold reverse $text-error"
_ABOVE = "+", "bold reverse $text-warning"
_BELOW = "-", "bold reverse $text-warning"


def element_text(value: Any, digits: int = 4) -> str:
    if value is None:
        return "–"
    if isinstance(value, complex | np.complexfloating):
        return f"{value.real:.{digits - 1}g}{value.imag:+.{digits - 1}g}j"
    if isinstance(value, bool | np.bool_):
        return str(bool(value))
    if isinstance(value, int | np.integer) and (digits > 4 or abs(int(value)) < 10**9):
        return str(value)
    return f"{float(value):.{digits}g}".replace("nan", "NaN").replace("inf", "Inf")


def cell_width(dtypes: Sequence[Any]) -> int:
    return 20 if any(np.dtype(dtype).kind == "c" for dtype in dtypes) else 11


def grid(
    title: str, patch: NDArray[Any], rows: range, cols: range, plane: Plane, margin: int, width: int
) -> list[DrawnLine]:
    cursor = plane.at(plane.down), plane.at(plane.across)
    heads: DrawnLine = [(f"{column:>{width}}", "strong" if column == cursor[1] else "dim") for column in cols]
    lines = [[(title.ljust(margin), "key"), *(heads if plane.across is not None else ())]]
    for row, values in zip(rows, patch, strict=True):
        line: DrawnLine = [(f"{row:>{margin}}", "strong" if row == cursor[0] else "dim")]
        for column, value in zip(cols, values, strict=True):
            text = element_text(value)
            tone = "chosen" if (row, column) == cursor else "" if np.isfinite(value) else "bad"
            line += [(" " * (width - len(text)), ""), (text, tone)]
        lines.append(line)
    return lines


def heat_map(
    title: str,
    picture: NDArray[np.float64],
    scale: NDArray[np.float64],
    plane: Plane,
    room: tuple[int, int],
    margin: int,
) -> list[DrawnLine]:
    """`scale` holds the values that the shades must span. A title, the map, enlarged to fill the room, and a key."""
    width, height = room
    finite = scale[np.isfinite(scale)]
    low, high = (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 0.0)
    with np.errstate(all="ignore"):
        shares = np.nan_to_num((picture / 2 - low / 2) / ((high / 2 - low / 2) or 1)).clip(0, 1)
    levels = np.minimum(shares * len(_SHADES), len(_SHADES) - 1).astype(int)
    tall = max(min(height // picture.shape[0], 3), 1)
    wide = max(min(width // picture.shape[1], 2 * tall + 2), 1)
    cursor = tuple(
        cell_of(plane.at(a), plane.extent(a), n)
        for a, n in zip((plane.down, plane.across), picture.shape, strict=True)
    )
    down = plane.extent(plane.down)
    ruler = _ruler(plane.extent(plane.across), picture.shape[1], wide)
    lines: list[DrawnLine] = [[(title, "key")], [(" " * margin + ruler, "dim")]]
    for y, row in enumerate(picture):
        cells = [*map(_shade, row.tolist(), levels[y].tolist())]
        if y == cursor[0]:
            mark = cells[cursor[1]][0]
            cells[cursor[1]] = (mark if mark in "N+-" else "X", "chosen")
        drawn = [(mark * wide * len([*same]), tone) for (mark, tone), same in groupby(cells)]
        number = f"{down[-(-y * len(down) // len(picture))]} " if margin else ""
        lines += [[(text.rjust(margin), "dim"), *drawn] for text in (number, *[""] * (tall - 1))]
    key: DrawnLine = [(f"{element_text(low, 3)} ", "dim"), *_SHADES, (f" {element_text(high, 3)}", "dim")]
    others: list[tuple[Toned, str, bool]] = [
        (_NAN, "NaN", bool(np.isnan(picture).any())),
        (_ABOVE, "Inf", bool((picture == np.inf).any())),
        (_BELOW, "Inf", bool((picture == -np.inf).any())),
    ]
    extra = [piece for mark, name, present in others if present for piece in (mark, (f" {name}  ", "dim"))]
    return [*lines, key if len(finite) else [], extra]


def _ruler(extent: range, cells: int, wide: int) -> str:
    """Each number starts at a cell, and is the first position in it."""
    every = -(-(len(str(extent[-1])) + 3) // wide)
    numbers = (str(extent[-(-cell * len(extent) // cells)]) for cell in range(0, cells, every))
    ruler = "".join(number.ljust(every * wide) for number in numbers).rstrip()
    return ruler if len(ruler) <= cells * wide else ruler.rpartition(" ")[0].rstrip()


def axis_error(
    axis: int, squares: NDArray[Any], shape: tuple[int, ...], width: int, height: int
) -> list[DrawnLine]:
    """The root mean square error at each position of an axis. Where positions share a bar, it shows the worst."""
    size, bars = shape[axis], min(len(squares), width - 1)
    step = -(-size // len(squares))
    errors = np.sqrt(squares * size / (math.prod(shape) * step))
    worst = np.maximum.reduceat(errors, -(-np.arange(bars) * len(errors) // bars))
    wide, stretch = min((width - 1) // bars, 4), narrowest(AxisError(squares, step), size)
    largest = f"  largest {element_text(worst.max(), 3)} at {errors.argmax() * step}"
    said = largest if worst.any() else "  no error"
    if 1 < stretch.stop - stretch.start < size:
        said += f", most of it in {stretch.start}:{stretch.stop}"
    rows = columns((worst / (worst.max() or 1)).tolist(), height - 2)
    return [
        [(f"axis {axis}", "key"), (" RMS error", "dim"), (said, "")],
        *([("".join(mark * wide for mark in row), "active")] for row in rows),
        [(_ruler(range(size), bars, wide), "dim")],
    ]


def _shade(value: float, level: int) -> Toned:
    if math.isnan(value):
        return _NAN
    if math.isinf(value):
        return _ABOVE if value > 0 else _BELOW
    return _SHADES[level]


def side_by_side(blocks: Sequence[list[DrawnLine]], width: int) -> list[DrawnLine]:
    lines: list[DrawnLine] = [[] for _ in range(max(map(len, blocks)))]
    for block in blocks:
        for line, part in zip(lines, [*block, *[[]] * len(lines)], strict=False):
            line += [*part, (" " * (width - width_of(part)), "")]
    return lines


def histogram(found: Statistics, width: int, height: int, *, logarithmic: bool) -> list[DrawnLine]:
    if found.histogram is None or found.min is None or found.max is None:
        return [[("There are no finite values.", "dim")]]
    margin = len(f"{found.finite:,}") + 1
    # Each bar must take the same number of bins, or the shape would be false.
    fitting = (n for n in range(max(width - margin - 1, 1), 0, -1) if len(found.histogram) % n == 0)
    counts = found.histogram.reshape(next(fitting), -1).sum(axis=1)
    heights = np.log1p(counts) / np.log1p(counts.max()) if logarithmic else counts / counts.max()
    rows = columns(heights.tolist(), max(height - 3, 1))
    labels = [f"{counts.max():,}", *[""] * len(rows)]
    lines: list[DrawnLine] = [
        [(f"{label:>{margin}}│", "dim"), (row, "active")] for label, row in zip(labels, rows, strict=False)
    ]
    low, middle, high = (element_text(v) for v in (found.min, found.min / 2 + found.max / 2, found.max))
    room = max(len(counts) - len(low) - len(high), 0)
    indent, scale = " " * (margin + 1), "logarithmic" if logarithmic else "linear"
    return [
        *lines,
        [(f"{0:>{margin}}└{'─' * len(counts)}", "dim")],
        [(f"{indent}{low}{middle.center(room) if room > len(middle) + 1 else ' '}{high}", "")],
        [(f"{indent}{scale} counts of finite values; L switches", "dim")],
    ]
