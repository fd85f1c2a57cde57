"""Why a test failed, in one line that leaves out which test it was, so that tests with one error agree."""

import re

from benchtui.text import strip_escapes

NO_REASON = "no reason given"
_MESSAGE_CHARACTERS = 400
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]{6,16}\b")
_MARKED_LINES = re.compile(r"(?:^E(?: .*)?(?:\n|\Z))+", re.M)
_FIRST_FRAME = re.compile(r"\n[ \t]*at \S")
_TELLING = re.compile(
    r"(?<!\b0 )(?:error\b|\bfail(?:ed|ure|s)?\b|\bfatal|\bassert|exception\b|\bmismatch|\bunable to|\babort|what\(\))",
    re.I,
)
_ANNOUNCES = (":", "Failure")
_LINES_ANNOUNCED = 3


def readable(text: str) -> str:
    """pytest spells out the escape character."""
    return strip_escapes(text.replace("#x1B[", "\x1b["))


def one_line(text: str) -> str:
    line = _ADDRESS.sub("", " ".join(readable(text).split()))
    return line if len(line) <= _MESSAGE_CHARACTERS else line[: _MESSAGE_CHARACTERS - 1] + "…"


def in_traceback(text: str) -> str:
    """The exception, without the frames."""
    text = readable(text).strip()
    if marked := _MARKED_LINES.findall(text):  # pytest starts its lines with E; the last was raised last.
        return "\n".join(line[1:] for line in marked[-1].splitlines())
    if text.startswith("Traceback"):
        return text.rpartition("\n")[2]
    return _FIRST_FRAME.split(text, 1)[0]


def is_telling(line: str) -> bool:
    return bool(_TELLING.search(line))


def in_output(text: str) -> str:
    """The first line of a program's output that speaks of trouble, if any does."""
    # googletest's lines in brackets name the test, and say nothing else.
    lines = [
        line.strip() for line in readable(text).split("\n") if not line.startswith(("[ RUN ", "[  FAILED"))
    ]
    for at, line in enumerate(lines):
        if line.startswith("Traceback"):
            return in_traceback("\n".join(lines[at:]))
        if is_telling(line):
            return " ".join(lines[at : at + 1 + _LINES_ANNOUNCED]) if line.endswith(_ANNOUNCES) else line
    return ""


def in_phase(phase: str, cause: str) -> str:
    """As pytest words an error outside the test itself."""
    if phase == "collect":
        return f"collection failure: {cause}"
    return f'failed on {phase} with "{cause.strip()}"'
