"""Folders such as `n1` and `n2`, whose numbers say more of their order than the times of copied files do."""

import os
import re
from collections import defaultdict
from dataclasses import replace

from benchtui.model import Run
from benchtui.path_names import configuration_of, folder_of

_NUMBERED = re.compile(r"(\D*)(\d{1,9})")


class NumberedFolders:
    def __init__(self) -> None:
        self._dated: defaultdict[str, dict[str, tuple[int, float]]] = defaultdict(dict)
        """By series of folders and run: its folder's number, and when it started."""
        self._undated: defaultdict[str, dict[str, str]] = defaultdict(dict)
        """By series of folders and run: its folder."""

    def add(self, run: Run) -> set[str]:
        """Returns the folders whose runs it may move."""
        if (found := _series_and_number(run)) is None:
            return set()
        series, number = found
        if run.started is None:
            self._undated[series][run.id] = folder_of(run.path)
            return set()
        self._dated[series][run.id] = number, run.started
        return {*self._undated[series].values()}

    def remove(self, run: Run) -> set[str]:
        if (found := _series_and_number(run)) is None:
            return set()
        self._undated[found[0]].pop(run.id, None)
        return {*self._undated[found[0]].values()} if self._dated[found[0]].pop(run.id, None) else set()

    def in_order(self, run: Run) -> Run:
        """An undated run is placed ahead of the dated runs in folders with higher numbers."""
        if run.started is not None or (found := _series_and_number(run)) is None:
            return run
        series, own = found
        limits = [
            started - (number - own) for number, started in self._dated[series].values() if number > own
        ]
        return replace(run, not_after=min(limits)) if limits else run


def _series_and_number(run: Run) -> tuple[str, int] | None:
    parent, _, name = folder_of(run.path).rpartition(os.sep)
    found = _NUMBERED.fullmatch(name)
    return (
        (os.path.join(parent, found[1]), int(found[2]))
        if found and not configuration_of(name + os.sep)
        else None
    )
