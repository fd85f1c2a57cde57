"""A log with its search line and its status."""

import re
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical

from benchtui.logfile import LogFile
from benchtui.model import Log
from benchtui.tables.shortening import shorten_path
from benchtui.text import plural, printable
from tui.wording.paths import short_path
from widgets.bar import Bar
from widgets.filter_input import FilterInput
from widgets.log_view import LogView
from widgets.tones import Toned, width_of

_ERROR = re.compile(
    r"\b(?:\w*Error|\w*Exception|error|ERROR\w*|[Ff]ailed|FAILED|[Ff]atal|FATAL|Traceback|KeyboardInterrupt"
    r"|SIG(?:SEGV|ABRT|FPE|BUS|ILL|KILL)|Segmentation fault|non-zero exit|Didn't find|errored|too small)\b"
)


class LogPane(Vertical):
    HINTS = (("esc", "back"), ("/", "search"), ("n", "next error"), ("G", "follow"), ("y", "copy"),
             ("space", "mark"), ("[ ]", "tabs"), ("h l", "sideways"))  # fmt: skip
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("slash", "search", "Search the log", priority=True),
        Binding("escape", "clear", "Clear the search"),
    ]

    def __init__(self, log: Log) -> None:
        super().__init__()
        self.viewer = LogView(LogFile(log.path), _ERROR, log.line)
        self._path = printable(short_path(log.path))
        self._input = FilterInput("text to find; n and N go to the next and previous", self._typed)
        self._status = Bar()

    def compose(self) -> ComposeResult:
        yield from (self.viewer, self._input, self._status)

    def on_log_view_changed(self) -> None:
        right: list[Toned] = (
            [(f"/ {printable(self.viewer.search)}  ", "active")] if self.viewer.search else []
        )
        right.append((self.viewer.status, "good" if self.viewer.status == "following" else ""))
        room = max(self.size.width - 4 - width_of(right), 10)
        self._status.show([(shorten_path(self._path, room), "dim")], right)

    def on_log_view_copied(self, event: LogView.Copied) -> None:
        self.app.copy_to_clipboard("\n".join(event.lines))
        self.notify(f"Copied {plural(len(event.lines), 'line')}. Y saves the copy as a file.")

    def action_search(self) -> None:
        self._input.begin("")

    def action_clear(self) -> None:
        self.viewer.look_for("")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "clear" or bool(self.viewer.search)

    def _typed(self, text: str | None) -> bool:
        self.screen.set_focus(self.viewer)
        if text is not None:
            self.viewer.look_for(text)
        return True
