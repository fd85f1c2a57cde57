"""Synthetic lines in the wording of RPP's test suite."""

QA = "QA_RESULTS_HOST_2025-03-04_05-06-07"
PERFORMANCE = "OUTPUT_PERFORMANCE_LOGS_HOST_2025-03-04_05-06-07"
RULE = "-" * 90
WALL_TIME = "CPU Backend Wall Time: 1.5 ms/batch"


def echo(arguments, folder=QA, driver="Tensor_image_host"):
    return f"./{driver} /data/one /data/two /work dir/{folder} {arguments}"


def running(name, runs=1, batch="3 images"):
    return f"Running {name} {runs} times (each time with a batch size of {batch}) and computing mean statistics..."


def timing(average):
    return f"max,min,avg wall times in ms/batch = {average * 2:.6f},{average / 2:.6f},{average:.6f}"


def banner(title, driver="Tensor_image_host"):
    return f"{'-' * 34} {title} - {driver} {'-' * 34}"


def footer(requested, passed):
    return [
        "",
        "Final Results of Tests:",
        f"    - Total test cases including all subvariants REQUESTED = {requested}",
        f"    - Total test cases including all subvariants PASSED = {passed}",
    ]


def not_run(*entries, driver="Tensor_image_host"):
    lines = [f"{name} - Returned non-zero exit status : {status}" for name, status in entries]
    return [banner("Log of function variants requested but not run", driver), *lines]


def audio_console(**verdicts):
    lines = []
    for case, (name, verdict) in enumerate(verdicts.items()):
        lines += [f"./Tensor_audio_host /data/sounds {case} 1 0 1 3", running(name, batch="3 audio files")]
        lines += [f"Results for Test case: {name}", f"{verdict}!", RULE]
    return [*lines, banner("Results of QA Test", "Tensor_audio_host"), *qa_file(**verdicts)]


def qa_file(**verdicts):
    lines = [f"{name}: {verdict}" for name, verdict in verdicts.items()]
    return [*lines, *footer(len(lines), [*verdicts.values()].count("PASSED"))]


IMAGE_VERDICTS = {"flip_u8_Tensor_PKD3_to_PKD3": "PASSED", "flip_u8_Tensor_PKD3_to_PLN3": "FAILED"}
IMAGE_CONSOLE = [
    echo("0 0 20 0 1 0 0 0"),
    running("flip_u8_Tensor_HOST_PKD3_toPKD3"),
    WALL_TIME,
    "Results for flip_u8_Tensor_PKD3_to_PKD3 :",
    "PASSED!",
    RULE,
    echo("0 1 20 0 1 0 0 0"),
    running("flip_u8_Tensor_HOST_PKD3_toPLN3"),
    WALL_TIME,
    "Results for flip_u8_Tensor_PKD3_to_PLN3 :",
    "FAILED! 2/3 outputs are matching with reference outputs",
    RULE,
    echo("2 0 20 0 1 0 2 0"),
    running("flip_f32_Tensor_HOST_PLN1_toPLN1"),
    WALL_TIME,
    " unable to open file : /golden/flip_f32_Tensor.bin",
    RULE,
    echo("0 0 6 0 1 0 1 0"),
    running("jitter_u8_Tensor_HOST_PLN3_toPLN3"),
    WALL_TIME,
    RULE,
    echo("0 1 23 2 0"),
    running("rotate_u8_Tensor_HOST_PKD3_toPLN3_interpolationTypeBicubic"),
    "The functionality rotate_u8_Tensor_HOST_PKD3_toPLN3_interpolationTypeBicubic doesn't yet exist in RPP",
    echo("0 0 23 1 0"),
    RULE,
    banner("Results of QA Test"),
    *qa_file(**IMAGE_VERDICTS),
    *not_run(("rotate_u8_Tensor_HOST_PLN3_toPLN3", "-11  ( SIGSEGV ) ")),
]
