import csv
import json

import numpy as np
from pytest import approx

from benchtui.formats.columns import plain
from tests.benchtui.formats.tools.reading import CORPUS, Reading, needs_corpus

pytestmark = needs_corpus
FOLDER = CORPUS / "pymlbenchmark"
EXPECTED = FOLDER / "expected"


def test_tables():
    for name, facts in json.loads((EXPECTED / "tables.json").read_text()).items():
        found, parameters = Reading(FOLDER / name), facts["parameters"]
        assert (len(found.rows), found.problem) == (facts["rows"], "")
        assert {*found.frames[0].table.merge_keys} == {"source", "benchmark", *parameters}
        assert {*found.column("speedup_over")} == {facts["baseline"]}
        assert found.verdicts.count("failed") == bool(facts["rows_error_c_1"])
        rows = {(row["lib"], *map(row.get, parameters)): row for row in found.rows}
        pivot = [*csv.DictReader((EXPECTED / facts["pivot"]).read_text().splitlines())]
        assert len(pivot) == facts["groups"] == len({key[1:] for key in rows})
        for cells in pivot:
            key = [plain(cells[p].split(" at 0x")[0] + ">" if p == "post" else cells[p]) for p in parameters]
            for lib in facts["experiments"]:
                row = rows[lib, *key]
                assert row["time"] * row.get("number", 1) == approx(float(cells[lib]), rel=1e-9)
                assert row["speedup"] == approx(float(cells.get(f"speedup_{lib}", 1)), rel=1e-9)


def test_dumps():
    for name, facts in json.loads((EXPECTED / "dumps" / "expected.json").read_text()).items():
        folder = (FOLDER / name).parent
        (check,) = Reading(folder).run.checks
        assert check.message.startswith(f"{facts['lib']} {facts['method']} ")
        assert all(f"{key}={value}" in check.name.split() for key, value in facts["parameters"].items())
        for tensor, side in zip(check.tensors, ("baseline", "discrepencies"), strict=True):
            array = np.load(EXPECTED / "dumps" / f"{folder.name}.{side}.npy")
            read = tensor.values().read(tuple(slice(0, size) for size in tensor.shape))
            np.testing.assert_array_equal(read, array, strict=True)


def test_every_dump_but_the_aborted_one_joins_its_result_file():
    found = Reading(FOLDER / "produced")
    assert [run.path for run in found.runs if run.status == "failed"] == [
        *map(str, FOLDER.glob("*/aborted/*"))
    ]
    assert found.verdicts.count("failed") == 7
    assert sum(len(run.checks) for run in found.runs) == 6
