"""The keys and the filter language, on one page."""

from textual.content import Content

from widgets.dialogs import Notice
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
        ("y", "copy"),
        ("e", "export…"),
        ("P", "pause"),
        ("q", "quit"),
    ),
}
_WIDTHS = ((13, 15), (5, 17), (9, 12))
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


def help_page() -> Notice:
    lines = [content((title.ljust(sum(w)), "strong") for title, w in zip(_KEYS, _WIDTHS, strict=True))]
    for row in range(max(map(len, _KEYS.values()))):
        pieces: list[Toned] = []
        for keys, (key_width, text_width) in zip(_KEYS.values(), _WIDTHS, strict=True):
            key, text = keys[row] if row < len(keys) else ("", "")
            pieces += [(key.ljust(key_width), "key"), (text.ljust(text_width), "")]
        lines.append(content(pieces))
    lines += [
        Content(),
        content([("Filter", "strong"), ("  (c lists the columns; ctrl+p the keys of this screen)", "dim")]),
    ]
    lines += [content([(example.ljust(22), "key"), (meaning, "")]) for example, meaning in _FILTERS]
    lines.append(Content())
    for marks in (_MARKS[:4], _MARKS[4:]):
        lines.append(
            content(piece for mark, tone, text in marks for piece in ((mark, tone), (f" {text}   ", "")))
        )
    return Notice("Help", Content("\n").join(lines))
