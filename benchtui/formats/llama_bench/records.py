"""The records in llama-bench's JSON, JSON lines and CSV."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from benchtui.formats.base import UnreadableError
from benchtui.formats.parsing import delimited
from benchtui.formats.parsing.documents import CutShortError, Record, value_at
from benchtui.units import number

_SIGNS = ("avg_ts", "n_prompt", "n_gen")
_RECORD_START = re.compile(r'\{\s*(?:"|\Z)')
_BRACKET_LINE = re.compile(r"^[ \t]*(\]?)(\[?)[ \t]*$", re.MULTILINE)
_MOST_BAD_RECORDS = 100
_MOST_RESCANNED = 20 * delimited.MAX_BYTES
"""Each bad record costs a pass over the text, to find its line."""


@dataclass(slots=True)
class BenchCommand:
    """What one start of llama-bench wrote, as far as the file marks it."""

    records: list[Record] = field(default_factory=list)
    is_closed: bool = True


def are_its_fields(names: Collection[str]) -> bool:
    """Someone's summary of its output has some of them too, but names the model in a way of its own."""
    return all(name in names for name in (*_SIGNS, "model_filename")) and "model" not in names


def is_header(cells: Sequence[str]) -> bool:
    return are_its_fields([cell.replace(" ", "_") for cell in cells])


def from_csv(text: str, known: Sequence[str]) -> tuple[list[BenchCommand], dict[int, str]]:
    sheet = delimited.read_sheet(text, is_header, known)
    commands: dict[int, BenchCommand] = {}
    for row in sheet.rows:
        record = {name.lower().replace(" ", "_"): cell for name, cell in row.cells.items()}
        if fault := _fault(record):
            sheet.bad_lines[row.line] = fault
        else:
            commands.setdefault(row.section, BenchCommand()).records.append(record)
    found = [*commands.values()] or [BenchCommand(is_closed=False)]
    if sheet.is_cut:
        found[-1].is_closed = False
    return found, sheet.bad_lines


def from_json(text: str) -> tuple[list[BenchCommand], dict[int, str]]:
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
            fault = _fault(record)
        except CutShortError:
            commands[-1].is_closed = False
            return commands, bad_lines
        except ValueError:
            position, fault = found.end(), "not valid JSON"
        if not fault:
            commands[-1].records.append(record)
            continue
        bad_lines[text.count("\n", 0, found.start()) + 1] = fault
        if len(bad_lines) > _MOST_BAD_RECORDS or len(text) * len(bad_lines) > _MOST_RESCANNED:
            raise UnreadableError(f"too damaged to read: {delimited.left_out(bad_lines)}")


def _follow_brackets(between_records: str, commands: list[BenchCommand]) -> None:
    for closing, opening in _BRACKET_LINE.findall(between_records):
        if closing:
            commands[-1].is_closed = True
        if opening:
            commands.append(BenchCommand(is_closed=False))


def _fault(record: Record) -> str | None:
    return next((f"{key} is not a number" for key in _SIGNS if number(record.get(key)) is None), None)
