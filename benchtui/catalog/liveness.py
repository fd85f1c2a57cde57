"""Whether an unfinished run is running, was killed, or is in an unknown state."""

import time
from dataclasses import dataclass, replace

from benchtui.files import FileSystem
from benchtui.formats.base import FindsProcesses, Format
from benchtui.model import Run, Status

QUIET_SECONDS = 60.0
"""With no process to go by, a run counts as running for this long after a write."""


@dataclass(slots=True)
class _Owner:
    process: tuple[int, float] | None
    """Its PID and start time."""
    gone_since: float | None = None


class Liveness:
    """Judges the runs of one format on one machine."""

    def __init__(self, known: Format, system: FileSystem, grace: float) -> None:
        """`grace` is how long a run's last write may take to be read, once its process has ended."""
        self._format = known
        self._system = system
        self._grace = grace
        self._owners: dict[str, _Owner] = {}
        self._processes: dict[str, tuple[int, float]] = {}
        self._listed_at = -float("inf")

    def judge(self, run: Run, seen_writing: float | None, *, is_live: bool = False) -> Run:
        """The run with the status that the evidence supports now."""
        status, note = self._status(run, seen_writing, is_live), run.note
        if status is run.status:
            return run
        if status is Status.KILLED:
            note = "its process ended before it finished"
        stages = tuple(s._replace(status=status) if s.status is Status.INCOMPLETE else s for s in run.stages)
        return replace(run, status=status, stages=stages, note=note)

    def forget_all_but(self, tokens: set[str | None]) -> None:
        self._owners = {token: owner for token, owner in self._owners.items() if token in tokens}

    def _status(self, run: Run, seen_writing: float | None, is_live: bool) -> Status:
        now = self._system.now()
        owner = self._find(run.owner, is_live) if run.owner else None
        if owner is not None and owner.process is not None:
            if owner.gone_since is None and not self._system.is_alive(*owner.process):
                owner.gone_since = now
            gone = owner.gone_since is not None and now - owner.gone_since >= self._grace
            return Status.KILLED if gone else Status.RUNNING
        writes = (seen_writing, run.own_write)
        recent = any(write is not None and abs(now - write) < QUIET_SECONDS for write in writes)
        return Status.RUNNING if recent else run.status

    def _find(self, token: str, is_live: bool) -> _Owner:
        """A process exists before its token is written, so one search for each token is enough."""
        if token not in self._owners:
            if isinstance(self._format, FindsProcesses) and (
                is_live or time.monotonic() - self._listed_at > 1
            ):
                listed = self._system.processes().items()
                self._processes = {self._format.process_token(*process): process for process in listed}
                self._listed_at = time.monotonic()
            self._owners[token] = _Owner(self._processes.get(token))
        return self._owners[token]
