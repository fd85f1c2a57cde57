"""A viewer for a log of any size. It follows the end until it is scrolled up."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import ClassVar, Protocol

from rich.style import Style
from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from widgets.background import Job, in_background
from widgets.movement import MOVEMENT

_REREAD_SECONDS = 0.4
_LONG_LINE_BYTES = 200
_SIDEWAYS_CELLS = 20


class LogPage(Protocol):
    @property
    def lines(self) -> Sequence[tuple[int, str]]:
        """Each line's place, and its text with colours as its only escapes."""

    @property
    def end(self) -> int: ...

    @property
    def size(self) -> int: ...


class LogSource(Protocol):
    def page(self, place: int | None, height: int, shift: int = 0) -> LogPage: ...

    def place_of_line(self, number: int, progress: Callable[[float], object] = ...) -> int | None: ...

    def find(
        self,
        wanted: Callable[[str], object],
        place: int,
        *,
        backwards: bool,
        progress: Callable[[float], object] = ...,
    ) -> int | None: ...


class LogView(Widget, can_focus=True):
    COMPONENT_CLASSES: ClassVar[set[str]] = {"log--cursor", "log--alarm"}
    DEFAULT_CSS = """
    LogView { height: 1fr; }
    LogView > .log--cursor { background: $primary 35%; }
    LogView > .log--alarm { color: $text-error; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [*MOVEMENT, Binding("home,g", "top")]

    class Changed(Message):
        """`status` has changed."""

    @dataclass
    class Copied(Message):
        lines: list[str]

    def __init__(self, source: LogSource, alarm: re.Pattern[str], line: int | None = None) -> None:
        """`alarm` matches the lines that report an error."""
        super().__init__()
        self.following = line is None
        self.search = ""
        self._source = source
        self._alarm = alarm
        self._first_line = line
        self._page: LogPage | None = None
        self._top = self._shift = self._cursor = self._left = 0
        self._seek: int | None = None
        self._marks: dict[int, str] = {}
        self._remark = ""
        self._reading = self._stale = False
        self._job = Job(self)
        self.may_scan: Callable[[int, Callable[[], object]], object] = lambda _, go: go()
        """Gets the number of bytes that a search may read, and a callback that starts the search."""

    @property
    def is_searching(self) -> bool:
        return self._job.progress is not None

    def stop_searching(self) -> None:
        self._job.cancel()
        self._say("")

    @property
    def status(self) -> str:
        page = self._page
        if self._job.progress is not None:
            return f"searching {self._job.progress:.0%} · esc stops"
        if page is None or self._remark:
            return self._remark or "reading"
        if not page.size:
            return "empty so far"
        return "following" if self.following else f"{100 * page.end // page.size}% · G follows"

    @property
    def cursor_text(self) -> str:
        return Text.from_ansi(self._lines[self._cursor][1]).plain if self._lines else ""

    def look_for(self, text: str) -> None:
        self.search = text
        self.refresh()
        if text:
            self._find(backwards=self.following, inclusive=True)
        self.post_message(self.Changed())

    def on_mount(self) -> None:
        self.set_interval(_REREAD_SECONDS, lambda: self._read() if self.region.area else None)
        if self._first_line is not None:
            find = partial(self._source.place_of_line, self._first_line)
            search = partial(self._start_search, find, f"line {self._first_line}")
            self.may_scan(self._first_line * _LONG_LINE_BYTES, search)

    def on_unmount(self) -> None:
        self._job.cancel()

    def on_resize(self) -> None:
        self._read()

    def on_mouse_scroll_up(self) -> None:
        self._scroll(-3)

    def on_mouse_scroll_down(self) -> None:
        self._scroll(3)

    def on_click(self, event: events.Click) -> None:
        if event.y < len(self._lines):
            self.action_move(event.y - self._cursor)

    def render_line(self, y: int) -> Strip:
        base = self.get_component_rich_style("log--cursor") if y == self._cursor else self.rich_style
        if y >= len(self._lines):
            return Strip.blank(self.size.width, self.rich_style)
        place, raw = self._lines[y]
        text = Text.from_ansi(raw, end="")
        gutter = Text("●" if place in self._marks else "›" if y == self._cursor else " ", end="")
        if self._alarm.search(text.plain):
            text.stylize_before(Style(color=self.get_component_rich_style("log--alarm").color))
        if self.search:
            text.highlight_words([self.search], "reverse", case_sensitive=False)
        body = Strip(text.render(self.app.console)).crop(self._left, self._left + self.size.width - 1)
        line = Strip([*gutter.render(self.app.console), *body])
        return line.apply_style(base).adjust_cell_length(self.size.width, base)

    def action_move(self, step: int) -> None:
        target = self._cursor + step
        self._cursor = max(min(target, len(self._lines) - 1), 0)
        self.following &= step >= 0
        self._scroll(target - self._cursor)

    def action_turn_page(self, direction: int) -> None:
        self._scroll(direction * max(self.size.height - 1, 1))

    def action_move_sideways(self, direction: int) -> None:
        self._left = max(self._left + direction * _SIDEWAYS_CELLS, 0)
        self.refresh()

    def action_top(self) -> None:
        self._jump(0)

    def action_follow(self) -> None:
        self.following, self._remark = True, ""
        self._read()

    def action_find(self, backwards: bool) -> None:
        self._find(backwards=backwards, inclusive=False)

    def action_mark(self) -> None:
        if self._lines:
            place = self._lines[self._cursor][0]
            if self._marks.pop(place, None) is None:
                self._marks[place] = self.cursor_text
            self.action_move(1)

    def action_copy(self) -> None:
        lines = [text for _, text in sorted(self._marks.items())] or [self.cursor_text]
        self._marks.clear()
        self.refresh()
        self.post_message(self.Copied(lines))

    @property
    def _lines(self) -> Sequence[tuple[int, str]]:
        return self._page.lines if self._page else ()

    def _scroll(self, lines: int) -> None:
        at_end = self._page is not None and self._page.end >= self._page.size
        if lines:
            self.following = lines > 0 and at_end
        self._shift += 0 if self.following else lines
        self._remark = ""
        self._read()
        self.refresh()

    def _jump(self, place: int) -> None:
        self.following, self._remark = False, ""
        self._top = self._seek = place
        self._shift = 0
        self._read()

    def _find(self, *, backwards: bool, inclusive: bool) -> None:
        if self._page is None:
            return
        places = [*(place for place, _ in self._lines), self._page.end]
        place = places[min(self._cursor + (backwards == inclusive), len(places) - 1)]
        needle = self.search.casefold()
        wanted = (lambda text: needle in text.casefold()) if needle else self._alarm.search
        what = f"{'earlier' if backwards else 'later'} {'match' if needle else 'error'}"

        def find(progress: Callable[[float], None]) -> int | None:
            return self._source.find(wanted, place, backwards=backwards, progress=progress)

        self.may_scan(
            place if backwards else self._page.size - place, partial(self._start_search, find, what)
        )

    def _start_search(self, search: Callable[[Callable[[float], None]], int | None], what: str) -> None:
        def found(place: int | Exception | None) -> None:
            self._say(f"cannot read it: {place}" if isinstance(place, Exception) else f"no {what}")
            if isinstance(place, int):
                self._jump(place)

        self._job.start(search, found)
        self._say("")

    def _say(self, remark: str) -> None:
        self._remark = remark
        self.post_message(self.Changed())

    def _read(self) -> None:
        """One read at a time; keys pressed meanwhile are coalesced into the next."""
        self._stale = self._reading
        if self._reading or not self.size.height:
            return
        self._reading = True
        place, shift, self._shift = None if self.following else self._top, self._shift, 0
        if self._seek is not None:
            shift -= self.size.height // 2  # A line that is jumped to goes in the middle.
        work = partial(self._source.page, place, self.size.height, shift)
        in_background(self, work, partial(self._was_read, self._top, self._seek))

    def _was_read(self, top: int, seek: int | None, page: LogPage | Exception) -> None:
        self._reading = False
        if isinstance(page, Exception):
            self._say(f"cannot read it: {getattr(page, 'strerror', None) or page}")
        elif (top, seek) == (self._top, self._seek):
            before = self._page, self._cursor
            self._page, self._seek = page, None
            places = [place for place, _ in page.lines]
            self._top = places[0] if places else 0
            wanted = places.index(seek) if seek in places else len(places) if self.following else self._cursor
            self._cursor = max(min(wanted, len(places) - 1), 0)
            if before != (page, self._cursor):
                self.refresh()
            self._say("" if self._remark.startswith("cannot") else self._remark)
        if self._stale:
            self._read()
