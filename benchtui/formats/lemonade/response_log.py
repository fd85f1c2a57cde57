"""The response log of `lemonade bench`: a JSON line for each measured run."""

import copy
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from benchtui.formats.base import File, Part, Update, not_understood
from benchtui.formats.lemonade.scenarios import Samples, Workload
from benchtui.formats.parsing.documents import Record
from benchtui.formats.parsing.lines import LineParser, LineReader, Tail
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

    def feed(self, lines: list[str], first_number: int) -> None:
        for line_number, text in enumerate(lines, first_number):
            if line := _response(text):
                timestamp = label(line.get("timestamp")) or ""
                workload = Workload.of(line["model"], line, line["scenario"])
                samples = self._commands.setdefault(timestamp, {})
                samples[workload] = samples.get(workload, Samples()).with_line(line)
                self._changed |= {timestamp, self._latest}
                self._latest = timestamp
            elif text.strip():
                self._bad_lines.append(line_number)

    def take_settled(self, file: File) -> dict[str, Part]:
        changed, self._changed = self._changed, set()
        return self._parts(changed - {self._latest}, file, is_cut=False)

    def is_whole(self, tail: str) -> bool:
        return _response(tail) is not None

    def fork(self) -> Self:
        clone = copy.copy(self)
        clone._commands = {timestamp: dict(samples) for timestamp, samples in self._commands.items()}
        clone._changed = set()
        return clone

    def finish(self, tail: Tail, file: File) -> Update:
        problem = "ends in the middle of its first line" if tail.is_cut and not self._commands else None
        if self._bad_lines:
            problem = not_understood(len(self._bad_lines), "line", self._bad_lines[0])
        return Update(self._parts({*self._changed, self._latest}, file, is_cut=tail.is_cut), problem=problem)

    def _parts(self, timestamps: set[str], file: File, *, is_cut: bool) -> dict[str, Part]:
        parts = {}
        for timestamp in timestamps:
            if samples := self._commands.get(timestamp):
                is_latest = timestamp == self._latest
                data = Responses(
                    file.path, timestamp, file.stamp.mtime, dict(samples), is_latest, is_latest and is_cut
                )
                seeks = (link_key(timestamp, next(iter(samples))),)
                parts[timestamp] = Part(f"{file.path}#{timestamp}", data, seeks=seeks)
        return parts


def _response(text: str) -> Record | None:
    try:
        line = mapping(json.loads(text))
    except (ValueError, RecursionError):
        return None
    return line if all(key in line for key in _LINE_KEYS) else None


def link_key(timestamp: str | None, workload: Workload) -> str:
    """The key that links a log to the JSON of the same command."""
    return f"{timestamp} {workload.model} {workload.backend}"
