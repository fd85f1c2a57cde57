"""The response log of `lemonade bench`: a JSON line for each measured run."""

import json
from collections.abc import Mapping
from dataclasses import dataclass

from benchtui.formats.base import File, Part, not_understood
from benchtui.formats.lemonade.scenarios import Samples, Workload
from benchtui.formats.parsing.documents import Record
from benchtui.formats.parsing.lines import LineParser, LineReader
from benchtui.formats.parsing.values import label, mapping

_LINE_KEYS = ("model", "scenario", "run_number")


@dataclass(slots=True)
class Responses:
    """The lines of one command."""

    path: str
    timestamp: str
    written: float
    samples: Mapping[Workload, Samples]
    is_latest: bool
    is_cut: bool = False
    """The log ends in the middle of a line after them."""


class ResponseLogReader(LineReader):
    def new_parser(self, file: File) -> LineParser:
        return _ResponseParser()


class _ResponseParser:
    """One file may hold several commands, each with a timestamp of its own."""

    def __init__(self) -> None:
        self._commands: dict[str, dict[Workload, Samples]] = {}
        self._changed: set[str] = set()
        self._latest = ""
        self._bad_lines: list[int] = []
        self._is_only_cut = False

    def feed(self, lines: list[str], first_number: int) -> None:
        for line_number, text in enumerate(lines, first_number):
            if line := _response(text):
                timestamp = _add(self._commands, line)
                self._changed |= {timestamp, self._latest}
                self._latest = timestamp
            elif text.strip():
                self._bad_lines.append(line_number)

    def take_changes(self, tail: str, file: File) -> dict[str, Part | None]:
        changed, self._changed = self._changed, set()
        commands, latest = self._commands, self._latest
        if line := _response(tail):
            # The tail counts in a copy, and its commands are given again next time, with or without it.
            commands = {timestamp: dict(samples) for timestamp, samples in commands.items()}
            latest = _add(commands, line)
            self._changed = {latest, self._latest}
        elif tail.strip():
            self._changed = {latest}
        self._is_only_cut = not commands and bool(tail.strip())
        parts: dict[str, Part | None] = {}
        for timestamp in changed | self._changed:
            parts[timestamp] = None
            if samples := commands.get(timestamp):
                data = Responses(file.path, timestamp, file.stamp.mtime, dict(samples), timestamp == latest)
                data.is_cut = data.is_latest and line is None and bool(tail.strip())
                seeks = (link_key(timestamp, next(iter(samples))),)
                parts[timestamp] = Part(f"{file.path}#{timestamp}", data, seeks=seeks)
        return parts

    def problem(self) -> str | None:
        if not self._bad_lines:
            return "ends in the middle of its first line" if self._is_only_cut else None
        return not_understood(len(self._bad_lines), "line", self._bad_lines[0])


def _response(text: str) -> Record | None:
    try:
        line = mapping(json.loads(text))
    except (ValueError, RecursionError):
        return None
    return line if all(key in line for key in _LINE_KEYS) else None


def _add(commands: dict[str, dict[Workload, Samples]], line: Record) -> str:
    timestamp = label(line.get("timestamp")) or ""
    workload = Workload.of(line["model"], line, line["scenario"])
    samples = commands.setdefault(timestamp, {})
    samples[workload] = samples.get(workload, Samples()).with_line(line)
    return timestamp


def link_key(timestamp: str | None, workload: Workload) -> str:
    """By which a log finds the JSON of the same command."""
    return f"{timestamp} {workload.model} {workload.backend}"
