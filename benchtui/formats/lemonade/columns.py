"""The columns of lemonade's two tables, and plausibility checks for their values."""

import math
import re
from dataclasses import replace
from functools import lru_cache

from benchtui.formats.columns import count_column, metric_column
from benchtui.model import NOT_FINITE, Better, Column, Role, Table, Tier
from benchtui.units import parse_unit

GIBIBYTE = parse_unit("GiB").size
STANDARD_ERROR = "_stderr"
"""In an lm-eval key, marks the standard error of the score with the same name otherwise."""

_DTYPE_SYNONYMS = (("fp32", "float32"), ("fp16", "float16"), ("bf16", "bfloat16"))
# lemonade reports 1,000,000 tokens/s when it measures no time. A mean that includes one is as wrong.
_IMPOSSIBLE_RATE = {"tps": 100_000.0, "prefill": 1_000_000.0}
_ALWAYS_POSSIBLE = min(_IMPOSSIBLE_RATE.values())
_SCORE = re.compile(r"average_mmlu_accuracy|mmlu_.+_accuracy|humaneval_.+|lm_eval_.+|perplexity_score")
_LOWER_IS_BETTER = re.compile(r"perplexity|bits_per_byte|brier_score|_ter$")


_MODEL = Column("model", "Model", Role.IDENTITY, importance=Tier.ALWAYS, aliases=("checkpoint",))
_BACKEND = Column("backend", "Backend", Role.IDENTITY, importance=Tier.MAJOR)
_SYSTEM = Column("system", "System", Role.VERSION, importance=Tier.MINOR, listing=True)
_SOFTWARE = Column("software", "Software", Role.VERSION, importance=Tier.MINOR, listing=True)
_OUTPUT = count_column("output_tokens", "Out", Role.IDENTITY, Tier.USEFUL, "output")
_ITERATIONS = count_column("iterations", "Iter", Role.INFO, Tier.NORMAL)
_TTFT = metric_column("ttft", "TTFT", Better.LOWER, Tier.LEADING, "s")
_TPS = metric_column("tps", "Tokens/s", Better.HIGHER, Tier.PROTECTED, "tokens/s")
_MEMORY = replace(metric_column("memory", "Memory", Better.LOWER, Tier.NORMAL, "B"), shown_in="GiB")
_DURATION = metric_column("duration", "Duration", Better.LOWER, Tier.LOW, "s")

BUILDS = Table(
    "lemonade",
    (
        _MODEL,
        Column("device", "Device", Role.IDENTITY, importance=Tier.MAJOR),
        Column("dtype", "Type", Role.IDENTITY, importance=Tier.LEADING, synonyms=_DTYPE_SYNONYMS),
        _BACKEND,
        count_column("prompt_tokens", "Prompt", Role.IDENTITY, Tier.LEADING, "prompt"),
        _OUTPUT,
        _ITERATIONS,
        _TTFT,
        _TPS,
        metric_column("prefill", "Prefill/s", Better.HIGHER, Tier.NORMAL, "tokens/s"),
        _MEMORY,
        # The benchmark tool's whole time grows with its iterations, so it is not judged.
        replace(_DURATION, better=None),
        count_column("generated_tokens", "Generated", Role.INFO, Tier.MINOR),
        Column("local_model_folder", "Model folder", Role.INFO, importance=Tier.MINOR, per_run=True),
        _SYSTEM,
        _SOFTWARE,
    ),
    merge_keys=("model", "device", "dtype", "backend", "system", "software"),
    named_by="model",
    main_metric="tps",
    shares_fate=True,
)

SCENARIOS = Table(
    "lemonade-bench",
    (
        _MODEL,
        _BACKEND,
        Column("fork_id", "Fork", Role.PLACE, importance=Tier.LOW, aliases=("fork",)),
        Column("scenario", "Scenario", Role.IDENTITY, importance=Tier.LEADING),
        Column("category", "Category", Role.INFO, importance=Tier.HIDDEN),
        count_column("ctx_size", "Context", Role.IDENTITY, Tier.USEFUL, "ctx"),
        Column("backend_args", "Arguments", Role.IDENTITY, importance=Tier.USEFUL),
        # The scenario names the workload. The token counts are what the model made of it.
        count_column("prompt_tokens", "Prompt", Role.INFO, Tier.USEFUL, "prompt", "input_tokens"),
        count_column("output_tokens", "Out", Role.INFO, Tier.USEFUL, "output"),
        _ITERATIONS,
        count_column("failed_runs", "Failed", Role.INFO, Tier.HIDDEN),
        _TTFT,
        _TPS,
        _MEMORY,
        replace(metric_column("vram", "VRAM", Better.LOWER, Tier.NORMAL, "B"), shown_in="GiB"),
        _DURATION,
        Column("fork_version", "Version", Role.VERSION, importance=Tier.LOW, per_run=True),
        _SYSTEM,
        _SOFTWARE,
    ),
    merge_keys=("model", "backend", "fork_id"),
    named_by="model",
    main_metric="tps",
)


@lru_cache(maxsize=4096)
def is_score(key: str) -> bool:
    return _SCORE.fullmatch(key) is not None and not key.endswith("_units")


@lru_cache(maxsize=4096)
def score_column(key: str, unit: str) -> Column:
    if key == "average_mmlu_accuracy":
        title, importance = "MMLU", Tier.LOW
    elif key.startswith("mmlu_"):
        title, importance = "MMLU " + key.removeprefix("mmlu_").removesuffix("_accuracy"), Tier.HIDDEN
    elif key == "perplexity_score":
        title, importance = "Perplexity", Tier.LOW
    else:
        title, importance = key.replace("humaneval_", "HumanEval ").removeprefix("lm_eval_"), Tier.MINOR
    if STANDARD_ERROR in key:
        return metric_column(key, title, None, Tier.HIDDEN, unit)
    better = Better.LOWER if _LOWER_IS_BETTER.search(key) else Better.HIGHER
    return metric_column(key, title, better, importance, unit)


def why_suspect(metric: str, value: float, largest: float | None = None) -> str | None:
    """Why a timing, rate or size cannot be right, if so."""
    if 0 < value < _ALWAYS_POSSIBLE and largest is None:
        return None
    if not math.isfinite(value):
        return NOT_FINITE
    if value < 0:
        return "negative"
    if value == 0 and metric in ("ttft", "duration"):
        return "no time was measured"
    if (largest or value) >= _IMPOSSIBLE_RATE.get(metric, math.inf):
        return "impossibly fast" if largest in (None, value) else "includes an impossibly fast run"
    return None
