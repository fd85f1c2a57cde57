"""Stands in for `benchtui.watch.events`, where there is no watchdog."""

import ctypes
import errno
import os
import select
import struct
import threading

from benchtui.watch.hints import LIMIT_REACHED, EventsStoppedError, NoEventsError, shared_file_system

_MODIFY, _ATTRIB, _MOVED_FROM, _MOVED_TO, _CREATE, _DELETE = 0x2, 0x4, 0x40, 0x80, 0x100, 0x200
_OVERFLOW, _IGNORED, _IS_FOLDER = 0x4000, 0x8000, 0x40000000
_WANTED = _MODIFY | _ATTRIB | _MOVED_FROM | _MOVED_TO | _CREATE | _DELETE
_EVENT = struct.Struct("iIII")


class Hints:
    def __init__(self, top: str, wake: threading.Event, *, recursive: bool) -> None:
        try:
            with open("/proc/mounts", errors="surrogateescape") as table:
                mounts = [(m[1].replace("\\040", " "), m[2], m[3]) for m in map(str.split, table)]
            self._libc = ctypes.CDLL(None, use_errno=True)
            self._queue = self._libc.inotify_init()
        except (OSError, AttributeError):
            raise NoEventsError("no inotify") from None
        if self._queue < 0:
            raise NoEventsError(LIMIT_REACHED)
        self._top, self._wake, self._recursive = top, wake, recursive
        self._lock = threading.Lock()
        self._folders: dict[int, str] = {}
        self._names: dict[str, set[str]] = {}
        self._lost = self._is_stopped = self._is_full = False
        kind = shared_file_system(top, mounts)
        if not kind:
            self._watch(top)
        if kind or self._is_full:
            os.close(self._queue)
            raise NoEventsError(f"{kind} mount" if kind else LIMIT_REACHED)
        threading.Thread(target=self._listen, daemon=True).start()

    def take(self) -> tuple[dict[str, set[str]], bool]:
        if self._is_full:
            raise NoEventsError(LIMIT_REACHED)
        if self._is_stopped:
            raise EventsStoppedError
        with self._lock:
            taken = self._names, self._lost
            self._names, self._lost = {}, False
        return taken

    def stop(self) -> None:
        self._is_stopped = True

    def _watch(self, top: str) -> None:
        for folder, _, _ in os.walk(top) if self._recursive else [(top, [""], [""])]:
            watch = self._libc.inotify_add_watch(self._queue, os.fsencode(folder), _WANTED)
            if watch >= 0:
                self._folders[watch] = folder
            elif ctypes.get_errno() == errno.ENOSPC:
                self._is_full = True
                return

    def _listen(self) -> None:
        while not self._is_stopped:
            if select.select([self._queue], [], [], 5)[0]:
                events, at = os.read(self._queue, 65536), 0
                while at < len(events):
                    watch, mask, _, length = _EVENT.unpack_from(events, at)
                    at += _EVENT.size + length
                    self._note(watch, mask, os.fsdecode(events[at - length : at].rstrip(b"\0")))
                self._wake.set()
        os.close(self._queue)

    def _note(self, watch: int, mask: int, name: str) -> None:
        folder = self._folders.get(watch)
        if mask & _IGNORED:
            self._is_stopped |= self._folders.pop(watch, None) == self._top
        # A new folder is watched before it is listed, so that no entry falls between the two.
        if folder and self._recursive and mask & _IS_FOLDER and mask & (_CREATE | _MOVED_TO):
            self._watch(os.path.join(folder, name))
        with self._lock:
            self._lost |= bool(mask & _OVERFLOW)
            if folder and name:
                self._names.setdefault(folder, set()).add(name)
