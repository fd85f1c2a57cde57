import pytest

from tests.benchtui.formats.rpp.samples import PERFORMANCE, banner, echo, footer, not_run, running, timing

MISC_FOLDER = "OUTPUT_PERFORMANCE_MISC_LOGS_HOST_2025-03-04_05-06-07"
MISC_ECHO = "./Tensor_misc_host 1 1 0 3 3 10 2"
MISC_RUNNING = running("normalize_3d_axisMask2", 10)
FLIP = running("flip_u8_Tensor_HOST_PKD3_toPLN3", 50, "8 images")


def log(layout, api="Tensor_image"):
    return f"{PERFORMANCE}/{api}_host_{layout}_raw_performance_log.txt"


def test_a_timing(write, read):
    (row,) = read(write(log("pkd3"), echo("0 1 20 0 0", PERFORMANCE), FLIP, timing(4))).timings
    assert (row["time"], row["time.min"], row["time.max"], row["time.n"]) == (0.004, 0.002, 0.008, 50)
    assert (row["suite"], row["group"], row["case"]) == ("image", "geometric_augmentations", 20)
    assert (row["layout"], row["batch_size"], row["runs"], row["api"]) == ("PKD3→PLN3", 8, 50, "Tensor")


def test_the_old_api_prints_seconds(write, read):
    lines = running("phase_u8_BatchPD_HOST_PLN1_toPLN1", 100), "max,min,avg = 0.300000,0.100000,0.200000"
    (row,) = read(write(log("pln1", "BatchPD"), *lines)).timings
    assert (row["time"], row["api"]) == (0.2, "BatchPD")


def test_doubled_voxel_lines_count_once(write, read):
    line = running("slice_f32_Tensor_HOST_PLN1_toPLN1", 10)
    found = read(write("Tensor_voxel_host_pln1_raw_performance_log.txt", line, line, timing(3) * 2))
    assert [(row["suite"], row["case"], row["time"]) for row in found.timings] == [("voxel", 1, 0.003)]
    assert not found.checks


def test_repeated_misc_names_get_their_depth_by_position_and_join_their_console(write, read, tmp_path):
    first, second = [MISC_RUNNING, timing(1)], [MISC_RUNNING, timing(2)]
    path = f"{MISC_FOLDER}/Tensor_misc_host_raw_performance_log.txt"
    write(path, MISC_ECHO, *first, MISC_ECHO, MISC_ECHO, *second)
    crash = not_run(("normalize_f16_3d_axisMask2", "-11 ( SIGSEGV )"), driver="Tensor_misc_host")
    write("console.log", *first, *second, f"Opened log file -> /elsewhere/{path}", *crash)
    found = read(tmp_path)
    assert len(found.runs) == 1
    assert [(row["depth"], row["time"]) for row in found.timings] == [("u8", 0.001), ("f32", 0.002)]
    (check,) = found.checks
    assert (check["verdict"], check["depth"], check["kind"]) == ("crashed", "f16", "performance")
    assert "SIGSEGV" in check["message"]


def test_crashed_and_refused_variants(write, read):
    lines = [echo("1 0 49 5 0", PERFORMANCE), echo("0 0 86 0 0", PERFORMANCE)]
    found = read(write(log("pln1"), *lines, "case 86 does not exist for PLN1 layout"))
    assert found.verdicts == [
        ("box_filter_f16_Tensor_HOST_PLN1_toPLN1_kernelSize5", "crashed"),
        ("color_to_greyscale_u8_Tensor_HOST_PLN1_toPLN1", "skipped"),
    ]


def test_a_last_echo_is_a_crash_once_the_runner_is_seen_to_go_on(write, read, tmp_path):
    write(log("pkd3"), echo("0 1 20 0 0", PERFORMANCE), FLIP, timing(1), echo("6 1 20 0 0", PERFORMANCE))
    found = read(tmp_path)
    assert (found.verdicts, found.runs[0].status) == ([], "incomplete")
    write(log("pln3"), echo("0 0 20 0 0", PERFORMANCE), running("flip_u8_Tensor_HOST_PLN3_toPLN3"), timing(1))
    assert read(tmp_path).verdicts == [("flip_u8_i8_Tensor_HOST_PKD3_toPLN3", "crashed")]


def test_a_timing_never_takes_an_earlier_name(write, read):
    found = read(
        write(log("pkd3"), FLIP, timing(1), echo("1 0 20 0 0", PERFORMANCE), FLIP[:30], timing(2), FLIP)
    )
    assert [row["time"] for row in found.timings] == [0.001]
    assert found.problems == ["1 line not understood, the first at line 5"]
    assert not found.totals["crashed"]


@pytest.mark.parametrize("damaged", [timing(1)[:-3], timing(1)[:20], "ma", "\ufffd" + timing(1)])
def test_a_damaged_timing_is_neither_a_result_nor_a_crash(write, read, damaged):
    found = read(write(log("pkd3"), FLIP, damaged, running("flip_f32_Tensor_HOST_PKD3_toPKD3"), timing(2)))
    assert ([row["depth"] for row in found.timings], found.totals) == (["f32"], {"unchecked": 1})


def test_chatter_before_a_timing_costs_nothing(write, read):
    found = read(write(log("pkd3"), FLIP, "ROCPRofiler: 1 contexts collected", "\ufffd", timing(1), end=""))
    assert (len(found.timings), found.checks, found.problems) == (1, [], [])


def test_performance_qa(write, read, tmp_path):
    write(log("pkd3"), FLIP, timing(1))
    write(f"{PERFORMANCE}/QA_results.txt", *footer(1, 0), end="")
    found = read(tmp_path)
    assert "0 of 1 passed" in found.runs[0].note and not found.problems
    table = "| flip_u8_BatchPD_PKD3 | flip_u8_Tensor_PKD3 | -25   | FAILED      |"
    results = banner("Results of QA Test", "Tensor_host"), "flip_u8_Tensor_PKD3: FAILED", table
    write("console.log", FLIP, timing(1), *results, *footer(1, 0))
    found = read(tmp_path)
    (check,) = found.checks
    assert (len(found.runs), len(found.timings)) == (1, 1)
    assert (check["check"], check["kind"]) == ("flip_u8_Tensor_PKD3", "performance")
    assert "-25%" in check["message"]


def test_a_folder_of_another_name_keeps_suites_apart(write, read, tmp_path):
    for name in ("Tensor_host_pkd3", "Tensor_host_pln3", "Tensor_voxel_host_pkd3"):
        write(f"kept/{name}_raw_performance_log.txt", running("slice_u8_Tensor_HOST_PKD3_toPKD3"), timing(1))
    assert sorted(run.labels["suite"] for run in read(tmp_path).runs) == ["image", "voxel"]
