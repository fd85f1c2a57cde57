"""The parts of `benchmarks.scale` on what it costs to leave the app open."""

import itertools
import multiprocessing
import random
import shutil
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import numpy as np

from benchmarks import harness
from benchmarks.harness import Figure, Terminal
from benchmarks.lemonade_cache import write_cache
from benchtui.demo import rpp
from benchtui.demo.dumps import write_operator
from benchtui.demo.lemonade import SETUPS, DemoBuild

_IDLE_SECONDS = 120
_SOAK_SECONDS = 600


def _cache(folder: Path, builds: int) -> Path:
    cache = folder / f"builds{builds}"
    if not cache.exists():
        write_cache(cache, builds)
    return cache


@contextmanager
def _idle_app(cache: Path, *flags: str) -> Iterator[Terminal]:
    with harness.app(str(cache), *flags) as terminal:
        terminal.wait_for("polling" if flags else "live")
        terminal.wait_until_idle()
        yield terminal


def new_build_to_screen(terminal: Terminal, cache: Path, number: int) -> float:
    setup = SETUPS[0]._replace(checkpoint=f"fresh{number:03}")
    folder = DemoBuild(cache, setup, time.time()).write_whole(random.Random(number))
    written = terminal.press("")
    seconds = terminal.wait_for(setup.checkpoint) - written
    terminal.drain(0.8)
    shutil.rmtree(folder)
    terminal.drain(0.8)
    return seconds


def latency(folder: Path) -> Iterator[Figure]:
    times = []
    for builds in (10_000, 10):
        cache = _cache(folder, builds)
        with _idle_app(cache) as terminal:
            times.append(harness.percentile_95([new_build_to_screen(terminal, cache, n) for n in range(30)]))
    yield harness.beside(
        "File written to row on screen, 95th percentile, 10,000 builds", times[0], times[1], "with 10 builds"
    )
    cache = _cache(folder, 10_000)
    build, rng = DemoBuild(cache, SETUPS[0]._replace(checkpoint="changing"), time.time()), random.Random(0)
    build.write_whole(rng)
    with _idle_app(cache) as terminal:
        terminal.press("5")
        terminal.wait_until_idle()
        terminal.press("1")
        whole = terminal.drain(2)
        build.write(
            {
                "token_generation_tokens_per_second": [
                    50.0,
                    *build.stats["token_generation_tokens_per_second"][1:],
                ]
            }
        )
        one = terminal.drain(2)
    shutil.rmtree(build.folder)
    yield Figure("One changed row", f"{one:,} bytes", f"{whole:,} for a full repaint", f"{one / whole:.2f}×")


def key_times(terminal: Terminal, presses: int) -> float:
    """From a key that moves the column cursor to the line that names the new column."""
    times = []
    for key, said in [("h", "TTFT: "), ("l", "Tokens/s: ")] * (presses // 2):
        pressed = terminal.press(key)
        times.append(terminal.wait_for(said) - pressed)
        terminal.drain(0.05)
    return harness.percentile_95(times)


def _rewrite(cache: Path, per_second: int) -> None:
    """Twenty builds that are never the newest, so that the cursor's row stays as it is."""
    rng = random.Random(0)
    builds = [
        DemoBuild(cache, SETUPS[1]._replace(checkpoint=f"busy-{n}"), time.time() - 7200 - n)
        for n in range(20)
    ]
    for build in builds:
        build.write_whole(rng)
    started = time.monotonic()
    for number in count():
        builds[number % len(builds)].write({"token_generation_tokens_per_second": [rng.uniform(20, 30)] * 3})
        time.sleep(max(started + number / per_second - time.monotonic(), 0))


@contextmanager
def _rewriting(cache: Path, per_second: int) -> Iterator[None]:
    writer = multiprocessing.Process(target=_rewrite, args=(cache, per_second))
    writer.start()
    try:
        yield
    finally:
        writer.kill()
        writer.join()
        for build in (cache / "builds").glob("busy-*"):
            shutil.rmtree(build)


def keys(folder: Path) -> Iterator[Figure]:
    cache = _cache(folder, 10_000)
    with harness.app(str(cache)) as terminal:
        terminal.wait_for("Tokens/s: ")
        scanning = key_times(terminal, 40)
        terminal.wait_until_idle()
        quiet = key_times(terminal, 100)
        with _rewriting(cache, 1000):
            terminal.drain(2)
            writing = key_times(terminal, 100)
    yield harness.beside("Keys during the first scan, 95th percentile", scanning, quiet, "when idle")
    yield harness.beside("Keys under 1,000 writes a second, 95th percentile", writing, quiet, "when idle")


def idle(folder: Path) -> Iterator[Figure]:
    cache = _cache(folder, 10_000)
    with _idle_app(cache) as events, _idle_app(cache, "--poll") as polling:
        before = [terminal.cpu_seconds() for terminal in (events, polling)]
        sent = [events.drain(_IDLE_SECONDS), polling.drain(0.01)]
        shares = [
            (t.cpu_seconds() - start) / _IDLE_SECONDS
            for t, start in zip((events, polling), before, strict=True)
        ]
        events.process.kill()
        delay = max(new_build_to_screen(polling, cache, number) for number in range(5))
    for how, share, size in zip(("events", "polling"), shares, sent, strict=True):
        what, measured = f"Idle for two minutes, 10,000 builds, {how}", f"{share:.2%} of a core, {size} bytes"
        yield Figure(what, measured, "", "")
    yield Figure("New build on screen when polling, worst of 5", f"{delay:.1f} s", "", "")


def growth(folder: Path) -> Iterator[Figure]:
    text = rpp.console_text(random.Random(0))
    row = np.random.default_rng(0).standard_normal(1 << 16).astype(np.float16)
    for times in (1, 10):
        (folder / f"{times}.log").write_text(text * (times * 10_000_000 // len(text)))
        write_operator(
            folder / f"tensor{times}", "large", outputs=[np.broadcast_to(row, (times * 1024, len(row)))]
        )
    commands: dict[str, list[tuple[str | Path, ...]]] = {
        "builds (10,000)": [("report", _cache(folder, n)) for n in (1000, 10_000)],
        "log (100 MB)": [("report", "--runs", folder / f"{n}.log") for n in (1, 10)],
        "tensor (1.25 GiB)": [("tensor", folder / f"tensor{n}") for n in (1, 10)],
    }
    for what, sizes in commands.items():
        small, large = (harness.run((*harness.BENCHTUI, *map(str, words))) for words in sizes)
        ratios = large.seconds / small.seconds, large.peak_megabytes / small.peak_megabytes
        measured, baseline = (
            f"{ended.seconds:.1f} s, {ended.peak_megabytes:.0f} MB" for ended in (large, small)
        )
        outcome = f"{ratios[0]:.1f}× the time, {ratios[1]:.1f}× the memory"
        yield Figure(f"Ten times the {what}", measured, f"{baseline} for a tenth", outcome)


def soak(folder: Path) -> Iterator[Figure]:
    cache = _cache(folder, 1000)
    with _idle_app(cache) as terminal, _rewriting(cache, 50):
        yield _soaked(terminal, "50 rewrites a second")
    with harness.app(str(folder / "reports")) as terminal, _replacing_reports(folder / "reports"):
        terminal.wait_for("failed")
        terminal.press("3")
        yield _soaked(terminal, "ten runs replaced nine times a second, on the QA tab")


@contextmanager
def _replacing_reports(folder: Path) -> Iterator[None]:
    stopping = threading.Event()

    def replace() -> None:
        for turn in itertools.takewhile(lambda _: not stopping.wait(1 / 9), itertools.count()):
            shutil.rmtree(folder / f"run{turn - 10}", ignore_errors=True)
            (folder / f"run{turn}").mkdir(parents=True)
            marks = ('<failure message="no"/>' * (hash((turn, n)) % 9 == 0) for n in range(200))
            cases = "".join(
                f'<testcase classname="c{n % 7}" name="t{n}">{mark}</testcase>'
                for n, mark in enumerate(marks)
            )
            (folder / f"run{turn}" / "junit.xml").write_text(f'<testsuite name="s">{cases}</testsuite>')

    thread = threading.Thread(target=replace)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()


def _soaked(terminal: harness.Terminal, load: str) -> Figure:
    samples = []
    for _ in range(_SOAK_SECONDS // 5):
        terminal.drain(5)
        process = terminal.process
        samples.append((process.memory_info().rss / 1e6, process.num_threads(), process.num_fds()))
    fifth = len(samples) // 5
    early, late = (np.max(samples[start : start + fifth], axis=0) for start in (2 * fifth, 4 * fifth))
    measured, baseline = (
        f"{most[0]:.0f} MB, {most[1]:.0f} threads, {most[2]:.0f} files" for most in (late, early)
    )
    what = f"Ten minutes of {load}, last two minutes"
    return Figure(what, measured, f"{baseline} in minutes 5 and 6", f"{late[0] / early[0]:.2f}× the memory")
