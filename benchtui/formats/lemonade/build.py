"""Turns a build's stats into a run."""

import os
import re
from datetime import UTC, datetime
from functools import partial

from benchtui.formats.base import File
from benchtui.formats.lemonade import environment
from benchtui.formats.lemonade.build_files import log_name, selected_tools
from benchtui.formats.lemonade.columns import BUILDS
from benchtui.formats.lemonade.detail import build_detail
from benchtui.formats.lemonade.measurements import gives_scores, is_benchmark, score_row, timing_rows
from benchtui.formats.lemonade.yaml_files import YamlDocument
from benchtui.formats.parsing.values import label
from benchtui.model import HARDWARE, Check, Label, Result, Run, Stage, Status, Verdict
from benchtui.text import decode, strip_escapes
from benchtui.units import number

FORMAT_NAME = "lemonade"

_STATUSES = {
    "successful": Status.FINISHED,
    "error": Status.FAILED,
    "timeout": Status.FAILED,
    "killed": Status.KILLED,
    "incomplete": Status.INCOMPLETE,
}
_VERDICTS = {
    Status.FINISHED: Verdict.PASSED,
    Status.FAILED: Verdict.FAILED,
    Status.KILLED: Verdict.CRASHED,
    Status.INCOMPLETE: Verdict.UNCHECKED,
    None: Verdict.SKIPPED,
}
_FOLDER_TIME = re.compile(r"_\d{4}y_\d\dm_\d\dd_\d\dh_\d\dm_\d\ds$")
_EXCEPTION = re.compile(r"^[\w.]*(?:Error|Exception)\b.*", re.MULTILINE)
# A tool rewrites the stats file soon after it starts, though a download can come between.
_OWN_WRITE_SLACK_SECONDS = 600
_LOG_TAIL_BYTES = 512
_NOTE_CHARACTERS = 500
_NO_RESULTS = "reported success, but gave no results"


def read_status(text: object) -> Status | None:
    return _STATUSES.get(text.lower()) if isinstance(text, str) else None


def to_run(
    file: File, stats: YamlDocument, state: YamlDocument, started: float | None, with_checks: bool
) -> Run:
    folder = file.folder
    name = os.path.basename(folder.path)
    stages = _stages(file, stats)
    identity: dict[str, Label] = {
        "model": label(stats.get("checkpoint")) or _FOLDER_TIME.sub("", name),
        "device": label(stats.get("device")),
        "dtype": label(stats.get("dtype")),
        "backend": label(stats.get("backend")),
    }
    system, hardware, software = environment.describe(stats, state)
    context: dict[str, Label] = {"system": system, "software": software}
    labels = {**identity, **context, "local_model_folder": label(stats.get("local_model_folder"))}
    timings = timing_rows(stats, labels, stages)
    benchmarked = bool(timings) or any(is_benchmark(stage.name) for stage in stages)
    # Without a benchmark, the scores take the key of the placeholder row that they replace.
    scores = score_row(stats, labels, "scores" if benchmarked else "0")
    results = [*timings, scores] if scores else timings

    status = _status(stats, stages, has_results=bool(results))
    without_results = _tools_without_results(stages, has_timings=bool(timings), has_scores=bool(scores))
    note = _note(stats, status, stages, without_results)
    if not results and (status is not Status.FINISHED or without_results):
        results = [Result(BUILDS, labels, {}, note, placeholder=True, key="0")]

    started = started or _time_in_name(name) or file.stamp.mtime
    run = Run(folder.path, FORMAT_NAME, name, folder.path, started, status, identity, context, stages, note)
    run.detail = partial(build_detail, file.location)
    run.results = results
    run.place = {HARDWARE: hardware}
    run.place_unknown = "system_info" not in stats and status is not Status.FINISHED
    if with_checks:
        run.checks = [_check(file, stage, identity, note, stage.name in without_results) for stage in stages]
    durations = [stage.seconds for stage in stages if stage.seconds is not None]
    if status is Status.INCOMPLETE:
        _add_liveness(run, file, stats, state, last_tool_start=started + sum(durations))
    elif durations:
        run.seconds = sum(durations)
    return run


def _add_liveness(
    run: Run, file: File, stats: YamlDocument, state: YamlDocument, last_tool_start: float
) -> None:
    run.may_continue = True
    run.owner = label(state.get("uid"))
    run.last_write = max(file.folder.stamp(sibling).mtime for sibling in file.folder.files)
    if "build_status" in stats and file.stamp.mtime < last_tool_start + _OWN_WRITE_SLACK_SECONDS:
        run.own_write = run.last_write


def _tools_without_results(stages: tuple[Stage, ...], *, has_timings: bool, has_scores: bool) -> list[str]:
    """The tools that reported success but gave none of their expected results."""
    return [
        stage.name
        for stage in stages
        if stage.status is Status.FINISHED
        and ((not has_timings and is_benchmark(stage.name)) or (not has_scores and gives_scores(stage.name)))
    ]


def _stages(file: File, stats: YamlDocument) -> tuple[Stage, ...]:
    tools = selected_tools(stats) or [
        key.removeprefix("tool_status:") for key in stats if key.startswith("tool_status:")
    ]
    stages = []
    for tool in tools:
        status = read_status(stats.get(f"tool_status:{tool}"))
        seconds = number(stats.get(f"tool_duration:{tool}"))
        if status is Status.INCOMPLETE and seconds is not None and _log_ends_in_interrupt(file, tool):
            status = Status.KILLED
        stages.append(Stage(tool, status, seconds))
    return tuple(stages)


def _log_ends_in_interrupt(file: File, tool: str) -> bool:
    if log_name(tool) not in file.folder.files:
        return False
    try:
        with file.location.parent.child(log_name(tool)).open() as log:
            log.seek(max(log.stamp().size - _LOG_TAIL_BYTES, 0))
            return strip_escapes(decode(log.read(_LOG_TAIL_BYTES))).rstrip().endswith("KeyboardInterrupt")
    except OSError:
        return False


def _status(stats: YamlDocument, stages: tuple[Stage, ...], *, has_results: bool) -> Status:
    status = read_status(stats.get("build_status"))
    if status is not None and status is not Status.INCOMPLETE:
        return status
    seen = {stage.status for stage in stages}
    # Builds made through the Python API have no status.
    if status is None and Status.FAILED in seen:
        return Status.FAILED
    if status is None and (seen == {Status.FINISHED} or (not seen and (has_results or "response" in stats))):
        return Status.FINISHED
    return Status.KILLED if Status.KILLED in seen else Status.INCOMPLETE


def _note(stats: YamlDocument, status: Status, stages: tuple[Stage, ...], without_results: list[str]) -> str:
    if status is Status.FAILED:
        return _why_failed(stats, _first_tool(stages, status) or "the build")
    if status is Status.KILLED and (tool := _first_tool(stages, status)):
        return f"{tool} was interrupted"
    return f"{without_results[0]} {_NO_RESULTS}" if without_results else ""


def _first_tool(stages: tuple[Stage, ...], status: Status) -> str | None:
    return next((stage.name for stage in stages if stage.status is status), None)


def _why_failed(stats: YamlDocument, tool: str) -> str:
    if log := strip_escapes(label(stats.get("error_log")) or "").strip():
        lines: list[str] = _EXCEPTION.findall(log) or log.splitlines()
        return lines[-1].strip()[:_NOTE_CHARACTERS]
    if stats.get("build_status") == "timeout":
        return f"{tool} timed out"
    return f"{tool} failed and left no log; an argument may have been rejected"


def _check(file: File, stage: Stage, identity: dict[str, Label], note: str, without_results: bool) -> Check:
    verdict = Verdict.UNCHECKED if without_results else _VERDICTS[stage.status]
    if verdict in (Verdict.FAILED, Verdict.CRASHED):
        message = note
    elif verdict is Verdict.UNCHECKED:
        message = _NO_RESULTS if without_results else "has not ended"
    else:
        message = "not started" if verdict is Verdict.SKIPPED else ""
    log = log_name(stage.name)
    path = f"{file.folder.path}{os.sep}{log}" if log in file.folder.files else file.path
    return Check(stage.name, verdict, {**identity, "tool": stage.name}, message, path)


def _time_in_name(name: str) -> float | None:
    found = _FOLDER_TIME.search(name)
    if found is None:
        return None
    try:
        return datetime.strptime(found[0], "_%Yy_%mm_%dd_%Hh_%Mm_%Ss").replace(tzinfo=UTC).timestamp()
    except ValueError:
        return None
