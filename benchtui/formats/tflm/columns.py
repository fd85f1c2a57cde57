"""The table of TFLite Micro results."""

from dataclasses import replace
from functools import partial

from benchtui.model import Better, Column, Kind, Role, Table, Tier

_count = partial(Column, kind=Kind.NUMBER, exact=True)
_ticks = partial(_count, role=Role.METRIC, unit="ticks")
_bytes = partial(_count, role=Role.METRIC, unit="B", noiseless=True)

_TIME = Column(
    "time",
    "Time",
    Role.METRIC,
    Kind.NUMBER,
    "s",
    "ms",
    Better.LOWER,
    importance=Tier.LEADING,
    aliases=("latency",),
)
_COLUMNS = (
    Column("model", "Model", Role.IDENTITY, importance=Tier.ALWAYS),
    # Ticks of different targets cannot be compared, so the target is part of what was measured.
    Column("target", "Target", Role.IDENTITY, importance=Tier.USEFUL),
    Column("arch", "Arch", Role.IDENTITY),
    Column("optimisation", "Opt", Role.PLACE, importance=Tier.HIGH, aliases=("optimization", "opt")),
    Column("case", "Case", Role.IDENTITY),
    _count("iterations", "Iterations", Role.IDENTITY, importance=Tier.MAJOR),
    _count("inference", "Inference", Role.INFO, importance=Tier.NORMAL),
    _ticks("ticks", "Ticks", better=Better.LOWER, importance=Tier.PROTECTED),
    _TIME,
    Column("ticks_each", "Each", Role.METRIC, Kind.NUMBER, "ticks", better=Better.LOWER),
    _bytes("arena", "Arena", better=Better.LOWER, importance=Tier.LEADING),
    # No direction: it changes with the arena's configured size, and `arena` already says better or worse.
    _bytes("headroom", "Headroom", importance=Tier.USEFUL),
    _bytes("persistent", "Persistent", better=Better.LOWER, importance=Tier.HIDDEN, aliases=("tail",)),
    _bytes(
        "non_persistent", "Non-persistent", better=Better.LOWER, importance=Tier.HIDDEN, aliases=("head",)
    ),
    _count("capacity", "Capacity", Role.INFO, unit="B", importance=Tier.HIDDEN),
    _count("events", "Events", Role.INFO, importance=Tier.LOW, aliases=("layers",)),
    Column("slowest", "Slowest operator", Role.INFO),
    _ticks("decompression", "Decompression", better=Better.LOWER, importance=Tier.LOW),
    _ticks("startup", "Start-up", importance=Tier.HIDDEN),
    _ticks("printed_ticks", "Printed total", importance=Tier.HIDDEN),
    Column("input_crc", "Input CRC", Role.INFO, importance=Tier.MINOR),
    Column("output_crc", "Output CRC", Role.INFO, importance=Tier.LOW, determined_by="input_crc"),
    Column(
        "fingerprint",
        "Fingerprint",
        Role.IDENTITY,
        importance=Tier.MINOR,
        stands_in_for=("model", "target", "arch"),
    ),
    Column("model_sha1", "Model SHA1", Role.VERSION, importance=Tier.HIDDEN),
    Column("core_opt", "Core opt", Role.VERSION, importance=Tier.HIDDEN),
    Column("build_type", "Build type", Role.VERSION, importance=Tier.HIDDEN),
    Column("compiler", "Compiler", Role.VERSION, importance=Tier.HIDDEN),
    Column("git_sha", "Git SHA", Role.VERSION, importance=Tier.HIDDEN, aliases=("commit",)),
)
_MERGE_KEYS = ("model", "target", "arch", "optimisation")

WITH_TIME = Table("tflm", _COLUMNS, _MERGE_KEYS, "model", shares_fate=True)
FORMAT_NAME = "tflm"
IN_TICKS = replace(WITH_TIME, columns=tuple(column for column in _COLUMNS if column is not _TIME))
