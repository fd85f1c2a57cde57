import pytest

from tests.benchtui.formats.tflm.reading import Capture

EVENTS = "CONV_2D took 5000 ticks (5 ms).\nSOFTMAX took 100 ticks (0 ms).\n"


def checks(tmp_path, text):
    runs = Capture(tmp_path / "board.log").append(text).runs
    return [(check.verdict, check.line) for run in runs for check in run.checks]


@pytest.mark.parametrize(
    "crash",
    [
        "Guru Meditation Error: Core  0 panic'ed (LoadProhibited). Exception was unhandled.\nRebooting...",
        "CONV_2D took 50Guru Meditation Error: Core  0 panic'ed (LoadProhibited).",
        "abort() was called at PC 0x400d1234 on core 0",
        "***ERROR*** A stack overflow in task main has been detected.",
        "[00:00:01.000,000] <err> os: ***** HARD FAULT *****\n<err> os: >>> ZEPHYR FATAL ERROR 0: CPU exception",
        "E: >>> ZEPHYR FATAL ERROR 2: Stack overflow on CPU 0",
        "++ MbedOS Fault Handler ++\n\nFaultType: HardFault\n++ MbedOS Error Info ++",
        "*** PANIC ***",
        "HardFault_Handler",
        "run.sh: line 3:   41 Segmentation fault      (core dumped) ./tflm_benchmark",
    ],
)
def test_a_crash_is_found_at_its_first_line(tmp_path, crash):
    assert checks(tmp_path, f"{EVENTS}{crash}\n") == [("crashed", 3)]


@pytest.mark.parametrize("line", ["HardFault handler installed", "hard faults: 0", "using the default arena"])
def test_talk_of_faults_is_no_crash(tmp_path, line):
    assert checks(tmp_path, f"{EVENTS}{line}\n") == [("unchecked", 1)]


def test_a_crash_stands_through_a_reboot_until_a_run_passes(tmp_path):
    assert checks(tmp_path, f"{EVENTS}*** PANIC ***\n{EVENTS}") == [("crashed", 3)]
    assert checks(tmp_path, "~~~ALL TESTS PASSED~~~\n") == [("crashed", 3), ("passed", 4)]


def test_a_crash_alone_is_no_sign_of_tflm(tmp_path):
    assert checks(tmp_path, "*** PANIC ***\n") == []


@pytest.mark.parametrize("which", ["all", "activation"])
def test_an_old_arena_error_is_the_cause_of_the_crash_after_it(tmp_path, which):
    text = f"Arena size is too small for {which} buffers. Needed 9000 but only 6400 was available.\n*** PANIC ***\n"
    assert checks(tmp_path, text) == [("failed", 1)]
    assert Capture(tmp_path / "board.log").read().runs[0].note == "arena too small by at least 2,600 bytes"
