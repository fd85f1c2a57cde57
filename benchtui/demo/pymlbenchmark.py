"""Synthetic output of pymlbenchmark. The model, the machine and the numbers are made up."""

import csv
import pickle
import random
import statistics
from collections.abc import Iterator, Sequence
from datetime import date
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

_NAME = "synthetic_forest"
_REPEAT = 10
# Seconds for a call, and for each row and level of the trees.
_COSTS = {"skl": (2.4e-3, 2e-7), "onxpython_compiled": (4e-5, 9e-7), "onxonnxruntime1": (2e-5, 3e-7)}
_FAILING = {"N": 100, "max_depth": 10}
_MESSAGE = (
    "ERROR: Dim (100,)-(100, 1) (float64-float32) - "
    "discrepencies between 'skl' and 'onxonnxruntime1' for '(0, 'predict')'."
)

ResultRow = dict[str, Any]


def play(folder: Path, rng: random.Random) -> Iterator[float]:
    """A finished run in which one validation failed."""
    folder.mkdir(parents=True, exist_ok=True)
    rows = []
    for size, depth in product((1, 100, 1000, 20_000), (4, 10)):
        measured = [_row(lib, size, depth, rng) for lib in _COSTS]
        verdict: ResultRow = {"error_c": 0}
        if {"N": size, "max_depth": depth} == _FAILING:
            _write_dump(folder / "BENCH-ERROR-SyntheticRegression-0.pkl", measured, rng)
            verdict = {"error": _MESSAGE.replace(",", " "), "error_c": 1}
        rows += [row | verdict for row in measured]
    machine: list[ResultRow] = [
        {"name": "date", "version": date.today().isoformat()},
        {"name": "platform", "value": "linux"},
        {"name": "brand_raw", "value": "Synthetic CPU"},
        {"name": "onnxruntime", "version": "1.13.1", "value": "CPU"},
        {"name": "sklearn", "version": "1.1.1"},
    ]
    _write_csv(folder / f"{_NAME}.time.csv", machine)
    _write_csv(folder / f"{_NAME}.perf.csv", rows)
    yield 0.0


def _row(lib: str, size: int, depth: int, rng: random.Random) -> ResultRow:
    per_call, per_row = _COSTS[lib]
    times = sorted((per_call + per_row * size * depth) * rng.lognormvariate(0, 0.05) for _ in range(_REPEAT))
    mean, band = statistics.fmean(times), 1.96 * statistics.pstdev(times)
    sizes = {"onnx_nodes": 1, "onnx_opset": 17, "ort_size": 800 * 2**depth}
    if lib == "skl":
        sizes = {"skl_nb_base_estimators": 21, "skl_rf_nodes": 20 * 2**depth}
    return (
        {"method": "predict", "lib": lib, **sizes, "N": size, "dim": 20, "max_depth": depth}
        | {"repeat": _REPEAT, "number": 1, "min": times[0], "max": times[-1]}
        | {"min3": times[3], "max3": times[-3], "mean": mean}
        | {"lower": max(mean - band, times[0]), "upper": min(mean + band, times[-1])}
        | {"count": _REPEAT, "median": statistics.median(times)}
    )


def _write_dump(path: Path, rows: Sequence[ResultRow], rng: random.Random) -> None:
    """In float32 a few rows fall on the other side of a split."""
    baseline = np.array([rng.gauss(50, 15) for _ in range(_FAILING["N"])])
    runtime = baseline.astype(np.float32).reshape(-1, 1)
    runtime[rng.sample(range(len(runtime)), 3)] += 0.4
    outputs = (baseline, baseline.astype(np.float32), runtime)
    results = [(0, row, output) for row, output in zip(rows, outputs, strict=True)]
    data = {"baseline": baseline, "discrepencies": runtime, "results": results}
    path.write_bytes(pickle.dumps({"msg": _MESSAGE, "data": data}, protocol=4))


def _write_csv(path: Path, rows: Sequence[ResultRow]) -> None:
    with path.open("w", newline="", encoding="utf-8") as stream:
        writer = csv.DictWriter(
            stream, [*dict.fromkeys(key for row in rows for key in row)], lineterminator="\n"
        )
        writer.writeheader()
        writer.writerows(rows)
