"""What the benchmarks share: timing a command, driving the app in a pseudo-terminal, and the table."""

import fcntl
import os
import pty
import select
import statistics
import struct
import subprocess
import sys
import termios
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import psutil

BENCHTUI = (sys.executable, "-c", "import sys; from tui.cli import main; sys.exit(main())")
# Start-up is timed with compiled bytecode, as an installed package has it.
_ENVIRONMENT = {
    **{name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"},
    "TERM": "xterm-256color",
}
_MEASURE = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e6)
"""


class Figure(NamedTuple):
    what: str
    measured: str
    baseline: str
    outcome: str


class Ended(NamedTuple):
    seconds: float
    peak_megabytes: float


def run(command: Sequence[str]) -> Ended:
    # A child's peak memory starts at its parent's, so a small process stands between.
    return Ended(*map(float, output((sys.executable, "-S", "-c", _MEASURE, *command)).split()))


def output(command: Sequence[str]) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, env=_ENVIRONMENT, check=True, text=True).stdout


def percentile_95(values: Sequence[float]) -> float:
    return statistics.quantiles(values, n=20, method="inclusive")[-1]


def medians(repeats: int, *measures: Callable[[], float]) -> list[float]:
    """The measures take turns, so that a busy moment hits them alike."""
    rounds = [[measure() for measure in measures] for _ in range(repeats)]
    return [statistics.median(column) for column in zip(*rounds, strict=True)]


class Terminal:
    def __init__(self, descriptor: int, process: subprocess.Popen[bytes], started: float) -> None:
        self._descriptor = descriptor
        self._started = started
        self.received = 0
        """The bytes that `wait_for` has read."""
        self.process = psutil.Process(process.pid)

    def wait_for(self, text: str, timeout: float = 60) -> float:
        """Seconds from the app's start until it next draws this."""
        seen = b""
        while text.encode() not in seen:
            if not select.select([self._descriptor], [], [], timeout)[0]:
                raise TimeoutError(f"the app never drew {text!r}")
            more = os.read(self._descriptor, 65536)
            seen, self.received = seen[-200:] + more, self.received + len(more)
        return time.perf_counter() - self._started

    def press(self, keys: str) -> float:
        """Seconds from the app's start."""
        os.write(self._descriptor, keys.encode())
        return time.perf_counter() - self._started

    def peak_megabytes(self) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6

    def drain(self, seconds: float) -> int:
        """How many bytes the app sends in this time."""
        deadline, sent = time.monotonic() + seconds, 0
        while select.select([self._descriptor], [], [], max(deadline - time.monotonic(), 0))[0]:
            sent += len(os.read(self._descriptor, 65536))
            if time.monotonic() > deadline:
                break
        return sent

    def settle(self, quiet: float) -> float:
        """Seconds from the app's start to its last byte before a silence of this length."""
        last = time.perf_counter()
        while select.select([self._descriptor], [], [], quiet)[0]:
            os.read(self._descriptor, 65536)
            last = time.perf_counter()
        return last - self._started

    def wait_until_idle(self) -> None:
        """Until the walk and all that follows it is over, and marks of change have faded."""
        while True:
            before = self.cpu_seconds()
            if not self.drain(1.5) and self.cpu_seconds() - before < 0.1:
                return

    def cpu_seconds(self) -> float:
        return float(sum(self.process.cpu_times()[:2]))


@contextmanager
def app(*arguments: str, **environment: str) -> Iterator[Terminal]:
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 48, 160, 0, 0))
    started = time.perf_counter()
    process = subprocess.Popen(
        [*BENCHTUI, *arguments], stdin=theirs, stdout=theirs, stderr=theirs, env=_ENVIRONMENT | environment
    )
    os.close(theirs)
    try:
        yield Terminal(ours, process, started)
    finally:
        process.kill()
        process.wait()
        os.close(ours)


def beside(what: str, seconds: float, baseline: float, of: str) -> Figure:
    def said(time: float) -> str:
        return f"{time * 1e3:.0f} ms" if time < 1 else f"{time:.2f} s"

    return Figure(what, said(seconds), f"{said(baseline)} {of}", f"{seconds / baseline:.2f}×")


def print_table(figures: Iterable[Figure]) -> None:
    print("| Work | Measured | Baseline | Outcome |\n|---|---|---|---|")
    for figure in figures:
        print(f"| {' | '.join(figure)} |", flush=True)
