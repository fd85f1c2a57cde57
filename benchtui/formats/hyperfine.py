"""hyperfine's `--export-json`."""

from collections.abc import Mapping

from benchtui.formats.base import File, Format, Reader
from benchtui.formats.columns import count_column, own_labels, table_of, time_column
from benchtui.formats.documents import DocumentReader, Record, holds_object
from benchtui.formats.metrics import doubted, from_samples, from_statistics, samples_of
from benchtui.formats.runs import note_failures
from benchtui.formats.values import items, label, mapping, number
from benchtui.model import Better, Check, Column, Kind, Label, Metric, Result, Role, Run, Table, Tier, Verdict

_COMMAND = Column("command", "Command", Role.IDENTITY, importance=Tier.ALWAYS)
_FIGURES = (
    time_column("time", "Time", Better.LOWER, 95, "mean"),
    time_column("user", "User", None, 54),
    time_column("system_time", "System", None, 52),
    # Not judged: hyperfine reports the peak of all commands so far.
    Column("memory", "Memory", Role.METRIC, Kind.NUMBER, "B", "MiB", importance=30),
    count_column("runs", "Runs", Role.INFO, 50),
    count_column("failed_runs", "Failed", Role.INFO, 0),
)


class Hyperfine(Format):
    name = "hyperfine"
    brings_tables = True
    looks_for = "hyperfine's JSON export"
    run_labels = ("program",)
    matrix = ("check", "parameters")

    def claim(self, file: File) -> Reader | None:
        is_export = '"command"' in file.head and holds_object(file, "results", "mean", "stddev")
        return _ExportReader(self.name) if is_export else None


class _ExportReader(DocumentReader):
    def fill(self, run: Run, document: Record) -> None:
        entries = [entry for entry in map(mapping, items(document.get("results"))) if "command" in entry]
        scans = [mapping(entry.get("parameters")) for entry in entries]
        scanned, columns = own_labels(scans, (_COMMAND, *_FIGURES), Role.IDENTITY, 70)
        table = table_of(run.format, (_COMMAND, *columns, *_FIGURES), ("command",), "command")
        pairs = [*zip(entries, scanned, strict=True)]
        run.results = [_result(table, entry, parameters) for entry, parameters in pairs]
        run.checks = [_check(entry, parameters, run.path) for entry, parameters in pairs]
        programs = (check.name.partition(" ")[0] for check in run.checks)
        run.labels = {"program": ", ".join(dict.fromkeys(programs))}
        note_failures(run, "command")


def _result(table: Table, entry: Record, parameters: Mapping[str, Label]) -> Result:
    labels = {
        **parameters,
        "command": str(entry["command"]),
        "runs": len(items(entry.get("times"))) or None,
        "failed_runs": len(_bad_codes(entry)) if _exit_codes(entry) else None,
    }
    metrics = _metrics(entry)
    return Result(table, labels, metrics, _failure(entry) or ("" if metrics else "no mean"))


def _check(entry: Record, parameters: Mapping[str, Label], path: str) -> Check:
    if failure := _failure(entry):
        verdict = Verdict.FAILED
    elif _exit_codes(entry) and number(entry.get("mean")) is not None:
        verdict = Verdict.PASSED
    else:
        verdict = Verdict.UNCHECKED
    scan = " ".join(f"{name}={value}" for name, value in sorted(parameters.items()))
    return Check(str(entry["command"]), verdict, {"parameters": label(scan)}, failure, path)


def _exit_codes(entry: Record) -> list[object]:
    """None stands for a signal."""
    return items(entry.get("exit_codes"))


def _bad_codes(entry: Record) -> list[object]:
    return [code for code in _exit_codes(entry) if number(code) != 0]


def _failure(entry: Record) -> str:
    bad_codes = _bad_codes(entry)
    if not bad_codes:
        return ""
    how = "a signal" if bad_codes[0] is None else f"exit code {bad_codes[0]}"
    return f"{len(bad_codes)} of {len(_exit_codes(entry))} runs ended with {how}"


def _metrics(entry: Record) -> dict[str, Metric]:
    time = from_statistics(entry)
    if time is None:
        return {}
    times = samples_of(entry.get("times"))
    # A command that fails is still timed, but may not have done its work.
    time = time._replace(n=len(times) or None, samples=times or None, suspect=_failure(entry) or None)
    metrics = {"time": doubted(time)}
    for name, key in (("user", "user"), ("system_time", "system")):
        if (seconds := number(entry.get(key))) is not None:
            metrics[name] = Metric(seconds)
    if peaks := samples_of(entry.get("memory_usage_byte")):
        metrics["memory"] = from_samples(peaks)
    return metrics
