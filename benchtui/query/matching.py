"""Which rows a filter keeps."""

import operator
import re
import time
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta

import numpy as np

from benchtui import units
from benchtui.fields import STARTED, Field
from benchtui.frames.frame import Frame, Indices, Mask, Numbers
from benchtui.model import HARDWARE, VERSIONS, Column, Kind, Look, Role
from benchtui.query.query import QueryError, Term, UnknownColumnError, Value, find_column

PATTERN_SECONDS = 0.5
AGE = Column("age", "Age", Role.INFO, Kind.NUMBER, "s")

_RUN = Column("run", "Run", Role.INFO)
_QUANTITY = re.compile(r"([-+]?(?:\d+\.?(\d*)|\.(\d+))(?:e[-+]?\d+)?)(\D*)", re.IGNORECASE)
_COMPARISONS: dict[str, Callable[[Numbers, float], Mask]] = {
    ">": operator.gt,
    ">=": operator.ge,
    "<": operator.lt,
    "<=": operator.le,
}
# Whole type names, so that float16 does not find bfloat16, nor int4 uint4.
_TYPE_NAME = re.compile(r"(?:b?float|u?int)\d+")


def check_fields(terms: Sequence[Term], frames: Sequence[Frame]) -> None:
    """Raises unless each field is a column of at least one of the frames."""
    for name in (name for term in terms for name in term.fields):
        if not any(_column(frame, name) for frame in frames):
            known = {column for frame in frames for column in frame.columns}
            raise UnknownColumnError(name, {AGE.name, *known})


def applies_to(term: Term, frame: Frame) -> bool:
    return not term.fields or any(_column(frame, name) for name in term.fields)


def matching_rows(frame: Frame, terms: Sequence[Term]) -> Indices:
    """A field that this frame lacks is blank in all its rows."""
    rows = frame.rows
    for term in terms:
        if term.fields:
            columns = [column for name in term.fields if (column := _column(frame, name))]
        else:
            columns = [column for column in frame.columns.values() if _is_searched(frame, column)]
        found = _in_named_runs(frame, rows, term) if _RUN in columns else np.zeros(len(rows), np.bool_)
        columns = [column for column in columns if column is not _RUN]
        for value in term.values:
            test = _text_test(value, term.operator) if any(c.kind is Kind.TEXT for c in columns) else bool
            for column in columns:
                if column.kind is Kind.TEXT:
                    found |= _match_text(frame, column, rows, term, value, test)
                else:
                    found |= _match_number(frame, column, rows, term.operator, value)
        rows = rows[found != term.negated]
    return rows


def _column(frame: Frame, name: str) -> Column | None:
    has_age = name.lower() == AGE.name and STARTED in frame.columns
    if name.lower() == _RUN.name and _RUN.name not in frame.columns and Field.RUN in frame.arrays:
        return _RUN
    return find_column(frame.columns, name) or (AGE if has_age else None)


def _in_named_runs(frame: Frame, rows: Indices, term: Term) -> Mask:
    """`run:` finds a run by its name, or by a whole folder in its path, or the start of one."""
    if term.operator in _COMPARISONS:
        raise QueryError(f"run holds text, so {term.operator} does not apply; use : or =")
    tests = [_text_test(value, term.operator) for value in term.values]
    steps = [
        f"/{value.text}{'/' if term.operator == '=' else ''}" for value in term.values if not value.is_pattern
    ]
    runs = frame.runs_of(rows)
    named = {
        r.id for r in runs if any(test(r.name) for test in tests) or any(step in f"{r.id}/" for step in steps)
    }
    return frame.has_word(Field.RUN, rows, named)


def _is_searched(frame: Frame, column: Column) -> bool:
    # A path that is not shown would match every row on the name of the watched folder.
    return (
        column.kind is Kind.TEXT
        and (column.look is not Look.PATH or column.name == frame.table.named_by)
        and column.name not in (HARDWARE, VERSIONS)
    )


def _text_test(value: Value, comparison: str) -> Callable[[str], bool]:
    if value.is_pattern:
        return _pattern_test(value.text)
    wanted = value.text.casefold()
    if comparison == "=" or not wanted:
        return lambda word: word.casefold() == wanted
    return lambda word: wanted in word.casefold()


def _pattern_test(pattern: str) -> Callable[[str], bool]:
    import regex  # Unlike re, it can give up on a pattern that would run for hours.

    if any(len(count) > 3 for count in re.findall(r"\{,?(\d+)", pattern)) or pattern.count("{") > 2:
        raise QueryError(f"the pattern /{pattern}/ repeats too much")  # Compiling expands counted repeats.
    try:
        compiled = regex.compile(pattern, regex.IGNORECASE)
    except (regex.error, RecursionError, ValueError, KeyError) as error:
        raise QueryError(f"the pattern /{pattern}/ is wrong: {error}") from error
    spent = 0.0

    def test(word: str) -> bool:
        nonlocal spent
        started = time.thread_time()
        try:
            return compiled.search(word, timeout=max(PATTERN_SECONDS - spent, 0.001)) is not None
        except TimeoutError:
            raise QueryError(f"the pattern /{pattern}/ takes too long") from None
        finally:
            spent += time.thread_time() - started

    return test


def _match_text(
    frame: Frame, column: Column, rows: Indices, term: Term, value: Value, test: Callable[[str], bool]
) -> Mask:
    if term.operator in _COMPARISONS:
        raise QueryError(f"{column.name} holds text, so {term.operator} does not apply; use : or =")
    codes = frame.codes(column.name, rows)
    vocabulary = frame.vocabulary(column.name)
    used = np.flatnonzero(np.bincount(codes, minlength=1))
    words = [vocabulary.words[code] for code in used.tolist()]
    verdicts = np.zeros(len(vocabulary.words), np.bool_)
    if not column.synonyms:
        verdicts[used] = [*map(test, words)]
    elif _TYPE_NAME.fullmatch(wanted := vocabulary.usual(value.text)):
        verdicts[used] = [vocabulary.usual(word) == wanted for word in words]
    else:
        verdicts[used] = [test(word) or test(vocabulary.usual(word)) for word in words]
    return verdicts[codes]


def _match_number(frame: Frame, column: Column, rows: Indices, comparison: str, value: Value) -> Mask:
    numbers = (
        time.time() - frame.numbers(STARTED, rows) if column is AGE else frame.numbers(column.name, rows)
    )
    if not value.text:
        return np.isnan(numbers)
    if column.kind is Kind.TIME:
        low, high = _time_span(column, value)
        exact = low if comparison in (">=", "<") else np.nextafter(high, low)
    else:
        exact, margin = _quantity(column, value)
        low, high = exact - margin, exact + margin
    if comparison in _COMPARISONS:
        return _COMPARISONS[comparison](numbers, exact)
    return (numbers >= low) & (numbers < high) if low < high else numbers == low


def _quantity(column: Column, value: Value) -> tuple[float, float]:
    """A number in stored units, and how far from it a value may be and still round to what was typed."""
    found = None if value.is_pattern else _QUANTITY.fullmatch(value.text)
    if found is None:
        raise QueryError(f"{column.name} holds numbers, and {value.text!r} is not one")
    if column is AGE and not found[4]:
        raise QueryError(f"age needs a unit, as in {found[1]}d or {found[1]}h")
    scale = units.typed_scale(column, found[4]) if found[4] else units.shown_scale(column)
    if scale is None:
        raise QueryError(f"{found[4]!r} is not a unit of {column.name}")
    decimals = len(found[2] or found[3] or "")
    return float(found[1]) * scale, 0 if column.exact else 0.5 * 10.0 ** -min(decimals, 300) * scale


def _time_span(column: Column, value: Value) -> tuple[float, float]:
    """A date stands for its whole day, and a time for its minute."""
    try:
        moment = datetime.fromisoformat(value.text)
        length = timedelta(days=1) if len(value.text) <= len("2026-01-31") else timedelta(minutes=1)
        return moment.timestamp(), (moment + length).timestamp()
    except (ValueError, OverflowError, OSError):
        raise QueryError(f"{column.name} needs a date such as 2026-01-31, or use age<7d") from None
