import pytest

from benchtui.formats.parsing.logs import strip_decoration

PREFIXES = [
    "[2026-01-05 08:00:01.250] ",
    "[2026-01-05T08:00:01.250Z] ",
    "[Mon Jan 05 08:00:01.250 2026] ",
    "2026-01-05T08:00:01.1234567Z ",
    "08:00:01.250 -> ",
    "08:00:01.250 > ",
    "08:00:01.2500 [INFO] uart0: [host: 2.5s (+3ms)|virt:  9.1ms (+0.2ms)] ",
    "[00:00:01.250,000] <inf> main: ",
    "[   12.345678] ",
    "\x1b[0;32mI (125) main: ",
    "12: ",
    "2026-01-05T08:00:01.1234567Z 3: \x1b[1m",
    "\r",
]


@pytest.mark.parametrize("prefix", PREFIXES)
def test_a_prefix_is_taken_off_every_line_and_indentation_is_kept(prefix):
    lines = ["first", "   indented | 4", "[[ Table ]]: Arena"]
    assert strip_decoration("\n".join(prefix + line for line in lines)).split("\n") == lines


@pytest.mark.parametrize("prefix", PREFIXES[:-1])
def test_an_empty_line_may_have_lost_the_space_after_its_prefix(prefix):
    bare = prefix.rstrip()
    assert strip_decoration(f"{bare}\n{bare}\r\n{bare}") == "\n\r\n"


@pytest.mark.parametrize(
    "line",
    [
        "[RecordingMicroAllocator] Arena allocation total 8 bytes",
        "0,CONV_2D,17",
        "1/8 Test #1: image_qa",
        "DEPTHWISE_CONV_2D took 5 ticks (0 ms).",
        "ratio 12: wide",
        "4:3 frames",
        "",
    ],
)
def test_a_programs_own_line_is_left_alone(line):
    assert strip_decoration(f"{line}\n{line}") == f"{line}\n{line}"


def test_an_unfinished_escape_does_not_swallow_the_next_line():
    assert strip_decoration("\x1b]0;title\nnext\x07\n\x1b[\nlast").count("\n") == 3
