"""Decimal commas and grouped thousands, in the numbers of one table."""

import re
from collections.abc import Iterable, Mapping

from benchtui.formats.base import UnreadableError

MARKED_NUMBER = re.compile(r"[-+]?\d[\d.,'’ \xa0\u202f]*(?:[eE][-+]?\d+)?")
"""A number with any decimal and thousands separators."""

_NOT_PLAIN = re.compile(r"[^-+\d.eE]")
_GROUP_MARKS = re.compile(r"[^-+\deE]")


def _number_pattern(decimal_mark: str, group_mark: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{group_mark}'’ \xa0\u202f]\d{{3}})+"
    return re.compile(rf"([-+]?(?:\d+|{grouped}))(?:[{decimal_mark}](\d+))?([eE][-+]?\d+)?")


_BY_DECIMAL_MARK = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}


def plain_spellings(columns: Mapping[str, Mapping[str, int]], separator: str) -> dict[str, dict[str, str]]:
    """Maps each column's numbers (given with their first lines) to forms with a point and no grouping.

    `1,234` is ambiguous. The other numbers of its column decide, or else those of the file.
    """
    if not any(_NOT_PLAIN.search(text) for texts in columns.values() for text in texts):
        return {}
    in_column = {name: _proven_marks(texts) for name, texts in columns.items()}
    in_file = set().union(*in_column.values())
    # Where commas divide cells and points mark decimals, a quoted `0,1` is a list.
    allowed = {"."} if separator == "," and "." in in_file else {".", ","}
    spellings: dict[str, dict[str, str]] = {name: {} for name in columns}
    for name, texts in columns.items():
        proven = (in_column[name] or in_file) & allowed
        for text, line in texts.items():
            readings = _readings(text, proven or allowed)
            if len(readings) == 1:
                spellings[name][text] = readings.pop()
            elif readings and (in_file or "," in text):
                raise UnreadableError(
                    f"line {line}: the mark in {text} may be for decimals or for thousands; "
                    "save the file with decimal points and no grouping"
                )
    return spellings


def _proven_marks(texts: Iterable[str]) -> set[str]:
    """The decimal separators of the unambiguous numbers."""
    proven = set()
    for text in texts:
        fitting = [mark for mark, pattern in _BY_DECIMAL_MARK.items() if pattern.fullmatch(text)]
        if len(fitting) == 1:
            proven.update(fitting)
    return proven


def _readings(text: str, decimal_marks: Iterable[str]) -> set[str]:
    return {_plain(found) for mark in decimal_marks if (found := _BY_DECIMAL_MARK[mark].fullmatch(text))}


def _plain(number: re.Match[str]) -> str:
    whole, decimals, exponent = number.groups("")
    return _GROUP_MARKS.sub("", whole) + (f".{decimals}" if decimals else "") + exponent
