"""Series as lines of text: a chart with its legend, or bars."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import plotext
from rich.cells import cell_len
from rich.text import Text

from benchtui.catalog.frame import Numbers
from benchtui.compare.lines import Curve
from benchtui.model import Column, Kind
from benchtui.tables import wording
from benchtui.tables.cells import value_text
from benchtui.tables.shortening import pad, shorten_name
from benchtui.text import printable
from widgets.tones import Toned

Line = list[Toned]

# A letter on each point tells the series apart without colour.
MARKERS = "ABCDEF"
_COLOURS = ((86, 180, 233), (230, 159, 0), (0, 178, 125), (204, 121, 167), (213, 94, 0), (160, 160, 160))
_MOST_POINTS = 400


def chart(
    series: Sequence[Curve], x: Column, y: Column, size: tuple[int, int], logarithmic: tuple[bool, bool]
) -> list[Line]:
    width, height = size
    legend = _legend(series, width)
    lines = [_on_axes(one, logarithmic) for one in series]
    if not any(len(xs) for xs, _ in lines):
        return [[("No value is above 0, so none has a place on a logarithmic axis.", "dim")]]
    plotext.clear_figure()
    plotext.theme("clear")
    plotext.limit_size(False, False)
    plotext.plot_size(max(width, 20), max(height - len(legend), 5))
    for (xs, ys), colour in zip(lines, _COLOURS, strict=False):
        plotext.plot(xs.tolist(), ys.tolist(), marker="·", color=colour)
    for (xs, ys), marker, colour in reversed([*zip(lines, MARKERS, _COLOURS, strict=False)]):
        plotext.scatter(xs.tolist(), ys.tolist(), marker=marker, color=colour)
    all_x, all_y = (np.concatenate(parts) for parts in zip(*lines, strict=True))
    word_x = partial(wording.moment, width=12) if x.kind is Kind.TIME else partial(value_text, x)
    plotext.xlim(*_limits(all_x))
    plotext.ylim(*_limits(all_y))
    plotext.xticks(
        *_ticks(
            all_x, max(width // 18, 2), word_x, logarithmic=logarithmic[0], on_points=x.kind is not Kind.TIME
        )
    )
    plotext.yticks(*_ticks(all_y, max(height // 4, 2), partial(value_text, y), logarithmic=logarithmic[1]))
    return [*map(_toned, plotext.build().rstrip("\n").split("\n")), *legend]


def bars(series: Sequence[Curve], y: Column, width: int, *, logarithmic: bool) -> list[Line]:
    values = np.array([one.y[-1] for one in series])
    texts = [value_text(y, value) for value in values.tolist()]
    names = [printable(one.name) for one in series]
    name_width, text_width = min(max(map(cell_len, names)), width // 2), max(map(len, texts))
    lengths = values.clip(0)
    if logarithmic and (values > 0).any():
        floor = math.floor(math.log10(values[values > 0].min()) - 0.01)
        lengths = np.log10(values.clip(10.0**floor)) - floor
    cells = np.ceil(lengths / (lengths.max() or 1) * max(width - name_width - text_width - 3, 1)).astype(int)
    return [
        [
            (pad(shorten_name(name, name_width), name_width), ""),
            (f" {text:>{text_width}} ", "strong"),
            ("━" * length, "active"),
        ]
        for name, text, length in zip(names, texts, cells.tolist(), strict=True)
    ]


def _on_axes(series: Curve, logarithmic: tuple[bool, bool]) -> tuple[Numbers, Numbers]:
    xs, ys = series.x, series.y
    if len(xs) > _MOST_POINTS:
        # Each stretch keeps its extremes, so that a spike is not thinned away.
        stretches = np.array_split(np.arange(len(xs)), _MOST_POINTS // 2)
        kept = np.unique([part[pick(ys[part])] for part in stretches for pick in (np.argmin, np.argmax)])
        xs, ys = xs[kept], ys[kept]
    keep = ((xs > 0) | (not logarithmic[0])) & ((ys > 0) | (not logarithmic[1]))
    xs, ys = xs[keep], ys[keep]
    return np.log10(xs) if logarithmic[0] else xs, np.log10(ys) if logarithmic[1] else ys


def _limits(places: Numbers) -> tuple[float, float]:
    low, high = float(places.min()), float(places.max())
    margin = (high - low) * 0.02 or abs(low) * 0.05 or 1
    return low - margin, high + margin


def _ticks(
    places: Numbers, count: int, word: Callable[[float], str], *, logarithmic: bool, on_points: bool = False
) -> tuple[list[float], list[str]]:
    ticks = np.unique(places)
    if not on_points or len(ticks) > 2 * count:
        ticks = np.unique(np.linspace(ticks[0], ticks[-1], count))
    return ticks.tolist(), [
        word(float(f"{10**tick:.9g}") if logarithmic else tick) for tick in ticks.tolist()
    ]


def _legend(series: Sequence[Curve], width: int) -> list[Line]:
    names = [printable(one.name) for one in series]
    across = max(min(width // (max(map(cell_len, names)) + 4), 3), 2 if len(names) > 3 else 1)
    room = width // across - 4
    entries = [
        [
            (f"{marker} ", "bold #{:02x}{:02x}{:02x}".format(*colour)),
            (pad(shorten_name(name, room), room + 2), ""),
        ]
        for name, marker, colour in zip(names, MARKERS, _COLOURS, strict=False)
    ]
    return [
        [piece for entry in entries[at : at + across] for piece in entry]
        for at in range(0, len(entries), across)
    ]


def _toned(line: str) -> Line:
    text = Text.from_ansi(line)
    pieces: Line = []
    position = 0
    for start, end, style in text.spans:
        colour = getattr(style, "color", None)
        if colour is not None and colour.triplet is not None and start >= position:
            pieces += [(text.plain[position:start], "dim"), (text.plain[start:end], colour.triplet.hex)]
            position = end
    return [*pieces, (text.plain[position:], "dim")]
