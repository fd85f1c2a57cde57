"""The result tables."""

from benchtui.formats.columns import count_column
from benchtui.model import Better, Column, Kind, Role, Table, Tier

_MERGE_KEYS = ("suite", "group", "augmentation")


def _variant_columns(*, depth: Tier, layout: Tier, parameter: Tier, backend: Tier) -> tuple[Column, ...]:
    """Takes the importances that differ between the tables."""
    return (
        Column("suite", "Suite", Role.IDENTITY, importance=Tier.USEFUL),
        Column("group", "Group", Role.IDENTITY, importance=Tier.MINOR),
        Column("augmentation", "Augmentation", Role.IDENTITY, importance=Tier.ALWAYS, aliases=("aug",)),
        count_column("case", "Case", Role.INFO, Tier.MINOR),
        Column("backend", "Backend", Role.IDENTITY, importance=backend),
        Column("depth", "Depth", Role.IDENTITY, importance=depth, aliases=("dtype",)),
        Column("layout", "Layout", Role.IDENTITY, importance=layout),
        Column("parameter", "Parameter", Role.IDENTITY, importance=parameter, aliases=("param",)),
    )


def _duration(name: str, title: str, shown_in: str, importance: Tier) -> Column:
    return Column(name, title, Role.METRIC, Kind.NUMBER, "s", shown_in, Better.LOWER, importance)


TIMINGS = Table(
    "rpp",
    (
        *_variant_columns(depth=Tier.LEADING, layout=Tier.LEADING, parameter=Tier.MAJOR, backend=Tier.HIGH),
        Column("api", "API", Role.IDENTITY, importance=Tier.LOW),
        count_column("batch_size", "Batch", Role.IDENTITY, Tier.NORMAL, "batch"),
        count_column("runs", "Runs", Role.INFO, Tier.LOW),
        _duration("time", "Time", "ms", Tier.PROTECTED),
        Column("variant", "Variant", Role.INFO, importance=Tier.HIDDEN),
    ),
    _MERGE_KEYS,
    "augmentation",
    repeats_differ=True,
)

KERNELS = Table(
    "rpp-kernels",
    (
        *_variant_columns(depth=Tier.NORMAL, layout=Tier.NORMAL, parameter=Tier.LOW, backend=Tier.MINOR),
        Column("kernel", "Kernel", Role.IDENTITY, importance=Tier.PROTECTED),
        count_column("calls", "Calls", Role.METRIC, Tier.MAJOR),
        _duration("total", "Total", "ms", Tier.LEADING),
        _duration("average", "Average", "µs", Tier.PROTECTED),
        Column("share", "Share", Role.METRIC, Kind.NUMBER, "%", importance=Tier.MAJOR),
    ),
    _MERGE_KEYS,
    "augmentation",
    main_metric="average",
    repeats_differ=True,
)
