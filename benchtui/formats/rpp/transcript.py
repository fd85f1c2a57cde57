"""What one text file says about one run, before it is merged with the run's other files."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from enum import Enum, IntEnum, auto
from typing import NamedTuple, Self

from benchtui.formats.rpp.cases import Generation
from benchtui.formats.rpp.places import Purpose, ResultFolder
from benchtui.model import Verdict


class FileKind(Enum):
    QA_FILE = auto()
    RAW_LOG = auto()
    CONSOLE = auto()


class OutputPhase(IntEnum):
    """The parts of a runner's output, in order. Going back to an earlier one means that a new run began."""

    VARIANTS = 0
    VERDICT_LIST = 1
    SUMMARY = 2
    NOT_RUN_LIST = 3


class Running(NamedTuple):
    name: str
    runs: int
    batch_size: int


class CaseTiming(NamedTuple):
    """Seconds for one batch."""

    max: float
    min: float
    average: float


@dataclass(slots=True)
class Attempt:
    """One start of a driver."""

    line: int
    """The line to show for it: that of its result, once there is one."""
    arguments: str | None = None
    """The end of its echoed command, from the first number on."""
    running: Running | None = None
    result_name: str | None = None
    verdict: Verdict | None = None
    message: str = ""
    timing: CaseTiming | None = None
    computed: bool = False
    """It printed a wall time, so it got through the computation."""
    garbled: bool = False
    """A damaged line may have been its result, so a missing result is no crash."""


class Listed(NamedTuple):
    name: str
    verdict: Verdict
    line: int
    message: str = ""


class BadExit(NamedTuple):
    name: str
    status: int
    reason: str | None
    line: int


class Footer(NamedTuple):
    """The counts in RPP's own summary."""

    requested: int | None = None
    passed: int | None = None
    supported: int | None = None
    """Augmentations, where the other two count verdicts."""


@dataclass(slots=True)
class Transcript:
    path: str
    file_kind: FileKind
    sequence: int = 0
    first_line: int = 0
    """0 until a line of RPP's is seen."""
    written: float = 0.0
    stage: OutputPhase = OutputPhase.VARIANTS
    ended: bool = False
    """The runner got to its end."""
    is_cut: bool = False
    """It ends in the middle of a line."""
    superseded: bool = False
    """The file has moved on to another run or test."""
    suite: str | None = None
    backend: str | None = None
    purpose: Purpose | None = None
    generation: Generation | None = None
    """The oldest RPP version that is consistent with the text."""
    single_image: bool = False
    folder: ResultFolder | None = None
    attempts: list[Attempt] = field(default_factory=list)
    in_variant: bool = False
    """The last attempt may still print more."""
    echoes: bool = False
    """It holds the drivers' commands, so a driver that printed nothing still shows."""
    listed: list[Listed] = field(default_factory=list)
    speedups: list[Listed] = field(default_factory=list)
    bad_exits: list[BadExit] = field(default_factory=list)
    footer: Footer = field(default_factory=Footer)
    not_executed: int | None = None
    """How many variants the runner says are not implemented."""

    def copy(self) -> Self:
        """Deep enough that parsing more lines into one does not change the other."""
        return replace(
            self,
            attempts=[*self.attempts[:-1], *map(replace, self.attempts[-1:])],
            listed=[*self.listed],
            speedups=[*self.speedups],
            bad_exits=[*self.bad_exits],
        )

    def names(self) -> Iterator[str]:
        for attempt in self.attempts:
            if name := attempt.running.name if attempt.running else attempt.result_name:
                yield name
        for entries in (self.listed, self.speedups, self.bad_exits):
            yield from (entry.name for entry in entries)

    @property
    def pending(self) -> Attempt | None:
        """The last attempt, if the file ends before it shows how that went."""
        last = self.attempts[-1] if self.in_variant else None
        return None if last is None or last.verdict or last.timing else last

    @property
    def has_results(self) -> bool:
        answered = len(self.attempts) - (1 if self.pending else 0)
        return bool(answered or self.listed or self.speedups or self.bad_exits)
