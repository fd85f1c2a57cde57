"""The rows of `lemonade bench`: from its JSON, from its response log, or from both."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from benchtui.formats.lemonade.columns import GIBIBYTE, SCENARIOS, why_suspect
from benchtui.formats.lemonade.environment import hardware_text
from benchtui.formats.metrics import from_samples
from benchtui.formats.parsing.documents import Record
from benchtui.formats.parsing.values import count, flatten, items, label, mapping
from benchtui.model import LIST_SEPARATOR, Label, Metric, Result
from benchtui.text import joined
from benchtui.units import number

# Our name, lemonade's name, and how many of its units make one of ours.
_SAMPLED = (("ttft", "ttft_ms", 1000), ("tps", "tps", 1))
_STATISTICS = (*_SAMPLED, ("duration", "duration_ms", 1000))
_PEAKS = (("memory", "memory_peak_gb"), ("vram", "vram_peak_gb"))


class Workload(NamedTuple):
    model: str | None
    backend: str | None
    ctx_size: int | None
    backend_args: str | None
    scenario: str | None

    @classmethod
    def of(cls, model: object, setup: Record, scenario: object) -> "Workload":
        backend = joined("/", label(setup.get("recipe")), label(setup.get("backend")))
        arguments = label(setup.get("backend_args"))
        return cls(label(model), backend or None, count(setup.get("ctx_size")), arguments, label(scenario))


@dataclass(slots=True)
class Samples:
    """The response-log lines of one scenario."""

    labels: dict[str, Label] = field(default_factory=dict)
    values: dict[str, tuple[float, ...]] = field(default_factory=dict)
    lines: int = 0

    def with_line(self, line: Record) -> "Samples":
        values = dict(self.values)
        for name, key, scale in _SAMPLED:
            if (value := number(line.get(key))) is not None:
                values[name] = (*values.get(name, ()), value / scale)
        return Samples(_token_labels(line), values, self.lines + 1)


def model_entries(document: Record) -> list[Record]:
    entries = map(mapping, items(document.get("models", document)))
    return [entry for entry in entries if "model" in entry and isinstance(entry.get("results"), list)]


def describe_machine(document: Record) -> dict[str, Label]:
    hardware = dict(mapping(document.get("hardware")))
    own = hardware.pop("lemonade_version", None)
    versions = {
        **mapping(hardware.pop("backends", None)),
        # Its nightly job writes v11.7.0 where lemonade writes 11.7.0.
        "lemonade": (label(own or document.get("lemonade_version")) or "").removeprefix("v"),
    }
    hardware["gpu"] = [mapping(gpu).get("name") for gpu in items(hardware.get("gpu"))]
    return {
        "system": LIST_SEPARATOR.join(f"{name}: {value}" for name, value in flatten(hardware)) or None,
        "software": LIST_SEPARATOR.join(f"{name}: {value}" for name, value in flatten(versions)) or None,
        "fork_id": label(document.get("fork_id")),
        "fork_version": label(document.get("fork_version")),
    }


def describe_hardware(document: Record) -> str:
    hardware = mapping(document.get("hardware"))
    return hardware_text(hardware.get("cpu"), items(hardware.get("gpu")))


def summary_rows(document: Record) -> Iterator[tuple[Workload, Result]]:
    """`previous_results` is a copy of another run, and is ignored."""
    machine = describe_machine(document)
    for entry in model_entries(document):
        planned = count(mapping(entry.get("config")).get("measurement_runs"))
        for setup in map(mapping, entry["results"]):
            for scenario in filter(None, map(mapping, items(setup.get("scenarios")))):
                workload = Workload.of(entry["model"], setup, scenario.get("name"))
                yield workload, _summary_row(workload, scenario, planned, machine)


def sample_row(workload: Workload, samples: Samples) -> Result:
    labels = {**workload._asdict(), **samples.labels, "iterations": samples.lines}
    metrics = {name: _from_samples(name, values) for name, values in samples.values.items()}
    return Result(SCENARIOS, labels, metrics, key=str(workload))


def with_samples(row: Result, samples: Samples) -> Result:
    """Keeps the JSON's values, and adds the standard deviation and the samples from the log."""
    metrics = dict(row.metrics)
    for name in metrics.keys() & samples.values.keys():
        logged = _from_samples(name, samples.values[name])
        metrics[name] = metrics[name]._replace(sd=logged.sd, n=logged.n, samples=logged.samples)
    return Result(SCENARIOS, row.labels, metrics, row.note, key=row.key)


def _token_labels(record: Record) -> dict[str, Label]:
    return {
        "category": label(record.get("category")),
        # A failed scenario has counts of 0, which mean that nothing was counted.
        "prompt_tokens": count(record.get("input_tokens")) or None,
        "output_tokens": count(record.get("output_tokens")) or None,
    }


def _summary_row(workload: Workload, scenario: Record, planned: int | None, machine: Record) -> Result:
    failed = count(scenario.get("failed_runs")) or 0
    # Failed warm-ups count among the failed runs too, so the number that succeeded is unknown.
    measured = None if failed else planned
    metrics = {} if scenario.get("all_runs_failed") else _summary_metrics(scenario, measured)
    if not metrics:
        note = "all runs failed" if failed or scenario.get("all_runs_failed") else "no statistics"
    else:
        note = f"{failed} of its runs failed" if failed else ""
    labels = {**workload._asdict(), **_token_labels(scenario), **machine}
    labels |= {"iterations": planned, "failed_runs": failed}
    return Result(SCENARIOS, labels, metrics, note, key=str(workload))


def _summary_metrics(scenario: Record, measured: int | None) -> dict[str, Metric]:
    metrics = {}
    for name, key, scale in _STATISTICS:
        figures = [number(mapping(scenario.get(key)).get(part)) for part in ("mean", "p50", "min", "max")]
        mean, median, low, high = (None if figure is None else figure / scale for figure in figures)
        if mean is not None:
            suspect = why_suspect(name, mean) or why_suspect(name, mean, high)
            metrics[name] = Metric(mean, median=median, min=low, max=high, n=measured, suspect=suspect)
    for name, key in _PEAKS:
        if metrics and (peak := number(scenario.get(key))) is not None:
            metrics[name] = Metric(peak * GIBIBYTE, suspect=why_suspect(name, peak))
    return metrics


def _from_samples(name: str, values: tuple[float, ...]) -> Metric:
    metric = from_samples(values)
    suspect = why_suspect(name, metric.value, max(values)) or why_suspect(name, min(values))
    return metric._replace(suspect=suspect)
