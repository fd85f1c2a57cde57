"""What the inspector looks at: one tensor, or two and their difference. It is opened off the UI thread."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

from benchtui.catalog.catalog import Snapshot
from benchtui.credentials import masked_value
from benchtui.frames.frame import Frame, Indices
from benchtui.model import Label
from benchtui.tensors.diff.difference import subtracted
from benchtui.tensors.diff.judging import judge, sides_of
from benchtui.tensors.diff.pairing import Pair
from benchtui.tensors.diff.rules import Rule
from benchtui.tensors.listing import tensor_rows
from benchtui.tensors.listing.naming import Entry
from benchtui.tensors.storage.handles import Values
from benchtui.tensors.storage.windows import Progress


class Panel(NamedTuple):
    title: str
    values: Values


class Opened(NamedTuple):
    panels: list[Panel]
    """Of one shape. With two tensors, the last is their difference."""
    facts: dict[str, str]


@dataclass
class Subject:
    name: str
    entries: dict[str, Entry]
    pair: Pair | None = None
    rule: Rule = field(default_factory=Rule)

    @classmethod
    def of(cls, entry: Entry) -> "Subject":
        return cls(entry.operator.name + entry.tensor.slot, {"": entry})

    @classmethod
    def of_pair(cls, pair: Pair, rule: Rule) -> "Subject":
        sides = {"golden": pair.golden, "candidate": pair.candidate}
        return cls(pair.name, {title: entry for title, entry in sides.items() if entry}, pair, rule)

    @property
    def entry(self) -> Entry:
        return [*self.entries.values()][-1]

    @property
    def has_stored_form(self) -> bool:
        return all(entry.tensor.stored for entry in self.entries.values())

    def in_snapshot(self, snapshot: Snapshot) -> "Subject":
        """Itself, unless the snapshot has newer versions of its tensors."""
        found = tensor_rows.entries(snapshot.tensors, self._rows_in(snapshot.tensors))
        listed = {_place(entry): entry for entry in found}
        held = {entry.tensor for entry in found}
        entries = {
            title: e if e.tensor in held else listed.get(_place(e), e) for title, e in self.entries.items()
        }
        if entries == self.entries:
            return self
        return replace(self, entries=entries)._unjudged()

    def realigned(self) -> "Subject":
        return replace(self, rule=replace(self.rule, align=not self.rule.align))._unjudged()

    def to_read_again(self) -> "Subject":
        """A copy to reopen. It keeps its verdict, unless the pair was unreadable."""
        return self._unjudged() if self.pair and self.pair.unreadable else replace(self)

    def _unjudged(self) -> "Subject":
        golden, candidate = self.entries.get("golden"), self.entries.get("candidate")
        return replace(self, pair=Pair(self.name, golden, candidate) if self.pair else None)

    def _rows_in(self, frame: Frame) -> Indices:
        return frame.where("path", {entry.tensor.path for entry in self.entries.values()})

    def file_stamps(self, snapshot: Snapshot) -> list[Label]:
        rows = self._rows_in(snapshot.files)
        return [*snapshot.files.values("modified", rows), *snapshot.files.values("size", rows)]

    def open(self, stored: bool, progress: Progress) -> Opened:
        if self.pair is not None and self.pair.verdict is None:
            judge(self.pair, self.rule, progress)
        sides = None if stored or self.pair is None else sides_of(self.pair, self.rule)
        if sides:
            panels = [*map(Panel, self.entries, sides)]
        else:
            sources = {title: t.stored if stored else t.values for title, (_, t) in self.entries.items()}
            panels = [Panel(title, source()) for title, source in sources.items() if source]
        if len(panels) == 2:
            golden, candidate = (panel.values for panel in panels)
            # Of two shapes that cannot share a cursor, the candidate's is shown.
            is_alike = golden.shape == candidate.shape
            panels = [*panels, Panel("difference", subtracted(golden, candidate))] if is_alike else panels[1:]
        facts = dict(self.entry.operator.facts())
        return Opened(panels, {name: masked_value(name, text) for name, text in facts.items()})


def _place(entry: Entry) -> tuple[str, str, str]:
    return entry.tensor.path, entry.operator.name, entry.tensor.slot
