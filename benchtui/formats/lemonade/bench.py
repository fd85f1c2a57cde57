"""`lemonade bench`: a JSON file written at the end, and a response log that grows while it runs."""

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from benchtui.formats.base import File, Format, Part, Reader, UnreadableError, Update, read_text
from benchtui.formats.lemonade import scenarios
from benchtui.formats.lemonade.columns import SCENARIOS
from benchtui.formats.lemonade.scenarios import Record, Samples, Workload
from benchtui.formats.lines import LineParser, LineReader
from benchtui.formats.values import flatten, instant, label, mapping
from benchtui.model import Check, Fields, Label, Log, Result, Run, Section, Status, Verdict
from benchtui.text import plural

MAX_BYTES = 64 * 1024 * 1024

_JSON_START = re.compile(r'^[ \t]*\{\s*"', re.MULTILINE)
_LINE_KEYS = ("model", "scenario", "run_number")


@dataclass(slots=True)
class _Summary:
    path: str
    started: float
    rows: list[tuple[Workload, Result]]
    context: Mapping[str, Label]


@dataclass(slots=True)
class _Responses:
    path: str
    timestamp: str
    written: float
    samples: Mapping[Workload, Samples]
    is_latest: bool


class LemonadeBench(Format):
    name = "lemonade-bench"
    tables = (SCENARIOS,)
    series = ("model",)
    matrix = ("model", "scenario")
    looks_for = "the JSON and the response log of lemonade bench, under any name"

    def claim(self, file: File) -> Reader | None:
        if not _JSON_START.search(file.head) and not file.mentions('"measurement_runs"'):
            return None
        if file.mentions('"measurement_runs"') or (
            file.mentions('"scenarios"') and file.mentions('"recipe"')
        ):
            return _SummaryReader()
        return _ResponseLogReader() if file.mentions('"run_number"') and file.mentions('"recipe"') else None

    def assemble(self, parts: Sequence[Part]) -> list[Run]:
        summary = next((part.data for part in parts if isinstance(part.data, _Summary)), None)
        logs: list[_Responses] = [part.data for part in parts if isinstance(part.data, _Responses)]
        samples = {workload: found for log in logs for workload, found in log.samples.items()}
        summarised = summary.rows if summary else []
        results = [
            scenarios.with_samples(row, samples[workload]) if workload in samples else row
            for workload, row in summarised
        ]
        known = {workload for workload, _ in summarised}
        results += [scenarios.sample_row(*entry) for entry in samples.items() if entry[0] not in known]

        path = summary.path if summary else logs[0].path
        started = summary.started if summary else _local_instant(logs[0].timestamp) or logs[0].written
        # The log comes first, so the run keeps its id when the JSON joins it.
        run_id = f"{logs[0].path}#{logs[0].timestamp}" if logs else path
        failed = [row for row in results if not row.metrics]
        status = Status.FAILED if len(failed) == len(results) else Status.FINISHED
        run = Run(run_id, self.name, os.path.basename(path), path, started, status, results=results)
        run.labels = {name: _joined(results, name) for name in ("model", "backend")}
        run.context = summary.context if summary else {}
        run.checks = [_check(row, path) for row in results]
        run.detail = partial(_detail, summary.path if summary else None, [log.path for log in logs])
        if failed:
            run.note = f"{len(failed)} of {plural(len(results), 'scenario')} failed"
        elif not results:
            run.note = "no scenario was run"
        if summary is None:
            run.may_continue, run.last_write = logs[0].is_latest, logs[0].written
        return [run]


class _SummaryReader(Reader):
    def read(self, file: File) -> Iterator[Update]:
        document = _load(file.path)
        entries = scenarios.model_entries(document)
        if not entries:
            raise UnreadableError("holds no model with results")
        timestamp = label(document.get("timestamp") or entries[0].get("timestamp"))
        context = {**scenarios.describe_machine(document), "commit": label(document.get("commit"))}
        rows = [*scenarios.summary_rows(document)]
        summary = _Summary(file.path, _local_instant(timestamp) or file.stamp.mtime, rows, context)
        times = {timestamp, *(label(entry.get("timestamp")) for entry in entries)}
        offers = tuple({_link(time, workload) for time in times for workload, _ in rows})
        yield Update({"": Part(file.path, summary, offers)}, whole=True)


class _ResponseLogReader(LineReader):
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
                timestamp = _add(self._commands, line)
                self._changed |= {timestamp, self._latest}
                self._latest = timestamp
            elif text.strip():
                self._bad_lines.append(line_number)

    def take_changes(self, tail: str, file: File) -> dict[str, Part | None]:
        changed, self._changed = self._changed, set()
        commands, latest = self._commands, self._latest
        if line := _response(tail):
            commands = {timestamp: dict(samples) for timestamp, samples in commands.items()}
            latest = _add(commands, line)
            self._changed = {latest, self._latest}
        parts: dict[str, Part | None] = {}
        for timestamp in changed | self._changed:
            parts[timestamp] = None
            if samples := commands.get(timestamp):
                data = _Responses(file.path, timestamp, file.stamp.mtime, dict(samples), timestamp == latest)
                seeks = (_link(timestamp, next(iter(samples))),)
                parts[timestamp] = Part(f"{file.path}#{timestamp}", data, seeks=seeks)
        return parts

    def problem(self) -> str | None:
        if not self._bad_lines:
            return None
        return (
            f"{plural(len(self._bad_lines), 'line')} not understood, the first at line {self._bad_lines[0]}"
        )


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


def _link(timestamp: str | None, workload: Workload) -> str:
    return f"{timestamp} {workload.model} {workload.backend}"


def _load(path: str) -> Record:
    text = read_text(path, MAX_BYTES)
    # A captured stdout has progress lines around the JSON.
    start = _JSON_START.search(text)
    if start is None:
        raise UnreadableError("holds no JSON object" if text.strip() else "empty")
    try:
        return mapping(json.JSONDecoder().raw_decode(text, text.index("{", start.start()))[0])
    except ValueError as error:
        raise UnreadableError(f"not valid JSON: {error}") from error


def _local_instant(timestamp: str | None) -> float | None:
    """lemonade bench writes local time, and marks it as UTC."""
    return instant((timestamp or "").removesuffix("Z"))


def _joined(results: Sequence[Result], name: str) -> str | None:
    return ", ".join(dict.fromkeys(str(row.labels[name]) for row in results if row.labels[name])) or None


def _check(row: Result, path: str) -> Check:
    labels = {name: row.labels.get(name) for name in (*Workload._fields, "fork_id")}
    verdict = Verdict.FAILED if row.note else Verdict.PASSED
    return Check(str(labels["scenario"]), verdict, labels, row.note, path)


def _detail(summary_path: str | None, log_paths: list[str]) -> list[Section]:
    logs: list[Section] = [Log(os.path.basename(path), path) for path in log_paths]
    if summary_path is None:
        return logs
    document = _load(summary_path)
    hardware = dict(mapping(document.get("hardware")))
    backends = hardware.pop("backends", None)
    if isinstance(hardware.get("gpu"), list):
        hardware["gpu"] = dict(enumerate(hardware["gpu"]))
    provenance = {key: value for key, value in document.items() if not isinstance(value, dict | list)}
    return [
        *(
            Fields(f"Settings of {e['model']}", flatten(e.get("config")))
            for e in scenarios.model_entries(document)
        ),
        Fields("System", flatten(hardware)),
        Fields("Versions", flatten(backends) + flatten(provenance)),
        *logs,
    ]
