"""Units that columns are shown in, and that filters may use."""

import math

from benchtui.model import Column, Look

_SCALES = {
    "s": {
        "ns": 1e-9,
        "us": 1e-6,
        "µs": 1e-6,
        "ms": 1e-3,
        "s": 1.0,
        "m": 60.0,
        "min": 60.0,
        "h": 3600.0,
        "d": 86400.0,
        "w": 604800.0,
    },
    "B": {
        "b": 1.0,
        "kb": 1e3,
        "mb": 1e6,
        "gb": 1e9,
        "tb": 1e12,
        "kib": 2.0**10,
        "mib": 2.0**20,
        "gib": 2.0**30,
        "tib": 2.0**40,
        "k": 2.0**10,
        "m": 2.0**20,
        "g": 2.0**30,
    },
}
_MULTIPLES = {"k": 1e3, "m": 1e6, "g": 1e9}


def scale(stored: str, unit: str) -> float | None:
    """How many stored units make one `unit`. None if it measures something else."""
    if unit.lower() == stored.lower():
        return 1.0
    return _SCALES.get(stored, _MULTIPLES).get(unit.lower())


def shown_scale(column: Column) -> float:
    return (column.shown_in and scale(column.unit, column.shown_in)) or 1.0


def shown_unit(column: Column) -> str:
    """Empty where the title already says it, or there is nothing to say."""
    unit = column.shown_in or column.unit
    redundant = unit in ("raw", "clock") or unit.lower() == column.title.lower() or "/" in column.title
    return "" if redundant or column.look is Look.SIZE else unit


def number(value: object) -> float | None:
    if type(value) is float:
        return value
    if isinstance(value, bool) or not isinstance(value, int | str):
        return None
    try:
        return float(value)
    except ValueError:
        return None
    except OverflowError:
        return math.inf
