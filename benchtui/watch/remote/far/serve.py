"""Serves requests until the client disconnects or times out. It only ever reads."""

import functools
import os
import queue
import sys
import threading
import time
from typing import Any

from benchtui.files import Stamp
from benchtui.watch.portable.content import digest
from benchtui.watch.remote.far.feed import Feed, open_plain, search
from benchtui.watch.remote.far.frames import FrameReader, FrameWriter
from benchtui.watch.remote.far.processes import Processes

_HEARTBEAT_SECONDS = 2.5
_ORPHANED_SECONDS = 30.0
_READERS = 3
"""A read on a dead mount holds up only one of them."""


class _Server:
    def __init__(self) -> None:
        self._writer = FrameWriter(_write)
        self._feeds: dict[int, Feed] = {}
        self._requests: queue.Queue[list[Any]] = queue.Queue()
        self._processes, self._processes_lock = Processes(), threading.Lock()
        self._heard = time.monotonic()

    def run(self) -> None:
        zone = os.environ.get("TZ") or os.path.realpath("/etc/localtime").partition("zoneinfo/")[2]
        self._writer.send(["hello", time.time(), zone.lstrip(":"), time.localtime().tm_gmtoff])
        for work in [self._send_heartbeats, self._end_if_orphaned] + [self._answer] * _READERS:
            threading.Thread(target=work, daemon=True).start()
        reader = FrameReader(lambda: sys.stdin.buffer.read1(65536))  # type: ignore[union-attr]
        while True:
            message = reader.receive()[0]
            kind, number, self._heard = message[0], message[1], time.monotonic()
            if kind == "watch":
                self._feeds[number] = Feed(functools.partial(self._send_batch, number), message[2])
                self._feeds[number].start()
            elif kind == "taken" and number in self._feeds:
                self._feeds[number].credit.release()
            elif kind == "unwatch" and number in self._feeds:
                self._feeds.pop(number).stop()
            elif kind == "follow":
                with self._processes_lock:
                    self._processes.followed.add(number)
            elif kind in _ANSWERS:
                self._requests.put(message)

    def _send_batch(self, number: int, batch: list[Any], heads: bytes) -> None:
        # A process exists before the files that name it, so the table goes first.
        self._send_processes(only_followed=False)
        self._writer.send(["batch", number, *batch], heads)

    def _send_processes(self, *, only_followed: bool) -> None:
        with self._processes_lock:
            started, ended = self._processes.changes(only_followed=only_followed)
            if started or ended:
                self._writer.send(["processes", started, ended])

    def _answer(self) -> None:
        while True:
            kind, number, *arguments = self._requests.get()
            try:
                answer, body = _ANSWERS[kind](*arguments)
                self._writer.send(["answer", number, answer], body)
            except (OSError, ValueError, OverflowError) as failure:
                why = getattr(failure, "strerror", None) or str(failure)
                self._writer.send(["failed", number, type(failure).__name__, why])

    def _send_heartbeats(self) -> None:
        while True:
            time.sleep(_HEARTBEAT_SECONDS)
            self._send_processes(only_followed=True)
            self._writer.send(["beat", [at for at, feed in [*self._feeds.items()] if feed.is_stalled()]])

    def _end_if_orphaned(self) -> None:
        while time.monotonic() - self._heard < _ORPHANED_SECONDS:
            time.sleep(_HEARTBEAT_SECONDS)
        os._exit(0)


def _read(path: str, start: int, count: int) -> tuple[object, bytes]:
    with open_plain(path) as file:
        data = os.pread(file.fileno(), count, start)
        return Stamp.of(os.fstat(file.fileno())), data


def _real_path(path: str) -> tuple[object, bytes]:
    real = os.path.realpath(os.path.expanduser(path))
    os.stat(real)
    return real, b""


def _search(path: str, start: int, phrases: list[str]) -> tuple[object, bytes]:
    with open_plain(path) as file:
        return search(file, start, phrases), b""


def _digest(path: str, start: int, count: int) -> tuple[object, bytes]:
    with open_plain(path) as file:
        return digest(file, start, count), b""


_ANSWERS: dict[str, Any] = {
    "read": _read,
    "search": _search,
    "digest": _digest,
    "real_path": _real_path,
    "names": lambda folder: (os.listdir(folder), b""),
}


def _write(data: bytes) -> None:
    try:
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
    except OSError:
        os._exit(0)


def main() -> None:
    try:
        _Server().run()
    except EOFError:
        os._exit(0)
