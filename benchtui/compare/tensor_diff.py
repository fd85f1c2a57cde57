"""The pairs of a tensor diff as a table, and what it comes to in words."""

from collections import Counter
from collections.abc import Sequence

from benchtui.catalog.frame import Frame
from benchtui.catalog.store import Store
from benchtui.model import Column, Kind, Look, Role, Table
from benchtui.tables.marks import Cell
from benchtui.tensors.pairing import Outcome, Pair, first_divergence, first_nonfinite
from benchtui.text import printable

METRIC_TITLES = {
    "cosine": "Cosine",
    "relative_distance": "Distance",
    "max_abs_error": "Max error",
    "rmse": "RMSE",
    "mean_abs_error": "Mean error",
    "max_relative_error": "Max relative",
    "mean_relative_error": "Mean relative",
    "accumulated_relative_error": "Summed relative",
    "kl_divergence": "KL",
}
_IMPORTANCES = {"cosine": 80, "relative_distance": 82, "max_abs_error": 50, "rmse": 40}

PAIRS = Table(
    "pairs",
    (
        Column("tensor", "Tensor", Role.IDENTITY, importance=100, look=Look.WHOLE_NAME),
        Column("verdict", "Verdict", Role.INFO, importance=98, look=Look.STATE, flags_faults=True),
        Column("origin", "Error", Role.INFO, importance=85, look=Look.TAG),
        *(
            Column(
                name,
                title,
                Role.INFO,
                Kind.NUMBER,
                importance=_IMPORTANCES.get(name, 0),
                decimals=5 if name == "cosine" else 0,
            )
            for name, title in METRIC_TITLES.items()
        ),
        Column("nonfinite", "NaN/Inf", Role.INFO, importance=52, look=Look.TAG),
        Column("note", "Note", Role.INFO, importance=45, look=Look.PROSE),
        Column("order", "#", Role.INFO, Kind.NUMBER, importance=20, exact=True),
        Column("step", "Step", Role.IDENTITY, Kind.NUMBER, importance=0, exact=True),
        Column("rank", "Rank", Role.IDENTITY, Kind.NUMBER, importance=0, exact=True),
    ),
)


def pairs_frame(pairs: Sequence[Pair]) -> Frame:
    """A pair's row is its place in the list."""
    rows = [
        {
            **pair.difference.metrics,
            "_id": hash(pair.name),
            "order": order,
            "tensor": pair.name,
            "verdict": str(pair.outcome or "pending"),
            "origin": pair.origin,
            "nonfinite": pair.nonfinite,
            "note": pair.note,
            "step": pair.entry.operator.step,
            "rank": pair.entry.operator.rank,
        }
        for order, pair in enumerate(pairs, 1)
    ]
    return Store.frame_of(PAIRS, rows)


def outcome_counts(pairs: Sequence[Pair]) -> dict[str, int]:
    counts = Counter(pair.outcome for pair in pairs)
    return {outcome.value: counts[outcome] for outcome in Outcome}


def findings(pairs: Sequence[Pair]) -> list[Cell]:
    """The first divergence, and the first values that are not finite."""
    first, nonfinite, nan = first_divergence(pairs), first_nonfinite(pairs), first_nonfinite(pairs, "NaN")
    if first is not None:
        said = [Cell(printable(f"First divergence: {first.name} ({first.note})"), "bad")]
    elif any(pair.outcome is Outcome.MATCH for pair in pairs):
        has_values = any(pair.outcome is Outcome.MATCH and not pair.statistics_only for pair in pairs)
        said = [Cell("No divergence" if has_values else "No divergence on statistics only", "good")]
    else:
        said = [Cell("Nothing could be compared", "warn")]
    firsts = [
        f"{pair.nonfinite}: {pair.name}" for pair in dict.fromkeys((nonfinite, nan)) if pair is not None
    ]
    return [*said, *([Cell(printable("First " + ", first ".join(firsts)), "warn")] if firsts else [])]
