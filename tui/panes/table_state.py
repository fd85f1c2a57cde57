"""What a table pane shows of its frame, apart from any widget."""

from dataclasses import dataclass, field, replace

from benchtui.catalog.frame import Frame, Indices
from benchtui.tables.filter_syntax import parse_filter
from benchtui.tables.layout import Choice
from benchtui.tables.matching import check_fields
from benchtui.tables.query import Query, QueryError, best_first
from benchtui.tables.view import View, build_view
from benchtui.text import joined, plural, printable
from widgets.tones import Toned


@dataclass
class TableState:
    query: Query
    filter_text: str = ""
    choice: Choice = field(default_factory=Choice)
    within: Indices | None = None
    """The only rows of the frame that belong in this table."""
    error: str = ""

    @property
    def hides_rows(self) -> bool:
        return bool(self.filter_text) or self.query.only_faults

    def view(self, frame: Frame) -> View:
        try:
            return build_view(frame, self.query, self.within)
        except QueryError as error:
            # New rows can make a pattern too slow that was fine before.
            self.show_all()
            self.error = printable(f"filter dropped: {error}")
            return build_view(frame, self.query, self.within)

    def try_filter(self, frame: Frame, text: str) -> View | None:
        """A term that is wrong sets `error`. The view is then that of the terms before it, if they are good."""
        self.error = ""
        # On the way to `tps>20` comes `tps`, which is a good filter, though not one that anybody wants to keep.
        for attempt in (text, text.rstrip().rpartition(" ")[0]):
            try:
                query = replace(self.query, terms=parse_filter(attempt))
                check_fields(query.terms, [frame])
                view = build_view(frame, query, self.within)
            except QueryError as error:
                self.error = self.error or printable(str(error))
            else:
                self.query, self.filter_text = query, attempt.strip()
                return view
        return None

    def show_all(self) -> None:
        self.query, self.filter_text = replace(self.query, terms=(), only_faults=False), ""

    def sort_by(self, frame: Frame, name: str) -> None:
        """Best first, and the other way when asked again."""
        sort, current = best_first(frame.columns[name]), self.query.sort[:1]
        if current and current[0].column == name:
            sort = sort._replace(descending=not current[0].descending)
        self.query = replace(self.query, sort=(sort,))

    def merge_by(self, names: list[str], offered_keys: list[str]) -> None:
        # Keys that are empty so far stay, so that a second machine still gets its own groups.
        unseen = [name for name in self.query.group if name not in offered_keys and names]
        self.query = replace(self.query, group=(*names, *unseen))

    def choose_columns(self, names: set[str], before: set[str]) -> None:
        added, removed = names - before, before - names
        shown, hidden = (self.choice.shown | added) - removed, (self.choice.hidden | removed) - added
        self.choice = replace(self.choice, shown=shown, hidden=hidden)

    def total(self, view: View) -> int:
        return len(view.frame if self.within is None else self.within)

    def what_hides_rows(self) -> list[Toned]:
        said = []
        if self.filter_text:
            said.append(f"/ {printable(self.filter_text)}")
        if self.query.only_faults:
            said.append("only failures and warnings")
        return [(text, "active") for text in said]

    def summary(self, view: View, marks: int, room: int) -> list[Toned]:
        """How the rows are arranged is said only if there is room."""
        total = self.total(view)
        if not total:
            return []
        count = plural(total, "row") if len(view.rows) == total else f"{len(view.rows):,} of {total:,}"
        brief = joined(" · ", marks and f"{marks:,} marked", count)
        # Groups go by their latest run, so the best figure of all need not be on top.
        merged = "groups by latest run" if self.query.sort and view.frame.holds_results else "merged"
        whole = joined(" · ", brief, view.merged and merged, self.choice.wide and "wide")
        return [(whole if len(whole) <= room else brief, "dim")]
