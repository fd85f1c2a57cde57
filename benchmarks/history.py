"""The history of 10,000 synthetic series, and its peers on any series: `python -m benchmarks.history`.

`python -m benchmarks.history PEER history FILE.csv --format json` answers as `benchtui history` would, by asv's or
ruptures' method, for a table with the columns date, case and one figure. A scorer can then run all three alike.
Install the peer for that run alone, as in `uv run --with ruptures`.
"""

import csv
import importlib
import json
import sys
import tempfile
import time
from collections import defaultdict
from datetime import date, timedelta
from itertools import pairwise
from pathlib import Path

import numpy as np

from benchmarks import harness
from benchmarks.harness import Figure
from benchtui.analysis.history.events import History
from benchtui.catalog.catalog import Catalog
from benchtui.catalog.ingest import Ingest
from benchtui.formats import all_formats
from benchtui.frames.frame import Numbers
from benchtui.watch.roots import Root

_SERIES, _RUNS = 10_000, 100
_SMALLEST_STEP = 0.025


def peer_steps(peer: str, values: Numbers) -> list[int]:
    """The first run of each new level. Both peers get the floor on a step's size that benchtui has."""
    if peer == "asv":
        levels = importlib.import_module("asv.step_detect").detect_steps(values.tolist())
        edges = [*(level[0] for level in levels), len(values)]
    else:
        search = importlib.import_module("ruptures").KernelCPD(kernel="rbf", min_size=2)
        edges = [0, *search.fit(np.log(values)).predict(pen=0.6 * np.log(len(values)))]
    medians = [float(np.median(values[start:stop])) for start, stop in pairwise(edges)]
    moves = zip(edges[1:], pairwise(medians), strict=False)
    return [int(at) for at, (before, after) in moves if abs(np.log(after / before)) >= _SMALLEST_STEP]


def answer_as(peer: str, path: str) -> None:
    series = defaultdict(list)
    with open(path, newline="") as table:
        for day, case, figure in [*csv.reader(table)][1:]:
            series[case].append((day, float(figure)))
    findings = [
        {"kind": "step", "labels": {"case": case}, "started": runs[at][0]}
        for case, runs in series.items()
        for at in peer_steps(peer, np.array([figure for _, figure in runs]))
    ]
    json.dump({"findings": findings}, sys.stdout)


def measure(path: Path) -> list[Figure]:
    rng = np.random.default_rng(0)
    values = 100 * np.exp(rng.normal(0, 0.02, (_RUNS, _SERIES)))
    values[_RUNS // 2 :, ::10] *= 1.1
    with path.open("w") as table:
        table.write("date,case,latency_ms\n")
        for day, figures in enumerate(values.tolist()):
            when = date(2025, 1, 1) + timedelta(day)
            table.writelines(f"{when},c{case},{figure:.3f}\n" for case, figure in enumerate(figures))
    command = harness.run([*harness.BENCHTUI, "history", str(path), "--format", "json"]).seconds
    reading = harness.run([*harness.BENCHTUI, "report", str(path), "--runs"]).seconds
    catalog = Catalog(all_formats(), [Root(str(path))], live=True)
    (ingest,) = Ingest.of_each_root(catalog)
    watcher, history, seconds = ingest.watcher(poll=1e-9), None, []
    for _ in range(2):
        watcher.step()
        while not watcher.first_walk_done:
            watcher.step()
        started = time.perf_counter()
        history = History(catalog.snapshot().results, history)
        seconds.append(time.perf_counter() - started)
        with path.open("a") as table:
            table.write("2025-06-01,c1,100.5\n")
    assert history is not None
    (table_history,) = history.tables.values()
    again = f"{seconds[1]:.1f} s, {len(table_history.worked_out)} series searched again"
    return [
        Figure(
            f"`history` on {_SERIES:,} series of {_RUNS} runs",
            f"{command:.1f} s",
            f"{reading:.1f} s to read them",
            f"{command / reading:.1f}×",
        ),
        Figure(
            "One more run of one of them",
            again,
            f"{seconds[0]:.1f} s for all",
            f"{seconds[1] / seconds[0]:.2f}×",
        ),
    ]


if __name__ == "__main__":
    if sys.argv[1:]:
        answer_as(sys.argv[1], sys.argv[3])
    else:
        with tempfile.TemporaryDirectory() as folder:
            harness.print_table(measure(Path(folder) / "nightly.csv"))
