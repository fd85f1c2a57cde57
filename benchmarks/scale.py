"""The real app in a pseudo-terminal, at lab scale, on synthetic data: `python -m benchmarks.scale [PART...]`."""

import argparse
import asyncio
import random
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import compress
from pathlib import Path

from textual.app import App, ComposeResult
from textual.widgets import DataTable

from benchmarks import cost, harness
from benchmarks.harness import Figure, Terminal
from benchmarks.lemonade_cache import write_cache
from benchtui.demo.lemonade import SETUPS

_PAGE_DOWN = "\x1b[6~"


def _data_table(rows: int) -> dict[str, float]:
    """Seconds for Textual's own table to sort and to filter rows of the same shape. It cannot group."""

    class Baseline(App[None]):
        def compose(self) -> ComposeResult:
            yield DataTable[object]()

    rng = random.Random(0)
    speeds = [rng.choice(SETUPS).tokens_per_second * rng.gauss(1, 0.01) for _ in range(rows)]
    cells = [
        (f"model-{rng.randrange(50)}", "npu", "int4", "today", *(rng.random() for _ in range(5)), speed)
        for speed in speeds
    ]

    async def measure() -> dict[str, float]:
        app = Baseline()
        async with app.run_test(size=(160, 48)) as pilot:
            table = app.query_one(DataTable)
            keys = table.add_columns(*(f"Column {number}" for number in range(10)))

            async def timed(work: Callable[[], object]) -> float:
                started = time.perf_counter()
                work()
                await pilot.pause(0)
                while table._require_update_dimensions:
                    await asyncio.sleep(0.01)
                return time.perf_counter() - started

            def keep_above(least: float) -> None:
                table.clear().add_rows(compress(cells, (speed > least for speed in speeds)))

            await timed(partial(keep_above, 0))
            sorting = [await timed(partial(table.sort, key)) for key in keys[-3:]]
            filtering = [await timed(partial(keep_above, least)) for least in (15, 1, 19)]
            return {"Sort": statistics.median(sorting), "Filter": statistics.median(filtering)}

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
    baselines, fewer = _data_table(100_000), found[1000][1]
    for work, seconds in fewer.items():
        what = f"{work} 100,000 rows, key to frame"
        if baseline := baselines.get(work):
            beside = f"{baseline * 1e3:,.0f} ms for `DataTable`"
            yield Figure(what, f"{seconds * 1e3:.0f} ms", beside, f"{baseline / seconds:.0f}× faster")
        else:
            yield harness.beside(what, seconds, fewer["Sort"], "to sort them")
    for work, seconds in found[10_000][1].items():
        yield harness.beside(f"{work} 1,000,000 rows, key to frame", seconds, fewer[work], "for a tenth")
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
