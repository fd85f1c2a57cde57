"""The error lines of the interpreter, the benchmarks and the board, and what they mean."""

import re
from collections.abc import Sequence
from typing import NamedTuple

_N = "[0-9]{1,18}"
_SHORTFALL = (
    r"Failed to (?:resize buffer|allocate (?:tail |temp )?memory)\. "
    rf"Requested: ({_N}), available ({_N}), missing: ({_N})"
)
_OLD_SHORTFALL = rf"Arena size is too small for \w+ buffers\. ?Needed ({_N}) but only ({_N}) was available"
_MISSING_OPERATOR = r"Didn't find op for builtin opcode '(\w+)'"
_NO_REGISTRATION = r"Failed to get registration from op code (\w+)"
_MODEL_TOO_BIG = rf"Model buffer \(({_N}) bytes\) is too small for the model \({_N} bytes\)\.?"
_TOO_MANY_EVENTS = rf"MicroProfiler errored out because .* exceeded the maximum of ({_N})\."
_NODE = rf"Node (\S+) \(number ({_N})f?\) failed to (prepare|invoke) with status (-?{_N})"
_NOT_ALLOCATED = r"(?:tflite::MicroInterpreter::)?AllocateTensors(?:\(\))? failed\.?$"
_INVOCATION = r"(?:Model interpreter invocation failed: -?[0-9]+|\bInvoke(?:\(\))? failed\.?)$"
_CRASH = "|".join(
    (
        # ESP-IDF
        r"Guru Meditation Error(?:[^)]*\))?",
        r"abort\(\) was called at PC 0x[0-9a-fA-F]+",
        r"A stack overflow in task .* has been detected",
        r"^assert failed: \S+ \S+:[0-9]+.*",
        r"Brownout detector was triggered",
        # Zephyr
        r"\*{5} (?:HARD|MPU|BUS|USAGE|SECURE) FAULT \*{5}",
        r"ZEPHYR FATAL ERROR [0-9]+.*",
        # Mbed, the Pico SDK, and a handler of one's own
        r"\+\+ MbedOS (?:Fault Handler|Error Info) \+\+",
        r"\*\*\* PANIC \*\*\*",
        r"^\W*(?:Hard ?[Ff]ault|HARD ?FAULT)(?:[ _][Hh]andler)?(?:\W*$|[:!].*| at .*)",
        # A shell, for a benchmark on a PC
        r"Segmentation fault(?: +\(core dumped\)|: 11|$| {2})",
        r"(?:Aborted|Illegal instruction|Bus error|Floating point exception) *\(core dumped\)",
    )
)

_ERROR = re.compile(
    "|".join(
        (
            *(_SHORTFALL, _MISSING_OPERATOR, _NO_REGISTRATION, _MODEL_TOO_BIG, _TOO_MANY_EVENTS, _NODE),
            *(_OLD_SHORTFALL, _NOT_ALLOCATED, _INVOCATION, _CRASH),
            rf"Failed to allocate memory for \S+, {_N} bytes required",
            r"Failed starting model allocation\.$",
            r"^.* == kTfLiteOk failed at \S+ \(.*\)$",
            r"~~~SOME TESTS FAILED~~~",
        )
    )
)
# The regex is slow, and every error contains one of these: `ail` is in both `Failed` and `failed`.
_PREFILTER = (
    *("ail", "AIL", "op for", "too small", "errored", "Guru", "abort(", "overflow", "Brownout"),
    *("FAULT", "Fault", " fault", "dfault", "FATAL", "MbedOS", "PANIC", "dumped"),
)

_EXPLANATIONS = (
    (_MISSING_OPERATOR, "missing operator: {0} is not in the op resolver"),
    (_NO_REGISTRATION, "missing operator: {0} is not in the op resolver"),
    # The line's second number is the buffer's size again, not the model's.
    (_MODEL_TOO_BIG, "the model does not fit the model buffer of {0} bytes"),
    (_TOO_MANY_EVENTS, "the profiler aborted after {0} events: clear it between inferences"),
    (_NODE, "layer {1} ({0}) failed to {2}, with status {3}"),
    (f"({_CRASH})", "crashed: {0}"),
)


class Error(NamedTuple):
    line: int
    text: str


class Shortfall(NamedTuple):
    requested: int
    available: int
    missing: int
    """Covers only the first request that failed."""


def error_in(line: str) -> str | None:
    found = _ERROR.search(line) if any(map(line.__contains__, _PREFILTER)) else None
    return found[0] if found else None


def is_crash(text: str) -> bool:
    return re.match(_CRASH, text) is not None


def is_fatal(text: str) -> bool:
    """An application can carry on after a failed inference, but not after a failed start."""
    return not re.match(_INVOCATION, text) and "failed to invoke" not in text


def is_follow_up_crash(text: str, earlier: Sequence[Error]) -> bool:
    """A program that has failed to start often crashes next, which adds no information."""
    return is_crash(text) and any(is_fatal(error.text) and not is_crash(error.text) for error in earlier)


def starts_another_boot(text: str, earlier: Sequence[Error]) -> bool:
    """Whether this error belongs to a new boot, because the earlier errors ended the previous one."""
    if re.match(_MODEL_TOO_BIG, text):
        return True
    if any(error.text == text and is_fatal(text) for error in earlier):
        return True
    gave_up = any(re.match(f"{_NOT_ALLOCATED}|{_NO_REGISTRATION}|{_CRASH}", error.text) for error in earlier)
    return gave_up and re.match(f"{_SHORTFALL}|{_OLD_SHORTFALL}|{_MISSING_OPERATOR}", text) is not None


def shortfall_in(text: str) -> Shortfall | None:
    if old := re.match(_OLD_SHORTFALL, text):
        needed, available = map(int, old.groups())
        return Shortfall(needed, available, needed - available)
    found = re.match(_SHORTFALL, text)
    return Shortfall(*map(int, found.groups())) if found else None


def shortfall(errors: Sequence[Error]) -> Shortfall | None:
    return next(filter(None, (shortfall_in(error.text) for error in errors)), None)


def missing_operator(errors: Sequence[Error]) -> str | None:
    matches = (re.match(f"{_MISSING_OPERATOR}|{_NO_REGISTRATION}", error.text) for error in errors)
    return next((found[1] or found[2] for found in matches if found), None)


def cause(errors: Sequence[Error], capacity: int | None) -> Error:
    """The first error that has a known cause, reworded for the user."""
    for error in errors:
        if short := shortfall_in(error.text):
            words = f"arena too small by at least {short.missing:,} bytes"
            return Error(error.line, f"{words} (it has {capacity:,})" if capacity else words)
        for pattern, words in _EXPLANATIONS:
            if found := re.match(pattern, error.text):
                return Error(error.line, words.format(*found.groups()))
    return errors[0]
