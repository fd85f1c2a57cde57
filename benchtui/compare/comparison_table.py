"""The changes of a comparison as a table."""

import math
from collections.abc import Collection, Mapping
from dataclasses import replace

from benchtui.catalog.frame import Frame
from benchtui.catalog.store import Row, Store
from benchtui.compare.changes import rank_of
from benchtui.compare.comparison import Comparison
from benchtui.compare.reasons import percent, reason
from benchtui.compare.sides import Change
from benchtui.compare.verdicts import Why
from benchtui.model import Column, Kind, Look, Role, Table
from benchtui.tables import units
from benchtui.tables.cells import value_text

PART_MARK = "·"
_COLUMNS = (
    Column("verdict", "Verdict", Role.INFO, importance=98, look=Look.STATE, flags_faults=True),
    Column("what", "What", Role.IDENTITY, importance=100),
    Column("metric", "Metric", Role.IDENTITY, importance=96),
    Column("base", "Base", Role.INFO, importance=70, right_aligned=True),
    Column("new", "New", Role.INFO, importance=72, right_aligned=True),
    Column("change", "Change", Role.INFO, importance=95, look=Look.TAG, right_aligned=True),
    Column("p", "p", Role.INFO, Kind.NUMBER, importance=40),
    Column("ratio", "Ratio", Role.INFO, Kind.NUMBER, importance=0),
    Column("table", "Table", Role.INFO, importance=0),
    Column("note", "Why", Role.INFO, importance=0, look=Look.PROSE),
    Column("order", "#", Role.INFO, Kind.NUMBER, importance=0, exact=True),
)


def comparison_frame(found: Comparison) -> Frame:
    """A change's row is its place in the list. Labels that all rows share are left out of `what`."""
    taken = {column.name for column in _COLUMNS}
    labels = {name: column for name, column in found.label_columns.items() if name not in taken}
    wholes = [change.labels for change in found.changes if not change.is_part]
    telling = {
        name
        for name, column in labels.items()
        if column.names_row or len({own.get(name) for own in wholes}) > 1
    }
    rows = [_row(change, labels, telling) | {"order": order} for order, change in enumerate(found.changes, 1)]
    hidden = (replace(column, importance=0) for column in labels.values())
    return Store.frame_of(Table("changes", (*_COLUMNS, *hidden)), rows)


def _row(change: Change, labels: Mapping[str, Column], telling: Collection[str]) -> Row:
    found, column = change.judgement, change.column
    return {
        **{name: value for name, value in change.labels.items() if name in labels},
        "_id": hash((change.table, column.name, *change.labels.items())),
        "verdict": str(found.outcome),
        "what": _what(change, labels, telling),
        "metric": f"{column.title} {units.shown_unit(column)}".rstrip(),
        "base": None if math.isnan(found.base) else value_text(column, found.base),
        "new": None if math.isnan(found.new) else value_text(column, found.new),
        "change": "now fails" if found.why is Why.FAILS else percent(found.base, found.new),
        "change.rank": None if math.isnan(change.gain) else float(rank_of(change.gain)),
        "p": found.p,
        "ratio": found.ratio,
        "table": change.table,
        "note": reason(found),
    }


def _what(change: Change, labels: Mapping[str, Column], telling: Collection[str]) -> str:
    words = []
    for name, value in change.labels.items():
        if change.is_part or name in telling:
            title = labels[name].title.lower() if name in labels else name
            words.append(value if isinstance(value, str) else f"{title} {value:g}")
    what = " ".join(words) or change.table
    return f"{PART_MARK} {what}" if change.is_part else what
