import pytest

from benchtui.formats.rpp.names import check_identity, parse
from tests.benchtui.formats.rpp.samples import (
    PERFORMANCE,
    QA,
    banner,
    echo,
    not_run,
    qa_file,
    running,
    timing,
)

FLIP = "flip_u8_Tensor_HOST_PKD3_toPKD3"
SINGLE = "Tensor_single_image_host"


def key(name, suite):
    return check_identity(parse(name), suite, "HOST", "correctness", False)[1]


@pytest.mark.parametrize(
    ("suite", "old", "new", "other"),
    [
        ("image", "flip_u8_Tensor_PLN3", "flip_u8_Tensor_PLN3_to_PLN3", "flip_u8_Tensor_PLN3_to_PKD3"),
        (
            "image",
            "erode_u8_Tensor_PLN1_kSize3",
            "erode_u8_Tensor_PLN1_to_PLN1_kernelSize3",
            "erode_u8_Tensor_PLN1_kSize5",
        ),
        (
            "image",
            "color_to_greyscale_u8_Tensor_PKD3",
            "color_to_greyscale_u8_Tensor_PKD3_to_PLN1",
            "color_to_greyscale_u8_Tensor_PLN3",
        ),
        (
            "image",
            "swap_channels_u8_Tensor_PKD3",
            "channel_permute_u8_Tensor_PKD3_to_PKD3_permOrder5",
            "channel_permute_u8_Tensor_PKD3_to_PKD3_permOrder0",
        ),
        ("misc", "transpose_2d_permOrder1", "transpose_2d_f32_permOrder1", "transpose_2d_u8_permOrder1"),
        ("misc", "log1p", "log1p_2d_i16_f32", "log1p_3d_i16_f32"),
    ],
)
def test_a_check_is_followed_by_what_it_tests(suite, old, new, other):
    assert key(old, suite) == key(new, suite) != key(other, suite)


def test_the_single_image_driver_has_its_own_rows_and_crashes(read, write):
    command = echo("0 0 20 0 0", PERFORMANCE, SINGLE)
    lines = (
        echo("0 0 2 0 0", PERFORMANCE, SINGLE),
        command,
        running(FLIP, 100),
        f"Running : {FLIP}",
        timing(1),
    )
    found = read(write(f"{PERFORMANCE}/{SINGLE}_pkd3_raw_performance_log.txt", *lines))
    assert found.verdicts == [("blend_u8_Tensor_HOST_PKD3_toPKD3", "crashed")]
    assert ([row["api"] for row in found.timings], found.problems) == (["SingleImage"], [])


def test_its_console_is_one_run_though_its_last_list_names_the_batch_driver(read, write):
    listed = qa_file(flip_u8_Tensor_PKD3_to_PKD3="PASSED")
    crash = not_run(("blend_u8_Tensor_HOST_PKD3_toPKD3", "-11  ( SIGSEGV ) "))
    found = read(
        write(
            "console.log",
            echo("0 0 2 0 0", QA, SINGLE),
            banner("Results of QA Test", SINGLE),
            *listed,
            *crash,
        )
    )
    assert ([run.labels["api"] for run in found.runs], found.totals) == (
        ["SingleImage"],
        {"passed": 1, "crashed": 1},
    )


def test_a_performance_log_cut_inside_a_line_is_unfinished(read, write):
    variant = "\n".join([echo("0 0 20 0 0", PERFORMANCE), running(FLIP, 100), timing(1)])
    for size in range(1, len(variant), 7):
        write(
            f"{size}/{PERFORMANCE}/Tensor_image_host_pkd3_raw_performance_log.txt",
            variant,
            variant[:size],
            end="",
        )
    top = write("whole").parent
    assert {run.status for run in read(top).runs} == {"incomplete"}
