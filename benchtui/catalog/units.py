"""Groups parts from several files into units, each of which is assembled into runs."""

from collections import defaultdict

from benchtui.formats.base import Part

PieceId = tuple[str, str]
"""A file's path, and its key for the piece."""


class Units:
    """The parts of one format and source. Each change returns the units that must be assembled again."""

    def __init__(self) -> None:
        self._parts: dict[PieceId, Part] = {}
        self._homes: dict[PieceId, str] = {}
        self._members: defaultdict[str, set[PieceId]] = defaultdict(set)
        self._offering: defaultdict[str, set[PieceId]] = defaultdict(set)
        self._seeking: defaultdict[str, set[PieceId]] = defaultdict(set)

    def parts(self, unit: str) -> list[Part]:
        return [self._parts[piece] for piece in sorted(self._members.get(unit, ()))]

    def home(self, piece: PieceId) -> str | None:
        return self._homes.get(piece)

    def put(self, piece: PieceId, part: Part | None) -> set[str]:
        old = self._parts.pop(piece, None)
        if old is not None:
            _remove(self._offering, old.offers, piece)
            _remove(self._seeking, old.seeks, piece)
        if part is not None:
            self._parts[piece] = part
            for key in part.offers:
                self._offering[key].add(piece)
            for key in part.seeks:
                self._seeking[key].add(piece)
        before, after = ({(key, p.unit) for key in p.offers} if p else set() for p in (old, part))
        seekers = {seeker for key, _ in before ^ after for seeker in self._seeking.get(key, ())}
        touched = {self._homes.get(piece)}
        for member in (piece, *seekers):
            touched |= self._place(member)
        return {unit for unit in (*touched, self._homes.get(piece)) if unit is not None}

    def _place(self, piece: PieceId) -> set[str | None]:
        part = self._parts.get(piece)
        old, new = self._homes.get(piece), self._choose_home(part) if part else None
        if old == new:
            return set()
        if old is not None:
            _remove(self._members, (self._homes.pop(piece),), piece)
        if new is not None:
            self._homes[piece] = new
            self._members[new].add(piece)
        return {old, new}

    def _choose_home(self, part: Part) -> str:
        for key in part.seeks:
            hosts = {self._parts[host].unit for host in self._offering.get(key, ())}
            if len(hosts) == 1:
                return hosts.pop()
        return part.unit


def _remove(index: dict[str, set[PieceId]], keys: tuple[str, ...], piece: PieceId) -> None:
    for key in set(keys):
        index[key].discard(piece)
        if not index[key]:
            del index[key]
