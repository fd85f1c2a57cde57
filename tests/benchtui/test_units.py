"""A value means one thing, however its unit is spelled or scaled."""

import os
import random
from decimal import Decimal

import pytest

from benchtui.analysis.compare.common_units import base_in_new_units
from benchtui.fields import Field
from benchtui.frames.frame import keys_of
from benchtui.frames.store import Store
from benchtui.model import Column, Kind, Metric, Role, Table
from benchtui.units import conversion
from tests.benchtui.formats.tools.reading import write
from tests.support import LONG_AGO, read

# Written out here, so that the test does not share the module's table.
FAMILIES = {
    "latency": {
        "s": "1",
        "sec": "1",
        "seconds": "1",
        "ms": "1e-3",
        "msec": "1e-3",
        "µs": "1e-6",
        "us": "1e-6",
        "ns": "1e-9",
    },
    "memory": {"bytes": "1", "KB": "1e3", "MB": "1e6", "GB": "1e9", "KiB": "1024", "MiB": "1048576"},
    "bandwidth": {
        "MB/s": "1e6",
        "GB/s": "1e9",
        "GB/sec": "1e9",
        "KB/ms": "1e6",
        "Gbps": "125e6",
        "Mb/s": "125e3",
    },
    "throughput": {"tok/s": "1", "tokens/sec": "1", "t/s": "1", "ktok/s": "1e3", "tokens/ms": "1e3"},
    "speed": {"GFLOPS": "1e9", "TFLOPS": "1e12", "GFLOP/s": "1e9"},
}


def table(metric, rows, rng, *, plainly=False):
    """With the unit in the cells, in a column, in a row or in the heading. Cells and a column may mix units."""
    sizes = FAMILIES[metric]
    style = "cells" if plainly else rng.choice(["cells", "column", "row", "heading"])
    choices = (
        [next(iter(sizes))] if plainly else rng.sample([*sizes], 2 if style in ("cells", "column") else 1)
    )
    header = {
        "column": f"{metric},unit",
        "row": f"{metric}\n,{choices[0]}",
        "heading": f"{metric} ({choices[0]})",
    }
    lines = [f"model,{header.get(style, metric)}"]
    for model, value in rows:
        unit = rng.choice(choices)
        figure = f"{value / Decimal(sizes[unit]):f}"
        lines.append(f"{model},{figure}" + {"cells": f" {unit}", "column": f",{unit}"}.get(style, ""))
    return "\n".join(lines) + "\n"


def measured(rng, level, repeats):
    return [level * (1 + Decimal(rng.randint(-20, 20)) / 1000 * (repeats > 1)) for _ in range(repeats)]


@pytest.mark.parametrize("seed", range(40))
def test_no_verdict_depends_on_how_a_unit_is_spelled_or_scaled(tmp_path, command, seed):
    rng = random.Random(seed)
    metric, repeats = rng.choice([*FAMILIES]), rng.choice([1, 1, 3, 8])
    level = Decimal(next(iter(FAMILIES[metric].values()))) * Decimal(
        rng.choice(["0.002", "0.9", "21", "1500"])
    )
    factors = dict(
        zip("abcdefg", map(Decimal, ["1", "1.01", "1.05", "0.95", "1.3", "2", "0.5"]), strict=True)
    )
    sides = {
        side: [(m, value) for m in factors for value in measured(rng, level * factors[m] ** power, repeats)]
        for power, side in enumerate(("base", "new"))
    }
    flags = rng.choice([[], ["--threshold", "5"]])

    def verdicts(*, plainly):
        paths = [
            write(tmp_path / f"{side}.csv", table(metric, rows, rng, plainly=plainly))
            for side, rows in sides.items()
        ]
        printed = command("compare", *paths, *flags, "--format", "json")
        return printed.status, {
            change["labels"]["model"]: change["verdict"] for change in printed.json["changes"]
        }

    wanted = verdicts(plainly=True)
    assert (wanted[0], len(wanted[1]), "worse" in wanted[1].values()) == (1, 7, True)
    for _ in range(4):
        assert verdicts(plainly=False) == wanted


@pytest.mark.parametrize("new", ["1.8 MB", "1.8", "1.8 it/s"])
def test_what_does_not_convert_is_not_judged(tmp_path, command, new):
    paths = [
        write(tmp_path / f"{n}.csv", f"model,latency\na,{cell}\n") for n, cell in enumerate(("900 ms", new))
    ]
    printed = command("compare", *paths, "--format", "json")
    (change,) = printed.json["changes"]
    assert (printed.status, change["verdict"], change["ratio"]) == (2, "not judged", None)
    assert "its unit is ms in the base" in printed.json["warnings"][0]


@pytest.mark.parametrize(
    ("unit", "target"), [("mW", "MW"), ("s", "B"), ("it/s", "s/it"), ("img/s", "tok/s"), ("%", "")]
)
def test_different_things_do_not_convert(unit, target):
    assert conversion(unit, target) is None


@pytest.mark.parametrize("order", [1, -1])
def test_the_nights_of_a_folder_are_one_series_in_any_unit_and_with_a_word_among_the_labels(
    tmp_path, command, order
):
    nights = ["1,900 msec\n", "1,0.9 s\nauto,3 s\n", "1,2.7 s\n"]
    for number, rows in [*enumerate(nights)][::order]:
        os.utime(
            write(tmp_path / f"{number}.csv", f"batch,latency\n{rows}"), (LONG_AGO + number * 86400,) * 2
        )
    results = command(
        "report", tmp_path, "--baseline", "previous", "--filter", "batch=1", "--format", "json"
    ).json["results"]
    assert [row["metrics"]["latency"]["value"] for row in results] == [900, 900, 2700]
    assert [row["baseline"]["metrics"]["latency"]["verdict"] for row in results[1:]] == ["same", "worse"]


def test_a_definitions_table_leaves_out_what_does_not_convert(tmp_path):
    write(tmp_path / "benchtui.toml", "[format.f]\nfiles = '*.csv'\n")
    for name, cell in (("a", "9 ms"), ("b", "2 MB")):
        write(
            tmp_path / f"{name}.csv",
            f"model,cost\n{name},{cell}.5\n".replace(f"{cell}.5", cell.replace(" ", ".5 ")),
        )
    snapshot = read(tmp_path)
    frame = snapshot.results["f"]
    assert (frame.filled("cost", frame.rows).sum(), "cost is left out" in snapshot.problems[0].reason) == (
        1,
        True,
    )


def test_a_word_among_numbers_stops_no_other_row_from_pairing_and_labels_keep_their_digits(tmp_path, command):
    base = write(tmp_path / "a.csv", "size,latency_ms\n1048576,1.5\n1048577,1.5\n")
    new = write(tmp_path / "b.csv", "size,latency_ms\n1048576.0,4.5\n1048577,4.5\nauto,1.5\n")
    assert command("compare", base, new, "--format", "json").json["totals"]["worse"] == 2
    assert "size 1048577" in command("compare", base, base).out


@pytest.mark.parametrize(
    ("term", "models"),
    [("latency_ms>1s", ["slow"]), ("latency_ms<2000us", ["quick"]), ("bw>1GB/s", ["quick"])],
)
def test_a_filter_converts_to_the_unit_of_a_heading(tmp_path, command, term, models):
    path = write(tmp_path / "a.csv", "model,latency_ms,bw\nquick,1.5,1800 MB/s\nslow,1500.5,900 MB/s\n")
    results = command("report", path, "--filter", term, "--format", "json").json["results"]
    assert [row["labels"]["model"] for row in results] == models


def test_a_column_of_units_is_for_the_figures_that_it_fits(tmp_path, command):
    path = write(
        tmp_path / "a.csv", "op,n,throughput,mean,p99,unit\na,1,7.5,900.5,950.5,us\nb,2,3.5,2.5,2.7,ms\n"
    )
    last = command("report", path, "--format", "json").json["results"][-1]
    assert {name: (m["value"], m["unit"]) for name, m in last["metrics"].items()} == {
        "throughput": (3.5, None),
        "mean": (2500, "us"),
        "p99": (2700, "us"),
    }


def test_every_aspect_of_a_base_metric_follows_it_into_the_new_unit():
    def frame(name, unit, metric):
        column = Column(name, name, Role.METRIC, Kind.NUMBER, unit_in_title=unit)
        return Store.frame_of(Table("own", (column,), is_guessed=True), [{Field.ID: 1, name: metric}])

    written = Metric(2000, 100, 2000, 1000, 3000, 3, (1000, 2000, 3000))
    base, _ = base_in_new_units(frame("latency_s", "s", Metric(2)), frame("latency_ms", "ms", written))
    figures = [base.arrays[key][0] for key in keys_of("latency_s") if key in base.arrays]
    assert figures == [2, 0.1, 2, 1, 3, 3, (1, 2, 3)]
