"""Take anything away from a passing pair or history, and it fails. Add harmless things, and it passes."""

import math
import os
import random
import shutil

import pytest

from tests import producers
from tests.producers import FIRST_NIGHT, WRITERS, when
from tests.support import write_junit

SEEDS = range(int(os.environ.get("BENCHTUI_TEST_SEEDS", 2)))
NIGHTS = 5
FILES = {"vision": ("resize", "flip", "blend"), "speech": ("crop", "fog")}
each_format = pytest.mark.parametrize("writer", WRITERS, ids=lambda writer: writer.__name__)


class Lab:
    """A dated folder for each night, with two files in it."""

    def __init__(self, top, writer, rng):
        self.top, self.writer, self.rng = top, writer, rng
        self.levels = {
            name: (rng.uniform(5, 50), rng.uniform(100, 900)) for names in FILES.values() for name in names
        }

    def folder(self, night):
        return self.top / when(night)[:10]

    def rows(self, file):
        return [
            [name, *(round(x * self.rng.gauss(1, 0.002), 3) for x in self.levels[name])]
            for name in FILES[file]
        ]

    def write(self, night, file, rows=None, extra=None, suffix=""):
        path = self.folder(night) / f"{file}{suffix}.{WRITERS[self.writer]}"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(self.writer(self.rows(file) if rows is None else rows, night, extra or {}))
        os.utime(path, (FIRST_NIGHT.timestamp() + night * 86_400 + len(suffix),) * 2)
        return path

    def write_all(self):
        shutil.rmtree(self.top, ignore_errors=True)
        for night in range(NIGHTS):
            for file in FILES:
                self.write(night, file)

    def statuses(self, command):
        """Of the last night against the one before, and against its history."""
        last, before = self.folder(NIGHTS - 1), self.folder(NIGHTS - 2)
        return command("compare", before, last).status, command("compare", self.top).status


def losses(lab, file):
    """Each writes the last night's file with something taken away."""
    rng, last = lab.rng, NIGHTS - 1
    figure = 1 if lab.writer in producers.ONE_FIGURE else rng.choice((1, 2))

    def with_value(value, everywhere=False):
        rows = lab.rows(file)
        for row in rows if everywhere else [rng.choice(rows)]:
            row[figure] = value
        lab.write(last, file, rows)

    def without_row():
        rows = lab.rows(file)
        lab.write(last, file, rng.sample(rows, len(rows) - 1))

    def without_end():
        path = lab.write(last, file)
        text, stat = path.read_text(), path.stat()
        # It is cut before the last row is whole.
        path.write_text(text[: rng.randrange(text.lower().index(FILES[file][-1]))])
        os.utime(path, (stat.st_mtime,) * 2)

    return {
        "a row": without_row,
        "a column": lambda: with_value(None, everywhere=True),
        "a file": lambda: lab.write(last, file).unlink(),
        "its end": without_end,
        "a number, to NaN": lambda: with_value(math.nan),
        "a number, to 0": lambda: with_value(0.0),
        "a number, to blank": lambda: with_value(None),
    }


@each_format
@pytest.mark.parametrize("seed", SEEDS)
def test_whatever_is_taken_away_the_status_is_not_0(command, tmp_path, writer, seed):
    lab = Lab(tmp_path / "nightly", writer, random.Random(seed))
    lab.write_all()
    assert lab.statuses(command) == (0, 0)
    file = lab.rng.choice([*FILES])
    passed = []
    for name, take_away in losses(lab, file).items():
        take_away()
        passed += [(name, statuses)] if 0 in (statuses := lab.statuses(command)) else []
    assert not passed


@each_format
def test_a_night_that_is_missing_shows_by_its_age(command, tmp_path, writer, time_machine):
    lab = Lab(tmp_path / "nightly", writer, random.Random(0))
    lab.write_all()
    time_machine.move_to(FIRST_NIGHT.timestamp() + (NIGHTS - 0.5) * 86_400)
    assert command("compare", lab.top, "--max-age", "1d").status == 0
    shutil.rmtree(lab.folder(NIGHTS - 1))
    assert command("compare", lab.top, "--max-age", "1d").status == 2


@each_format
@pytest.mark.parametrize("seed", SEEDS)
def test_whatever_harmless_is_added_the_status_stays_0(command, tmp_path, writer, seed):
    lab = Lab(tmp_path / "nightly", writer, rng := random.Random(seed))
    last, file = NIGHTS - 1, rng.choice([*FILES])

    def copy():
        files = {path: path.read_bytes() for path in lab.top.glob("*/*")}
        for path in rng.sample([*files], len(files)):
            path.write_bytes(files[path])
            os.utime(path, (1.75e9 + rng.uniform(0, 600),) * 2)

    additions = {
        "a rerun": lambda: lab.write(last, file, suffix="-2"),
        "a new row": lambda: lab.write(last, file, [*lab.rows(file), ["erase", 7.5, 80.5]]),
        "a new metric": lambda: lab.write(last, file, extra={"memory_mb": 512.5}),
        "a new label": lambda: lab.write(last, file, extra={"precision": "fp16"}),
        "a log": lambda: (lab.folder(last) / "setup.log").write_text(
            "installing\nWARNING: out of memory, retrying\nok\n"
        ),
        "a copy": copy,
    }
    failed = []
    for name, add in additions.items():
        lab.write_all()
        add()
        failed += [(name, statuses)] if any(statuses := lab.statuses(command)) else []
    assert not failed


@pytest.mark.parametrize("seed", range(20))
def test_of_checks_too(command, tmp_path, seed):
    rng = random.Random(seed)
    tests = dict.fromkeys(f"test_{number}" for number in range(rng.randrange(2, 6)))
    for night in range(3):
        for name in ("cpu", "gpu"):
            path = write_junit(tmp_path / f"n{night}" / f"junit-{name}.xml", tests, start=night * 86_400)

    def statuses():
        return command("compare", tmp_path / "n1", tmp_path / "n2").status, command("qa", tmp_path).status

    write_junit(path, {**tests, "test_new": None}, start=2 * 86_400)
    rerun = write_junit(path.with_name("junit-gpu-rerun.xml"), tests, start=2 * 86_400 + 600)
    assert statuses() == (0, 0)
    rerun.unlink()
    write_junit(path, dict.fromkeys(rng.sample([*tests], len(tests) - 1)), start=2 * 86_400)
    assert statuses()[0] == 2
    write_junit(path, dict.fromkeys(tests, ...), start=2 * 86_400)
    assert statuses() == (2, 2)
    text = write_junit(path, tests, start=2 * 86_400).read_text()
    path.write_text(text[: rng.randrange(len(text) - 2)])
    os.utime(path, (1.75e9,) * 2)
    assert 0 not in statuses()
    path.unlink()
    assert statuses()[0] == 2
