"""The real app in a pseudo-terminal, at lab scale, on synthetic data: `python -m benchmarks.scale [PART...]`."""

import argparse
import asyncio
import random
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from textual.app import App, ComposeResult
from textual.widgets import DataTable

from benchmarks import cost, harness
from benchmarks.harness import Figure, Terminal
from benchmarks.lemonade_cache import write_cache

_PAGE_DOWN = "\x1b[6~"


def _data_table_sort(rows: int) -> float:
    """Seconds for Textual's own table to sort and show rows of the same shape."""

    class Baseline(App[None]):
        def compose(self) -> ComposeResult:
            yield DataTable[object]()

    async def measure() -> float:
        rng, app = random.Random(0), Baseline()
        async with app.run_test(size=(160, 48)) as pilot:
            table = app.query_one(DataTable)
            keys = table.add_columns(
                "Model",
                "Device",
                "Type",
                "Started",
                "Prompt",
                "TTFT",
                "Tokens/s",
                "Prefill",
                "Memory",
                "Took",
            )
            table.add_rows(
                (f"model-{rng.randrange(50)}", "npu", "int4", "today", *(rng.random() for _ in range(6)))
                for _ in range(rows)
            )
            await asyncio.sleep(0)
            while table._require_update_dimensions:
                await asyncio.sleep(0.1)
            times = []
            for key in keys[-3:]:
                started = time.perf_counter()
                table.sort(key)
                await pilot.pause(0)
                times.append(time.perf_counter() - started)
            return statistics.median(times)

    return asyncio.run(measure())


def _key_to_frame(terminal: Terminal, key: str, quiet: float) -> float:
    pressed = terminal.press(key)
    terminal.wait_for("\x1b")
    return terminal.settle(quiet) - pressed


def _queries(terminal: Terminal, quiet: float) -> dict[str, float]:
    def after(preparation: str, key: str) -> float:
        for part in preparation:
            terminal.press(part)
            terminal.settle(quiet if part == preparation[-1] else 0.1)
        return _key_to_frame(terminal, key, quiet)

    sorting = statistics.median(after("", "s") for _ in range(3))
    after("/tps>", "1")
    filtering = statistics.median((after("", "5"), after("", "\x7f"), after("", "9")))
    after("", "\x1b")
    regrouping = statistics.median(after(picks, "\r") for picks in ("mx ", "mxj ", "mxjj "))
    return {"Sort": sorting, "Filter": filtering, "Regroup": regrouping}


def _moves(terminal: Terminal) -> float:
    return statistics.median(
        _key_to_frame(terminal, key, 0.15) for key in ["j", _PAGE_DOWN, "k", "\x1b[5~"] * 10
    )


def tables(folder: Path) -> Iterator[Figure]:
    found: dict[int, tuple[float, dict[str, float], float]] = {}
    for builds in (1, 1000, 10_000):
        cache = folder / f"rows{builds}"
        write_cache(cache, builds + builds // 49, rows_each=100)  # One build in fifty fails, and has one row.
        with harness.app(str(cache)) as terminal:
            terminal.wait_for("live", timeout=600)
            terminal.wait_until_idle()
            moves = _moves(terminal)
            found[builds] = (
                moves,
                _queries(terminal, 0.6 + builds / 5000) if builds > 1 else {},
                terminal.peak_megabytes(),
            )
    baseline = _data_table_sort(100_000)
    beside = f"{baseline * 1e3:.0f} ms for `DataTable` to sort 100,000"
    for builds in (1000, 10_000):
        for work, seconds in found[builds][1].items():
            what, outcome = f"{work} {builds * 100:,} rows, key to frame", f"{baseline / seconds:.1f}× faster"
            yield Figure(what, f"{seconds * 1e3:.0f} ms", beside, outcome)
    many, _, peak = found[10_000]
    yield Figure("Peak memory, 1,000,000 rows", f"{peak:.0f} MB", "", "")
    yield harness.beside("Cursor move and page down, 1,000,000 rows", many, found[1][0], "on 100 rows")


PARTS: dict[str, Callable[[Path], Iterator[Figure]]] = {
    "tables": tables,
    "latency": cost.latency,
    "keys": cost.keys,
    "idle": cost.idle,
    "growth": cost.growth,
    "soak": cost.soak,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; all by default")
    parts = parser.parse_args().parts or PARTS
    with tempfile.TemporaryDirectory() as folder:
        harness.print_table(figure for part in parts for figure in PARTS[part](Path(folder)))


if __name__ == "__main__":
    main()
