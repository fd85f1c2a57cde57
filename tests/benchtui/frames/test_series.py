"""One meaning of "the previous run", wherever it is used."""

import json

import numpy as np
import pytest

from benchtui.analysis.curves import find_curves
from benchtui.fields import STARTED
from tests.nights import write_llama_bench, write_night
from tests.support import CORPUS, UNFINISHED, age, needs_corpus, opened, pivot, read, write_build


def changes(command, *words):
    """Each result's run, its baseline's, and the verdict on tokens/s."""
    found = command("report", *words, "--perf", "--format", "json").json["results"]
    name = lambda run: run.rpartition("/")[2].removesuffix(".json")  # noqa: E731
    return {
        name(row["run"]): (name(row["baseline"]["run"]), row["baseline"]["metrics"]["tps"]["verdict"])
        for row in found
        if row["baseline"]
    }


@pytest.fixture
def forks(tmp_path):
    """Fork A halves on the last night, down to where fork B has always been."""
    for night, tps in enumerate((100, 100, 50)):
        write_night(tmp_path / "forks", night, tps, fork="A", hour=1)
        write_night(tmp_path / "forks", night, 50, fork="B")
    return tmp_path / "forks"


def test_a_row_follows_its_own_fork(command, forks):
    found = changes(command, forks, "--baseline", "previous")
    assert found.pop("A-one-02") == ("A-one-01", "worse")
    assert {(run[0], base[0], verdict) for run, (base, verdict) in found.items()} == {
        ("A", "A", "same"),
        ("B", "B", "same"),
    }
    assert command("qa", forks, "--format", "json").json["changes"]["vanished"] == 0


def test_a_pinned_run_stands_for_its_own_fork_and_a_pinned_fork_for_the_others(command, forks):
    assert {*changes(command, forks, "--baseline", "A-one-00.json")} == {"A-one-01", "A-one-02"}
    assert {base for base, _ in changes(command, forks, "--baseline", "fork_id:A").values()} == {"A-one-02"}


def test_two_gpus_in_one_folder_are_two_series(command, tmp_path):
    for night in range(2):
        write_llama_bench(tmp_path, night, 100, "small")
        write_llama_bench(tmp_path, night, 900, "large")
    assert changes(command, tmp_path, "--baseline", "previous") == {
        "small-1": ("small-0", "same"),
        "large-1": ("large-0", "same"),
    }
    frame = read(tmp_path).results["llama-bench"]
    curves, _ = find_curves(frame, frame.rows, "tps", STARTED, 5)
    assert sorted((curve.name, curve.y.tolist()) for curve in curves) == [
        ("large", [900, 900]),
        ("small", [100, 100]),
    ]


def test_two_machines_pair_while_their_forks_stay_apart(command, tmp_path):
    for side, figures in (("one", (100, 50)), ("two", (50, 50))):
        for fork, tps in zip("AB", figures, strict=True):
            write_night(tmp_path / side, 0, tps, fork=fork, cpu=side)
    printed = command("compare", tmp_path / "one", tmp_path / "two", "--format", "json")
    assert [(c["labels"]["fork_id"], c["verdict"]) for c in printed.json["changes"]] == [
        ("A", "worse"),
        ("B", "same"),
    ]
    assert printed.status == 1


def test_a_pass_in_one_place_does_not_hide_a_failure_in_another(command, tmp_path):
    write_night(tmp_path, 0, 1, cpu="one", failed=True)
    write_night(tmp_path, 1, 1, cpu="two")
    assert command("qa", tmp_path).status == 1


@pytest.mark.parametrize(("machines", "status"), [(["one"], 0), (["one", "two"], 1)])
def test_a_run_that_died_early_borrows_a_place_only_if_just_one_fits(command, tmp_path, machines, status):
    write_build(tmp_path, "died", 0, system_info=..., **UNFINISHED)
    for name in machines:
        write_build(tmp_path, name, 5, system_info={"Processor": name})
    assert command("qa", tmp_path).status == status


@pytest.mark.parametrize(("hosts", "pairs"), [("abab", 2), ("abcd", 3)])
def test_a_host_column_is_a_place_unless_it_never_repeats(command, tmp_path, hosts, pairs):
    paths = [tmp_path / f"{at}.csv" for at in range(4)]
    for path, host in zip(paths, hosts, strict=True):
        path.write_text(f"model,host,tps\nm,{host},1.5\n")
    age(*paths)
    assert len(changes(command, *paths, "--baseline", "previous")) == pairs


def test_a_pivot_keeps_places_apart_and_dates_an_old_figure(tmp_path):
    for night, fork, figures in (
        (3, "A", {"chat": 10, "code": 20}),
        (3, "B", {"chat": 1}),
        (0, "B", {"code": 3}),
    ):
        write_night(tmp_path, night, figures, fork=fork)
    frame = read(tmp_path).results["lemonade-bench"]
    table, _ = pivot(frame, "scenario", "tps")
    columns = (table.values(name, table.rows) for name in ("fork_id", "ratio.1", "age.0", "age.1"))
    assert sorted(zip(*columns, strict=True)) == [("A", 2, None, None), ("B", 3, None, "3d old")]


def test_a_pivot_of_many_versions_shows_those_measured_last(tmp_path):
    for night in range(20):
        write_night(tmp_path, night, 100 + night)
    frame = read(tmp_path).results["lemonade-bench"]
    table, values = pivot(frame, "fork_version", "tps")
    assert values == [f"b{night}" for night in (*range(8, 20), *range(8))]
    assert [table.number(name, 0) for name in ("value.0", "value.11")] == [108, 119]


def test_lemonades_skip_list_holds_only_in_its_own_folders(command, tmp_path):
    export = json.dumps({"results": [{"command": "ls", "mean": 1, "stddev": 0.1}]})
    for folder in ("mine/oga_models", "lemonade/oga_models"):
        (tmp_path / folder).mkdir(parents=True)
        (tmp_path / folder / "run.json").write_text(export)
        (tmp_path / folder).with_name("jobs.json").write_text(export)
    assert {run.path.removeprefix(f"{tmp_path}/") for run in read(tmp_path).runs_by_id.values()} == {
        "mine/jobs.json",
        "mine/oga_models/run.json",
    }


async def test_the_app_and_diff_agree_on_two_lone_files(command, tmp_path):
    for side, name, value in (("golden", "a.npy", 1.0), ("new", "b.npy", -1.0)):
        (tmp_path / side).mkdir()
        np.save(tmp_path / side / name, np.full(4, value))
    printed = command("diff", tmp_path / "golden", tmp_path / "new")
    assert printed.status == 1
    async with opened(tmp_path / "golden", tmp_path / "new") as user:
        await user.sees("float64")
        await user.press("d")
        await user.sees(printed.out.splitlines()[0])


@needs_corpus
def test_no_real_nightly_row_is_compared_with_another_fork(command):
    found = command("report", CORPUS.parent / "nightly", "--baseline", "previous", "--format", "json").json
    forks = {run["id"]: run["context"]["fork_id"] for run in found["runs"]}
    pairs = [(row["run"], row["baseline"]["run"]) for row in found["results"] if row["baseline"]]
    assert len(pairs) > 400
    assert all(forks[run] == forks[base] for run, base in pairs)
