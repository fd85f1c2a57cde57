"""The process table, with start times that equal psutil's to the last bit: lemonade hashes them."""

import ctypes
import os
import struct
import sys

_MAC_ENTRY = struct.Struct("qi24xb3xi604x")
"""The fields of a `kinfo_proc`: start seconds and microseconds, state, and PID."""
_MAC_ZOMBIE = 5


class Processes:
    def __init__(self) -> None:
        self.followed: set[int] = set()
        """These are rechecked each time, since a zombie or a reused PID stays in the table."""
        self._known: dict[int, float] = {}
        self._listed: set[int] = set()

    def changes(self, *, only_followed: bool = False) -> tuple[list[tuple[int, float]], list[int]]:
        """Those that started and those that ended, since the last call."""
        if only_followed and not self.followed:
            return [], []
        now = _on_mac() if sys.platform == "darwin" else self._on_linux(only_followed)
        if only_followed:
            now = {
                pid: at for pid, at in self._known.items() if pid not in self.followed or now.get(pid) == at
            }
        started = [(pid, at) for pid, at in now.items() if self._known.get(pid) != at]
        ended = [pid for pid in self._known if pid not in now]
        self._known = now
        self.followed.difference_update(ended)
        return started, ended

    def _on_linux(self, only_followed: bool) -> dict[int, float]:
        try:
            pids = self._listed if only_followed else {int(n) for n in os.listdir("/proc") if n.isdigit()}
            wanted = (pids - self._listed) | (pids & self.followed)
            with open("/proc/stat", "rb") as table:
                boot = next(float(line.split()[1]) for line in table if line.startswith(b"btime"))
        except (OSError, StopIteration):
            return {}
        self._listed = pids
        found = {pid: at for pid, at in self._known.items() if pid in pids and pid not in wanted}
        for pid in wanted:
            try:
                with open(f"/proc/{pid}/stat", "rb") as entry:
                    fields = entry.read().rpartition(b")")[2].split()
                if fields[0] != b"Z":
                    found[pid] = float(fields[19]) / os.sysconf("SC_CLK_TCK") + boot
            except (OSError, IndexError):
                continue
        return found


def _on_mac() -> dict[int, float]:
    sysctl, all_processes, size = ctypes.CDLL(None).sysctl, (ctypes.c_int * 3)(1, 14, 0), ctypes.c_size_t()
    sysctl(all_processes, 3, None, ctypes.byref(size), None, ctypes.c_size_t(0))
    size.value *= 2
    table = ctypes.create_string_buffer(size.value)
    if sysctl(all_processes, 3, table, ctypes.byref(size), None, ctypes.c_size_t(0)):
        return {}
    entries = _MAC_ENTRY.iter_unpack(table.raw[: size.value - size.value % _MAC_ENTRY.size])
    return {pid: seconds + micros / 1e6 for seconds, micros, state, pid in entries if state != _MAC_ZOMBIE}
