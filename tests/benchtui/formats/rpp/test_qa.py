import random

import pytest

from benchtui.demo import rpp as demo
from benchtui.model import Grid, Status
from tests.benchtui.formats.rpp.samples import (
    IMAGE_CONSOLE,
    IMAGE_VERDICTS,
    QA,
    RULE,
    WALL_TIME,
    audio_console,
    echo,
    footer,
    not_run,
    qa_file,
    running,
)

AUDIO = {"to_decibels": "PASSED", "resample": "FAILED"}
EVERY_OUTCOME = [
    ("flip_u8_Tensor_PKD3_to_PKD3", "passed"),
    ("flip_u8_Tensor_PKD3_to_PLN3", "failed"),
    ("flip_f32_Tensor_PLN1_to_PLN1", "unchecked"),
    ("jitter_u8_Tensor_PLN3_to_PLN3", "unchecked"),
    ("rotate_u8_Tensor_PKD3_to_PLN3_interpolationTypeBicubic", "skipped"),
    ("rotate_u8_Tensor_PLN3_to_PLN3_interpolationTypeBilinear", "crashed"),
]
LABELS = (
    "check",
    "suite",
    "backend",
    "group",
    "augmentation",
    "case",
    "depth",
    "layout",
    "parameter",
    "kind",
)


def audio_folder(second, backend="HOST"):
    return f"QA_RESULTS_AUDIO_{backend}_2025-03-04_05-06-0{second}/QA_results.txt"


def test_a_qa_file_alone_says_that_crashes_are_unknown(write, read):
    found = read(write(f"{QA}/QA_results.txt", *qa_file(**IMAGE_VERDICTS), end=""))
    (run,) = found.runs
    assert (run.name, run.status, run.may_continue) == (QA, Status.FAILED, False)
    assert run.labels == {"suite": "image", "backend": "HOST", "kind": "qa"}
    assert "crashes are unknown" in run.note
    assert [check["line"] for check in found.checks] == [1, 2]


def test_no_footer_is_unfinished(write, read):
    (run,) = read(write(f"{QA}/QA_results.txt", "flip_u8_Tensor_PKD3: PASSED")).runs
    assert (run.status, run.may_continue) == (Status.INCOMPLETE, True)


@pytest.mark.parametrize("name", ["QA_results.txt", "renamed.txt"])
def test_a_second_footer_is_ignored(write, read, name):
    (run,) = read(write(name, *qa_file(to_decibels="PASSED", resample="PASSED"), *footer(12, 3))).runs
    assert run.status is Status.FINISHED


def test_a_footer_that_counts_more_is_a_problem(write, read):
    found = read(write("QA_results.txt", "resample: PASSED", *footer(2, 1)))
    assert found.problems == ["its footer counts 2 verdicts, but it holds 1"]
    assert found.runs[0].status is Status.FAILED


def test_a_console_shows_every_outcome_once(write, read):
    found = read(write("console.log", *IMAGE_CONSOLE))
    assert found.verdicts == EVERY_OUTCOME
    assert all(check["message"] for check in found.checks[1:])
    assert "SIGSEGV" in found.checks[-1]["message"]
    assert [check["line"] for check in found.checks] == [5, 11, 16, 19, 24, 25]


def test_a_crash_is_named_from_its_echo_alone(write, read):
    assert read(write("console.log", *IMAGE_CONSOLE[:-2])).verdicts == EVERY_OUTCOME


def test_a_crash_has_the_name_and_labels_of_its_verdict_in_another_run(write, read):
    def labels(path):
        return [[check[name] for name in LABELS] for check in read(path).checks]

    folder = "QA_RESULTS_HOST_VOXEL_2025-03-04_05-06-07"
    for name, console in {
        f"{QA}/blend_u8_Tensor_PLN3": [echo("0 0 2 0 1 0 1 0", driver="Tensor_host")],
        f"{QA}/tensor_mean_u8_Tensor_PLN1": [echo("0 0 90 0 1 0 2 0")],
        f"{folder}/flip_voxel_Tensor_PLN3": [echo("1 4 1 0 1 3 2", folder, "Tensor_voxel_host")],
        "QA_RESULTS_MISC_HIP/normalize_3d_axisMask4": ["./Tensor_misc_hip 1 0 0 3 3 1 4"],
        "QA_RESULTS_MISC_HIP/log_3d_u8_f32": [
            "./Tensor_misc_hip 2 0 0 3 3 1",
            "General information on Tensor_misc_hip test suite availability:",
            *not_run(("log_u8_f32_", "-6 ( SIGABRT )"), driver="Tensor_misc_hip"),
        ],
    }.items():
        home, _, variant = name.partition("/")
        judged = write(f"{home}/QA_results.txt", f"{variant}: PASSED")
        assert labels(write("console.log", *console, RULE)) == labels(judged)


def test_a_console_joins_the_folder_that_it_names(write, read, tmp_path):
    console = write("logs/console.log", *IMAGE_CONSOLE[:6])
    write(f"{QA}/QA_results.txt", *qa_file(**IMAGE_VERDICTS))
    found = read(tmp_path)
    (run,) = found.runs
    assert run.id == str(tmp_path / QA)
    assert "unknown" not in run.note
    assert found.verdicts == EVERY_OUTCOME[:2]
    assert found.checks[0]["path"] == str(console)


def test_two_captures_of_a_run_count_once_and_lose_nothing(write, read, tmp_path):
    write("start.log", *IMAGE_CONSOLE[:21])
    write("end.log", *IMAGE_CONSOLE[17:])
    write(f"{QA}/QA_results.txt", *qa_file(**IMAGE_VERDICTS))
    assert sorted(read(tmp_path).verdicts) == sorted(EVERY_OUTCOME)


def test_a_console_joins_the_only_folder_with_its_verdicts(write, read, tmp_path):
    write("console.log", *audio_console(**AUDIO))
    write(audio_folder(1), *qa_file(**AUDIO))
    write(audio_folder(2, "HIP"), *qa_file(**AUDIO))
    write(audio_folder(3), *qa_file(**{**AUDIO, "resample": "PASSED"}))
    assert len(read(tmp_path).runs) == 3
    write(audio_folder(4), *qa_file(**AUDIO))
    assert len(read(tmp_path).runs) == 5


def test_one_log_holds_several_runs(write, read, tmp_path):
    stopped = audio_console(**AUDIO)[:10]
    write("ctest.log", *(f"2: {line}" for line in [*IMAGE_CONSOLE, *stopped, *audio_console(**AUDIO) * 2]))
    runs = read(tmp_path / "ctest.log").runs
    assert [run.labels["suite"] for run in runs] == ["image", "audio", "audio", "audio"]
    assert [run.status for run in runs] == ["failed", "incomplete", "failed", "failed"]
    assert not any(run.may_continue for run in runs)


def test_a_variant_under_way_is_no_crash(write, read):
    found = read(write("console.log", *IMAGE_CONSOLE[:7]))
    assert found.totals == {"passed": 1}
    assert "flip_u8_Tensor_PKD3_to_PLN3" in found.runs[0].note


def test_exit_statuses(write, read):
    lines = not_run(
        ("blend_u8_Tensor_HIP_PKD3_toPKD3", "-6  ( RPP_ERROR_NOT_IMPLEMENTED ) "),
        ("blend_f32_Tensor_HIP_PKD3_toPKD3", "-2  ( RPP_ERROR_INVALID_ARGUMENTS ) "),
        ("crop_u8_Tensor_HIP_PLN1_toPLN1", "-6 terminate called\n  what(): no memory\n ( SIGABRT ) "),
        driver="Tensor_image_hip",
    )
    found = read(
        write("paste.txt", *lines, "9 functionality variants requested by test_suite_image_hip were")
    )
    assert [check["verdict"] for check in found.checks] == ["skipped", "crashed", "crashed"]
    assert found.checks[2]["message"] == "SIGABRT (exit status -6)"
    assert "9 variants not implemented" in found.runs[0].note


def test_a_paste_counts_its_last_line_without_a_newline(write, read):
    found = read(write("paste.txt", "3: slice_Tensor_PKD3: PASSED", "3: slice_Tensor_PLN3: FAILED", end=""))
    assert found.totals == {"passed": 1, "failed": 1}
    assert found.runs[0].labels["suite"] == "voxel"


def test_a_summary_alone_says_why_it_gives_nothing(write, read):
    found = read(write("paste.txt", *footer(8, 7)))
    assert not found.checks
    assert "none of the verdicts" in found.problems[0]
    assert found.runs[0].status is Status.FAILED


def test_other_programs_verdicts_are_passed_over(write, read):
    found = read(write("other.log", "log: PASSED", "test_tensor: FAILED", "Running tests").parent)
    assert not found.runs and not found.problems


def test_a_console_is_found_after_build_output(write, read):
    build = [f"[ {n % 100}%] Building CXX object {n}.o" for n in range(3000)]
    assert read(write("console.log", *build, *IMAGE_CONSOLE)).verdicts == EVERY_OUTCOME


def test_a_run_without_qa_mode_is_unchecked(write, read):
    lines = echo("0 0 0 0 1 0 0 0", "OUTPUT_IMAGES_HOST"), running("brightness_u8_Tensor_HOST_PKD3_toPKD3")
    found = read(write("console.log", *lines, WALL_TIME, RULE))
    assert (found.totals, found.runs[0].labels["kind"]) == ({"unchecked": 1}, "unit")


@pytest.mark.parametrize(
    "foreign", ["\ufffd\0\ufffd", "selftest: FAILED", "Running out of ideas", "-----", "7"]
)
def test_a_foreign_line_anywhere_among_the_variants_costs_nothing(write, read, foreign):
    for position in range(27):
        lines = [*IMAGE_CONSOLE[:position], foreign, *IMAGE_CONSOLE[position:]]
        assert read(write("console.log", *lines)).verdicts == EVERY_OUTCOME


def test_any_one_cut_line_costs_no_verdict_and_invents_no_crash(write, read):
    for position, line in enumerate(IMAGE_CONSOLE):
        lines = [*IMAGE_CONSOLE[:position], line[: len(line) // 2], *IMAGE_CONSOLE[position + 1 :]]
        totals = read(write("console.log", *lines)).totals
        assert (totals["passed"], totals["failed"], totals["crashed"]) == (1, 1, 1), line


@pytest.mark.parametrize(
    ("encoding", "line_end"),
    [("utf-8", "\r\n"), ("utf-8-sig", "\n"), ("utf-16", "\r\n"), ("utf-8", " \t\n\n")],
)
def test_encodings_and_line_ends(tmp_path, read, encoding, line_end):
    (tmp_path / "console.log").write_bytes(line_end.join(IMAGE_CONSOLE).encode(encoding))
    found = read(tmp_path)
    assert (found.verdicts, found.problems) == (EVERY_OUTCOME, [])


@pytest.mark.parametrize("name", ["console.log", "QA_results.txt"])
def test_lines_that_end_in_cr_alone_are_named_as_the_cause(write, read, name):
    found = read(write(name, "\r".join(qa_file(**IMAGE_VERDICTS)), end="\r"))
    assert found.problems == ["its lines end in CR alone: convert them to LF or CR LF"]


def test_coverage(write, read):
    (run,) = read(write("console.log", *IMAGE_CONSOLE)).runs
    assert run.coverage == "3 of 54 augmentations ran; 46 can get a verdict, 1 got one"
    (grid,) = (section for section in run.detail() if isinstance(section, Grid))
    states = {row[1]: row[2] for row in grid.rows}
    assert [states[name] for name in ("flip", "fog", "blend")] == ["judged", "unchecked: random", "not seen"]
    assert "erode" not in states


def test_the_demo_has_a_failure_and_a_crash_that_passed_before(tmp_path, read):
    assert sum(demo.play(tmp_path, random.Random(0))) == pytest.approx(demo.PLAY_SECONDS)
    found = read(tmp_path)
    runs = sorted(found.runs, key=lambda run: run.started)
    assert [run.status for run in runs] == ["finished", "finished", "failed"]
    broken = [name for name, verdict in found.verdicts if verdict in ("failed", "crashed")]
    assert len(broken) == 2 and all((name, "passed") in found.verdicts for name in broken)
    assert found.timings and not found.problems
