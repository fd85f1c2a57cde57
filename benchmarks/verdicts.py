"""Verdicts on 100,000 synthetic lemonade rows, beside reading them: `python -m benchmarks.verdicts`."""

import argparse
import gc
import importlib
import tempfile
import time
from pathlib import Path

from benchmarks import harness
from benchmarks.harness import Figure
from benchmarks.lemonade_cache import write_cache
from benchtui.analysis.compare.baselines import Baseline
from benchtui.catalog.once import read_once
from benchtui.formats import all_formats
from benchtui.formats.base import Options
from benchtui.render.change_column import ChangeColumn
from benchtui.watch.roots import Root


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--builds", type=int, default=33_000)
    importlib.import_module("scipy.stats")  # Imports count for neither side.
    with tempfile.TemporaryDirectory() as cache:
        write_cache(Path(cache), parser.parse_args().builds)
        gc.disable()
        started = time.perf_counter()
        frame = read_once([Root(cache)], all_formats(Options(checks=False)))[0].results["lemonade"]
        reading = time.perf_counter() - started
        ChangeColumn(frame, Baseline())
        judging = time.perf_counter() - started - reading
    what, ratio = f"Verdicts for {len(frame):,} rows", f"{judging / reading:.2f}×"
    figure = Figure(what, f"{judging:.2f} s", f"{reading:.1f} s to read them", ratio)
    harness.print_table([figure])


if __name__ == "__main__":
    main()
