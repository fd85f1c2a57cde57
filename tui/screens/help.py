"""The keys and the filter language, on one page."""

from typing import Any

from textual.app import App
from textual.content import Content
from textual.dom import DOMNode
from textual.screen import Screen

from tui.panes.table import TablePane
from tui.screens.keys import described_keys
from widgets.dialogs import Notice
from widgets.merged_table import MergedTable
from widgets.tones import Toned, content

_KEYS = {
    "Move": (
        ("arrows hjkl", "row, column"),
        ("PgUp PgDn", "page"),
        ("g G", "top, end"),
        ("enter esc", "open, back"),
        ("1-5", "tabs"),
        ("[ ]", "tables, logs"),
        ("n N", "next failure"),
        ("ctrl+p", "all commands"),
    ),
    "View": (
        ("/", "filter, search"),
        ("f", "failed, slower"),
        ("s", "sort, reverse"),
        ("m", "merge by…"),
        ("z Z", "fold one, all"),
        ("c", "columns…"),
        ("w", "wide, lean"),
        ("i", "whole row"),
    ),
    "Act": (
        ("space a", "mark, all"),
        ("d", "compare"),
        ("b", "baseline"),
        ("p v", "plot, pivot"),
        ("y e", "copy, export"),
        ("r", "running log"),
        ("P", "pause"),
        ("q", "quit"),
    ),
}
_WIDTHS = ((13, 15), (5, 17), (9, 13))
_FILTERS = (
    ('llama "two words"', "all terms must hold; words search all text"),
    ("dtype:int4,fp16", "either value; = is exact; - in front negates"),
    ("tps>20 ttft<300ms", "numbers take units; without, the column's"),
    ("age<7d name:/q[48]_/", "recent runs; a regular expression"),
)
_MARKS = (
    ("▶", "active", "running"),
    ("✓", "good", "better"),
    ("✗", "bad", "failed, worse"),
    ("?", "warn", "incomplete, unsure"),
    ("~", "dim", "noise"),
    ("!", "warn", "doubtful"),
    ("+", "good", "new or changed"),
    ("●", "active", "marked"),
)


def help_page(screen: Screen[Any]) -> Notice:
    """The keys that only this screen or tab has come first, where it has any."""
    blocks = (_own_keys(screen), _shared_keys(), _filters(), _marks())
    return Notice(
        "Help", Content("\n\n").join(Content("\n").join(map(content, lines)) for lines in blocks if lines)
    )


def _own_keys(screen: Screen[Any]) -> list[list[Toned]]:
    own = [active.binding for active in described_keys(screen) if _is_particular(active.node)]
    if not own:
        return []
    lines = [[(screen.app.get_key_display(key).ljust(7), "key"), (key.description, "")] for key in own]
    return [[("Here", "strong"), ("  (the keys of every screen follow)", "dim")], *lines]


def _is_particular(node: DOMNode) -> bool:
    """The shared page has all the keys of the app, of the main screen and of any table."""
    return not isinstance(node, App | TablePane | MergedTable) and not getattr(node, "KEYS_ARE_SHARED", False)


def _shared_keys() -> list[list[Toned]]:
    lines = [[(title.ljust(sum(widths)), "strong") for title, widths in zip(_KEYS, _WIDTHS, strict=True)]]
    for row in zip(*_KEYS.values(), strict=True):
        lines.append([])
        for (key, text), (key_width, text_width) in zip(row, _WIDTHS, strict=True):
            lines[-1] += [(key.ljust(key_width), "key"), (text.ljust(text_width), "")]
    return lines


def _filters() -> list[list[Toned]]:
    title = [("Filter", "strong"), ("  (c lists the columns)", "dim")]
    return [title, *([(example.ljust(22), "key"), (meaning, "")] for example, meaning in _FILTERS)]


def _marks() -> list[list[Toned]]:
    return [
        [piece for mark, tone, text in marks for piece in ((mark, tone), (f" {text}   ", ""))]
        for marks in (_MARKS[:4], _MARKS[4:])
    ]
