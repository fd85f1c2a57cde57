import os
import pickle
import random
import statistics

import numpy as np
import pytest
from pytest import approx

from benchtui.demo.pymlbenchmark import play
from benchtui.tensors.storage.handles import TensorError
from tests.benchtui.formats.tools.reading import Reading, read, write

MESSAGE = "ERROR: Dim (2, 2)-(2, 2) - discrepencies between 'skl' and 'ort' for '(0, 'predict')'."
FAILED = {"error": MESSAGE.replace(",", " "), "error_c": 1}
DUMP = "BENCH-ERROR-Test-0.pkl"
GOLDEN = np.array([[1.0, 2.0], [3.0, 4.0]])


def row(lib, mean, after=(), **parameters):
    figures = {"repeat": 1, "number": 1, "min": mean, "max": mean, "mean": mean, "median": mean}
    return {"method": "predict", "lib": lib, "N": 2} | parameters | figures | dict(after)


def table(*rows, order=list):
    keys = order(dict.fromkeys(key for cells in rows for key in cells))
    return "".join(
        ",".join(map(str, line)) + "\n" for line in [keys, *([r.get(k, "") for k in keys] for r in rows)]
    )


def failing(**parameters):
    return [row("skl", 0.5, FAILED, **parameters), row("ort", 0.25, FAILED, **parameters)]


def dump(other, *, mean=0.5, protocol=4, named=True, **parameters):
    results = [(0, row("skl", np.float64(mean), **parameters), GOLDEN), (0, row("ort", 1), other)]
    data = {"results": results, **({"baseline": GOLDEN, "discrepencies": other} if named else {})}
    return pickle.dumps({"msg": MESSAGE, "data": data}, protocol)


def values(tensor):
    return tensor.values().read(tuple(slice(0, size) for size in tensor.shape)).tolist()


def evidence(run):
    return [values(check.tensors[1]) for check in run.checks]


def test_times_are_per_call_and_speedups_are_within_a_parameter_set(tmp_path):
    rows = [
        row("skl", 8, {"number": 4}, depth=""),
        row("ort", 1, {"onnx_nodes": 3.0, "median": 0.5}, depth=""),
    ]
    found = read(tmp_path / "a.perf.csv", table(*rows, row("skl", 3, depth=3.0), row("ort", 0, depth=3)))
    assert found.column("time") == [2, 1, 3, 0]
    assert found.column("speedup") == [1, 2, 1, None]
    assert found.column("speedup_median") == [1, 4, 1, None]
    assert found.rows[3]["time.suspect"] == "no time was measured"
    assert found.frames[0].table.merge_keys == ("source", "benchmark", "method", "N", "depth")


def test_the_deviation_is_recovered_wherever_the_file_gives_it_away(tmp_path):
    rng = random.Random(0)
    timings = [[rng.lognormvariate(0, 1) for _ in range(rng.randint(2, 12))] for _ in range(100)]
    rows = []
    for at, times in enumerate(timings):
        mean, band = statistics.fmean(times), 1.96 * statistics.pstdev(times)
        after = {
            "repeat": len(times),
            "min": min(times),
            "max": max(times),
            "median": statistics.median(times),
        }
        after |= {"lower": max(mean - band, min(times)), "upper": min(mean + band, max(times))}
        rows.append(row("skl", mean, after, N=at))
    deviations = read(tmp_path / "a.csv", table(*rows)).column("time.sd")
    assert deviations.count(None) < 40
    for sd, times in zip(deviations, timings, strict=True):
        assert sd is None or sd == approx(statistics.stdev(times))


def test_the_order_of_columns_and_a_spreadsheet_change_nothing(tmp_path):
    rows = [*failing(alpha=0.5, name="x"), row("skl", 0.5, {"error_c": 0}, alpha=1.5, name="x")]
    expected = read(tmp_path / "a.csv", table(*rows))
    assert expected.column("name_") == ["x"] * 3
    saved = table(*rows).replace(",", ";").replace(".5", ",5").replace(".25", ",25")
    for text in (
        table(*rows, order=sorted),
        ("Title\r\n;;\r\n" + saved.replace("\n", "\r\n")).encode("utf-16"),
    ):
        assert read(tmp_path / "a.csv", text).facts == expected.facts


def test_added_columns_split_a_group_only_if_they_tell_rows_apart(tmp_path):
    rows = [
        row(lib, 1, {"max_diff": 0.5, "threads": threads}, **({"size": 5} if lib == "own" else {}))
        for threads in (1, 2)
        for lib in ("own", "skl")
    ]
    assert read(tmp_path / "a.csv", table(*rows)).frames[0].table.merge_keys[2:] == ("method", "N", "threads")


@pytest.mark.parametrize(
    ("after", "size", "verdict"),
    [
        ({}, 1, "unchecked"),
        ({"error_c": 0}, 10_000, "passed"),
        ({"error_c": 0}, 10_001, "unchecked"),
        ({"error_c": "", "max_diff": 0.1}, 1, "passed"),
        ({"error_c": 1.0}, 1, "failed"),
        ({"error_in": 0}, 1, "passed"),
        ({"error_int": 1}, 1, "failed"),
    ],
)
def test_one_verdict_for_a_parameter_set(tmp_path, after, size, verdict):
    rows = [row(lib, 1, after, N=size, method=method) for lib in ("skl", "ort") for method in "ab"]
    assert read(tmp_path / "a.csv", table(*rows)).verdicts == [verdict]


def test_only_the_named_runtime_is_blamed(tmp_path):
    found = read(tmp_path / "a.csv", table(*failing()))
    said = "ort predict differs from skl on dataset 0 (2×2 against 2×2)"
    assert (found.column("note"), found.checks[0]["message"], found.checks[0]["line"]) == (
        [None, said],
        said,
        3,
    )


def test_the_machine_file_serves_a_result_file_that_is_named_alone(tmp_path):
    write(
        tmp_path / "a.time.csv",
        'name,value,version\ndate,,2019-03-05 21:04:28\npython,"3.7\n[GCC]",\nnumpy,,1.16\n',
    )
    run = read(tmp_path / "a.perf.csv", table(row("skl", 1))).run
    assert run.context == {"python": "3.7 [GCC]", "numpy": "1.16"}
    assert run.started == approx(1551819868, abs=86400)
    assert Reading(tmp_path).run.context == run.context


@pytest.mark.parametrize("protocol", [3, 4, 5])
@pytest.mark.parametrize(
    "other",
    [
        GOLDEN + 1,
        np.asfortranarray(GOLDEN + 1),
        (GOLDEN + 1).astype(">f2"),
        [{0: 2.0, 1: 3.0}, {0: 4.0, 1: 5.0}],
    ],
)
def test_a_dump_alone_is_a_failed_run_with_its_arrays(tmp_path, other, protocol):
    found = read(tmp_path / DUMP, dump(other, protocol=protocol, named=protocol > 3))
    assert (found.run.status, found.verdicts, len(found.snapshot.tensors)) == ("failed", ["failed"], 2)
    assert [*map(values, found.run.checks[0].tensors)] == [GOLDEN.tolist(), (GOLDEN + 1).tolist()]


def test_dumps_join_their_own_failures_and_an_older_one_stays_apart(tmp_path):
    write(tmp_path / "a.csv", table(*failing(depth=1), *failing(depth=2)))
    write(tmp_path / "dumps" / "BENCH-ERROR-T-0.pkl", dump(GOLDEN * 0, mean=9, depth=1))
    write(tmp_path / "dumps" / "BENCH-ERROR-T-1.pkl", dump(GOLDEN * 2, mean=9, depth=2))
    write(tmp_path / "dumps" / "BENCH-ERROR-T-2.pkl", dump(GOLDEN * 3, depth=1))
    linked, older = Reading(tmp_path).runs
    assert evidence(linked) == [(GOLDEN * 3).tolist(), (GOLDEN * 2).tolist()]
    assert (older.name, older.status) == ("BENCH-ERROR-T-0.pkl", "failed")


def test_an_empty_dump_is_a_problem_and_counts_once(tmp_path):
    assert read(tmp_path / DUMP, b"").verdicts == ["failed"]
    write(tmp_path / "a.csv", table(row("skl", 1, {"error": "Can't pickle it", "error_c": 1})))
    found = Reading(tmp_path)
    assert (found.verdicts, "could not pickle" in found.problem) == (["failed"], True)


def test_nothing_in_a_dump_is_run(tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    (check,) = read(tmp_path / DUMP, dump(MakesFolder())).run.checks
    assert (check.tensors[1].values, (tmp_path / "made").exists()) == (None, False)
    (check,) = read(tmp_path / DUMP, dump(np.array([None]))).run.checks
    assert "no plain numbers" in check.tensors[1].note


def test_values_are_not_read_from_a_dump_that_changed(tmp_path):
    (check,) = read(tmp_path / DUMP, dump(GOLDEN)).run.checks
    write(tmp_path / DUMP, dump(GOLDEN[:1]))
    with pytest.raises(TensorError, match="since it was listed"):
        values(check.tensors[0])


def test_a_damaged_dump_is_still_a_failure(tmp_path):
    rng, whole = random.Random(0), dump(GOLDEN)
    for number in range(400):
        data = bytearray(whole[: rng.randrange(len(whole))] if number % 4 == 0 else whole)
        for _ in range(2 if data else 0):
            data[rng.randrange(len(data))] = rng.randrange(256)
        write(tmp_path / f"BENCH-ERROR-T-{number}.pkl", bytes(data))
    assert Reading(tmp_path).verdicts == ["failed"] * 400


def test_the_demo_has_one_failure_with_its_arrays(tmp_path):
    assert len([*play(tmp_path, random.Random(0))]) == 1
    found = Reading(tmp_path)
    assert (found.verdicts.count("failed"), found.problem, len(evidence(found.run))) == (1, "", 1)
    assert found.run.context["brand_raw"] == "Synthetic CPU"
