"""`benchtui report` beside the reports that lemonade itself saved."""

import csv
import json
import re

import pytest

from tests.support import CORPUS, needs_corpus

pytestmark = needs_corpus
LEMONADE = CORPUS / "lemonade"
CASES = json.loads((LEMONADE / "expected" / "cases.json").read_text()) if LEMONADE.is_dir() else []
# Where lemonade is wrong: the builds that it should have listed, by file.
CORRECTED = {
    "perf-lean-dtype-fp16.txt": 0,  # It finds bfloat16.
    "perf-lean-model-slash.txt": 5,  # It finds nothing.
    "v8.1.12/by-eval-9.1.4/perf-lean.txt": 3,  # It hides older benchmarks.
    "eval-9.1.4/by-v7.0.0/perf.txt": 5,  # It hides newer ones.
}


def cases(ending, *, perf=None, errors=False):
    return [
        pytest.param(case, name, id=name)
        for case in CASES
        for name in case["files"]
        if name.endswith(ending)
        and (".error." in name) == errors
        and perf in (None, "--perf" in case["flags"])
    ]


def report(command, case, *more):
    return command(
        "report", "-i", *(LEMONADE / cache for cache in case["caches"]), *case["flags"].split(), *more
    )


def grid_rows(text):
    """For each row of a grid: its lines in each column, by the column's heading."""
    blocks = [
        [line.split("|")[1:-1] for line in block.strip().splitlines()]
        for block in re.split(r"\+[-=+]+\+\n?", text)
    ]
    columns = [
        [[cell.strip() for cell in column] for column in zip(*block, strict=True)]
        for block in blocks
        if block
    ]
    headings = [" ".join(filter(None, column)) for column in columns[0]]
    return [dict(zip(headings, row, strict=True)) for row in columns[1:]]


def figures(row, heading):
    cells = next((cells for name, cells in row.items() if name.startswith(heading)), [])
    return sorted(cell.split(" +/-")[0] for cell in cells if cell not in ("", "-"))


@pytest.mark.parametrize(("case", "name"), cases(".txt", perf=True))
def test_groups_and_values(command, case, name):
    rows = report(command, case, "--format", "json").json["results"]
    corrected = next((count for ending, count in CORRECTED.items() if name.endswith(ending)), None)
    if corrected is not None:
        assert len({row["run"] for row in rows}) == corrected
        return
    groups = {}
    for row in rows:
        if "ttft" in row["metrics"]:
            groups.setdefault(row["group"], []).append(f"{row['metrics']['ttft']['value']:.2f}")
    text = (LEMONADE / "expected" / name).read_text()
    theirs = (
        [] if "+--" not in text else [found for row in grid_rows(text) if (found := figures(row, "Time to"))]
    )
    ours = [sorted(group) for group in groups.values()]
    if "--merge" in case["flags"] and ("eval" in name or "+oga" in name):
        # lemonade leaves apart equal backends that are not neighbours, and fp32 from float32.
        assert len(ours) <= len(theirs)
        assert sorted(v for group in ours for v in group) == sorted(v for group in theirs for v in group)
    else:
        assert sorted(ours) == sorted(theirs)


@pytest.mark.parametrize(("case", "name"), cases(".txt", perf=False))
def test_builds(command, case, name):
    runs = report(command, case, "--format", "json").json["runs"]
    theirs = grid_rows((LEMONADE / "expected" / name).read_text())
    words = {"finished": "successful", "failed": "error", "killed": "killed", "incomplete": "killed"}
    assert [(run["name"], words[run["status"]]) for run in runs] == [
        ("".join(row["Build Name"]), "".join(row["Build Status"])) for row in theirs
    ]


@pytest.mark.parametrize(("case", "name"), cases(".csv"))
def test_saved_csv(command, tmp_path, case, name):
    assert report(command, case, "-o", tmp_path).status == 0
    with (
        next(tmp_path.glob("*.csv")).open(newline="") as ours,
        (LEMONADE / "expected" / name).open(newline="") as theirs,
    ):
        our_rows, their_rows = list(csv.DictReader(ours)), list(csv.DictReader(theirs))
    assert len(our_rows) == len(their_rows)
    for our_row, their_row in zip(our_rows, their_rows, strict=True):
        # Versions differ in which deviations they add as blanks.
        blank = {key for key in our_row | their_row if key.startswith("std_dev")}
        blank = {key for key in blank if {our_row.get(key, ""), their_row.get(key, "")} <= {"", "-"}}
        assert our_row.keys() - blank == their_row.keys() - blank
        for key in their_row.keys() - blank:
            expected = re.sub(r"\x1b", r"\\x1b", their_row[key])
            assert our_row[key] == expected or (our_row[key], expected) == ("incomplete", "killed"), key


@pytest.mark.parametrize(("case", "name"), cases(".txt", errors=True))
def test_where_lemonade_crashed(command, case, name):
    printed = report(command, case, "--format", "json")
    if "no-merge" in name:
        assert (printed.status, printed.err.count("\n")) == (2, 1)
    elif "current-install" in name:
        assert (printed.status, "lemonade bench MODEL --output" in printed.err) == (0, True)
    elif "--days" in case["flags"]:
        assert (
            printed.json
            == command(
                "report", LEMONADE / case["caches"][0], "--filter", "age<=30d", "--format", "json"
            ).json
        )
    else:
        assert (printed.status, bool(printed.json["results"]), printed.json["problems"]) == (0, True, [])
