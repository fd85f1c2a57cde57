import csv
import json
import random

import numpy as np
import pytest

from benchtui.demo import dumps
from benchtui.demo.dumps import blocked, write_operator
from benchtui.tensors.storage import windows
from tests.support import CORPUS, age, needs_corpus, opened


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dumps")
    for _ in dumps.play(folder, random.Random(0)):
        pass
    age(*(path for path in folder.rglob("*") if path.is_file()))
    return folder / "golden", folder / "candidate"


@pytest.fixture
def diff(command, tmp_path):
    def run(golden, candidate, *flags):
        np.save(tmp_path / "one.npy", np.asarray(golden))
        np.save(tmp_path / "other.npy", np.asarray(candidate))
        printed = command("diff", tmp_path / "one.npy", tmp_path / "other.npy", "--format", "json", *flags)
        (found,) = printed.json["pairs"]
        assert printed.status == (found["verdict"] == "diverged" if np.size(golden) else 2)
        return found

    return run


@pytest.mark.parametrize(
    ("golden", "candidate", "flags", "verdict"),
    [
        ([1.0, 2.0], [1.0, 2.01], [], "match"),
        ([1.0, 2.0], [2.0, 4.0], [], "diverged"),
        ([1.0, 2.0], [2.0, 4.0], ["--max-distance", "2"], "match"),
        ([1.0, 2.0], [2.0, 1.0], ["--max-distance", "2"], "diverged"),
        ([0.0, 0.0], [0.0, 0.0], [], "match"),
        ([0.0, 0.0], [0.0, 1e-9], [], "diverged"),
        ([1.0, np.nan, np.inf], [1.0, np.nan, np.inf], [], "match"),
        ([1.0, np.inf], [1.0, -np.inf], [], "diverged"),
        (10.5, np.inf, [], "diverged"),
        ([1.0, 2.0], [[1.0, 2.0]], [], "diverged"),
        ([], [], [], "match"),
        ([1e200, 1e200], [1e200, -1e200], [], "diverged"),
        ([1e-200, 2e-200], [-5e-200, 2e-200], [], "diverged"),
        ([1j, 1], [-1j, 1], [], "diverged"),
        ([1.0, 2.0], [1.0, 2.01], ["--rule", "allclose"], "diverged"),
        ([1.0, 2.0], [1.0, 2.01], ["--rule", "allclose", "--rtol", "0.01"], "match"),
        ([np.nan], [np.nan], ["--rule", "allclose"], "diverged"),
        ([1.0, 2.0], [[1.0], [2.0]], ["--rule", "pymlbenchmark"], "match"),
    ],
)
def test_rules(diff, golden, candidate, flags, verdict):
    assert diff(golden, candidate, *flags)["verdict"] == verdict


def test_metrics_over_many_chunks(diff, monkeypatch):
    monkeypatch.setattr(windows, "CHUNK_ELEMENTS", 64)
    rng = np.random.default_rng(3)
    y = rng.normal(size=(9, 100))
    x = y + rng.normal(0, 0.01, y.shape)
    x[7, 42] += 1
    found = diff(y, x)
    expected = {
        "cosine": (x * y).sum() / np.linalg.norm(x) / np.linalg.norm(y),
        "relative_distance": np.linalg.norm(x - y) / np.linalg.norm(y),
        "rmse": np.sqrt(((x - y) ** 2).mean()),
        "max_abs_error": np.abs(x - y).max(),
    }
    assert ({name: found[name] for name in expected}, found["worst"]) == (pytest.approx(expected), [7, 42])


def test_diff_names_the_first_divergence_and_who_introduced_it(command, pair):
    printed = command("diff", *pair, "--format", "json")
    origins = {found["name"]: found["origin"] for found in printed.json["pairs"]}
    assert (printed.json["first_divergence"], printed.json["first_nonfinite"]) == (
        "block_scale:output:0",
        "head_exp:output:0",
    )
    assert [name for name, origin in origins.items() if origin == "introduced"] == ["block_scale:output:0"]
    assert (printed.status, command("diff", pair[0], pair[0]).status) == (1, 0)


def test_one_sided_tensors_are_no_divergence_and_repeats_pair_in_order(command, tmp_path):
    for side, names in (("a", ["x", "gone", "x"]), ("b", ["x", "x", "new"])):
        seen = 0
        for at, name in enumerate(names):
            seen += name == "x"
            write_operator(
                tmp_path / side,
                name,
                outputs=[np.full(2, seen, np.float32)],
                timestamp=1_700_000_000_000_000 + at,
            )
    printed = command("diff", tmp_path / "a", tmp_path / "b", "--format", "json")
    assert [(found["name"], found["verdict"]) for found in printed.json["pairs"]] == [
        ("x:output:0", "match"),
        ("gone:output:0", "removed"),
        ("x:output:0#2", "match"),
        ("new:output:0", "added"),
    ]
    assert printed.status == 0
    cut = next((tmp_path / "b").glob("*.x.*"))
    cut.write_bytes(cut.read_bytes()[:-4])
    age(cut)
    assert command("diff", tmp_path / "a", tmp_path / "b").status == 2
    (tmp_path / "empty").mkdir()
    assert command("diff", tmp_path / "a", tmp_path / "empty").status == 2


def test_tensor_lists_and_saves_without_padding(command, tmp_path):
    array = np.arange(24, dtype=np.float16).reshape(1, 3, 2, 4)
    array[0, 0, 0, 0] = np.inf
    write_operator(tmp_path / "dump", "op", [np.float32([1, 2])], [blocked(array, "NC1HWC0")])
    printed = command(
        "tensor", tmp_path / "dump", "--format", "json", "--filter", "max>5", "--save", tmp_path / "out"
    )
    (found,) = printed.json["tensors"]
    expected = {
        "name": "op:output:0",
        "dtype": "float16",
        "shape": [1, 3, 2, 4],
        "count": 24,
        "min": 1,
        "mean": 12,
        "posinf": 1,
    }
    assert found.items() >= expected.items()
    np.testing.assert_array_equal(np.load(tmp_path / "out" / "op.output.0.npy"), array, strict=True)
    assert all(
        "op:input:0" in command("tensor", tmp_path / "dump", "--format", kind).out
        for kind in ("table", "csv", "markdown")
    )


@needs_corpus
def test_the_corpus_pairs(command):
    ascend = CORPUS / "ascend"
    found = command(
        "diff", *(ascend / "cann" / "pair" / side for side in ("golden", "candidate")), "--format", "json"
    ).json
    assert (found["first_divergence"], found["first_nonfinite"]) == (
        "block1_scale:output:0",
        "head_exp:output:0",
    )
    assert next(pair["name"] for pair in found["pairs"] if pair["nonfinite"] == "NaN") == "head_div:output:0"
    ours = {pair["name"]: pair for pair in found["pairs"]}
    columns = {
        "CosineSimilarity": "cosine",
        "KullbackLeiblerDivergence": "kl_divergence",
        "MeanRelativeError": "mean_relative_error",
    }
    with (ascend / "expected" / "cann" / "pair" / "msaccucmp_result.csv").open() as table:
        rows = [(row, ours.get(row["TensorIndex"].replace("/", "_"))) for row in csv.DictReader(table)]
    finite = [
        (row, pair) for row, pair in rows if pair and pair["cosine"] is not None and not pair["nonfinite"]
    ]
    assert len(finite) > 10
    for row, pair in finite:
        assert [pair[name] for name in columns.values()] == pytest.approx(
            [float(row[c]) for c in columns], abs=2e-5, rel=1e-3
        )
    found = command(
        "diff",
        *(ascend / "msprobe" / "statistics" / side for side in ("golden", "candidate")),
        "--format",
        "json",
    ).json
    assert (found["first_divergence"], found["pairs"][0]["statistics_only"]) == (
        "step0/Tensor.__mul__.1.forward.input.1",
        True,
    )


@needs_corpus
def test_pymlbenchmarks_rule_edge_for_edge(command):
    folder = CORPUS / "pymlbenchmark" / "expected" / "validate"
    cases = json.loads(next(folder.glob("*.json")).read_text())
    statuses, expected = {}, {}
    for name, case in cases.items():
        paths = [folder / f"{name}.{side}.npy" for side in ("baseline", "other")]
        if paths[0].exists() and case.get("compared", True) and "<U" not in case["baseline"]:
            statuses[name], expected[name] = (
                command("diff", *paths, "--rule", "pymlbenchmark").status,
                int(case["verdict"] != "pass"),
            )
    assert len(statuses) > 20
    assert statuses == expected | {"all_nan": 2, "empty": 2}  # pymlbenchmark passes these, on no evidence.


async def test_from_two_folders_to_the_first_wrong_element(pair):
    async with opened(*pair) as user:
        await user.sees("stem_conv")
        await user.press("d")
        await user.sees(
            "First divergence: block_scale:output:0", "first NaN: head_div", "introduced", "similarity rule"
        )
        await user.press("enter")
        await user.sees("golden", "candidate", "difference", "✗ diverged")
        inspector = user.app.screen
        await user.until(lambda: inspector.plane.cursor == inspector.subject.pair.difference.worst)
        await user.press("2")
        await user.sees("░", "X")
        await user.press("t", "3")
        await user.sees("linear counts", "difference")
        await user.press("4")
        await user.sees("Mean relative", "KL")


async def test_statistics_fill_in_and_n_goes_to_what_is_not_finite(pair):
    async with opened(pair[1]) as user:
        await user.until(
            lambda: user.pane.sheet and "NaN" in user.column("alert") and "statistics of" not in user.text
        )
        await user.press("n")
        assert (user.under_cursor("operator"), user.under_cursor("alert")) == ("head_exp", "Inf")
        await user.press("f")
        assert {*user.column("alert")} == {"Inf", "NaN"}


async def test_the_inspector(tmp_path, monkeypatch):
    array = np.zeros((2, 3, 100, 200), np.float32)
    array[1, 2, 77, 150], array[0, 1, 5, 6], array[1, 0, 0, 199] = np.nan, 8.5, -3.25
    write_operator(tmp_path / "dump", "op", outputs=[blocked(array, "NC1HWC0")])
    monkeypatch.chdir(tmp_path)
    async with opened(tmp_path / "dump") as user:
        await user.sees("output:0")
        await user.press("enter")
        await user.sees("max 8.5", "NaN 1", "zeros 119,997")
        for key, said in (
            ("n", "[1, 2, 77, 150] = NaN"),
            (">", "[0, 1, 5, 6] = 8.5"),
            ("<", "[1, 0, 0, 199] = -3.25"),
            (".", "[1, 1, :, :]"),
        ):
            await user.press(key)
            await user.sees(said)
        await user.press("/", *"9", "enter")
        await user.sees("outside an axis of 2")
        await user.press(*"1,:,77", "enter", "2")
        await user.sees("[1, :, 77, :]", "N NaN")
        await user.press("e", *"a.npy", "enter")
        await user.sees("Saved")
        await user.press("o")
        await user.sees("2×1×100×200×16")
        for path in (tmp_path / "dump").iterdir():
            path.write_bytes(b"")
        await user.press("1", "G")
        await user.sees("Cannot read it")
    np.testing.assert_array_equal(np.load(tmp_path / "a.npy"), array)


async def test_every_page_copes_with_odd_tensors(tmp_path):
    arrays = {
        "scalar": 1.5,
        "empty": np.zeros((0, 3)),
        "vector": np.arange(500),
        "flags": [[True]],
        "complex": [[1j, 2]],
        "nans": [np.nan] * 3,
    }
    np.savez(tmp_path / "odd.npz", **arrays)
    async with opened(tmp_path) as user:
        await user.sees("vector")
        for _ in arrays:
            await user.press("enter")
            await user.sees("Heat map", "elements")
            await user.press(*"1Gn>.2lj3L4", "escape", "j")
        await user.sees("Tensors 6")
