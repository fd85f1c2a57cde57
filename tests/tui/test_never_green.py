"""The ways in which `qa`, `compare` and `diff` could give status 0 over a failure."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from benchtui.watch.portable import tree
from tests.support import UNFINISHED, age, write_build, write_junit

BENCHTUI = [sys.executable, "-c", "import sys; from tui.cli import main; sys.exit(main())"]
BUFFERED = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}


def test_a_reader_that_has_had_enough_changes_no_status(tmp_path):
    write_junit(tmp_path / "r.xml", {f"test_{n}": f"cause {n}" for n in range(3000)})
    with subprocess.Popen(
        [*BENCHTUI, "qa", tmp_path], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, env=BUFFERED
    ) as qa:
        qa.stdout.readline()
        qa.stdout.close()
        assert qa.wait() == 1


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="no full disk to write to")
@pytest.mark.parametrize(("outcome", "status"), [("broke", 1), (None, 2)])
def test_a_full_disk_keeps_a_1_and_spoils_a_0(tmp_path, outcome, status):
    write_junit(tmp_path / "r.xml", {"a": outcome})
    with Path("/dev/full").open("w") as full:
        ended = subprocess.run(
            [*BENCHTUI, "qa", tmp_path], stdout=full, stderr=subprocess.PIPE, env=BUFFERED, text=True
        )
    assert (ended.returncode, ended.stderr) == (
        status,
        "benchtui: cannot write the output: No space left on device\n",
    )


@pytest.mark.parametrize("name", ["folder", "link", "lost+found"])
def test_what_may_not_be_entered_is_no_answer(command, tmp_path, monkeypatch, name):
    top, private = tmp_path / "top", tmp_path / "private"
    write_junit(top / "good.xml", {"a": None})
    write_junit((private if name == "link" else top / name) / "bad.xml", {"b": "broke"})
    if name == "link":
        (top / name).symlink_to(private / "bad.xml")
    stat = os.stat

    # Root may enter anything, so the system's refusal is played: it comes for any path through the folder.
    def refusing(path, **options):
        if os.fspath(path).startswith(str(top / name) + ("" if name == "link" else os.sep)):
            raise PermissionError(13, "Permission denied")
        return stat(path, **options)

    monkeypatch.setattr(tree.os, "stat", refusing)
    printed = command("qa", top)
    assert (printed.status, "Permission denied" in printed.err) == (
        (0, False) if name == "lost+found" else (2, True)
    )
    assert command("qa", top, "--partial").status == 0


@pytest.mark.parametrize(("second_starts", "status"), [(5, 1), (60, 0)])
def test_a_pass_hides_no_failure_in_a_run_at_the_same_time(command, tmp_path, second_starts, status):
    write_junit(tmp_path / "job1" / "r.xml", {"a": "broke"}, start=0, seconds=30)
    write_junit(tmp_path / "job2" / "r.xml", {"a": None}, start=second_starts, seconds=30)
    printed = command("qa", tmp_path)
    assert printed.status == status
    assert "d old" in printed.out.splitlines()[0]
    assert command("qa", tmp_path, "--all-runs").status == 1


def test_a_failure_that_the_base_lacks_counts_and_what_vanished_is_named(command, tmp_path):
    base = write_junit(tmp_path / "base.xml", {"one": None, "two": None})
    printed = command(
        "compare", base, write_junit(tmp_path / "new.xml", {"one": None, "collect": "no module"})
    )
    assert printed.status == 1
    assert [line.split(":")[0] for line in printed.out.splitlines() if "collect" in line or "two" in line][
        :2
    ] == ["Open", "Now fails"]


def test_an_unfinished_new_side_is_no_answer(command, tmp_path):
    for side in ("base", "new"):
        write_build(tmp_path / side, f"{side}-done", 0)
    write_build(tmp_path / "new", "died", 5, **UNFINISHED)
    printed = command("compare", tmp_path / "base", tmp_path / "new")
    assert (printed.status, "died: it is incomplete" in printed.err) == (2, True)
    assert command("compare", tmp_path / "base", tmp_path / "new", "--partial").status == 0


@pytest.mark.parametrize(
    ("base", "new", "verdict", "said"),
    [
        ({"mean": 1.5}, {"mean": 4.5}, "worse", "size alone"),
        ({"mean": 4.5}, {"mean": 1.5}, "better", "size alone"),
        ({"mean": 1.5}, {"mean": 2.9}, "unsure", "too few samples"),
        ({"mean": 2.8}, {"mean": 2.800004}, "noise", "under 1%"),
        ({"mean": 0.001}, {"mean": 0.003}, "unsure", "timer"),
        ({"mean": 1.5, "min": 1, "max": 5}, {"mean": 4.5}, "unsure", "covers"),
    ],
)
def test_size_decides_what_no_test_can(command, tmp_path, base, new, verdict, said):
    for name, figures in (("base", base), ("new", new)):
        (tmp_path / name).write_text(
            json.dumps({"machine_info": {}, "benchmarks": [{"name": "t", "stats": figures}]})
        )
    printed = command("compare", tmp_path / "base", tmp_path / "new", "--format", "json")
    (change,) = printed.json["changes"]
    assert (change["verdict"], said in change["reason"], printed.status) == (
        verdict,
        True,
        1 if verdict == "worse" else 2 if said in ("too few samples", "timer") else 0,
    )


def test_what_keeps_two_sides_apart_is_named(command, tmp_path):
    write_build(tmp_path / "base", "a", prompt_tokens=64)
    write_build(
        tmp_path / "new",
        "b",
        prompt_tokens=128,
        selected_sequence_of_tools=["other"],
        status__other="successful",
    )
    printed = command("compare", tmp_path / "base", tmp_path / "new")
    assert (printed.status, "prompt_tokens is 64 against 128" in printed.err) == (2, True)


@pytest.mark.parametrize(
    ("names", "status", "said"),
    [
        ("a", 2, "stops early"),
        ("abcd", 0, ""),
        ("bcd", 0, ""),
        ("abcz", 2, "last tensor"),
        ("axyz", 2, "only 1 of"),
    ],
)
def test_a_diff_of_too_little_is_no_answer(command, tmp_path, names, status, said):
    for side, own in (("golden", "abcd"), ("new", names)):
        np.savez(tmp_path / f"{side}.npz", **{name: np.ones(2) for name in own})
    age(*tmp_path.iterdir())
    printed = command("diff", tmp_path / "golden.npz", tmp_path / "new.npz")
    assert (printed.status, said in printed.out) == (status, True)
    assert f"({len({*names} & {*'abcd'})} of {len({*names, *'abcd'})} compared)" in printed.out
    assert command("diff", tmp_path / "golden.npz", tmp_path / "new.npz", "--partial").status == 0


def test_the_limit_on_columns_holds_across_files(command, tmp_path):
    for number in range(60):
        properties = "".join(f'<property name="p{number}_{n}" value="1"/>' for n in range(5))
        case = f'<testcase name="a"><properties>{properties}</properties></testcase>'
        (tmp_path / f"{number}.xml").write_text(f'<testsuite name="s">{case}</testsuite>')
    printed = command("report", tmp_path, "--format", "json")
    assert len({name for row in printed.json["results"] for name in row["metrics"] if name[0] == "p"}) == 200
    assert "limit of 200" in printed.err


@pytest.mark.parametrize(
    ("old", "new", "verdicts", "status"),
    [
        ("900 ms,1.5", "2.2 s,1.5", ["worse", "same"], 1),
        ("9 ms,80.5", "9 ms,12.5", ["not judged", "same"], 0),
    ],
)
def test_ones_own_figures_are_compared_in_one_unit_and_an_unknown_direction_is_said(
    command, tmp_path, old, new, verdicts, status
):
    for name, cells in (("old", old), ("new", new)):
        (tmp_path / f"{name}.csv").write_text(f"model,latency,zorp\nm,{cells}\n")
    printed = command("compare", tmp_path / "old.csv", tmp_path / "new.csv", "--format", "json")
    assert ([change["verdict"] for change in printed.json["changes"]], printed.status) == (verdicts, status)
