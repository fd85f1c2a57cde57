"""The result tables."""

from benchtui.model import Better, Column, Kind, Role, Table, Tier

_MERGE_KEYS = ("suite", "group", "augmentation")


def _variant_columns(*, depth: int, layout: int, parameter: int, backend: int) -> tuple[Column, ...]:
    """Takes the importances that differ between the tables."""
    return (
        Column("suite", "Suite", Role.IDENTITY, importance=58),
        Column("group", "Group", Role.IDENTITY, importance=25),
        Column("augmentation", "Augmentation", Role.IDENTITY, importance=Tier.ALWAYS, aliases=("aug",)),
        Column("case", "Case", Role.INFO, Kind.NUMBER, importance=15, exact=True),
        Column("backend", "Backend", Role.IDENTITY, importance=backend),
        Column("depth", "Depth", Role.IDENTITY, importance=depth, aliases=("dtype",)),
        Column("layout", "Layout", Role.IDENTITY, importance=layout),
        Column("parameter", "Parameter", Role.IDENTITY, importance=parameter, aliases=("param",)),
    )


def _duration(name: str, title: str, shown_in: str, importance: int) -> Column:
    return Column(name, title, Role.METRIC, Kind.NUMBER, "s", shown_in, Better.LOWER, importance)


TIMINGS = Table(
    "rpp",
    (
        *_variant_columns(depth=90, layout=88, parameter=82, backend=70),
        Column("api", "API", Role.IDENTITY, importance=45),
        Column(
            "batch_size", "Batch", Role.IDENTITY, Kind.NUMBER, importance=50, aliases=("batch",), exact=True
        ),
        Column("runs", "Runs", Role.INFO, Kind.NUMBER, importance=30, exact=True),
        _duration("time", "Time", "ms", 99),
        Column("variant", "Variant", Role.INFO, importance=0),
    ),
    _MERGE_KEYS,
    "augmentation",
    repeats_differ=True,
)

KERNELS = Table(
    "rpp-kernels",
    (
        *_variant_columns(depth=54, layout=56, parameter=40, backend=10),
        Column("kernel", "Kernel", Role.IDENTITY, importance=99),
        Column("calls", "Calls", Role.METRIC, Kind.NUMBER, importance=84, exact=True),
        _duration("total", "Total", "ms", 86),
        _duration("average", "Average", "µs", 98),
        Column("share", "Share", Role.METRIC, Kind.NUMBER, "%", importance=82),
    ),
    _MERGE_KEYS,
    "augmentation",
    main_metric="average",
    repeats_differ=True,
)
