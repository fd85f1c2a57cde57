"""What to show of a table, and in which order."""

import difflib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from benchtui.errors import UsageError
from benchtui.fields import STARTED, Field, Key
from benchtui.model import Better, Column, Kind, Role, Table, Tier


class QueryError(UsageError):
    """One line that tells the user what is wrong with a filter, a sort or a grouping."""


class UnknownColumnError(QueryError):
    def __init__(self, name: str, known: Iterable[str]) -> None:
        close = difflib.get_close_matches(name.lower(), known, n=1)
        super().__init__(f"no column {name!r}" + (f"; did you mean {close[0]!r}?" if close else ""))
        self.name = name


class Value(NamedTuple):
    text: str
    is_pattern: bool = False


class Term(NamedTuple):
    """Holds if any of the fields matches any of the values. With no fields, all text is searched."""

    fields: tuple[str, ...]
    operator: str
    values: tuple[Value, ...]
    negated: bool = False


class Sort(NamedTuple):
    column: Key
    descending: bool = False


@dataclass(frozen=True, slots=True)
class Query:
    terms: tuple[Term, ...] = ()
    sort: tuple[Sort, ...] = ()
    """Ties, and everything when this is empty, go in the table's own order."""
    group: tuple[Key, ...] = ()
    only_faults: bool = False


def find_column(columns: Mapping[str, Column], name: str) -> Column | None:
    """By name, alias or title, in any letter case."""
    wanted = name.lower()
    by_name = (c for c in columns.values() if wanted in map(str.lower, (c.name, *c.aliases)))
    by_title = (c for c in columns.values() if wanted == c.title.lower().replace(" ", "_"))
    return columns.get(name) or next(by_name, None) or next(by_title, None)


def column_names(columns: Mapping[str, Column], names: Iterable[str]) -> list[str]:
    """The names of the columns that `find_column` finds. Unknown ones are left out."""
    return [column.name for name in names if (column := find_column(columns, name))]


def parse_sort(text: str) -> tuple[Sort, ...]:
    """`tps` is ascending; `-tps` and `tps:desc` are descending; commas separate keys."""
    keys = []
    for key in filter(None, map(str.strip, text.split(","))):
        name, _, direction = key.lstrip("+-").partition(":")
        if direction.lower() not in ("", "asc", "desc"):
            raise QueryError(f"sort direction {direction!r} is neither asc nor desc")
        keys.append(Sort(name, key.startswith("-") or direction.lower() == "desc"))
    return tuple(keys)


def best_first(column: Column) -> Sort:
    return Sort(column.name, column.better is Better.HIGHER or column.kind is Kind.TIME)


def oldest_first(table: Table) -> tuple[Sort, ...]:
    """The order of printed reports: by what was run, then in the order it happened."""
    return (*map(Sort, table.merge_keys), Sort(STARTED), Sort(Field.SEQUENCE))


def can_group_by(column: Column) -> bool:
    return column.role is not Role.METRIC and column.importance != Tier.ON_REQUEST
