"""One line of text with a left and a right side."""

from collections.abc import Sequence
from dataclasses import dataclass

from textual import events
from textual.content import Content
from textual.keys import _character_to_key
from textual.message import Message
from textual.widget import Widget

from widgets.tones import Toned, content, width_of


class Bar(Widget):
    """It repaints only when its text changes, so an idle screen sends nothing."""

    DEFAULT_CSS = "Bar { height: 1; padding: 0 1; text-wrap: nowrap; }"

    def __init__(self, left: Sequence[Toned] = (), *, id: str | None = None) -> None:
        super().__init__(id=id)
        self._sides: tuple[Sequence[Toned], Sequence[Toned]] = left, ()

    def show(self, left: Sequence[Toned], right: Sequence[Toned] = ()) -> None:
        if (left, right) != self._sides:
            self._sides = left, right
            self.refresh()

    def render(self) -> Content:
        width = self.size.width
        right = content(self._sides[1]).truncate(max(width * 2 // 3, 1), ellipsis=True)
        room = max(width - right.cell_length - bool(right), 1)
        return content(self._sides[0]).truncate(room, ellipsis=True, pad=True) + (
            " " + right if right else ""
        )


@dataclass(frozen=True)
class Tab:
    key: str
    label: Sequence[Toned]


class TabBar(Bar):
    DEFAULT_CSS = "TabBar { padding: 0 1 0 0; }"

    @dataclass
    class Chosen(Message):
        key: str

    def __init__(self, *, id: str | None = None) -> None:
        super().__init__(id=id)
        self._ends: list[tuple[int, str]] = []

    def show_tabs(
        self,
        tabs: Sequence[Tab],
        current: str | None,
        after: Sequence[Toned] = (),
        right: Sequence[Toned] = (),
    ) -> None:
        pieces: list[Toned] = []
        self._ends = []
        for tab in tabs:
            label = [(" ", ""), *tab.label, (" ", "")]
            pieces += [("".join(text for text, _ in label), "chosen")] if tab.key == current else label
            pieces.append((" ", ""))
            self._ends.append((width_of(pieces), tab.key))
        self.show([*(pieces or [(" ", "")]), *after], right)

    def on_click(self, event: events.Click) -> None:
        if key := next((key for end, key in self._ends if event.x < end), None):
            self.post_message(self.Chosen(key))


Hint = tuple[str, str]
"""Keys as they are shown, with spaces between several, and what they do."""
_KEY_NAMES = {"esc": "escape"}


class KeyHints(Bar):
    """Drops hints from the end as it narrows, but keeps the last two, which lead to help and out."""

    DEFAULT_CSS = "KeyHints { dock: bottom; background: $panel; }"

    def __init__(self, hints: Sequence[Hint] = ()) -> None:
        super().__init__()
        self._hints = hints
        self._ends: list[tuple[int, str]] = []

    def show_hints(self, hints: Sequence[Hint]) -> None:
        self._hints = hints
        shown = [*hints]
        while len(shown) > 2 and len("  ".join(map(" ".join, shown))) > self.size.width:
            del shown[-3]
        pieces: list[Toned] = []
        self._ends = []
        for keys, action in shown:
            for key in keys.split():
                pieces.append((f"{key} ", "key"))
                self._ends.append((width_of(pieces), key))
            pieces += [(action, ""), ("  ", "")]
            self._ends.append((width_of(pieces) - 1, key))
        self.show(pieces[:-1])

    def on_resize(self) -> None:
        self.show_hints(self._hints)

    def on_click(self, event: events.Click) -> None:
        """A click on a hint presses its key."""
        x = event.x - self.gutter.left
        if key := next((key for end, key in self._ends if x < end), None):
            character = key if len(key) == 1 else None
            name = _character_to_key(key) if character else _KEY_NAMES.get(key, key)
            self.app.post_message(events.Key(name, character))
