"""Finishing the column's name or the value that a filter ends in."""

import re

import numpy as np

from benchtui.frames.frame import Frame
from benchtui.model import Kind
from benchtui.query.filter_syntax import quote
from benchtui.query.query import find_column

_LAST_TERM = re.compile(
    r'(?:^|\s)[-!]?(?:(?P<column>[^\s:=<>!,"]+)(?:[:=]|!=)(?:[^\s,"]+,)*)?(?P<begun>[^\s:=<>,"]*)$'
)
_MOST_VALUES = 20_000


def complete(frame: Frame, text: str) -> str | None:
    """The text with its last word finished: by a column that holds anything, or by the commonest value that fits."""
    if (term := _LAST_TERM.search(text)) is None or not (term["column"] or term["begun"]):
        return None
    if term["column"]:
        column = find_column(frame.columns, term["column"])
        words = _values(frame, column.name) if column else []
    else:
        columns = [c for c in frame.columns.values() if c.name in frame.arrays and c.name.isidentifier()]
        columns.sort(key=lambda column: -column.importance)
        words = [f"{c.name}:" if c.kind is Kind.TEXT else c.name for c in columns]
        words += _values(frame, frame.table.named_by)
    begun = term["begun"].casefold()
    for word in words:
        if word.casefold().startswith(begun) and len(word) > len(begun):
            return text + word[len(begun) :]
    return None


def _values(frame: Frame, name: str) -> list[str]:
    """Those that need no quotes."""

    def commonest_first() -> list[str]:
        counts = np.bincount(frame.codes(name, frame.rows))
        codes = np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts), _MOST_VALUES)].tolist()
        words = (frame.vocabularies[name].words[code] for code in codes)
        return [word for word in words if word.isprintable() and quote(word) == word]

    return frame.remembered(("values", name), commonest_first) if name in frame.vocabularies else []
