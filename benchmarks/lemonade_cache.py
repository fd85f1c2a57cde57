"""Start-up, report and memory on a large synthetic lemonade cache: `python -m benchmarks.lemonade_cache`."""

import argparse
import os
import random
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import harness
from benchmarks.harness import Figure
from benchtui.demo.lemonade import SETUPS, DemoBuild

_BARE_LOOP = """
import os, sys, ryaml
for build in os.scandir(sys.argv[1] + "/builds"):
    for entry in os.scandir(build):
        if entry.name == "lemonade_stats.yaml":
            with open(entry, encoding="utf8") as stream:
                ryaml.loads(stream.read())
"""


def write_cache(cache: Path, builds: int, rows_each: int = 3) -> None:
    rng, now = random.Random(0), time.time()
    prompts = tuple(range(32, 32 * rows_each + 1, 32))
    for number in range(builds):
        setup = rng.choice(SETUPS)._replace(
            checkpoint=f"synthetic/model-{rng.randrange(50)}", prompts=prompts
        )
        started = now - 3600 - 600 * number
        folder = DemoBuild(cache, setup, started).write_whole(
            rng, scores=number % 10 == 0, fails=number % 50 == 49
        )
        for path in (*folder.iterdir(), folder):
            os.utime(path, (started, started))


def _first_rows(cache: str) -> float:
    with harness.app(cache) as terminal:
        return terminal.wait_for("synthetic/model-")


def _first_scan(cache: str) -> tuple[float, int, float]:
    """Its seconds, the bytes that it sends to the terminal, and the peak memory."""
    with harness.app(cache) as terminal:
        seconds = terminal.wait_for("live")
        terminal.drain(3)
        return seconds, terminal.received, terminal.peak_megabytes()


def measure(cache: str, small: str) -> list[Figure]:
    imports = (sys.executable, "-c", "import textual.app, numpy")
    report = (*harness.BENCHTUI, "report", "--perf", "--merge", cache)
    report_memory = harness.run(report).peak_megabytes  # Also compiles the bytecode and warms the page cache.
    _, sent, app_memory = _first_scan(cache)
    few, many, importing = harness.medians(
        7, lambda: _first_rows(small), lambda: _first_rows(cache), lambda: harness.run(imports).seconds
    )
    reporting, looping, scanning = harness.medians(
        7,
        lambda: harness.run(report).seconds,
        lambda: harness.run((sys.executable, "-c", _BARE_LOOP, cache)).seconds,
        lambda: _first_scan(cache)[0],
    )
    return [
        harness.beside("First rows on screen, 10 builds", few, importing, "to import Textual and NumPy"),
        harness.beside("First rows on screen", many, importing, "to import Textual and NumPy"),
        harness.beside("`report --perf --merge`", reporting, looping, "to list, read and parse with ryaml"),
        harness.beside("The app, until all is read", scanning, reporting, "for the report"),
        Figure("Sent to the terminal meanwhile", f"{sent / 1e3:.0f} KB", "", ""),
        Figure("Peak memory, app", f"{app_memory:.0f} MB", "", ""),
        Figure("Peak memory, report", f"{report_memory:.0f} MB", "", ""),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--builds", type=int, default=10_000)
    with tempfile.TemporaryDirectory() as cache, tempfile.TemporaryDirectory() as small:
        write_cache(Path(small), 10)
        write_cache(Path(cache), parser.parse_args().builds)
        harness.print_table(measure(cache, small))


if __name__ == "__main__":
    main()
