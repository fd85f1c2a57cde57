"""hyperfine's `--export-json`, in the schemas of versions 1 and 2."""

from collections import Counter
from collections.abc import Mapping

from benchtui.credentials import MASK, is_credential
from benchtui.formats.base import File, Format, Reader
from benchtui.formats.columns import count_column, metric_column, own_labels, table_of, time_column
from benchtui.formats.metrics import doubted, from_samples, from_statistics, samples_of
from benchtui.formats.parsing.dates import instant
from benchtui.formats.parsing.documents import DocumentReader, Record, holds_object, outline
from benchtui.formats.parsing.values import count, flatten, items, label, mapping
from benchtui.formats.runs import note_failures
from benchtui.model import Better, Check, Column, Kind, Label, Metric, Result, Role, Run, Table, Tier, Verdict
from benchtui.units import number

_COMMAND = Column("command", "Command", Role.IDENTITY, importance=Tier.ALWAYS)
_FIGURES = (
    time_column("time", "Time", Better.LOWER, Tier.PROTECTED, "mean"),
    time_column("user", "User", None, Tier.NORMAL),
    time_column("system_time", "System", None, Tier.NORMAL),
    # Not judged: hyperfine 1 reports the peak of all commands so far.
    Column("memory", "Memory", Role.METRIC, Kind.NUMBER, "B", "MiB", importance=Tier.LOW),
    count_column("runs", "Runs", Role.INFO, Tier.NORMAL),
    count_column("failed_runs", "Failed", Role.INFO, Tier.HIDDEN),
)
_COUNTERS = tuple(
    metric_column(name, name.replace("_", " ").capitalize(), None, Tier.LOW)
    for name in ("instructions", "cpu_cycles", "cache_references", "cache_misses", "branch_misses")
)
# What hyperfine 2 calls each metric.
_MEASURED = {
    "time": "time_wall_clock",
    "user": "time_user",
    "system_time": "time_system",
    "memory": "memory_peak_resident",
    **{column.name: column.name for column in _COUNTERS},
}


class Hyperfine(Format):
    name = "hyperfine"
    brings_tables = True
    looks_for = "hyperfine's JSON export"
    run_labels = ("program",)
    matrix = ("check", "parameters")

    def claim(self, file: File) -> Reader | None:
        if not holds_object(file) or not ('"command"' in file.head or '"hyperfine_version"' in file.head):
            return None
        keys = outline(file)
        has_v2_header = {"schema_version", "metadata.hyperfine_version"} <= keys
        is_v2 = has_v2_header or "results.measurements.time_wall_clock" in keys
        is_v1 = "results.command" in keys and holds_object(file, "mean", "stddev")
        return _ExportReader(self.name) if is_v1 or is_v2 else None


class _ExportReader(DocumentReader):
    def fill(self, run: Run, document: Record) -> None:
        entries = [entry for entry in map(mapping, items(document.get("results"))) if "command" in entry]
        scans = [_parameters(entry) for entry in entries]
        scanned, columns = own_labels(
            scans, (_COMMAND, *_FIGURES, *_counters_in(entries)), Role.IDENTITY, Tier.HIGH
        )
        table = table_of(run.format, (_COMMAND, *columns, *_FIGURES), ("command",), "command")
        results, checks = [], []
        for entry, parameters in zip(entries, scanned, strict=True):
            result = _result(table, entry, parameters)
            results.append(result)
            checks.append(_check(entry, parameters, run.path, is_timed=bool(result.metrics)))
        run.results, run.checks = results, checks
        programs = (check.name.partition(" ")[0] for check in run.checks)
        run.labels = {"program": ", ".join(dict.fromkeys(programs))}
        metadata = mapping(document.get("metadata"))
        run.started = instant(metadata.get("start_time"))
        run.versions = {"hyperfine": label(metadata.get("hyperfine_version"))}
        run.context = dict(flatten({**mapping(metadata.get("platform")), **run.versions}))
        note_failures(run, "command")


def _name(entry: Record) -> str:
    """Version 1 writes a name in place of the command, and version 2 beside it."""
    name = str(entry.get("name") or entry["command"])
    # hyperfine substitutes parameter values into the command, where a secret can no longer be recognised.
    for parameter, value in _parameters(entry).items():
        if is_credential(parameter, str(value)):
            name = name.replace(str(value), MASK)
    return name


def _parameters(entry: Record) -> dict[str, object]:
    """Version 2 wraps each value."""
    return {
        name: mapping(value).get("value", value) for name, value in mapping(entry.get("parameters")).items()
    }


def _counters_in(entries: list[Record]) -> tuple[Column, ...]:
    return tuple(c for c in _COUNTERS if any(c.name in mapping(entry.get("summary")) for entry in entries))


def _result(table: Table, entry: Record, parameters: Mapping[str, Label]) -> Result:
    labels = {
        **parameters,
        "command": _name(entry),
        "runs": len(items(entry.get("measurements", entry.get("times")))) or None,
        "failed_runs": len(_bad_codes(entry)) if _exit_codes(entry) else None,
    }
    metrics = _metrics(entry)
    note = _failure(entry) or ("" if metrics else "no mean")
    return Result(table, labels, metrics, note, _counters_in([entry]))


def _check(entry: Record, parameters: Mapping[str, Label], path: str, *, is_timed: bool) -> Check:
    if failure := _failure(entry):
        verdict = Verdict.FAILED
    elif _exit_codes(entry) and is_timed:
        verdict = Verdict.PASSED
    else:
        verdict = Verdict.UNCHECKED
    scan = " ".join(f"{name}={value}" for name, value in sorted(parameters.items()))
    return Check(_name(entry), verdict, {"parameters": label(scan)}, failure, path)


def _exit_codes(entry: Record) -> list[object]:
    """None means killed by a signal."""
    measured = map(mapping, items(entry.get("measurements")))
    return [each["exit_code"] for each in measured if "exit_code" in each] or items(entry.get("exit_codes"))


def _bad_codes(entry: Record) -> list[object]:
    return [code for code in _exit_codes(entry) if number(code) != 0]


def _failure(entry: Record) -> str:
    endings = Counter("a signal" if code is None else f"exit code {code}" for code in _bad_codes(entry))
    if not endings:
        return ""
    (first, first_times), *others = endings.items()
    rest = "".join(f", {times} with {ending}" for ending, times in others)
    return f"{first_times} of {len(_exit_codes(entry))} runs ended with {first}{rest}"


def _metrics(entry: Record) -> dict[str, Metric]:
    metrics = _v2_metrics(entry) if "measurements" in entry or "summary" in entry else _v1_metrics(entry)
    if "time" not in metrics:
        return {}
    # A command that fails is still timed, but may not have done its work.
    return {**metrics, "time": doubted(metrics["time"]._replace(suspect=_failure(entry) or None))}


def _v1_metrics(entry: Record) -> dict[str, Metric]:
    metrics = {}
    if time := from_statistics(entry):
        times = samples_of(entry.get("times"))
        metrics["time"] = time._replace(n=len(times) or None, samples=times or None)
    for name, key in (("user", "user"), ("system_time", "system")):
        if (seconds := number(entry.get(key))) is not None:
            metrics[name] = Metric(seconds)
    if peaks := samples_of(entry.get("memory_usage_byte")):
        metrics["memory"] = from_samples(peaks)
    return metrics


def _v2_metrics(entry: Record) -> dict[str, Metric]:
    """Its JSON is in seconds and bytes, whatever units were asked for on screen."""
    measurements = [*map(mapping, items(entry.get("measurements")))]
    metrics = {}
    for name, key in _MEASURED.items():
        samples = samples_of([mapping(each.get(key)).get("value") for each in measurements])
        summary = mapping(mapping(entry.get("summary")).get(key))
        if stated := from_statistics(summary):
            metrics[name] = stated._replace(n=count(summary.get("count")), samples=samples or None)
        elif samples and name not in (column.name for column in _COUNTERS):
            metrics[name] = from_samples(samples)
    return metrics
