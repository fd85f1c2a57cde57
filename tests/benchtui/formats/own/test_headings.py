"""No name that a user gives a column, parameter or counter may be taken for one of ours."""

import csv
import io
import json
import random

import pytest

import benchtui
from benchtui.catalog.rows import CHECKS, RUNS
from benchtui.fields import Aspect, Field
from tests.support import age, opened

OURS = [
    *(column.name for table in (RUNS, CHECKS) for column in table.columns),
    *(name.lower() for name in (*Field.__members__, *Aspect.__members__)),
    *(
        "metric",
        "unit",
        "base",
        "new",
        "ratio",
        "p",
        "reason",
        "order",
        "value0",
        "table",
        "change_gain",
        "hardware",
    ),
]


def headings(seed):
    rng = random.Random(seed)
    forms = ("{}", "{}", "_{}", "file_{}", "time_{}", "time.{}", "{}_", "run.{}")
    found = [rng.choice(forms).format(rng.choice(OURS)) for _ in range(6)]
    return [*dict.fromkeys(rng.choice((str.lower, str.lower, str.title))(name) for name in found)]


def write_scan(path, names):
    results = [
        {
            "command": "c",
            "mean": 7.5 + n,
            "stddev": 0.25,
            "parameters": {name: f"v{at}-{n}" for at, name in enumerate(names)},
        }
        for n in range(2)
    ]
    path.write_text(json.dumps({"results": results}))
    age(path)
    return path


@pytest.mark.parametrize("names", [["time_sd", "file_handle"], *map(headings, range(25))], ids=" ".join)
def test_every_value_comes_out_under_a_heading_of_its_own(command, tmp_path, names):
    path = write_scan(tmp_path / "scan.json", names)
    values = {f"v{at}-0" for at in range(len(names))}
    for words in (("report", path, "--perf"), ("compare", path, path)):
        header, *rows = csv.reader(io.StringIO(command(*words, "--format", "csv").out))
        assert len({*header}) == len(header)
        assert any(values <= {*row} for row in rows)
    (first, _) = command("report", path, "--format", "json").json["results"]
    assert values <= {*first["labels"].values()}
    assert first["metrics"]["time"]["sd"] == 0.25
    loaded = benchtui.load(path).results
    assert (loaded.time_sd.tolist(), values <= {*loaded.iloc[0]}) == ([0.25, 0.25], True)


async def test_the_app_shows_a_table_under_any_headings(tmp_path):
    names = [*dict.fromkeys(name for seed in range(8) for name in headings(seed)), "file_handle"]
    lines = [
        ["model", "latency", *names],
        *([model, "1.5", *["3"] * len(names)] for model in ("alpha", "beta")),
    ]
    (tmp_path / "mine.csv").write_text("".join(",".join(line) + "\n" for line in lines))
    async with opened(tmp_path / "mine.csv") as user:
        await user.sees("alpha", "beta")
        await user.press("w", "s", "enter")
        await user.sees("Summary")
