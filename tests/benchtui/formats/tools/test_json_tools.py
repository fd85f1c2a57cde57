import json
import random

import pytest
from pytest import approx

from tests.benchtui.formats.tools.reading import Reading, read, write


def command(name, times, codes=None, **more):
    mean = sum(times) / len(times)
    figures = {"mean": mean, "stddev": None, "median": mean, "min": min(times), "max": max(times)}
    return {"command": name, **figures, "times": times, "exit_codes": codes or [0] * len(times), **more}


def hyperfine(*commands):
    return json.dumps({"results": commands})


def entry(name, time, unit="ns", **more):
    return {"name": name, "run_name": name, "real_time": time, "cpu_time": time, "time_unit": unit, **more}


def google(*entries):
    context = {"date": "2026-01-02T03:04:05+00:00", "host_name": "a", "executable": "./x", "num_cpus": 2}
    return json.dumps({"context": context, "benchmarks": entries}, indent=1)


def session(**stats):
    test = {"name": "t[4]", "fullname": "a.py::t[4]", "params": {"n": 4, "name": "x"}, "stats": stats}
    return json.dumps(
        {"machine_info": {"node": "a"}, "benchmarks": [test], "datetime": "2026-01-01T00:00:00"}
    )


def llama(**changes):
    record = {"build_commit": "abc", "backends": "CPU", "model_filename": "/m/a.gguf", "n_threads": 4}
    record |= {"use_mmap": True, "flash_attn": False, "n_prompt": 8, "n_gen": 0}
    return record | {"avg_ns": 2000, "stddev_ns": 10, "avg_ts": 50.5, "stddev_ts": 1.5} | changes


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def test_hyperfine_parameters_are_numbers_and_files_of_one_shape_share_a_table(tmp_path):
    for name, level in (("a", "10"), ("b", "9")):
        write(tmp_path / name, hyperfine(command("x", [1, 3], parameters={"level": level, "name": "q"})))
    found = Reading(tmp_path)
    assert len(found.frames) == 1
    assert sorted(found.column("level")) == [9, 10]
    assert found.column("name_") == ["q", "q"]
    assert found.column("time.samples") == [(1, 3)] * 2


def test_hyperfine_flags_failures_and_times_of_zero(tmp_path):
    found = read(tmp_path / "h", hyperfine(command("a", [1, 1], [0, None]), command("b", [0.0])))
    assert found.column("time.suspect") == ["1 of 2 runs ended with a signal", "no time was measured"]
    assert found.verdicts == ["failed", "passed"]


def test_google_repetitions_are_samples_and_are_not_pooled_with_aggregates(tmp_path):
    aggregate = entry("BM/n:8", 99, aggregate_name="mean", iterations=2)
    found = read(
        tmp_path / "g", google(entry("BM/n:8", 1, "ms", run=7), entry("BM/n:8", 3000, "us"), aggregate)
    )
    (row,) = found.rows
    assert row["real_time.samples"] == approx((1e-3, 3e-3))
    assert (row["arg_n"], row["run_"], found.run.context["host"]) == (8, 7, "a")


def test_google_aggregates_alone_also_in_old_files(tmp_path):
    figures = (("mean", 5), ("stddev", 1), ("cv", 0.2))
    old = [{"name": f"BM_{name}", "real_time": value, "iterations": 3} for name, value in figures]
    (row,) = read(tmp_path / "g", google(*old)).rows
    assert (row["benchmark"], row["real_time.n"]) == ("BM", 3)
    assert (row["real_time"], row["real_time.sd"]) == approx((5e-9, 1e-9))


def test_google_failures_have_no_time(tmp_path):
    entries = entry("A", 0, error_occurred=True, error_message="no device"), entry("B", 0, skipped=True)
    found = read(tmp_path / "g", google(*entries, entry("C", 1, "fortnight")))
    assert found.column("real_time") == [None] * 3
    assert found.verdicts == ["failed", "skipped", "unchecked"]
    assert found.rows[0]["note"] == "failed: no device"


def test_a_killed_google_run_keeps_its_whole_records(tmp_path):
    text = google(entry("A", 1), entry("B", 2))
    found = read(tmp_path / "g", text[: text.rindex("cpu_time")])
    assert (found.column("benchmark"), found.run.status, found.run.may_continue) == (
        ["A"],
        "incomplete",
        True,
    )


def test_pytest_benchmark_has_no_verdicts(tmp_path):
    found = read(tmp_path / "p", session(mean=2.0, stddev=0, rounds=1, data=[2.0], ops=0.5))
    (row,) = found.rows
    assert (row["time"], row["time.n"], row["n"], row["name_"]) == (2, 1, 4, "x")
    assert ("time.sd" in row, found.checks, found.run.started) == (False, [], 1767225600)


def test_llama_bench_gives_the_same_rows_in_each_format(tmp_path):
    records = [llama(), llama(n_prompt=16, n_gen=4, n_depth=32, use_mmap=False)]
    keys = [*records[1]]
    cells = [[record.get(key, 0) for key in keys] for record in records]
    table = [keys, *([f'"{int(c) if isinstance(c, bool) else c}"' for c in row] for row in cells)]
    texts = json.dumps(records), json.dumps(records, indent=2), "\n".join(map(",".join, table))
    expected = read(tmp_path / "l", lines(*records))
    assert expected.column("test") == ["pp8", "pp16+tg4 @ d32"]
    assert expected.column("use_mmap") == [None, "0"]
    for text in texts:
        assert read(tmp_path / "l", text).facts == expected.facts


def test_llama_bench_rows_keep_their_identity_in_another_build_and_folder(tmp_path):
    newer = llama(model_filename="D:\\models\\a.gguf", n_depth=0, new_knob=0, poll=50, build_commit="def")
    for name, record in (("a", llama()), ("b", newer), ("c", llama(new_knob=3))):
        write(tmp_path / name, lines(record))
    found = Reading(tmp_path)
    names = [name for name, column in found.frames[0].columns.items() if column.role == "identity"]
    identities = {row["name"]: [*map(row.get, names)] for row in found.rows}
    assert identities["a"] == identities["b"] != identities["c"]


def test_llama_bench_keeps_models_of_one_name_apart(tmp_path):
    found = read(tmp_path / "l", lines(llama(model_filename="x/a.gguf"), llama(model_filename="y/a.gguf")))
    assert found.column("model") == ["x/a.gguf", "y/a.gguf"]


def test_llama_bench_old_backend_flags_and_one_repetition(tmp_path):
    (row,) = read(tmp_path / "l", lines(llama(backends=None, cuda=True, metal=False, stddev_ts=0))).rows
    assert (row["backends"], row["tps.n"], row.get("tps.sd"), row.get("cuda")) == ("CUDA", 1, None, None)


def test_llama_bench_appended_runs(tmp_path):
    assert len(read(tmp_path / "l", lines(llama(), llama(n_gen=1), llama())).runs) == 2
    whole = json.dumps([llama()], indent=2)
    found = read(
        tmp_path / "l", f"ggml: hello\n{whole[:-2]}main: error: failed to load\n{whole}\n{whole[:40]}"
    )
    assert [run.status for run in found.runs] == ["failed", "finished", "incomplete"]
    assert [run.may_continue for run in found.runs] == [False, False, True]


def test_llama_bench_names_a_bad_line(tmp_path):
    found = read(tmp_path / "l", lines(llama()) + '{"oops\n' + lines(llama(n_gen=2)))
    assert (len(found.rows), found.problem) == (2, "1 row left out, the first at line 2: not valid JSON")


def _damaged(value, rng):
    if rng.random() < 0.08:
        return rng.choice([None, "x", [], {}, [[1]], -1, 0, 1e308, True, float("nan"), 10**400])
    if isinstance(value, dict):
        return {key: _damaged(inner, rng) for key, inner in value.items()}
    return [_damaged(inner, rng) for inner in value] if isinstance(value, list) else value


@pytest.mark.parametrize(
    "text",
    [
        hyperfine(command("a", [1, 2], parameters={"n": "1"}, user=1, memory_usage_byte=[1, 2])),
        google(entry("A/1", 1), entry("A/1", 2, flops=3), entry("B", 2, aggregate_name="mean", iterations=2)),
        session(mean=1, stddev=1, rounds=2, data=[1, 2]),
        json.dumps([llama(samples_ts=[1, 2]), llama(n_gen=1)]),
    ],
    ids=["hyperfine", "google", "pytest", "llama"],
)
def test_values_of_any_type_give_rows_or_a_named_cause(tmp_path, text):
    rng = random.Random(0)
    for number in range(150):
        write(tmp_path / f"{number}.json", json.dumps(_damaged(json.loads(text), rng)))
    for run in Reading(tmp_path).runs:
        run.detail()
