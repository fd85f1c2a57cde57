import json

import pytest

from benchtui.model import Status
from tests import support
from tests.benchtui.formats.tflm.reading import Capture, cells, section

CORPUS = support.CORPUS / "tflm"
EXPECTED = json.loads((CORPUS / "expected" / "expected.json").read_text()) if CORPUS.exists() else {}
STATUSES = {"ok": Status.FINISHED, "failed": Status.FAILED, "incomplete": Status.INCOMPLETE}
NEVER_ENDED = 2**32 - 1

pytestmark = pytest.mark.skipif(not EXPECTED, reason="the corpus is absent")


@pytest.mark.parametrize("name", EXPECTED)
def test_a_log_gives_its_expected_facts(name):
    capture = Capture(CORPUS / name).read()
    assert len(capture.runs) == len(EXPECTED[name]["runs"])
    assert bool(capture.problem) == (capture.claimed and not capture.runs)
    for run, expected in zip(capture.runs, EXPECTED[name]["runs"], strict=True):
        is_unmarked = (
            expected["status"] not in ("failed", "incomplete") and "nothing marks" in run.checks[0].message
        )
        assert run.status is (Status.ENDED if is_unmarked else STATUSES[expected["status"]])
        assert expected.get("build", {}).items() <= run.context.items()
        assert run.context.get("configured_arena_bytes") == expected.get("configured_arena_bytes")
        check_errors(run, expected)
        check_memory(run, expected)
        check_timing(run, expected, never_cleared="never_cleared" in name)


def value(row, metric):
    return row.metrics[metric].value if metric in row.metrics else None


def check_errors(run, expected):
    assert run.context.get("missing_op") == expected.get("missing_op")
    for name, size in expected.get("shortfall", {}).items():
        assert run.context[f"arena_{name}_bytes"] == size
    lines = section(run, "Error").text.splitlines()[1:] if section(run, "Error") else []
    assert [line.split(": ", 1)[1] for line in lines] == expected.get("errors", [])


def check_memory(run, expected):
    arena = expected.get("arena", {})
    for row in run.results:
        assert value(row, "arena") == arena.get("total")
        assert value(row, "persistent") == arena.get("persistent")
        assert value(row, "non_persistent") == arena.get("non_persistent")
    assert ("garbled" in run.note) == expected.get("tables_garbled", False)
    grid = section(run, "Allocations")
    assert (cells(grid, "allocation", "used", "requested", "count") if grid else []) == [
        (row["name"], row["used"], row["requested"], row["count"]) for row in expected.get("allocations", ())
    ]


def check_timing(run, expected, never_cleared):
    steps = expected.get("init", {}).get("ticks", {})
    grid = section(run, "Start-up")
    assert {step: ticks or 0 for step, ticks in (cells(grid, "operator", "ticks") if grid else ())} == steps
    totals = [
        (row.labels["iterations"], value(row, "ticks")) for row in run.results if row.labels.get("case")
    ]
    assert totals == [(total["iterations"], total["ticks"]) for total in expected.get("aggregates", ())]

    rows = [row for row in run.results if row.labels.get("events") or row.labels.get("fingerprint")]
    assert len(rows) == len(expected["inferences"])
    reprinted = 0
    for row, inference in zip(rows, expected["inferences"], strict=True):
        events = inference.get("events", [])[reprinted:]
        reprinted += len(events) * never_cleared
        ticks = sum(ticks for _, ticks in events if ticks != NEVER_ENDED)
        assert value(row, "ticks") == ((ticks if events else inference["total_ticks"]) or None)
        assert row.labels["events"] == (len(events) or None)
        assert value(row, "decompression") == (inference.get("decompression_total") or None)
        for side in ("input", "output"):
            found = (row.labels.get(f"{side}_crc") or "").split()
            assert [int(crc, 16) for crc in found] == [
                int(crc, 16) for crc in inference.get(f"{side}_crc32", ())
            ]
    if len(rows) == 1 and events and 0 < ticks == inference["total_ticks"]:
        assert cells(section(run, "Layers"), "operator", "ticks") == [tuple(event) for event in events]
        operators = cells(section(run, "Operators"), "operator", "count", "ticks")
        assert {tag: {"count": count, "ticks": ticks} for tag, count, ticks in operators} == inference["ops"]


def test_layers_are_named_from_the_model_analysis():
    (run,) = Capture(CORPUS / "public" / "fvp_m4_person_detect_2024-05.log").read().runs
    layers = cells(section(run, "Layers"), "shape", "tensor")
    assert layers[0][0] == "1×48×48×8 int8"
    assert all(shape and tensor for shape, tensor in layers)


def test_the_corpus_own_documents_are_passed_over():
    assert not Capture(CORPUS / "expected" / "expected.json").read().claimed
