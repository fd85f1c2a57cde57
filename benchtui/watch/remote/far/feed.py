"""Watches one root, and sends what changed in batches, with the start of each file that is worth reading."""

import io
import os
import threading
import time
from collections.abc import Callable
from typing import Any

from benchtui.files import Stamp
from benchtui.watch.remote.far.frames import BATCHES_IN_FLIGHT, MOST_READ_BYTES
from benchtui.watch.tree import Folder, Skip, Skips
from benchtui.watch.watcher import STALLED_SECONDS, Mode, Watcher, WatchState

_HEAD_BYTES, _SMALL_TEXT_BYTES = 8 * 1024, 64 * 1024
_MOST_ENTRIES = 2000


class Feed(threading.Thread):
    def __init__(self, send: Callable[[list[Any], bytes], None], order: dict[str, Any]) -> None:
        super().__init__(daemon=True)
        self.credit = threading.Semaphore(BATCHES_IN_FLIGHT)
        self._send, self._order = send, order
        self._unread = Skips(Skip(*rule) for rule in order["unread"])
        skips = Skips(Skip(*rule) for rule in order["skips"])
        self._watcher = Watcher(os.path.expanduser(order["path"]), self, skips, order["poll"])
        self._stopping = threading.Event()
        self._events: list[Any] = []
        self._heads: list[bytes] = []
        self._entries = self._bytes = 0
        self._named_file: str | None = None
        self._headed: set[str] = set()
        self._said: WatchState | None = None
        self._active: float | None = time.monotonic()

    def stop(self) -> None:
        self._stopping.set()
        self._watcher.wake.set()
        self.credit.release()

    def is_stalled(self) -> bool:
        active = self._active
        return active is not None and time.monotonic() - active > STALLED_SECONDS

    def run(self) -> None:
        watcher = self._watcher
        try:
            while not self._stopping.is_set() and not self._order["once"]:
                self._active = time.monotonic()
                watcher.step()
                self._flush(watcher.state)
                watcher.rest(self._stopping)
            if self._order["once"]:
                watcher.walk_all()
                self._flush(WatchState(Mode.POLLING))
        except OSError as failure:
            self._flush(WatchState(Mode.MISSING, failure.strerror or str(failure)))
        except Exception as error:  # The other end says so, and goes on with its other roots.
            self._flush(WatchState(Mode.STOPPED, repr(error)))
        finally:
            self._active = None
            watcher.close()

    def root_found(self, real_path: str, *, is_file: bool) -> None:
        self._named_file = os.path.basename(real_path) if is_file else None
        self._events.append(["root", real_path, is_file])

    def folder_changed(self, folder: Folder, names: list[str]) -> None:
        entries: dict[str, Any] = {}
        heads: dict[str, int] = {}
        for name in names:
            if name in folder.files:
                entries[name], head = self._with_head(folder, name)
                if head:
                    heads[name] = len(head)
                    self._heads.append(head)
                    self._bytes += len(head)
            elif name in folder.children:
                entries[name] = {"folder": folder.children[name]}
            else:
                entries[name] = folder.ignored.get(name)
            self._entries += 1
            if len(entries) < len(names) and self._is_full():
                self._events.append(["part", folder.path, entries, heads])
                self._flush(None)
                entries, heads = {}, {}
        self._events.append(["folder", folder.path, entries, heads, folder.made, folder.error])
        if self._is_full():
            self._flush(None)

    def _is_full(self) -> bool:
        return self._entries >= _MOST_ENTRIES or self._bytes >= MOST_READ_BYTES

    def _with_head(self, folder: Folder, name: str) -> tuple[Stamp, bytes]:
        """All of a small text and the start of anything else, which saves a round trip for each file."""
        stamp, path = folder.stamp(name), os.path.join(folder.path, name)
        is_wanted = (
            name == self._named_file if self._named_file else self._unread.reason(folder, name) is None
        )
        is_large = stamp.size > _SMALL_TEXT_BYTES
        if not is_wanted or stamp.ctime < self._order["since"] or (is_large and path in self._headed):
            return stamp, b""
        if is_large:
            self._headed.add(path)
        try:
            with open_plain(path) as file:
                head = file.read(_HEAD_BYTES)
                if len(head) == _HEAD_BYTES and not is_large and b"\0" not in head:
                    head += file.read(_SMALL_TEXT_BYTES)
                return stamp, head if Stamp.of(os.fstat(file.fileno())) == stamp else b""
        except OSError:
            return stamp, b""

    def _flush(self, state: WatchState | None) -> None:
        if not self._events and state == self._said:
            return
        self._said = state or self._said
        self._active = None
        self.credit.acquire()
        self._active = time.monotonic()
        if self._stopping.is_set():
            raise SystemExit  # It ends this thread alone, in the middle of a walk.
        self._send([self._events, state], b"".join(self._heads))
        self._events, self._heads, self._entries, self._bytes = [], [], 0, 0


def open_plain(path: str) -> io.FileIO:
    """Never waits, as opening a named pipe would."""
    return io.FileIO(path, opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK))
