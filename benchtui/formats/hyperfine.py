"""hyperfine's `--export-json`."""

from benchtui.formats import shapes
from benchtui.formats.base import File, Format, Reader
from benchtui.formats.documents import DocumentReader, Record, holds_object, note_failures
from benchtui.formats.values import items, label, mapping, number
from benchtui.model import Better, Check, Column, Kind, Metric, Result, Role, Run, Verdict

_COMMAND = Column("command", "Command", Role.IDENTITY, importance=100)
_FIGURES = (
    shapes.time_column("time", "Time", Better.LOWER, 95, "mean"),
    shapes.time_column("user", "User", None, 54),
    shapes.time_column("system_time", "System", None, 52),
    # Not judged: hyperfine reports the peak of all commands so far.
    Column("memory", "Memory", Role.METRIC, Kind.NUMBER, "B", "MiB", importance=30),
    shapes.count_column("runs", "Runs", Role.INFO, 50),
    shapes.count_column("failed_runs", "Failed", Role.INFO, 0),
)


class Hyperfine(Format):
    name = "hyperfine"
    tables = ()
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
        scanned, columns = shapes.own_labels(scans, (_COMMAND, *_FIGURES), Role.IDENTITY, 70)
        table = shapes.table_of(run.format, (_COMMAND, *columns, *_FIGURES), ("command",))
        results, checks = [], []
        for entry, parameters in zip(entries, scanned, strict=True):
            command, codes = str(entry["command"]), items(entry.get("exit_codes"))
            bad = [code for code in codes if number(code) != 0]
            failure = _failure(bad, len(codes))
            labels = {**parameters, "command": command, "runs": len(items(entry.get("times"))) or None}
            labels["failed_runs"] = len(bad) if codes else None
            metrics = _metrics(entry, failure)
            results.append(Result(table, labels, metrics, failure or ("" if metrics else "no mean")))
            verdict = Verdict.FAILED if bad else Verdict.PASSED if codes and metrics else Verdict.UNCHECKED
            scan = " ".join(f"{name}={value}" for name, value in sorted(parameters.items()))
            checks.append(Check(command, verdict, {"parameters": label(scan)}, failure, run.path))
        run.results, run.checks = results, checks
        run.labels = {"program": ", ".join(dict.fromkeys(check.name.partition(" ")[0] for check in checks))}
        note_failures(run, "command")


def _failure(bad_codes: list[object], runs: int) -> str:
    if not bad_codes:
        return ""
    how = "a signal" if bad_codes[0] is None else f"exit code {bad_codes[0]}"
    return f"{len(bad_codes)} of {runs} runs ended with {how}"


def _metrics(entry: Record, failure: str) -> dict[str, Metric]:
    mean, sd, median, low, high = (
        number(entry.get(key)) for key in ("mean", "stddev", "median", "min", "max")
    )
    if mean is None:
        return {}
    times = shapes.samples_of(entry.get("times"))
    # A command that fails is still timed, but may not have done its work.
    time = Metric(mean, sd, median, low, high, len(times) or None, times or None, failure or None)
    metrics = {"time": shapes.doubted(time)}
    for name, key in (("user", "user"), ("system_time", "system")):
        if (seconds := number(entry.get(key))) is not None:
            metrics[name] = Metric(seconds)
    if peaks := shapes.samples_of(entry.get("memory_usage_byte")):
        metrics["memory"] = shapes.from_samples(peaks)
    return metrics
