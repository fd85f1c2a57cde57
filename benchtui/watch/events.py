"""File events on macOS and Windows, where one recursive watch covers a whole tree."""

import errno
import logging
import os
import threading
from collections import defaultdict

import psutil
from watchdog import events
from watchdog.observers import Observer

from benchtui.watch.portable.hints import LIMIT_REACHED, EventsStoppedError, NoEventsError, shared_file_system

# Our own reads cause opened and closed events, so those are left out.
_WANTED: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileMovedEvent,
    events.FileDeletedEvent,
    events.DirCreatedEvent,
    events.DirMovedEvent,
    events.DirDeletedEvent,
    events.EventsLostEvent,
]


class _WatchFailures(logging.Handler):
    """Once started, watchdog only logs that it ran out of watches. This also keeps that off the screen."""

    def __init__(self, top: str, wake: threading.Event) -> None:
        super().__init__(logging.WARNING)
        self.seen = False
        self._top = top
        self._wake = wake

    def emit(self, record: logging.LogRecord) -> None:
        arguments = record.args if isinstance(record.args, tuple) else ()
        paths = [os.fsdecode(argument) for argument in arguments if isinstance(argument, str | bytes)]
        if "Unable to watch" in str(record.msg) and any(path.startswith(self._top) for path in paths):
            self.seen = True
            self._wake.set()


class Watchdog(events.FileSystemEventHandler):
    def __init__(self, top: str, wake: threading.Event, recursive: bool) -> None:
        mounts = [(m.mountpoint, m.fstype, m.opts) for m in psutil.disk_partitions(all=True)]
        if kind := shared_file_system(top, mounts):
            raise NoEventsError(f"{kind} mount")
        self._wake = wake
        self._lock = threading.Lock()
        self._names: defaultdict[str, set[str]] = defaultdict(set)
        self._top = top
        self._lost = self._top_deleted = False
        self._failures = _WatchFailures(top, wake)
        logging.getLogger("watchdog").addHandler(self._failures)
        self._observer = Observer()
        try:
            self._observer.schedule(self, top, recursive=recursive, event_filter=_WANTED)
            self._observer.start()
        except OSError as failure:
            self.stop()
            limited = failure.errno in (errno.ENOSPC, errno.EMFILE)
            raise NoEventsError(LIMIT_REACHED if limited else f"no events: {failure.strerror}") from failure

    def watch(self, folder: str) -> None:
        """It is watched already."""

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        with self._lock:
            self._lost |= isinstance(event, events.EventsLostEvent)
            self._top_deleted |= isinstance(event, events.DirDeletedEvent) and event.src_path == self._top
            for path in filter(None, (event.src_path, event.dest_path)):
                folder, name = os.path.split(os.fsdecode(path))
                self._names[folder].add(name)
        self._wake.set()

    def take(self) -> tuple[dict[str, set[str]], bool]:
        if self._failures.seen:
            raise NoEventsError(LIMIT_REACHED)
        if self._top_deleted or not all(t.is_alive() for t in (self._observer, *self._observer.emitters)):
            raise EventsStoppedError
        with self._lock:
            taken = self._names, self._lost
            self._names, self._lost = defaultdict(set), False
        return taken

    def stop(self) -> None:
        self._observer.stop()
        logging.getLogger("watchdog").removeHandler(self._failures)
