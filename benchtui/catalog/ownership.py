"""Which root owns a file that several roots reach."""

import threading
from typing import NamedTuple


class Rank(NamedTuple):
    """The lowest wins: the innermost root, then the first one named."""

    shallowness: int
    position: int


class Ownership:
    def __init__(self, roots: int) -> None:
        self._shared = roots > 1
        self._lock = threading.Lock()
        self._holders: dict[str, set[Rank]] = {}

    def take(self, path: str, rank: Rank) -> bool:
        """Whether this root's reading of the file is the one that counts."""
        if not self._shared:
            return True
        with self._lock:
            holders = self._holders.setdefault(path, set())
            holders.add(rank)
            return rank == min(holders)

    def give_up(self, path: str, rank: Rank) -> bool:
        """Whether no root reaches the file any more."""
        with self._lock:
            holders = self._holders.pop(path, set()) - {rank}
            if holders:
                self._holders[path] = holders
            return not holders
