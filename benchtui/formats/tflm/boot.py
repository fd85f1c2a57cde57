"""What a log says about one start of a program."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import NamedTuple

from benchtui.formats.tflm.build import NO_BUILD, Build
from benchtui.formats.tflm.failures import Error
from benchtui.formats.tflm.inferences import Inference, Tagged
from benchtui.formats.tflm.printouts import Printout


class Program(Enum):
    GENERIC = auto()
    KEYWORD = auto()
    PERSON_DETECTION = auto()
    APPLICATION = auto()


class Arena(NamedTuple):
    total: int | None = None
    head: int | None = None
    tail: int | None = None


@dataclass(slots=True)
class Boot:
    line: int
    sequence: int
    program: Program
    last_line: int = 0
    """The last line that belongs to it."""
    capacity: int | None = None
    """The configured size of its arena."""
    build: Build = NO_BUILD
    next_build: Build | None = None
    """For a boot that was cut before it said what it runs: the build that booted after it."""
    startup: tuple[Tagged, ...] = ()
    inferences: list[Inference] = field(default_factory=list)
    earlier_inferences: int = 0
    """How many went into earlier parts of this boot."""
    continued: bool = False
    """A later part holds the rest."""
    arena: Arena = field(default_factory=Arena)
    inferences_before_arena: int = 0
    allocations: tuple[Printout, ...] = ()
    table: str = ""
    """The form and name of the last table begun."""
    garbled: bool = False
    errors: tuple[Error, ...] = ()
    aborted: bool = False
    """It hit a fatal error."""
    follows_crash: bool = False
    """An earlier boot of its log crashed, and none has ended well since."""
    ended: bool = False
    """It printed its program's final line."""

    def copy(self) -> Boot:
        return replace(self, inferences=[*self.inferences[:-1], *map(Inference.copy, self.inferences[-1:])])

    @property
    def last_inference(self) -> Inference | None:
        return self.inferences[-1] if self.inferences else None

    @property
    def is_over(self) -> bool:
        return self.ended or self.aborted

    @property
    def is_fixed_benchmark(self) -> bool:
        return self.program in (Program.KEYWORD, Program.PERSON_DETECTION)

    @property
    def started_late(self) -> bool:
        return self.program is Program.GENERIC and self.capacity is None and not self.startup

    @property
    def memory_warning(self) -> str | None:
        if self.garbled:
            return "garbled memory tables (uninitialised padding): their numbers are not used"
        total, head, tail = self.arena
        if total is not None and head is not None and tail is not None and total != head + tail:
            return "the arena's parts do not add up to its total: its numbers are not used"
        return None

    @property
    def arena_used(self) -> int | None:
        if self.memory_warning:
            return None
        total, head, tail = self.arena
        return head + tail if head is not None and tail is not None else total

    @property
    def headroom(self) -> int | None:
        used = self.arena_used
        return None if self.capacity is None or used is None else self.capacity - used
