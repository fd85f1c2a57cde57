import random
from datetime import UTC, datetime

import pytest
import yaml

from benchtui.files import Location
from benchtui.formats.lemonade.yaml_files import load_stats
from benchtui.model import Fields, Log
from benchtui.watch.local import LOCAL
from tests.support import UNFINISHED, age, read, results, stats_text, statuses, write_build


def values(rows, metric):
    return [row["metrics"].get(metric, {}).get("value") for row in rows]


def test_lists_pair_by_position(tmp_path):
    write_build(
        tmp_path,
        "b",
        prompt_tokens=[8, 16],
        seconds_to_first_token=[0.1, 0.2],
        std_dev_seconds_to_first_token=[0.01, 0.02],
        tps=[30.0, 20.0],
        max_memory_used_gbyte=[None, 2.0],
    )
    rows = results(read(tmp_path))
    assert [row["labels"]["prompt_tokens"] for row in rows] == [8, 16]
    assert [row["metrics"]["ttft"]["sd"] for row in rows] == [0.01, 0.02]
    assert values(rows, "memory") == [None, 2 * 1024**3]
    assert values(rows, "duration") == [5, 5]


def test_one_rate_for_several_prompts_is_said(tmp_path):
    write_build(tmp_path, "b", prompt_tokens=[8, 16], seconds_to_first_token=[0.1, 0.2], tps=30.0)
    rows = results(read(tmp_path))
    assert values(rows, "tps") == [30, 30]
    assert "for 2 prompts" in rows[0]["note"]


@pytest.mark.parametrize(("prefill", "length"), [(256.0, 64), (255.5, None), (..., None)])
def test_a_later_prompt_does_not_label_the_benchmark(tmp_path, prefill, length):
    tools = ["oga-load", "oga-bench", "llm-prompt"]
    write_build(
        tmp_path,
        "b",
        selected_sequence_of_tools=tools,
        status__llm_prompt="successful",
        prompt_tokens=2,
        prefill_tokens_per_second=prefill,
    )
    assert results(read(tmp_path))[0]["labels"]["prompt_tokens"] == length


def test_scores_are_a_row_of_their_own_with_units(tmp_path):
    scores = {"average_mmlu_accuracy": 0.0, "average_mmlu_accuracy_units": "%", "perplexity_score": 9.5}
    write_build(tmp_path, "b", **scores, lm_eval_x_f1=0.5, lm_eval_x_f1_units="raw")
    timing, scored = results(read(tmp_path))
    assert timing["metrics"].keys() == {"ttft", "tps", "duration"}
    assert {name: (m["value"], m["unit"]) for name, m in scored["metrics"].items()} == {
        "average_mmlu_accuracy": (0, "%"),
        "lm_eval_x_f1": (0.5, "raw"),
        "perplexity_score": (9.5, None),
    }


@pytest.mark.parametrize(
    ("other", "merges"),
    [
        ({"dtype": "float32"}, True),
        ({"iterations": 9, "output_tokens": 8}, True),
        (
            {"system_info": {"Processor": "Synthetic", "Python Packages": ["new==2", "lemonade-sdk==7.0.0"]}},
            True,
        ),
        ({"dtype": "bfloat16"}, False),
        ({"device": None}, False),
        ({"backend": "flm"}, False),
        ({"system_info": {"Processor": "Synthetic", "Python Packages": ["lemonade-sdk==7.0.1"]}}, False),
        ({"system_info": {"Processor": "Other", "Python Packages": ["lemonade-sdk==7.0.0"]}}, False),
    ],
)
def test_what_splits_a_group(tmp_path, other, merges):
    write_build(tmp_path, "a", dtype="fp32")
    write_build(tmp_path, "b", 1, **{"dtype": "fp32", **other})
    assert len({row["group"] for row in results(read(tmp_path))}) == (1 if merges else 2)


def test_an_upgrade_splits_a_group_without_a_package_list(tmp_path):
    for name, version in (("a", "8.1.0"), ("b", "8.1.12"), ("c", "8.1.0")):
        path = write_build(tmp_path, name, system_info={"Processor": "Synthetic"})
        (path.parent / "state.yaml").write_text(f"lemonade_version: {version}\n")
    assert [row["group"] for row in results(read(tmp_path))] == ["g1", "g1", "g2"]


@pytest.mark.parametrize("rate", [-2.0, 1_000_000, float("inf"), float("nan")])
def test_impossible_figures_are_flagged(tmp_path, rate):
    write_build(tmp_path, "b", tps=rate)
    assert results(read(tmp_path))[0]["metrics"]["tps"]["suspect"]


def test_statuses_follow_the_evidence(tmp_path):
    write_build(tmp_path, "silent", **UNFINISHED)
    for name, seconds in (("interrupted", 3.0), ("no-duration", "-")):
        log = write_build(tmp_path, name, **{**UNFINISHED, "duration__oga_bench": seconds}).with_name(
            "log_oga-bench.txt"
        )
        log.write_text("Traceback\nKeyboardInterrupt\n")
        age(log)
    write_build(tmp_path, "copied-just-now", old=False, **UNFINISHED)
    write_build(tmp_path, "started-just-now", old=False, timestamp=datetime.now(UTC), **UNFINISHED)
    write_build(tmp_path, "broke", build_status="error", error_log="x\n\x1b[31mValueError: no\x1b[0m\nbye")
    api = dict.fromkeys(["build_status", "timestamp", "selected_sequence_of_tools"], ...)
    write_build(tmp_path, "api", **api, status__oga_load=..., status__oga_bench=...)
    snapshot = read(tmp_path)
    assert statuses(snapshot) == {
        "silent": "incomplete",
        "interrupted": "killed",
        "no-duration": "incomplete",
        "copied-just-now": "incomplete",
        "started-just-now": "running",
        "broke": "failed",
        "api": "finished",
    }
    assert [run.note for run in snapshot.runs_by_id.values() if run.name == "broke"] == ["ValueError: no"]


def test_success_without_results_is_said(tmp_path):
    write_build(tmp_path, "b", seconds_to_first_token=..., tps=...)
    (run,) = read(tmp_path).runs_by_id.values()
    assert run.note == "oga-bench reported success, but gave no results"


BOMB = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12)
)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("a: [1", "not valid YAML"),
        ("- 1\n", "not a YAML mapping"),
        ("a: !!python/object/apply:os.getcwd []\n", "!!python/object/apply:os.getcwd"),
        ("system_info:\n  a: !!python/tuple [1]\ntimestamp: 1\n", "!!python/tuple"),
        (BOMB + "checkpoint: *a11\n", "aliases"),
        ("checkpoint: &x [*x]\n", "nested"),
        ("a: " + "[" * 100_000, "nested"),
        ("a:\n" + "- " * 100_000 + "x", "nested"),
        ("#" * (9 << 20), "limit of 8 MiB"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_file_costs_itself_alone(tmp_path, text, cause):
    write_build(tmp_path, "good")
    bad = write_build(tmp_path, "bad")
    bad.write_text(text)
    age(bad)
    snapshot = read(tmp_path)
    assert statuses(snapshot) == {"good": "finished"}
    assert [(problem.path, cause in problem.reason) for problem in snapshot.problems] == [(str(bad), True)]


@pytest.mark.parametrize(
    ("encoding", "end"), [("utf-8-sig", "\n"), ("utf-16", "\r\n"), ("utf-8", " \r\n\r\n")]
)
def test_other_ways_to_save_a_file(tmp_path, encoding, end):
    path = write_build(tmp_path, "b", checkpoint="模型")
    clean = results(read(tmp_path))
    path.write_bytes(path.read_text("utf-8").replace("\n", end).encode(encoding))
    assert results(read(tmp_path)) == clean


@pytest.mark.parametrize("key", ["Mean Latency", "_private", "'7b'", "模型"])
def test_no_key_after_the_system_info_is_lost(tmp_path, key):
    text = f"device: cpu\nsystem_info:\n  Processor: Synthetic\n{key}: 1\ndtype: int4\n"
    (tmp_path / "stats.yaml").write_text(text, encoding="utf-8")
    assert load_stats(Location(LOCAL, str(tmp_path / "stats.yaml"))) == yaml.safe_load(text)


def test_any_key_may_hold_anything(tmp_path):
    rng = random.Random(1)
    odd = [
        None,
        "",
        "-",
        "x",
        True,
        -1,
        10**400,
        float("nan"),
        [],
        [None, "a", 2],
        {},
        {1: [2]},
        [[1]],
        b"\xff",
    ]
    keys = [
        *yaml.safe_load(stats_text()),
        "response_tokens",
        "max_memory_used_gbyte",
        "error_log",
        "perplexity_score",
    ]
    keys += ["std_dev_tokens_per_second", "prefill_tokens_per_second", "ryzen_ai_version_info"]
    for number in range(300):
        path = write_build(
            tmp_path, f"b{number}", **{key: rng.choice([*odd, ...]) for key in rng.sample(keys, 5)}
        )
        assert load_stats(Location(LOCAL, str(path))).keys() == yaml.safe_load(path.read_text()).keys()
    snapshot = read(tmp_path)
    assert len(snapshot.runs) == 300
    assert all(problem.reason.startswith("cut short") for problem in snapshot.problems)
    assert results(snapshot)
    assert all(run.detail() for run in snapshot.runs_by_id.values())


def test_bulk_folders_and_settings_are_not_read(tmp_path):
    write_build(tmp_path, "real")
    for folder in ("oga_models", "bin", "data", "builds/real/exported_model"):
        write_build(tmp_path / folder, "hidden")
    write_build(tmp_path / "lab" / "data", "elsewhere")
    assert statuses(read(tmp_path)).keys() == {"real", "elsewhere"}


def test_detail_has_settings_versions_and_logs_in_order(tmp_path):
    folder = write_build(tmp_path, "b").parent
    for tool in ("oga-bench", "oga-load"):
        (folder / f"log_{tool}.txt").write_text("x\n")
    (run,) = read(tmp_path).runs_by_id.values()
    fields = {section.title: dict(section.pairs) for section in run.detail() if isinstance(section, Fields)}
    assert (fields["Settings"]["iterations"], fields["Versions"]) == ("3", {"lemonade-sdk": "7.0.0"})
    assert [section.title for section in run.detail() if isinstance(section, Log)] == [
        "oga-load",
        "oga-bench",
    ]
