"""What each column is: as a definition says, or else as its heading and its values suggest."""

from dataclasses import replace
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from benchtui.formats.columns import count_column
from benchtui.formats.own import headings
from benchtui.formats.own.cells import BLANKS, RawColumn
from benchtui.model import Better, Column, Kind, Role, Tier
from benchtui.units import BYTES, SECONDS, split_heading, stored_as

YES = frozenset({"true", "yes", "y", "1", "1.0", "warmup"})
_YES_OR_NO = YES | BLANKS | {"false", "no", "n", "0", "0.0"}


class Use(StrEnum):
    IDENTITY = "identity"
    PLACE = "place"
    VERSION = "version"
    INFO = "info"
    TIME = "time"  # dates each row
    REPEAT = "repeat"  # counts the repeats of one measurement
    WARMUP = "warmup"  # says whether the row is a warm-up
    FAILURES = "failures"  # counts requests that failed, so that any more is bad
    SUCCESSES = "successes"
    METRIC = "metric"
    IGNORE = "ignore"


class ColumnRule(NamedTuple):
    """What is known of a column."""

    use: Use
    unit: str = ""
    """The unit of its numbers, where a cell names no other."""
    better: Better | None = None
    is_declared: bool = False
    guesses_direction: bool = False
    is_text: bool = False
    """Even `1.10` is text."""
    converts: bool = False
    """A definition declares the unit or type, so values are converted to seconds, bytes or timestamps."""


_TALLIES = {Use.FAILURES: Better.LOWER, Use.SUCCESSES: Better.HIGHER}
_LABELS = {
    Use.IDENTITY: (Role.IDENTITY, Tier.MAJOR),
    Use.PLACE: (Role.PLACE, Tier.USEFUL),
    Use.VERSION: (Role.VERSION, Tier.USEFUL),
}


def guess(heading: str, raw: RawColumn, unit: str = "") -> ColumnRule:
    """`unit` is from a row of units."""
    words = headings.words_of(heading)
    if raw.is_times:
        return ColumnRule(Use.TIME)
    if headings.MOMENT.search(words):
        return ColumnRule(Use.TIME, is_text=True)
    if headings.REPEAT.fullmatch(words) and _counts_up(raw):
        return ColumnRule(Use.REPEAT, is_text=headings.is_remark(words))
    if headings.is_remark(words):
        return ColumnRule(Use.INFO, is_text=True)
    if headings.WARMUP.fullmatch(words) and {word.lower() for word in raw.texts().words} <= _YES_OR_NO:
        return ColumnRule(Use.WARMUP)
    if not unit and raw.unit:
        unit = headings.unit_in(heading) or raw.unit
    better = None if headings.SPREAD.search(words) else headings.direction(words, unit)
    if headings.VERSION.search(words) and not better:
        return ColumnRule(Use.VERSION, is_text=True)
    if headings.PLACE.search(words) and not better:
        return ColumnRule(Use.PLACE, is_text=True)
    if headings.FAILURES.fullmatch(words) and raw.is_plain and not raw.has_fraction:
        return ColumnRule(Use.FAILURES)
    if _is_metric(words, raw, better):
        # In whole numbers, `precision` is a count of bits.
        return ColumnRule(Use.METRIC, unit, Better.HIGHER if words == "precision" else better)
    return ColumnRule(Use.INFO if headings.OUTCOME.fullmatch(words) and raw.is_plain else Use.IDENTITY)


def completed(rule: ColumnRule, heading: str, raw: RawColumn, unit: str = "") -> ColumnRule:
    """A definition's rule, with what it leaves out guessed."""
    if rule.use is not Use.METRIC:
        return rule._replace(is_text=rule.use in (Use.PLACE, Use.VERSION, Use.TIME))
    unit = unit or rule.unit or raw.unit
    better = headings.direction(headings.words_of(heading), unit) if rule.guesses_direction else rule.better
    return rule._replace(unit=unit, better=better)


def column_of(name: str, heading: str, rule: ColumnRule, raw: RawColumn) -> Column:
    if rule.use is Use.METRIC:
        unit = stored_as(rule.unit).base if rule.converts else rule.unit
        shown_in = "auto" if rule.converts and unit in (SECONDS, BYTES) else ""
        # The screen adds the unit, and may choose another.
        title = split_heading(heading)[0] if shown_in else heading
        importance = Tier.LEADING if rule.better else Tier.HIGH
        column = Column(name, title, Role.METRIC, Kind.NUMBER, unit, shown_in, rule.better, importance)
        return column if unit else replace(column, unit_in_title=headings.unit_in(heading))
    role, importance = _LABELS.get(rule.use, (Role.INFO, Tier.NORMAL))
    if (raw.is_times or rule.converts) and role is Role.INFO:
        return Column(name, heading, role, Kind.TIME, importance=importance)
    if not rule.is_text and raw.is_plain:
        return replace(count_column(name, heading, role, importance), better=_TALLIES.get(rule.use))
    may_not_repeat = role is Role.PLACE and "branch" not in heading.lower() and not rule.is_declared
    return Column(name, heading, role, importance=importance, may_not_repeat=may_not_repeat)


def _counts_up(raw: RawColumn) -> bool:
    """`iter` of 0, 1, 2 numbers the repeats, but of 100 and 1000 says how many there were."""
    numbers = raw.parts[0].numbers
    values = np.sort(numbers[np.isfinite(numbers)])
    return bool(len(values) and not raw.has_fraction and (values[-1] <= 1 or (np.diff(values) == 1).any()))


def _is_metric(words: str, raw: RawColumn, better: Better | None) -> bool:
    if headings.SETTING.search(words) or not raw.is_mostly_numeric:
        return False
    if raw.unit and headings.SIZE.search(words) and not headings.direction(words):
        return False  # As in `size` 4.5 GiB, or `window` 10 ms.
    is_named_so = better or headings.MEASURED.fullmatch(words) or headings.SPREAD.search(words)
    return bool(is_named_so) or raw.has_fraction or raw.has_deviations
