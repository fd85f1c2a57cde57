"""A build's result rows: one for each prompt length, and one for its accuracy scores."""

import math
from collections.abc import Mapping
from functools import lru_cache
from itertools import zip_longest

from benchtui.formats.lemonade.columns import BUILDS, doubt, is_score, score_column
from benchtui.formats.lemonade.yaml_files import Document
from benchtui.formats.values import count, items, label, number, numbers
from benchtui.model import Label, Metric, Result, Stage, Status

GIBIBYTE = 1024**3
_TIMINGS = {
    "ttft": ("seconds_to_first_token", "std_dev_seconds_to_first_token"),
    "tps": ("token_generation_tokens_per_second", "std_dev_tokens_per_second"),
    "prefill": ("prefill_tokens_per_second", "std_dev_prefill_tokens_per_second"),
}
_TITLES = {column.name: column.title for column in BUILDS.columns}


def is_benchmark(tool: str) -> bool:
    return tool == "bench" or tool.endswith("-bench")


def gives_scores(tool: str) -> bool:
    return tool.startswith(("accuracy-", "lm-eval"))


def timing_rows(stats: Document, labels: Mapping[str, Label], stages: tuple[Stage, ...]) -> list[Result]:
    series = {name: numbers(stats.get(key)) for name, (key, _) in _TIMINGS.items()}
    prompts = max(map(len, series.values()))
    if not prompts:
        return []
    benchmarks = [at for at, stage in enumerate(stages) if stage.status and is_benchmark(stage.name)]
    later = stages[benchmarks[-1] + 1 :] if benchmarks else ()
    # llm-prompt replaces the benchmark's token counts with its own.
    overwritten = any(stage.name == "llm-prompt" and stage.status is Status.FINISHED for stage in later)
    lengths = items(stats.get("prompt_tokens"))
    if overwritten or (len(lengths) == 1 and prompts > 1):
        lengths = []
    iterations = count(stats.get("iterations"))
    generated = () if overwritten else items(stats.get("response_tokens"))
    shared = {
        **labels,
        "output_tokens": count(stats.get("output_tokens")),
        "iterations": iterations,
        "generated_tokens": count(sum([n for n in generated if type(n) is int]) // prompts) or None,
    }

    by_prompt: list[dict[str, Metric]] = [{} for _ in range(prompts)]
    note = ""
    for name, values in series.items():
        deviations = numbers(stats.get(_TIMINGS[name][1]))[: len(values)]
        if len(values) == 1 and prompts > 1:
            values, deviations = values * prompts, deviations * prompts
            note = f"one {_TITLES[name]} figure was given for {prompts} prompts"
        for metrics, value, sd in zip_longest(by_prompt, values, deviations):
            if value is not None:
                metrics[name] = Metric(value, sd, None, None, None, iterations, None, doubt(name, value))
    memory = numbers(stats.get("max_memory_used_gbyte", stats.get("max_memory_used_GB")))[:prompts]
    seconds = stages[benchmarks[-1]].seconds if benchmarks else None
    duration = {} if seconds is None else {"duration": Metric(seconds, suspect=doubt("duration", seconds))}

    rows = []
    for position, (metrics, gibibytes) in enumerate(zip_longest(by_prompt, memory)):
        if not metrics:
            continue
        if gibibytes is not None:
            metrics["memory"] = Metric(gibibytes * GIBIBYTE, suspect=doubt("memory", gibibytes))
        metrics |= duration
        length = count(lengths[position]) if position < len(lengths) else _implied_length(metrics)
        rows.append(Result(BUILDS, {**shared, "prompt_tokens": length}, metrics, note, key=str(position)))
    return rows


def score_row(stats: Document, labels: Mapping[str, Label], key: str) -> Result | None:
    scores = {
        name: Metric(value, suspect=None if math.isfinite(value) else "not a finite number")
        for name in _score_keys(tuple(stats))
        if (value := number(stats[name])) is not None
    }
    if not scores:
        return None
    columns = tuple(score_column(name, label(stats.get(f"{name}_units")) or "") for name in scores)
    return Result(BUILDS, labels, scores, columns=columns, key=key)


@lru_cache(maxsize=256)
def _score_keys(keys: tuple[str, ...]) -> list[str]:
    return [*filter(is_score, keys)]


def _implied_length(metrics: Mapping[str, Metric]) -> int | None:
    """lemonade defines the prefill rate as prompt length over TTFT, so their product gives it back."""
    if "ttft" not in metrics or "prefill" not in metrics:
        return None
    product = metrics["ttft"].value * metrics["prefill"].value
    length = count(product)
    return length if length and length > 0 and math.isclose(product, length, rel_tol=1e-9) else None
