"""The time that the history of 10,000 synthetic series takes: `python -m benchmarks.history`."""

import tempfile
import time
from datetime import date, timedelta
from pathlib import Path

import numpy as np

from benchmarks import harness
from benchmarks.harness import Figure
from benchtui.analysis.history.events import History
from benchtui.catalog.catalog import Catalog
from benchtui.catalog.ingest import Ingest
from benchtui.formats import all_formats
from benchtui.watch.roots import Root

_SERIES, _RUNS = 10_000, 100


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
    with tempfile.TemporaryDirectory() as folder:
        harness.print_table(measure(Path(folder) / "nightly.csv"))
