"""How far each large text was searched for a format, so that only appended bytes are searched again."""

from contextlib import suppress
from typing import NamedTuple

from benchtui.files import Location, Stamp

_SEARCHED_AGAIN_BYTES = 1024 * 1024
"""A file up to this size is searched whole at each change."""
_TAIL_BYTES = 4096


class _Mark(NamedTuple):
    stamp: Stamp
    tail_checksum: int | None
    """The checksum of its last bytes, which tells a file that grew from one that was rewritten larger."""


class SearchedSoFar:
    def __init__(self) -> None:
        self._marks: dict[str, _Mark] = {}

    def advance(self, location: Location, stamp: Stamp) -> int:
        """How many of the file's bytes need no search. The rest count as searched from now on."""
        earlier = self._marks.pop(location.path, None)
        if stamp.size <= _SEARCHED_AGAIN_BYTES:
            return 0
        if earlier is None:
            # Most files never change, and the checksum of a remote one costs a round trip.
            self._marks[location.path] = _Mark(stamp, None)
            return 0
        if earlier.stamp == stamp:
            self._marks[location.path] = earlier
            return 0
        with suppress(OSError):
            self._marks[location.path] = _Mark(stamp, _tail_checksum(location, stamp.size))
            has_grown = earlier.stamp.inode == stamp.inode and earlier.stamp.size < stamp.size
            if has_grown and earlier.tail_checksum == _tail_checksum(location, earlier.stamp.size):
                return earlier.stamp.size
        return 0

    def forget(self, path: str) -> None:
        self._marks.pop(path, None)

    def clear(self) -> None:
        self._marks.clear()


def _tail_checksum(location: Location, end: int) -> int:
    return location.digest(end - _TAIL_BYTES, _TAIL_BYTES).checksum
