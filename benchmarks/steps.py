"""How well `benchtui history` and its peers find steps in synthetic series.

`uv run --with asv --with ruptures python -m benchmarks.steps`; a peer that is not installed is left out.
"""

import importlib
import importlib.util
import json
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from datetime import date, timedelta
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks import harness
from benchtui.frames.frame import Numbers

_TUNING_SEED, _SCORED_SEEDS = 0, range(101, 106)
_SERIES_PER_SEED = 600
_DAY_ONE = date(2024, 1, 1)
_NEAR = 2
"""A step counts as found within this many runs of its place."""
_SMALLEST_STEP = 0.025
"""benchtui's floor on a step's size. The peers get it too."""


class Case(NamedTuple):
    values: Numbers
    steps: list[int]
    """The first run of each new level."""


Method = Callable[[Sequence[Case]], list[list[int]]]


def _noise(rng: np.random.Generator, runs: int) -> Numbers:
    """In log space: plain, heavy-tailed, with slow outliers, in two modes, drifting, or autocorrelated."""
    sigma = 0.005 * 10 ** rng.random()
    white = rng.normal(0, sigma, runs)
    kinds = (
        white,
        white / np.sqrt(rng.chisquare(3, runs) / 3),
        white + rng.binomial(1, 0.05, runs) * rng.uniform(0.1, 0.5, runs),
        white + rng.binomial(1, 0.25, runs) * 6 * sigma,
        white + np.arange(runs) / runs * rng.uniform(-0.06, 0.06),
        np.convolve(white, 0.8 * 0.6 ** np.arange(20))[:runs],
    )
    return np.asarray(kinds[rng.integers(len(kinds))], np.float64)


def _cases(seed: int) -> Iterator[Case]:
    """Two in five have no step; the others one to three, of 3% to 30%."""
    rng = np.random.default_rng(seed)
    for number in range(_SERIES_PER_SEED):
        runs = int(20 * 10 ** rng.random())
        steps = sorted(rng.choice(range(4, runs - 3, 4), max(number % 5 - 1, 0), replace=False).tolist())
        jumps = np.zeros(runs)
        jumps[steps] = np.log1p(0.03 * 10 ** rng.random(len(steps))) * rng.choice([-1, 1], len(steps))
        yield Case(50 * np.exp(jumps.cumsum() + _noise(rng, runs)), steps)


def _benchtui(cases: Sequence[Case]) -> list[list[int]]:
    lines = [
        f"{_DAY_ONE + timedelta(run)},s{number},{value:.4f}\n"
        for number, case in enumerate(cases)
        for run, value in enumerate(case.values)
    ]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "nightly.csv"
        path.write_text("date,case,latency_ms\n" + "".join(lines))
        printed = subprocess.check_output([*harness.BENCHTUI, "history", str(path), "--format", "json"])
    found: list[list[int]] = [[] for _ in cases]
    for finding in json.loads(printed)["findings"]:
        if finding["kind"] == "step":
            day = date.fromisoformat(finding["started"][:10])
            found[int(finding["labels"]["case"][1:])].append((day - _DAY_ONE).days)
    return found


def _large_steps(values: Numbers, ends: Sequence[int]) -> list[int]:
    levels = [np.log(np.median(values[start:stop])) for start, stop in pairwise([0, *ends])]
    return [int(end) for end, move in zip(ends, np.diff(levels), strict=False) if abs(move) >= _SMALLEST_STEP]


def _asv(cases: Sequence[Case]) -> list[list[int]]:
    detect = importlib.import_module("asv.step_detect").detect_steps
    return [_large_steps(values, [level[1] for level in detect(values.tolist())]) for values, _ in cases]


def _asv_solver(cases: Sequence[Case], penalty: float) -> list[list[int]]:
    """asv's Potts solver, with levels of three runs or more and a penalty in units of the noise."""
    solve = importlib.import_module("asv.step_detect").solve_potts
    found = []
    for values, _ in cases:
        logs = np.log(values)
        gamma = penalty * np.median(np.abs(np.diff(logs))) * np.log(len(logs))
        found.append(_large_steps(values, solve(logs.tolist(), [1] * len(logs), gamma, min_size=3)[0]))
    return found


def _ruptures(cases: Sequence[Case], penalty: float) -> list[list[int]]:
    search = importlib.import_module("ruptures").KernelCPD(kernel="rbf", min_size=2)
    return [
        _large_steps(values, search.fit(np.log(values)).predict(pen=penalty * np.log(len(values))))
        for values, _ in cases
    ]


def _score(method: Method, cases: Sequence[Case]) -> tuple[float, float]:
    """F1, and the share of the series without a step that were given one."""
    answers, hits = method(cases), 0
    for case, answer in zip(cases, answers, strict=True):
        unmatched = set(answer)
        for step in case.steps:
            if near := [found for found in unmatched if abs(found - step) <= _NEAR]:
                unmatched.remove(min(near))
                hits += 1
    alarms = [bool(answer) for case, answer in zip(cases, answers, strict=True) if not case.steps]
    return 2 * hits / (sum(map(len, answers)) + sum(len(case.steps) for case in cases)), float(
        np.mean(alarms)
    )


def _tuned(name: str, peer: Callable[..., list[list[int]]], penalties: Sequence[float]) -> tuple[str, Method]:
    cases = [*_cases(_TUNING_SEED)]
    best = max(penalties, key=lambda penalty: _score(partial(peer, penalty=penalty), cases)[0])
    return f"{name}, tuned to a penalty of {best:g}", partial(peer, penalty=best)


def _methods() -> Iterator[tuple[str, Method]]:
    yield "benchtui", _benchtui
    if importlib.util.find_spec("asv"):
        yield "asv's `detect_steps`, at its defaults", _asv
        yield _tuned("asv's solver", _asv_solver, (0.75, 1, 1.5, 2, 3, 4))
    if importlib.util.find_spec("ruptures"):
        yield _tuned("ruptures' kernel method", _ruptures, (0.3, 0.45, 0.6, 0.8, 1, 1.5))


if __name__ == "__main__":
    scored = [case for seed in _SCORED_SEEDS for case in _cases(seed)]
    print("| Method | F1 | Quiet series alarmed |\n|---|---|---|")
    for name, method in _methods():
        print("| {} | {:.2f} | {:.1%} |".format(name, *_score(method, scored)))
