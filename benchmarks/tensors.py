"""Statistics, memory and listing of synthetic tensors: `python -m benchmarks.tensors`. Needs 9 GB of disk."""

import argparse
import os
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np

from benchmarks import harness
from benchmarks.harness import Figure
from benchtui.catalog.once import read_once
from benchtui.demo.dumps import Stored, write_operator
from benchtui.tensors.listing import tensor_rows
from benchtui.tensors.measure.statistics import measure
from benchtui.tensors.storage.lazy import open_values
from benchtui.watch.roots import Root

_MEBIBYTE = 1 << 20
_TYPES = (np.float16, ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn, np.float32)
_LIST = """
import gc, sys, time
from benchtui.catalog.once import read_once
from benchtui.watch.roots import Root
gc.disable()  # As the commands do.
started = time.perf_counter()
assert len(read_once([Root(sys.argv[1])])[0].tensors)
print(time.perf_counter() - started)
"""


def _seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def _plain_numpy(path: Path, dtype: Any) -> object:
    values = np.fromfile(path, dtype, offset=path.stat().st_size - 256 * _MEBIBYTE).astype(np.float32)
    return values.min(), values.max(), values.mean(), values.std(), np.histogram(values, 720)


def _ours(path: Path) -> object:
    frame = read_once([Root(str(path))])[0].tensors
    return measure(open_values(tensor_rows.entries(frame, frame.rows)[0].tensor), histogram=True)


def statistics(folder: Path, dtype: Any) -> Figure:
    name, size = np.dtype(dtype).name, np.dtype(dtype).itemsize
    array = np.random.default_rng(0).standard_normal(256 * _MEBIBYTE // size, np.float32).astype(dtype)
    stored = array if dtype in (np.float16, np.float32) else Stored(array.view(f"u{size}"), dtype=name)
    path = write_operator(folder, name, outputs=[stored])
    ours, theirs = harness.medians(
        3, partial(_seconds, partial(_ours, path)), partial(_seconds, partial(_plain_numpy, path, dtype))
    )
    path.unlink()
    what = f"Statistics of 256 MiB of {name}"
    return Figure(what, f"{ours:.2f} s", f"{theirs:.2f} s with plain NumPy", f"{theirs / ours:.1f}× faster")


def large(folder: Path, gibibytes: int) -> list[Figure]:
    """The real app: statistics, heat map and diff, with a key pressed while each is at work."""
    row = np.random.default_rng(0).standard_normal(32768, np.float32)
    for side, scale in (("golden", 1), ("candidate", 2)):
        write_operator(
            folder / side,
            "large",
            outputs=[np.broadcast_to(row * np.float32(scale), (8192 * gibibytes, 32768))],
        )
    with harness.app(str(folder / "golden"), str(folder / "candidate")) as terminal:
        terminal.wait_for("output:0")
        terminal.drain(1)
        answers = []
        for key, at_work, done in (
            ("\r", "esc stops", "elements"),
            ("2", "esc stops", "each cell"),
            ("\x1b", "", "Tensors"),
            ("d", "comparing ", "First divergence"),
        ):
            terminal.press(key)
            if at_work:
                terminal.wait_for(at_work)
                pressed = terminal.press("?")
                answers.append(terminal.wait_for("Help") - pressed)
                terminal.press("?")
                terminal.drain(0.2)
            terminal.wait_for(done, timeout=600)
        peak = terminal.peak_megabytes()
    what = f"Statistics, heat map and diff of {gibibytes} GiB"
    return [Figure(what, f"{peak:.0f} MB; help opens within {max(answers):.2f} s meanwhile", "", "")]


def listing(folder: Path, files: int) -> Figure:
    array = np.zeros((4, 16), np.float16)
    for number in range(files):
        os.utime(
            write_operator(
                folder, f"op{number}", [array, array], [array], task=number, timestamp=17 * 10**14 + number
            ),
            (1e9, 1e9),
        )

    def open_each() -> None:
        for entry in os.scandir(folder):
            with open(entry.path, "rb") as file:
                file.read(4096)

    ours, plain = harness.medians(
        3,
        lambda: float(harness.output((sys.executable, "-c", _LIST, str(folder)))),
        partial(_seconds, open_each),
    )
    return Figure(
        f"Listing {files:,} dump files",
        f"{ours:.1f} s",
        f"{plain:.2f} s to read 4 KB of each",
        f"{ours / plain:.1f}×",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gibibytes", type=int, default=4)
    parser.add_argument("--files", type=int, default=50_000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        figures = [statistics(folder, kind) for kind in _TYPES]
        figures += [listing(folder / "many", arguments.files), *large(folder, arguments.gibibytes)]
    harness.print_table(figures)


if __name__ == "__main__":
    main()
