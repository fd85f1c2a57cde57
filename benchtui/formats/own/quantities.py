"""Numbers that carry a unit, and dates as people write them."""

import re
from typing import NamedTuple

from benchtui.formats.parsing.values import instant

_SECONDS = {
    **dict.fromkeys(("ns", "nsec", "nanoseconds"), 1e-9),
    **dict.fromkeys(("us", "µs", "μs", "usec", "microseconds"), 1e-6),
    **dict.fromkeys(("ms", "msec", "milliseconds"), 1e-3),
    **dict.fromkeys(("s", "sec", "secs", "seconds"), 1.0),
    **dict.fromkeys(("min", "minutes"), 60.0),
    **dict.fromkeys(("h", "hours"), 3600.0),
}
_BYTES = {
    "bytes": 1.0,
    **{f"{letter}b": 1e3**power for power, letter in enumerate("kmgt", 1)},
    **{f"{letter}ib": 1024.0**power for power, letter in enumerate("kmgt", 1)},
}
UNIT = (
    r"(?:[^\W\d]+/[^\W\d]+|[%x×]|(?i:[kmgt]i?b|bytes|fps|qps|tps|[gmt]flops)|m?[WJ]|"
    + "|".join(sorted(_SECONDS, key=len, reverse=True))
    + r")(?!\w)"
)
"""Not `B` or `M`, since `7B` is the name of a model's size."""
_NUMBER = r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
_QUANTITY = re.compile(rf"({_NUMBER})\s?({UNIT})?(?:\s?(?:±|\+/?-)\s?({_NUMBER})\s?({UNIT})?)?")
_UNIT_CELL = re.compile(rf"[(\[]?({UNIT})[)\]]?")
_UNIT_AT_END = re.compile(rf"[\s_.(\[]({UNIT})[)\]]?$")

ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d.*)?")
_OTHER_DATE = re.compile(r"(\d{1,4})([-/.])(\d\d?)\2(\d{1,4})(?:[ T_](\d\d?)[-:](\d\d)(?:[-:](\d\d))?)?")
_EPOCH = re.compile(r"(1\d{9})(?:\.?(\d+))?")


class Quantity(NamedTuple):
    value: float
    unit: str
    sd: float | None


def quantity(text: str) -> Quantity | None:
    """`4.25 ms`, `91.5%` or `40.5 ± 0.3`."""
    if not (found := _QUANTITY.fullmatch(text)):
        return None
    value, unit, sd, sd_unit = found.groups("")
    unit = unit or sd_unit.strip("%")
    if not sd:
        return Quantity(float(value), unit, None)
    factor = float(value) / 100 if sd_unit == "%" != unit else conversion(sd_unit, unit)
    return Quantity(float(value), unit, float(sd) * factor if factor else None)


def rough_quantity(text: str) -> Quantity | None:
    """Only to tell that it is one, whatever its commas stand for."""
    return quantity(text.replace(",", ""))


def lone_unit(text: str) -> str | None:
    """A cell of a row of units."""
    return found[1] if (found := _UNIT_CELL.fullmatch(text)) else None


def unit_in(heading: str) -> str:
    return found[1] if (found := _UNIT_AT_END.search(heading)) else ""


def stored_as(unit: str) -> tuple[str, float]:
    """Seconds or bytes if the unit is a time or a size, and how many of them it is."""
    if unit.lower() in _SECONDS:
        return "s", _SECONDS[unit.lower()]
    return ("B", _BYTES[unit.lower()]) if unit.lower() in _BYTES else (unit, 1.0)


def conversion(unit: str, target: str) -> float | None:
    """What to multiply by. None if the two measure different things."""
    if not unit or not target or unit == target:
        return 1.0
    (base, size), (target_base, target_size) = stored_as(unit), stored_as(target)
    return size / target_size if base.lower() == target_base.lower() else None


def moment(text: str, *, day_first: bool) -> float | None:
    """Epoch seconds of an ISO time, of a count since 1970, or of a date such as `31/01/2026 12:00`."""
    if found := _EPOCH.fullmatch(text):
        return float(f"{found[1]}.{found[2] or 0}")
    if not (found := _OTHER_DATE.fullmatch(text)):
        return instant(text)
    first, mark, second, third, *clock = found.groups("0")
    if len(first) == 4:
        date = first, second, third
    else:
        date = (third, second, first) if day_first or mark == "." else (third, first, second)
    return instant("{}-{:0>2}-{:0>2}T{:0>2}:{:0>2}:{:0>2}".format(*date, *clock))
