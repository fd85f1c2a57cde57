"""The relative error of a diff's pairs along the order of execution, on a logarithmic scale."""

import math
from collections.abc import Sequence

from benchtui.tensors.diff.pairing import Pair, PairVerdict
from widgets.canvas import columns
from widgets.tones import Toned

_LOWEST_POWER, _HIGHEST_POWER = -7, 1
_LABEL_WIDTH = 5
_CAPTION = " relative error, in order "


def error_plot(
    pairs: Sequence[Pair], cursor: int, width: int, height: int, limit: float | None = None
) -> list[list[Toned]]:
    """Where pairs must share a bar, it shows the worst. The axis points at the pair at `cursor`."""
    if not pairs:
        return []
    room = max(width - _LABEL_WIDTH - 1, 1)
    bars = min(len(pairs), room)
    bar_width = min(room // bars, 4)
    heights, tones = [0.0] * bars, ["good"] * bars
    for at, pair in enumerate(pairs):
        bar = at * bars // len(pairs)
        heights[bar] = max(heights[bar], _height(pair.error))
        if pair.verdict is PairVerdict.DIVERGED:
            tones[bar] = "bad"
    rows = columns(heights, max(height - 1, 1))
    labels = [f"≥{10**_HIGHEST_POWER}", *[""] * (len(rows) - 2), f"1e{_LOWEST_POWER}"]
    limit_row = len(rows) - 1 - min(int(_height(limit) * len(rows)), len(rows) - 1) if limit else None
    lines = []
    for at, (label, row) in enumerate(zip(labels, rows, strict=False)):
        cells = [(mark * bar_width, tone) for mark, tone in zip(row, tones, strict=True)]
        if at == limit_row:
            label, spare = f"{limit:.2g}", room - bars * bar_width
            cells = [("-" * bar_width, "dim") if text.isspace() else (text, tone) for text, tone in cells]
            cells.append((" limit".rjust(spare, "-") if spare > len(" limit") else "-" * spare, "dim"))
        lines.append([(f"{label:>{_LABEL_WIDTH}}│", "dim"), *cells])
    return [*lines, _axis(cursor * bars // len(pairs) * bar_width, room)]


def _height(error: float | None) -> float:
    if not error:
        return 0
    power = math.inf if math.isnan(error) else math.log10(error)
    return min(max((power - _LOWEST_POWER) / (_HIGHEST_POWER - _LOWEST_POWER), 0.01), 1)


def _axis(pointer: int, room: int) -> list[Toned]:
    before, after = "─" * pointer, "─" * (room - pointer - 1)
    if len(after) > len(_CAPTION):
        after = after[: -len(_CAPTION)] + _CAPTION
    elif len(before) > len(_CAPTION):
        before = _CAPTION + before[len(_CAPTION) :]
    return [(f"{'':>{_LABEL_WIDTH}}└{before}", "dim"), ("▲", "key"), (after, "dim")]
