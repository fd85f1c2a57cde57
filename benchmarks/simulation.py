"""How often verdicts raise a false alarm, and catch a real slowdown: `python -m benchmarks.simulation [FOLDER]`.

The simulated measurements are synthetic and seeded. FOLDER may hold real `lemonade bench` files of
unchanged builds; then alarms are counted there too, beside those of a plain 5% rule.
"""

import sys
from collections import defaultdict

import numpy as np

from benchtui.analysis.compare.baselines import Baseline
from benchtui.analysis.compare.changes import Changes
from benchtui.analysis.compare.sides import changes_of, pair_frames
from benchtui.analysis.statistics.verdicts import ChangeVerdict
from benchtui.catalog.once import read_once
from benchtui.fields import Field
from benchtui.formats.metrics import from_samples
from benchtui.frames.frame import Frame
from benchtui.frames.store import Row, Store
from benchtui.model import Better, Column, Kind, Metric, Role, Table
from benchtui.watch.roots import Root

ROWS, NOISE, SLOWDOWN = 100, 0.03, 0.2
EVIDENCE = ("samples", "deviation", "range")
_TABLE = Table(
    "simulated",
    (
        Column("case", "Case", Role.IDENTITY, Kind.NUMBER),
        Column("time", "Time", Role.METRIC, Kind.NUMBER, "s", better=Better.LOWER),
    ),
)


def _side(rng: np.random.Generator, means: list[float], count: int, evidence: str, noise: float) -> Frame:
    rows = []
    for case, mean in enumerate(means):
        values = rng.normal(mean, noise * mean, count)
        metric = Metric(float(values.mean()), n=count)
        if evidence == "range":
            metric = metric._replace(min=float(values.min()), max=float(values.max()))
        else:
            samples = tuple(values.tolist()) if evidence == "samples" else None
            metric = metric._replace(sd=float(values.std(ddof=1)), samples=samples)
        rows.append({Field.ID: case, "case": case, "time": metric})
    return Store.frame_of(_TABLE, rows)


def rates(count: int, evidence: str, trials: int, noise: float = NOISE) -> tuple[float, float]:
    """The share of unchanged comparisons with any alarm, and of lone slowdowns among the rows that are caught."""
    rng = np.random.default_rng(count)
    alarms = catches = 0
    for _ in range(trials):
        base, same, slower = (
            _side(rng, [first] + [1.0] * (ROWS - 1), count, evidence, noise) for first in (1, 1, 1 + SLOWDOWN)
        )
        unchanged, changed = (changes_of([pair_frames(base, new)], None) for new in (same, slower))
        alarms += any(
            change.judgement.verdict in (ChangeVerdict.WORSE, ChangeVerdict.BETTER) for change in unchanged
        )
        catches += any(c.labels["case"] == 0 and c.judgement.verdict is ChangeVerdict.WORSE for c in changed)
    return alarms / trials, catches / trials


def rates_with_history(
    trials: int, night_noise: float, runs: int = 10, samples: int = 3
) -> tuple[float, float]:
    """As `rates`, for `compare PATH` on a folder with earlier runs."""
    rng = np.random.default_rng(runs)
    alarms = catches = 0

    def night(number: int, first: float = 1.0) -> list[Row]:
        means = np.array([first] + [1.0] * (ROWS - 1)) * rng.normal(1, night_noise, ROWS)
        measured = rng.normal(means[:, None], NOISE * means[:, None], (ROWS, samples)).tolist()
        shared = {Field.RUN: str(number), "started": float(number + 1)}
        return [
            {**shared, Field.ID: number * ROWS + case, "case": case, "time": from_samples(own)}
            for case, own in enumerate(measured)
        ]

    for _ in range(trials):
        base = Store.frame_of(_TABLE, [row for number in range(runs) for row in night(number)])
        same, slower = (Store.frame_of(_TABLE, night(runs, first)) for first in (1, 1 + SLOWDOWN))
        unchanged, changed = (
            changes_of([pair_frames(base, new, against_history=True)], None) for new in (same, slower)
        )
        alarms += any(
            change.judgement.verdict in (ChangeVerdict.WORSE, ChangeVerdict.BETTER) for change in unchanged
        )
        catches += any(c.labels["case"] == 0 and c.judgement.verdict is ChangeVerdict.WORSE for c in changed)
    return alarms / trials, catches / trials


def count_real_alarms(folder: str) -> None:
    """Each row against the run before it, as the Change column pairs them."""
    frame = read_once([Root(folder)])[0].results["lemonade-bench"]
    counts: defaultdict[str, np.ndarray] = defaultdict(lambda: np.zeros(3, np.intp))
    changes = Changes(frame, Baseline())
    lineage = changes.pairs
    for batch, judged in changes.judgements(np.arange(len(lineage.points))):
        new, base = (lineage.series.heads[points[batch]] for points in (lineage.points, lineage.bases))
        same_build = frame.codes("fork_version", new) == frame.codes("fork_version", base)
        found = next(found for found in judged if found.column.name == "tps")
        alarms = np.isin(found.verdict, (ChangeVerdict.WORSE, ChangeVerdict.BETTER))
        for name, chosen in (("the same build", same_build), ("another build", ~same_build)):
            gain = found.gain[chosen]
            counts[name] += np.isfinite(gain).sum(), alarms[chosen].sum(), (np.abs(gain) > 0.05).sum()
    print("\n| Tokens/s against | Comparisons | Alarms | Alarms of a 5% rule |\n|---|---|---|---|")
    for name, row in sorted(counts.items(), reverse=True):
        print(f"| {name} | {' | '.join(map(str, row))} |")


def main() -> None:
    print("| Evidence | A side | False alarms | Caught | False alarms at 15% noise |\n|---|---|---|---|---|")
    for evidence in EVIDENCE:
        for count in (10, 5, 3):
            alarms, catches = rates(count, evidence, 300)
            noisy = rates(count, evidence, 300, noise=0.15)[0]
            print(f"| {evidence} | {count} | {alarms:.1%} | {catches:.1%} | {noisy:.1%} |", flush=True)
    print(
        "\n| Ten earlier runs, three samples, and from night to night | False alarms | Caught |\n|---|---|---|"
    )
    for night_noise in (0, 0.02):
        alarms, catches = rates_with_history(300, night_noise)
        print(f"| {night_noise:.0%} of noise | {alarms:.1%} | {catches:.1%} |", flush=True)
    for folder in sys.argv[1:]:
        count_real_alarms(folder)


if __name__ == "__main__":
    main()
