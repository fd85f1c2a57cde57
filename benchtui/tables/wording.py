"""Numbers, times and long names, as people read them."""

import math
import time
from datetime import datetime

import numpy as np
from rich.cells import cell_len, set_cell_size

from benchtui.catalog.frame import Indices, Mask, Numbers

ELLIPSIS = "…"
BRIEF_MOMENT_WIDTH = 7

_MANY = 1000
_PLAIN_FROM, _PLAIN_BELOW = 1e-4, 1e9
# From each of these sizes up, a number has one decimal fewer.
_DECIMAL_STEPS = np.array([0.0009995, 0.009995, 0.09995, 0.9995, 9.995, 999.95])


def numbers(values: Numbers, *, exact: bool = False, decimals: int = 0) -> list[str]:
    """Three significant digits, or four from 100 up; all of them for counts. NaN is blank."""
    if len(values) > _MANY and len(np.unique(values[:_MANY])) < _MANY // 2:
        # Counts, and figures that a run's rows share, are worded once each.
        distinct, positions = np.unique(values, return_inverse=True)
        return [*map(numbers(distinct, exact=exact, decimals=decimals).__getitem__, positions.tolist())]
    sizes = np.abs(values)
    if decimals:
        return _format(values, np.full(len(values), decimals), sizes < _PLAIN_BELOW, "%.*f", "%.2e")
    whole = (sizes < 1e15) & (values == np.trunc(values)) if exact else np.zeros(len(values), np.bool_)
    plain = whole | (values == 0) | ((sizes >= _PLAIN_FROM) & (sizes < _PLAIN_BELOW))
    return _format(values, np.where(whole, 0, _decimals(sizes)), plain, "%.*f", "%.2e")


def number(value: float, *, exact: bool = False) -> str:
    return numbers(np.array([value], np.float64), exact=exact)[0] or "nan"


def deviations(sds: Numbers, values: Numbers) -> list[str]:
    """Two significant digits, or one where the value is coarser, so that none is rounded away."""
    own = _decimals(sds)
    decimals = np.maximum(np.maximum(np.minimum(_decimals(np.abs(values)), own - 1), own - 2), 0)
    return _format(sds, decimals, (sds >= _PLAIN_FROM) & (sds < _PLAIN_BELOW), "±%.*f", "±%.1g")


def _decimals(sizes: Numbers) -> Indices:
    return np.where(sizes == 0, 2, len(_DECIMAL_STEPS) - _DECIMAL_STEPS.searchsorted(sizes, "right"))


def _format(values: Numbers, decimals: Indices, plain: Mask, usual: str, unusual: str) -> list[str]:
    texts = [*map(usual.__mod__, zip(decimals.tolist(), np.where(plain, values, 0).tolist(), strict=True))]
    for at in np.flatnonzero(~plain).tolist():
        texts[at] = "" if math.isnan(values[at]) else unusual % values[at]
    return texts


def span(low: float, high: float, width: int, *, exact: bool = False) -> str:
    """A range, with as many digits as fit."""
    if low == high:
        return number(low, exact=exact)
    ends = [(number(low, exact=exact), number(high, exact=exact))]
    ends += [(_rounded(low, a), _rounded(high, b)) for a, b in ((3, 3), (3, 2), (2, 2), (1, 2), (1, 1))]
    texts = [f"{first}–{last}" if first != last else f"~{first}" for first, last in ends]
    return next((text for text in texts if len(text) <= width), f"≤{number(high, exact=exact)}")


def _rounded(value: float, digits: int) -> str:
    value = float(f"{value:.{digits}g}")
    size, suffix = next(
        (size, suffix)
        for size, suffix in ((1e6, "M"), (1e3, "k"), (1, ""))
        if abs(value) >= size or size == 1
    )
    return f"{value / size:g}{suffix}"


def clock(seconds: float) -> str:
    if not 0 <= seconds < 1e9:
        return number(seconds)
    minutes, second = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{second:02}" if minutes >= 60 else f"{minutes}:{second:02}"


def age(since: float) -> str:
    seconds = max(time.time() - since, 0)
    unit, length = next((u, n) for u, n in (("d", 86400), ("h", 3600), ("m", 60)) if seconds >= n or u == "m")
    return f"{int(seconds // length)}{unit}" if seconds >= 60 else "<1m"


def full_moment(instant: float) -> str:
    return local_time(instant).isoformat(" ", "seconds")


def moment(instant: float, width: int = 16) -> str:
    """In local time, with as much as fits, down to `BRIEF_MOMENT_WIDTH`."""
    then, now = local_time(instant), datetime.now()
    if then.year != now.year:
        forms = ("%Y-%m-%d %H:%M", "%Y-%m-%d", "%Y-%m")
    elif then.date() != now.date():
        forms = ("%b %d %H:%M", "%b %d", "%m-%d")
    else:
        forms = ("today %H:%M", "%H:%M", "%H:%M")
    texts = [format(then, form) for form in forms]
    return next((text for text in texts if len(text) <= width), texts[-1])


def local_time(instant: float) -> datetime:
    # A file can carry any date, and the platform converts only some.
    return datetime.fromtimestamp(min(max(instant, 86400.0), 32e9))


def shorten(text: str, width: int, *, is_name: bool = True) -> str:
    """Names lose their folder or publisher, then their middle, since both ends tell them apart."""
    if cell_len(text[: 4 * width + 4]) <= width:
        return text
    if not is_name or width < 8:
        return set_cell_size(text[: 4 * width], max(width - 1, 0)) + ELLIPSIS
    if "/" in text:
        folders = text.split("/")
        # A file's own name often says less than that of its folder.
        last = len(folders) - (2 if len(folders) > 2 and width > cell_len(folders[-1]) + 12 else 1)
        tails = (f"{ELLIPSIS}/{'/'.join(folders[at:])}" for at in range(1, last + 1))
        if tail := next((tail for tail in tails if cell_len(tail) <= width), None):
            return tail
        if last < len(folders) - 1:
            return f"{shorten(folders[-2], width - cell_len(folders[-1]) - 1)}/{folders[-1]}"
        if " " not in folders[0] and folders[-1]:
            return shorten(folders[-1], width)
    end = set_cell_size(text[: -4 * width : -1], (width - 1) * 2 // 5).rstrip()[::-1]
    return set_cell_size(text[: 4 * width], width - 1 - cell_len(end)) + ELLIPSIS + end


def pad(text: str, width: int, *, right: bool = False) -> str:
    spaces = " " * (width - (len(text) if text.isascii() else cell_len(text)))
    return spaces + text if right else text + spaces
