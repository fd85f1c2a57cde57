"""Whether a run that the files leave unfinished is running, was killed, or cannot be told."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from benchtui.formats.base import Format
from benchtui.model import Run, Status

if TYPE_CHECKING:
    from psutil import Process

QUIET_SECONDS = 60.0
"""With no process to go by, a run counts as running for this long after a write."""


@dataclass(slots=True)
class _Owner:
    process: "Process | None"
    gone_since: float | None = None


class Liveness:
    def __init__(self, formats: Sequence[Format], grace: float) -> None:
        """`grace` is how long a run's last write may take to be read, once its process has ended."""
        self._formats = formats
        self._grace = grace
        self._owners: dict[str, _Owner] = {}
        self._processes: dict[str, Process] = {}
        self._listed_at = -float("inf")

    def judge(self, run: Run, seen_writing: float | None, *, is_news: bool = False) -> Run:
        """The run with the status that the evidence supports now."""
        status, note = self._status(run, seen_writing, is_news), run.note
        if status is run.status:
            return run
        if status is Status.KILLED:
            note = "its process ended before it finished"
        stages = tuple(s._replace(status=status) if s.status is Status.INCOMPLETE else s for s in run.stages)
        return replace(run, status=status, stages=stages, note=note)

    def forget_all_but(self, tokens: set[str | None]) -> None:
        self._owners = {token: owner for token, owner in self._owners.items() if token in tokens}

    def _status(self, run: Run, seen_writing: float | None, is_news: bool) -> Status:
        now = time.time()
        owner = self._find(run.owner, is_news) if run.owner else None
        if owner is not None and owner.process is not None:
            if owner.gone_since is None and not _is_alive(owner.process):
                owner.gone_since = now
            gone = owner.gone_since is not None and now - owner.gone_since >= self._grace
            return Status.KILLED if gone else Status.RUNNING
        writes = (seen_writing, run.own_write)
        recent = any(write is not None and abs(now - write) < QUIET_SECONDS for write in writes)
        return Status.RUNNING if recent else run.status

    def _find(self, token: str, is_news: bool) -> _Owner:
        """A process exists before its token is written, so one search for each token is enough."""
        if token not in self._owners:
            if is_news or time.monotonic() - self._listed_at > 1:
                self._list_processes()
            self._owners[token] = _Owner(self._processes.get(token))
        return self._owners[token]

    def _list_processes(self) -> None:
        import psutil

        self._processes = {
            token: process
            for process in psutil.process_iter(["create_time"])
            for known in self._formats
            if (token := known.process_token(process.pid, process.info["create_time"]))
        }
        self._listed_at = time.monotonic()


def _is_alive(process: "Process") -> bool:
    import psutil

    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
    except psutil.AccessDenied:
        return True
