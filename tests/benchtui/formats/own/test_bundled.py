"""The bundled definitions, on made-up output in each tool's layout."""

import json
from datetime import datetime

import pytest

from tests.benchtui.formats.tools.reading import Reading, read, write
from tui.cli import main


@pytest.fixture
def gate(tmp_path):
    """Writes the files, and gives the status of `compare base new` or of `qa`."""

    def status(command, files):
        for name, text in files.items():
            write(tmp_path / name, text)
        paths = (tmp_path / "base", tmp_path / "new") if command == "compare" else (tmp_path,)
        return main([command, *map(str, paths)])

    return status


def vllm(ttft=50.0, completed=10, lengths=(1024, 128), **more):
    record = {"date": "20260102-030405", "backend": "openai", "model_id": "m", "num_prompts": 10}
    record |= {"duration": ttft, "completed": completed, "failed": 10 - completed, "rtfx": 0.0}
    record |= {"total_input_tokens": completed * lengths[0], "total_output_tokens": completed * lengths[1]}
    return json.dumps(record | {"request_throughput": completed / 5, "mean_ttft_ms": ttft} | more) + "\n"


@pytest.mark.parametrize(
    ("new", "status"),
    [
        (vllm(), 0),
        (vllm(lengths=(1011, 121)), 0),
        (vllm(rps_change_events=[{"rps": 2}], probe_completed=7, run_number=3, total_input_sequences=9), 0),
        (vllm(completed=9), 1),
        (vllm(completed=9, failed=None), 1),
        (vllm(0.0, completed=0), 1),
        (vllm(float("nan")), 1),
        (vllm(lengths=(1536, 128)), 2),
        (vllm(lengths=(1024, 256)), 2),
        (vllm(model_id="other"), 2),
        (vllm() + vllm(500.0, gpu_memory_utilization=0.5), 0),
        (vllm(mean_ttft_ms=0.0), 2),
    ],
)
def test_vllm_pairs_on_the_workload_alone(gate, new, status):
    assert gate("compare", {"base/a.json": vllm(), "new/a.json": new}) == status


def test_vllm_without_a_success_has_no_figures_and_fails_until_a_rerun(tmp_path):
    failed = vllm(0.5, completed=0)
    found = read(tmp_path / "a.json", failed + vllm(model_id="other"))
    assert (found.run.status, found.column("duration"), found.column("rtfx")) == (
        "failed",
        [None, 50],
        [None] * 2,
    )
    assert found.run.started == datetime(2026, 1, 2, 3, 4, 5).timestamp()
    assert read(tmp_path / "a.json", failed + vllm()).run.status == "finished"


def test_vllm_appended_or_in_an_array(tmp_path):
    found = read(tmp_path / "a.json", vllm() + '{"date": "cut\n' + vllm(lengths=(8, 1)))
    assert (found.column("rough_input_len"), "line 2" in found.problem) == ([1024, 8], True)
    found = read(tmp_path / "a.json", json.dumps([json.loads(vllm(run_number=n)) for n in (0, 1)], indent=4))
    assert (found.column("rough_output_len"), found.problem) == ([128, 128], "")


def trtexec(path="/m/a.onnx", verdict="PASSED", day="01/02", flags=""):
    line = f"TensorRT.trtexec [TensorRT v100100] # trtexec --onnx={path} {flags}\n"
    stamp = f"[{day}/2026-10:00:00] [I]"
    figures = f"{stamp} Throughput: 20 qps\n" * (verdict == "PASSED")
    return f"&&&& RUNNING {line}{stamp} === Model Options ===\n{figures}" + f"&&&& {verdict} {line}" * bool(
        verdict
    )


@pytest.mark.parametrize(
    ("path", "model"),
    [
        ("/zoo/bert/large.onnx", "large.onnx"),
        ("/zoo/resnet-50/model.onnx", "resnet-50/model.onnx"),
        ("/zoo/bert/onnx/model_fp16.onnx", "bert/model_fp16.onnx"),
        ("/zoo/bert/1/model.plan", "bert/model.plan"),
        ("/zoo/bert_2026-01-02/model.onnx", "bert/model.onnx"),
        (r"C:\zoo\yolo\run3\weights\best.engine", "yolo/best.engine"),
        ("./model.onnx", "model.onnx"),
    ],
)
def test_a_generic_file_name_keeps_its_folder(tmp_path, path, model):
    found = read(tmp_path / "a.log", trtexec(path))
    assert (found.rows[0]["model"], found.checks[0]["model"]) == (model, model)


def test_trtexec_writes_the_month_first(tmp_path):
    assert read(tmp_path / "a.log", trtexec()).run.started == datetime(2026, 1, 2, 10).timestamp()


def tflite(*options, time="4000"):
    lines = ["Log parameter values verbosely: [0]", "Graph: [/m/a.tflite]", *options]
    timings = (
        f"Inference timings in us: Init: 9, First inference: 9, Warmup (avg): 9, Inference (avg): {time}"
    )
    return "".join(f"INFO: {line}\n" for line in (*lines, *[timings] * bool(time)))


START, FAILED = "INFO: STARTING!\n", "ERROR: Benchmarking failed.\n"
GOOD, BAD = START + tflite(), START + tflite(time="") + FAILED
B_FAILS = trtexec("b.onnx", "FAILED")


@pytest.mark.parametrize(
    ("logs", "status"),
    [
        ([BAD, GOOD], 0),
        ([BAD + GOOD], 0),
        ([GOOD + BAD], 1),
        ([GOOD + FAILED], 1),
        ([START + FAILED, GOOD], 0),
        ([BAD, START + tflite("Use gpu: [1]")], 1),
        (
            [
                START
                + tflite()
                + tflite("Use gpu: [1]", time="")
                + "ERROR: Error while running a single-option run: 1\n"
            ],
            1,
        ),
        ([B_FAILS + trtexec("b.onnx")], 0),
        ([trtexec("b.onnx", ""), trtexec("b.onnx")], 0),
        ([trtexec("b.onnx", ""), trtexec()], 1),
        ([B_FAILS, trtexec(), trtexec("c.onnx")], 1),
        ([B_FAILS, trtexec(day="01/03")], 1),
        ([B_FAILS, trtexec(day="01/03"), trtexec(day="01/04")], 0),
    ],
)
def test_only_a_good_run_of_its_workload_clears_a_failure(gate, logs, status):
    assert gate("qa", {f"run{at}.log": text for at, text in enumerate(logs)}) == status


def test_other_models_on_later_days_retire_no_failure(gate):
    later = {
        f"{name}.log": trtexec(f"{name}.onnx", day=day) for name, day in (("c", "01/03"), ("d", "01/04"))
    }
    assert gate("qa", {"b.log": B_FAILS} | later) == 1


def test_tflite_has_a_row_for_each_set_of_options(tmp_path):
    options = [("Use gpu: [1]", f"Allow lower precision in gpu: [{flag}]") for flag in (1, 0)]
    text = START + tflite(*options[0]) + tflite(*options[1]) + tflite("Signature to run: [decode]")
    found = read(tmp_path / "a.log", text)
    assert [found.column(name) for name in ("delegate", "gpu_lower_precision", "signature")] == [
        ["gpu", "gpu", None],
        [None, 0, None],
        [None, None, "decode"],
    ]
    assert (found.run.status, found.run.note) == ("finished", "")


@pytest.mark.parametrize(
    ("new", "status"),
    [
        (tflite("Num threads: [-1]", "Allow fp16: [0]", "Signature to run: []", "Min num runs: [9]"), 0),
        (tflite() + tflite("Allow fp16: [1]", time="9000"), 0),
        (tflite(time="-nan"), 1),
    ],
)
def test_tflite_defaults_pair(gate, new, status):
    assert gate("compare", {"base/a.log": GOOD, "new/a.log": START + new}) == status


def test_litert_prints_milliseconds(tmp_path):
    lines = [
        "Loading model from: /m/a.tflite",
        "Model initialization: 2.00 ms",
        "Inference (avg):      4.50 ms (9 runs)",
    ]
    text = (
        START
        + "INFO: Log parameter values verbosely: [0]\n"
        + "".join(f"INFO: [a.h:1] {line}\n" for line in lines)
    )
    found = read(tmp_path / "a.log", text)
    assert [found.rows[0][name] for name in ("model", "init", "inference")] == ["a.tflite", 0.002, 0.0045]
    assert found.run.status == "finished"


def mlperf(rate=100, end="No errors encountered during test."):
    head = "MLPerf Results Summary\nSUT name : s\nScenario : Offline\n"
    return (
        f"{head}Samples per second: {rate}\nTokens per second: 0\nResult is : VALID\ntarget_qps : 9\n{end}\n"
    )


def test_mlperf_errors_overturn_valid_until_a_rerun(gate, tmp_path):
    assert gate("qa", {"1/summary.txt": mlperf(end="1 ERROR encountered. See detailed log.")}) == 1
    found = Reading(tmp_path)
    assert (found.verdicts, found.column("tokens_per_second")) == (["failed"], [None])
    assert gate("qa", {"2/summary.txt": mlperf()}) == 0


@pytest.mark.parametrize(
    "name",
    [
        "{}/mlperf_log_summary.txt",
        "{}/Offline/2026-01-02/mlperf_log_summary.txt",
        "{}_summary.txt",
        "{}/Offline/performance/run_1/mlperf_log_summary.txt",
        "results/{}/bert/Offline/performance/run_1/mlperf_log_summary.txt",
    ],
)
@pytest.mark.parametrize(("rate", "status"), [(10, 0), (5, 1)])
def test_mlperf_paths_keep_models_apart(gate, name, rate, status):
    rates = {("base", "big"): 10, ("base", "tiny"): 1000, ("new", "big"): rate, ("new", "tiny"): 1000}
    files = {f"{side}/{name.format(model)}": mlperf(rate) for (side, model), rate in rates.items()}
    assert gate("compare", files) == status


def test_mlperf_pairs_single_summaries_under_any_name(gate):
    assert gate("compare", {"base/mlperf_log_summary.txt": mlperf(), "new/other.txt": mlperf(50)}) == 1


def test_lm_eval_pairs_on_how_it_prompts(tmp_path):
    for name, template, sampling in (("a", None, {}), ("b", "{{ text }}", "temperature=1")):
        config = {"model_args": "pretrained=m", "bootstrap_iters": 1, "gen_kwargs": sampling}
        document = {"results": {"t": {"acc,none": 0.5}}, "versions": {"t": 1}, "config": config}
        write(tmp_path / f"{name}.json", json.dumps(document | {"chat_template": template}))
    found = Reading(tmp_path)
    for name, value in (("chat_template", "True"), ("gen_kwargs", "temperature=1")):
        assert ({*found.column(name)}, found.frames[0].columns[name].role) == ({None, value}, "identity")


def test_a_key_that_would_do_nothing_is_refused(tmp_path):
    write(tmp_path / "benchtui.toml", "[format.t]\nfiles = '*.csv'\nzero_is_blank = 'ms'\n")
    assert "format.t.zero_is_blank: needs rows" in Reading(tmp_path).problem
