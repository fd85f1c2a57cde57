"""Bringing the base side of a comparison to the units of the new side."""

from dataclasses import replace

from benchtui.frames.frame import Frame, keys_of, rescaled
from benchtui.model import Column, Role
from benchtui.units import conversion, measured_in, unit_of


def base_in_new_units(new: Frame, base: Frame) -> tuple[Frame, dict[str, str]]:
    """The base, and by name the base's unit of each metric that does not convert.

    One's own table keeps its values as written, so one file may say `900 ms` and the next `1.2 s`, or
    `latency_ms` and then `latency_s`.
    """
    columns, arrays, unconverted = dict(base.columns), dict(base.arrays), {}
    for column in base.metrics:
        partner = _partner(column, base, new)
        if partner is None or (partner.name, _unit(partner)) == (column.name, _unit(column)):
            continue
        if (factor := conversion(_unit(column), _unit(partner))) is None:
            unconverted[column.name] = _unit(column)
            continue
        del columns[column.name]
        columns[partner.name] = partner
        for key, renamed in zip(keys_of(column.name), keys_of(partner.name), strict=True):
            if key in arrays:
                arrays[renamed] = rescaled(key, arrays.pop(key), factor)
    return replace(base, columns=columns, arrays=arrays), unconverted


def _partner(column: Column, base: Frame, new: Frame) -> Column | None:
    """The metric of that name, or else one whose heading differs only in a unit that converts."""
    if column.name in new.columns:
        return new.columns[column.name] if new.columns[column.name].role is Role.METRIC else None
    if not new.table.is_guessed:
        return None
    if not new.table.is_guessed:
        return None
    stem, unit = measured_in(column.title)[0], _unit(column)
    unpaired = (other for other in new.metrics if other.name not in base.columns and _unit(other))
    alike = (other for other in unpaired if measured_in(other.title)[0] == stem)
    return next((other for other in alike if conversion(unit, _unit(other))), None)


def _unit(column: Column) -> str:
    return unit_of(column) or measured_in(column.title)[1]
