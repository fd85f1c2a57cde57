"""A build's result rows: one for each prompt length, and one for its accuracy scores."""

import math
from collections.abc import Mapping
from functools import lru_cache, partial
from itertools import zip_longest

from benchtui.formats.lemonade.columns import (
    BUILDS,
    GIBIBYTE,
    STANDARD_ERROR,
    is_score,
    score_column,
    why_suspect,
)
from benchtui.formats.lemonade.yaml_files import YamlDocument
from benchtui.formats.parsing.values import count, items, label, numbers
from benchtui.model import NOT_FINITE, Label, Metric, Result, Stage, Status
from benchtui.units import number

# The keys of each metric's values and of their deviations.
_TIMINGS = {
    "ttft": ("seconds_to_first_token", "std_dev_seconds_to_first_token"),
    "tps": ("token_generation_tokens_per_second", "std_dev_tokens_per_second"),
    "prefill": ("prefill_tokens_per_second", "std_dev_prefill_tokens_per_second"),
}
# Builds a Metric from all its fields at a quarter of the cost of Metric(). A large cache has 100,000.
_metric = partial(tuple.__new__, Metric)
_NO_SPREAD = (None,) * 6
_TITLES = {column.name: column.title for column in BUILDS.columns}


def is_benchmark(tool: str) -> bool:
    return tool == "bench" or tool.endswith("-bench")


def gives_scores(tool: str) -> bool:
    return tool.startswith(("accuracy-", "lm-eval"))


def timing_rows(stats: YamlDocument, labels: Mapping[str, Label], stages: tuple[Stage, ...]) -> list[Result]:
    iterations = count(stats.get("iterations"))
    by_prompt, note = _timings_by_prompt(stats, iterations)
    if not by_prompt:
        return []
    benchmark, overwritten = _last_benchmark(stages)
    lengths = items(stats.get("prompt_tokens"))
    if overwritten or (len(lengths) == 1 and len(by_prompt) > 1):
        lengths = []
    generated = 0 if overwritten else sum([n for n in items(stats.get("response_tokens")) if type(n) is int])
    shared = {
        **labels,
        "output_tokens": count(stats.get("output_tokens")),
        "iterations": iterations,
        "generated_tokens": count(generated // len(by_prompt)) or None,
    }
    memory = numbers(stats.get("max_memory_used_gbyte", stats.get("max_memory_used_GB")))[: len(by_prompt)]
    seconds = benchmark.seconds if benchmark else None
    duration = {}
    if seconds is not None:
        duration["duration"] = Metric(seconds, suspect=why_suspect("duration", seconds))

    rows = []
    for position, (metrics, gibibytes) in enumerate(zip_longest(by_prompt, memory)):
        if not metrics:
            continue
        if gibibytes is not None:
            metrics["memory"] = _metric((gibibytes * GIBIBYTE, *_NO_SPREAD, why_suspect("memory", gibibytes)))
        metrics |= duration
        length = count(lengths[position]) if position < len(lengths) else _implied_length(metrics)
        rows.append(Result(BUILDS, {**shared, "prompt_tokens": length}, metrics, note, key=str(position)))
    return rows


def _timings_by_prompt(stats: YamlDocument, iterations: int | None) -> tuple[list[dict[str, Metric]], str]:
    """Also returns a note if one value had to be used for several prompts."""
    series = [items(stats.get(key)) for key, _ in _TIMINGS.values()]
    prompts = max(map(len, series))
    by_prompt: list[dict[str, Metric]] = [{} for _ in range(prompts)]
    note = ""
    for (name, (_, deviation_key)), values in zip(_TIMINGS.items(), series, strict=True):
        deviations = items(stats.get(deviation_key))[: len(values)]
        if len(values) == 1 and prompts > 1:
            values, deviations = values * prompts, deviations * prompts
            note = f"one {_TITLES[name]} figure was given for {prompts} prompts"
        for metrics, written, sd in zip_longest(by_prompt, values, deviations):
            if (value := number(written)) is not None:
                metrics[name] = _metric(
                    (value, number(sd), None, None, None, iterations, None, why_suspect(name, value))
                )
    return by_prompt, note


def _last_benchmark(stages: tuple[Stage, ...]) -> tuple[Stage | None, bool]:
    """Also returns whether llm-prompt ran after it, which overwrites the benchmark's token counts."""
    overwritten = False
    for stage in reversed(stages):
        if stage.status and is_benchmark(stage.name):
            return stage, overwritten
        overwritten |= stage.name == "llm-prompt" and stage.status is Status.FINISHED
    return None, False


def score_row(stats: YamlDocument, labels: Mapping[str, Label], key: str) -> Result | None:
    if not (names := _score_keys(tuple(stats))):
        return None
    scores = {
        name: Metric(value, suspect=None if math.isfinite(value) else NOT_FINITE)
        for name in names
        if (value := number(stats[name])) is not None
    }
    if not scores:
        return None
    for name in [name for name in scores if STANDARD_ERROR in name]:
        score = name.replace(STANDARD_ERROR, "")
        if score in scores and stats.get(f"{name}_units") == stats.get(f"{score}_units"):
            scores[score] = scores[score]._replace(sd=scores[name].value)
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
