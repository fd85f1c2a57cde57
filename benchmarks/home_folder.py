"""A synthetic home folder, with and without what is no benchmark: `python -m benchmarks.home_folder`."""

import json
import os
import random
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks import harness
from benchmarks.harness import Figure

_ROWS = 300_000
_AGE_SECONDS = 3600


def _write(path: Path, content: str | bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    os.utime(path, (time.time() - _AGE_SECONDS,) * 2)


def _write_results(home: Path) -> None:
    _write(home / "work" / "sweep.csv", "model,batch,latency_ms\n" + "net,1,4.25\nnet,8,19.5\n")
    _write(home / "work" / "train.log", "".join(f"step={n} loss={1 / n:.3f}\n" for n in range(1, 9)))


def _write_data_sets(home: Path) -> None:
    rng = random.Random(0)
    clips = (
        {"audio": f"{n}.wav", "duration": round(rng.uniform(1, 20), 2), "text": "a b c"} for n in range(_ROWS)
    )
    _write(home / "data" / "clips.jsonl", "".join(f"{json.dumps(clip)}\n" for clip in clips))
    films = (
        f"Film {n},{rng.randint(1950, 2020)},{rng.randint(70, 200)},{rng.random():.2f}\n"
        for n in range(_ROWS)
    )
    _write(home / "data" / "films.csv", "title,year,runtime,score\n" + "".join(films))
    for number in range(100):
        _write(
            home / "notes" / f"{number}.md", "# Reading\n\n| title | score |\n|---|---|\n| A book | 4.5 |\n"
        )
        _write(home / "src" / f"module{number}.py", "import time\n\nlatency = 0.5\n" * 200)


def write_clutter(folder: Path) -> None:
    """Videos, settings, and ten logs of a server that no format reads."""
    rng = random.Random(0)
    for number in range(200):
        _write(folder / "videos" / f"{number}.mp4", rng.randbytes(200_000))
        _write(folder / "settings" / f"{number}.cfg", "[main]\ntimeout = 30\n")
    lines = (
        f"2026-01-05 10:{n // 60 % 60:02}:{n % 60:02} INFO [worker-{n % 8}] Served /items/{rng.getrandbits(40):x} "
        f'to "10.0.0.{n % 250}" (cache {rng.choice(["hit", "miss"])})\n'
        for n in range(160_000)
    )
    text = "".join(lines)
    for number in range(10):
        _write(folder / "server" / f"{number}.log", text)


def _until_read(folder: Path) -> float:
    with harness.app(str(folder)) as terminal:
        return terminal.wait_for("live")


def _report(folder: Path) -> float:
    return harness.run((*harness.BENCHTUI, "report", str(folder))).seconds


def _home(folder: Path) -> Iterator[Figure]:
    bare, home = folder / "bare", folder / "home"
    for each in (bare, home):
        _write_results(each)
    _write_data_sets(home)
    what = "beside 600,000 rows of data sets, 100 notes and 100 source files"
    seconds, baseline = harness.medians(7, lambda: _until_read(home), lambda: _until_read(bare))
    yield harness.beside(f"The app on two results, {what}", seconds, baseline, "without them")
    seconds, baseline = harness.medians(7, lambda: _report(home), lambda: _report(bare))
    yield harness.beside("`report` on the same", seconds, baseline, "without them")


def _refusals(folder: Path) -> Iterator[Figure]:
    _write_results(folder / "small")
    _write(folder / "long" / "a.csv", "model,batch,latency_ms\n" + "net,1,4.25\n" * 5_000_001)
    _write(folder / "slow" / "a.log", ("a" * 2000 + "\n") * 5000)
    _write(folder / "slow" / "benchtui.toml", "[format.f]\nfiles = '*.log'\nrows = '(?P<ms>a|b)+[cd]'\n")

    def report(path: str) -> float:
        code = "import sys, benchtui; sys.exit(len(benchtui.load(sys.argv[1]).problems) != int(sys.argv[2]))"
        return harness.run(
            (sys.executable, "-c", code, str(folder / path), str(int(path != "small")))
        ).seconds

    for what, path in (("a table of 5,000,001 rows", "long/a.csv"), ("a slow pattern on 10 MB", "slow")):
        seconds, baseline = harness.medians(3, partial(report, path), lambda: report("small"))
        yield harness.beside(f"`load()` refusing {what}", seconds, baseline, "for two small files")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        harness.print_table([*_home(Path(folder)), *_refusals(Path(folder))])


if __name__ == "__main__":
    main()
