"""File events on Linux, local or remote. Unlike watchdog, it watches only the folders that it is given."""

import ctypes
import errno
import os
import select
import struct
import threading

from benchtui.watch.portable.hints import LIMIT_REACHED, EventsStoppedError, NoEventsError, shared_file_system

_MODIFY, _ATTRIB, _MOVED_FROM, _MOVED_TO, _CREATE, _DELETE = 0x2, 0x4, 0x40, 0x80, 0x100, 0x200
_OVERFLOW, _IGNORED = 0x4000, 0x8000
_WANTED = _MODIFY | _ATTRIB | _MOVED_FROM | _MOVED_TO | _CREATE | _DELETE
_EVENT = struct.Struct("iIII")


def _mounts() -> list[tuple[str, str, str]]:
    with open("/proc/mounts", errors="surrogateescape") as table:
        return [(m[1].replace("\\040", " "), m[2], m[3]) for m in map(str.split, table)]


class Inotify:
    def __init__(self, top: str, wake: threading.Event, recursive: bool) -> None:
        try:
            kind = shared_file_system(top, _mounts())
            self._libc = ctypes.CDLL(None, use_errno=True)
            self._queue = -1 if kind else self._libc.inotify_init1(os.O_CLOEXEC)
        except (OSError, AttributeError):
            raise NoEventsError("no inotify") from None
        if self._queue < 0:
            raise NoEventsError(f"{kind} mount" if kind else LIMIT_REACHED)
        self._top, self._wake = top, wake
        self._lock = threading.Lock()
        self._folders: dict[int, str] = {}
        self._names: dict[str, set[str]] = {}
        self._lost = self._is_stopped = self._is_full = False
        self._stop_signal, self._stop_sender = os.pipe()
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    def watch(self, folder: str) -> None:
        with self._lock:
            watch = self._libc.inotify_add_watch(self._queue, os.fsencode(folder), _WANTED)
            if watch >= 0:
                self._folders[watch] = folder
            self._is_full |= watch < 0 and ctypes.get_errno() == errno.ENOSPC

    def take(self) -> tuple[dict[str, set[str]], bool]:
        if self._is_full:
            raise NoEventsError(LIMIT_REACHED)
        if self._is_stopped or not self._listener.is_alive():
            raise EventsStoppedError
        with self._lock:
            taken = self._names, self._lost
            self._names, self._lost = {}, False
        return taken

    def stop(self) -> None:
        os.close(self._stop_sender)
        self._listener.join()
        os.close(self._stop_signal)
        os.close(self._queue)

    def _listen(self) -> None:
        waiting = select.poll()
        for descriptor in (self._queue, self._stop_signal):
            waiting.register(descriptor, select.POLLIN)
        while self._stop_signal not in dict(waiting.poll()):
            events, at = os.read(self._queue, 65536), 0
            while at < len(events):
                watch, mask, _, length = _EVENT.unpack_from(events, at)
                at += _EVENT.size + length
                self._note(watch, mask, os.fsdecode(events[at - length : at].rstrip(b"\0")))
            self._wake.set()

    def _note(self, watch: int, mask: int, name: str) -> None:
        with self._lock:
            folder = self._folders.get(watch)
            if mask & _IGNORED:
                self._is_stopped |= self._folders.pop(watch, None) == self._top
            self._lost |= bool(mask & _OVERFLOW)
            if folder and name:
                self._names.setdefault(folder, set()).add(name)
