"""The records in llama-bench's JSON, JSON lines and CSV."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

from benchtui.formats.base import UnreadableError
from benchtui.formats.parsing import delimited
from benchtui.formats.parsing.documents import Record, TruncatedJsonError, value_at
from benchtui.units import number

_REQUIRED = ("avg_ts", "n_prompt", "n_gen")
_RECORD_START = re.compile(r'\{\s*(?:"|\Z)')
_BRACKET_LINE = re.compile(r"^[ \t]*(\]?)(\[?)[ \t]*$", re.MULTILINE)
# It may follow JSON's closing brace on the same line.
_ERROR = re.compile(
    r"(?:main|llama[-_]bench): ((?:error: |failed to parse cpu-mask|threadpool create failed).*)"
)
# Progress and the library's log, as in `load_tensors: ...`. Markdown's reader needs the build and the GPUs.
_STDERR = re.compile(
    rf"^(?!{_ERROR.pattern}|build: |ggml_vulkan: |.*avg_ts)(?:[\w.~-]+: .*|\.+)$", re.MULTILINE
)
_DEVICE_LINE = re.compile(r"^(?: +Device \d+|ggml_vulkan|build): .*", re.MULTILINE)
_MAX_ERRORS = 1000
_MAX_BAD_RECORDS = 100
_MAX_RESCANNED = 20 * delimited.MAX_BYTES
"""Each bad record costs a pass over the text, to find its line."""


@dataclass(slots=True)
class BenchCommand:
    """The output of one llama-bench invocation, as far as the file delimits it."""

    records: list[Record] = field(default_factory=list)
    is_closed: bool = True
    error: str = ""
    """What it printed as it gave up."""


Parsed = tuple[list[BenchCommand], dict[int, str]]
"""The commands, and why each line that is left out could not be read."""


def from_output(text: str, parse: Callable[[str], Parsed]) -> Parsed:
    """An error ends its command, so the text between two errors is parsed by itself."""
    commands, bad_lines, skipped = list[BenchCommand](), dict[int, str](), 0
    parts = _ERROR.split(_STDERR.sub("", text), _MAX_ERRORS)
    for part, error in zip(parts[::2], [*parts[1::2], ""], strict=True):
        found, bad = parse(part)
        if error:
            found = found or [BenchCommand()]
            found[-1].error = error
        commands += found
        bad_lines |= {skipped + line: why for line, why in bad.items()}
        skipped += part.count("\n")
    return commands, bad_lines


def has_bench_fields(names: Collection[str]) -> bool:
    """A user's summary of the output may have these fields too, but has a `model` field of its own."""
    return all(name in names for name in (*_REQUIRED, "model_filename")) and "model" not in names


def is_header(cells: Sequence[str]) -> bool:
    return has_bench_fields([cell.replace(" ", "_") for cell in cells])


def from_csv(text: str, known: Sequence[str]) -> Parsed:
    if not delimited.find_header(text, is_header):
        return [], {}
    sheet = delimited.read_sheet(_DEVICE_LINE.sub("", text), is_header, known)
    commands: dict[int, BenchCommand] = {}
    for row in sheet.rows:
        record = {name.lower().replace(" ", "_"): cell for name, cell in row.cells.items()}
        if error := _record_error(record):
            sheet.bad_lines[row.line] = error
        else:
            commands.setdefault(row.section, BenchCommand()).records.append(record)
    found = [*commands.values()] or [BenchCommand(is_closed=False)]
    if sheet.is_cut:
        found[-1].is_closed = False
    return found, sheet.bad_lines


def from_json(text: str) -> Parsed:
    """Record by record: arrays may be unclosed or appended to, and stderr may be mixed in."""
    commands, bad_lines = [BenchCommand()], dict[int, str]()
    position = 0
    while True:
        found = _RECORD_START.search(text, position)
        _follow_brackets(text[position : found.start() if found else len(text)], commands)
        if found is None:
            return commands, bad_lines
        try:
            record, position = value_at(text, found.start())
            error = _record_error(record)
        except TruncatedJsonError:
            commands[-1].is_closed = False
            return commands, bad_lines
        except ValueError:
            position, error = found.end(), "not valid JSON"
        if not error:
            commands[-1].records.append(record)
            continue
        bad_lines[text.count("\n", 0, found.start()) + 1] = error
        if len(bad_lines) > _MAX_BAD_RECORDS or len(text) * len(bad_lines) > _MAX_RESCANNED:
            raise UnreadableError(f"too damaged to read: {delimited.left_out(bad_lines)}")


def _follow_brackets(between_records: str, commands: list[BenchCommand]) -> None:
    for closing, opening in _BRACKET_LINE.findall(between_records):
        if closing:
            commands[-1].is_closed = True
        if opening:
            commands.append(BenchCommand(is_closed=False))


def _record_error(record: Record) -> str | None:
    return next((f"{key} is not a number" for key in _REQUIRED if number(record.get(key)) is None), None)
