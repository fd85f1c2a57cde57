"""Synthetic folders behind a real sshd, over a link with a 50 ms round trip: `python -m benchmarks.remote`."""

import os
import random
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import psutil

from benchmarks import harness, home_folder, slow_link
from benchmarks.cost import key_times, new_build_to_screen
from benchmarks.harness import Figure
from benchmarks.lab import start_lab
from benchmarks.lemonade_cache import write_cache
from benchtui.demo.lemonade import SETUPS, DemoBuild

_IDLE_SECONDS = 60


class _Lab:
    def __init__(self, folder: Path) -> None:
        self.folder, self._counts = folder, folder / "counts"
        self.ssh = start_lab(folder / "lab", f"{sys.executable} -I -S {slow_link.__file__} {self._counts}")

    def moved(self) -> int:
        """In both directions, with ssh's own overhead."""
        return sum(map(int, self._counts.read_text().split()))

    def loading(self, path: str) -> float:
        with harness.app(path, BENCHTUI_SSH=self.ssh) as terminal:
            return terminal.wait_for("live")


def _far_seconds(terminal: harness.Terminal) -> float:
    children: list[psutil.Process] = terminal.process.children(recursive=True)
    return sum(sum(child.cpu_times()[:2]) for child in children if child.cmdline()[:1] == ["python3"])


def _large_cache(lab: _Lab) -> Iterator[Figure]:
    write_cache(cache := lab.folder / "cache", 10_000)
    far, local = harness.medians(3, lambda: lab.loading(f"lab1:{cache}"), lambda: lab.loading(str(cache)))
    yield harness.beside("The app, until 10,000 builds are read", far, local, "from a local folder")
    with harness.app(f"lab1:{cache}", BENCHTUI_SSH=lab.ssh) as terminal:
        terminal.wait_for("live")
        terminal.drain(10)
        moved, seconds = lab.moved(), _far_seconds(terminal)
        terminal.drain(_IDLE_SECONDS)
        rate, share = (
            (lab.moved() - moved) / _IDLE_SECONDS,
            (_far_seconds(terminal) - seconds) / _IDLE_SECONDS,
        )
        yield Figure("Idle for a minute", f"{rate:.0f} bytes a second, {share:.2%} of a far core", "", "")
        delay = harness.percentile_95([new_build_to_screen(terminal, cache, n) for n in range(20)])
    yield harness.beside("File written to row on screen, 95th percentile", delay, 0.05, "for a round trip")
    shutil.rmtree(cache)


def _ranges(lab: _Lab) -> Iterator[Figure]:
    """The files are sparse, but for the noise at the ends that are looked at."""
    build = DemoBuild(lab.folder / "logs", SETUPS[0], time.time() - 3600).write_whole(random.Random(0))
    with min(build.glob("log_*.txt")).open("wb") as log:
        log.seek(10**9)
        log.writelines([*(os.urandom(40).hex().encode() + b"\n" for _ in range(100_000)), b"the_last_line\n"])
    (lab.folder / "dump").mkdir()
    tensor = np.lib.format.open_memmap(lab.folder / "dump" / "big.npy", "w+", np.float32, (32768, 32768))
    tensor[:100] = np.random.default_rng(0).random((100, 32768))
    tensor[0, 0] = 777
    tensor.flush()
    for what, folder, keys, shown in (
        ("The end of a 1 GB log", "logs", ("\r", "3"), "the_last_line"),
        ("A slice of a 4 GiB tensor", "dump", ("\r",), "777"),
    ):
        with harness.app(f"lab1:{lab.folder / folder}", BENCHTUI_SSH=lab.ssh) as terminal:
            terminal.wait_for("live")
            moved = lab.moved()
            for key in keys:
                terminal.drain(1)
                terminal.press(key)
            terminal.wait_for(shown)
            terminal.drain(2)
            yield Figure(what, f"{(lab.moved() - moved) / 1e3:.0f} KB moved", "", "")


def _unread_files(lab: _Lab) -> Iterator[Figure]:
    plain, cluttered = lab.folder / "plain", lab.folder / "cluttered"
    for folder in (plain, cluttered):
        write_cache(folder, 200)
    home_folder.write_clutter(cluttered)
    far, bare = harness.medians(
        5, lambda: lab.loading(f"lab1:{cluttered}"), lambda: lab.loading(f"lab1:{plain}")
    )
    yield harness.beside(
        "200 builds beside 200 videos, 200 settings and 150 MB of logs", far, bare, "without them"
    )
    moved = []
    for folder in (cluttered, plain):
        before = lab.moved()
        lab.loading(f"lab1:{folder}")
        moved.append((lab.moved() - before) / 1e3)
    yield Figure("Moved for that", f"{moved[0]:.0f} KB", f"{moved[1]:.0f} KB without them", "")


def _many_hosts(lab: _Lab) -> Figure:
    write_cache(cache := lab.folder / "each", 500)
    times = []
    for hosts in (20, 1):
        with harness.app(*(f"lab{n}:{cache}" for n in range(hosts)), BENCHTUI_SSH=lab.ssh) as terminal:
            terminal.wait_for("live")
            terminal.drain(5)
            times.append(key_times(terminal, 100))
    return harness.beside("Keys with 20 hosts of 500 builds, 95th percentile", times[0], times[1], "with one")


def _figures(lab: _Lab) -> Iterator[Figure]:
    yield from _ranges(lab)
    yield from _unread_files(lab)
    yield _many_hosts(lab)
    yield from _large_cache(lab)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        harness.print_table(_figures(_Lab(Path(folder))))


if __name__ == "__main__":
    main()
