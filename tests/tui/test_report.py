import csv
import io
import re
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest
from rich.cells import cell_len

import benchtui
from tests.support import UNFINISHED, age, write_build


@pytest.fixture
def cache(tmp_path):
    cache = tmp_path / "cache"
    write_build(cache, "a1", 0, tps=10.0)
    write_build(cache, "a2", 1, tps=30.0)
    write_build(cache, "b1", 2, checkpoint="lab/beta", dtype="bfloat16", device="npu", tps=20.0)
    write_build(cache, "dead", 3, **UNFINISHED)
    return cache


def names(printed):
    return [run["name"] for run in printed.json["runs"]]


def test_json_keeps_its_contract(command, cache):
    document = command("report", cache, "--merge", "--format", "json").json
    run, row = document["runs"][0], document["results"][0]
    assert document.keys() == {"runs", "results", "problems"}
    assert run.keys() >= {"id", "format", "name", "path", "started", "status", "context"}
    assert datetime.fromisoformat(run["started"]) == datetime(2025, 3, 1, 12, tzinfo=UTC)
    assert (row["run"], row["table"]) == (run["id"], "lemonade")
    assert row["metrics"]["ttft"].items() >= {"value": 0.25, "sd": None, "median": None, "unit": "s"}.items()
    assert [row["group"] for row in document["results"]] == ["g1", "g1", "g2"]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["--model", "LAB/Beta"], ["b1"]),
        (["--model", "a2"], ["a2"]),
        (["--device", "npu"], ["b1"]),
        (["--dtype", "fp16"], []),
        (["--dtype", "bf16"], ["b1"]),
        (["--filter", "tps>15"], ["a2", "b1"]),
        (["--filter", "-status:finished"], ["dead"]),
        (["--filter", "mmlu>1"], []),
    ],
)
def test_filters(command, cache, flags, expected):
    assert names(command("report", "-i", cache, "--format", "json", *flags)) == expected


def test_days_are_24_hours(command, tmp_path):
    for hours in (23, 25):
        write_build(tmp_path, f"h{hours}", timestamp=datetime.now(UTC) - timedelta(hours=hours))
    assert names(command("report", tmp_path, "-d", "1", "--format", "json")) == ["h23"]


def test_sources_keep_machines_apart_and_globs_expand(command, cache, tmp_path):
    write_build(tmp_path / "cache2", "a1")
    plain = command(
        "report", "-i", tmp_path / "cache*", "--merge", "--model", "alpha", "--format", "json"
    ).json
    named = command(
        "report", f"x={cache}", f"y={cache}2", "--merge", "--model", "alpha", "--format", "json"
    ).json
    assert [row["group"] for row in plain["results"]] == ["g1"] * 3
    assert [(row["labels"]["source"], row["group"]) for row in named["results"]] == [
        ("x", "g1"),
        ("x", "g1"),
        ("y", "g2"),
    ]


def test_csv_is_one_sorted_table(command, cache):
    printed = command("report", cache, "--format", "csv", "--sort", "-tps")
    rows = list(csv.DictReader(io.StringIO(printed.out)))
    assert [(row["table"], row["tps"]) for row in rows] == [
        ("lemonade", rate) for rate in ("30.0", "20.0", "10.0")
    ]
    assert "1 run that measured nothing" in printed.err
    assert len(command("report", cache, "--runs", "--format", "csv").out.splitlines()) == 5


def test_unfinished_builds_stay_in_the_perf_table(command, cache):
    assert "incomplete, last write" in command("report", cache, "--perf").out


@pytest.mark.parametrize(
    "flags",
    [
        ["--nonsense"],
        ["--no-merge"],
        ["--filter", "tps>>"],
        ["--filter", "tsp>1"],
        ["--filter", "ttft<3kg"],
        ["--sort", "speed"],
        ["--group", "speed"],
        ["--table", "nothing"],
        ["--days", "x"],
        ["--perf", "--runs"],
        ["/no/such/path"],
    ],
)
def test_a_mistake_gets_one_line_and_status_2(command, cache, flags):
    printed = command("report", cache, *flags)
    assert (printed.status, printed.out, printed.err.count("\n")) == (2, "", 1)


def test_problems_go_to_stderr_and_the_rest_is_printed(command, cache):
    bad = write_build(cache, "bad")
    bad.write_text("")
    age(bad)
    printed = command("report", cache)
    assert (printed.status, printed.err, "lab/beta" in printed.out) == (0, f"benchtui: {bad}: empty\n", True)


def test_it_saves_only_with_o(command, cache, tmp_path, monkeypatch):
    out = tmp_path / "out"
    out.mkdir()
    monkeypatch.chdir(out)
    command("report", cache)
    command("report", cache, "-o", out, "--no-save")
    assert not any(out.iterdir())
    for flags in ([], [], ["--perf"]):
        command("report", cache, "-o", out, *flags)
    saved = sorted(re.sub(r"\d", "0", path.name) for path in out.iterdir())
    assert saved == [
        "0000-00-00-000000_perf.csv",
        "0000-00-00-000000_perf.txt",
        "0000-00-00.csv",
        "0000-00-00.txt",
    ]


def test_text_from_files_stays_text(command, tmp_path):
    for minute, model in enumerate(["=cmd()|x", "模型[b]\x1b[31m\nnext", "plain"]):
        write_build(tmp_path, f"b{minute}", minute, checkpoint=model, tps=-1.5)
    table, markdown, values = (
        command("report", tmp_path, "--perf", "--format", f).out for f in ("table", "markdown", "csv")
    )
    assert "\x1b" not in table + markdown + values
    assert len({cell_len(line.partition("cpu")[0]) for line in table.splitlines() if "cpu" in line}) == 1
    assert len({len(re.findall(r"(?<!\\)\|", line)) for line in markdown.splitlines() if "|" in line}) == 1
    first = next(csv.DictReader(io.StringIO(values)))
    assert (first["model"], first["tps"]) == ("'=cmd()|x", "-1.5")


def test_with_no_terminal_the_app_prints_the_report(command, cache, monkeypatch):
    monkeypatch.setenv("LEMONADE_CACHE_DIR", str(cache))
    assert command().out == command("report", cache).out != ""


def test_load_gives_dataframes(cache, tmp_path):
    loaded = benchtui.load(cache)
    assert loaded.results.tps.tolist() == [10, 30, 20]
    assert loaded.runs.set_index("id").loc[loaded.results.run, "name"].tolist() == ["a1", "a2", "b1"]
    assert loaded.checks.verdict.value_counts().to_dict() == {"passed": 7, "unchecked": 1}
    assert (loaded.results.memory.isna().all(), str(loaded.runs.started.dt.tz), len(loaded.problems)) == (
        True,
        "UTC",
        0,
    )
    (tmp_path / "empty").mkdir()
    assert benchtui.load(tmp_path / "empty").results.empty
    with pytest.raises(FileNotFoundError):
        benchtui.load(tmp_path / "missing")


@pytest.mark.parametrize(
    ("words", "unwanted"),
    [
        (["--help"], {"numpy", "pandas", "textual"}),
        (["report", "."], {"pandas", "textual", "scipy", "google.protobuf"}),
        (["report", "."], {"tomllib", "regex", "psutil"}),
        (["report", "."], {f"benchtui.formats.{name}.readers" for name in ("ascend", "msprobe", "rpp")}),
    ],
)
def test_commands_import_only_what_they_need(cache, words, unwanted):
    script = (
        f"import atexit, sys, tui.cli; atexit.register(lambda: print(*sys.modules)); tui.cli.main({words})"
    )
    modules = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, cwd=cache
    ).stdout.split()
    assert "tui.cli" in modules
    assert not unwanted & {*modules}
