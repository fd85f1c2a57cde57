"""What the command line asks for, in the library's terms."""

import glob
import os
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from benchtui.catalog.catalog import Snapshot
from benchtui.catalog.frame import Frame
from benchtui.compare.changes import CHANGE
from benchtui.formats import all_formats, default_cache
from benchtui.formats.base import Format, Options
from benchtui.tables.filter_syntax import parse_filter, quote
from benchtui.tables.matching import check_fields, matching_rows
from benchtui.tables.query import Query, QueryError, Sort, UnknownColumnError, find_column, parse_sort
from benchtui.tensors.difference import Rule
from benchtui.watch.roots import Root
from tui.errors import UsageError

_RULES_BY_LIMIT = {
    "min_cosine": ("similarity",),
    "max_distance": ("similarity",),
    "rtol": ("allclose",),
    "atol": ("allclose", "pymlbenchmark"),
}


def roots_from(arguments: Namespace) -> list[Root]:
    roots = []
    for root in map(Root.parse, (*arguments.paths, *arguments.input_caches)):
        matches = [] if os.path.lexists(root.path) else sorted(glob.glob(root.path))
        roots += [root._replace(path=path) for path in matches or [root.path]]
    return [*dict.fromkeys(roots)] or [Root(default_cache())]


def formats_from(arguments: Namespace, *, checks: bool = True) -> list[Format]:
    return all_formats(Options(arguments.tick_rate, checks))


def rule_from(arguments: Namespace) -> Rule:
    names = ("min_cosine", "max_distance", "rtol", "atol", "statistics_tolerance")
    limits = {name: value for name in names if (value := getattr(arguments, name, None)) is not None}
    rule = Rule(getattr(arguments, "rule", Rule().name), **limits)
    if unused := next(
        (name for name in limits if rule.name not in _RULES_BY_LIMIT.get(name, (rule.name,))), None
    ):
        raise UsageError(
            f"--{unused.replace('_', '-')} applies only with --rule {' or '.join(_RULES_BY_LIMIT[unused])}"
        )
    return rule


@dataclass(frozen=True)
class ViewRequest:
    filter: str = ""
    sort: tuple[Sort, ...] = ()
    group: tuple[str, ...] | None = None
    """None leaves it to each table."""
    table: str | None = None
    rule: Rule = field(default_factory=Rule)
    baseline: str | None = None
    threshold: float | None = None

    @classmethod
    def from_arguments(cls, arguments: Namespace) -> "ViewRequest":
        """lemonade's own flags become filter terms, so the screen can show them and the user can edit them."""
        flags = {"model,name": arguments.model, "device": arguments.device, "dtype": arguments.dtype}
        terms = [f"{fields}:{quote(value)}" for fields, value in flags.items() if value]
        if arguments.days is not None:
            terms.append(f"age<={arguments.days:g}d")
        group = None
        if arguments.group is not None:
            names = tuple(filter(None, map(str.strip, arguments.group.split(","))))
            group = () if names == ("none",) else names
        try:
            request = cls(
                " ".join([*terms, *arguments.filter]),
                parse_sort(arguments.sort),
                group,
                arguments.table,
                rule_from(arguments),
                arguments.baseline,
                arguments.threshold,
            )
            parse_filter(request.filter)
        except QueryError as error:
            raise UsageError(f"bad filter or sort: {error}") from error
        return request

    def check(self, snapshot: Snapshot, *others: Frame, formats: Sequence[Format]) -> None:
        """Raises for a table or column that nothing has, or a term that makes no sense for its column."""
        known = dict.fromkeys((*snapshot.results, *(known.name for known in formats if known.brings_tables)))
        if self.table is not None and self.table not in known:
            raise UsageError(f"no table {self.table!r}; there are {', '.join(known)}")
        self.check_against([*(self.expecting(frame, formats) for frame in self.frames(snapshot)), *others])

    def check_against(self, frames: Sequence[Frame]) -> None:
        terms = parse_filter(self.filter)
        try:
            check_fields(terms, frames)
            for frame in frames:
                if len(frame) or not any(map(len, frames)):
                    matching_rows(frame, terms)
        except QueryError as error:
            raise UsageError(f"bad filter: {error}") from error
        for name in (*(sort.column for sort in self.sort), *(self.group or ())):
            if not any(find_column(frame.columns, name) for frame in frames):
                raise UsageError(
                    str(UnknownColumnError(name, {n for frame in frames for n in frame.columns}))
                )

    def expecting(self, frame: Frame, formats: Sequence[Format]) -> Frame:
        """The frame with the columns that are asked for and may yet appear, such as accuracy scores."""
        fields = (name for term in parse_filter(self.filter) for name in term.fields)
        names = [*fields, *(sort.column for sort in self.sort)]
        owners = [(f, table) for f in formats for table in f.tables if table.name == frame.table.name]
        added = (known.added_column(table, name.lower()) for known, table in owners for name in names)
        return replace(
            frame,
            columns={column.name: column for column in (CHANGE, *added) if column} | dict(frame.columns),
        )

    @property
    def names_change(self) -> bool:
        fields = [
            *(name for term in parse_filter(self.filter) for name in term.fields),
            *(key.column for key in self.sort),
        ]
        return CHANGE.name in map(str.lower, fields)

    def frames(self, snapshot: Snapshot) -> list[Frame]:
        return [
            frame for name, frame in snapshot.results.items() if self.table in (None, name, frame.table.name)
        ]

    def query(self, frame: Frame, *, merge: bool, order: Sequence[Sort] = ()) -> Query:
        """Sort keys and groupings that this table lacks are left out."""
        sort = [
            key._replace(column=c.name) for key in self.sort if (c := find_column(frame.columns, key.column))
        ]
        group = frame.table.merge_keys if merge else ()
        if self.group is not None:
            group = tuple(column.name for name in self.group if (column := find_column(frame.columns, name)))
        return Query(parse_filter(self.filter), (*sort, *order), group)
