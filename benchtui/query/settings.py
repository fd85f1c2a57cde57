"""A view as the user chooses it, by flags or by keys. It holds only plain values, so it can be saved."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

from benchtui.frames.frame import Frame, Indices
from benchtui.query.filter_syntax import parse_filter
from benchtui.query.matching import check_fields, matching_rows
from benchtui.query.query import Query, QueryError, Sort, UnknownColumnError, column_names, find_column
from benchtui.query.view import View, build_view
from benchtui.tabs import TabName


@dataclass(frozen=True)
class ViewSettings:
    tab: str = TabName.RESULTS.value
    """The tab of the app that it is a view of."""
    table: str | None = None
    filter: str = ""
    only_faults: bool = False
    latest: bool = False
    """Only the latest point of each series."""
    sort: tuple[Sort, ...] = ()
    merge: bool = False
    """Rows merge by their table's own keys, unless `group` names others."""
    group: tuple[str, ...] | None = None
    columns: tuple[str, ...] = ()
    """Just these, in this order, if any are given."""
    pivot: str | None = None
    wide: bool = False
    baseline: str | None = None
    threshold: float | None = None

    @property
    def hides_rows(self) -> bool:
        return bool(self.filter) or self.only_faults

    @property
    def named_columns(self) -> list[str]:
        """Those that it filters or sorts by, or shows, in lower case."""
        fields = (name for term in parse_filter(self.filter) for name in term.fields)
        return [str(name).lower() for name in (*fields, *(key.column for key in self.sort), *self.columns)]

    def query(self, frame: Frame, order: Sequence[Sort] = ()) -> Query:
        """Sort keys and groupings that this table lacks are left out. `order` settles ties."""
        sort = [
            key._replace(column=c.name)
            for key in self.sort
            if (c := find_column(frame.columns, str(key.column)))
        ]
        group = frame.table.merge_keys if self.merge else ()
        if self.group is not None:
            group = tuple(column_names(frame.columns, self.group))
        return Query(parse_filter(self.filter), (*sort, *order), group, self.only_faults)

    def columns_of(self, frame: Frame) -> list[str]:
        return [*dict.fromkeys(column_names(frame.columns, self.columns))]

    def as_flags(self) -> dict[str, str | float | bool]:
        """What differs from the defaults, by the name of its flag."""
        sort = ",".join(f"-{key.column}" if key.descending else str(key.column) for key in self.sort)
        group = None if self.group is None else ",".join(self.group) or "none"
        threshold = round(self.threshold * 100, 9) if self.threshold else self.threshold
        flags = asdict(self) | {
            "sort": sort,
            "group": group,
            "columns": ",".join(self.columns),
            "threshold": threshold,
        }
        flags["tab"] = None if self.tab == TabName.RESULTS else self.tab
        return {
            name.replace("_", "-"): value for name, value in flags.items() if value or type(value) is float
        }

    def view(self, frame: Frame, order: Sequence[Sort] = (), within: Indices | None = None) -> View:
        return build_view(frame, self.query(frame, order), within)

    def check(self, frames: Sequence[Frame]) -> None:
        """Raises `QueryError` for a column that no frame has, or a term that makes no sense for its column."""
        terms = parse_filter(self.filter)
        try:
            check_fields(terms, frames)
            for frame in frames:
                if len(frame) or not any(map(len, frames)):
                    matching_rows(frame, terms)
        except QueryError as error:
            raise QueryError(f"bad filter: {error}") from error
        sorted_by, pivot = [str(sort.column) for sort in self.sort], [self.pivot] if self.pivot else []
        for name in (*sorted_by, *(self.group or ()), *self.columns, *pivot):
            if not any(find_column(frame.columns, name) for frame in frames):
                raise UnknownColumnError(name, {known for frame in frames for known in frame.columns})
