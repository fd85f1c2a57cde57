"""File-system events. They are only hints, and are never trusted to be complete."""

import os
import threading
from typing import Protocol

LIMIT_REACHED = "inotify limit reached"
_SHARED = frozenset(
    {"nfs", "nfs4", "cifs", "smb3", "smbfs", "afs", "ceph", "lustre", "gpfs", "beegfs", "glusterfs"}
    | {"9p", "v9fs", "drvfs", "virtiofs", "vboxsf", "fuse"}
)


class NoEventsError(Exception):
    """Says why a folder has to be polled."""


class EventsStoppedError(Exception):
    """The watches are gone, and may be set up again."""


class EventSource(Protocol):
    def watch(self, folder: str) -> None: ...

    def take(self) -> tuple[dict[str, set[str]], bool]:
        """The names to look at, by folder, and whether events were lost. It may raise either error."""

    def stop(self) -> None: ...


class StartEvents(Protocol):
    def __call__(self, top: str, wake: threading.Event, recursive: bool, /) -> EventSource:
        """Raises `NoEventsError`."""


def shared_file_system(path: str, mounts: list[tuple[str, str, str]]) -> str | None:
    """The type of the path's mount, if other hosts write there without raising events.

    Each mount is its point, its type and its options.
    """
    above = [mount for mount in mounts if (path + os.sep).startswith(os.path.join(mount[0], ""))]
    if not above:
        return None
    # Of mounts on one point, the last is in use.
    _, kind, options = max(reversed(above), key=lambda mount: len(mount[0]))
    return kind if kind.lower().partition(".")[0] in _SHARED or "remote" in options.split(",") else None
