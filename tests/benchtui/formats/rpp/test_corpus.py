"""Files from real runs, where they are at hand beside the checkout."""

import json
import re

import pytest

from tests import support

CORPUS = support.CORPUS / "rpp"
FACTS = json.loads((CORPUS / "expected" / "facts.json").read_text()) if CORPUS.is_dir() else {}

pytestmark = pytest.mark.skipif(not FACTS, reason="the corpus is absent")


def assert_verdicts(checks, run, facts):
    verdicts = [check["verdict"] for check in checks]
    assert (verdicts.count("passed"), verdicts.count("failed")) == (facts["passed"], facts["failed"])
    assert [check["check"] for check in checks if check["verdict"] == "failed"] == facts["failing"]
    assert run.context.get("summary_requested") == facts["footer_requested"]
    assert verdicts.count("crashed") == facts.get("nonzero_exits", 0)
    assert run.context.get("not_implemented", 0) == facts.get("not_executed", 0)


@pytest.mark.parametrize("name", FACTS)
def test_facts(read, name):
    facts, found = FACTS[name], read(CORPUS / name)
    if name.endswith(("api_stats.csv", "domain_stats.csv")):
        assert not found.kernels
        return
    assert not found.problems
    if "rows" in facts:
        assert len(found.kernels) == facts["rows"] // (2 if "VOXEL" in name else 1)
    elif "timings" in facts:
        assert len(found.timings) == facts["timings"]
        assert len({row["variant"] for row in found.timings}) == facts["distinct_names"]
        assert sum("not implemented" in check["message"] for check in found.checks) == facts["unimplemented"]
        row, first = found.timings[0], facts["first"]
        assert (row["variant"], row["runs"], row["batch_size"]) == (
            first["name"],
            first["runs"],
            first["batch"],
        )
        times = [row[part] * 1000 for part in ("time.max", "time.min", "time")]
        assert times == pytest.approx([first["max_ms"], first["min_ms"], first["avg_ms"]])
    elif "verdicts" in facts:
        (run,) = found.runs
        assert_verdicts(found.checks, run, facts)
    else:
        for run, of_driver in zip(found.runs, facts.values(), strict=True):
            assert_verdicts([check for check in found.checks if check["run"] == run.id], run, of_driver)


def test_consoles_join_their_folders(read):
    names = ("image_qa_failures_2025.log", "image_qa_full_2025_tail.log", "misc_perf_2025.log")
    alone = read(CORPUS / "host_2025")
    joined = read(CORPUS / "host_2025", *(CORPUS / "console" / name for name in names))
    assert (len(joined.runs), len(joined.timings)) == (len(alone.runs), len(alone.timings))
    assert (joined.totals["passed"], joined.totals["crashed"]) == (alone.totals["passed"], 19 + 4 + 1)


@pytest.mark.parametrize("name", ["console/ctest_V_6.3.log", "console/image_qa_failures_2025.log"])
def test_echoes_alone_give_the_names_that_the_drivers_print(read, write, name):
    lines = (CORPUS / name).read_text().splitlines()
    echoes = [line for line in lines if re.search(r"\./Tensor_|-{90}", line)]
    derived, printed = read(write("echoes.log", *echoes)), read(CORPUS / name)
    assert sorted(dict(derived.verdicts)) == sorted(dict(printed.verdicts))


@pytest.mark.parametrize("log", sorted(CORPUS.glob("host_*/*/Tensor*log.txt")), ids=lambda log: log.name)
def test_echoes_alone_give_the_labels_of_each_timing(read, write, log):
    def labels(rows):
        return {(row["augmentation"], row["depth"], row["layout"], row["parameter"]) for row in rows}

    echoes = [line for line in log.read_text().splitlines() if line.startswith("./Tensor_")]
    assert labels(read(log).timings) <= labels(read(write(log.name, *echoes, "-" * 90)).checks)
