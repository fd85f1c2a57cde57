"""`lemonade bench`: a JSON file written at the end, and a response log that grows while it runs."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from benchtui.files import Location
from benchtui.formats.base import File, Format, Part, Reader, UnreadableError, Update, read_text
from benchtui.formats.lemonade import scenarios
from benchtui.formats.lemonade.columns import SCENARIOS
from benchtui.formats.lemonade.response_log import ResponseLogReader, Responses, link_key
from benchtui.formats.lemonade.scenarios import Workload
from benchtui.formats.parsing.dates import instant
from benchtui.formats.parsing.documents import Record, documents, holds_object, outline
from benchtui.formats.parsing.values import flatten, label, mapping
from benchtui.formats.runs import UNCLOSED, mark_unclosed
from benchtui.model import HARDWARE, Check, Fields, Label, Log, Result, Run, Section, Status, Verdict
from benchtui.text import plural
from benchtui.watch.portable.content import HEAD_BYTES

_MAX_BYTES = 64 * 1024 * 1024
_SUMMARY_KEYS = ("models.config.measurement_runs", "models.results.recipe", "models.comparison")
_SINGLE_MODEL_KEYS = ({"config.measurement_runs", "results"}, {"model", "results.recipe"})


@dataclass(slots=True)
class _Summary:
    location: Location
    hardware: str
    started: float
    rows: list[tuple[Workload, Result]]
    context: Mapping[str, Label]


class LemonadeBench(Format):
    name = "lemonade-bench"
    tables = (SCENARIOS,)
    retried_by = ("model",)
    matrix = ("model", "scenario")
    looks_for = "the JSON and the response log of lemonade bench, under any name"
    made_by = "lemonade bench MODEL --output {stem}.json"
    phrases = ('"measurement_runs"', '"recipe"', '"run_number"', '"models"', '"results"')

    def claim(self, file: File) -> Reader | None:
        if _is_summary(file):
            return _SummaryReader()
        return ResponseLogReader() if _is_response_log(file) else None

    def assemble(self, parts: Sequence[Part]) -> list[Run]:
        summary = next((part.data for part in parts if isinstance(part.data, _Summary)), None)
        logs: list[Responses] = [part.data for part in parts if isinstance(part.data, Responses)]
        results = _rows(summary.rows if summary else [], logs)
        path = summary.location.path if summary else logs[0].path
        started = summary.started if summary else _local_instant(logs[0].timestamp) or logs[0].written
        # The log comes first, so the run keeps its id when the JSON joins it.
        run_id = f"{logs[0].path}#{logs[0].timestamp}" if logs else path
        failed = [row for row in results if not row.metrics]
        status = Status.FAILED if len(failed) == len(results) else Status.FINISHED
        run = Run(run_id, self.name, os.path.basename(path), path, started, status, results=results)
        run.labels = {name: _joined(results, name) for name in ("model", "backend")}
        run.context = summary.context if summary else {}
        run.place = {"fork_id": run.context.get("fork_id"), HARDWARE: summary.hardware if summary else None}
        run.place_unknown = summary is None
        run.versions = {"commit": run.context.get("commit")}
        run.checks = [_check(row, path) for row in results]
        run.detail = partial(_detail, summary.location if summary else None, [log.path for log in logs])
        if failed:
            run.note = f"{len(failed)} of {plural(len(results), 'scenario')} failed"
        elif not results:
            run.note = "no scenario was run"
        if summary is None:
            run.may_continue, run.last_write = logs[0].is_latest, logs[0].written
            if logs[0].is_cut:
                mark_unclosed(run)
        return [run]


def _is_summary(file: File) -> bool:
    """A file of scenarios, which is the command's input, has `measurement_runs` too."""
    if not file.mentions('"measurement_runs"', '"recipe"'):
        return False
    keys = outline(file)
    if not keys.isdisjoint(_SUMMARY_KEYS) or any(pair <= keys for pair in _SINGLE_MODEL_KEYS):
        return True
    # A captured stdout may have any number of progress lines before the JSON, and a comparison may be long.
    may_be_summary = not keys or not keys.isdisjoint(("models", "comparison", "compare_file"))
    if not may_be_summary or file.stamp.size <= HEAD_BYTES:
        return False
    return file.mentions('"measurement_runs"') and file.mentions('"models"', '"results"')


def _is_response_log(file: File) -> bool:
    keys = outline(file) if holds_object(file) else frozenset()
    # The keys are sorted, so an image in the first line's response hides those that follow it.
    if {"backend_args", "recipe", "response"} <= keys and "\n" not in file.head:
        return True
    has_setup = "recipe" in keys or "backend_args" in keys
    return has_setup and holds_object(file, "run_number", "recipe", "scenario")


class _SummaryReader(Reader):
    def read(self, file: File) -> Iterator[Update]:
        document = _load(file.location)
        entries = scenarios.model_entries(document)
        if not entries:
            raise UnreadableError("holds no model with results")
        timestamp = label(document.get("timestamp") or entries[0].get("timestamp"))
        context = {**scenarios.describe_machine(document), "commit": label(document.get("commit"))}
        rows = [*scenarios.summary_rows(document)]
        summary = _Summary(
            file.location,
            scenarios.describe_hardware(document),
            _local_instant(timestamp) or file.stamp.mtime,
            rows,
            context,
        )
        times = {timestamp, *(label(entry.get("timestamp")) for entry in entries)}
        offers = tuple({link_key(time, workload) for time in times for workload, _ in rows})
        yield Update({"": Part(file.path, summary, offers)}, whole=True)


def _rows(summarised: Sequence[tuple[Workload, Result]], logs: Sequence[Responses]) -> list[Result]:
    """The rows of the JSON, then those that only a log has."""
    logged = {workload: samples for log in logs for workload, samples in log.samples.items()}
    rows = [
        scenarios.with_samples(row, logged[workload]) if workload in logged else row
        for workload, row in summarised
    ]
    known = {workload for workload, _ in summarised}
    rows += [scenarios.sample_row(workload, logged[workload]) for workload in logged if workload not in known]
    return rows


def _load(location: Location) -> Record:
    document = next(documents(read_text(location, _MAX_BYTES)))
    if not document.is_closed:
        raise UnreadableError(f"not valid JSON: {UNCLOSED}")
    return document.content


def _local_instant(timestamp: str | None) -> float | None:
    """lemonade bench writes local time, and marks it as UTC."""
    return instant((timestamp or "").removesuffix("Z"))


def _joined(results: Sequence[Result], name: str) -> str | None:
    return ", ".join(dict.fromkeys(str(row.labels[name]) for row in results if row.labels[name])) or None


def _check(row: Result, path: str) -> Check:
    labels = {name: row.labels.get(name) for name in (*Workload._fields, "fork_id")}
    verdict = Verdict.FAILED if row.note else Verdict.PASSED
    return Check(str(labels["scenario"]), verdict, labels, row.note, path)


def _detail(summary: Location | None, log_paths: list[str]) -> list[Section]:
    logs: list[Section] = [Log(os.path.basename(path), path) for path in log_paths]
    if summary is None:
        return logs
    document = _load(summary)
    hardware = dict(mapping(document.get("hardware")))
    backends = hardware.pop("backends", None)
    if isinstance(hardware.get("gpu"), list):
        hardware["gpu"] = dict(enumerate(hardware["gpu"]))
    provenance = {key: value for key, value in document.items() if not isinstance(value, dict | list)}
    entries = scenarios.model_entries(document)
    return [
        *(Fields(f"Settings of {entry['model']}", flatten(entry.get("config"))) for entry in entries),
        Fields("System", flatten(hardware)),
        Fields("Versions", flatten(backends) + flatten(provenance)),
        *logs,
    ]
