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
from benchtui.demo.lemonade import SETUPS, Build

_FULL_LOADER = """
import glob, sys, yaml
for path in glob.glob(sys.argv[1] + "/builds/*/lemonade_stats.yaml"):
    with open(path, encoding="utf8") as stream:
        yaml.load(stream, Loader=yaml.FullLoader)
"""


def write_cache(cache: Path, builds: int, rows_each: int = 3) -> None:
    rng, now = random.Random(0), time.time()
    prompts = tuple(range(32, 32 * rows_each + 1, 32))
    for number in range(builds):
        setup = rng.choice(SETUPS)._replace(
            checkpoint=f"synthetic/model-{rng.randrange(50)}", prompts=prompts
        )
        started = now - 3600 - 600 * number
        folder = Build(cache, setup, started).write_whole(
            rng, scores=number % 10 == 0, fails=number % 50 == 49
        )
        for path in (*folder.iterdir(), folder):
            os.utime(path, (started, started))


def _first_rows(cache: str) -> float:
    with harness.app(cache) as terminal:
        return terminal.wait_for("synthetic/model-")


def _app_megabytes(cache: str) -> float:
    with harness.app(cache) as terminal:
        terminal.wait_for("live")
        terminal.drain(5)
        return terminal.peak_megabytes()


def measure(cache: str) -> list[Figure]:
    imports = (sys.executable, "-c", "import textual.app, pandas")
    report = (*harness.BENCHTUI, "report", "--perf", "--merge", cache)
    report_memory = harness.run(report).peak_megabytes  # Also compiles the bytecode and warms the page cache.
    app_memory = _app_megabytes(cache)
    rows, importing = harness.medians(7, lambda: _first_rows(cache), lambda: harness.run(imports).seconds)
    (reporting,) = harness.medians(3, lambda: harness.run(report).seconds)
    loading = harness.run((sys.executable, "-c", _FULL_LOADER, cache)).seconds
    return [
        Figure(
            "First rows on screen",
            f"{rows:.2f} s",
            f"{importing:.2f} s to import Textual and pandas",
            f"{rows / importing:.2f}×",
            "within 1.6×",
            rows <= 1.6 * importing,
        ),
        Figure(
            "`report --perf --merge`",
            f"{reporting:.2f} s",
            f"{loading:.1f} s with PyYAML's `FullLoader`",
            f"{loading / reporting:.1f}× faster",
            "20× faster",
            loading >= 20 * reporting,
        ),
        Figure("Peak memory, app", f"{app_memory:.0f} MB", "", "", "under 300 MB", app_memory < 300),
        Figure("Peak memory, report", f"{report_memory:.0f} MB", "", "", "under 300 MB", report_memory < 300),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--builds", type=int, default=10_000)
    with tempfile.TemporaryDirectory() as cache:
        write_cache(Path(cache), parser.parse_args().builds)
        harness.print_table(measure(cache))


if __name__ == "__main__":
    main()
