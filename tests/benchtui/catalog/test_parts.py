"""A run's parts are data, which filters, history and `load()` take like any results."""

import os

import benchtui
from benchtui.analysis.history.events import History
from benchtui.catalog.parts import part_frames, read_parts
from benchtui.fields import Aspect
from benchtui.formats.tflm import runs as tflm_runs
from benchtui.query.filter_syntax import parse_filter
from benchtui.query.matching import matching_rows
from tests.support import LONG_AGO, read, write_build


def write_log(path, *inferences, night=0):
    lines = ["Configured arena size = 1000"]
    for convolution, softmax in inferences:
        lines += [
            '"Event","Tag","Ticks"',
            f"0,CONV_2D,{convolution}",
            f"1,SOFTMAX,{softmax}",
            "",
        ]
    path.parent.mkdir(exist_ok=True)
    path.write_text("\n".join(lines) + "\n")
    os.utime(path, (LONG_AGO + night * 86_400,) * 2)


def frames_of(*paths):
    return part_frames((run, read_parts(run)) for run in read(*paths).runs_by_id.values())


def test_a_layer_has_its_keys_its_parents_labels_and_samples(tmp_path):
    write_log(tmp_path / "wake.log", (9000, 100), (9200, 120), (9400, 140))
    layers = frames_of(tmp_path)["tflm-layers"]
    rows = matching_rows(layers, parse_filter("model:wake layer_ticks>1000"))
    assert (layers.values("layer", rows), layers.values("operator", rows)) == ([0], ["CONV_2D"])
    assert layers.values("layer_ticks", rows) == [9200]
    assert [*layers.arrays[Aspect.SAMPLES.of("layer_ticks")][rows[0]]] == [9000, 9200, 9400]


def test_history_finds_the_layer_that_stepped(tmp_path):
    for night in range(16):
        ticks = (9000 if night < 8 else 13_500) + 17 * (night % 3), 2000 + 3 * (night % 4)
        write_log(tmp_path / f"{night}" / "wake.log", ticks, night=night)
    (event,) = History({"layers": frames_of(tmp_path)["tflm-layers"]}).events
    assert event.history.frame.values("operator", event.rows) == ["CONV_2D"]
    assert event.started == LONG_AGO + 8 * 86_400


def test_load_reads_parts_only_when_asked(tmp_path, monkeypatch):
    write_log(tmp_path / "wake.log", (9000, 1000))
    calls, real = [], tflm_runs.part_tables
    monkeypatch.setattr(tflm_runs, "part_tables", lambda *given: calls.append(given) or real(*given))
    found = benchtui.load(tmp_path)
    assert not calls
    layers = found.parts[found.parts.table == "tflm-layers"]
    assert [*zip(layers.operator, layers.layer_ticks, layers.share, strict=True)] == [
        ("CONV_2D", 9000, 90),
        ("SOFTMAX", 1000, 10),
    ]
    assert {*layers.run} == {*found.runs.id} and len(calls) == 1


def test_runs_without_parts_give_an_empty_table(tmp_path):
    write_build(tmp_path, "alpha")
    parts = benchtui.load(tmp_path).parts
    assert parts.empty and [*parts.columns] == ["table", "run"]
