import json
import random

import numpy as np
import pytest
from scipy import stats

from benchmarks import simulation
from benchtui.analysis.compare.baselines import Baseline
from benchtui.analysis.statistics.significance import holm
from benchtui.demo import lemonade, pymlbenchmark
from benchtui.render.change_column import ChangeColumn
from tests.support import (
    CORPUS,
    LONG_AGO,
    UNFINISHED,
    needs_corpus,
    opened,
    read,
    results,
    wait_for,
    watching,
    write_build,
)

STEADY = {"iterations": 10, "std_dev_tokens_per_second": 0.2}


def change(printed, metric="tps"):
    return next(found for found in printed.json["changes"] if found["metric"] == metric)


@pytest.fixture
def compare(command, tmp_path):
    def run(base, new, *flags):
        for side, builds in (("base", base), ("new", new)):
            for minute, build in enumerate(builds):
                write_build(
                    tmp_path / side,
                    f"{side}{minute}",
                    minute,
                    **(build if isinstance(build, dict) else {"tps": build}),
                )
        return command("compare", tmp_path / "base", tmp_path / "new", "--format", "json", *flags)

    return run


@pytest.mark.parametrize(
    ("base", "new", "flags", "verdict", "said"),
    [
        ([20.0], [20.0], [], "same", "equal"),
        ([20.0], [18.0], [], "unsure", "one measurement"),
        ([20.0], [10.0], ["--threshold", "25"], "worse", "beyond the threshold"),
        ([20.0], [19.0], ["--threshold", "25"], "noise", "within the threshold"),
        ([{"tps": 20.0, **STEADY}], [{"tps": 25.0, **STEADY}], [], "better", "Welch"),
        ([{"tps": 20.0, **STEADY}], [{"tps": 19.5, **STEADY}], [], "noise", "minimum effect"),
        (
            [{"tps": 20.0, **STEADY}],
            [{"tps": 15.0, **STEADY}],
            ["--threshold", "50"],
            "noise",
            "minimum effect",
        ),
        (
            [{"tps": 20.0, "std_dev_tokens_per_second": 4.0}],
            [{"tps": 17.0, "std_dev_tokens_per_second": 4.0}],
            [],
            "noise",
            "vary",
        ),
        (
            [20.0, 20.1, 19.9, 20.2, 19.8, 20.3],
            [15.0, 15.1, 14.9, 15.2, 14.8, 15.3],
            [],
            "worse",
            "Mann-Whitney",
        ),
        ([20.0, 20.1, 19.9], [15.0, 15.1, 14.9], [], "worse", "Welch"),
        ([20.0, 20.1, 19.9, 20.2, 19.8], [15.0], [], "worse", "last 5 runs"),
        ([20.0, 14.0, 25.0, 17.0, 22.0], [15.0], [], "noise", "last 5 runs"),
        ([9.0, 9.1, 20.0, 20.1, 19.9, 20.0], [12.0], [], "worse", "runs gives"),
        ([20.0], [1e6], ["--threshold", "5"], "unsure", "cannot be right"),
    ],
)
def test_the_best_evidence_decides(compare, base, new, flags, verdict, said):
    printed = compare(base, new, *flags)
    assert (change(printed)["verdict"], said in change(printed)["reason"]) == (verdict, True)
    status = 1 if verdict == "worse" else 2 if said == "cannot be right" else 0
    assert (printed.status, "unsure" in printed.err) == (status, verdict == "unsure")


def test_welch_agrees_with_scipy(compare):
    found = change(
        compare([{"tps": 20.0, **STEADY}], [{"tps": 19.0, "iterations": 4, "std_dev_tokens_per_second": 0.9}])
    )
    assert found["p"] == pytest.approx(
        stats.ttest_ind_from_stats(20, 0.2, 10, 19, 0.9, 4, equal_var=False).pvalue
    )
    assert (found["base"], found["new"], found["ratio"]) == (20, 19, 0.95)


def test_holm_steps_down_within_each_family():
    p = np.array([0.03, 0.001, 0.02, np.nan, 0.02, 0.021, 0.022, 0.04])
    assert holm(p, np.array([0, 0, 0, 0, 1, 1, 1, 2]), 0.05).tolist() == [
        True,
        True,
        True,
        False,
        False,
        False,
        False,
        True,
    ]


@pytest.mark.parametrize("evidence", simulation.EVIDENCE)
def test_it_is_quiet_on_noise_and_catches_a_slowdown(evidence):
    alarms, catches = simulation.rates(10, evidence, trials=30)
    assert alarms <= 0.05
    assert catches >= 0.9


def test_added_removed_and_environment(compare):
    other = {"Processor": "Other", "Python Packages": ["lemonade-sdk==7.0.0"]}
    printed = compare(
        [20.0, {"prompt_tokens": 8}],
        [{"output_tokens": 9, "system_info": other}, {"tps": 40.0, "system_info": other}],
        "--filter",
        "metric:Tokens",
    )
    assert [found["verdict"] for found in printed.json["changes"]] == ["better", "removed", "added"]
    assert printed.json["environment"] == [{"name": "Processor", "base": "Synthetic", "new": "Other"}]
    assert printed.json["geometric_means"][0] == {
        "table": "lemonade",
        "metric": "tps",
        "ratio": pytest.approx(2),
        "rows": 1,
    }


def test_a_build_that_now_fails_is_bad(compare):
    printed = compare([20.0], [{**UNFINISHED, "build_status": "error", "status__oga_bench": "error"}])
    assert (printed.status, len(printed.json["newly_failing"])) == (1, 1)


def test_nothing_in_common_is_no_answer(compare):
    assert compare([20.0], [{"checkpoint": "other"}]).status == 2


def test_ranges_decide_when_there_is_nothing_else(command, tmp_path):
    def bench(name, tps):
        scenario = (
            {"name": "chat", "tps": {"mean": tps, "min": tps - 2, "max": tps + 2}}
            if tps
            else {"name": "chat", "all_runs_failed": True}
        )
        entry = {
            "model": "M",
            "config": {"measurement_runs": 5},
            "results": [{"recipe": "r", "scenarios": [scenario]}],
        }
        (tmp_path / name).write_text(json.dumps(entry))
        return change(command("compare", tmp_path / "base", tmp_path / name, "--format", "json"))

    assert [bench(*case)["verdict"] for case in (("base", 100), ("a", 99), ("b", 80), ("c", 130))] == [
        "same",
        "noise",
        "worse",
        "better",
    ]
    assert bench("d", None).items() >= {"verdict": "worse", "new": None, "now_fails": True}.items()


def changes_in_report(command, *words):
    rows = command("report", *words, "--format", "json").json["results"]
    return [(row["baseline"] or {}).get("metrics", {}).get("tps", {}).get("ratio") for row in rows]


def test_baselines_in_a_report(command, tmp_path):
    for minute, (dtype, rate) in enumerate([("int4", 10.0), ("int4", 20.0), ("int4", 30.0), ("int8", 5.0)]):
        write_build(tmp_path / "a", f"b{minute}", minute, dtype=dtype, tps=rate)
    write_build(tmp_path / "b", "elsewhere", 9, tps=60.0)
    roots = f"a={tmp_path / 'a'}", f"b={tmp_path / 'b'}"
    assert changes_in_report(command, *roots, "--baseline", "previous") == [None, 2, 1.5, None, None]
    assert changes_in_report(command, *roots, "--baseline", "b0") == [None, 2, 3, None, 6]
    assert changes_in_report(command, *roots, "--baseline", "dtype:int8") == [2, 4, 6, None, None]
    assert changes_in_report(command, *roots, "--baseline", "source:a") == [None, None, None, None, 2]
    assert command("report", *roots, "--baseline", "nothing").status == 2


def test_a_row_that_always_jumps_about_raises_no_alarm(command, tmp_path):
    for minute, rate in enumerate([20.0, 24.0, 19.0, 23.0, 20.0, 24.0, 20.0]):
        write_build(tmp_path, f"b{minute}", minute, tps=rate, **STEADY)
    rows = command("report", tmp_path, "--baseline", "previous", "--format", "json").json["results"]
    assert [row["baseline"]["metrics"]["tps"]["verdict"] for row in (rows[2], rows[-1])] == ["worse", "noise"]


@needs_corpus
def test_tflite_micro_logs(command):
    def compare(base, new, *flags):
        return command(
            "compare",
            next(CORPUS.glob(f"tflm/*/*{base}*")),
            next(CORPUS.glob(f"tflm/*/*{new}*")),
            "--format",
            "json",
            *flags,
        )

    faster, slower = (
        compare("_O0", "O2_run1", "--threshold", "25"),
        compare("O2_run1", "_O0", "--threshold", "25"),
    )
    assert [(p.status, change(p, "ticks")["verdict"]) for p in (faster, slower)] == [
        (0, "better"),
        (1, "worse"),
    ]
    for pair in ("12", "13", "23"):
        assert not {c["verdict"] for c in compare(*(f"O2_run{n}" for n in pair)).json["changes"]} & {
            "better",
            "worse",
        }
    for base, new, expected in (
        ("keyword_1", "keyword_2", ["SVDF"]),
        ("keyword_2", "keyword_3", ["QUANTIZE", "SOFTMAX"]),
    ):
        changes = compare(base, new, "--threshold", "10").json["changes"]
        assert [
            c["labels"]["operator"]
            for c in changes
            if (c["metric"], c["verdict"]) == ("operator_ticks", "better")
        ] == expected


def test_another_output_for_the_same_input_is_a_warning(command, tmp_path):
    for name, crc in (("a.log", "AA"), ("b.log", "BB")):
        text = "Configured arena size = 100\n\nInput CRC32: 0x1\nCONV_2D took 50 ticks (0 ms).\n"
        text += f"\nOutput CRC32: 0x{crc}\n"
        (tmp_path / name).write_text(text)
    assert (
        "another Output CRC"
        in command("compare", tmp_path / "a.log", tmp_path / "b.log", "--format", "markdown").out
    )


@pytest.fixture
def history(tmp_path):
    lemonade.write_history(tmp_path, random.Random(0), LONG_AGO)
    return tmp_path


async def test_the_one_regression_stands_out_and_says_why(history):
    async with opened(history) as user:
        await user.sees("Change", "vs previous run")
        await user.press(*"/change:worse", "enter")
        assert (len(user.column("model")), {*user.column("model")}) == (3, {"synthetic/Phi-3.5-mini"})
        await user.sees("% ✗")
        await user.press("enter")
        await user.sees("worse. The spread of the last 7 runs")
        await user.press("escape", "escape", "Z")
        await user.until(lambda: any("Phi" in line and "▅▄" in line for line in user.lines))


async def test_pinning_a_baseline_and_pivoting(history):
    async with opened(history, size=(120, 30)) as user:
        await user.press(*"/Qwen", "enter", "G", "b")
        await user.sees("rows with dtype:fp32")
        await user.press("j", "enter")
        await user.sees("vs synthetic_Qwen")
        write_build(history, "x", checkpoint="Qwen", device="cpu", tps=10.0)
        write_build(history, "y", checkpoint="Qwen", device="npu", tps=25.0)
        await user.sees("npu")
        await user.press("v", "j", "enter")
        await user.sees("Tokens/s by Device", "÷ cpu", "2.50")
        await user.press("b", "b")
        await user.sees("÷ npu", "0.400")


async def test_plots_follow_the_filter_and_update(history):
    async with opened(history) as user:
        await user.press(*"/Phi", "enter", "p")
        await user.sees("Tokens/s over time", "/ Phi", "1 of 3 series")
        await user.press("a")
        await user.sees("prompt 1024")
        await user.press("x", "L", "X")
        await user.sees("Tokens/s (log) against Prompt (log)", "512")
        await user.press("x")
        write_build(history, "x", checkpoint="Phi-new", tps=77.0)
        await user.sees("latest figures", "77.0 ━")


async def test_two_roots_compare_with_one_key(tmp_path):
    write_build(tmp_path / "old", "a", 5, tps=20.0)
    write_build(tmp_path / "new", "b", 0, tps=12.0)
    async with opened(tmp_path / "old", tmp_path / "new") as user:
        await user.press("d")
        await user.sees("b against a", "? unsure", "-40%", "Geometric mean")
        await user.press("t", *"10", "enter")
        await user.sees("✗ worse")
        await user.press("y")
        assert "| worse | lab/alpha | Tokens/s | 20.0 | 12.0 | -40% |" in user.app.clipboard
        await user.press("x")
        await user.sees("✓ better")


async def test_a_failed_validation_opens_its_tensors(tmp_path):
    for _ in pymlbenchmark.play(tmp_path, random.Random(0)):
        pass
    async with opened(tmp_path) as user:
        await user.press("3")
        await user.sees("✗ 1 failed")
        await user.press("enter")
        await user.sees("too far apart", "golden", "difference")


def test_runs_that_both_sides_hold_do_not_dilute_a_regression(command, tmp_path):
    for minute in range(8):
        for side in ("old", "new"):
            write_build(tmp_path / side, f"b{minute}", minute, tps=50 + minute % 2 / 2, **STEADY)
    assert (
        change(command("compare", tmp_path / "old", tmp_path / "new", "--format", "json"))["verdict"]
        == "same"
    )
    write_build(tmp_path / "new", "latest", 9, tps=40.0, **STEADY)
    found = change(command("compare", tmp_path / "old", tmp_path / "new", "--format", "json"))
    assert (found["verdict"], found["new"]) == ("worse", 40)


def test_an_impossible_rate_is_not_covered_by_another_metric(command, tmp_path):
    for minute, rate in enumerate((50.0, 1e6)):
        write_build(tmp_path, f"b{minute}", minute, tps=rate)
    assert "unsure" in command("report", tmp_path, "--perf", "--baseline", "previous").out


@needs_corpus
@pytest.mark.parametrize(("path", "rows"), [("tflm/synthetic", None), ("rpp/console/misc_perf_2025.log", 30)])
def test_nothing_differs_from_itself(command, path, rows):
    printed = command("compare", CORPUS / path, CORPUS / path, "--partial", "--format", "json")
    assert (printed.status, {found["verdict"] for found in printed.json["changes"]}) == (0, {"same"})
    assert rows in (None, len(printed.json["changes"]))


def test_judging_only_what_changed_equals_judging_all(tmp_path):
    rng = random.Random(9)
    with watching(tmp_path, poll=0.02) as catalog:
        earlier = None
        for step in range(40):
            minute = rng.randrange(14)
            write_build(
                tmp_path,
                f"b{minute}",
                minute,
                tps=rng.choice([20.0, 20.1, 30.0]),
                output_tokens=8 + minute % 2,
                num=step,
            )
            fresh = ChangeColumn(read(tmp_path).results["lemonade"], Baseline())
            wait_for(lambda: results(catalog.state.snapshot) == results(read(tmp_path)))
            frame = catalog.state.snapshot.results["lemonade"]
            earlier = ChangeColumn(frame, Baseline(), earlier=earlier)
            ours, theirs = (
                {*zip(*(c.frame.values(n, c.frame.rows) for n in ("name", "change")), strict=True)}
                for c in (earlier, fresh)
            )
            assert ours == theirs


@needs_corpus
async def test_a_narrow_pivot_with_many_labels_still_shows_its_figures():
    async with opened(CORPUS / "rpp" / "host_6.3", CORPUS / "rpp" / "synthetic" / "hip_6.3") as user:
        await user.press("v")
        await user.press(*"j" * user.app.screen._keys.index("backend"), "enter")
        await user.sees("Time ms by Backend", "HIP", "HOST", "÷ HIP")


async def test_an_empty_table_is_not_said_to_be_searched_for_regressions(tmp_path):
    async with opened(tmp_path) as user:
        await user.press("1", "f")
        await user.sees("only failures and warnings")
        await user.loses("looking for regressions")


async def test_the_search_for_regressions_ends_when_judging_fails(tmp_path, monkeypatch):
    def fail(*_):
        raise MemoryError("out of memory")

    monkeypatch.setattr(ChangeColumn, "__init__", fail)
    write_build(tmp_path, "alpha")
    async with opened(tmp_path) as user:
        await user.press("1", "f")
        await user.sees("only failures and warnings", "No verdicts: out of memory")
        await user.loses("looking for regressions")
