"""One-line failure messages. They omit the test's name, so that tests with the same error group together."""

import re

from benchtui.text import strip_escapes

NO_REASON = "no reason given"
_MESSAGE_CHARACTERS = 400
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]{6,16}\b")
_MARKED_LINES = re.compile(r"(?:^E(?: .*)?(?:\n|\Z))+", re.M)
_FIRST_FRAME = re.compile(r"\n[ \t]*at \S")
_ERROR_WORDS = re.compile(
    r"(?<!\b0 )(?:error\b|\bfail(?:ed|ure|s)?\b|\bfatal|\bassert|exception\b|\bmismatch|\bunable to|\babort|what\(\))",
    re.I,
)
_DETAILS_FOLLOW = (":", "Failure")
_DETAIL_LINES = 3


def readable(text: str) -> str:
    """Strips ANSI escapes, whose ESC pytest writes as `#x1B`."""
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


def mentions_error(line: str) -> bool:
    return bool(_ERROR_WORDS.search(line))


def in_output(text: str) -> str:
    """The first line of a program's output that mentions an error, if any."""
    # googletest's lines in brackets name the test, and say nothing else.
    lines = [
        line.strip() for line in readable(text).split("\n") if not line.startswith(("[ RUN ", "[  FAILED"))
    ]
    for at, line in enumerate(lines):
        if line.startswith("Traceback"):
            return in_traceback("\n".join(lines[at:]))
        if mentions_error(line):
            return " ".join(lines[at : at + 1 + _DETAIL_LINES]) if line.endswith(_DETAILS_FOLLOW) else line
    return ""


def in_phase(phase: str, cause: str) -> str:
    """Formats a collection, setup or teardown error as pytest does."""
    if phase == "collect":
        return f"collection failure: {cause}"
    return f'failed on {phase} with "{cause.strip()}"'
