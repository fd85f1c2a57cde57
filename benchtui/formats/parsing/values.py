"""Picking values out of documents in which any key may be absent or of the wrong type."""

from collections.abc import Mapping
from typing import Any

from benchtui.units import number


def count(value: object) -> int | None:
    if type(value) is int and abs(value) < 2**53:
        return value
    found = number(value)
    return round(found) if found is not None and abs(found) < 2**53 else None


def label(value: object) -> str | None:
    return None if value is None or value == "" else str(value)


def mapping(value: object) -> Mapping[Any, Any]:
    return value if isinstance(value, dict) else {}


def items(value: object) -> list[Any]:
    """A list as it is, and a lone value as a list of one."""
    if isinstance(value, list):
        return value
    return [] if value is None else [value]


def numbers(value: object) -> list[float | None]:
    return [item if type(item) is float else number(item) for item in items(value)]


def flatten(value: object, prefix: str = "") -> list[tuple[str, str]]:
    """Nested mappings as pairs of dotted name and text."""
    if isinstance(value, dict):
        names = {key: f"{prefix}.{key}" if prefix else str(key) for key in value}
        return [pair for key, inner in value.items() for pair in flatten(inner, names[key])]
    text = ", ".join(map(str, value)) if isinstance(value, list) else label(value)
    return [(prefix, text)] if text else []
