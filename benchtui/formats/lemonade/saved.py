"""The files that `lemonade report` saves, in its layout and under its names, since scripts read them."""

from collections.abc import Callable, Iterable
from datetime import UTC, datetime

from benchtui.credentials import masked_value
from benchtui.files import Location
from benchtui.formats.base import UnreadableError
from benchtui.formats.lemonade import environment
from benchtui.formats.lemonade.build import FORMAT_NAME
from benchtui.formats.lemonade.build_files import LEMONADE_STATS, STATS_FILES
from benchtui.formats.lemonade.columns import is_score
from benchtui.formats.lemonade.yaml_files import YamlDocument, load_mapping
from benchtui.model import Problem, Run, Status

_ABSENT = "-"
_TIMINGS = ("seconds_to_first_token", "token_generation_tokens_per_second")
_PERF_ORDER = ("checkpoint", "device", "dtype", "system_info", "sw_versions")
_ALWAYS_IN_PERF = ("checkpoint", "device", "dtype", "ryzen_ai_version_info", "timestamp")
_ALWAYS_WITH_TIMINGS = ("prompt_tokens", *_TIMINGS, "std_dev_seconds_to_first_token", "max_memory_used_gbyte")


def file_stem(*, perf: bool) -> str:
    return f"{datetime.now(UTC):%Y-%m-%d-%H%M%S}_perf" if perf else f"{datetime.now():%Y-%m-%d}"


def saved_rows(
    runs: Iterable[Run], locate: Callable[[str], Location], *, perf: bool
) -> tuple[list[list[object]], list[Problem]]:
    """A header and a row for each build, or nothing if there is no build to list."""
    builds = [run for run in runs if run.format == FORMAT_NAME]
    records, problems = [], []
    for run in sorted(builds, key=lambda run: (run.started, run.name)):
        folder = locate(run.path)
        try:
            name = min({*folder.names()} & {*STATS_FILES}, default=LEMONADE_STATS)
            stats = load_mapping(folder.child(name))
        except (UnreadableError, OSError) as error:
            problems.append(Problem(run.path, f"left out of the saved CSV: {error}"))
            continue
        record = _perf_record(stats) if perf else _basic_record(stats, run)
        if record is not None:
            records.append(record)
    if perf:
        records.sort(key=lambda record: [str(record[key] or "") for key in _PERF_ORDER])
    header = sorted({key for record in records for key in record})
    rows = [[_masked(key, record.get(key, _ABSENT)) for key in header] for record in records]
    return ([[*header], *rows] if rows else []), problems


def _masked(key: str, value: object) -> object:
    return value if (clean := masked_value(key, str(value))) == str(value) else clean


def _basic_record(stats: YamlDocument, run: Run) -> YamlDocument:
    record = {key.lower(): value for key, value in stats.items()}
    # lemonade says "killed" of every unfinished build, even one that is running.
    if run.status is Status.KILLED:
        statuses = [key for key in record if key == "build_status" or key.startswith("tool_status:")]
        record |= {key: "killed" for key in statuses if record[key] == "incomplete"}
    return record


def _perf_record(stats: YamlDocument) -> YamlDocument | None:
    record = {key: value for key, value in stats.items() if is_score(key.removesuffix("_units"))}
    if any(key in stats for key in _TIMINGS):
        record = {**dict.fromkeys(_ALWAYS_WITH_TIMINGS), **stats}
        if "tool_status:huggingface-bench" not in stats:
            record.setdefault("std_dev_tokens_per_second", None)
    if not record:
        return None
    return {
        **record,
        **{key: stats.get(key) for key in _ALWAYS_IN_PERF},
        "system_info": [f"{name}: {value}" for name, value in environment.system_facts(stats).items()],
        "sw_versions": environment.reported_versions(stats),
    }
