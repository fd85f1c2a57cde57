"""This machine's files, clock and processes."""

import io
import os
import time
from collections.abc import Mapping
from datetime import tzinfo

from benchtui.files import OpenFile, Stamp
from benchtui.watch.tree import Skips
from benchtui.watch.watcher import RootListener, Watcher


class _File(io.FileIO):
    def stamp(self) -> Stamp:
        return Stamp.of(os.fstat(self.fileno()))


class LocalMachine:
    prefix = ""
    is_connected = True
    zone: tzinfo | None = None

    def watch(
        self, path: str, listener: RootListener, skips: Skips, poll: float | None, unread: Skips
    ) -> Watcher:
        return Watcher(path, listener, skips, poll)

    def open(self, path: str) -> OpenFile:
        return _File(path)  # type: ignore[return-value]

    def names(self, folder: str) -> list[str]:
        return os.listdir(folder)

    def real_path(self, path: str) -> str:
        return os.path.realpath(path, strict=True)

    def now(self) -> float:
        return time.time()

    def processes(self) -> Mapping[int, float]:
        import psutil

        return {found.pid: found.info["create_time"] for found in psutil.process_iter(["create_time"])}

    def is_alive(self, pid: int, started: float) -> bool:
        import psutil

        try:
            process = psutil.Process(pid)
            return process.create_time() == started and process.status() != psutil.STATUS_ZOMBIE
        except psutil.Error as error:
            return isinstance(error, psutil.AccessDenied)


LOCAL = LocalMachine()
