"""Reading large synthetic logs, and one line more: `python -m benchmarks.logs`."""

import argparse
import random
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from benchmarks import harness
from benchmarks.harness import Figure
from benchtui.catalog.catalog import Catalog
from benchtui.catalog.ingest import Ingest
from benchtui.demo import rpp, tflm
from benchtui.formats import all_formats
from benchtui.watch.roots import Root

_MEGABYTE = 1_000_000
# Both time themselves, so that starting Python counts for neither.
_PLAIN_LOOP = """
import re, sys, time
pattern, started = re.compile(sys.argv[2]), time.process_time()
with open(sys.argv[1], encoding="utf8") as log:
    for line in log:
        pattern.search(line)
print(time.process_time() - started)
"""
READ = """
import gc, sys, time
from benchtui.catalog.once import read_once
from benchtui.watch.roots import Root
gc.disable()  # As the commands do.
started = time.process_time()
assert len(read_once([Root(sys.argv[1])])[0].runs)
print(time.process_time() - started)
"""


class Log(NamedTuple):
    name: str
    run_text: Callable[[random.Random], str]
    pattern: str
    """What the plain loop looks for: the line that a throwaway script would."""


LOGS = (
    Log("RPP console", rpp.console_text, r"^(\S+): (PASSED|FAILED)"),
    Log("TFLM capture", tflm.capture_text, r"^(\S+) took (\d+) ticks"),
)


def _write(path: Path, text: str, size: int) -> str:
    with path.open("w", newline="") as log:
        for _ in range(size // len(text) + 1):
            log.write(text)
    return str(path)


def one_more_line(path: str, text: str) -> float:
    """From noticing the change to a new snapshot, over the lines of one more run."""
    catalog = Catalog(all_formats(), [Root(path)], live=True)
    (ingest,) = Ingest.of_each_root(catalog)
    watcher = ingest.watcher(poll=1e-9)
    while not watcher.first_walk_done:
        watcher.step()
    times = []
    with open(path, "a", newline="") as log:
        for line in text.splitlines(keepends=True)[:400]:
            log.write(line)
            log.flush()
            started = time.perf_counter()
            watcher.step()
            catalog.snapshot()
            times.append(time.perf_counter() - started)
    return statistics.median(times)


def measure(log: Log, folder: Path, size: int) -> list[Figure]:
    text = log.run_text(random.Random(0))
    large, small = (_write(folder / f"{n}.log", text, n) for n in (size, _MEGABYTE))
    read = (sys.executable, "-c", READ, large)
    loop = (sys.executable, "-c", _PLAIN_LOOP, large, log.pattern)
    reading, looping = harness.medians(
        3, lambda: float(harness.output(read)), lambda: float(harness.output(loop))
    )
    grown = harness.run(read).peak_megabytes - harness.run((*read[:-1], small)).peak_megabytes
    late, early = one_more_line(large, text), one_more_line(small, text)
    what = f"{log.name}, {size // _MEGABYTE} MB"
    return [
        Figure(
            what,
            f"{reading:.1f} s, {grown:.0f} MB",
            f"{looping:.2f} s for a plain loop",
            f"{reading / looping:.1f}×",
        ),
        Figure(
            f"{what}, one more line",
            f"{late * 1e3:.2f} ms",
            f"{early * 1e3:.2f} ms after 1 MB",
            f"{late / early:.1f}×",
        ),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=100)
    size = parser.parse_args().megabytes * _MEGABYTE
    with tempfile.TemporaryDirectory() as folder:
        harness.print_table([figure for log in LOGS for figure in measure(log, Path(folder), size)])


if __name__ == "__main__":
    main()
