import pytest

from benchtui.formats.lemonade.environment import describe
from benchtui.formats.lemonade.scenarios import describe_hardware as bench_hardware
from benchtui.formats.lemonade.scenarios import describe_machine
from tests.benchtui.formats.lemonade.test_bench import line
from tests.support import age, read, results, stats_text, write_build

CPU = "Ryzen 9 w/ Radeon 890M"


@pytest.mark.parametrize(
    "facts",
    [
        {"Processor": f"{CPU}   (12 cores, 24 logical processors)"},
        {"Processor": CPU, "devices": {"amd_igpu": {"name": "Graphics"}, "amd_dgpu": []}},
        {"Processor": CPU, "devices": {"amd_gpu": [{"name": "110500", "integrated": True}]}},
        {"Processor": CPU, "devices": {"amd_gpu": [{"name": "AMD Radeon(TM) 890M Graphics"}]}},
        {"Processor": CPU, "devices": {"nvidia_gpu": [{"name": "None", "available": False}]}},
        {"Processor": "ERROR - no lscpu", "devices": {"cpu": {"name": CPU}}},
    ],
)
def test_one_machine_has_one_hardware_text_in_every_layout(facts):
    assert describe({"system_info": facts}, {}).hardware == CPU


def test_a_graphics_card_is_other_hardware():
    card = {"name": "RX 7900", "available": True}
    assert (
        describe({"system_info": {"Processor": CPU, "devices": {"amd_dgpu": [card]}}}, {}).hardware
        == f"RX 7900, {CPU}"
    )
    assert bench_hardware({"hardware": {"cpu": CPU, "gpu": [card]}}) == f"RX 7900, {CPU}"


def test_the_state_of_the_moment_is_no_system():
    facts = {
        "OS": "x",
        "model_storage": {"path": "/m", "free_bytes": 5},
        "gpu": [{"vram_used_gb": 1, "vram_gb": 8}],
    }
    assert describe({"system_info": facts}, {}).system == "OS: x; gpu: {'vram_gb': 8}"


def test_ryzen_ai_is_named_once():
    info = {"version": "1.6.0"}
    assert describe({"ryzen_ai_version_info": info}, {}).software == "Ryzen AI: 1.6.0"
    info["npu_artifacts"] = "npu-artifacts_1.6.0.zip"
    assert describe({"ryzen_ai_version_info": info}, {}).software == "Ryzen AI: npu-artifacts_1.6.0.zip"


def test_a_version_has_one_spelling():
    for document in ({"lemonade_version": "v11.7.0"}, {"hardware": {"lemonade_version": "11.7.0"}}):
        assert describe_machine(document)["software"] == "lemonade: 11.7.0"


def test_a_standard_error_is_its_score_s_deviation(tmp_path):
    write_build(tmp_path, "b", lm_eval_qa_acc=70.0, lm_eval_qa_acc_stderr=1.25)
    snapshot = read(tmp_path)
    assert [row["metrics"].get("lm_eval_qa_acc", {}).get("sd") for row in results(snapshot)] == [None, 1.25]
    assert snapshot.results["lemonade"].columns["lm_eval_qa_acc_stderr"].better is None


def test_a_stats_file_cut_anywhere_is_a_problem_or_unfinished(tmp_path):
    text = stats_text().rstrip()
    for size in range(0, len(text), 3):
        path = write_build(tmp_path, f"b{size}")
        path.write_text(text[:size])
        age(path)
    snapshot = read(tmp_path)
    named = {problem.path for problem in snapshot.problems}
    finished = {f"{run.path}/{path.name}" for run in snapshot.runs_by_id.values() if run.status == "finished"}
    assert finished and finished <= named


def test_a_response_log_cut_inside_a_line_is_unfinished(tmp_path):
    (path := tmp_path / "responses.jsonl").write_text(line(1, 50) + line(2, 50)[:30])
    age(path)
    assert [run.status for run in read(tmp_path).runs_by_id.values()] == ["incomplete"]
