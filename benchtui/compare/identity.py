"""Which rows measure the same thing."""

from collections.abc import Collection, Sequence

import numpy as np

from benchtui.catalog.frame import Frame, Ids, Indices, Mask
from benchtui.model import Column, Role, Status
from benchtui.tables.view import key_hashes


def with_role(role: Role, *frames: Frame, without: Collection[str] = ()) -> list[str]:
    names = {name for frame in frames for name, column in frame.columns.items() if column.role is role}
    return sorted(names - {*without})


def key_columns(frame: Frame, without: str | None = None) -> list[Column]:
    """What was measured and the source, in the table's order."""
    columns = (column for column in frame.columns.values() if column.name != without)
    return [column for column in columns if column.role is Role.IDENTITY or column.name == "source"]


def occurrences(keys: Ids) -> Indices:
    """How many equal keys come before each."""
    order = np.argsort(keys, kind="stable")
    _, starts, members = np.unique(keys[order], return_index=True, return_inverse=True)
    counted = np.empty(len(keys), np.intp)
    counted[order] = np.arange(len(keys)) - starts[members]
    return counted


def series_keys(frame: Frame, rows: Indices, names: Sequence[str]) -> Ids:
    """Equal for the rows of different runs that succeed each other. What a run repeats pairs in order."""
    return key_hashes(frame, rows, names) + occurrences(key_hashes(frame, rows, (*names, "run")))


def has_figures(frame: Frame, rows: Indices) -> Mask:
    found = np.zeros(len(rows), np.bool_)
    for name in with_role(Role.METRIC, frame):
        found |= frame.filled(name, rows)
    return found


def has_failed(frame: Frame, rows: Indices) -> Mask:
    """It should have measured something, and did not."""
    broke = frame.has_word("status", rows, (Status.FAILED, Status.KILLED))
    tried = frame.filled("note", rows) & ~frame.filled("_placeholder", rows)
    return ~has_figures(frame, rows) & (broke | tried)


def look_up(keys: Ids, known: Ids) -> Indices:
    """For each key, the position of its first occurrence among the known ones, or -1."""
    distinct, first = np.unique(known, return_index=True)
    if not len(distinct):
        return np.full(len(keys), -1)
    at = np.minimum(distinct.searchsorted(keys), len(distinct) - 1)
    return np.where(distinct[at] == keys, first[at], -1)
